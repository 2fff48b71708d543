//! A clip that is a folder of pictures.

use crate::array::{DType, Decoded, Deferred, Fault, Region, TensorView};
use crate::sources::listing::frames_in;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Opens one picture. It may leave the decoding for later.
pub type Open = Arc<dyn Fn(&Path) -> Result<TensorView<'static>, Fault> + Send + Sync>;

/// A file that is opened only if its frame is used.
struct Frame {
    path: PathBuf,
    first: Arc<(DType, Vec<usize>)>,
    open: Open,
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

pub fn open_clip(folder: &Path, open: Open) -> Result<TensorView<'static>, Fault> {
    let paths: Vec<PathBuf> = frames_in(folder)?.iter().map(|name| folder.join(name)).collect();
    let path = paths.first().ok_or_else(|| Fault::mismatch("this folder has no pictures; give one for each frame"))?;
    let picture = open(path).map_err(|fault| fault.within(path.display()))?;
    let first = Arc::new((picture.dtype, picture.shape.clone()));
    let frame = |path| Arc::new(Frame { path, first: first.clone(), open: open.clone() }) as Arc<dyn Deferred>;
    let clip = TensorView::deferred_slices(picture.dtype, &picture.shape, paths.into_iter().map(frame).collect());
    Ok(clip.with_nodata(picture.nodata))
}
