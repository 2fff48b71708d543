use crate::ops::prelude::*;
use crate::plan::Warp;
use crate::plan::field::annotations::Change;

/// A lens: a pixel at `r` from the centre, in units of the sides, shows the source at `r (1 + k r² + k r⁴)`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OpticalDistortion {
    /// `k`. Above 0 is a barrel, which shows the outside; below 0 is a pincushion.
    #[default(Random::Between([-0.05, 0.05]))]
    pub distortion: Random,
    /// Chromatic aberration: the `k` of a second lens that only the red of RGB images goes through.
    pub red: Option<Random>,
    /// The same for blue. With the sign of `red`, fringes are green and purple; with the other, red and blue.
    pub blue: Option<Random>,
    /// For images. Masks always use `nearest`, and maps their own.
    #[schemars(schema_with = "warp_interpolations")]
    pub interpolation: Interpolation,
    /// What lies outside the picture.
    pub border: Border,
    /// The constant border of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
}

const DISTORTION: Domain = [-1.0, 10.0];

mod drawn {
    /// `k` alone, unless there is chromatic aberration.
    #[derive(serde::Serialize)]
    #[serde(untagged)]
    pub enum Lenses {
        One(f64),
        Chromatic { distortion: f64, red: f64, blue: f64 },
    }
}
use drawn::Lenses;

impl OpticalDistortion {
    fn is_chromatic(&self) -> bool {
        self.red.is_some() || self.blue.is_some()
    }

    fn bends_only_colours(&self) -> bool {
        self.is_chromatic() && self.distortion.bounds() == [0.0; 2]
    }

    fn fringed(&self, image: &Image, [red, blue]: [f64; 2]) -> Image {
        let size = image.size();
        let sampling = self.interpolation.into();
        let plane = |channel: usize| image.map(Map::picking([channel].into_iter(), 3));
        let lens = |k: f64| Warp::new(Deformation::radial(k, size), sampling, Border::Edge, vec![0.0]);
        Image::stack([&plane(0).warp(size, lens(red)), &plane(1), &plane(2).warp(size, lens(blue))])
    }
}

impl Operator for OpticalDistortion {
    const NAME: &str = "optical distortion";
    const EXAMPLE: &str = "{distortion: [-0.3, 0.3]}";
    const TOUCHES: Touches = Touches::Geometry;
    const WAY_BACK: WayBack = WayBack::Bent;

    const KNOWN_AS: &[&str] = &["chromatic aberration"];
    type Draws = Lenses;

    fn check(&self, step: &mut Check) -> Outcome {
        step.turns_rows(!self.bends_only_colours());
        step.report("distortion", self.distortion.check(DISTORTION));
        step.warn_if_one_sided([("distortion", &self.distortion)]);
        if !self.bends_only_colours() {
            step.makes(Self::NAME, Change::Bend);
            check_border(step, self.border, &self.fill);
        }
        for (key, k) in [("red", &self.red), ("blue", &self.blue)] {
            let Some(k) = k else { continue };
            step.report(key, k.check(DISTORTION));
            let other = step.fields().find(|(_, field)| field.kind == Kind::Image && field.channels != 3);
            let other = other.map(|(name, _)| {
                Problem::new(format!("`{name}` is not RGB"), "remove the key, or use `fields` to leave that field out")
                    .inferred()
            });
            step.report(key, other.map_or(Ok(()), Err));
        }
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Self::Draws> {
        let distortion = self.distortion.draw(&mut sample.rng, DISTORTION);
        let [red, blue] =
            [&self.red, &self.blue].map(|k| k.as_ref().map_or(0.0, |k| k.draw(&mut sample.rng, DISTORTION)));
        Ok(if self.is_chromatic() { Lenses::Chromatic { distortion, red, blue } } else { Lenses::One(distortion) })
    }

    fn lower(&self, lenses: &Self::Draws, sample: &mut Lower) -> Outcome {
        let (Lenses::One(distortion) | Lenses::Chromatic { distortion, .. }) = *lenses;
        if !self.bends_only_colours() {
            let lens = Deformation::radial(distortion, sample.canvas);
            sample.geometry(&warp(sample.canvas, lens, self.interpolation, self.border, &self.fill))?;
        }
        let Lenses::Chromatic { red, blue, .. } = *lenses else { return Ok(()) };
        sample.images(
            |image, field| if field.kind == Kind::Image { self.fringed(image, [red, blue]) } else { image.clone() },
        )
    }
}
