//! The weights of a separable filter, as the resampling kernels take them.

/// Along one axis: each output is a weighted sum of adjacent inputs.
#[derive(Clone, Debug, Default)]
pub struct Taps {
    pub spans: Vec<Span>,
    pub weights: Vec<f32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: u32,
    pub count: u32,
    /// Where its weights begin.
    pub at: u32,
}

impl Span {
    #[inline(always)]
    pub fn inputs(self) -> std::ops::Range<usize> {
        self.start as usize..(self.start + self.count) as usize
    }
}

impl Taps {
    pub fn longest(&self) -> usize {
        self.spans.iter().map(|span| span.count as usize).max().unwrap_or(0)
    }

    /// The mean distance between the inputs of adjacent outputs.
    pub fn step(&self) -> f32 {
        let [first, last] = [self.spans[0], self.spans[self.spans.len() - 1]].map(|span| span.start);
        (first.abs_diff(last) + 1) as f32 / self.spans.len() as f32
    }

    /// The outputs, sorted by where they start to read.
    pub fn rising_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.spans.len()).collect();
        order.sort_by_key(|&i| self.spans[i].start);
        order
    }

    /// Makes them read the same pixels from `len` inputs that lie in reverse order.
    pub fn mirror(&mut self, len: usize) {
        for span in &mut self.spans {
            span.start = len as u32 - span.start - span.count;
            self.weights[span.at as usize..][..span.count as usize].reverse();
        }
    }

    #[inline(always)]
    pub fn weights_of(&self, span: Span) -> &[f32] {
        &self.weights[span.at as usize..][..span.count as usize]
    }
}
