//! Chroma at full resolution. Doubling weighs the nearer sample 3 to 1, and rounds up and down in turn.

/// How many samples are read at once. Rows must be readable up to the next multiple.
const RUN: usize = 32;

kernel! {
    /// A row between `near` and `far`. `is_lower` tells which of the two rows that `near` stands for.
    pub fn double_down(near: &[u8], far: &[u8], is_lower: bool, out: &mut [u8]) {
        let runs = out.as_chunks_mut::<RUN>().0;
        let bias = 1 + u16::from(is_lower);
        for n in 0..runs.len() {
            let near = &near[n * RUN..][..RUN];
            let far = &far[n * RUN..][..RUN];
            let mut run = [0; RUN];
            for x in 0..RUN {
                run[x] = ((3 * u16::from(near[x]) + u16::from(far[x]) + bias) >> 2) as u8;
            }
            runs[n] = run;
        }
    }
}

kernel! {
    /// Doubles the width of `near`, which starts one sample early, and with `far` also the height.
    pub fn double_across(near: &[u8], far: Option<&[u8]>, out: &mut [u8]) {
        let (far, [left_bias, right_bias]) = far.map_or((near, [4, 8]), |far| (far, [8, 7]));
        let runs = out.as_chunks_mut::<{ 2 * RUN }>().0;
        for n in 0..runs.len() {
            let near = &near[n * RUN..][..RUN + 2];
            let far = &far[n * RUN..][..RUN + 2];
            let mut run = [0u16; RUN];
            let mut columns = [[0; RUN]; 3];
            for shift in 0..3 {
                for x in 0..RUN {
                    columns[shift][x] = 3 * u16::from(near[x + shift]) + u16::from(far[x + shift]);
                }
            }
            for x in 0..RUN {
                let left = (3 * columns[1][x] + columns[0][x] + left_bias) >> 4;
                let right = (3 * columns[1][x] + columns[2][x] + right_bias) >> 4;
                run[x] = (left | right << 8).to_le();
            }
            runs[n] = bytemuck::cast(run);
        }
    }
}

kernel! {
    /// Repeats each sample four times.
    pub fn quadruple_across(row: &[u8], out: &mut [u8]) {
        let fours = out.as_chunks_mut::<4>().0;
        let row = &row[..fours.len()];
        for x in 0..fours.len() {
            fours[x] = (u32::from(row[x]) * 0x0101_0101).to_ne_bytes();
        }
    }
}
