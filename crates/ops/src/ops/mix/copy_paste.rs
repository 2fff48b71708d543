use super::mixing::{Partner, check_objects, pair, unmixable};
use crate::array::Region;
use crate::graph::Types;
use crate::graph::types::{instance_masks, with_dependants};
use crate::ops::prelude::*;
use crate::plan::field::annotations::Change;
use crate::plan::field::mix::{append, keep_rows};
use crate::plan::{Coordinates, Cover, Foreground};

/// Pastes some objects of the sample before into each sample, where they are, with their boxes, masks, labels,
/// polygons and keypoints. What they cover leaves the sample's own masks and polygons, and those boxes shrink or go.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CopyPaste {
    /// The chance of each of the other sample's objects to be pasted.
    #[default(Random::Constant(0.5))]
    pub share: Random,
}

/// The names of the boxes or polygons, and of their masks.
fn objects(types: &Types) -> Option<(&String, &String)> {
    let mut boxes = types.iter().filter(|(_, field)| field.owns_coordinates());
    boxes.find_map(|(name, _)| Some((name, instance_masks(types, name)?)))
}

/// The pixels that the pasted objects cover, in those of their masks.
struct Cutout {
    region: Region,
    pixels: Image,
}

impl Cutout {
    fn of(objects: &[Foreground]) -> Option<Cutout> {
        let region = objects.iter().filter_map(Foreground::extent).reduce(Region::hull)?;
        let [top, left] = region.corner;
        let [height, width] = region.size;
        let mut pixels = Tensor::zeros(DType::U8, vec![height, width, 1]);
        for (y, columns) in objects.iter().flat_map(|object| &object.runs) {
            pixels.buffer.bytes_mut()[(y - top) * width + columns.start - left..][..columns.len()].fill(1);
        }
        Some(Cutout { region, pixels: Image::stored(pixels) })
    }

    fn lay(&self, under: &Image, over: &Image) -> Image {
        let Region { corner, size } = self.region;
        under.overlaid(over.window(corner, size), self.pixels.clone(), corner)
    }

    fn touches(&self, mask: &Image) -> bool {
        mask.support().is_some_and(|part| part.overlap(self.region).is_some())
    }
}

/// Takes the covered pixels from the sample's own masks, and fits the boxes of those that lose some.
fn hide_objects(sample: &mut Lower, [owner, name]: [&String; 2], cutout: &Cutout) -> Outcome {
    let Some(Value::Instances { masks, blank, .. }) = sample.fields.get(name).cloned() else { return Ok(()) };
    let Some(objects) = sample.fields.get_mut(owner) else { return Ok(()) };
    let visible = objects.coordinates().map(Coordinates::extents).unwrap_or_default();
    for (row, mask) in visible.into_iter().map(|(row, _)| (row, &masks[row])).filter(|(_, mask)| cutout.touches(mask)) {
        let before = sample.peers.foreground(mask, &blank)?;
        let after = sample.peers.foreground(&cutout.lay(&before.mask, &mask.zeros_like()), &blank)?;
        if after.count() == before.count() {
            continue;
        }
        if let Some(item) = objects.boxes_mut().map(|boxes| &mut boxes.items[row]) {
            item.fit(&after);
            item.visibility *= after.count() as f64 / before.count() as f64;
        } else if after.count() == 0 {
            objects.coordinates_mut().into_iter().for_each(|objects| objects.lose(row));
        }
    }
    Ok(())
}

impl Operator for CopyPaste {
    const NAME: &str = "copy paste";
    const EXAMPLE: &str = "{share: 0.5}";
    const TOUCHES: Touches = Touches::Everything;
    const SHOWS_PARTS: bool = true;
    const KNOWN_AS: &[&str] = &["simple copy paste"];
    /// The rows that are pasted, among those that the other sample has left.
    type Draws = Vec<usize>;

