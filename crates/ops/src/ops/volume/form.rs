//! What an operator's form for volumes is, and what those forms share.

use crate::graph::{AnyOperator, show_sides};
use crate::ops::prelude::*;
use crate::plan::volume::{Grid, Move, Solid};
use serde_json::Value as Json;

/// Where `--trace` keeps a step's draws.
pub type Trace<'t> = Option<&'t mut Vec<Json>>;

pub trait VolumeForm: Operator {
    /// As [`Operator::check`].
    fn check_volumes(&self, step: &mut Check) -> Outcome {
        Operator::check(self, step)
    }

    /// Draws and lowers.
    fn apply_to_volumes(&self, sample: &mut Lower, trace: Trace) -> Outcome;

    /// Refuses what only volumes can have, for a step on pictures.
    fn check_flat(&self) -> Outcome {
        Ok(())
    }
}

pub struct Form<T>(pub T);

impl<T: VolumeForm> AnyOperator for Form<T> {
    fn touches(&self) -> Touches {
        Operator::touches(&self.0)
    }

    fn check(&self, step: &mut Check) -> Outcome {
        if T::TOUCHES == Touches::Geometry {
            let mut sizes = step.fields().filter_map(|(name, field)| Some((name, field.volume.as_ref()?.size?)));
            sizes.next().map(|first| sizes.try_for_each(|other| check_alike(first, other))).transpose()?;
        }
        self.0.check_volumes(step)
    }

    fn reads_batch(&self) -> bool {
        false
    }

    fn shows_parts(&self) -> bool {
        false
    }

    fn value_keys(&self) -> &'static [&'static str] {
        T::VALUE_KEYS
    }

    fn is_per_channel(&self) -> bool {
        Operator::is_per_channel(&self.0)
    }

    fn stand_in(&self) -> Option<Box<dyn AnyOperator>> {
        None
    }

    fn way_back(&self) -> WayBack {
        T::WAY_BACK
    }

    fn apply(&self, sample: &mut Lower, trace: Trace) -> Outcome {
        if T::TOUCHES == Touches::Geometry
            && let [(name, first), others @ ..] = &grids(sample)[..]
        {
            others.iter().try_for_each(|(other, grid)| check_alike((name, first.size), (other, grid.size)))?;
        }
        self.0.apply_to_volumes(sample, trace)
    }
}

fn check_alike((a, a_size): (&str, [usize; 3]), (b, b_size): (&str, [usize; 3])) -> Outcome {
    if a_size == b_size {
        return Ok(());
    }
    let message = format!(
        "`{a}` is {} and `{b}` is {}, but this step moves them together",
        show_sides(a_size),
        show_sides(b_size)
    );
    Err(Problem::new(message, "name those of one size in `fields`, or move the step to where they have one size"))
}

/// Each grid that a touched volume lies on, with the first field that does.
fn grids<'a>(sample: &Lower<'a>) -> Vec<(&'a str, Grid)> {
    let mut found: Vec<(&str, Grid)> = Vec::new();
    for name in sample.touched.keys() {
        for grid in sample.fields.leaves(name).into_iter().filter_map(Value::grid) {
            if found.iter().all(|(_, other)| *other != grid) {
                found.push((name, grid));
            }
        }
    }
    found
}

pub fn record(trace: &mut Trace, draws: &impl Serialize) {
    trace.iter_mut().for_each(|trace| trace.push(serde_json::to_value(draws).unwrap_or_default()));
}

/// Moves the touched volumes. `draw` is asked once for each grid, and starts from the same random numbers.
pub fn move_volumes<D: Serialize>(
    sample: &mut Lower,
    mut trace: Trace,
    draw: impl Fn(Grid, &mut Draw) -> Outcome<(D, Move)>,
) -> Outcome {
    let mut moves = Vec::new();
    for (_, grid) in grids(sample) {
        let (draws, one) = draw(grid, &mut sample.draw())?;
        if one.to.size.iter().any(|&side| side > limits::SIDE) {
            let message = format!(
                "the result would be {}, and the limit for a side is {}",
                show_sides(one.to.size),
                limits::SIDE
            );
            return Err(Problem::new(message, "use a smaller size"));
        }
        record(&mut trace, &draws);
        moves.push(one);
    }
    sample.each(|value, _| {
        if let Some(one) = moves.iter().find(|one| value.grid() == Some(one.from))
            && let Value::Raster(raster) = value
        {
            raster.follow(one, true);
        }
        Ok(())
    })
}

/// Replaces the voxels of each touched volume.
pub fn change_volumes(sample: &mut Lower, mut change: impl FnMut(Solid, &FieldType) -> Image) -> Outcome {
    sample.each(|value, field| {
        if let Value::Raster(raster) = value
            && let Some(solid) = raster.solid()
        {
            raster.image = change(solid, field);
        }
        Ok(())
    })
}

/// The size that the volumes share, if the config tells.
pub fn known_size(step: &Check) -> Option<[usize; 3]> {
    step.fields().find_map(|(_, field)| field.volume.as_ref()?.size)
}

pub fn change_size(step: &mut Check, after: impl Fn(Option<[usize; 3]>) -> Option<[usize; 3]>) {
    step.update(|field| field.volume.iter_mut().for_each(|volume| volume.size = after(volume.size)));
}

/// The three sides of the key `key`.
pub fn sides(size: Size, key: &str) -> Outcome<[usize; 3]> {
    size.of_volume().map_err(|problem| problem.at(key))
}

pub fn check_two_sides(size: Option<Size>, key: &str) -> Outcome {
    size.map_or(Ok(()), |size| size.check_flat().map_err(|problem| problem.at(key)))
}

/// Each key comes with whether it is given.
pub fn refuse_for_volumes<const N: usize>(keys: [(&str, bool); N]) -> Outcome {
    let problem = |key| Problem::new(format!("`{key}` is for pictures, and not for volumes"), "remove it").at(key);
    keys.into_iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(key, _)| Err(problem(key)))
}

pub fn refuse_for_pictures<const N: usize>(keys: [(&str, bool); N]) -> Outcome {
    let fix = "remove it, or declare `dimensions: 3` in `inputs`";
    let problem = |key| Problem::new(format!("`{key}` is for volumes, and not for pictures"), fix).at(key);
    keys.into_iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(key, _)| Err(problem(key)))
}

pub fn check_interpolation(interpolation: Interpolation) -> Outcome {
    if matches!(interpolation, Interpolation::Nearest | Interpolation::Bilinear) {
        return Ok(());
    }
    Err(Problem::new("a volume has no such interpolation", "use `bilinear`, which is trilinear here, or `nearest`")
        .at("interpolation"))
}
