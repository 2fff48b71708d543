use crate::ops::prelude::*;

/// SSD's zoom out, as in torchvision: the picture at a random place on a larger canvas.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ZoomOut {
    /// The canvas's sides, as a factor on the picture's.
    #[default(Random::Between([1.0, 4.0]))]
    pub scale: Random,
    /// What lies outside the picture.
    pub border: Border,
    /// The constant border of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

const SCALE: Domain = [1.0, 1e3];

impl Operator for ZoomOut {
    const NAME: &str = "zoom out";
    const EXAMPLE: &str = "{scale: [1.0, 2.0], fill: 114}";
    const TOUCHES: Touches = Touches::Geometry;
    type Draws = Window;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("scale", self.scale.check(SCALE));
        check_border(step, self.border, &self.fill);
        step.change_size(|_| Extent::Open);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let scale = self.scale.draw(&mut sample.rng, SCALE);
        Ok(Window::placed(&mut sample.rng, sample.size.map(|side| (side as f64 * scale) as usize), sample.size))
    }

    fn lower(&self, window: &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::padded(window.corner, window.size, self.border, self.fill.to_f32()))
    }
}
