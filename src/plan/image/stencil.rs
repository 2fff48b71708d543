//! The weights of a convolution.

use crate::array::region::Region;
/// Weights over a rectangle with odd sides.
pub enum Stencil {
    /// Down, and across.
    Separable([Vec<f32>; 2]),
    /// Each weight with its `[y, x]` in a rectangle of this size.
    Scattered([usize; 2], Vec<([usize; 2], f32)>),
}

impl Stencil {
    /// In the padded input.
    pub fn reach(&self, wanted: Region) -> Region {
        Region { size: [0, 1].map(|axis| wanted.size[axis] + self.size()[axis] - 1), ..wanted }
    }

    pub fn size(&self) -> [usize; 2] {
        match self {
            Stencil::Separable([down, across]) => [down.len(), across.len()],
            Stencil::Scattered(size, _) => *size,
        }
    }
}
