//! What a microscope's file says of its pages: which are the channels of one plane.

use regex_lite::Regex;

/// How a file's pages are ordered.
#[derive(Clone, Copy)]
pub struct Stack {
    pub channels: usize,
    /// In pages, from one channel of a plane to the next.
    stride: usize,
}

impl Stack {
    /// From the ImageDescription of OME, ImageJ or tifffile. `None` if it tells of no stack.
    pub fn described(text: &str) -> Option<Stack> {
        let find = |pattern: &str| Some(Regex::new(pattern).ok()?.captures(text)?.get(1)?.as_str());
        let count = |pattern: &str| find(pattern).and_then(|digits| digits.parse().ok()).unwrap_or(1usize).max(1);
        if text.starts_with("ImageJ=") {
            return Some(Stack { channels: count(r"(?m)^channels=(\d+)"), stride: 1 });
        }
        if let Some(order) = find(r#"DimensionOrder=["']XY(\w+)"#) {
            let size = |axis: char| count(&format!(r#"\bSize{axis}=["'](\d+)"#));
            let stride = order.chars().take_while(|&axis| axis != 'C').map(size).fold(1, usize::saturating_mul);
            return Some(Stack { channels: size('C'), stride });
        }
        let about: serde_json::Value = serde_json::from_str(text).ok()?;
        let shape = about["shape"].as_array()?.iter().map(|len| len.as_u64().unwrap_or(1).max(1) as usize);
        let axes = about["axes"].as_str().unwrap_or_default().chars().zip(shape).take_while(|(axis, _)| *axis != 'Y');
        let mut from_channels = axes.skip_while(|(axis, _)| *axis != 'C').map(|(_, len)| len);
        Some(Stack {
            channels: from_channels.next().unwrap_or(1),
            stride: from_channels.fold(1, usize::saturating_mul),
        })
    }

    /// The pages' numbers, with each plane's channels together. `None` if so many pages do not fill the stack.
    pub fn by_plane(self, pages: usize) -> Option<impl Iterator<Item = usize>> {
        let Stack { channels, stride } = self;
        let page = move |at: usize| {
            let plane = at / channels;
            plane / stride * stride * channels + at % channels * stride + plane % stride
        };
        pages.is_multiple_of(channels.saturating_mul(stride)).then(|| (0..pages).map(page))
    }
}
