//! Samples along the first axis of a `.npy`, or of each array in an `.npz`. The file is mapped.

use super::SampleSource;
use crate::array::fault::Fault;
use crate::data::decode::field::as_declared;
use crate::data::decode::npy::{self, Header};
use crate::engine::batch::Sample;
use crate::engine::error::DataError;
use crate::engine::pipeline::Pipeline;
use crate::graph::compiled::LABEL;
use crate::graph::limits;
use crate::graph::problem::listed;
use crate::kernels::memory::map_file;
use sha2::{Digest, Sha256};
use std::fs::File;
use std::io::{Cursor, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

enum Place {
    Mapped(Range<usize>),
    Inflated(Vec<u8>),
}

impl Place {
    fn bytes<'a>(&'a self, map: &'a [u8]) -> &'a [u8] {
        match self {
            Place::Mapped(range) => map.get(range.clone()).unwrap_or_default(),
            Place::Inflated(bytes) => bytes,
        }
    }
}

pub struct Arrays {
    pipeline: Pipeline,
    path: PathBuf,
    file: File,
    map: memmap2::Mmap,
    arrays: Vec<(String, Header, Place)>,
}

fn archive_entries(map: &[u8]) -> Result<Vec<(String, Place)>, Fault> {
    let damaged = |error: &dyn std::fmt::Display| {
        Fault::damaged(format!("this .npz is truncated or damaged ({error}); save or copy it again"))
    };
    let mut archive = zip::ZipArchive::new(Cursor::new(map)).map_err(|error| damaged(&error))?;
    let (mut entries, mut inflated) = (Vec::new(), 0usize);
    for i in 0..archive.len() {
        let mut entry = archive.by_index(i).map_err(|error| damaged(&error))?;
        let (name, len) =
            (String::from_utf8_lossy(entry.name_raw()).trim_end_matches(".npy").to_string(), entry.size() as usize);
        if let Some(start) = entry.data_start().filter(|_| entry.compression() == zip::CompressionMethod::Stored) {
            entries.push((name, Place::Mapped(start as usize..(start as usize).saturating_add(len))));
            continue;
        }
        inflated = inflated.saturating_add(len);
        limits::BATCH
            .admit(&[inflated])
            .map_err(|fault| fault.within("a compressed .npz is read whole").and(", or save it with `numpy.savez`"))?;
        let mut bytes = Vec::new();
        entry.by_ref().take(len as u64 + 1).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
        entries.push((name, Place::Inflated(bytes)));
    }
    // `index` is written by `run`, whose batches can be read again.
    entries.retain(|(name, _)| name != "index");
    Ok(entries)
}

impl Arrays {
    pub fn open(pipeline: &Pipeline, path: &Path) -> Result<Arrays, Fault> {
        let file = File::open(path).map_err(Fault::unreadable)?;
        let (map, graph) = (map_file(&file).map_err(Fault::unreadable)?, pipeline.graph());
        let mut entries = if map.starts_with(npy::MAGIC) {
            vec![("arr_0".to_string(), Place::Mapped(0..map.len()))]
        } else {
            archive_entries(&map)?
        };
        let needed: Vec<&String> =
            graph.inputs.keys().filter(|name| !(*name == LABEL && graph.label_is_optional)).collect();
        if let ([(name, _)], [input]) = (&mut entries[..], &needed[..])
            && name == "arr_0"
        {
            name.clone_from(input);
        }
        if let Some(name) = needed.iter().find(|name| entries.iter().all(|(other, _)| other != **name)) {
            let found = if map.starts_with(npy::MAGIC) {
                "one array".to_string()
            } else {
                format!("[{}]", listed(entries.iter().map(|(name, _)| name)))
            };
            return Err(Fault::mismatch(format!(
                "it holds {found}, and no `{name}`; save an .npz with a key for each of {}",
                listed(needed.iter())
            )));
        }
        let parse = |(name, place): (String, Place)| match Header::parse(place.bytes(&map)) {
            Ok(header) if header.shape.first().is_some_and(|&len| len > 0) => Ok((name, header, place)),
            Ok(header) => Err(Fault::mismatch(format!(
                "`{name}` is {:?}, which holds no sample; put the samples on the first axis",
                header.shape
            ))),
            Err(problem) => Err(problem.in_field(&name)),
        };
        let arrays = entries.into_iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let (first, count) = arrays
            .first()
            .map(|(name, header, _)| (name, header.shape[0]))
            .ok_or(Fault::mismatch("it holds no array; save one for each input"))?;
        if let Some((name, header, _)) = arrays.iter().find(|(_, header, _)| header.shape[0] != count) {
            return Err(Fault::mismatch(format!(
                "`{first}` has {count} samples and `{name}` has {}; give equally many",
                header.shape[0]
            )));
        }
        if arrays.iter().all(|(_, header, _)| header.shape.contains(&0)) {
            return Err(Fault::mismatch(format!(
                "`{first}` is {:?}, which holds no pixels; save it again",
                arrays[0].1.shape
            )));
        }
        Ok(Arrays { pipeline: pipeline.clone(), path: path.to_path_buf(), file, map, arrays })
    }

    /// Reading a map beyond its file's end would kill the process.
    fn is_whole(&self) -> bool {
        self.file.metadata().is_ok_and(|about| about.len() >= self.map.len() as u64)
    }
}

impl SampleSource for Arrays {
    fn len(&self) -> usize {
        self.arrays[0].1.shape[0]
    }

    fn read(&self, number: usize, index: u64) -> Result<Sample<'_>, DataError> {
        let mut sample = Sample { source: Some(format!("{}[{number}]", self.path.display())), ..Sample::new(index) };
        if !self.is_whole() {
            return Err(
                sample.error(None, Fault::damaged("the file was cut short while it was being read; restore it"))
            );
        }
        let find = |name: &str| self.arrays.iter().find(|(other, ..)| other == name);
        for (name, header, place) in &self.arrays {
            let mut array = header.read(place.bytes(&self.map), Some(number));
            let Some(field) = self.pipeline.graph().inputs.get(name) else {
                let is_count = name.strip_suffix(" count").is_some_and(|owner| find(owner).is_some());
                sample.fields.extend((!is_count).then(|| (name.clone(), array)));
                continue;
            };
            // Rows are padded to the longest sample's, beside `NAME count`.
            if let Some((_, header, place)) = find(&format!("{} count", field.of.as_ref().unwrap_or(name))) {
                let count = header.read(place.bytes(&self.map), Some(number)).values().next().unwrap_or(0.0) as usize;
                let rows = array.shape.first().copied().filter(|&rows| count <= rows);
                rows.ok_or_else(|| {
                    sample.error(
                        None,
                        Fault::mismatch(format!(
                            "`{name}` has fewer rows than its count of {count}; correct the count"
                        )),
                    )
                })?;
                array = array.to_tensor().rows(&(0..count).collect::<Vec<_>>()).into();
            }
            let array = as_declared(array, field).map_err(|problem| sample.error(None, problem.in_field(name)))?;
            sample.fields.push((name.clone(), array));
        }
        Ok(sample)
    }

    fn files(&self, _: &[usize]) -> Vec<PathBuf> {
        vec![self.path.file_name().unwrap_or_default().into()]
    }

    fn probe(&self, hash: &mut Sha256) {
        if self.is_whole() {
            self.map
                .chunks(self.map.len().div_ceil(256).max(1))
                .for_each(|part| hash.update(&part[..part.len().min(4096)]));
        }
    }
}
