use super::containing::Containing;
use super::target::{check_target, draw_target};
use crate::graph::Side;
use crate::ops::prelude::*;
use crate::ops::{IfSmaller, OneOrMany};
use crate::plan::field::foreground::runs_of;

/// Cuts out a window of a `size`, or of a drawn `height` and `width`. Every position is equally likely.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RandomCrop {
    /// `[height, width]` in pixels, or one number for a square. A volume's has its depth first.
    #[schemars(with = "Sides")]
    #[serde(skip_serializing_if = "Size::is_unset")]
    pub size: Size,
    /// In place of `size`, in pixels. Without padding, a range ends at the picture's height.
    pub height: Option<Random>,
    /// In place of `size`, in pixels. Without padding, a range ends at the picture's width.
    pub width: Option<Random>,
    /// A field: the window holds one of its boxes or keypoints, or a foreground pixel of its mask, drawn evenly. If
    /// there is none, the window lies anywhere. `{field: mask, ids: balanced, p: 0.5}` also says which ids, and how often.
    pub containing: Option<Containing>,
    /// Once it is placed, the window grows by so many pixels at both ends: one number, or one for each side. What lies
    /// outside is padded. A later turn then has real pixels for its corners, and `center crop` takes the margin off.
    pub margin: Option<OneOrMany<u16>>,
    /// What happens to an image that is smaller than the crop. Padding puts it at a random place.
    #[serde(rename = "if smaller")]
    pub if_smaller: IfSmaller,
    /// The padding of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
    /// Draw again, up to ten times, while one id of the mask covers more than this share of the window, or is
    /// alone in it. The mask's `fill` is not counted.
    #[schemars(range(min = 0, max = 1))]
    #[serde(rename = "max class fraction")]
    pub max_class_fraction: Option<f64>,
}

fn is_varied(sample: &Draw, window: Window, most: f64) -> Outcome<bool> {
    let Some((mask, field)) = sample.values().find(|(_, field)| field.is_mask_of_ids()) else { return Ok(true) };
    let mut mask = mask.clone();
    Geometry::padded(window.corner, window.size, Border::Constant, Vec::new()).apply(&mut mask);
    let Value::Raster(mask) = mask else { return Ok(true) };
    let ids = (sample.peers.compute)(&mask.image)
        .map_err(|fault| Problem::caused_by(fault, "the mask's window cannot be read"))?;
    let dtype = field.dtype.unwrap_or(DType::U8);
    let mut counts = std::collections::BTreeMap::new();
    for (run, id) in runs_of(ids.bytes(), dtype.size()) {
        let id = dtype.read(id, 0);
        if Some(id) != field.fill {
            *counts.entry(id as i64).or_insert(0) += run.len();
        }
    }
    Ok(counts.len() > 1 && counts.values().all(|&count| count as f64 <= most * counts.values().sum::<usize>() as f64))
}

impl RandomCrop {
    pub(in crate::ops) fn margins<const AXES: usize>(&self) -> [usize; AXES] {
        let given = self.margin.as_ref().map_or(&[0][..], OneOrMany::as_slice);
        std::array::from_fn(|axis| given[axis % given.len()].into())
    }

    pub(in crate::ops) fn check_margins<const AXES: usize>(&self, step: &mut Check) -> Outcome<[usize; AXES]> {
        if let Some(margin) = &self.margin {
            if ![1, AXES].contains(&margin.as_slice().len()) {
                let message = format!("there are {AXES} sides, and {} margins", margin.as_slice().len());
                return Err(Problem::new(message, "give one number, or one for each side").at("margin"));
            }
            step.report("margin", step.exposes_outside());
            step.fill(&self.fill);
        }
        Ok(self.margins())
    }

    /// The `fill` that `if smaller` is checked with. A margin checks it by itself.
    pub(in crate::ops) fn fill_unless_for_margin(&self) -> PerChannel {
        if self.margin.is_some() { PerChannel::default() } else { self.fill.clone() }
    }

    fn check_size(&self, step: &mut Check) -> Outcome {
        let (key, least, most) = match (self.size.is_unset(), &self.height, &self.width) {
            (false, None, None) => ("size", self.size.0, self.size.0),
            (true, Some(height), Some(width)) => {
                height.check_whole(Side::DOMAIN).map_err(|problem| problem.at("height"))?;
                width.check_whole(Side::DOMAIN).map_err(|problem| problem.at("width"))?;
                let end = |end: usize| [height, width].map(|side| side.bounds()[end].round() as usize);
                ("height", end(0), end(1))
            }
            _ => return Err(Problem::new("`random crop` needs one size", "give `size`, or else `height` and `width`")),
        };
        let needed = if self.if_smaller == IfSmaller::Pad { most } else { least };
        self.if_smaller.check(step, key, Some(needed), &self.fill_unless_for_margin());
        let margins = self.check_margins::<2>(step)?;
        let grown = [0, 1].map(|axis| least[axis] + 2 * margins[axis]);
        step.change_size(|_| if least == most { Extent::Known(grown) } else { Extent::Open });
        Ok(())
    }

    fn draw_size(&self, sample: &Draw) -> [usize; 2] {
        let side = |axis: usize| {
            let Some(side) = [&self.height, &self.width][axis] else { return self.size.0[axis] };
            let mut rng = sample.keys.own.part(axis as u64 + 1).generator();
            let room = if self.if_smaller == IfSmaller::Pad { limits::SIDE } else { sample.size[axis] };
            let most = room.max(side.bounds()[0] as usize);
            match *side {
                Random::Between([low, high]) => rng.integer(low as usize, most.min(high as usize)),
                _ => side.draw_whole(&mut rng, Side::DOMAIN).min(most),
            }
        };
        [0, 1].map(side)
    }

    fn draw_window(&self, sample: &mut Draw, size: [usize; 2]) -> Outcome<Window> {
        let containing = self.containing.as_ref().filter(|containing| containing.applies(sample.keys.own));
        let target = containing.map_or(Ok(None), |containing| draw_target(sample, containing))?;
        Ok(match target {
            Some(target) => Window::around(&mut sample.rng, size, sample.size, target),
            None => Window::placed(&mut sample.rng, size, sample.size),
        })
    }
}

impl Operator for RandomCrop {
    const NAME: &str = "random crop";
    const EXAMPLE: &str = "{size: 24}";
    const TOUCHES: Touches = Touches::Geometry;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("pad if needed", "if smaller")];
    type Draws = Window;

    fn check(&self, step: &mut Check) -> Outcome {
        if let Some(containing) = &self.containing {
            step.report("containing", check_target(step, containing));
        }
        if self.max_class_fraction.is_some() && step.fields().filter(|(_, field)| field.is_mask_of_ids()).count() != 1 {
            let problem = Problem::new("this key needs exactly one mask", "declare one in `inputs`, or remove the key");
            step.report("max class fraction", Err(problem.inferred()));
        }
        self.check_size(step)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Window> {
        let size = self.draw_size(sample);
        self.if_smaller.admit(size, sample.size)?;
        let mut window = self.draw_window(sample, size)?;
        for most in self.max_class_fraction.into_iter().cycle().take(10) {
            if is_varied(sample, window, most)? {
                break;
            }
            window = self.draw_window(sample, size)?;
        }
        let margins = self.margins::<2>();
        let corner = [0, 1].map(|axis| window.corner[axis] - margins[axis] as isize);
        Ok(Window { corner, size: [0, 1].map(|axis| size[axis] + 2 * margins[axis]) })
    }

    fn lower(&self, window: &Window, sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::padded(window.corner, window.size, Border::Constant, self.fill.to_f32()))
    }
}
