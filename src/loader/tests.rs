use super::compute::make_batch;
use super::maker::BatchMaker;
use super::schedule::Schedule;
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
