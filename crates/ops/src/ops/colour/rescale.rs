use crate::ops::prelude::*;

/// Maps the image's range onto a new one, so it can never divide twice. The result is float32.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["to"]))]
#[non_exhaustive]
pub struct Rescale {
    /// `[low, high]`: the new values of black and white.
    #[default([0.0, 1.0])]
    pub to: [f64; 2],
}

impl Operator for Rescale {
    const NAME: &str = "rescale";
    const EXAMPLE: &str = "{to: [0, 1]}";
    const TOUCHES: Touches = Touches::ValuesAndGradients;
    const KNOWN_AS: &[&str] =
        &["to tensor", "to tensor v2", "to float", "to dtype", "convert image dtype", "pil to tensor"];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        if self.to[0] >= self.to[1] {
            let fix = "put black first, as in `[0, 1]`";
            return Err(Problem::new("the range is empty or runs backwards", fix).at("to"));
        }
        step.needs_range()?;
        step.update(|field| {
            field.range = Some(self.to);
            field.dtype = Some(DType::F32);
        });
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        sample.map(|field| {
            let [black, white] = field.black_and_white();
            let gain = (self.to[1] - self.to[0]) / (white - black);
            let bias = if field.kind == Kind::Gradients { 0.0 } else { self.to[0] - black * gain };
            Map::uniform(Level::linear(gain, bias), field.channels)
        })
    }
}