    fn reads_batch(&self) -> bool {
        true
    }

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("share", self.share.check(UNIT));
        step.makes(Self::NAME, Change::Mix);
        let touched: Types = step.fields().map(|(name, field)| (name.to_string(), field.clone())).collect();
        let Some((owner, masks)) = objects(&touched) else {
            let fix = "declare boxes, and `masks: {kind: mask, of: boxes, fill: 0}`";
            return Err(Problem::new("this step pastes objects by their masks, and there are none", fix).inferred());
        };
        if let Some(name) = with_dependants(step.types, owner).find(|name| !touched.contains_key(*name)) {
            let message = format!("`{name}` and `{owner}` must be pasted together");
            return Err(Problem::new(message, "name both in `fields`"));
        }
        for (name, field) in touched.iter().filter(|(_, field)| field.kind.is_spatial() || field.of.is_some()) {
            let is_of_others =
                name != owner && field.of.as_ref().map_or(field.kind.is_annotation(), |its| its != owner);
            let obstacle = match () {
                _ if !field.axes.is_empty() => "has several views or frames".to_string(),
                _ if is_of_others => format!("does not belong to `{owner}`"),
                _ if field.kind.is_raster() && field.scale != touched[masks].scale => {
                    format!("has another `scale` than `{masks}`")
                }
                _ => continue,
            };
            let message = format!("`{name}` cannot be pasted: it {obstacle}");
            return Err(Problem::new(message, "leave it out with `fields`"));
        }
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Vec<usize>> {
        let all = &sample.peers.samples;
        let other =
            objects(sample.touched).and_then(|(owner, _)| all[sample.peers.before(sample.keys.place)].get(owner));
        let Some(boxes) = other.and_then(Value::coordinates).filter(|_| all.len() > 1) else { return Ok(Vec::new()) };
        let mut rng = sample.keys.batch.part(1).part(sample.keys.slot).generator();
        let share = self.share.draw(&mut rng, UNIT);
        Ok((0..boxes.survivors().len()).filter(|_| rng.chance(share)).collect())
    }

    fn lower(&self, picks: &Vec<usize>, sample: &mut Lower) -> Outcome {
        let other = &sample.peers.samples[pair(sample, Partner::Previous)?[1]];
        let peers = sample.peers;
        let Some((owner, name)) = objects(sample.touched) else { return Ok(()) };
        let Some(Value::Instances { masks, blank, .. }) = other.get(name) else { return Ok(()) };
        let left = other.get(owner).and_then(Value::coordinates).map(|boxes| boxes.survivors()).unwrap_or_default();
        let rows: Vec<usize> = picks.iter().filter_map(|&pick| left.get(pick).copied()).collect();
        let pasted = rows.iter().map(|&row| peers.foreground(&masks[row], blank)).collect::<Outcome<Vec<_>>>()?;
        let Some(cutout) = Cutout::of(&pasted) else { return Ok(()) };
        hide_objects(sample, [owner, name], &cutout)?;
        for (name, field) in sample.touched {
            let (Some(own), Some(theirs)) = (sample.fields.get_mut(name), other.get(name)) else { continue };
            match (&mut *own, theirs) {
                (Value::Raster(own), Value::Raster(theirs)) => own.image = cutout.lay(&own.image, &theirs.image),
                (Value::Instances { masks, .. }, _) => masks
                    .iter_mut()
                    .filter(|mask| cutout.touches(mask))
                    .for_each(|mask| *mask = cutout.lay(mask, &mask.zeros_like())),
                (Value::Annotation(own), _) if field.kind != Kind::Boxes => {
                    let runs = pasted.iter().flat_map(|object| object.runs.clone());
                    let cover = Cover::new(blank.image.size(), runs).without_far_edges();
                    own.coordinates.hide(&cover, own.canvas, true);
                }
                _ => {}
            }
            if name == owner || field.of.is_some() {
                let mut theirs = theirs.clone();
                keep_rows(&mut theirs, &rows);
                check_objects(name, &[own, &theirs], peers.samples.len())?;
                append(own, &theirs).map_err(|fault| unmixable(name, fault))?;
            }
        }
        Ok(())
    }
}
