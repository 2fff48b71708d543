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
    assert!(open("data.weights", "age").unwrap_err().message.contains("row 0 has no number in `age`"));

    let list = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&list, "pet-1\npet-4\n").unwrap();
    assert_eq!(shades(first("data.only", list.path().to_str().unwrap())), [1, 4]);
}

/// Ten pictures of ten pixels. Together they hold each number below 100 in red, its double in green, and 7 in blue.
struct Ramp;

impl OwnSource for Ramp {
    fn len(&self) -> usize {
        10
    }

    fn row(&self, number: usize) -> Result<Row<'_>, SourceError> {
        let pixels = Array3::from_shape_fn((2, 5, 3), |(y, x, channel)| {
            let red = (10 * number + 5 * y + x) as u8;
            [red, 2 * red, 7][channel]
        });
        Ok(Row::new().copied("image", pixels.view()))
    }
}

#[test]
fn its_statistics_are_those_of_every_sample_before_or_after_the_steps() {
    // Ten samples do not fill the last batch, which must count all the same.
    let pipeline = Pipeline::from_str("{steps: [invert: {p: 1}], data: {batch size: 4, drop last: true}}").unwrap();
    // The numbers below n have the variance (n² - 1) / 12.
    let std = (9999.0_f64 / 12.0).sqrt();
    // For each channel: the mean, the deviation, the least, the greatest and the lower quartile.
    let inputs = [[49.5, std, 0.0, 99.0, 24.75], [99.0, 2.0 * std, 0.0, 198.0, 49.5], [7.0, 0.0, 7.0, 7.0, 7.0]];
    let outputs =
        [[205.5, std, 156.0, 255.0, 180.75], [156.0, 2.0 * std, 57.0, 255.0, 106.5], [248.0, 0.0, 248.0, 248.0, 248.0]];

    for (of_outputs, expected) in [(false, inputs), (true, outputs)] {
        let statistics = pipeline.statistics_over(Ramp, of_outputs).unwrap();
        assert_eq!((statistics.samples, statistics.skipped.len(), statistics.fields.len()), (10, 0, 1));
        let (name, channels) = &statistics.fields[0];
        assert_eq!((name.as_str(), channels.len()), ("image", 3));
        for (channel, wanted) in channels.iter().zip(expected) {
            let found = [channel.mean, channel.std, channel.min, channel.max, channel.percentile(25.0)];
            let agrees = found.into_iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-9);
            assert!(agrees, "{found:?}, and not {wanted:?}");
            assert_eq!((channel.count, channel.not_finite), (100, 0));
        }
    }
}

#[test]
fn its_statistics_count_no_other_sample_in_place_of_a_broken_one() {
    let root = tempfile::tempdir().unwrap();
    let measure = |policy| {
        let pipeline = Pipeline::builder().text(CONFIG).set("data.on error", policy).build().unwrap();
        pipeline.statistics_over(Pictures { broken: Some(7), ..Pictures::write(root.path(), 0) }, false)
    };
    assert!(measure("fail").unwrap_err().to_string().contains("the disk is gone"));

    let statistics = measure("replace").unwrap();
    let skipped: Vec<_> = statistics.skipped.iter().map(|error| error.sample).collect();
    assert_eq!((statistics.samples, skipped), (9, vec![Some(7)]));
    // Red is `number + 9 y + 20 x`, and the numbers below 10 add up to 38 without the 7.
    let red = &statistics.fields[0].1[0];
    assert!((red.mean - (38.0 / 9.0 + 29.0 * 3.5)).abs() < 1e-9, "{}", red.mean);
}
