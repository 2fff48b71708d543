//! What an operator is.

use super::check::Check;
use super::lower::{Draw, Lower};
use super::problem::Outcome;
use super::types::Kind;
use crate::plan::Value;
use serde::Serialize;

/// The fields that an operator works on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Touches {
    /// Every spatial field. They must have one size.
    Geometry,
    /// Every spatial field, each by its own size, and points. For flips, turns and resizing.
    Layout,
    /// Images and colours at points; maps too if `fields` names them.
    Values,
    /// As `Values`, and gradients at points.
    ValuesAndGradients,
    /// Images; maps too if `fields` names them.
    Images,
    /// As `Images`, with masks, and with coordinates, if it says so.
    ImagesAnd { masks: bool, objects: bool },
    /// Masks.
    Masks,
    /// Labels.
    Labels,
    /// Images and maps.
    Pictures,
    /// Whatever may have frames.
    Clips,
    /// Every spatial field, and labels. For steps that mix samples.
    Everything,
}

impl Touches {
    pub fn by_default(self, kind: Kind) -> bool {
        let has_place = kind.is_spatial() || kind == Kind::Positions;
        match self {
            Touches::Geometry => has_place,
            Touches::Layout => has_place || kind == Kind::Gradients,
            Touches::Values => kind.holds_colours(),
            Touches::ValuesAndGradients => kind.holds_colours() || kind == Kind::Gradients,
            Touches::Images => kind == Kind::Image,
            Touches::ImagesAnd { masks, .. } if kind == Kind::Mask => masks,
            Touches::ImagesAnd { objects, .. } => kind == Kind::Image || (objects && kind.is_annotation()),
            Touches::Masks => kind == Kind::Mask,
            Touches::Labels => kind == Kind::Label,
            Touches::Pictures => kind.is_picture(),
            Touches::Clips => kind.is_spatial() || kind == Kind::Label,
            Touches::Everything => has_place || kind == Kind::Label,
        }
    }

    pub fn when_named(self, kind: Kind) -> bool {
        self.by_default(kind) || (!matches!(self, Touches::Masks | Touches::Labels) && kind.is_picture())
    }
}

/// How a pixel of a step's result leads back to its input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WayBack {
    Matrix,
    /// Point by point, as lines are bent.
    Bent,
    /// The result shows several samples, or its parts go different ways.
    None,
}

/// What an operator does to a volume.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OnVolumes {
    /// It does not care where a pixel lies, so it takes all the voxels as one picture.
    Whole,
    /// It gets the slices as it gets the frames of a clip.
    EachSlice,
    /// It is a type error, unless it has a form for volumes in `ops/volume/`.
    Refused,
}

impl OnVolumes {
    const fn usual(touches: Touches) -> OnVolumes {
        match touches {
            Touches::Geometry | Touches::Layout | Touches::Clips | Touches::Everything => OnVolumes::Refused,
            Touches::Images | Touches::ImagesAnd { .. } => OnVolumes::EachSlice,
            _ => OnVolumes::Whole,
        }
    }
}

