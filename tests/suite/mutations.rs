//! Quick, seeded versions of the fuzzers: damaged input gives an error or a result, and never a panic.

use crate::generate::Dice;
use crate::{cases, files_in};
use augspec::Pipeline;
use augspec::internal::{Coco, Given, Request, call, decode_nifti, import, parse_voc, parse_yolo};

/// Returns how many of the damaged copies were refused.
fn refusals(originals: &[Vec<u8>], count: u64, accepts: impl Fn(&[u8]) -> bool) -> u64 {
    let is_refused = |seed: &u64| {
        let mut dice = Dice::new(*seed);
        let mut bytes = originals[dice.below(originals.len())].clone();
        for _ in 0..1 + dice.below(3) {
            let at = dice.below(bytes.len() + 1);
            let from = dice.below(bytes.len() + 1);
            let end = (at + dice.below(4)).min(bytes.len());
            let pieces: [&[u8]; 10] = [
                b"",
                b"\xff\xff",
                b"\0",
                b"9",
                b"99999999999",
                b"-",
                b"[",
                b"\n  ",
                b": &a",
                &bytes[from..(from + 12).min(bytes.len())],
            ];
            let piece = dice.pick(&pieces).to_vec();
            bytes.splice(at..if dice.below(2) == 0 { end } else { (at + piece.len()).min(bytes.len()) }, piece);
        }
        !accepts(&bytes)
    };
    (0..count).filter(is_refused).count() as u64
}

fn contents(folder: &str, extensions: &[&str]) -> Vec<Vec<u8>> {
    extensions
        .iter()
        .flat_map(|extension| files_in(folder, extension))
        .map(|path| std::fs::read(path).unwrap())
        .collect()
}

#[test]
fn damaged_configs() {
    let loads = |bytes: &[u8]| {
        Pipeline::from_str(&String::from_utf8_lossy(bytes))
            .map_err(|error| assert!(error.to_string().contains("fix: ")))
            .is_ok()
    };
    assert!((1..cases(1500)).contains(&refusals(&contents("configs", &["yaml"]), cases(1500), loads)));
}

#[test]
fn damaged_pictures_and_arrays() {
    let pipeline =
        Pipeline::builder().text("steps: [{center crop: {size: 4, if smaller: pad}}]").threads(1).build().unwrap();
    let runs =
        |bytes: &[u8]| call(&pipeline, vec![(0, vec![("image", Given::Encoded(bytes))])], Request::default()).is_ok();
    let files = contents("python/tests/expected/files", &["jpg", "png", "tif", "webp", "bmp", "gif", "npy"]);
    assert!((1..cases(1500)).contains(&refusals(&files, cases(1500), runs)));
}

#[test]
fn damaged_volumes() {
    let files = contents("python/tests/expected/volumes", &["nii", "gz"]);
    let reads = |bytes: &[u8]| decode_nifti(bytes, augspec::DType::F32).is_ok();
    assert!(files.iter().all(|file| reads(file)));
    assert!((1..cases(1500)).contains(&refusals(&files, cases(1500), reads)));
}

#[test]
fn damaged_annotations_and_saved_pipelines() {
    let coco = br#"{"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [{"image_id": 1, "category_id": 3, "bbox": [1, 2, 3, 4], "segmentation": {"size": [4, 5], "counts": "52203"}}]}"#;
    let voc = b"<annotation><object><name>a&amp;b</name><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox></object></annotation>";
    let saved = contents("python/tests/expected/albumentations", &["json"]);
    let counts = [
        refusals(&[b"3 0.5 0.5 0.25 0.25\n1 0.1 0.1 0.9 0.1 0.5 0.9\n".to_vec()], cases(500), |bytes| {
            parse_yolo(bytes, false).is_ok()
        }),
        refusals(&[coco.to_vec()], cases(500), |bytes| Coco::parse(bytes).is_ok()),
        refusals(&[voc.to_vec()], cases(500), |bytes| parse_voc(bytes, Default::default(), None).is_ok()),
        refusals(&saved, cases(500), |bytes| import("saved.json", &String::from_utf8_lossy(bytes), None, true).is_ok()),
    ];
    assert!(counts.iter().all(|count| (1..cases(500)).contains(count)), "{counts:?}");
}
