//! A source of one's own gives what a folder of the same pictures gives.

use augspec::{Batch, DataErrorKind, Loader, OwnSource, Pipeline, Row, SourceError, ndarray::Array3};
use std::error::Error;
use std::path::{Path, PathBuf};

const CONFIG: &str = "{steps: [random crop: {size: 4}], data: {labels: folders, shuffle: true, batch size: 4}}";

/// Each sample comes as an array, a path or bytes, in turns.
struct Pictures {
    all: Vec<(Array3<u8>, PathBuf)>,
    broken: Option<usize>,
}

impl Pictures {
    fn write(root: &Path, shade: usize) -> Pictures {
        let write = |number: usize| {
            let pixels = Array3::from_shape_fn((8, 8, 3), |(y, x, c)| (shade + number + 9 * y + 20 * x + c) as u8);
            let path = root.join(format!("{}/{number}.ppm", number / 5));
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, [b"P6 8 8 255\n", pixels.as_slice().unwrap()].concat()).unwrap();
            (pixels, path)
        };
        Pictures { all: (0..10).map(write).collect(), broken: None }
    }
}

impl OwnSource for Pictures {
    fn len(&self) -> usize {
        self.all.len()
    }

    fn row(&self, number: usize) -> Result<Row<'_>, SourceError> {
        let (pixels, path) = &self.all[number];
        let row = Row::new().number("label", number as i64 / 5);
        Ok(match number % 4 {
            _ if self.broken == Some(number) => return Err(std::io::Error::other("the disk is gone").into()),
            0 => row.array("image", pixels.view()),
            1 => row.copied("image", pixels.clone().view()),
            2 => row.path("image", path),
            _ => row.encoded("image", std::fs::read(path)?),
        })
    }
}

fn take(loader: &mut Loader, count: usize) -> Vec<Batch> {
    loader.repeat().take(count).map(Result::unwrap).collect()
}

#[test]
fn it_gives_a_folders_batches_and_resumes() {
    let root = tempfile::tempdir().unwrap();
    let pipeline = Pipeline::from_str(CONFIG).unwrap();
    let open = |shade| pipeline.loader_over(Pictures::write(root.path(), shade)).open().unwrap();
    let mut first = open(0);
    let mut second = open(0);
    let expected = take(&mut pipeline.loader(root.path()).open().unwrap(), 6);
    assert_eq!(take(&mut first, 4), expected[..4]);
    second.load_state(&first.state()).unwrap();
    assert_eq!(take(&mut second, 2), expected[4..]);
    assert_eq!(open(1).load_state(&first.state()).unwrap_err().kind, DataErrorKind::State);
}

#[test]
fn its_error_names_the_sample_and_follows_the_config() {
    let root = tempfile::tempdir().unwrap();
    let open = |policy| {
        let pipeline = Pipeline::builder().text(CONFIG).set("data.on error", policy).build().unwrap();
        pipeline.loader_over(Pictures { broken: Some(7), ..Pictures::write(root.path(), 0) }).open().unwrap()
    };
    let error = open("fail").batches().find_map(Result::err).unwrap();
    assert_eq!((error.sample, error.message.as_str()), (Some(7), "sample 7 (row 7): the disk is gone"));
    assert!(error.source().unwrap().is::<std::io::Error>());
    assert_eq!(take(&mut open("skip"), 3).iter().map(|batch| batch.index().len()).sum::<usize>(), 9);
}

/// Cats and dogs in turns, of which only number 2 has any weight.
struct Pets;

impl OwnSource for Pets {
    fn len(&self) -> usize {
        6
    }

    fn row(&self, number: usize) -> Result<Row<'_>, SourceError> {
        let row = Row::new().copied("image", Array3::from_elem((2, 2, 3), number as u8).view());
        Ok(row.class("label", ["cat", "dog"][number % 2]).classes("seen", ["cat", "dog", "dog"]))
    }

    fn weight(&self, number: usize, column: &str) -> Option<f64> {
        (column == "rarity").then_some(f64::from(number == 2))
    }

    fn name(&self, number: usize) -> Option<String> {
        Some(format!("pet-{number}"))
    }

    fn classes(&self) -> Vec<String> {
        vec!["dog".into(), "cat".into()]
    }
}

#[test]
fn it_has_class_names_weights_and_sample_names() {
    let config =
        "{inputs: {image: {kind: image}, label: {kind: label}, seen: {kind: label}}, steps: [horizontal flip]}";
    let open = |key, value| {
        let builder = Pipeline::builder().text(config).set("data.classes", "auto").set(key, value);
        builder.build().unwrap().loader_over(Pets).open()
    };
    let first = |key, value| take(&mut open(key, value).unwrap(), 1).remove(0);
    let shades = |batch: Batch| batch.array::<u8>("image").unwrap().iter().step_by(12).copied().collect::<Vec<_>>();

    let batch = first("data.limit", "2");
    assert_eq!(batch.array::<i64>("label").unwrap().as_slice().unwrap(), [1, 0]);
    assert_eq!(batch.array::<i64>("seen").unwrap().as_slice().unwrap(), [1, 0, 0, 1, 0, 0]);
    assert_eq!(shades(first("data.weights", "rarity")), [2; 6]);
    assert!(open("data.weights", "age").unwrap_err().message.contains("row 0 has no weight in `age`"));

    let list = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&list, "pet-1\npet-4\n").unwrap();
    assert_eq!(shades(first("data.only", list.path().to_str().unwrap())), [1, 4]);
}
