//! What the steps that mix samples have in common.

use crate::array::{DataErrorKind, Fault};
use crate::graph::ANY_LENGTH;
use crate::graph::check::unknown_frames;
use crate::ops::Distribution;
use crate::ops::prelude::*;
use crate::plan::field::mix::mix_labels;

fn is_sample_label(field: &FieldType) -> bool {
    field.kind == Kind::Label && field.of.is_none()
}

/// Makes the samples' labels soft. `can_mix` says which spatial fields the step can take.
pub fn check_mixing(step: &mut Check, can_mix: impl Fn(&FieldType) -> bool) -> Outcome {
    for (name, field) in step.fields() {
        let leave_out = "name the fields to mix in `fields`, and leave this one out";
        let dependants = step.types.iter().filter(|(_, its)| its.of.as_deref() == Some(name)).map(|(other, _)| other);
        let left_out = dependants.chain(&field.of).find(|other| !step.touched.contains(other));
        if let Some(other) = left_out {
            let message = format!("`{name}` and `{other}` must be mixed together");
            return Err(Problem::new(message, "name both in `fields`, or neither"));
        } else if field.frames() == Some(ANY_LENGTH) {
            return Err(unknown_frames(name));
        } else if field.axes.len() > usize::from(field.is_clip) {
            return Err(Problem::new(format!("`{name}` has several views, which cannot be mixed"), leave_out));
        } else if is_sample_label(field) && field.classes.is_none() {
            let fix = format!("declare `inputs: {{{name}: {{kind: label, classes: 1000}}}}`, or {leave_out}");
            return Err(Problem::new(format!("`{name}` needs `classes` to be mixed"), fix));
        } else if !is_sample_label(field) && !can_mix(field) {
            let message = format!("this step cannot mix `{name}`, whose kind is {}", field.kind.name());
            return Err(Problem::new(message, leave_out));
        }
    }
    step.update(|field| {
        if is_sample_label(field) {
            field.soften();
        }
    });
    Ok(())
}

/// Below it, both of the Beta distribution's parts round to 0.
const LEAST_ALPHA: f64 = 0.001;

pub fn check_alpha(step: &mut Check, alpha: f64) {
    if alpha > 0.0 && alpha < LEAST_ALPHA {
        step.refuse("alpha", format!("{alpha} is out of range"), format!("use 0, or {LEAST_ALPHA} and more"));
    }
}

/// Beta(α, α). An α of 0 mixes nothing, as in timm.
pub fn draw_share(sample: &Draw, alpha: f64) -> f64 {
    if alpha == 0.0 {
        return 1.0;
    }
    Distribution::Beta { alpha, beta: alpha, min: None, max: None }
        .draw(&mut sample.keys.batch.part(1).generator(), UNIT)
}

/// Each mix may double a sample's objects.
pub fn check_objects(name: &str, values: &[&Value], samples: usize) -> Outcome {
    /// An object's bytes, in all the copies that planning holds.
    const BYTES: usize = 256;
    let count: usize = values.iter().map(|value| value.bulk()).sum();
    if count > limits::OBJECTS {
        let message = format!("`{name}` would have {count} objects, and the limit is {}", limits::OBJECTS);
        return Err(Problem { kind: DataErrorKind::Limit, ..Problem::new(message, "mix fewer times") });
    }
    limits::BATCH
        .admit(&[count, samples, BYTES])
        .map(drop)
        .map_err(|fault| Problem::caused_by(fault, "the batch has too many objects"))
}

/// The sample that another is mixed with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Partner {
    /// The one before it in the batch, as in torchvision.
    #[default]
    Previous,
    /// The one as far from the batch's other end, as in timm. Use it with `repeats: {together: true}`.
    Opposite,
}

/// This sample and its partner. They must have one size.
pub fn pair(sample: &Lower, partner: Partner) -> Outcome<[usize; 2]> {
    let own = sample.keys.place;
    let all = &sample.peers.samples;
    let (other, whose) = match partner {
        Partner::Previous => (sample.peers.before(own), "before"),
        Partner::Opposite => (all.len() - 1 - own, "opposite"),
    };
    let canvas = sample.touched.keys().find_map(|name| all[other].get(name)?.canvas()).unwrap_or(sample.canvas);
    if canvas != sample.canvas {
        let message = format!("it is {}, and the sample {whose} it is {}", show_size(sample.canvas), show_size(canvas));
        return Err(Problem::new(message, "resize or crop to one size before mixing"));
    }
    Ok([own, other])
}

pub fn unmixable(name: &str, fault: Fault) -> Problem {
    Problem::new(format!("`{name}`: {fault}"), "correct the samples, or `inputs`")
}

type Joined = Result<Option<Value>, Fault>;

fn frame_by_frame(values: &[&Value], join: &impl Fn(&[&Value]) -> Joined) -> Joined {
    let Value::Views(first) = values[0] else { return join(values) };
    let clips: Vec<_> = values.iter().map(|clip| clip.leaves()).collect();
    let frames = (0..first.len()).map(|i| join(&clips.iter().map(|frames| frames[i]).collect::<Vec<_>>()));
    Ok(frames.collect::<Result<Option<_>, _>>()?.map(Value::Views))
}

/// Replaces each touched field by a mix of those of the samples at `places`. Labels are mixed in `shares`.
pub fn mix(sample: &mut Lower, places: &[usize], shares: &[f64], join: impl Fn(&[&Value]) -> Joined) -> Outcome {
    for (name, field) in sample.touched {
        let values = places.iter().map(|&place| sample.peers.samples[place].get(name));
        let Some(values) = values.collect::<Option<Vec<&Value>>>() else { continue };
        check_objects(name, &values, sample.peers.samples.len())?;
        let mixed = match field.classes.filter(|_| is_sample_label(field)) {
            Some(classes) => {
                mix_labels(&values.into_iter().zip(shares.iter().copied()).collect::<Vec<_>>(), classes).map(Some)
            }
            None => frame_by_frame(&values, &join),
        };
        mixed.map_err(|fault| unmixable(name, fault))?.into_iter().for_each(|value| sample.fields.set(name, value));
    }
    Ok(())
}
