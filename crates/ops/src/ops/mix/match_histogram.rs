use crate::array::Shape;
use crate::graph::lower::image_of;
use crate::kernels::pixel::reduce::Moments;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::Isa;
use crate::ops::prelude::*;
use crate::plan::{PixelFunction, Primitive};

/// Gives each channel the histogram that it has in the sample before it in the batch, as scikit-image does. The two
/// may differ in size. It counts 256 levels of a uint8 image, and 4081 of any other.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct MatchHistogram {
    /// How far the values move: 0 changes nothing, and 1 matches fully.
    #[default(Random::Between([0.5, 1.0]))]
    pub amount: Random,
}

/// The 8-bit levels are among them, so they stay apart after a `rescale`.
const FINE_LEVELS: usize = 16 * 255 + 1;
const MOST_CHANNELS: usize = 64;

/// The nearest level up to `top`, or the one after `top` for a hole. It has no cast from a float, so it vectorises.
#[inline(always)]
fn place_of(level: f32, top: f32) -> u32 {
    let within = if level < 0.0 { 0.0 } else { level };
    let within = if within > top { top } else { within };
    ((if level.is_nan() { top + 1.0 } else { within }) + (1 << 23) as f32).to_bits() & 0xFFFF
}

/// One pixel, with each channel's count of each level. Holes are not counted.
fn histogram(image: &Image, [black, white]: [f64; 2], levels: usize) -> Image {
    let channels = image.channels();
    let top = (levels - 1) as f32;
    let gain = top / (white - black) as f32;
    let black = black as f32;
    let count = move |_: Isa, input: &[u8], out: &mut [u8]| {
        let starts: Vec<u32> = (0..128 * channels).map(|i| (i % channels * (levels + 1)) as u32).collect();
        let mut counts = vec![0u32; channels * (levels + 1)];
        let mut places = starts.clone();
        for values in bytemuck::cast_slice::<u8, f32>(input).chunks(starts.len()) {
            for ((place, start), value) in places.iter_mut().zip(&starts).zip(values) {
                *place = start + place_of((value - black) * gain, top);
            }
            places[..values.len()].iter().for_each(|&place| counts[place as usize] += 1);
        }
        let counts = counts.chunks(levels + 1).flat_map(|counts| &counts[..levels]);
        bytemuck::cast_slice_mut::<u8, f32>(out).iter_mut().zip(counts).for_each(|(out, &count)| *out = count as f32);
        Ok(())
    };
    Image::new(Shape::new([1, 1], channels * levels), DType::F32, Primitive::Opaque(image.clone(), Arc::new(count)))
}

/// For each level, the share of the values that are no higher.
fn shares(counts: &[Moments]) -> impl Iterator<Item = f64> {
    let total = counts.iter().map(|count| count.mean).sum::<f64>().max(1.0);
    let mut seen = 0.0;
    counts.iter().map(move |count| {
        seen += count.mean;
        seen / total
    })
}

/// For each level, the one at its share in the other histogram, between the levels that occur there.
fn matching(own: &[Moments], other: &[Moments]) -> Vec<f64> {
    let occurring = (0..).zip(shares(other)).filter(|&(level, _)| other[level].mean > 0.0);
    let known: Vec<(f64, f64)> = occurring.map(|(level, share)| (level as f64, share)).collect();
    let mut above = 0;
    let level_at = |(own_level, share): (usize, f64)| {
        while above + 1 < known.len() && known[above].1 < share {
            above += 1;
        }
        match known[above.saturating_sub(1)..known.len().min(above + 1)] {
            [(low, before), (high, after)] => low + (high - low) * ((share - before) / (after - before)).min(1.0),
            [(only, _)] => only,
            _ => own_level as f64,
        }
    };
    shares(own).enumerate().map(level_at).collect()
}

/// For each channel, what each level becomes, and then NaN for a hole. A value counts as its nearest level.
struct Tables(Vec<Vec<f32>>);

#[inline(always)]
fn look_up<const N: usize>(table: &[f32], levels: [f32; N]) -> [f32; N] {
    let top = (table.len() - 2) as f32;
    let mut places = [0; N];
    places.iter_mut().zip(levels).for_each(|(place, level)| *place = place_of(level, top));
    places.map(|place| table[place as usize])
}

impl PixelFunction for Tables {
    fn name(&self) -> &'static str {
        "tables"
    }

    fn pixel(&self, channels: &mut [f64]) {
        channels.iter_mut().zip(&self.0).for_each(|(level, table)| *level = look_up(table, [*level as f32])[0].into());
    }

    fn row(&self, _: Isa, row: &mut Row) {
        let len = row.plane_len();
        for (plane, table) in row.vectors_mut().chunks_exact_mut(len).zip(&self.0) {
            plane.iter_mut().for_each(|levels| *levels = look_up(table, *levels));
        }
    }
}

fn matched(image: &Image, other: &Image, field: &FieldType, amount: f64) -> Image {
    let range = field.black_and_white();
    let levels = if field.dtype == Some(DType::U8) { 256 } else { FINE_LEVELS };
    let both = Image::stack([&histogram(image, range, levels), &histogram(other, range, levels)]);
    let tables = move |counts: &[Moments]| {
        let (own, other) = counts.split_at(counts.len() / 2);
        let table = |(own, other)| {
            let moved = |(from, to): (u32, f64)| (f64::from(from) * (1.0 - amount) + to * amount) as f32;
            (0..).zip(matching(own, other)).map(moved).chain([f32::NAN]).collect()
        };
        vec![Map::Function(Arc::new(Tables(own.chunks(levels).zip(other.chunks(levels)).map(table).collect())))]
    };
    let counted = [0.0, (levels - 1) as f64];
    colour::rescale(&colour::rescale(image, range, counted).map_by(&both, true, tables), counted, range)
}

impl Operator for MatchHistogram {
    const NAME: &str = "match histogram";
    const EXAMPLE: &str = "{amount: [0.5, 1]}";
    const TOUCHES: Touches = Touches::Images;
    const ON_VOLUMES: OnVolumes = OnVolumes::Whole;
    const KNOWN_AS: &[&str] = &["histogram matching", "match histograms"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("blend ratio", "amount")];
    type Draws = f64;

    fn reads_batch(&self) -> bool {
        true
    }

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("amount", self.amount.check(UNIT));
        let leave_out = "use `fields` to leave that field out";
        if let Some((name, _)) = step.fields().find(|(_, field)| !field.axes.is_empty()) {
            return Err(Problem::new(format!("`{name}` has several views, which cannot be matched"), leave_out));
        }
        if let Some((name, _)) = step.fields().find(|(_, field)| field.channels > MOST_CHANNELS) {
            return Err(Problem::new(format!("`{name}` is past the limit of {MOST_CHANNELS} channels"), leave_out));
        }
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.amount.draw(&mut sample.rng, UNIT))
    }

    fn lower(&self, &amount: &Self::Draws, sample: &mut Lower) -> Outcome {
        let all = &sample.peers.samples;
        let before = &all[sample.peers.before(sample.keys.place)];
        for (name, field) in sample.touched.iter().filter(|_| all.len() > 1) {
            if let (Some(own), Some(other)) = (sample.fields.get_mut(name), image_of(before, name)) {
                own.for_each_image(&mut |image| *image = matched(image, other, field, amount));
            }
        }
        Ok(())
    }
}
