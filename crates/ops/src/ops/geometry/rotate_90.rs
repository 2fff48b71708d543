use crate::ops::OneOrMany;
use crate::ops::prelude::*;

/// Turns by a drawn number of quarter turns.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Rotate90 {
    /// The anticlockwise quarter turns to draw from, each equally likely.
    #[default(OneOrMany::Many(vec![0, 1, 2, 3]))]
    pub turns: OneOrMany<i8>,
    /// Volumes: the axis that stays. Default: z, which turns each slice.
    pub about: Option<About>,
}

/// An axis of a volume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum About {
    /// Across the slices.
    Z,
    /// Down a slice.
    Y,
    /// Along a row.
    X,
}

impl Operator for Rotate90 {
    const NAME: &str = "rotate 90";
    const EXAMPLE: &str = "{turns: [0, 2]}";
    const TOUCHES: Touches = Touches::Layout;
    type Draws = usize;

    fn check(&self, step: &mut Check) -> Outcome {
        step.turns_rows(self.turns.as_slice().iter().any(|turn| turn % 2 != 0));
        let turns = self.turns.as_slice();
        if let Some(turn) = turns.iter().find(|turn| !(-3..=3).contains(*turn)) {
            let message = format!("{turn} is out of range");
            return Err(Problem::new(message, "count quarter turns, not degrees: 0, 1, 2 or 3").at("turns"));
        }
        let shared = step.shared;
        step.change_size(|extent| {
            let Extent::Known([height, width]) = extent else { return extent };
            let after =
                turns.iter().map(|turn| Extent::Known(if turn % 2 == 0 { [height, width] } else { [width, height] }));
            after.reduce(|a, b| a.either(b, shared)).unwrap_or(extent)
        });
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<usize> {
        let turns = self.turns.as_slice();
        Ok(turns[sample.rng.below(turns.len())].rem_euclid(4) as usize)
    }

    fn lower(&self, turns: &usize, sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::Orient(Orientation::anticlockwise(*turns)))
    }
}
