//! How many threads a loader keeps at work. A step that only sleeps shows it on a machine with few cores.

use augspec::ndarray::Array3;
use augspec::{OwnSource, OwnStep, Pipeline, Row, Signature, SourceError, StepCall, StepError};
use std::time::{Duration, Instant};

const BATCH_SIZE: usize = 2;
const MANY_THREADS: usize = 64;

struct Sleep;

impl OwnStep for Sleep {
    fn signature(&self) -> Signature {
        Signature::new("sleep", "Waits for 20 ms.")
    }

    fn apply(&self, _: &mut StepCall) -> Result<(), StepError> {
        std::thread::sleep(Duration::from_millis(20));
        Ok(())
    }
}

struct Grey(Array3<u8>);

impl OwnSource for Grey {
    fn len(&self) -> usize {
        1000
    }

    fn row(&self, _: usize) -> Result<Row<'_>, SourceError> {
        Ok(Row::new().array("image", self.0.view()))
    }
}

/// The most that this process has held so far. Only Linux tells.
fn peak_mib() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next())?;
    Some(kib.parse::<usize>().ok()? / 1024)
}

/// From the first batch that is asked for, so nothing was made ahead.
fn samples_per_second(threads: usize, batches: usize) -> Result<f64, augspec::Error> {
    let pipeline = Pipeline::builder().step(Sleep).text("steps: [sleep]").threads(threads).build()?;
    let mut loader = pipeline.loader_over(Grey(Array3::from_elem((64, 64, 3), 128))).batch_size(BATCH_SIZE).open()?;
    let start = Instant::now();
    for batch in loader.repeat().take(batches) {
        batch?;
    }
    Ok((batches * BATCH_SIZE) as f64 / start.elapsed().as_secs_f64())
}

fn main() -> Result<(), augspec::Error> {
    let one = samples_per_second(1, 50)?;
    samples_per_second(MANY_THREADS, 500)?;
    let early_peak = peak_mib().unwrap_or(0);
    let many = samples_per_second(MANY_THREADS, 5000)?;
    let peak = peak_mib().unwrap_or(0);
    println!(
        "{many:.0} against {one:.0} a second: {:.1}×, in {early_peak} MiB for 1,000 samples and {peak} for 10,000",
        many / one
    );
    Ok(())
}
