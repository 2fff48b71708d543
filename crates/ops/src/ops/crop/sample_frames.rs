use crate::graph::ANY_LENGTH;
use crate::ops::IfSmaller;
use crate::ops::prelude::*;

/// Takes evenly spaced frames from every clip. Those that it leaves out are never decoded.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["count"]))]
#[non_exhaustive]
pub struct SampleFrames {
    /// How many.
    #[default(1)]
    #[schemars(range(min = 1, max = limits::FRAMES))]
    pub count: usize,
    /// From one to the next, in frames.
    #[default(Random::Constant(1.0))]
    pub stride: Random,
    /// Where they begin: 0 is the first frame, 1 the last possible start, and 0.5 takes the middle.
    #[default(Random::Between(UNIT))]
    pub start: Random,
    /// What happens to a clip that is too short. Padding repeats its last frame.
    #[serde(rename = "if smaller")]
    pub if_smaller: IfSmaller,
}

const STRIDE: Domain = [1.0, limits::FRAMES as f64];

/// The frames of each view.
fn clips(value: &mut Value) -> Vec<&mut Vec<Value>> {
    let Value::Views(inner) = value else { return Vec::new() };
    if matches!(inner[0], Value::Views(_)) { inner.iter_mut().flat_map(clips).collect() } else { vec![inner] }
}

impl SampleFrames {
    /// The last possible start.
    fn room(&self, stride: usize, frames: usize) -> Outcome<usize> {
        let span = (self.count - 1) * stride + 1;
        if span > frames && self.if_smaller == IfSmaller::Error {
            let message =
                format!("{} frames at a stride of {stride} need {span}, but the clip has {frames}", self.count);
            return Err(Problem::new(message, "take fewer, or add `if smaller: pad`"));
        }
        Ok(frames.saturating_sub(span))
    }
}

fn one_length<'n>(mut lengths: impl Iterator<Item = (&'n str, usize)>) -> Outcome<Option<usize>> {
    let Some((first, frames)) = lengths.next() else { return Ok(None) };
    match lengths.find(|(_, other)| *other != frames) {
        None => Ok(Some(frames)),
        Some((name, other)) => Err(Problem::new(
            format!("`{first}` has {frames} frames, and `{name}` has {other}"),
            "give them equally many, or name one in `fields`",
        )),
    }
}

impl Operator for SampleFrames {
    const NAME: &str = "sample frames";
    const EXAMPLE: &str = "{count: 4, stride: 2}";
    const TOUCHES: Touches = Touches::Clips;
    const KNOWN_AS: &[&str] = &["uniform temporal subsample", "temporal crop"];
    type Draws = Vec<usize>;

    fn check(&self, step: &mut Check) -> Outcome {
        step.report("stride", self.stride.check_whole(STRIDE));
        step.report("start", self.start.check(UNIT));
        if !step.fields().any(|(_, field)| field.is_clip) {
            let fix = "declare one in `inputs`, as in `image: {kind: image, frames: any}`";
            return Err(Problem::new("there is no clip", fix).inferred());
        }
        let is_apart = |(name, field): &(&String, &FieldType)| {
            field.is_clip
                && field.of.as_ref().is_some_and(|owner| step.touched.contains(owner) != step.touched.contains(name))
        };
        if let Some((name, _)) = step.types.iter().find(is_apart) {
            let message = format!("`{name}` must keep the frames of what it belongs to");
            return Err(Problem::new(message, "name both in `fields`, or neither"));
        }
        let known = step
            .fields()
            .filter_map(|(name, field)| Some((name, field.frames().filter(|&frames| frames != ANY_LENGTH)?)));
        if let Some(frames) = one_length(known)? {
            step.report(
                "count",
                self.room(self.stride.bounds()[0].clamp(STRIDE[0], STRIDE[1]) as usize, frames).map(drop),
            );
        }
        step.update(|field| {
            field.axes.last_mut().filter(|_| field.is_clip).into_iter().for_each(|frames| *frames = self.count)
        });
        Ok(())
    }

    fn draw(&self, sample: &mut Draw) -> Outcome<Vec<usize>> {
        let clips = sample.touched.iter().filter(|(_, field)| field.is_clip);
        let lengths = clips.filter_map(|(name, field)| {
            let views: usize = field.axes[..field.axes.len() - 1].iter().product();
            Some((name.as_str(), sample.fields.get(name)?.leaves().len() / views))
        });
        let frames = one_length(lengths)?.unwrap_or(1);
        let stride = self.stride.draw_whole(&mut sample.rng, STRIDE);
        let room = self.room(stride, frames)?;
        let start = ((self.start.draw(&mut sample.rng, UNIT) * (room + 1) as f64) as usize).min(room);
        Ok((0..self.count).map(|i| (start + i * stride).min(frames - 1)).collect())
    }

    fn lower(&self, picks: &Vec<usize>, sample: &mut Lower) -> Outcome {
        for (name, _) in sample.touched.iter().filter(|(_, field)| field.is_clip) {
            for frames in sample.fields.get_mut(name).into_iter().flat_map(clips) {
                *frames = picks.iter().map(|&pick| frames[pick].clone()).collect();
            }
        }
        Ok(())
    }
}
