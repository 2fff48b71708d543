use super::painting::{Blend, check_colour, check_region, in_pixels, place_in, rows, span, tint, veil};
use crate::kernels::pixel::formula::plot;
use crate::ops::prelude::*;

/// The sun in the lens: a glow, and faint circles along a line through it.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SunFlare {
    /// Where the sun falls: `[left, top, right, bottom]`, in fractions of the image.
    #[default([0.0, 0.0, 1.0, 0.5])]
    pub region: [f64; 4],
    /// Where the glow ends: below 1, a fraction of the longer side; otherwise pixels.
    #[default(Random::Between([0.4, 0.8]))]
    pub radius: Random,
    /// The glow's strength. A pixel keeps `exp(-glow * (1 - distance / radius)⁴)` of itself.
    #[default(Random::Between([2.0, 8.0]))]
    pub glow: Random,
    /// How many circles.
    #[default(Random::Between([6.0, 10.0]))]
    #[schemars(extend("rounding" = "whole"))]
    pub circles: Random,
    /// Drawn for each: its radius, in the units of `radius`.
    #[default(Random::Between([0.005, 0.06]))]
    #[serde(rename = "circle radius")]
    pub circle_radius: Random,
    /// Drawn for each: how much it hides.
    #[default(Random::Between([0.05, 0.3]))]
    #[serde(rename = "circle opacity")]
    pub circle_opacity: Random,
    /// The direction of their line, in degrees anticlockwise from the right.
    #[default(Random::Between([0.0, 360.0]))]
    pub angle: Random,
    /// In fractions of the range: one value, or one for each channel.
    #[default(PerChannel::One(1.0))]
    pub color: PerChannel,
}

const CIRCLES: Domain = [0.0, 256.0];
const RADIUS: Domain = [0.0, limits::SIDE as f64];

impl SunFlare {
    fn parameters(&self) -> [(&'static str, &Random, Domain); 3] {
        [("radius", &self.radius, RADIUS), ("glow", &self.glow, [0.0, 1e6]), ("angle", &self.angle, ANY)]
    }
}

mod draws {
    #[derive(Clone, Copy, serde::Serialize)]
    pub struct Circle {
        pub center: crate::ops::weather::painting::Place,
        /// A fraction of the longer side.
        pub radius: f64,
        pub strength: f64,
    }
}
use draws::Circle;

impl Circle {
    fn in_pixels(&self, size: [usize; 2]) -> ([f64; 2], f64) {
        (in_pixels(self.center, size), self.radius * size[0].max(size[1]) as f64)
    }
}

#[derive(Clone, Copy)]
struct Glow {
    center: [f32; 2],
    per_pixel: f32,
    strength: f32,
}

impl Formula<2, 1> for Glow {
    const NAME: &str = "glow";

    #[inline(always)]
    fn at<N: Number>(&self, [x, y]: [N; 2]) -> [N; 1] {
        let [x, y] = [x - N::of(self.center[0]), y - N::of(self.center[1])];
        let nearness = x.times_plus(x, y * y).root().scaled(-self.per_pixel, 1.0).most(N::of(0.0));
        let square = nearness * nearness;
        [N::of(1.0) - (square * square * N::of(self.strength)).decay()]
    }
}

fn flare(size: [usize; 2], sun: Circle, circles: Vec<Circle>) -> Image {
    let (center, radius) = sun.in_pixels(size);
    let center = center.map(|at| at as f32 - 0.5);
    let per_pixel = 1.0 / radius.max(1e-6) as f32;
    Image::layer(size, move |isa, layer| {
        plot(isa, Glow { center, per_pixel, strength: sun.strength as f32 }, size[1], layer);
        for circle in &circles {
            let ([x, middle], radius) = circle.in_pixels(size);
            for (y, row) in rows(layer, size[1], middle - radius, middle + radius) {
                let half = (radius * radius - (y - middle) * (y - middle)).max(0.0).sqrt();
                veil(span(row, x - half, x + half), circle.strength);
            }
        }
    })
}

impl Operator for SunFlare {
    const NAME: &str = "sun flare";
    const EXAMPLE: &str = "{radius: [0.4, 0.8], circles: [6, 10]}";
    const TOUCHES: Touches = Touches::Images;
    const KNOWN_AS: &[&str] = &["flare", "lens flare"];
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("flare roi", "region"), ("src radius", "radius"), ("src color", "color")];
    type Draws = NamedPair<Circle, Vec<Circle>>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.parameters(self.parameters());
        step.parameters([
            ("circle radius", &self.circle_radius, RADIUS),
            ("circle opacity", &self.circle_opacity, UNIT),
        ]);
        step.report("circles", self.circles.check_whole(CIRCLES));
        check_region(step, self.region);
        check_colour(step, &self.color)
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let [radius, strength, angle] = sample.parameters(self.parameters()).values();
        let [height, width] = sample.size.map(|side| side as f64);
        let rng = &mut sample.rng;
        let share = |radius: f64| if radius < 1.0 { radius } else { radius / height.max(width) };
        let center = place_in(rng, self.region);
        let count = self.circles.draw_whole(rng, CIRCLES);
        let (sin, cos) = libm::sincos(angle.to_radians());
        let circle = |_| {
            // A level line would span the image.
            let along = rng.unit() - center[0];
            Circle {
                center: [center[0] + along * cos, center[1] - along * sin * width / height],
                radius: share(self.circle_radius.draw(rng, RADIUS)),
                strength: self.circle_opacity.draw(rng, UNIT),
            }
        };
        let sun = Circle { center, radius: share(radius), strength };
        Ok(NamedPair(["sun", "circles"], sun, (0..count).map(circle).collect()))
    }

    fn lower(&self, NamedPair(_, sun, circles): &Self::Draws, sample: &mut Lower) -> Outcome {
        sample.images(|image, field| {
            tint(image, field, &flare(image.size(), *sun, circles.clone()), &self.color, 1.0, Blend::Cover)
        })
    }
}
