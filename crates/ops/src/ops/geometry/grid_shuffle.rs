use crate::ops::prelude::*;
use crate::ops::window::cells;
use crate::plan::field::annotations::Change;

/// Cuts the picture into a grid, and shuffles the cells. Masks, maps and keypoints follow; other coordinates and
/// flow cannot. Where the sides do not divide evenly, a cell only takes the place of one of its own size.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GridShuffle {
    /// `[rows, columns]`, or one number for both. Up to 256 each.
    #[default(Size::from([3, 3]))]
    pub cells: Size,
}

const MOST_CELLS: usize = 256;

impl GridShuffle {
    fn cells_of(&self, image: [usize; 2]) -> Vec<Window> {
        cells([0, 1].map(|axis| self.cells.0[axis].min(image[axis])), image).collect()
    }
}

/// A point on the picture's last edge is in the last cell.
fn holds(cell: &Window, canvas: [usize; 2], at: [f64; 2]) -> bool {
    (0..2).all(|axis| {
        let pixel = (at[1 - axis] as usize).min(canvas[axis] - 1) as isize;
        (0..cell.size[axis] as isize).contains(&(pixel - cell.corner[axis]))
    })
}

impl Operator for GridShuffle {
    const NAME: &str = "grid shuffle";
    const EXAMPLE: &str = "{cells: [2, 4]}";
    const TOUCHES: Touches = Touches::Geometry;
    const WAY_BACK: WayBack = WayBack::None;
    const KNOWN_AS: &[&str] = &["jigsaw", "patch shuffle"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("grid", "cells")];
    /// For each cell, row by row, the one that it shows.
    type Draws = Vec<usize>;

    fn check(&self, step: &mut Check) -> Outcome {
        if let Some(cells) = self.cells.0.iter().find(|&&cells| cells > MOST_CELLS) {
            step.refuse("cells", format!("{cells} is out of range"), "use values from 1 to 256");
        }
        step.makes(Self::NAME, Change::Tear);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let cells = self.cells_of(sample.size);
        let mut by_size = std::collections::BTreeMap::<_, Vec<_>>::new();
        cells.iter().enumerate().for_each(|(number, cell)| by_size.entry(cell.size).or_default().push(number));
        by_size.values_mut().for_each(|numbers| sample.rng.shuffle(numbers));
        Ok(cells.iter().filter_map(|cell| by_size.get_mut(&cell.size)?.pop()).collect())
    }

    fn lower(&self, shown: &Self::Draws, sample: &mut Lower) -> Outcome {
        let canvas = sample.canvas;
        let cells = self.cells_of(sample.canvas);
        let moves = || shown.iter().map(|&from| &cells[from]).zip(&cells);
        sample.images(|image, _| {
            let finer = |lengths: [usize; 2]| lengths.map(|length| length * (image.size()[0] / canvas[0]));
            let corner = |cell: &Window| finer(cell.corner.map(|at| at as usize));
            Image::paste(
                image.size(),
                moves().map(|(from, to)| (corner(to), image.window(corner(from), finer(from.size)))).collect(),
            )
        })?;
        let moved = |at: [f64; 2]| match moves().find(|(from, _)| holds(from, canvas, at)) {
            Some((from, to)) => [0, 1].map(|k| at[k] + (to.corner[1 - k] - from.corner[1 - k]) as f64),
            None => at,
        };
        sample.each(|value, _| {
            value.coordinates_mut().into_iter().for_each(|points| points.tear(&moved, canvas));
            Ok(())
        })
    }
}
