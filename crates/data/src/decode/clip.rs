//! A clip that is a folder of pictures.

use super::format::is_picture;
use super::series::{in_ras, sort_by_position};
use crate::array::{Alignment, DType, Decoded, Deferred, Fault, Region, TensorView};
use crate::settings::Settings;
use crate::store::file::unreadable;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Opens one picture. It may leave the decoding for later.
pub type OpenFrame = Arc<dyn Fn(&Path) -> Result<TensorView<'static>, Fault> + Send + Sync>;

/// A file that is opened only if its frame is used.
struct Frame {
    path: PathBuf,
    first: Arc<(DType, Vec<usize>)>,
    open: OpenFrame,
}

impl Deferred for Frame {
    fn decode(&self, wanted: Region) -> Result<Decoded, Fault> {
        let (dtype, shape) = &*self.first;
        let blame = |fault: Fault| fault.within(self.path.display());
        let picture = (self.open)(&self.path).map_err(blame)?;
        if (picture.dtype, &picture.shape) != (*dtype, shape) {
            return Err(blame(Fault::mismatch(format!(
                "it is {} {:?}, and the clip's first frame is {dtype} {shape:?}; give all its frames one size and type",
                picture.dtype, picture.shape
            ))));
        }
        match picture.deferred_at(0) {
            Some(file) => file.decode(wanted).map_err(blame),
            None => Ok(Decoded { region: Region::whole([shape[0], shape[1]]), pixels: picture.to_tensor() }),
        }
    }
}

/// Numbers count by their values, so `2.png` comes before `10.png`.
fn natural_order(name: &Path) -> Vec<(usize, Vec<u8>)> {
    let parts = name.as_os_str().as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = |part: &[u8]| {
        let digits = &part[part.iter().take_while(|&&digit| digit == b'0').count()..];
        if part[0].is_ascii_digit() { (digits.len(), digits.to_vec()) } else { (usize::MAX, part.to_vec()) }
    };
    parts.map(key).collect()
}

fn last_number(path: &Path) -> Option<u64> {
    path.file_stem()?.to_str()?.rsplit(|character: char| !character.is_ascii_digit()).find_map(|part| part.parse().ok())
}

/// The names of a folder's pictures, in order.
pub fn frames_in(settings: &Settings, folder: &Path) -> Result<Vec<PathBuf>, Fault> {
    let Settings { store, readers, .. } = settings;
    let names = store.list(folder).map_err(unreadable)?.into_iter().map(|(name, _)| PathBuf::from(name));
    let mut names: Vec<PathBuf> =
        names.filter(|name| readers.for_name(name).is_some() || is_picture(store, folder, name)).collect();
    names.sort_by_cached_key(|name| natural_order(name));
    Ok(names)
}

pub fn open_clip(
    settings: &Settings,
    folder: &Path,
    is_volume: bool,
    open: OpenFrame,
) -> Result<TensorView<'static>, Fault> {
    let mut paths: Vec<PathBuf> = frames_in(settings, folder)?.iter().map(|name| folder.join(name)).collect();
    let path = paths.first().ok_or_else(|| Fault::mismatch("this folder has no pictures; give one for each frame"))?;
    let picture = open(path).map_err(|fault| fault.within(path.display()))?;
    let first = Arc::new((picture.dtype, picture.shape.clone()));
    let mut told = picture.alignment.as_deref().cloned().unwrap_or_default();
    told.voxels.is_folder = is_volume;
    // A report may come before a series, by its name.
    let is_placed = |picture: TensorView| picture.alignment.is_some_and(|told| told.voxels.slice.is_some());
    let is_series = is_volume && (told.voxels.slice.is_some() || open(&paths[paths.len() - 1]).is_ok_and(is_placed));
    let affine = if is_series { sort_by_position(&mut paths, open.as_ref())? } else { None };
    let frame_numbers = paths.iter().map(|path| last_number(path)).collect::<Option<_>>().unwrap_or_default();
    let alignment = Alignment { frame_numbers, ..told };
    let frame = |path| Arc::new(Frame { path, first: first.clone(), open: open.clone() }) as Arc<dyn Deferred>;
    let clip = TensorView::deferred_slices(picture.dtype, &picture.shape, paths.into_iter().map(frame).collect());
    let clip = clip.with_nodata(picture.nodata).aligned(alignment);
    Ok(affine.iter().fold(clip, in_ras))
}
