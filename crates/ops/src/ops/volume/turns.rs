//! Flips and quarter turns of volumes.

use super::form::{Trace, VolumeForm, change_size, move_volumes, refuse_for_pictures};
use crate::ops::prelude::*;
use crate::ops::registry::{About, DepthFlip, HorizontalFlip, Rotate90, Transpose, VerticalFlip};
use crate::plan::volume::Move;

macro_rules! flips {
    ($($operator:ident $axis:literal)*) => {$(
        impl VolumeForm for $operator {
            fn check_volumes(&self, _: &mut Check) -> Outcome {
                Ok(())
            }

            fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
                let flips = [0, 1, 2].map(|axis| axis == $axis);
                move_volumes(sample, trace, |grid, _| Ok(((), Move::orient(grid, [0, 1, 2], flips))))
            }
        }
    )*};
}

flips!(DepthFlip 0 VerticalFlip 1 HorizontalFlip 2);

impl VolumeForm for Transpose {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        change_size(step, |size| size.map(|[depth, height, width]| [depth, width, height]));
        Ok(())
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        move_volumes(sample, trace, |grid, _| Ok(((), Move::orient(grid, [0, 2, 1], [false; 3]))))
    }
}

impl Rotate90 {
    /// The axes that turn, as `numpy.rot90` takes them.
    fn plane(&self) -> [usize; 2] {
        match self.about {
            Some(About::X) => [0, 1],
            Some(About::Y) => [0, 2],
            Some(About::Z) | None => [1, 2],
        }
    }

    fn axes(&self, turns: usize) -> [usize; 3] {
        let mut axes = [0, 1, 2];
        if turns % 2 == 1 {
            axes.swap(self.plane()[0], self.plane()[1]);
        }
        axes
    }
}

impl VolumeForm for Rotate90 {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        Operator::check(self, step)?;
        change_size(step, |size| {
            let after = |turns: &i8| size.map(|size| self.axes(turns.rem_euclid(4) as usize).map(|axis| size[axis]));
            self.turns.as_slice().iter().map(after).reduce(|a, b| a.filter(|_| a == b))?
        });
        Ok(())
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        move_volumes(sample, trace, |grid, sample| {
            let turns = self.draw(sample)?;
            let Orientation { flip_y, flip_x, .. } = Orientation::anticlockwise(turns);
            let [down, across] = self.plane();
            let flips = [0, 1, 2].map(|axis| (axis == down && flip_y) || (axis == across && flip_x));
            Ok((turns, Move::orient(grid, self.axes(turns), flips)))
        })
    }

    fn check_flat(&self) -> Outcome {
        refuse_for_pictures([("about", self.about.is_some())])
    }
}
