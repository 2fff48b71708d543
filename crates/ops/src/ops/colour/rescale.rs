use crate::graph::random::hash_bytes;
use crate::kernels::pixel::percentiles::percentiles;
use crate::ops::prelude::*;

/// Maps the image's range onto a new one, so it can never divide twice. The result is float32. With `low` and `high`,
/// or `percentiles`, it maps those values instead and clamps the others, and needs no range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["to"]))]
#[non_exhaustive]
pub struct Rescale {
    /// `[low, high]`: the new values of black and white.
    #[default([0.0, 1.0])]
    pub to: [f64; 2],
    /// The value that becomes black, in the image's current units. Default: its black.
    pub low: Option<Random>,
    /// The value that becomes white, in the image's current units. Default: its white.
    pub high: Option<Random>,
    /// In place of `low` and `high`: the image's own values at these two percentiles, as in `[2, 98]`. Each may be
    /// drawn. Missing pixels do not count.
    pub percentiles: Option<[Random; 2]>,
    /// Each channel has its own `percentiles`, or its own draws of `low` and `high`. That changes their balance.
    #[serde(rename = "per channel")]
    pub per_channel: bool,
}

const PERCENT: Domain = [0.0, 100.0];

/// Ends that differ by less than this share of their size differ only by rounding.
const ROUNDING: f64 = 4e-6;

/// From `[low, high]` to `to`, clamped. If the ends are equal, what lies above them is white.
fn window([low, high]: [f64; 2], to: [f64; 2]) -> Level {
    let least = (ROUNDING * low.abs().max(high.abs())).max(1e-20);
    let (low, span) = if high - low > least { (low, high - low) } else { (high + least, least) };
    let gain = (to[1] - to[0]) / span;
    Level { gain, bias: to[0] - low * gain, ..Level::clamp(to) }
}

impl Rescale {
    fn has_window(&self) -> bool {
        self.low.is_some() || self.high.is_some() || self.percentiles.is_some()
    }

    fn check_percentiles(&self, [low, high]: &[Random; 2]) -> Outcome {
        if self.low.is_some() || self.high.is_some() {
            return Err(Problem::new("`percentiles` stands in place of `low` and `high`", "remove one or the other"));
        }
        low.check(PERCENT)?;
        high.check(PERCENT)?;
        if low.bounds()[1] >= high.bounds()[0] {
            let fix = "keep the first below the second, as in `[2, 98]` or `[[0, 5], [95, 100]]`";
            return Err(Problem::new("the first percentile can reach the second", fix));
        }
        Ok(())
    }

    fn check_ends(&self, step: &mut Check) -> Outcome {
        for (key, end) in [("low", &self.low), ("high", &self.high)] {
            match end {
                Some(end) => end.check(ANY).map_err(|problem| problem.at(key))?,
                None if self.has_window() => {
                    step.needs_range().map_err(|lack| Problem { fix: format!("give `{key}` too"), ..lack })?
                }
                None => step.needs_range()?,
            }
        }
        for (_, field) in step.fields() {
            let [black, white] = field.black_and_white();
            let low = self.low.as_ref().map_or(black, |low| low.bounds()[1]);
            let high = self.high.as_ref().map_or(white, |high| high.bounds()[0]);
            if low >= high {
                let message = format!("black can be {low} and white {high}");
                let fix = "keep `low` below `high`; a distribution needs its `max` or `min` for that";
                return Err(Problem::new(message, fix).at(if self.low.is_some() { "low" } else { "high" }));
            }
        }
        Ok(())
    }

    /// `wanted` are percentiles of `measured`.
    fn by_percentiles(&self, image: &Image, measured: &Image, wanted: [f64; 2]) -> Image {
        let channels = image.channels();
        let groups = if self.per_channel { channels } else { 1 };
        // Two pixels, whose extremes are the ends.
        let ends = measured.opaque([2, 1], DType::F32, move |_, values, out| {
            let found = percentiles(bytemuck::cast_slice(values), groups, wanted);
            for (i, out) in bytemuck::cast_slice_mut(out).iter_mut().enumerate() {
                *out = found[i % groups][i / channels];
            }
        });
        let to = self.to;
        image.map_by(&ends, false, move |channels| {
            let ends = channels.iter().map(|of| if of.count > 0.0 { [of.min, of.max] } else { UNIT });
            vec![Map::Levels(ends.map(|ends| window(ends, to)).collect())]
        })
    }
}

impl Operator for Rescale {
    const NAME: &str = "rescale";
    const EXAMPLE: &str = "{to: [0, 1]}";
    const TOUCHES: Touches = Touches::ValuesAndGradients;
    const KNOWN_AS: &[&str] = &[
        "to tensor",
        "to tensor v2",
        "to float",
        "to dtype",
        "convert image dtype",
        "pil to tensor",
        "scale intensity range",
        "scale intensity range percentiles",
        "rescale intensity",
    ];
    /// `[low, high]` or the percentiles: one pair, or one for each channel. Nothing if it goes by the range.
    type Draws = Option<Vec<[Option<f64>; 2]>>;

    fn check(&self, step: &mut Check) -> Outcome {
        if self.to[0] >= self.to[1] {
            let fix = "put black first, as in `[0, 1]`";
            return Err(Problem::new("the range is empty or runs backwards", fix).at("to"));
        }
        match &self.percentiles {
            Some(ends) => self.check_percentiles(ends).map_err(|problem| problem.at("percentiles"))?,
            None => self.check_ends(step)?,
        }
        if self.has_window() {
            if let Some((name, _)) = step.fields().find(|(_, field)| field.kind == Kind::Gradients) {
                let message = format!("`{name}` holds gradients, which cannot be clamped with the colours");
                return Err(Problem::new(message, "move this step before `cropping`"));
            }
            step.update(|field| {
                field.normalized = false;
                field.before_normalising.clear();
            });
        } else if self.per_channel {
            step.warn_unused("per channel", "without `low`, `high` or `percentiles`");
        }
        step.update(|field| {
            field.range = Some(self.to);
            field.dtype = Some(DType::F32);
        });
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        if !self.has_window() {
            return Ok(None);
        }
        if let Some(ends) = &self.percentiles {
            return Ok(Some(vec![ends.each_ref().map(|end| Some(end.draw(&mut sample.rng, PERCENT)))]));
        }
        // Each end has a generator of its own, so that changing one does not move the other.
        let mut ends = [("low", &self.low), ("high", &self.high)]
            .map(|(key, end)| (end, sample.keys.own.part(hash_bytes(key.as_bytes())).generator()));
        let pair = |_| ends.each_mut().map(|(end, rng)| end.as_ref().map(|end| end.draw(rng, ANY)));
        Ok(Some((0..if self.per_channel { sample.channels() } else { 1 }).map(pair).collect()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        match draws.as_deref() {
            Some(&[[Some(low), Some(high)]]) if self.percentiles.is_some() => {
                sample.images_by_statistics(|image, measured, _| self.by_percentiles(image, measured, [low, high]))
            }
            Some(pairs) => sample.map(|field| {
                let [black, white] = field.black_and_white();
                let level =
                    |[low, high]: &[Option<f64>; 2]| window([low.unwrap_or(black), high.unwrap_or(white)], self.to);
                Map::Levels(pairs.iter().cycle().take(field.channels).map(level).collect())
            }),
            None => sample.map(|field| {
                let [black, white] = field.black_and_white();
                let gain = (self.to[1] - self.to[0]) / (white - black);
                let bias = if field.kind == Kind::Gradients { 0.0 } else { self.to[0] - black * gain };
                Map::uniform(Level::linear(gain, bias), field.channels)
            }),
        }
    }
}
