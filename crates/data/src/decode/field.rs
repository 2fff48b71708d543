//! From a file to the array of one field.

use super::census::MaskFile;
use super::clip::open_clip;
use super::decoder::Destination;
use super::dispatch::{self, needs_reader};
use super::encoded::{Encoded, Located, SIGNATURE, read_file, text_of};
use super::foreign::lies_in_zarr;
use super::format::{decoder_of, recognised};
use super::index::Index;
use super::opened::Opened;
use super::{npy, npy_volume};
use crate::array::{Fault, Tensor, TensorView};
use crate::engine::timing::{Part, Timer};
use crate::graph::Kind;
use crate::readers::array::LazyArray;
use crate::readers::file::ReaderFile;
use crate::settings::Settings;
use std::path::Path;
use std::sync::Arc;

/// A field of `kind: text`.
pub fn text_array(text: &str) -> Tensor {
    Tensor::from_slice(vec![text.len()], text.as_bytes())
}

/// Decodes a file for the input `name`.
pub fn decode_field(settings: &Settings, name: &str, file: &[u8]) -> Result<TensorView<'static>, Fault> {
    let to = Destination::new(settings, name);
    if needs_reader(&settings.readers, None, file) {
        return Ok(open(Located::InMemory(file.into()), &to)?.decoded()?.into());
    }
    (decoder_of(file)?.decode)(file, &to)
}

/// For the input `name`, an array of the caller's of which only the needed parts are read.
pub fn read_lazily(settings: &Settings, name: &str, array: Arc<dyn LazyArray>) -> Result<TensorView<'static>, Fault> {
    let array = dispatch::at_level(Opened::given(array), &Destination::new(settings, name))?;
    check_level(settings, name, &array).map(|()| array)
}

/// As [`decode_field`], but a file may wait until the plans tell which of its pixels are needed.
pub fn decode_lazily<'a>(
    settings: &Settings,
    name: &str,
    file: Encoded<'a>,
    index: Option<&Index>,
) -> Result<TensorView<'a>, Fault> {
    decode_named(settings, name, file, index, None)
}

/// As [`decode_lazily`], for bytes that may have a `file_name` to choose a reader by.
pub fn decode_named<'a>(
    settings: &Settings,
    name: &str,
    file: Encoded<'a>,
    index: Option<&Index>,
    file_name: Option<&Path>,
) -> Result<TensorView<'a>, Fault> {
    let mask = MaskFile::of(settings, name, &file);
    let mut array = open_field(settings, name, file, index, file_name)?;
    check_level(settings, name, &array)?;
    mask.into_iter().for_each(|file| file.keep_census(settings, name, index, &mut array));
    Ok(array)
}

/// An array, or a format without pyramids, gives the full size whichever level is asked for.
pub fn check_level(settings: &Settings, name: &str, array: &TensorView) -> Result<(), Fault> {
    let is_raster = settings.inputs.get(name).is_some_and(|field| field.kind.is_raster());
    let wanted = settings.declared.get(name).and_then(|input| input.level).filter(|_| is_raster).unwrap_or(0);
    if array.alignment.as_ref().map_or(0, |told| told.level) == wanted {
        return Ok(());
    }
    Err(Fault::mismatch(format!(
        "it has no level {wanted}, only level 0, as it has no pyramid; remove `level` from `inputs.{name}`, \
         and add a `resize` step"
    )))
}

fn open_field<'a>(
    settings: &Settings,
    name: &str,
    file: Encoded<'a>,
    index: Option<&Index>,
    file_name: Option<&Path>,
) -> Result<TensorView<'a>, Fault> {
    if settings.inputs.get(name).is_some_and(|field| field.kind == Kind::Text) {
        let text = match file {
            Encoded::Bytes(bytes) => text_of(&bytes)?,
            Encoded::Path(path) => text_of(&read_file(&settings.store, &path)?)?,
        };
        // An editor ends a file with a line break.
        return Ok(text_array(text.trim_end_matches('\n')).into());
    }
    let to = Destination { index, ..Destination::new(settings, name) };
    match file {
        Encoded::Bytes(bytes) => open(Located::InMemory(bytes), &Destination { path: file_name, ..to }),
        Encoded::Path(folder) if lies_in_zarr(&folder) && settings.store.is_folder(&folder) => {
            dispatch::read(&ReaderFile::folder(&settings.store, &folder), &[], &to)
        }
        Encoded::Path(folder) if to.is_clip && settings.store.is_folder(&folder) => {
            let kept = settings.clone();
            let name = name.to_string();
            let frame =
                move |path: &Path| open_path(path, Destination { is_clip: false, ..Destination::new(&kept, &name) });
            open_clip(settings, &folder, to.is_volume(), Arc::new(frame))
        }
        Encoded::Path(path) => open_path(&path, to),
    }
}

fn open_path(path: &Path, to: Destination) -> Result<TensorView<'static>, Fault> {
    let Settings { store, readers, .. } = to.settings;
    if readers.for_name(path).is_some() {
        return dispatch::read(&ReaderFile::in_store(store, path, store.stamp(path)?), &[], &to);
    }
    // What no decoder knows is left to a reader.
    let is_read_in_parts: fn(&[u8]) -> bool = match to.is_clip && to.is_volume() {
        true => |start| start.starts_with(npy::MAGIC) || recognised(start).is_none_or(|decoder| decoder.reads_parts),
        false => |start| recognised(start).is_none_or(|decoder| decoder.reads_parts),
    };
    open(Located::at(store, path, is_read_in_parts)?, &Destination { path: Some(path), lies_at_path: true, ..to })
}

fn open<'a>(file: Located<'a>, to: &Destination) -> Result<TensorView<'a>, Fault> {
    let _timer = Timer::start(Part::Decode);
    if needs_reader(&to.settings.readers, to.path, file.at_hand()) {
        let start: Vec<u8> = file.at_hand().iter().copied().take(SIGNATURE).collect();
        let file = match file {
            Located::InMemory(bytes) => ReaderFile::in_memory(to.path, bytes.into_owned()),
            Located::InStore { store, path, stamp, .. } => ReaderFile::in_store(&store, &path, stamp),
        };
        return dispatch::read(&file, &start, to);
    }
    if matches!(&file, Located::InStore { start, .. } if start.starts_with(npy::MAGIC)) {
        return npy_volume::open(file, to);
    }
    let decoder = decoder_of(file.at_hand())?;
    match decoder.open {
        Some(open) => open(file, to),
        None => (decoder.decode)(file.at_hand(), to),
    }
}
