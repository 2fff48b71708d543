use crate::ops::prelude::*;

/// torchvision's colour jitter: up to four changes, in random order, each clamped to the range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ColorJitter {
    /// A factor on the distance from black. One number `x` means `[max(0, 1 - x), 1 + x]`.
    pub brightness: Option<Random>,
    /// A factor on the distance from the mean grey. One number `x` means `[max(0, 1 - x), 1 + x]`.
    pub contrast: Option<Random>,
    /// A factor on the distance from each pixel's grey. One number `x` means `[max(0, 1 - x), 1 + x]`.
    pub saturation: Option<Random>,
    /// A fraction of a turn, from -0.5 to 0.5. One number `x` means `[-x, x]`.
    pub hue: Option<Random>,
}

struct Jitter {
    key: &'static str,
    neutral: f64,
    domain: Domain,
    /// Empty for any count.
    channels: &'static [usize],
    /// The second image is the one whose statistics count.
    apply: fn(&Image, &Image, f64, [f64; 2]) -> Image,
}

const JITTERS: [Jitter; 4] = [
    Jitter {
        key: "brightness",
        neutral: 1.0,
        domain: NOT_NEGATIVE,
        channels: &[],
        apply: |image, _, amount, range| colour::brightness(image, amount, range),
    },
    Jitter { key: "contrast", neutral: 1.0, domain: NOT_NEGATIVE, channels: &[1, 3], apply: colour::contrast },
    Jitter {
        key: "saturation",
        neutral: 1.0,
        domain: NOT_NEGATIVE,
        channels: &[3],
        apply: |image, _, amount, range| colour::saturation(image, amount, range),
    },
    Jitter {
        key: "hue",
        neutral: 0.0,
        domain: [-0.5, 0.5],
        channels: &[3],
        apply: |image, _, amount, range| colour::hue(image, amount, range),
    },
];

impl ColorJitter {
    /// Each change's amount. A spread of 0 is no change.
    fn amounts(&self) -> [Option<&Random>; 4] {
        [&self.brightness, &self.contrast, &self.saturation, &self.hue]
            .map(|amount| amount.as_ref().filter(|amount| **amount != Random::Constant(0.0)))
    }
}

impl Operator for ColorJitter {
    const NAME: &str = "color jitter";
    const EXAMPLE: &str = "{brightness: 0.4, contrast: 0.4, saturation: 0.4, hue: 0.1}";
    const TOUCHES: Touches = Touches::Values;
    const VALUE_KEYS: &[&str] = COLOUR_AND_CHANNEL_KEYS;
    const KNOWN_AS: &[&str] = &["photometric distort"];
    /// In the order in which they apply.
    type Draws = indexmap::IndexMap<&'static str, f64>;

    fn check(&self, step: &mut Check) -> Outcome {
        for (change, amount) in JITTERS.iter().zip(self.amounts()) {
            let Some(amount) = amount else { continue };
            let spread = matches!(amount, Random::Constant(_));
            step.report(change.key, amount.check(if spread { [0.0, change.domain[1]] } else { change.domain }));
            if !change.channels.is_empty() {
                step.report(change.key, step.needs_channels(change.channels));
            }
        }
        let is_idle = self.amounts().iter().all(Option::is_none);
        step.warn_if_idle(is_idle, "`brightness`, `contrast`, `saturation` or `hue`");
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let amounts = self.amounts();
        let draw = |i: usize| {
            let Jitter { key, neutral, domain, .. } = JITTERS[i];
            let mut rng = sample.keys.own.part(i as u64).generator();
            Some(match amounts[i]? {
                Random::Constant(spread) => (key, rng.between((neutral - spread).max(domain[0]), neutral + spread)),
                amount => (key, amount.draw(&mut rng, domain)),
            })
        };
        Ok(sample.rng.permutation(4).into_iter().filter_map(draw).collect())
    }

    fn lower(&self, draws: &Self::Draws, sample: &mut Lower) -> Outcome {
        for (key, amount) in draws {
            for change in JITTERS.iter().filter(|change| change.key == *key) {
                sample.images_by_statistics(|image, measured, field| {
                    (change.apply)(image, measured, *amount, field.black_and_white())
                })?;
            }
        }
        Ok(())
    }
}
