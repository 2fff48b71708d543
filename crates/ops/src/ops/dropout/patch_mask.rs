use crate::graph::AnyOperator;
use crate::ops::prelude::*;

/// Adds SimMIM's or iBOT's mask: an int64 grid with a cell for each of the model's patches, 1 where the input is to be
/// hidden. When `p` skips the step, the mask is all 0.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PatchMask {
    /// The new field.
    #[default("mask".to_string())]
    pub into: String,
    /// The size of the model's input, in pixels. Default: the image's, which must then be known.
    #[serde(rename = "input size")]
    pub input_size: Option<Size>,
    /// The side of the patches that are masked whole, in pixels.
    #[default(32)]
    #[schemars(range(min = 1))]
    #[serde(rename = "mask patch size")]
    pub mask_patch_size: usize,
    /// The side of the model's patches, in pixels.
    #[default(4)]
    #[schemars(range(min = 1))]
    #[serde(rename = "model patch size")]
    pub model_patch_size: usize,
    /// The share of the patches that is masked. Scattered ones round it up, and blocks down.
    #[default(Random::Constant(0.6))]
    #[serde(rename = "mask ratio")]
    pub mask_ratio: Random,
    /// How the masked patches lie.
    pub shape: MaskShape,
}

/// How masked patches lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MaskShape {
    /// Each is drawn by itself, as in SimMIM and MAE.
    #[default]
    Scattered,
    /// Rectangles of about four patches or more, as in BEiT, iBOT and DINOv2. They may fall a few short of the ratio.
    Blocks,
}

/// Adds rectangles until `wanted` patches are masked, or ten in a row do not fit what is left.
fn draw_blocks(rng: &mut Rng, grid: [usize; 2], wanted: usize) -> Vec<usize> {
    const LEAST_AREA: f64 = 4.0;
    let aspect = Random::Between([0.3, 1.0 / 0.3]);
    let mut masked = Vec::new();
    let mut is_masked = vec![false; grid[0] * grid[1]];
    while masked.len() < wanted {
        let room = wanted - masked.len();
        let attempt = |_| {
            let area = rng.between(LEAST_AREA, room as f64);
            let aspect = aspect.draw_in_logarithm(rng);
            let size = [area * aspect, area / aspect].map(|square| square.sqrt().round_ties_even() as usize);
            let block = (size[0] < grid[0] && size[1] < grid[1]).then(|| Window::placed(rng, size, grid))?;
            let [rows, columns] = block.ranges();
            let inside = rows.flat_map(|row| columns.clone().map(move |column| row * grid[1] + column));
            Some(inside.filter(|&patch| !is_masked[patch]).collect::<Vec<_>>())
                .filter(|new| (1..=room).contains(&new.len()))
        };
        let Some(new) = (0..10).find_map(attempt) else { break };
        new.iter().for_each(|&patch| is_masked[patch] = true);
        masked.extend(new);
    }
    masked
}

impl PatchMask {
    fn size(&self, image: [usize; 2]) -> [usize; 2] {
        self.input_size.map_or(image, |size| size.0)
    }
}

impl Operator for PatchMask {
    const NAME: &str = "patch mask";
    const EXAMPLE: &str = "{into: hidden, input size: 192, mask patch size: 32, model patch size: 4, mask ratio: 0.6}";
    const TOUCHES: Touches = Touches::Images;
    const ON_VOLUMES: OnVolumes = OnVolumes::Refused;
    /// The masked patches, numbered row by row.
    type Draws = Vec<usize>;

    fn stand_in(&self) -> Option<Box<dyn AnyOperator>> {
        Some(Box::new(PatchMask { mask_ratio: Random::Constant(0.0), ..self.clone() }))
    }

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("mask ratio", self.mask_ratio.check(UNIT));
        let unknown =
            Problem::new("the image's size is not known here", "give `input size`, or resize or crop first").inferred();
        let size = self.input_size.map(|size| size.0).or(step.size()).ok_or(unknown)?;
        if let Some(image) = step.size().filter(|&image| image != size) {
            let message = format!("the mask is for {}, but the image is {}", show_size(size), show_size(image));
            step.report("input size", Err(Problem::new(message, "remove `input size` to follow the image").warning()));
        }
        let patch = self.mask_patch_size;
        let cell = self.model_patch_size;
        if size.iter().any(|side| side % patch != 0) {
            let message = format!("patches of {patch} do not tile {}", show_size(size));
            return Err(Problem::new(message, "use a divisor of the input size").at("mask patch size"));
        }
        if !patch.is_multiple_of(cell) {
            let message = format!("model patches of {cell} do not tile a mask patch of {patch}");
            return Err(Problem::new(message, "use a divisor of `mask patch size`").at("model patch size"));
        }
        if self.shape == MaskShape::Blocks && size.iter().any(|side| side / patch < 3) {
            let message = format!("patches of {patch} leave no room for blocks in {}", show_size(size));
            return Err(Problem::new(message, "use patches of a third of each side at most").at("mask patch size"));
        }
        limits::IMAGE
            .admit(&[size[0] / cell, size[1] / cell, 8])
            .map_err(|fault| Problem::caused_by(fault, "the mask is too large"))?;
        let field =
            FieldType { axes: vec![size[0] / cell], ..FieldType::new(Kind::Patches, DType::I64, size[1] / cell) };
        step.add(&self.into, field).map_err(|problem| problem.at("into"))
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Vec<usize>> {
        let grid = self.size(sample.size).map(|side| side / self.mask_patch_size);
        let wanted = (grid[0] * grid[1]) as f64 * self.mask_ratio.draw(&mut sample.keys.own.part(1).generator(), UNIT);
        if self.shape == MaskShape::Blocks {
            return Ok(draw_blocks(&mut sample.rng, grid, wanted as usize));
        }
        let mut masked = sample.rng.permutation(grid[0] * grid[1]);
        masked.truncate(wanted.ceil() as usize);
        Ok(masked)
    }

    fn lower(&self, masked: &Vec<usize>, sample: &mut Lower) -> Outcome {
        let [rows, columns] = self.size(sample.canvas).map(|side| side / self.model_patch_size);
        let side = self.mask_patch_size / self.model_patch_size;
        let mut mask = Tensor::zeros(DType::I64, vec![rows, columns]);
        for patch in masked {
            let top = patch / (columns / side) * side;
            let left = patch % (columns / side) * side;
            for row in mask.buffer.elements_mut::<i64>().chunks_exact_mut(columns).skip(top).take(side) {
                row[left..left + side].fill(1);
            }
        }
        sample.fields.set(&self.into, Value::Array(Arc::new(mask)));
        Ok(())
    }
}
