use crate::ops::prelude::*;

/// Swaps rows and columns.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Transpose {}

impl Operator for Transpose {
    const NAME: &str = "transpose";
    const EXAMPLE: &str = "{p: 1}";
    const TOUCHES: Touches = Touches::Layout;
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.turns_rows(true);
        step.change_size(|extent| match extent {
            Extent::Known([height, width]) => Extent::Known([width, height]),
            Extent::Mixed(sizes) => Extent::Mixed(sizes.map(|[height, width]| [width, height])),
            Extent::Open => Extent::Open,
        });
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::Orient(Orientation { transposed: true, ..Orientation::default() }))
    }
}
