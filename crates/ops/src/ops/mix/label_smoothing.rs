use crate::ops::prelude::*;
use crate::plan::field::mix::class_weights;

/// Spreads a share of each label's weight evenly over all classes. Labels become rows of class weights. It may come
/// before or after mixing.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LabelSmoothing {
    /// The share. The true class keeps `1 - epsilon + epsilon / classes`.
    #[default(0.1)]
    #[schemars(range(min = 0, max = 1))]
    pub epsilon: f64,
}

impl Operator for LabelSmoothing {
    const NAME: &str = "label smoothing";
    const EXAMPLE: &str = "{epsilon: 0.1}";
    const TOUCHES: Touches = Touches::Labels;
    const KEYS_KNOWN_AS: &[(&str, &str)] = &[("smoothing", "epsilon")];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        let leave_out = "name the labels to smooth in `fields`, and leave this one out";
        for (name, field) in step.fields() {
            if let Some(owner) = &field.of {
                return Err(Problem::new(format!("`{name}` belongs to `{owner}`, and cannot be smoothed"), leave_out));
            } else if field.classes.is_none() {
                let fix = format!("declare `inputs: {{{name}: {{kind: label, classes: 1000}}}}`, or {leave_out}");
                return Err(Problem::new(format!("`{name}` needs `classes` to be smoothed"), fix));
            }
        }
        step.update(FieldType::soften);
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        sample.each(|value, field| {
            let (Value::Array(label), Some(classes)) = (value, field.classes) else { return Ok(()) };
            let mut weights = class_weights(label, classes)
                .map_err(|fault| Problem::new(fault.to_string(), "correct the samples, or `inputs`"))?;
            let kept = (1.0 - self.epsilon) as f32;
            let spread = (self.epsilon / classes as f64) as f32;
            weights.iter_mut().for_each(|weight| *weight = *weight * kept + spread);
            *label = Arc::new(Tensor::from_slice(vec![classes], &weights));
            Ok(())
        })
    }
}
