use super::compute::make_batch;
use super::maker::BatchMaker;
use super::schedule::{EpochOrder, Schedule};
use crate::array::{Decoded, Deferred, Fault, Region};
use crate::loader::dataset::Dataset;
use crate::sources::SampleSource;
use crate::{Batch, DType, DataError, Pipeline, Sample, Tensor, TensorView};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

const BAD: [usize; 2] = [2, 5];

/// Eight pictures, of which some fail only when they are decoded.
#[derive(Default)]
struct Pictures {
    decoded: Mutex<Vec<(usize, Region)>>,
}

struct Picture<'a>(&'a Pictures, usize);

impl Deferred for Picture<'_> {
    fn decode(&self, region: Region) -> Result<Decoded, Fault> {
        let Picture(all, number) = *self;
        all.decoded.lock().unwrap().push((number, region));
        let pixels =
            Tensor::from_slice(vec![region.size[0], region.size[1], 3], &vec![number as u8; region.area() * 3]);
        if BAD.contains(&number) { Err(Fault::damaged("bad")) } else { Ok(Decoded { region, pixels }) }
    }
}

impl SampleSource for Pictures {
    fn len(&self) -> usize {
        8
    }

    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError> {
        let image = TensorView::deferred(DType::U8, vec![16, 16, 3], Arc::new(Picture(self, number)));
        Ok(Sample::new(index).with("image", image))
    }

    fn files(&self, _: &[usize]) -> Vec<PathBuf> {
        Vec::new()
    }
}

fn first_batch(config: &str, threads: usize) -> (Batch, Vec<(usize, Region)>) {
    let pipeline = Pipeline::builder().text(config).threads(threads).build().unwrap();
    let source = Arc::new(Pictures::default());
    let dataset = Dataset::over(&pipeline, source.clone(), Path::new(""), true).unwrap();
    let schedule = Schedule::of(&pipeline, &pipeline.config().data, &dataset, 8, [0, 1]).unwrap();
    let maker =
        BatchMaker { pipeline, dataset: Arc::new(dataset), schedule, trace: false, timing_budget: Arc::default() };
    let batch = make_batch(&maker, Arc::default(), 0, 1).unwrap().batch.unwrap();
    let mut decoded = source.decoded.lock().unwrap().clone();
    decoded.retain(|(number, _)| !BAD.contains(number));
    decoded.sort_by_key(|(number, region)| (*number, region.corner));
    (batch, decoded)
}

#[test]
fn a_bad_sample_has_no_other_decoded_again() {
    let cases = [
        ("random crop: {size: 8}", "skip", &[0, 1, 3, 4, 6, 7][..]),
        ("random crop: {size: 8}", "replace", &[0, 1, 3, 3, 4, 6, 6, 7]),
        ("mixup: {}", "skip", &[0, 1, 3, 4, 6, 7]),
    ];
    for ((step, on_error, expected), threads) in cases.into_iter().flat_map(|case| [(case, 1), (case, 3)]) {
        let (batch, decoded) = first_batch(&format!("steps: [{{{step}}}]\ndata: {{on error: {on_error}}}"), threads);
        assert_eq!(Vec::from_iter(decoded.iter().map(|(number, _)| *number as u8)), expected, "{step} {on_error}");
        if step.contains("crop") {
            let pixels: Vec<u8> = expected.iter().flat_map(|&number| [number; 8 * 8 * 3]).collect();
            assert_eq!(batch.tensor("image").unwrap().bytes(), pixels);
        }
    }
}

#[test]
fn a_window_decodes_only_its_part() {
    let (_, decoded) = first_batch("steps: []\ndata: {windows: {size: 8}, limit: 4}", 1);
    assert_eq!(decoded, [[0, 0], [0, 8], [8, 0], [8, 8]].map(|corner| (0, Region { corner, size: [8, 8] })));
}

/// Samples that are only counted, in shards that begin at these numbers.
struct Shards(usize, Vec<usize>);

impl SampleSource for Shards {
    fn len(&self) -> usize {
        self.0
    }

    fn read(&self, _: usize, index: u64) -> Result<Sample<'_>, DataError> {
        Ok(Sample::new(index))
    }

    fn files(&self, _: &[usize]) -> Vec<PathBuf> {
        Vec::new()
    }

    fn has_own_files(&self) -> bool {
        false
    }

    fn shards(&self) -> Option<Vec<usize>> {
        Some(self.1.clone())
    }
}

fn schedule_of(shards: Shards, data: &str, batch_size: usize, ranks: [usize; 2]) -> Result<Schedule, DataError> {
    let pipeline = Pipeline::builder().text(&format!("steps: []\ndata: {{{data}}}")).build().unwrap();
    let dataset = Dataset::over(&pipeline, Arc::new(shards), Path::new(""), true)?;
    Schedule::of(&pipeline, &pipeline.config().data, &dataset, batch_size, ranks)
}

#[test]
fn a_streamed_order_is_the_listed_one() {
    let cases = [
        "shuffle buffer: 1",
        "shuffle buffer: 7, uneven ranks: pad",
        "shuffle buffer: 7, uneven ranks: keep, repeats: 3",
        "shuffle buffer: 30, uneven ranks: drop, limit: 40",
        "shuffle buffer: 1000, drop last: true",
        "shuffle buffer: 4, uneven ranks: pad, limit: 2",
    ];
    for (data, ranks) in cases.into_iter().flat_map(|data| [[0, 1], [0, 5], [4, 5]].map(|ranks| (data, ranks))) {
        let schedule = schedule_of(Shards(101, vec![0, 1, 20, 64, 100]), data, 3, ranks).unwrap();
        for (epoch, round) in [(0, 0), (1, 0), (1, 2)] {
            let listed = schedule.global_batches(epoch, round);
            let streamed = schedule.order_of(epoch, round);
            assert!(matches!(streamed, EpochOrder::Streamed(_)));
            for batch in 0..schedule.batches() + 2 {
                let [own, expected] = [schedule.share_in(&streamed, batch), schedule.share(&listed, batch)];
                assert_eq!(own.indices, expected.indices, "{data} {ranks:?} {batch}");
                assert_eq!(own.choice.global_first, expected.choice.global_first);
            }
        }
    }
}

#[test]
fn a_streamed_order_is_entered_anywhere() {
    let shards = Shards(300_000, (0..300_000).step_by(7000).collect());
    let schedule = schedule_of(shards, "shuffle buffer: 500", 1024, [1, 2]).unwrap();
    let listed = schedule.global_batches(3, 0);
    let streamed = schedule.order_of(3, 0);
    for batch in [100, 99, 37, 101, 36, 0, 1, 70, 146, 83, 82] {
        assert_eq!(schedule.share_in(&streamed, batch).indices, schedule.share(&listed, batch).indices, "{batch}");
    }
}

#[test]
fn only_a_streamed_order_may_be_too_long_to_list() {
    const SAMPLES: usize = 1_000_000_000;
    let open = |data| schedule_of(Shards(SAMPLES, (0..SAMPLES).step_by(10_000).collect()), data, 256, [5, 256]);
    let schedule = open("shuffle buffer: 10000").unwrap();
    assert_eq!(schedule.share_in(&schedule.order_of(0, 0), 0).indices.len(), 256);
    for data in ["shuffle: true", "shuffle buffer: 10, cache: 1 MiB", "shuffle buffer: 10, split: {part: [0%, 50%]}"] {
        assert_eq!(open(data).err().map(|error| error.kind), Some(crate::DataErrorKind::Limit), "{data}");
    }
}
