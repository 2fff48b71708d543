use super::painting::{Blend, Place, check_region, in_pixels, place_in, rows, softened, span, tint, veil};
use crate::ops::prelude::*;

/// Cast shadows: darkens polygons whose corners fall anywhere in a region. For soft patches, see `uneven light`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Shadow {
    /// How many shadows.
    #[default(Random::Between([1.0, 2.0]))]
    #[schemars(extend("rounding" = "whole"))]
    pub count: Random,
    /// Each one's corners. Its sides may cross.
    #[default(Random::Constant(5.0))]
    #[schemars(extend("rounding" = "whole"))]
    pub corners: Random,
    /// Drawn for each: the share of the light that it takes.
    #[default(Random::Between([0.3, 0.6]))]
    pub darkness: Random,
    /// The σ in pixels that softens their edges.
    #[default(Random::Constant(0.0))]
    pub blur: Random,
    /// Where the corners fall: `[left, top, right, bottom]`, in fractions of the image.
    #[default([0.0, 0.0, 1.0, 1.0])]
    pub region: [f64; 4],
}

const COUNT: Domain = [0.0, 256.0];
const CORNERS: Domain = [3.0, 256.0];

/// A pixel is inside if an odd number of sides lie to its left.
fn fill_polygon(layer: &mut [f32], width: usize, corners: &[[f64; 2]], darkness: f64) {
    let [top, bottom] = [f64::min, f64::max].map(|pick| corners.iter().map(|[_, y]| *y).fold(corners[0][1], pick));
    let mut crossings = Vec::new();
    for (y, row) in rows(layer, width, top, bottom) {
        let crossed = corners.iter().zip(corners.iter().cycle().skip(1)).filter(|(a, b)| (a[1] < y) != (b[1] < y));
        crossings.clear();
        crossings.extend(crossed.map(|(a, b)| a[0] + (y - a[1]) * (b[0] - a[0]) / (b[1] - a[1])));
        crossings.sort_by(f64::total_cmp);
        crossings.as_chunks().0.iter().for_each(|&[from, to]| veil(span(row, from, to), darkness));
    }
}

impl Operator for Shadow {
    const NAME: &str = "shadow";
    const EXAMPLE: &str = "{count: [1, 2], darkness: [0.3, 0.6], blur: [0, 3]}";
    const TOUCHES: Touches = Touches::Images;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[
        ("shadow roi", "region"),
        ("num shadows limit", "count"),
        ("shadow dimension", "corners"),
        ("shadow intensity range", "darkness"),
    ];
    type Draws = NamedPair<f64, Vec<NamedPair<f64, Vec<Place>>>>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("count", self.count.check_whole(COUNT));
        step.report("corners", self.corners.check_whole(CORNERS));
        step.parameters([("darkness", &self.darkness, UNIT), ("blur", &self.blur, SIGMA)]);
        check_region(step, self.region);
        step.needs_range()
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let [blur] = sample.parameters([("blur", &self.blur, SIGMA)]).values();
        let rng = &mut sample.rng;
        let count = self.count.draw_whole(rng, COUNT);
        let shadow = |_| {
            let darkness = self.darkness.draw(rng, UNIT);
            let corners = self.corners.draw_whole(rng, CORNERS);
            NamedPair(["darkness", "corners"], darkness, (0..corners).map(|_| place_in(rng, self.region)).collect())
        };
        Ok(NamedPair(["blur", "shadows"], blur, (0..count).map(shadow).collect()))
    }

    fn lower(&self, NamedPair(_, blur, shadows): &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, field| {
            let size = image.size();
            let placed = |corners: &[Place]| corners.iter().map(|&corner| in_pixels(corner, size)).collect();
            let polygons: Vec<(f64, Vec<_>)> =
                shadows.iter().map(|NamedPair(_, darkness, corners)| (*darkness, placed(corners))).collect();
            let layer = Image::layer(size, move |_, layer| {
                layer.fill(0.0);
                polygons.iter().for_each(|(darkness, corners)| fill_polygon(layer, size[1], corners, *darkness));
            });
            tint(image, field, &softened(&layer, *blur), &PerChannel::One(0.0), 1.0, Blend::Cover)
        })
    }
}
