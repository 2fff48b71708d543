use super::mixing::{Partner, check_alpha, check_mixing, draw_share, mix, pair};
use crate::ops::prelude::*;
use crate::plan::Piece;
use crate::plan::field::mix::assemble;

/// Pastes one rectangle of the sample before into each sample, masks and maps too. Labels become rows of class
/// weights, by area.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Cutmix {
    /// The share that is kept is drawn from Beta(alpha, alpha), before the rectangle is cut to the picture. 0 mixes
    /// nothing.
    #[default(1.0)]
    #[schemars(range(min = 0))]
    pub alpha: f64,
    /// The sample that it is mixed with.
    pub partner: Partner,
}

impl Operator for Cutmix {
    const NAME: &str = "cutmix";
    const EXAMPLE: &str = "{alpha: 1.0}";
    const TOUCHES: Touches = Touches::Everything;
    const SHOWS_PARTS: bool = true;
    const WAY_BACK: WayBack = WayBack::None;
    type Draws = Window;

    fn reads_batch(&self) -> bool {
        true
    }

    fn check(&self, step: &mut Check) -> Outcome {
        check_alpha(step, self.alpha);
        check_mixing(step, |field| field.kind.is_raster() && field.of.is_none())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let reach = (1.0 - draw_share(sample, self.alpha)).sqrt() / 2.0;
        let mut rng = sample.keys.batch.part(2).generator();
        let [rows, columns] = sample.size.map(|side| {
            let centre = rng.below(side);
            let half = (reach * side as f64) as usize;
            centre.saturating_sub(half)..(centre + half).min(side)
        });
        Ok(Window::between([rows.start, columns.start], [rows.end, columns.end]))
    }

    fn lower(&self, hole: &Self::Draws, sample: &mut Lower) -> Outcome {
        let places = pair(sample, self.partner)?;
        let size = sample.canvas;
        let at = hole.corner.map(|at| at as usize);
        let share = (hole.size[0] * hole.size[1]) as f64 / (size[0] * size[1]) as f64;
        let pieces = [
            Piece { window: Geometry::crop([0, 0], size), at: [0, 0] },
            Piece { window: Geometry::crop(at, hole.size), at },
        ];
        mix(sample, &places, &[1.0 - share, share], |values| {
            assemble(size, values.iter().copied().zip(&pieces).take(if share > 0.0 { 2 } else { 1 }))
        })
    }
}
