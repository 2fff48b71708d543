//! What holes do to images, masks and objects.

use crate::array::Shape;
use crate::graph::check::declare_range;
use crate::ops::Distribution;
use crate::ops::prelude::*;
use crate::plan::Cover;

/// What happens to boxes, polygons and keypoints under a hole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Covered {
    /// They stay as they are.
    #[default]
    Keep,
    /// A keypoint is lost. A box or a polygon loses visibility, and goes with the last of it, or below its
    /// `min visibility`.
    Drop,
    /// As `drop`, and a box or a polygon also shrinks to what shows of it.
    Shrink,
}

/// What gets a colour of its own, drawn evenly from the image's range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RandomFill {
    /// Each pixel.
    Pixels,
    /// Each hole.
    Holes,
}

/// The keys that the steps which make holes have in common.
pub struct Filling<'a> {
    pub fill: &'a PerChannel,
    pub random: Option<RandomFill>,
    /// The deviation of normal noise on `fill`.
    pub noise: f64,
    pub noise_per_pixel: bool,
    pub mask_fill: Option<i64>,
    pub objects: Covered,
}

impl Filling<'_> {
    pub fn touches(&self) -> Touches {
        Touches::ImagesAnd { masks: self.mask_fill.is_some(), objects: self.objects != Covered::Keep }
    }

    pub fn check(&self, step: &mut Check) {
        step.fill(self.fill);
        if let Some(id) = self.mask_fill {
            let is_too_narrow = |field: &FieldType| field.dtype.is_some_and(|dtype| !dtype.holds(id as f64));
            let narrow = step.fields().find(|(_, field)| field.is_mask_of_ids() && is_too_narrow(field));
            if let Some((name, _)) = narrow {
                step.refuse("mask fill", format!("`{name}` cannot hold {id}"), "declare a wider `dtype` in `inputs`");
            }
        }
        if self.random.is_some() {
            let open = step.fields().find(|(_, field)| field.kind.has_channels() && field.range.is_none());
            let fix = "move this step before `normalize`, or declare a `range` in `inputs`";
            let problem = open.map(|(name, field)| {
                let message = format!("`{name}` has no range to draw colours from");
                Problem::new(message, fix).with_edit(declare_range(name, field)).inferred()
            });
            step.report("random fill", problem.map_or(Ok(()), Err));
            for (key, is_given) in [("fill", *self.fill != PerChannel::default()), ("noise", self.noise != 0.0)] {
                is_given.then(|| step.warn_unused(key, "beside `random fill`"));
            }
        }
    }

    /// A value for each of `channels`, which for a mask are the bytes of an id.
    pub fn colour(&self, field: &FieldType, channels: usize) -> Vec<f32> {
        if field.kind != Kind::Mask {
            return (0..channels).map(|channel| self.fill.get(channel) as f32).collect();
        }
        let id = self.mask_fill.filter(|_| field.of.is_none()).unwrap_or(0);
        id.to_le_bytes()[..channels].iter().map(|&byte| byte.into()).collect()
    }

    fn patch(&self, shape: Shape, dtype: DType, field: &FieldType, rng: &mut Rng) -> Image {
        let [black, white] = field.black_and_white();
        let colour = match self.random {
            _ if field.kind == Kind::Mask => self.colour(field, shape.channels),
            Some(RandomFill::Pixels) => {
                return colour::rescale(&Image::noise(shape, rng.bits(), false), UNIT, [black, white]);
            }
            Some(RandomFill::Holes) => (0..shape.channels).map(|_| rng.between(black, white) as f32).collect(),
            None if self.noise != 0.0 && !self.noise_per_pixel => {
                let around = |mean| Distribution::Normal { mean, std: self.noise, min: None, max: None };
                (0..shape.channels).map(|channel| around(self.fill.get(channel)).draw(rng, ANY) as f32).collect()
            }
            None if self.noise != 0.0 => {
                let levels = (0..shape.channels).map(|channel| Level::linear(self.noise, self.fill.get(channel)));
                return Image::noise(shape, rng.bits(), true).map(Map::Levels(levels.collect()));
            }
            None => self.colour(field, shape.channels),
        };
        Image::filled(shape.size(), colour, dtype)
    }

    /// The holes lie inside the step's canvas.
    pub fn cover(&self, sample: &mut Lower, holes: &[Window]) -> Outcome {
        let mut rng = sample.keys.own.part(1).generator();
        cover(sample, holes, |shape, dtype, field| self.patch(shape, dtype, field, &mut rng))?;
        if !sample.touched.values().any(|field| field.kind.is_annotation()) {
            return Ok(());
        }
        let runs = holes.iter().flat_map(|hole| {
            let [rows, columns] = hole.ranges();
            rows.map(move |y| (y, columns.clone()))
        });
        self.hide_objects(sample, &Cover::new(sample.canvas, runs))
    }

    pub fn hide_objects(&self, sample: &mut Lower, cover: &Cover) -> Outcome {
        if self.objects == Covered::Shrink {
            cut_masks_of_polygons(sample, cover);
        }
        sample.each(|value, _| {
            if let Value::Annotation(annotation) = value {
                annotation.coordinates.hide(cover, annotation.canvas, self.objects == Covered::Shrink);
            }
            Ok(())
        })
    }
}

/// An object's polygon and its mask show the same pixels. Masks that the step touches are painted anyway.
fn cut_masks_of_polygons(sample: &mut Lower, cover: &Cover) {
    let polygons = sample.touched.iter().filter(|(_, field)| field.kind == Kind::Polygons);
    let owners: Vec<&String> = polygons.map(|(name, field)| field.of.as_ref().unwrap_or(name)).collect();
    for (name, field) in sample.types {
        let is_theirs = field.kind == Kind::Mask && field.of.as_ref().is_some_and(|owner| owners.contains(&owner));
        if let Some(masks) = sample.fields.get_mut(name).filter(|_| is_theirs && !sample.touched.contains_key(name)) {
            masks.for_each_image(&mut |mask| *mask = cover.paint(mask, &vec![0.0; mask.channels()]));
        }
    }
}
