//! Any bytes are a picture, a volume, an array, labels, a loader's state, or a refusal.
#![no_main]

use augspec::internal::{Coco, Given, Request, call, decode_nifti, parse_dota, parse_voc, parse_yolo};
use augspec::{DType, Pipeline};
use std::sync::LazyLock;

static CROP: LazyLock<Pipeline> = LazyLock::new(|| {
    // The fuzzer's own hook aborts at once, even where a decoding library's panic is turned into an error.
    _ = std::panic::take_hook();
    Pipeline::builder().text("steps: [{center crop: {size: 4, if smaller: pad}}]").threads(1).build().unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = call(&CROP, vec![(0, vec![("image", Given::Encoded(bytes))])], Request::default());
    _ = [DType::F32, DType::U8].map(|dtype| decode_nifti(bytes, dtype));
    _ = parse_yolo(bytes, false);
    _ = parse_yolo(bytes, true);
    _ = Coco::parse(bytes);
    _ = [parse_voc, parse_dota].map(|parse| parse(bytes, Default::default(), None));
    _ = augspec::LoaderState::from_json(&String::from_utf8_lossy(bytes));
});
