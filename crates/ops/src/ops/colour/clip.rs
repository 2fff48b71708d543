use crate::graph::check::WIDE;
use crate::ops::prelude::*;

/// Limits the values. One `min` and one `max` also become the range of an image that has none.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Clip {
    /// The lowest value: one number, or one for each channel, in the image's current units.
    pub min: Option<PerChannel>,
    /// The highest value: one number, or one for each channel, in the image's current units.
    pub max: Option<PerChannel>,
}

impl Clip {
    fn bounds(&self, channel: usize) -> [f64; 2] {
        let bound = |values: &Option<PerChannel>, open| values.as_ref().map_or(open, |values| values.get(channel));
        [bound(&self.min, f64::NEG_INFINITY), bound(&self.max, f64::INFINITY)]
    }
}

impl Operator for Clip {
    const NAME: &str = "clip";
    const EXAMPLE: &str = "{min: 16, max: [235, 240, 240]}";
    const TOUCHES: Touches = Touches::Values;
    const KNOWN_AS: &[&str] = &["clamp"];
    type Draws = ();

    fn check(&self, step: &mut Check) -> Outcome {
        if self.min.is_none() && self.max.is_none() {
            return Err(Problem::new("`clip` has no bounds", "give `min`, `max` or both"));
        }
        for (key, values) in [("min", &self.min), ("max", &self.max)] {
            values.iter().for_each(|values| step.per_channel(key, values));
        }
        let top = self.max.as_ref().map(|max| max.as_slice().iter().copied().fold(f64::MIN, f64::max));
        let is_wide = |field: &FieldType| field.range.is_some_and(|[black, white]| white - black >= WIDE);
        step.warn_about_units("max", |field| top.filter(|&top| is_wide(field) && 0.0 < top && top <= 1.0));
        let channels = step.fields().map(|(_, field)| field.channels).max().unwrap_or(1);
        step.report("min", (0..channels).try_for_each(|channel| check_order(self.bounds(channel))));
        if let (Some(PerChannel::One(min)), Some(PerChannel::One(max))) = (&self.min, &self.max) {
            step.update(|field| field.range = field.range.or((!field.normalized && min < max).then_some([*min, *max])));
        }
        Ok(())
    }

    fn draw(&self, _: &mut Draw) -> Outcome {
        Ok(())
    }

    fn lower(&self, _: &(), sample: &mut Lower) -> Outcome {
        sample.map(|field| Map::Levels((0..field.channels).map(|channel| Level::clamp(self.bounds(channel))).collect()))
    }
}
