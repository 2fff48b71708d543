use crate::ops::OneOrMany;
use crate::ops::prelude::*;

/// Lays a grid over the images, and blanks some of its cells. Give `count` or `fraction`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["cells"]))]
#[non_exhaustive]
pub struct GridMask {
    /// The cells along each side, up to 256, drawn from this list.
    pub cells: OneOrMany<usize>,
    /// How many cells are blanked, up to all of them.
    #[schemars(extend("rounding" = "whole"))]
    pub count: Option<Random>,
    /// The share of the cells that is blanked, rounded.
    pub fraction: Option<Random>,
    /// In the image's current units: one value, or one for each channel.
    pub fill: PerChannel,
}

const COUNT: Domain = [0.0, 65536.0];

impl Operator for GridMask {
    const NAME: &str = "grid mask";
    const EXAMPLE: &str = "{cells: [4, 8], fraction: [0.1, 0.5]}";
    const TOUCHES: Touches = Touches::Images;
    const KNOWN_AS: &[&str] = &["grid dropout"];
    type Draws = NamedPair<usize, Vec<usize>>;

    fn check(&self, step: &mut Check) -> Outcome {
        if let Some(cells) = self.cells.as_slice().iter().find(|cells| !(1..=256).contains(*cells)) {
            step.refuse("cells", format!("{cells} is out of range"), "use values from 1 to 256");
        }
        step.fill(&self.fill);
        match (&self.count, &self.fraction) {
            (Some(count), None) => count.check_whole(COUNT).map_err(|problem| problem.at("count")),
            (None, Some(fraction)) => fraction.check(UNIT).map_err(|problem| problem.at("fraction")),
            _ => Err(Problem::new(
                "`grid mask` needs to know how much to blank",
                "give exactly one of `count` and `fraction`",
            )),
        }
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let sides = self.cells.as_slice();
        let rng = &mut sample.rng;
        let side = sides[rng.below(sides.len())];
        let mut blanked = rng.permutation(side * side);
        let by_fraction =
            self.fraction.as_ref().map(|fraction| (fraction.draw(rng, UNIT) * blanked.len() as f64).round() as usize);
        blanked.truncate(by_fraction.or_else(|| Some(self.count.as_ref()?.draw_whole(rng, COUNT))).unwrap_or(0));
        Ok(NamedPair(["cells", "blanked"], side, blanked))
    }

    fn lower(&self, NamedPair(_, side, blanked): &Self::Draws, sample: &mut Lower) -> Outcome {
        let cell = |&number: &usize| Window::cell([*side; 2], sample.canvas, number);
        let holes: Vec<Window> = blanked.iter().map(cell).collect();
        cover(sample, &holes, |shape, dtype, _| {
            Image::filled(
                shape.size(),
                (0..shape.channels).map(|channel| self.fill.get(channel) as f32).collect(),
                dtype,
            )
        })
    }
}
