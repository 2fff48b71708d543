use crate::ops::prelude::*;

/// Swaps left and right.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HorizontalFlip {}

impl Operator for HorizontalFlip {
    const NAME: &str = "horizontal flip";
    const EXAMPLE: &str = "{p: 0.5}";
    const TOUCHES: Touches = Touches::Layout;
    const CHANCE: f64 = 0.5;
    const KNOWN_AS: &[&str] = &["hflip", "flip", "flip left right", "fliplr", "mirror"];
    type Draws = ();

    fn check(&self, _: &mut Check) -> Outcome {
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::Orient(Orientation { flip_x: true, ..Orientation::default() }))
    }
}
