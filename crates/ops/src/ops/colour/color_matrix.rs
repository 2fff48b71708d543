use super::illuminants::{BLACK_BODY, DAYLIGHT, HOTTEST, Tints, coolest, gains};
use crate::graph::counted;
use crate::ops::prelude::*;

/// Mixes the channels by a matrix, or changes the white balance. If the image has a range, values count from its black
/// and are clamped to it.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ColorMatrix {
    /// `sepia`, or a row for each new channel, with a weight for each old one. Default: no mixing.
    pub matrix: Option<Mixing>,
    /// Tints RGB as light of this many kelvin does, after any mixing. It is neutral near 6500, and warmer below.
    /// It runs up to 15000, from 3000 for a black body and from 4000 for daylight.
    pub temperature: Option<Random>,
    /// The kind of light that `temperature` describes.
    pub illuminant: Illuminant,
    /// Added last, in the image's current units: one value, or one for each new channel.
    pub offset: PerChannel,
    /// How far the image moves toward the result: 0 changes nothing. It must be 1 if the channel count changes.
    #[default(Random::Constant(1.0))]
    pub amount: Random,
}

/// A colour matrix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Mixing {
    /// One that has a name.
    Named(NamedMatrix),
    /// A row for each new channel.
    Rows(#[schemars(length(min = 1, max = limits::CHANNELS))] Vec<Vec<f64>>),
}

/// Colour matrices that have names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NamedMatrix {
    /// The brown of old prints, as in CSS.
    #[default]
    Sepia,
}

/// Kinds of light.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Illuminant {
    /// A glowing body, such as a filament.
    #[default]
    #[serde(rename = "black body")]
    BlackBody,
    /// The CIE's D series.
    Daylight,
}

const SEPIA: [[f64; 3]; 3] = [[0.393, 0.769, 0.189], [0.349, 0.686, 0.168], [0.272, 0.534, 0.131]];

impl ColorMatrix {
    fn rows(&self) -> Option<Vec<Vec<f64>>> {
        self.matrix.as_ref().map(|matrix| match matrix {
            Mixing::Named(NamedMatrix::Sepia) => SEPIA.map(Vec::from).into(),
            Mixing::Rows(rows) => rows.clone(),
        })
    }

    fn tints(&self) -> &'static Tints {
        match self.illuminant {
            Illuminant::BlackBody => BLACK_BODY,
            Illuminant::Daylight => DAYLIGHT,
        }
    }

    fn kelvins(&self) -> Domain {
        [coolest(self.tints()), HOTTEST]
    }

    fn check_rows(&self, rows: &[Vec<f64>], step: &Check) -> Outcome {
        let Some(first) = rows.first().filter(|first| rows.iter().all(|row| row.len() == first.len())) else {
            return Err(Problem::new("the rows differ in length", "give each a weight for every channel"));
        };
        step.needs_channels(&[first.len()])?;
        if rows.len() != first.len() && self.amount != Random::Constant(1.0) {
            let message = format!("{} cannot be blended with {}", counted(rows.len(), "channel"), first.len());
            return Err(Problem::new(message, "remove `amount`, or give a square matrix"));
        }
        Ok(())
    }
}

impl Operator for ColorMatrix {
    const NAME: &str = "color matrix";
    const EXAMPLE: &str = "{matrix: sepia, amount: [0.3, 1]}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] =
        &["sepia", "to sepia", "white balance", "planckian jitter", "color temperature", "channel mixer"];
    type Draws = NamedPair<f64, Option<f64>>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("amount", self.amount.check(UNIT));
        let is_idle = self.matrix.is_none() && self.temperature.is_none() && self.offset == PerChannel::default();
        step.warn_if_idle(is_idle, "`matrix` or `temperature`");
        if let Some(rows) = self.rows() {
            self.check_rows(&rows, step).map_err(|problem| problem.at("matrix"))?;
            step.update(|field| field.channels = rows.len());
        }
        step.per_channel("offset", &self.offset);
        let Some(temperature) = &self.temperature else {
            if self.illuminant != Illuminant::default() {
                step.warn_unused("illuminant", "without `temperature`");
            }
            return Ok(());
        };
        step.report("temperature", temperature.check(self.kelvins()));
        step.needs_channels(&[3])?;
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let [amount] = sample.parameters([("amount", &self.amount, UNIT)]).values();
        let kelvin = self.temperature.as_ref().map(|kelvin| kelvin.draw(&mut sample.rng, self.kelvins()));
        Ok(NamedPair(["amount", "temperature"], amount, kelvin))
    }

    fn lower(&self, &NamedPair(_, amount, kelvin): &Self::Draws, sample: &mut Lower) -> Outcome {
        let tint = kelvin.map(|kelvin| gains(self.tints(), kelvin));
        let gain = |channel: usize| amount * tint.map_or(1.0, |tint| tint[channel]);
        let mut rows = self.rows();
        for (to, row) in rows.iter_mut().flatten().enumerate() {
            for (from, weight) in row.iter_mut().enumerate() {
                *weight = gain(to) * *weight + if from == to { 1.0 - amount } else { 0.0 };
            }
        }
        sample.images(|image, field| {
            let black = field.black_and_white()[0];
            let [low, high] = field.range.unwrap_or(ANY);
            let mixed = rows.as_ref().map_or_else(|| image.clone(), |rows| image.map(Map::Matrix(rows.clone())));
            let level = |channel: usize| {
                let (gain, mixed_black) = match &rows {
                    Some(rows) => (1.0, black * rows[channel].iter().sum::<f64>()),
                    None => (gain(channel) + 1.0 - amount, black),
                };
                Level { gain, bias: black - gain * mixed_black + amount * self.offset.get(channel), low, high }
            };
            mixed.map(Map::Levels((0..mixed.channels()).map(level).collect()))
        })
    }
}
