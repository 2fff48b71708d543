//! Where the time goes. Slow parts sleep, so their seconds have a floor on any machine.

use crate::cases;
use crate::generate::Dice;
use augspec::internal::scenes;
use augspec::ndarray::Array3;
use augspec::{OwnSource, OwnStep, Pipeline, Row, Sample, Signature, SourceError, StepCall, StepError, Timings};
use std::time::Duration;

const NAP: Duration = Duration::from_millis(40);

struct Nap;

impl OwnStep for Nap {
    fn signature(&self) -> Signature {
        Signature::new("nap", "Only takes time.")
    }

    fn apply(&self, _: &mut StepCall) -> Result<(), StepError> {
        std::thread::sleep(NAP);
        Ok(())
    }
}

struct SlowRows(Array3<u8>);

impl OwnSource for SlowRows {
    fn len(&self) -> usize {
        8
    }

    fn row(&self, _: usize) -> Result<Row<'_>, SourceError> {
        std::thread::sleep(NAP);
        Ok(Row::new().array("image", self.0.view()))
    }
}

fn passes(timings: &Timings) -> Vec<String> {
    let mut passes: Vec<String> = timings.passes.iter().map(|pass| pass.steps.join(" + ")).collect();
    passes.sort();
    passes
}

fn passes_of(steps: &str) -> Vec<String> {
    let config = format!("inputs: {{image: {{kind: image, size: [24, 32]}}}}\nsteps: [{steps}]");
    let pipeline = Pipeline::from_str(&config).unwrap();
    passes(&pipeline.timings(&scenes(&pipeline, 16).unwrap(), 0).unwrap())
}

#[test]
fn a_pass_names_its_steps_in_order_whichever_of_them_applied() {
    let fused = "{random resized crop: {size: 16, id: crop}}, horizontal flip, {invert: {p: 0.5}}";
    assert_eq!(passes_of(fused), ["random resized crop (crop) + horizontal flip + invert"]);

    let apart = "{resize: {size: 16}}, {median blur: {p: 1}}, {rescale: {to: [0, 1]}}";
    assert_eq!(passes_of(apart), ["median blur", "rescale", "resize"]);

    let with_margin = "{gamma: {gamma: 2, p: 1}}, {gaussian blur: {p: 1}}";
    assert_eq!(passes_of(with_margin), ["gamma", "gaussian blur"]);

    assert_eq!(passes_of("{invert: {p: 0}}"), [""]);
}

#[test]
fn statistics_count_for_the_step_that_needs_them() {
    let passes = passes_of("instance normalize, {crop: {size: 8}}");
    assert_eq!(passes, ["instance normalize", "instance normalize + crop"]);
}

#[test]
fn a_loader_counts_each_thread_and_each_moment_once() {
    for threads in [1, 3] {
        let pipeline = Pipeline::builder().step(Nap).text("steps: [nap]").threads(threads).build().unwrap();
        let mut loader = pipeline.loader_over(SlowRows(Array3::zeros((4, 4, 3)))).batch_size(4).open().unwrap();
        assert_eq!(loader.timings(), Timings::default());

        let start = std::time::Instant::now();
        assert_eq!(loader.batches().map(Result::unwrap).count(), 2);
        let elapsed = start.elapsed().as_secs_f64();
        let timings = loader.timings();
        let naps = 8.0 * NAP.as_secs_f64();
        let nap = &timings.passes[0];
        assert_eq!((timings.samples, nap.steps.concat().as_str(), nap.own), (8, "nap", true));
        assert!(nap.seconds >= naps && timings.fetch >= naps, "{timings:?}");
        assert!(timings.plan + timings.collate < naps, "waiting for other threads was counted: {timings:?}");
        assert!(timings.total() <= elapsed * threads as f64, "{elapsed} s, and {timings:?}");
        assert!(timings.wait >= 2.0 * NAP.as_secs_f64() && timings.wait <= elapsed, "{timings:?}");
    }
}

#[test]
fn a_failed_run_leaves_the_next_timing_sound() {
    let pipeline = Pipeline::from_str("steps: [{crop: {size: 8}}]").unwrap();
    let [small, large] = [4, 8].map(|side| Array3::<u8>::zeros((side, side + 1, 3)));
    assert!(pipeline.timings(&[Sample::new(0).with("image", small.view())], 0).is_err());
    assert_eq!(passes(&pipeline.timings(&[Sample::new(0).with("image", large.view())], 0).unwrap()), ["crop"]);
}

#[test]
fn timing_changes_no_byte() {
    let mut compared = 0;
    for seed in 0..cases(60) {
        let (config, samples) = Dice::new(seed).case();
        let Ok(pipeline) = Pipeline::from_str(&config) else { continue };
        let Ok(untimed) = pipeline.run(&samples, 1) else { continue };
        let (timed, timings) = augspec::internal::timed(&pipeline, samples.len(), || pipeline.run(&samples, 1));
        assert_eq!(timed.unwrap(), untimed, "{config}");
        assert!(!timings.passes.is_empty(), "{config}");
        compared += 1;
    }
    assert!(compared > 20);
}
