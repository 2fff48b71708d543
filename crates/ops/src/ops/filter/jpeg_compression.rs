use crate::kernels::jpeg::dct::quantise_blocks;
use crate::ops::prelude::*;

/// The loss of saving as JPEG and reading back, on 256 levels. RGB has its colour halved, as in 4:2:0; any other
/// channel count is saved channel by channel.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct JpegCompression {
    /// libjpeg's quality, from 1 to 100.
    #[default(Random::Between([50.0, 100.0]))]
    #[schemars(extend("rounding" = "whole"))]
    pub quality: Random,
}

const QUALITY: Domain = [1.0, 100.0];

/// Tables K.1 and K.2 of ITU-T T.81.
const LUMA: [[u8; 8]; 8] = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
];
const CHROMA: [[u8; 8]; 8] = [
    [17, 18, 24, 47, 99, 99, 99, 99],
    [18, 21, 26, 66, 99, 99, 99, 99],
    [24, 26, 56, 99, 99, 99, 99, 99],
    [47, 66, 99, 99, 99, 99, 99, 99],
    [99; 8],
    [99; 8],
    [99; 8],
    [99; 8],
];

fn quantised(levels: &Image, table: [[u8; 8]; 8], quality: usize) -> Image {
    let percent = if quality < 50 { 5000 / quality } else { 200 - 2 * quality };
    let steps = table.map(|row| row.map(|step| ((usize::from(step) * percent + 50) / 100).clamp(1, 255) as f32));
    let size = levels.size().map(|side| side.next_multiple_of(16));
    let channels = levels.channels();
    let blocks = levels.extended([0, 0], size, Border::Edge).opaque(size, DType::U8, move |isa, input, out| {
        if channels == 1 {
            return quantise_blocks(isa, input, size[1], &steps, out);
        }
        let mut planes = [0; 2].map(|_| vec![0; size[0] * size[1]]);
        for channel in 0..channels {
            let [before, after] = &mut planes;
            before.iter_mut().zip(input.chunks_exact(channels)).for_each(|(slot, pixel)| *slot = pixel[channel]);
            quantise_blocks(isa, before, size[1], &steps, after);
            out.chunks_exact_mut(channels).zip(after).for_each(|(pixel, level)| pixel[channel] = *level);
        }
    });
    blocks.window([0, 0], levels.size())
}

fn compressed_rgb(levels: &Image, quality: usize) -> Image {
    let matrix = |rows: &[&[f64]]| Map::Matrix(rows.iter().map(|row| row.to_vec()).collect());
    let offset = |bias: f64| Map::uniform(Level::linear(1.0, bias), 2);
    let even = levels.size().map(|side| side.next_multiple_of(2));
    let halved =
        levels.extended([0, 0], even, Border::Edge).resize(even.map(|side| side / 2), Interpolation::Bilinear, false);
    let chroma =
        halved.map(matrix(&[&[-0.168_736, -0.331_264, 0.5], &[0.5, -0.418_688, -0.081_312]])).map(offset(128.0));
    let chroma =
        quantised(&chroma, CHROMA, quality).resize(even, Interpolation::Bilinear, false).window([0, 0], levels.size());
    let colours = chroma.map(offset(-128.0)).map(matrix(&[&[0.0, 1.402], &[-0.344_136, -0.714_136], &[1.772, 0.0]]));
    let luma = quantised(&levels.map(matrix(&[&[0.299, 0.587, 0.114]])), LUMA, quality);
    colour::clamp(&Image::sum([(1.0, &luma.map(Map::picking([0; 3].into_iter(), 1))), (1.0, &colours)]), [0.0, 255.0])
}

impl Operator for JpegCompression {
    const NAME: &str = "jpeg compression";
    const EXAMPLE: &str = "{quality: [50, 95]}";
    const TOUCHES: Touches = Touches::Images;
    const KNOWN_AS: &[&str] = &["image compression", "jpeg"];
    type Draws = usize;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("quality", self.quality.check_whole(QUALITY));
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        Ok(self.quality.draw_whole(&mut sample.rng, QUALITY))
    }

    fn lower(&self, &quality: &Self::Draws, sample: &mut Lower) -> Outcome {
        let compressed = |levels: &Image| {
            if levels.channels() == 3 { compressed_rgb(levels, quality) } else { quantised(levels, LUMA, quality) }
        };
        sample.images(|image, field| {
            colour::on_levels(image, field.black_and_white(), |levels| levels.around_holes(compressed))
        })
    }
}
