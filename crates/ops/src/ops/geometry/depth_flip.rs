use crate::ops::prelude::*;

/// Swaps a volume's first and last slices.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DepthFlip {}

/// This is its form for pictures. That for volumes is in `ops/volume/`.
impl Operator for DepthFlip {
    const NAME: &str = "depth flip";
    const EXAMPLE: &str = "{p: 0.5}";
    const TOUCHES: Touches = Touches::Layout;
    const CHANCE: f64 = 0.5;
    type Draws = ();

    fn check(&self, _: &mut Check) -> Outcome {
        Err(Problem::new("a picture has no depth", "remove the step, or declare `dimensions: 3` in `inputs`"))
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), _: &mut Lower) -> Outcome {
        Ok(())
    }
}
