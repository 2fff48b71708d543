use super::holes::{Covered, Filling};
use super::objects::{MaskedObjects, check_marks, masked_objects};
use crate::ops::prelude::*;
use crate::plan::Cover;

/// Blanks some of the objects that a mask marks, in the images and in the masks. An object is a connected part of one id
/// other than 0 and the mask's `fill`, or the mask of one box.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MaskDropout {
    /// The mask that marks the objects.
    #[default("mask".to_string())]
    pub from: String,
    /// How many objects go, up to all of them.
    #[default(Random::Constant(1.0))]
    #[schemars(extend("rounding" = "whole"))]
    pub count: Random,
    /// In the image's current units: one value, or one for each channel.
    pub fill: PerChannel,
    /// The id that masks get there; masks of boxes get 0.
    #[serde(rename = "mask fill")]
    pub mask_fill: i64,
    /// What happens to boxes and keypoints there. But for `keep`, a box goes with its own mask.
    #[default(Covered::Drop)]
    pub objects: Covered,
}

const COUNT: Domain = [0.0, limits::OBJECTS as f64];

impl MaskDropout {
    fn filling(&self) -> Filling<'_> {
        Filling {
            fill: &self.fill,
            random: None,
            noise: 0.0,
            noise_per_pixel: true,
            mask_fill: Some(self.mask_fill),
            objects: self.objects,
        }
    }
}

impl Operator for MaskDropout {
    const NAME: &str = "mask dropout";
    const EXAMPLE: &str = "{from: mask, count: [1, 2]}";
    const TOUCHES: Touches = Touches::Images;
    const ON_VOLUMES: OnVolumes = OnVolumes::Refused;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("max objects", "count"), ("fill mask", "mask fill")];
    type Draws = MaskedObjects;

    fn touches(&self) -> Touches {
        self.filling().touches()
    }

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("count", self.count.check_whole(COUNT));
        self.filling().check(step);
        check_marks(step, &self.from, false).map(drop).map_err(|problem| problem.at("from"))
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let MaskedObjects { size, mut parts, rows } = masked_objects(sample, &self.from, None)?.unwrap_or_default();
        let mut picks = sample.rng.permutation(parts.len());
        picks.truncate(self.count.draw_whole(&mut sample.rng, COUNT));
        Ok(MaskedObjects {
            size,
            parts: picks.iter().map(|&pick| std::mem::take(&mut parts[pick])).collect(),
            rows: picks.iter().filter_map(|&pick| rows.get(pick).copied()).collect(),
        })
    }

    fn lower(&self, MaskedObjects { size, parts, rows }: &Self::Draws, sample: &mut Lower) -> Outcome {
        if parts.is_empty() {
            return Ok(());
        }
        let cover = Cover::new(*size, parts.iter().flatten().cloned());
        let filling = self.filling();
        sample.images(|image, field| cover.paint(image, &filling.colour(field, image.channels())))?;
        let owner = sample.types[&self.from].of.as_ref().filter(|owner| sample.touched.contains_key(*owner));
        if let Some(objects) = owner.and_then(|owner| sample.fields.get_mut(owner)?.coordinates_mut()) {
            rows.iter().for_each(|&row| objects.lose(row));
        }
        filling.hide_objects(sample, &cover)
    }
}
