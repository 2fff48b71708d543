//! The three promises that hold for every pipeline.

use augspec::internal::{Executor, Isa, Rewrites, values, with_executor};
use augspec::{Batch, DType, Field, Pipeline, Sample, Tensor};

fn tensors(batch: &Batch) -> Vec<(&str, &Tensor)> {
    let each = batch.fields().flat_map(|(name, field)| match field {
        Field::Stacked(tensor) => vec![(name, tensor)],
        Field::List(list) => list.iter().map(|tensor| (name, tensor)).collect(),
        _ => unreachable!(),
    });
    each.collect()
}

/// How near the fused executor's pictures must come to the plain one's. Ids, objects and labels are always equal.
#[derive(Clone, Copy, PartialEq)]
pub enum Closeness {
    Everywhere,
    /// A tie may be rounded the other way, so a few values may be far off.
    NearlyEverywhere,
    /// A step magnifies the rounding of those before it. One tie can then move all of a flat or tiny picture, so the
    /// caller bounds how often that happens.
    Usually,
}

/// They round, have a threshold, or divide by a spread that may be nearly 0.
pub const MAGNIFYING: &[&str] = &[
    "auto contrast",
    "clahe",
    "color space",
    "equalize",
    "instance normalize",
    "iso noise",
    "jpeg compression",
    "match histogram",
    "posterize",
    "rand augment",
    "snow",
    "solarize",
    "stain jitter",
    "trivial augment",
    "keep stats\":true",
    "range\":\"sample",
];

impl Closeness {
    pub fn of_random(config: &str) -> Closeness {
        if MAGNIFYING.iter().any(|name| config.contains(name)) { Closeness::Usually } else { Closeness::Everywhere }
    }
}

/// Gives whether the pictures are close nearly everywhere.
fn assert_close(fused: &Batch, plain: &Batch, closeness: Closeness, config: &str) -> bool {
    assert_eq!(tensors(fused).len(), tensors(plain).len());
    let input_white = match () {
        _ if config.contains("int16, channels") => 65535.0,
        _ if config.contains("float32, channels") => 1.0,
        _ => 255.0,
    };
    let mut is_close = true;
    for ((name, fused), (_, plain)) in tensors(fused).into_iter().zip(tensors(plain)) {
        assert_eq!((fused.dtype(), fused.shape()), (plain.dtype(), plain.shape()), "{name} of {config}");
        let got = values(fused);
        let wanted = values(plain);
        // A gradient or a deviation of a flat picture is near 0, but its range is that of the picture.
        let is_difference = name.ends_with("sobel") || name.ends_with("std") || config.contains("sobel: {}");
        let size =
            wanted.iter().fold(if is_difference { input_white } else { 1.0 }, |most, value| value.abs().max(most));
        let is_picture = !["mask", "boxes", "points", "ids", "label", "count", "positions", "hidden"]
            .iter()
            .any(|exact| name.contains(exact));
        let allowed = match fused.dtype() {
            _ if !is_picture => 0.0,
            DType::F32 => 2e-4 * size,
            DType::F16 => 1e-3 * size,
            _ => (2e-4 * size).max(1.0),
        };
        let is_near = |got: f64, wanted: f64| {
            got == wanted || (got - wanted).abs() <= allowed || (got.is_nan() && wanted.is_nan())
        };
        let far: Vec<_> = got.iter().zip(&wanted).filter(|&(&got, &wanted)| !is_near(got, wanted)).collect();
        let may_be_far = if is_picture && closeness != Closeness::Everywhere { got.len() / 20 } else { 0 };
        if far.len() > may_be_far {
            let problem = format!("`{name}` is off by over {allowed} in {} places, as {:?}", far.len(), far[0]);
            assert!(is_picture && closeness == Closeness::Usually, "{problem}, in\n{config}");
            eprintln!("{problem}, in\n{config}");
            is_close = false;
        }
    }
    is_close
}

/// Fused equals plain, and neither the instruction set nor the thread count changes a byte. `None` if the samples
/// do not fit the pipeline, and otherwise the batch, with whether its pictures are close.
pub fn assert_promises(config: &str, samples: &[Sample], epoch: u64, closeness: Closeness) -> Option<(Batch, bool)> {
    let pipeline = Pipeline::builder().text(config).threads(1).build().unwrap();
    let run = |executor| with_executor(&pipeline, executor).run(samples, epoch);
    let batch = match pipeline.run(samples, epoch) {
        Ok(batch) => batch,
        Err(error) => {
            let plain = run(Executor::Plain).err().map(|error| error.message);
            assert_eq!(plain.as_ref(), Some(&error.message), "in\n{config}");
            // What the compiler passes may fail only on what it cannot know: the samples' sizes and ids.
            let depends_on_data = [
                "the crop needs",
                "does not fit",
                "moves them together",
                "before it is",
                "smallest crop",
                "cannot be stacked",
                "cannot hold",
            ];
            assert!(depends_on_data.iter().any(|cause| error.message.contains(cause)), "{error}, in\n{config}");
            return None;
        }
    };
    let is_close = assert_close(&batch, &run(Executor::Plain).unwrap(), closeness, config);
    for isa in Isa::available() {
        let other = run(Executor::Fused(isa, Rewrites::ALL)).unwrap();
        assert!(other == batch, "{} gives other bytes for\n{config}", isa.name());
    }
    let threaded = Pipeline::builder().text(config).threads(3).build().unwrap();
    assert!(threaded.run(samples, epoch).unwrap() == batch, "three threads give other bytes for\n{config}");
    Some((batch, is_close))
}
