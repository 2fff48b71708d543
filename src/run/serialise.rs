//! A batch as files, a hash and trace lines.

use super::manifest::FileFormat;
use super::pictures::{add_pictures, is_exact};
use crate::array::tensor::Tensor;
use crate::data::decode::npy::header_of;
use crate::engine::batch::{Batch, Field};
use crate::engine::pipeline::{Pipeline, hex};
use sha2::{Digest, Sha256};
use std::io::{Cursor, Write};

/// A list's arrays get the keys `NAME/0`, `NAME/1`, …
fn arrays<'b>((name, field): (&str, &'b Field)) -> Vec<(String, &'b Tensor)> {
    match field {
        Field::Stacked(tensor) => vec![(name.to_string(), tensor)],
        Field::List(tensors) => tensors.iter().enumerate().map(|(i, tensor)| (format!("{name}/{i}"), tensor)).collect(),
    }
}

pub fn hash_batch(batch: &Batch) -> String {
    let (mut hash, index) = (Sha256::new(), batch.index_tensor());
    for (name, tensor) in batch.fields().flat_map(arrays).chain([("index".to_string(), &index)]) {
        hash.update(format!("{name}\n{} {:?}\n", tensor.dtype, tensor.shape));
        hash.update(tensor.bytes());
    }
    hex(&hash.finalize())
}

fn npz(arrays: &[(String, &Tensor)]) -> std::io::Result<Vec<u8>> {
    let len: usize = arrays.iter().map(|(_, tensor)| tensor.bytes().len() + 1024).sum();
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::with_capacity(len)));
    let options = zip::write::SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .last_modified_time(zip::DateTime::default());
    for (name, tensor) in arrays {
        archive.start_file(format!("{name}.npy"), options.large_file(tensor.bytes().len() >= 1 << 31))?;
        archive.write_all(&header_of(tensor))?;
        archive.write_all(tensor.bytes())?;
    }
    Ok(archive.finish()?.into_inner())
}

/// Distinct names stay distinct, and none leads out of the folder.
fn for_file_name(field: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b' ';
    field.bytes().map(|byte| if plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") }).collect()
}

/// Each file's name and bytes.
pub fn files(
    pipeline: &Pipeline,
    batch: &Batch,
    number: usize,
    format: FileFormat,
) -> std::io::Result<Vec<(String, Vec<u8>)>> {
    let (stem, index) = (format!("batch-{number:06}"), batch.index_tensor());
    let (mut packed, mut pictures) = (Vec::new(), Vec::new());
    for (name, field) in batch.fields() {
        let spec = pipeline
            .graph()
            .outputs
            .iter()
            .find(|spec| format == FileFormat::Png && spec.name == name && spec.field.kind.is_raster());
        if !spec.is_some_and(is_exact) {
            packed.extend(arrays((name, field)));
        }
        if let Some(spec) = spec {
            pictures.extend(
                (0..batch.index().len())
                    .map(|place| (format!("{stem}-{}-{place:02}", for_file_name(name)), spec, field.sample(place))),
            );
        }
    }
    packed.push(("index".to_string(), &index));
    let encoded = pipeline.threads().try_map(pictures.into_iter(), |(stem, spec, array)| {
        let mut files = Vec::new();
        add_pictures(&stem, spec, &array, &mut files).map(|()| files)
    })?;
    Ok([(format!("{stem}.npz"), npz(&packed)?)].into_iter().chain(encoded.into_iter().flatten()).collect())
}

pub fn trace_lines(batch: &Batch, sources: &[String], epoch: u64, number: usize) -> Vec<String> {
    let line = |((index, source), steps)| {
        serde_json::json!({"batch": number, "epoch": epoch, "index": index, "source": source, "steps": steps})
            .to_string()
    };
    batch.index().iter().zip(sources).zip(&batch.trace).map(line).collect()
}
