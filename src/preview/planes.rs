//! A volume as the three pictures through one of its voxels.

use crate::array::{Cuboid, Tensor, TensorView};

/// One of them.
#[derive(Clone, Copy, PartialEq)]
pub struct Plane {
    /// The axis that it lies across, of `[z, y, x]`.
    pub axis: usize,
    /// Where on that axis.
    pub at: usize,
    /// The volume's.
    pub size: [usize; 3],
}

impl Plane {
    /// `array` is `[D, H, W]`, with any channels last.
    pub fn through_middle(array: &TensorView) -> [Plane; 3] {
        let size = [0, 1, 2].map(|axis| array.shape[axis]);
        [0, 1, 2].map(|axis| Plane { axis, at: size[axis] / 2, size })
    }

    /// What it shows of a volume, in the array's own order.
    pub fn of(self, volume: &TensorView) -> Option<Tensor> {
        let mut cuboid = Cuboid::whole(self.size);
        cuboid.corner[self.axis] = self.at;
        cuboid.size[self.axis] = 1;
        let mut picture = volume.read_box(cuboid).ok()?;
        picture.shape.remove(self.axis);
        Some(picture)
    }

    /// The names of the axes that go across it and down it.
    pub fn axes(self) -> &'static str {
        ["x, y", "x, z", "y, z"][self.axis]
    }
}

/// `z=32`
impl std::fmt::Display for Plane {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}={}", ["z", "y", "x"][self.axis], self.at)
    }
}
