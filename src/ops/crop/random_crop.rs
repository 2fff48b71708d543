use crate::ops::IfSmaller;
use crate::ops::prelude::*;

/// Cuts out a window of a fixed size. Every position is equally likely.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["size"]))]
#[non_exhaustive]
pub struct RandomCrop {
    /// `[height, width]` in pixels, or one number for a square.
    pub size: Size,
    /// What happens to an image that is smaller than the crop. Padding puts it at a random place.
    #[serde(rename = "if smaller")]
    pub if_smaller: IfSmaller,
    /// The padding of images, in their current units: one value, or one for each channel.
    pub fill: PerChannel,
    /// Draw again, up to ten times, while one id of the mask covers more than this share of the window, or is
    /// alone in it. The mask's `fill` is not counted.
    #[schemars(range(min = 0, max = 1))]
    #[serde(rename = "max class fraction")]
    pub max_class_fraction: Option<f64>,
}

fn is_mask(field: &FieldType) -> bool {
    field.kind == Kind::Mask && field.of.is_none()
}

fn is_varied(sample: &Draw, window: Window, most: f64) -> Outcome<bool> {
    let Some((mask, field)) = sample.values().find(|(_, field)| is_mask(field)) else { return Ok(true) };
    let mut mask = mask.clone();
    Geometry::padded(window.corner, window.size, Border::Constant, Vec::new()).apply(&mut mask);
    let Value::Raster(mask) = mask else { return Ok(true) };
    let ids = (sample.peers.compute)(&mask.image)
        .map_err(|fault| Problem::caused_by(fault, "the mask's window cannot be read"))?;
    let (dtype, mut counts) = (field.dtype.unwrap_or(DType::U8), std::collections::BTreeMap::new());
    let (mut rest, size) = (ids.bytes(), dtype.size());
    while !rest.is_empty() {
        let run = 1 + rest.iter().zip(&rest[size..]).take_while(|(a, b)| a == b).count() / size;
        let id = dtype.read(rest, 0);
        if Some(id) != field.fill {
            *counts.entry(id as i64).or_insert(0) += run;
        }
        rest = &rest[run * size..];
    }
    Ok(counts.len() > 1 && counts.values().all(|&count| count as f64 <= most * counts.values().sum::<usize>() as f64))
}

impl Operator for RandomCrop {
    const NAME: &str = "random crop";
    const EXAMPLE: &str = "{size: 24}";
    const TOUCHES: Touches = Touches::Geometry;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("height", "size"), ("width", "size"), ("pad if needed", "if smaller")];
    type Draws = Window;

    fn check(&self, step: &mut Check) -> Outcome {
        self.if_smaller.check(step, "size", Some(self.size.0), &self.fill);
        if self.max_class_fraction.is_some() && step.fields().filter(|(_, field)| is_mask(field)).count() != 1 {
            step.report(
                "max class fraction",
                Err(Problem::new("this key needs exactly one mask", "declare one in `inputs`, or remove the key")
                    .inferred()),
            );
        }
        step.set_size(self.size.0);
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Window> {
        self.if_smaller.admit(self.size.0, sample.size)?;
        let mut window = Window::placed(&mut sample.rng, self.size.0, sample.size);
        for most in self.max_class_fraction.into_iter().cycle().take(10) {
            if is_varied(sample, window, most)? {
                break;
            }
            window = Window::placed(&mut sample.rng, self.size.0, sample.size);
        }
        Ok(window)
    }

    fn lower(&self, window: &Window, sample: &mut Lower) -> Outcome {
        sample.geometry(&Geometry::padded(window.corner, window.size, Border::Constant, self.fill.to_f32()))
    }
}
