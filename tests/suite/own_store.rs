//! A store of the user's own, and URLs in a build that has no store for them.

use augspec::ndarray::Array3;
use augspec::{DataErrorKind, Listed, ObjectInfo, Pipeline, Store};
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const PICTURES: u8 = 6;

/// `vault://photos/N.pgm` is one pixel of the value N. Its first reads fail.
struct Vault {
    failures: Arc<AtomicUsize>,
}

fn contents(url: &str) -> io::Result<Vec<u8>> {
    let number = url.strip_prefix("vault://photos/").and_then(|name| name.strip_suffix(".pgm")?.parse().ok());
    Ok([b"P5 1 1 255\n".as_slice(), &[number.ok_or(io::ErrorKind::NotFound)?]].concat())
}

impl Store for Vault {
    fn info(&self, url: &str) -> io::Result<ObjectInfo> {
        Ok(ObjectInfo { len: contents(url)?.len() as u64, version: "1".into() })
    }

    fn read(&self, url: &str, range: Range<u64>) -> io::Result<(Vec<u8>, ObjectInfo)> {
        let bytes = contents(url)?.into_iter().take(range.end as usize).skip(range.start as usize).collect();
        match self.failures.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)) {
            Ok(1) => Ok((vec![0], self.info(url)?)),
            Ok(_) => Err(io::ErrorKind::ConnectionReset.into()),
            Err(_) => Ok((bytes, self.info(url)?)),
        }
    }

    fn list(&self, url: &str) -> io::Result<Vec<(String, Listed)>> {
        let numbers = (0..PICTURES).rev().filter(|_| url == "vault://photos");
        Ok(numbers.map(|number| (format!("{number}.pgm"), Listed::Object(None))).collect())
    }
}

#[test]
fn its_objects_are_samples_and_its_failures_are_retried() {
    let failures = Arc::new(AtomicUsize::new(4));
    let builder = Pipeline::builder().text("{inputs: {image: {kind: image, channels: 1}}, steps: []}");
    let pipeline = builder.store("vault", Vault { failures: failures.clone() }).build().unwrap();
    let batch = pipeline.loader("vault://photos").open().unwrap().batches().next().unwrap().unwrap();
    let expected = Array3::from_shape_fn((usize::from(PICTURES), 1, 1), |(number, ..)| number as u8);
    assert!(batch.array::<u8>("image").unwrap().iter().eq(&expected));
    assert_eq!(failures.load(SeqCst), 0);
    assert_eq!(pipeline.loader("vault://others").open().unwrap_err().kind, DataErrorKind::Unreadable);
}

#[test]
fn a_url_without_a_store_says_what_it_needs() {
    let message = |url| Pipeline::from_str("steps: []").unwrap().loader(url).open().unwrap_err().message;
    assert!(message("vault://photos").contains("add a `Store`"));
    #[cfg(not(feature = "remote"))]
    for url in ["s3://bucket/photos", "s3://bucket/train-{0..9}.tar", "s3://bucket/*.tar", "http://127.0.0.1/a.csv"] {
        assert!(message(url).contains("build with `--features remote`"), "{}", message(url));
    }
}
