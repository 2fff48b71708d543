//! Which reader gets a file that no decoder does.

use super::decoder::Destination;
use super::foreign::{DICOM, Foreign, PILLOW, ZARR_STORE, starts_as_dicom};
use super::format::{not_decoded, recognised};
use super::jp2;
use super::lazy::lazy_field;
use super::opened::Opened;
use super::picture::without_panic;
use crate::array::{Alignment, DataErrorKind, Fault, TensorView};
use crate::engine::timing::{Part, Timer};
use crate::readers::array::fault_of;
use crate::readers::file::ReaderFile;
use crate::readers::{Named, Reader, Readers};
use std::path::Path;

fn own_for<'r>(readers: &'r Readers, format: &Foreign) -> Option<&'r Named> {
    format.extensions.iter().find_map(|extension| readers.for_name(format!(".{extension}").as_ref()))
}

/// For a file of this name that starts so.
pub fn needs_reader(readers: &Readers, name: Option<&Path>, start: &[u8]) -> bool {
    // A DICOM file may also be a TIFF, which knows nothing of its slope and intercept.
    let reads_dicom = || readers.packaged(DICOM).is_some() || readers.for_name(".dcm".as_ref()).is_some();
    name.is_some_and(|name| readers.for_name(name).is_some())
        || (starts_as_dicom(start) && reads_dicom())
        || (!start.is_empty() && recognised(start).is_none())
}

fn open_with(reader: &dyn Reader, origin: String, file: &ReaderFile) -> Result<Opened, Fault> {
    let opened = without_panic(|| reader.open(file.clone()).map_err(fault_of));
    let array = file.guard(opened.map_err(|fault| fault.within(&origin)))?;
    Ok(Opened { array: array.into(), origin, file: Some(file.clone()) })
}

fn open_with_own((suffix, reader): &Named, file: &ReaderFile) -> Result<Opened, Fault> {
    open_with(reader.as_ref(), format!("the reader for `{suffix}`"), file)
}

/// Bytes without a name go to each of the caller's readers in turn. Then Pillow may know the file.
fn open_unknown(readers: &Readers, format: Option<&Foreign>, file: &ReaderFile) -> Result<Opened, Fault> {
    let is_of_the_file = |fault: &Fault| {
        use DataErrorKind::{Damaged, Mismatch, Unreadable, Unsupported};
        matches!(fault.kind, Damaged | Mismatch | Unreadable | Unsupported)
    };
    let mut first_refusal = None;
    for own in readers.own().iter().filter(|_| file.name().is_none()) {
        match open_with_own(own, file) {
            Err(fault) if is_of_the_file(&fault) => _ = first_refusal.get_or_insert(fault),
            outcome => return outcome,
        }
    }
    let pillow = readers.packaged(PILLOW).filter(|_| format.is_none());
    match pillow.map(|pillow| open_with(pillow.as_ref(), "the reader of Pillow's formats".into(), file)) {
        Some(Err(fault)) if fault.kind == DataErrorKind::Unsupported => {}
        Some(outcome) => return outcome,
        None => {}
    }
    Err(first_refusal.unwrap_or_else(|| format.map_or_else(not_decoded, Foreign::unread)))
}

fn open(readers: &Readers, file: &ReaderFile, start: &[u8]) -> Result<Opened, Fault> {
    let name = file.name().map(Path::new);
    let format = match file.is_folder() {
        true => Some(&ZARR_STORE),
        false => Foreign::recognised(start).or_else(|| Foreign::named(name?)),
    };
    if let Some(own) = name.and_then(|name| readers.for_name(name)).or_else(|| own_for(readers, format?)) {
        return open_with_own(own, file);
    }
    match format.and_then(|format| Some((format, format.extra?))) {
        Some((format, extra)) => {
            let reader = readers.packaged(extra).ok_or_else(|| format.unread())?;
            open_with(reader.as_ref(), format!("read as {}", format.name), file)
        }
        None => open_unknown(readers, format, file),
    }
}

/// The level that the input asks for, or the full size of what has no pyramid.
pub fn at_level(mut opened: Opened, to: &Destination) -> Result<TensorView<'static>, Fault> {
    let level = to.settings.declared.get(to.name).and_then(|input| input.level).unwrap_or(0);
    let smaller = if level > 0 { opened.array.level(level).map_err(fault_of) } else { Ok(None) };
    let smaller = smaller.map_err(|fault| fault.within(&opened.origin));
    let Some(smaller) = opened.file.iter().fold(smaller, |smaller, file| file.guard(smaller))? else {
        return lazy_field(opened, to);
    };
    opened.array = smaller.into();
    let array = lazy_field(opened, to)?;
    let alignment = Alignment { level, ..array.alignment.as_deref().cloned().unwrap_or_default() };
    Ok(array.aligned(alignment))
}

/// `start` has the file's first bytes.
pub fn read(file: &ReaderFile, start: &[u8], to: &Destination) -> Result<TensorView<'static>, Fault> {
    let _timer = Timer::start(Part::Decode);
    let opened = open(&to.settings.readers, file, start)?;
    let georeference = file.guard(Ok(jp2::georeference_of(file, start)))?;
    // A caller's reader may give only a part.
    let Some(georeference) = georeference.filter(|whole| opened.array.shape().starts_with(&whole.size)) else {
        return at_level(opened, to);
    };
    let array = at_level(opened, to)?;
    let told = array.alignment.as_deref().cloned().unwrap_or_default();
    Ok(array.aligned(Alignment { georeference: Some(georeference), ..told }))
}
