use super::mixing::{check_mixing, mix};
use crate::ops::prelude::*;
use crate::plan::Piece;
use crate::plan::field::annotations::Change;
use crate::plan::field::mix::assemble;

/// YOLO's mosaic: the sample and three others of its batch meet at a drawn point of a canvas, each cut or padded
/// to its corner. Boxes are gathered; a sample's label becomes a row of class weights, by area.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["size"]))]
#[non_exhaustive]
pub struct Mosaic {
    /// `[height, width]` of the canvas in pixels, or one number. YOLO takes twice the images' longer side.
    pub size: Size,
    /// Where the four meet, drawn for each axis, as a fraction of the canvas.
    #[default(Random::Between([0.25, 0.75]))]
    pub center: Random,
    /// The canvas of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

impl Operator for Mosaic {
    const NAME: &str = "mosaic";
    const EXAMPLE: &str = "{size: 400, fill: 114}";
    const TOUCHES: Touches = Touches::Everything;
    const SHOWS_PARTS: bool = true;
    const WAY_BACK: WayBack = WayBack::None;
    type Draws = NamedPair<[usize; 2], [usize; 4]>;

    fn reads_batch(&self) -> bool {
        true
    }

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("center", self.center.check(UNIT));
        if self.size.0.contains(&1) {
            return Err(Problem::new("a side of 1 has no room for two pictures", "give 2 or more").at("size"));
        }
        check_border(step, Border::Constant, &self.fill);
        step.set_size(self.size.0);
        step.makes(Self::NAME, Change::Mix);
        check_mixing(step, |_| true)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let mut rng = sample.keys.batch.part(1).part(sample.keys.slot).generator();
        let own = sample.keys.place;
        let count = sample.peers.samples.len();
        let centre =
            self.size.0.map(|side| ((self.center.draw(&mut rng, UNIT) * side as f64) as usize).clamp(1, side - 1));
        let others = rng.permutation(count.max(2) - 1);
        let mut places = [0, 1, 2, 3].map(|i| if i == 3 { own } else { (own + 1 + others[i % others.len()]) % count });
        rng.shuffle(&mut places);
        Ok(NamedPair(["center", "places"], centre, places))
    }

    fn lower(&self, NamedPair(_, centre, places): &Self::Draws, sample: &mut Lower) -> Outcome {
        let size = self.size.0;
        let mut areas = Vec::new();
        let mut pieces = Vec::new();
        for (i, &place) in places.iter().enumerate() {
            let canvas =
                sample.touched.keys().find_map(|name| sample.peers.samples[place].get(name)?.canvas()).unwrap_or(size);
            let is_first = [i < 2, i % 2 == 0];
            let part = [0, 1].map(|axis| if is_first[axis] { centre[axis] } else { size[axis] - centre[axis] });
            let corner =
                [0, 1].map(|axis| if is_first[axis] { canvas[axis] as isize - part[axis] as isize } else { 0 });
            let window = Geometry::padded(corner, part, Border::Constant, self.fill.to_f32());
            pieces.push(Piece { window, at: [0, 1].map(|axis| if is_first[axis] { 0 } else { centre[axis] }) });
            areas.push((part[0].min(canvas[0]) * part[1].min(canvas[1])) as f64);
        }
        let shares: Vec<f64> = areas.iter().map(|area| area / areas.iter().sum::<f64>()).collect();
        mix(sample, places, &shares, |values| assemble(size, values.iter().copied().zip(&pieces)))
    }
}
