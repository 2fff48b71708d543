use crate::graph::check::WIDE;
use crate::graph::problem::Edit;
use crate::ops::prelude::*;
use serde_json::json;

/// `(value - mean) / std`. The result is float32 and has no range.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["mean", "std"]))]
#[non_exhaustive]
pub struct Normalize {
    /// One number, or one for each channel, in the image's current units.
    pub mean: PerChannel,
    /// One number, or one for each channel, in the image's current units.
    #[default(PerChannel::One(1.0))]
    pub std: PerChannel,
}

impl Normalize {
    /// Statistics of 0..1 values on a 0..255 image, or the reverse.
    fn check_units(&self, step: &Check, name: &str, [black, white]: [f64; 2]) -> Outcome {
        let all = |values: &PerChannel, test: &dyn Fn(f64) -> bool| values.as_slice().iter().all(|&value| test(value));
        let are_fractions = all(&self.mean, &|mean| 0.0 < mean && mean < 1.0) && all(&self.std, &|std| std <= 1.0);
        let (guess, fix, edit) = if white - black >= WIDE && are_fractions {
            ("values in 0..1", "add `- rescale: {to: [0, 1]}` before this step", Some(missing_rescale(step)))
        } else if white - black <= 2.0 && all(&self.mean, &|mean| mean > white + 10.0) {
            ("larger values", "remove the `rescale` before this step, or scale `mean` and `std` with it", None)
        } else {
            return Ok(());
        };
        let message = format!("these means are for {guess}, but `{name}` is in {black}..{white}");
        Err(Problem::new(message, fix).with_edit(edit).inferred())
    }
}

/// A `rescale` of the fields that this step works on, and of no others.
fn missing_rescale(step: &Check) -> Edit {
    let by_default = step.types.iter().filter(|(_, field)| Normalize::TOUCHES.by_default(field.kind));
    let mut keys = json!({"to": [0, 1]});
    if !by_default.map(|(name, _)| name).eq(step.touched) {
        keys["fields"] = json!(step.touched);
    }
    Edit::InsertStep(json!({"rescale": keys}))
}

impl Operator for Normalize {
    const NAME: &str = "normalize";
    const EXAMPLE: &str = "{mean: [123.7, 116.3, 103.5], std: [58.4, 57.1, 57.4]}";
    const TOUCHES: Touches = Touches::ValuesAndGradients;
    const KNOWN_AS: &[&str] = &["standardize"];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        step.per_channel("mean", &self.mean);
        step.per_channel("std", &self.std);
        if let Some(std) = self.std.as_slice().iter().find(|&&std| std < 1e-30) {
            step.refuse("std", format!("a deviation of {std} cannot be divided by"), "use positive deviations");
        }
        // uint16 has no range of its own, and still holds no fractions.
        let span = |field: &FieldType| field.range.or(DType::U16.limits().filter(|_| field.dtype == Some(DType::U16)));
        let units = step
            .fields()
            .try_for_each(|(name, field)| span(field).map_or(Ok(()), |range| self.check_units(step, name, range)));
        step.report("mean", units);
        step.update(|field| {
            let moved =
                |channel: usize| Some(field.range?.map(|end| (end - self.mean.get(channel)) / self.std.get(channel)));
            field.before_normalising =
                (0..field.channels).filter_map(moved).filter(|_| field.range != DType::U16.limits()).collect();
        });
        step.normalize()
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        sample.map(|field| {
            let level = |channel| match field.kind {
                Kind::Gradients => Level::linear(1.0 / self.std.get(channel / 2), 0.0),
                _ => Level::linear(1.0 / self.std.get(channel), -self.mean.get(channel) / self.std.get(channel)),
            };
            Map::Levels((0..field.channels).map(level).collect())
        })
    }
}
