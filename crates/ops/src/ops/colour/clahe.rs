use crate::kernels::pixel::histogram::equalize_locally;
use crate::ops::prelude::*;
use crate::plan::image::spaces::{FromLabWith, on_unit};
use crate::plan::{LabLightness, ToLab};

/// OpenCV's contrast-limited adaptive histogram equalisation, on 256 levels. An RGB image has its grey equalised
/// and keeps its colour differences; any other has each channel equalised.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Clahe {
    /// The most that a level may count, as a multiple of an even share.
    #[default(Random::Between([1.0, 4.0]))]
    #[serde(rename = "clip limit")]
    pub clip_limit: Random,
    /// The tiles down and across, or one number for both.
    #[default(Size::from([8, 8]))]
    pub tiles: Size,
    /// An RGB image has its CIELAB lightness equalised, and keeps `a` and `b`, as in Albumentations.
    pub lab: bool,
}

const MOST_TILES: usize = 256;

/// OpenCV's weights, in 15 bits.
fn grey([red, green, blue]: [u8; 3]) -> u8 {
    ((9798 * u32::from(red) + 19235 * u32::from(green) + 3735 * u32::from(blue) + (1 << 14)) >> 15) as u8
}

impl Operator for Clahe {
    const NAME: &str = "clahe";
    const EXAMPLE: &str = "{clip limit: [1, 4], tiles: 8}";
    const TOUCHES: Touches = Touches::Images;
    const VALUE_KEYS: &[&str] = COLOUR_KEYS;
    type Draws = f64;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("clip limit", self.clip_limit.check(POSITIVE));
        if self.tiles.0.iter().any(|&count| count > MOST_TILES) {
            let message = format!("this is past the limit of {MOST_TILES} tiles along a side");
            return Err(Problem::new(message, "count tiles, not pixels").at("tiles"));
        }
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.clip_limit.draw(&mut sample.rng, POSITIVE))
    }

    fn lower(&self, &limit: &Self::Draws, sample: &mut Lower) -> Outcome {
        let tiles = self.tiles.0;
        let equalized = |levels: &Image| {
            let size = levels.size();
            let is_rgb = levels.channels() == 3;
            levels.with_levels(move |input, holes, out| {
                if !is_rgb {
                    return equalize_locally(input, holes, size, tiles, limit, out);
                }
                let pixels = input.as_chunks::<3>().0;
                let mut after = vec![0; input.len() / 3];
                let before: Vec<u8> = pixels.iter().copied().map(grey).collect();
                let holes: Option<Vec<bool>> =
                    holes.map(|holes| holes.chunks(3).map(|pixel| pixel.contains(&true)).collect());
                equalize_locally(&before, holes.as_deref(), size, tiles, limit, &mut after);
                for ((out, pixel), (before, after)) in
                    out.as_chunks_mut().0.iter_mut().zip(pixels).zip(before.into_iter().zip(after))
                {
                    *out = pixel.map(|level| {
                        level.saturating_add(after.saturating_sub(before)).saturating_sub(before.saturating_sub(after))
                    });
                }
            })
        };
        let in_lab = |unit: &Image| {
            let lightness = colour::on_levels(&unit.map(Map::formula(LabLightness)), UNIT, equalized);
            Image::stack([&unit.map(Map::formula(ToLab)), &lightness]).map(Map::formula(FromLabWith))
        };
        sample.images(|image, field| match self.lab && field.channels == 3 {
            true => on_unit(image, field.black_and_white(), in_lab),
            false => colour::on_levels(image, field.black_and_white(), equalized),
        })
    }
}
