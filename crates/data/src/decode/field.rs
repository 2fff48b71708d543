//! From a file to the array of one field.

use super::census::MaskFile;
use super::clip::open_clip;
use super::decoder::Destination;
use super::encoded::{Encoded, Located, read_file, text_of};
use super::format::{decoder_of, recognised};
use super::index::Index;
use crate::array::{Fault, Tensor, TensorView};
use crate::engine::timing::{Part, Timer};
use crate::graph::Kind;
use crate::settings::Settings;
use std::path::Path;
use std::sync::Arc;

/// A field of `kind: text`.
pub fn text_array(text: &str) -> Tensor {
    Tensor::from_slice(vec![text.len()], text.as_bytes())
}

/// Decodes a file for the input `name`.
pub fn decode_field(settings: &Settings, name: &str, file: &[u8]) -> Result<TensorView<'static>, Fault> {
    (decoder_of(file)?.decode)(file, &Destination::new(settings, name))
}

/// As [`decode_field`], but a file may wait until the plans tell which of its pixels are needed.
pub fn decode_lazily<'a>(
    settings: &Settings,
    name: &str,
    file: Encoded<'a>,
    index: Option<&Index>,
) -> Result<TensorView<'a>, Fault> {
    let mask = MaskFile::of(settings, name, &file);
    let mut array = open_field(settings, name, file, index)?;
    check_level(settings, name, &array)?;
    mask.into_iter().for_each(|file| file.keep_census(settings, name, index, &mut array));
    Ok(array)
}

/// A format without pyramids gives the full size, whichever level is asked for.
fn check_level(settings: &Settings, name: &str, array: &TensorView) -> Result<(), Fault> {
    let is_raster = settings.inputs.get(name).is_some_and(|field| field.kind.is_raster());
    let wanted = settings.declared.get(name).and_then(|input| input.level).filter(|_| is_raster).unwrap_or(0);
    if array.alignment.as_ref().map_or(0, |told| told.level) == wanted {
        return Ok(());
    }
    Err(Fault::mismatch(format!(
        "it has no level {wanted}, only level 0, as it is no TIFF with a pyramid; remove `level` from `inputs.{name}`, \
         and add a `resize` step"
    )))
}

fn open_field<'a>(
    settings: &Settings,
    name: &str,
    file: Encoded<'a>,
    index: Option<&Index>,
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
        Encoded::Bytes(bytes) => open(Located::InMemory(bytes), &to),
        Encoded::Path(folder) if to.is_clip && settings.store.is_folder(&folder) => {
            let kept = settings.clone();
            let name = name.to_string();
            let frame =
                move |path: &Path| open_path(path, Destination { is_clip: false, ..Destination::new(&kept, &name) });
            open_clip(&settings.store, &folder, Arc::new(frame))
        }
        Encoded::Path(path) => open_path(&path, to),
    }
}

fn open_path(path: &Path, to: Destination) -> Result<TensorView<'static>, Fault> {
    let is_read_in_parts = |start: &[u8]| recognised(start).is_some_and(|decoder| decoder.reads_parts);
    open(Located::at(&to.settings.store, path, is_read_in_parts)?, &Destination { path: Some(path), ..to })
}

fn open<'a>(file: Located<'a>, to: &Destination) -> Result<TensorView<'a>, Fault> {
    let _timer = Timer::start(Part::Decode);
    let decoder = decoder_of(file.at_hand())?;
    match decoder.open {
        Some(open) => open(file, to),
        None => (decoder.decode)(file.at_hand(), to),
    }
}
