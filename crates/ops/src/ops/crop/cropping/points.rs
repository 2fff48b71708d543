//! Where the points lie.

use crate::ops::prelude::*;

/// The points that are read from the crop.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["N"]))]
#[non_exhaustive]
pub struct Subsample {
    /// The number of points in each sample.
    #[serde(rename = "N")]
    #[schemars(range(min = 1, max = limits::POINTS))]
    pub count: usize,
    /// How they are spread.
    pub sampling: Sampling,
}

/// How points are spread over the crop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sampling {
    /// Independently.
    #[default]
    Uniform,
    /// A Halton sequence, x in base 2 and y in base 3, with each digit permuted anew for each sample.
    Halton,
    /// A square lattice, x fastest, with one shift for all points. `N` must be a square.
    Structured,
    /// A square lattice with a shift for each point. `N` must be a square.
    #[serde(rename = "structured noisy")]
    StructuredNoisy,
}

/// `subsample: false` is CroppingAugm's way to say that there are no points.
pub fn serialize<S: serde::Serializer>(subsample: &Option<Subsample>, serializer: S) -> Result<S::Ok, S::Error> {
    match subsample {
        Some(subsample) => subsample.serialize(serializer),
        None => serializer.serialize_bool(false),
    }
}

pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Subsample>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Bool(false) => Ok(None),
        keys => serde_json::from_value(keys).map_err(serde::de::Error::custom),
    }
}

pub fn schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({
        "anyOf": [{"type": "boolean", "enum": [false]}, generator.subschema_for::<Subsample>()],
    })
}

const BELOW_ONE: f32 = 1.0 - f32::EPSILON / 2.0;

/// The first `count` numbers of the van der Corput sequence, with `digits` places each permuted at random.
fn scrambled_sequence(rng: &mut Rng, base: usize, digits: u32, count: usize) -> impl Iterator<Item = f32> + use<> {
    let places: Vec<[i32; 3]> = (0..digits)
        .rev()
        .map(|place| {
            let mut digits = [0, 1, 2].map(|digit| digit * base.pow(place) as i32);
            rng.shuffle(&mut digits[..base]);
            digits
        })
        .collect();
    let mut numbers = Vec::with_capacity(count);
    numbers.push(places.iter().map(|place| place[0]).sum::<i32>());
    // The numbers whose highest digit is at one place are the earlier ones, each moved by the same amount.
    for place in &places {
        let earlier = numbers.len();
        for digit in &place[1..base] {
            let start = numbers.len();
            numbers.extend_from_within(..earlier.min(count - start));
            numbers[start..].iter_mut().for_each(|number| *number += digit - place[0]);
        }
    }
    let unit = 1.0 / base.pow(digits) as f64;
    numbers.into_iter().map(move |number| ((f64::from(number) * unit) as f32).min(BELOW_ONE))
}

impl Subsample {
    pub(super) fn check(&self) -> Outcome {
        let side = self.count.isqrt();
        if matches!(self.sampling, Sampling::Structured | Sampling::StructuredNoisy) && side * side != self.count {
            let fix = format!("use {} or {}", side * side, (side + 1) * (side + 1));
            return Err(Problem::new(format!("a lattice needs a square `N`, and {} is none", self.count), fix).at("N"));
        }
        Ok(())
    }

    /// `[N, 2]`: `(x, y)` in 0..1.
    pub(super) fn draw(&self, rng: &mut Rng) -> Tensor {
        let mut positions = Tensor::zeros(DType::F32, vec![self.count, 2]);
        let points: &mut [[f32; 2]] = positions.buffer.elements_mut();
        match self.sampling {
            Sampling::Uniform | Sampling::StructuredNoisy => rng.fill_units(points.as_flattened_mut()),
            Sampling::Structured => {
                rng.fill_units(&mut points[0]);
                points.fill(points[0]);
            }
            Sampling::Halton => {
                let across = scrambled_sequence(rng, 2, 24, self.count);
                let down = scrambled_sequence(rng, 3, 16, self.count);
                points.iter_mut().zip(across.zip(down)).for_each(|(point, at)| *point = at.into());
            }
        }
        if matches!(self.sampling, Sampling::Structured | Sampling::StructuredNoisy) {
            let side = self.count.isqrt();
            let place = |cell: usize, shift: f32| ((cell as f32 + shift) / side as f32).min(BELOW_ONE);
            for (row, points) in points.chunks_exact_mut(side).enumerate() {
                points.iter_mut().enumerate().for_each(|(column, at)| *at = [place(column, at[0]), place(row, at[1])]);
            }
        }
        positions
    }
}
