use crate::array::Shape;
use crate::kernels::pixel::formula::count_reached;
use crate::kernels::pixel::row::Row;
use crate::kernels::simd::Isa;
use crate::ops::prelude::*;
use crate::plan::image::spaces::on_unit;
use crate::plan::{FromHls, HlsLightness, PixelFunction, ToHls};

/// The grain of a high ISO setting, on RGB. Each pixel's hue is turned by normal noise, and its HLS lightness moves
/// toward white by a Poisson count of steps. `sensor noise` is the physical model, which keeps the mean.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct IsoNoise {
    /// The mean share of the way to white, as a multiple of the deviation of the image's lightness in 0..1.
    #[default(Random::Between([0.1, 0.5]))]
    pub intensity: Random,
    /// The deviation of the hue, as a fraction of a turn for an `intensity` of 1.
    #[default(Random::Between([0.01, 0.05]))]
    pub hue: Random,
    /// Each step is `intensity` of the way, and not 1/255, and the count has the mean that the share had. That gives
    /// a few bright specks, as in Albumentations 2.
    pub specks: bool,
}

impl IsoNoise {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 2] {
        [("intensity", &self.intensity, [0.0, 16.0]), ("hue", &self.hue, UNIT)]
    }
}

/// From even noise to Poisson counts.
struct Poisson {
    /// No count is lower.
    first: f32,
    /// The chance of at most `first`, of at most one more, and so on.
    cumulative: Vec<f32>,
}

impl Poisson {
    fn new(mean: f64) -> Poisson {
        /// Rarer counts are left out.
        const TAIL: f64 = 1e-6;
        let mut poisson = Poisson { first: 0.0, cumulative: Vec::new() };
        let mut total = 0.0;
        for count in (0..).map(f64::from).take_while(|_| mean > 0.0) {
            total += libm::exp(count * libm::log(mean) - mean - libm::lgamma(count + 1.0));
            match total {
                _ if total < TAIL => poisson.first += 1.0,
                _ if total < 1.0 - TAIL => poisson.cumulative.push(total as f32),
                _ => break,
            }
        }
        poisson
    }
}

impl PixelFunction for Poisson {
    fn name(&self) -> &'static str {
        "Poisson"
    }

    fn pixel(&self, channels: &mut [f64]) {
        let reached = self.cumulative.partition_point(|&chance| f64::from(chance) <= channels[0]);
        channels[0] = f64::from(self.first) + reached as f64;
    }

    fn row(&self, isa: Isa, row: &mut Row) {
        count_reached(isa, &self.cumulative, self.first, row.vectors_mut());
    }
}

/// Of RGB, a count and normal noise.
#[derive(Clone, Copy)]
struct Grain {
    step: f32,
    turn: f32,
}

impl Formula<5, 3> for Grain {
    const NAME: &str = "grain";

    #[inline(always)]
    fn at<N: Number>(&self, [red, green, blue, count, normal]: [N; 5]) -> [N; 3] {
        let [hue, lightness, saturation] = ToHls.at([red, green, blue]);
        let share = (count * N::of(self.step)).least(N::of(1.0));
        let lighter = share.times_plus(N::of(1.0) - lightness, lightness);
        FromHls.at([normal.times_plus(N::of(self.turn), hue), lighter, saturation])
    }
}

impl Operator for IsoNoise {
    const NAME: &str = "iso noise";
    const EXAMPLE: &str = "{intensity: [0.1, 0.5], hue: [0.01, 0.05]}";
    const TOUCHES: Touches = Touches::Values;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("color shift", "hue")];
    type Draws = Named<2>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.needs_channels(&[3])?;
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [intensity, hue] = draws.values();
        let rng = std::cell::RefCell::new(sample.keys.own.generator());
        let (step, per_deviation) = if self.specks { (intensity, intensity) } else { (1.0 / 255.0, 255.0 * intensity) };
        let grain = Grain { step: step as f32, turn: (hue * intensity) as f32 };
        sample.images_by_statistics(|image, measured, field| {
            let [black, white] = field.black_and_white();
            let [even, normal] =
                [false, true].map(|normal| Image::noise(Shape::new(image.size(), 1), rng.borrow_mut().bits(), normal));
            let counts = even.map_by(&measured.map(Map::formula(HlsLightness)), false, move |lightness| {
                // Rounded, so that the last bits of a sum move no pixel's count.
                let deviation = (1024.0 * (lightness[0].variance().sqrt() / (white - black)).min(1.0)).round() / 1024.0;
                vec![Map::Function(Arc::new(Poisson::new(deviation * per_deviation)))]
            });
            on_unit(image, [black, white], |unit| Image::stack([unit, &counts, &normal]).map(Map::formula(grain)))
        })
    }
}
