//! Any bytes are a picture, a clip, a volume, an array, labels, a table of an index, a loader's state, or a refusal.
#![no_main]

#[allow(dead_code)]
#[path = "../common.rs"]
mod common;

use augspec::internal::{
    Census, Coco, Given, Request, call, decode_nifti, parse_dota, parse_voc, parse_yolo, summarise_members,
};
use augspec::{DType, LazyArray, LoaderState, Pipeline, Reader, ReaderError, ReaderFile, Tensor};
use std::ops::Range;
use std::sync::LazyLock;

/// Each reads other tags, or takes another way through a decoder.
const INPUTS: [&str; 7] = [
    "{kind: image}",
    "{kind: image, level: 1}",
    "{kind: image, channels: 1, dtype: float32, nodata: tag}",
    "{kind: image, frames: any, pages: frames}",
    "{kind: image, dimensions: 3, channels: 1, dtype: float32}",
    "{kind: map, channels: 2, dtype: float32, fill: 0}",
    "{kind: mask, fill: 0}",
];

fn cropping(input: &str) -> Pipeline {
    let config = format!("{{inputs: {{x: {input}}}, steps: [center crop: {{size: 4, if smaller: pad}}]}}");
    Pipeline::builder().text(&config).reader(".jp2", Blank).threads(1).build().unwrap()
}

/// A JP2's boxes are looked into once a reader has opened it.
struct Blank;

impl Reader for Blank {
    fn open(&self, _: ReaderFile) -> Result<Box<dyn LazyArray>, ReaderError> {
        Ok(Box::new(Blank))
    }
}

impl LazyArray for Blank {
    fn shape(&self) -> &[usize] {
        &[8, 8]
    }

    fn dtype(&self) -> DType {
        DType::U8
    }

    fn read(&self, _: &[Range<usize>]) -> Result<Tensor, ReaderError> {
        Err("it has no pixels".into())
    }
}

static PIPELINES: LazyLock<[Pipeline; 7]> = LazyLock::new(|| {
    common::abort_on_own_panics();
    INPUTS.map(cropping)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for pipeline in &*PIPELINES {
        _ = call(pipeline, vec![(0, vec![("x", Given::Encoded(bytes))])], Request::default());
    }
    _ = [DType::F32, DType::U8].map(|dtype| decode_nifti(bytes, dtype));
    _ = parse_yolo(bytes, false);
    _ = parse_yolo(bytes, true);
    _ = Coco::parse(bytes);
    _ = [parse_voc, parse_dota].map(|parse| parse(bytes, Default::default(), None));
    _ = LoaderState::from_json(&String::from_utf8_lossy(bytes));
    summarise_members(bytes);
    if let Some(census) = Census::from_table(bytes, [600, 700]) {
        census.ids().filter_map(|(_, mut pixels)| pixels.next()).for_each(|pixel| _ = census.locate(pixel));
    }
});
