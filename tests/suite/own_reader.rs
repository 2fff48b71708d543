//! A reader of the user's own, and the formats that need one.

use augspec::ndarray::{ArrayD, Dimension};
use augspec::{DType, DataErrorKind, LazyArray, Pipeline, Reader, ReaderError, ReaderFile, Row, Tensor, TensorView};
use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, Mutex};

type Asked = Arc<Mutex<Vec<Vec<Range<usize>>>>>;

/// A file is its shape as text. An element is the sum of its coordinates.
#[derive(Clone, Default)]
struct Ramp {
    shape: Vec<usize>,
    asked: Asked,
}

impl Reader for Ramp {
    fn open(&self, mut file: ReaderFile) -> Result<Box<dyn LazyArray>, ReaderError> {
        let mut text = String::new();
        file.read_to_string(&mut text)?;
        let shape = text.split(' ').map(str::parse).collect::<Result<_, _>>()?;
        Ok(Box::new(Ramp { shape, asked: self.asked.clone() }))
    }
}

impl LazyArray for Ramp {
    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn dtype(&self) -> DType {
        DType::F32
    }

    fn read(&self, ranges: &[Range<usize>]) -> Result<Tensor, ReaderError> {
        self.asked.lock().unwrap().push(ranges.to_vec());
        let corner: usize = ranges.iter().map(|range| range.start).sum();
        let shape: Vec<usize> = ranges.iter().map(Range::len).collect();
        let part = ArrayD::from_shape_fn(shape, |at| (corner + at.slice().iter().sum::<usize>()) as f32);
        Ok(TensorView::from(part.view()).to_tensor())
    }
}

const CROP: &str = "{inputs: {image: {kind: map}}, steps: [center crop: {size: 2}], data: {on error: skip}}";

#[test]
fn it_is_asked_for_the_crop_alone_and_its_failures_are_bad_files() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("a.ramp.txt", "100002 200002"), ("b.ramp.txt", "wide"), ("c.RAMP.TXT", "4 4"), ("d.txt", "")]
    {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let reader = Ramp::default();
    let pipeline = Pipeline::builder().text(CROP).threads(1).reader(".ramp.txt", reader.clone()).build().unwrap();
    let batch = pipeline.loader(folder.path()).batch_size(3).open().unwrap().batches().next().unwrap().unwrap();
    assert_eq!(batch.index(), [0, 2]);
    let expected = [150_000.0, 150_001.0, 150_001.0, 150_002.0, 2.0, 3.0, 3.0, 4.0];
    assert!(batch.array::<f32>("image").unwrap().iter().eq(&expected));
    assert_eq!(reader.asked.lock().unwrap()[..2], [[50_000..50_002, 100_000..100_002], [1..3, 1..3]]);
}

#[test]
fn a_lazy_array_is_a_field_and_gives_only_the_sampled_frames() {
    let config = "{inputs: {image: {kind: map, frames: any}}, steps: [sample frames: {count: 2, stride: 5, start: 0}]}";
    let pipeline = Pipeline::from_str(config).unwrap();
    let clip = Ramp { shape: vec![1000, 1, 1], asked: Asked::default() };
    let row = Row::new().lazy("image", clip.clone());
    let batch = pipeline.run(&[pipeline.sample(0, &row).unwrap()], 0).unwrap();
    assert!(batch.array::<f32>("image").unwrap().iter().eq(&[0.0, 5.0]));
    assert_eq!(*clip.asked.lock().unwrap(), [[0..1, 0..1, 0..1], [5..6, 0..1, 0..1]]);
}

#[test]
fn a_format_without_a_reader_is_named_with_the_way_out() {
    let dicom = |preamble: &[u8]| [preamble, &[0; 128][preamble.len()..], b"DICM", &[0; 64]].concat();
    let files = [
        (dicom(b""), "DICOM", "augspec[dicom]"),
        (dicom(b"II*\0\x08\0\0\0"), "DICOM", "augspec[dicom]"),
        (b"\0\0\0\x20ftypavif".to_vec(), "AVIF", "augspec[pillow]"),
        (b"\0\0\0\x0CjP  \r\n".to_vec(), "JPEG 2000", "augspec[pillow]"),
        (b"\0\0\0\x20ftypisom".to_vec(), "a video", "augspec[video]"),
        (b"\x89HDF\r\n".to_vec(), "HDF5", "a reader for `.h5`"),
    ];
    let pipeline = Pipeline::from_str("steps: []").unwrap();
    for (file, format, way_out) in files {
        let error = pipeline.sample(0, &Row::new().encoded("image", file)).err().unwrap();
        assert_eq!(error.kind, DataErrorKind::Unsupported);
        assert!(error.message.contains(format) && error.message.contains(way_out), "{error}");
    }
}
