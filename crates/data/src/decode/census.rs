//! Keeps the census of a large mask's file in memory, and takes it from an index that has it.

use super::encoded::{Encoded, SIGNATURE};
use super::format::recognised;
use super::index::{ContentHash, Index, content_hash, content_hash_of};
use crate::array::census::{Census, KeptCensus, LARGE_MASK};
use crate::array::{Fault, TensorView};
use crate::settings::Settings;
use std::path::PathBuf;
use std::sync::Arc;

/// What a mask's file is known by.
pub enum MaskFile {
    Path(PathBuf),
    Contents(ContentHash),
}

struct Keeper {
    settings: Settings,
    field: String,
    file: MaskFile,
    size: [usize; 2],
    index: Option<Index>,
}

impl MaskFile {
    /// `None` unless the input `name` is one mask.
    pub fn of(settings: &Settings, name: &str, file: &Encoded) -> Option<MaskFile> {
        settings.inputs.get(name).filter(|field| field.is_mask_of_ids() && !field.is_clip && field.volume.is_none())?;
        match file {
            Encoded::Path(path) => Some(MaskFile::Path(path.clone())),
            Encoded::Bytes(bytes) => content_hash(bytes).map(MaskFile::Contents),
        }
    }

    /// Gives the file's mask a place for its census, if it is large or a volume.
    pub fn keep_census(self, settings: &Settings, name: &str, index: Option<&Index>, mask: &mut TensorView) {
        let is_volume = settings.inputs[name].volume.is_some();
        let size = match mask.shape[..] {
            [depth, height, width, ..] if is_volume => [depth.saturating_mul(height), width],
            [height, width, ..] if height.saturating_mul(width) >= LARGE_MASK => [height, width],
            _ => return,
        };
        // An index counts the numbers that a file stores.
        let is_as_stored = settings.declared.get(name).is_some_and(|input| input.takes_ids_as_stored());
        let is_turned = mask.alignment.as_ref().is_some_and(|told| told.turn.is_some());
        let index =
            index.filter(|_| is_as_stored && !is_turned && !is_volume && settings.readers.own().is_empty()).cloned();
        mask.census =
            Some(Arc::new(Keeper { settings: settings.clone(), field: name.into(), file: self, size, index }));
    }
}

impl Keeper {
    fn indexed(&self) -> Option<Census> {
        let index = self.index.as_ref()?;
        let store = &self.settings.store;
        let hash = match &self.file {
            MaskFile::Contents(hash) => *hash,
            MaskFile::Path(path) => {
                recognised(&store.start(path, SIGNATURE).ok()?)?.index_table?;
                content_hash_of(&store.open(path).ok()?)?
            }
        };
        // A file with an id that the field cannot hold is bad, with an index as without.
        let dtype = self.settings.inputs[&self.field].dtype?;
        let census = Census::from_table(&index.look_up(&self.settings, hash)?, self.size)?;
        let fits = census.ids().all(|(id, _)| dtype.holds(id as f64));
        fits.then_some(census)
    }
}

impl KeptCensus for Keeper {
    fn get(&self, has_lines: bool, take: &dyn Fn() -> Result<Census, Fault>) -> Result<Arc<Census>, Fault> {
        let store = &self.settings.store;
        let make = || {
            let census = self.indexed().map_or_else(take, Ok)?;
            let bytes = census.bytes(has_lines);
            Ok((census, bytes))
        };
        let about = [if has_lines { "lines of " } else { "census of " }, &self.field].concat();
        match &self.file {
            MaskFile::Contents(hash) => store.memo().get(&[about.as_bytes(), hash], make),
            MaskFile::Path(path) => store.remembered(path, store.stamp(path)?, about.as_bytes(), make),
        }
    }
}
