//! The three promises that hold for every pipeline.

use augspec::internal::{Executor, Isa, values, with_executor};
use augspec::{Batch, DType, Field, Pipeline, Sample, Tensor};

fn tensors(batch: &Batch) -> Vec<(&str, &Tensor)> {
    let each = batch.fields().flat_map(|(name, field)| match field {
        Field::Stacked(tensor) => vec![(name, tensor)],
        Field::List(list) => list.iter().map(|tensor| (name, tensor)).collect(),
        _ => unreachable!(),
    });
    each.collect()
}

/// A step that rounds may round a tie the other way, so `rounds` holds only the mean difference to the tolerance.
fn assert_close(fused: &Batch, plain: &Batch, rounds: bool, config: &str) {
    assert_eq!(tensors(fused).len(), tensors(plain).len());
    let input_white = match () {
        _ if config.contains("int16, channels") => 65535.0,
        _ if config.contains("float32, channels") => 1.0,
        _ => 255.0,
    };
    for ((name, fused), (_, plain)) in tensors(fused).into_iter().zip(tensors(plain)) {
        assert_eq!((fused.dtype(), fused.shape()), (plain.dtype(), plain.shape()), "{name} of {config}");
        let (got, wanted) = (values(fused), values(plain));
        // A gradient or a deviation of a flat picture is near 0, but its range is that of the picture.
        let is_difference = name.ends_with("sobel") || name.ends_with("std") || config.contains("sobel: {}");
        let size =
            wanted.iter().fold(if is_difference { input_white } else { 1.0 }, |most, value| value.abs().max(most));
        let allowed = match fused.dtype() {
            _ if name.contains("mask") => 0.0,
            DType::F32 => 2e-4 * size,
            DType::F16 => 1e-3 * size,
            _ => (2e-4 * size).max(1.0),
        };
        let gaps =
            || got.iter().zip(&wanted).map(|(got, wanted)| if got == wanted { 0.0 } else { (got - wanted).abs() });
        let gap = if rounds {
            gaps().sum::<f64>() / got.len().max(1) as f64
        } else {
            gaps().fold(0.0, |most, gap| if gap <= most { most } else { gap })
        };
        assert!(gap <= allowed, "`{name}` is off by {gap}, and {allowed} is allowed, in\n{config}");
    }
}

/// Fused equals plain, and neither the instruction set nor the thread count changes a byte. `None` if the samples
/// do not fit the pipeline.
pub fn assert_promises(config: &str, samples: &[Sample], epoch: u64, rounds: bool) -> Option<Batch> {
    let pipeline = Pipeline::builder().text(config).threads(1).build().unwrap();
    let run = |executor| with_executor(&pipeline, executor).run(samples, epoch);
    let Ok(batch) = pipeline.run(samples, epoch) else {
        assert!(run(Executor::Plain).is_err(), "only the fused executor refuses\n{config}");
        return None;
    };
    assert_close(&batch, &run(Executor::Plain).unwrap(), rounds, config);
    for isa in Isa::available() {
        assert!(run(Executor::Fused(isa)).unwrap() == batch, "{} gives other bytes for\n{config}", isa.name());
    }
    let threaded = Pipeline::builder().text(config).threads(3).build().unwrap();
    assert!(threaded.run(samples, epoch).unwrap() == batch, "three threads give other bytes for\n{config}");
    Some(batch)
}
