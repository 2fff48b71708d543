//! Turning, scaling and bending volumes.

use super::form::*;
use crate::ops::prelude::*;
use crate::ops::registry::{Affine, Drawn, Elastic, Resize, Rotate, SCALE};
use crate::plan::volume::{self, Grid, Move, Shifts};

/// The deviation of an elastic shift, for each unit of `alpha / sigma`. A picture's is the same.
const ELASTIC_STRENGTH: f64 = 0.0814;

/// A map of `[x, y]`, as one of two axes of a volume.
fn in_plane(axes: [usize; 2], Matrix([x, y, _]): Matrix) -> volume::Affine {
    volume::Affine::in_plane(axes, [[x[0], x[1]], [y[0], y[1]]])
}

/// From the first of the axes towards the second.
fn turn(axes: [usize; 2], degrees: f64) -> volume::Affine {
    in_plane(axes, Matrix::turn_and_shear(degrees, [0.0; 2], 1.0))
}

/// `linear` is meant in millimetres, about the middle, and `shift` in voxels.
fn linear_move(from: Grid, size: [usize; 3], linear: volume::Affine, shift: [f64; 3]) -> Move {
    let to_space = volume::Affine::scaling(from.spacing.unwrap_or([1.0; 3]));
    let forward = to_space.then(linear).then(to_space.inverse()).between_centres(from.size, size);
    Move::new(from, Grid { size, ..from }, forward.then(volume::Affine::shift(shift)).inverse())
}

impl Affine {
    fn of_depth(&self) -> [(&'static str, Option<&Random>, Domain); 4] {
        [
            ("angle x", self.angle_x.as_ref(), ANY),
            ("angle y", self.angle_y.as_ref(), ANY),
            ("translate z", self.translate_z.as_ref(), self.shifts()),
            ("scale z", self.scale_z.as_ref(), SCALE),
        ]
    }

    fn moved(&self, grid: Grid, drawn: &Drawn) -> Outcome<Move> {
        let size = self.size.map_or(Ok(grid.size), Size::of_volume)?;
        let or = |key: &str, default: f64| drawn.get(key).copied().unwrap_or(default);
        let scale = drawn["scale"];
        let linear = volume::Affine::scaling([or("scale z", scale), or("scale y", scale), scale])
            .then(in_plane([2, 1], Matrix::turn_and_shear(0.0, [drawn["shear x"], drawn["shear y"]], 1.0)))
            .then(turn([1, 0], or("angle x", 0.0)))
            .then(turn([0, 2], or("angle y", 0.0)))
            .then(turn([2, 1], drawn["angle"]));
        let shift = |axis: usize| {
            let unit = if self.whole_pixels { 1.0 } else { size[axis] as f64 };
            (or(["translate z", "translate y", "translate x"][axis], 0.0) * unit).round_ties_even()
        };
        let Affine { interpolation, border, .. } = *self;
        Ok(Move {
            interpolation,
            border,
            fill: self.fill.to_f32(),
            ..linear_move(grid, size, linear, [0, 1, 2].map(shift))
        })
    }
}

impl VolumeForm for Affine {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        refuse_for_volumes([("center", self.center.is_some())])?;
        check_interpolation(self.interpolation)?;
        let size = self.size.map(|size| sides(size, "size")).transpose()?;
        for (key, given, domain) in self.of_depth() {
            given.into_iter().for_each(|given| step.parameters([(key, given, domain)]));
            step.warn_if_one_sided(given.filter(|_| key != "scale z").map(|given| (key, given)));
        }
        Operator::check(self, step)?;
        change_size(step, |old| size.or(old));
        Ok(())
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        move_volumes(sample, trace, |grid, sample| {
            let mut drawn = self.draw(sample)?;
            for (key, given, domain) in self.of_depth() {
                let draw = |given| match key {
                    "translate z" => self.draw_shift(key, given, sample),
                    _ => sample.parameters([(key, given, domain)]).values()[0],
                };
                drawn.extend(given.map(|given| (key, draw(given))));
            }
            self.moved(grid, &drawn).map(|one| (drawn, one))
        })
    }

    fn check_flat(&self) -> Outcome {
        refuse_for_pictures(self.of_depth().map(|(key, given, _)| (key, given.is_some())))?;
        check_two_sides(self.size, "size")
    }
}

impl VolumeForm for Rotate {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        refuse_for_volumes([("center", self.center.is_some()), ("expand", self.expand)])?;
        check_interpolation(self.interpolation)?;
        Operator::check(self, step)
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        let Rotate { interpolation, border, .. } = *self;
        move_volumes(sample, trace, |grid, sample| {
            let angle = self.draw(sample)?;
            let one = linear_move(grid, grid.size, turn([2, 1], -angle), [0.0; 3]);
            Ok((angle, Move { interpolation, border, fill: self.fill.to_f32(), ..one }))
        })
    }
}

