use crate::array::Shape;
use crate::ops::prelude::*;

/// Salt and pepper, or pixel dropout: sets pixels, each picked by itself, to white or to black.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ImpulseNoise {
    /// Each pixel's chance of being picked.
    #[default(Random::Between([0.01, 0.06]))]
    pub amount: Random,
    /// The share of the picked pixels that become white. 0 is pixel dropout, which with `fill` needs no range.
    #[default(Random::Constant(0.5))]
    pub salt: Random,
    /// What the others become, in the image's current units: one value, or one for each channel. Default: black.
    pub fill: Option<PerChannel>,
    /// Picks each channel of a pixel by itself.
    #[serde(rename = "per channel")]
    pub per_channel: bool,
}

impl ImpulseNoise {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 2] {
        [("amount", &self.amount, UNIT), ("salt", &self.salt, UNIT)]
    }
}

/// Of a value and even noise.
#[derive(Clone, Copy)]
struct Impulses {
    /// Noise below the first gives salt, and below the second pepper.
    chances: [f32; 2],
    salt: f32,
    pepper: f32,
}

impl Formula<2, 1> for Impulses {
    const NAME: &str = "impulses";

    #[inline(always)]
    fn at<N: Number>(&self, [value, noise]: [N; 2]) -> [N; 1] {
        let impulse = noise.below(N::of(self.chances[0]), N::of(self.salt), N::of(self.pepper));
        [noise.below(N::of(self.chances[1]), impulse, value)]
    }
}

impl Operator for ImpulseNoise {
    const NAME: &str = "impulse noise";
    const EXAMPLE: &str = "{amount: [0.01, 0.06]}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["salt and pepper", "salt and pepper noise", "pixel dropout"];
    const KEYS_KNOWN_AS: &[(&str, &str)] =
        &[("dropout prob", "amount"), ("salt vs pepper", "salt"), ("drop value", "fill")];
    type Draws = Named<2>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        self.fill.iter().for_each(|fill| step.fill(fill));
        if self.fill.is_some() && self.salt.bounds() == [0.0; 2] { Ok(()) } else { step.needs_range() }
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(sample.parameters(self.parameters()))
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        let [amount, salt] = draws.values();
        let mut rng = sample.keys.own.generator();
        sample.images(|image, field| {
            let [black, white] = field.black_and_white();
            let shape = Shape::new(image.size(), if self.per_channel { field.channels } else { 1 });
            let impulses = |channel| Impulses {
                chances: [(amount * salt) as f32, amount as f32],
                salt: white as f32,
                pepper: self.fill.as_ref().map_or(black, |fill| fill.get(channel)) as f32,
            };
            let noise = Image::noise(shape, rng.bits(), false);
            Image::stack([image, &noise]).map(Map::formulas((0..field.channels).map(impulses)))
        })
    }
}