/// An operator is its documented config struct, which gives the schema, the hover text and the reference page.
pub trait Operator: Send + Sync + 'static {
    const NAME: &'static str;
    /// Its keys, as a flow mapping that works on an RGB image. Registry-wide tests run it.
    const EXAMPLE: &'static str;
    const TOUCHES: Touches;
    /// The default of `p`.
    const CHANCE: f64 = 1.0;

    /// It shows only parts of other samples, which are cheaper to resize again than to store whole.
    const SHOWS_PARTS: bool = false;
    const WAY_BACK: WayBack = WayBack::Matrix;
    const ON_VOLUMES: OnVolumes = OnVolumes::usual(Self::TOUCHES);
    /// What other libraries call it, less `random`. An error then shows its example.
    const KNOWN_AS: &'static [&'static str] = &[];
    /// Other libraries' keys, each with its own.
    const KEYS_KNOWN_AS: &'static [(&'static str, &'static str)] = &[];
    /// The shared keys that it has beside its own. See `value_keys`.
    const VALUE_KEYS: &'static [&'static str] = &[];
    /// What `--trace` records.
    type Draws: Serialize;

    /// Fills in the keys, as they are written, whose defaults depend on other keys.
    fn imply(_keys: &mut serde_json::Value) {}
    /// Refuses what cannot work, and turns the types before the step into those after it.
    fn check(&self, step: &mut Check) -> Outcome;
    /// Draws the parameters. It sees sizes and annotations, but no pixels.
    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws>;
    /// Rewrites the fields as primitives.
    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome;

    /// For an operator whose keys widen `TOUCHES`.
    fn touches(&self) -> Touches {
        Self::TOUCHES
    }

    /// Whether it reads other samples of the batch.
    fn reads_batch(&self) -> bool {
        false
    }

    /// For an operator with a `per channel` of its own, which the shared keys then follow.
    fn is_per_channel(&self) -> bool {
        false
    }

    /// What runs when `p` or `epochs` skips the step, so that the fields that it adds are always there.
    fn stand_in(&self) -> Option<Box<dyn AnyOperator>> {
        None
    }
}

/// An [`Operator`] without its types.
pub trait AnyOperator: Send + Sync {
    fn touches(&self) -> Touches;
    fn check(&self, step: &mut Check) -> Outcome;
    fn reads_batch(&self) -> bool;
    fn shows_parts(&self) -> bool;
    fn value_keys(&self) -> &'static [&'static str];
    fn is_per_channel(&self) -> bool;
    fn stand_in(&self) -> Option<Box<dyn AnyOperator>>;
    fn way_back(&self) -> WayBack;
    /// Draws and lowers. The draws are added to `trace`.
    fn apply(&self, sample: &mut Lower, trace: Option<&mut Vec<serde_json::Value>>) -> Outcome;
}

impl<T: Operator> AnyOperator for T {
    fn touches(&self) -> Touches {
        Operator::touches(self)
    }

    fn check(&self, step: &mut Check) -> Outcome {
        Operator::check(self, step)
    }

    fn reads_batch(&self) -> bool {
        Operator::reads_batch(self)
    }

    fn shows_parts(&self) -> bool {
        T::SHOWS_PARTS
    }

    fn value_keys(&self) -> &'static [&'static str] {
        T::VALUE_KEYS
    }

    fn is_per_channel(&self) -> bool {
        Operator::is_per_channel(self)
    }

    fn stand_in(&self) -> Option<Box<dyn AnyOperator>> {
        Operator::stand_in(self)
    }

    fn way_back(&self) -> WayBack {
        T::WAY_BACK
    }

    fn apply(&self, sample: &mut Lower, mut trace: Option<&mut Vec<serde_json::Value>>) -> Outcome {
        for canvas in canvases(sample, Operator::touches(self))? {
            sample.canvas = canvas;
            let draws = self.draw(&mut sample.draw())?;
            if let Some(trace) = &mut trace {
                trace.push(serde_json::to_value(&draws).unwrap_or_default());
            }
            self.lower(&draws, sample)?;
        }
        sample.renew_normals();
        Ok(())
    }
}

/// The sizes for which the step draws. Each starts from the same random numbers.
fn canvases(sample: &Lower, touches: Touches) -> Outcome<Vec<[usize; 2]>> {
    let mut found: Vec<(&str, [usize; 2])> = Vec::new();
    for name in sample.touched.keys() {
        for canvas in sample.fields.leaves(name).into_iter().filter_map(Value::canvas) {
            if found.iter().all(|(_, other)| *other != canvas) {
                found.push((name, canvas));
            }
        }
    }
    match (&found[..], touches) {
        ([first, second, ..], Touches::Geometry | Touches::Everything) => {
            Err(super::check::different_sizes(*first, *second))
        }
        ([_, _, ..], Touches::Layout) => Ok(found.iter().map(|(_, canvas)| *canvas).collect()),
        _ => Ok(vec![found.first().map_or([1, 1], |(_, canvas)| *canvas)]),
    }
}
