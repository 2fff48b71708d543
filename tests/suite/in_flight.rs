//! Several batches are made at once, and nothing that a caller gets shows it.

use augspec::ndarray::Array3;
use augspec::{Batch, Loader, OwnSource, OwnStep, Pipeline, Row, Signature, SourceError, StepCall, StepError};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Each picture is filled with its number.
#[derive(Clone, Default)]
struct Shades {
    broken: Vec<usize>,
    furthest: Arc<AtomicUsize>,
}

impl OwnSource for Shades {
    fn len(&self) -> usize {
        60
    }

    fn row(&self, number: usize) -> Result<Row<'_>, SourceError> {
        self.furthest.fetch_max(number, SeqCst);
        if self.broken.contains(&number) {
            return Err("broken".into());
        }
        Ok(Row::new().copied("image", Array3::from_elem((6, 6, 3), number as u8).view()))
    }
}

#[derive(Default)]
struct Visitors {
    inside: usize,
    most: usize,
}

/// Lets no call go on until `size` of them were inside at one time.
#[derive(Clone)]
struct Meeting {
    size: usize,
    /// Its samples pass: the loader learns from them how many batches fit the memory.
    first_batch: usize,
    room: Arc<(Mutex<Visitors>, Condvar)>,
}

impl OwnStep for Meeting {
    fn signature(&self) -> Signature {
        Signature::new("meeting", "Waits for other calls.")
    }

    fn apply(&self, call: &mut StepCall) -> Result<(), StepError> {
        if call.get_mut::<f32>("image")?.iter().all(|&shade| (shade as usize) < self.first_batch) {
            return Ok(());
        }
        let (visitors, arrival) = &*self.room;
        let mut visitors = visitors.lock().unwrap();
        visitors.inside += 1;
        visitors.most = visitors.most.max(visitors.inside);
        arrival.notify_all();
        let (mut visitors, waited) =
            arrival.wait_timeout_while(visitors, PATIENCE, |now| now.most < self.size).unwrap();
        visitors.inside -= 1;
        if waited.timed_out() { Err("the others never came".into()) } else { Ok(()) }
    }
}

fn open(config: &str, threads: usize, source: Shades) -> Loader {
    let pipeline = Pipeline::builder().text(config).threads(threads).build().unwrap();
    pipeline.loader_over(source).open().unwrap()
}

fn shades(batch: &Batch) -> Vec<u8> {
    batch.array::<u8>("image").unwrap().outer_iter().map(|picture| *picture.first().unwrap()).collect()
}

#[test]
fn small_batches_keep_every_thread_at_work_and_no_more() {
    for (threads, batch_size) in [(2, 1), (12, 1), (12, 2), (12, 5)] {
        let meeting = Meeting { size: threads, first_batch: batch_size, room: Arc::default() };
        let builder = Pipeline::builder().step(meeting.clone()).text("steps: [meeting]").threads(threads);
        let mut loader = builder.build().unwrap().loader_over(Shades::default()).batch_size(batch_size).open().unwrap();
        let delivered: Vec<u8> = loader.batches().flat_map(|batch| shades(&batch.unwrap())).collect();
        assert_eq!(delivered, Vec::from_iter(0..60));
        assert_eq!(meeting.room.0.lock().unwrap().most, threads);
    }
}

#[test]
fn no_more_than_prefetch_batches_are_begun() {
    let source = Shades::default();
    let pipeline = Pipeline::builder().text("steps: [horizontal flip]").threads(8).build().unwrap();
    let mut loader = pipeline.loader_over(source.clone()).batch_size(2).prefetch(3).open().unwrap();
    source.furthest.store(0, SeqCst);
    for (delivered, _) in (1..).zip(loader.batches().take(10)) {
        // Time to run too far ahead.
        std::thread::sleep(Duration::from_millis(5));
        assert!(source.furthest.load(SeqCst) < (delivered + 3) * 2);
    }
}

#[test]
fn a_later_batchs_error_waits_for_its_turn() {
    let source = Shades { broken: vec![9, 10, 15], ..Shades::default() };
    let mut loader = open("{steps: [horizontal flip], data: {batch size: 2}}", 16, source);
    let outcomes: Vec<_> = loader.batches().map(|batch| batch.map(|batch| shades(&batch))).collect();
    let outcomes: Vec<_> = outcomes.into_iter().map(|outcome| outcome.map_err(|error| error.sample)).collect();
    assert_eq!(outcomes, [Ok(vec![0, 1]), Ok(vec![2, 3]), Ok(vec![4, 5]), Ok(vec![6, 7]), Err(Some(9))]);
    assert_eq!(loader.state().batch, 4);
}

#[test]
fn batches_and_reports_of_bad_samples_ignore_the_threads() {
    let steps = ["random crop: {size: 4}", "mixup: {}"];
    for (step, policy) in steps.into_iter().flat_map(|step| [(step, "skip"), (step, "replace")]) {
        let config = format!("{{steps: [{step}], data: {{batch size: 3, shuffle: true, on error: {policy}}}}}");
        let run = |threads| {
            let source = Shades { broken: (20..34).chain([3, 59]).collect(), ..Shades::default() };
            let mut loader = open(&config, threads, source);
            let mut seen = Vec::new();
            for _ in 0..45 {
                let batch = loader.repeat().next().unwrap().unwrap();
                let reports: Vec<String> = loader.skipped().map(|error| error.message.clone()).collect();
                seen.push((batch, reports, loader.state()));
            }
            seen
        };
        let alone = run(1);
        assert_eq!(alone[44].1.len(), 16);
        assert!(alone == run(16), "{step} {policy}");
    }
}
