//! A batch as files, a hash and trace lines.

use super::manifest::FileFormat;
use super::pictures::{add_pictures, is_exact};
use crate::array::{Tensor, TensorView};
use crate::decode::npy::{header_for, header_of};
use crate::engine::{Batch, Field};
use crate::pipeline::Pipeline;
use crate::pipeline::fingerprint::hex;
use sha2::{Digest, Sha256};
use std::io::{Seek, Write};

/// One array of an `.npz`.
pub enum NpzArray<'b> {
    Numbers(TensorView<'b>),
    Texts(&'b [String]),
}

fn npy_of_texts(texts: &[String]) -> Vec<u8> {
    let width = texts.iter().map(|text| text.chars().count()).fold(1, usize::max);
    let padded = texts.iter().flat_map(|text| text.chars().map(u32::from).chain(std::iter::repeat(0)).take(width));
    header_for(&format!("<U{width}"), &[texts.len()]).into_iter().chain(padded.flat_map(u32::to_le_bytes)).collect()
}

/// A list's arrays get the keys `NAME/0`, `NAME/1`, …
fn arrays<'b>(batch: &Batch, name: &str, field: &'b Field) -> Vec<(String, NpzArray<'b>)> {
    let of_sample = |place| (format!("{name}/{place}"), NpzArray::Numbers(field.sample(place)));
    match field {
        Field::Stacked(tensor) | Field::Concatenated { rows: tensor, .. } => {
            vec![(name.to_string(), NpzArray::Numbers(tensor.view()))]
        }
        Field::Text(texts) => vec![(name.to_string(), NpzArray::Texts(texts))],
        Field::Views(samples) => {
            let views =
                samples.iter().enumerate().flat_map(|(place, views)| (0..).zip(views).map(move |view| (place, view)));
            views
                .map(|(place, (view, array))| (format!("{name}/{place}/{view}"), NpzArray::Numbers(array.view())))
                .collect()
        }
        _ => (0..batch.index().len()).map(of_sample).collect(),
    }
}

pub fn hash_batch(batch: &Batch) -> String {
    let mut hash = Sha256::new();
    let index = batch.index_tensor();
    let members = batch.fields().flat_map(|(name, field)| arrays(batch, name, field));
    for (name, member) in members.chain([("index".to_string(), NpzArray::Numbers(index.view()))]) {
        hash.update(format!("{name}\n"));
        match member {
            NpzArray::Numbers(tensor) => {
                hash.update(format!("{} {:?}\n", tensor.dtype, tensor.shape));
                hash.update(tensor.bytes());
            }
            NpzArray::Texts(texts) => hash.update(npy_of_texts(texts)),
        }
    }
    hex(&hash.finalize())
}

pub fn write_npz(arrays: &[(String, NpzArray)], file: impl Write + Seek) -> std::io::Result<()> {
    let mut archive = zip::ZipWriter::new(file);
    let options = zip::write::SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        // Windows would write another number, and so other bytes.
        .system(zip::System::Unix)
        .last_modified_time(zip::DateTime::default());
    for (name, member) in arrays {
        let (start, rest) = match member {
            NpzArray::Numbers(tensor) => (header_of(tensor), tensor.bytes()),
            NpzArray::Texts(texts) => (npy_of_texts(texts), &[][..]),
        };
        archive.start_file(format!("{name}.npy"), options.large_file(start.len().max(rest.len()) >= 1 << 31))?;
        archive.write_all(&start)?;
        archive.write_all(rest)?;
    }
    archive.finish()?.flush()
}

/// Distinct names stay distinct, and none leads out of the folder.
fn for_file_name(field: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b' ';
    field.bytes().map(|byte| if plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") }).collect()
}

/// A batch's files. The `.npz` is written straight from its arrays, which may fill most of the memory.
pub struct BatchFiles<'b> {
    pub npz_name: String,
    pub arrays: Vec<(String, NpzArray<'b>)>,
    /// Names and bytes.
    pub pictures: Vec<(String, Vec<u8>)>,
}

pub fn files<'b>(
    pipeline: &Pipeline,
    batch: &'b Batch,
    index: &'b Tensor,
    number: usize,
    format: FileFormat,
) -> std::io::Result<BatchFiles<'b>> {
    let stem = format!("batch-{number:06}");
    let mut packed = Vec::new();
    let mut pictures = Vec::new();
    for (name, field) in batch.fields() {
        let spec =
            pipeline.graph().output_named(name).filter(|spec| spec.field.kind.is_raster() && spec.patches.is_none());
        let spec = spec.filter(|_| format == FileFormat::Png && !matches!(field, Field::Views(_)));
        if !spec.is_some_and(is_exact) {
            packed.extend(arrays(batch, name, field));
        }
        if let Some(spec) = spec {
            let name = format!("{stem}-{}", for_file_name(name));
            let picture = |place| (format!("{name}-{place:02}"), spec, field.sample(place));
            pictures.extend((0..batch.index().len()).map(picture));
        }
    }
    packed.push(("index".to_string(), NpzArray::Numbers(index.view())));
    let encoded = pipeline.threads().try_map(pictures.into_iter(), |(stem, spec, array)| {
        let mut files = Vec::new();
        add_pictures(&stem, spec, &array, &mut files).map(|()| files)
    })?;
    let pictures = encoded.into_iter().flatten().collect();
    Ok(BatchFiles { npz_name: format!("{stem}.npz"), arrays: packed, pictures })
}

pub fn trace_lines(batch: &Batch, sources: &[String], epoch: u64, number: usize) -> Vec<String> {
    let line = |((index, source), steps)| {
        serde_json::json!({"batch": number, "epoch": epoch, "index": index, "source": source, "steps": steps})
            .to_string()
    };
    batch.index().iter().zip(sources).zip(&batch.trace).map(line).collect()
}
