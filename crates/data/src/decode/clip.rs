//! A clip that is a folder of pictures.

use super::format::is_picture;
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

/// Neighbouring slices may lie this share nearer or farther than the mean.
const GAP_SLACK: f64 = 0.05;

/// For slices that say where they lie, as DICOM's do, whose names seldom tell. Returns the volume's spacing.
fn sort_by_position(paths: &mut Vec<PathBuf>, open: &OpenFrame) -> Result<Option<[f64; 3]>, Fault> {
    let place = |path: PathBuf| {
        let slice =
            open(&path).map_err(|fault| fault.within(path.display()))?.alignment.and_then(|told| told.voxels.slice);
        let unplaced = || Fault::mismatch("it does not say where it lies, as the other slices do; move it out");
        Ok((slice.ok_or_else(|| unplaced().within(path.display()))?, path))
    };
    let mut slices = paths.drain(..).map(place).collect::<Result<Vec<_>, Fault>>()?;
    slices.sort_by(|((one, _), _), ((other, _), _)| one.total_cmp(other));
    paths.extend(slices.iter().map(|(_, path)| path.clone()));
    let [((first, [y, x]), _), .., ((last, _), _)] = slices[..] else { return Ok(None) };
    let mean = (last - first) / (slices.len() - 1) as f64;
    let gaps = slices.windows(2).map(|pair| (pair[1].0.0 - pair[0].0.0, pair));
    match gaps.max_by(|(one, _), (other, _)| (one - mean).abs().total_cmp(&(other - mean).abs())) {
        Some((gap, [(_, one), (_, other)])) if (gap - mean).abs() >= GAP_SLACK * mean => Err(Fault::mismatch(format!(
            "{} and {} lie {gap:.3} mm apart, and its slices {mean:.3} on average; keep one whole series in a folder",
            one.display(),
            other.display()
        ))),
        _ => Ok(Some([mean, y, x])),
    }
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
    if is_volume && told.voxels.slice.is_some() {
        told.voxels.spacing = sort_by_position(&mut paths, &open)?;
    }
    let frame_numbers = paths.iter().map(|path| last_number(path)).collect::<Option<_>>().unwrap_or_default();
    let alignment = Alignment { frame_numbers, ..told };
    let frame = |path| Arc::new(Frame { path, first: first.clone(), open: open.clone() }) as Arc<dyn Deferred>;
    let clip = TensorView::deferred_slices(picture.dtype, &picture.shape, paths.into_iter().map(frame).collect());
    Ok(clip.with_nodata(picture.nodata).aligned(alignment))
}