impl VolumeForm for Elastic {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        check_interpolation(self.interpolation)?;
        Operator::check(self, step)
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        let Elastic { interpolation, border, .. } = *self;
        move_volumes(sample, trace, |grid, sample| {
            let draws = sample.parameters(self.parameters());
            let [alpha, sigma] = draws.values();
            let spacing = grid.spacing.unwrap_or([1.0; 3]);
            let finest = spacing.into_iter().fold(f64::INFINITY, f64::min);
            let in_voxels = |length: f64| spacing.map(|side| length * finest / side);
            let deviation = in_voxels((ELASTIC_STRENGTH * alpha / sigma).min(limits::SIDE as f64));
            let shifts = Some((Shifts { seed: sample.rng.bits(), sigma: in_voxels(sigma), deviation }, false));
            let one = Move::new(grid, grid, volume::Affine::IDENTITY);
            Ok((draws, Move { shifts, interpolation, border, fill: self.fill.to_f32(), ..one }))
        })
    }
}

impl Resize {
    /// The factor on each side. A spacing is always rounded, as it is in nnU-Net and MONAI.
    fn sides_by(&self, size: [usize; 3], factors: [f64; 3]) -> [usize; 3] {
        let rounds = self.round || self.spacing.is_some();
        let whole = |side: f64| (if rounds { side.round_ties_even() } else { side } as usize).max(1);
        [0, 1, 2].map(|axis| whole(size[axis] as f64 * factors[axis]))
    }

    fn sides_for(&self, grid: Grid, sample: &mut Draw) -> Outcome<[usize; 3]> {
        let factors = match (self.size, self.spacing, grid.spacing) {
            (Some(size), ..) => return size.of_volume(),
            (_, Some(new), Some(old)) if (0..3).any(|axis| (old[axis] / new[axis]).log10().abs() >= 2.0) => {
                let message =
                    format!("the spacing is {:?}, and {new:?} is a hundred times off", old.map(|side| side as f32));
                let fix = "use the file's units: millimetres for NIfTI and DICOM, micrometres for TIFF and OME-Zarr";
                return Err(Problem::new(message, fix));
            }
            (_, Some(new), Some(old)) => [0, 1, 2].map(|axis| old[axis] / new[axis]),
            (_, Some(_), None) => {
                let fix = "give `spacing` in `inputs`: as `[z, y, x]`, or as the name of a label that has them";
                return Err(Problem::new("nothing tells how far apart this volume's voxels lie", fix));
            }
            _ => [self.scale.as_ref().map_or(1.0, |scale| scale.draw(&mut sample.rng, POSITIVE)); 3],
        };
        Ok(self.sides_by(grid.size, factors))
    }
}

impl VolumeForm for Resize {
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        refuse_for_volumes([
            ("fit", self.fit.is_some()),
            ("shorter side", self.shorter_side.is_some() || self.drawn_shorter_side.is_some()),
            ("longer side", self.longer_side.is_some() || self.drawn_longer_side.is_some()),
            ("max size", self.max_size.is_some()),
            ("multiple", self.multiple.is_some()),
            ("area", self.area.is_some()),
            ("max patches", self.max_patches.is_some()),
            ("round", self.rounds_as_transformers),
        ])?;
        check_interpolation(self.interpolation)?;
        if [self.size.is_some(), self.spacing.is_some(), self.scale.is_some()].iter().filter(|given| **given).count()
            != 1
        {
            return Err(Problem::new("`resize` needs one size", "give exactly one of `size`, `spacing` and `scale`"));
        }
        if self.spacing.is_some_and(|spacing| spacing.iter().any(|&side| side <= 0.0)) {
            return Err(Problem::new("a spacing must be above 0", "correct it").at("spacing"));
        }
        step.report("scale", self.scale.as_ref().map_or(Ok(()), |scale| scale.check(POSITIVE)));
        let size = self.size.map(|size| sides(size, "size")).transpose()?;
        change_size(step, |old| match self.scale {
            Some(Random::Constant(scale)) => old.map(|old| self.sides_by(old, [scale; 3])),
            _ => size,
        });
        Ok(())
    }

    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        let interpolation = self.interpolation;
        move_volumes(sample, trace, |grid, sample| {
            let size = self.sides_for(grid, sample)?;
            Ok((
                size,
                Move { interpolation, picks: interpolation == Interpolation::Nearest, ..Move::resize(grid, size) },
            ))
        })
    }

    fn check_flat(&self) -> Outcome {
        refuse_for_pictures([("spacing", self.spacing.is_some())])?;
        check_two_sides(self.size, "size")
    }
}
