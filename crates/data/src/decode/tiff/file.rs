//! A TIFF's bytes, its pages, and the files that GDAL keeps beside it.

use super::chunks::PageWindow;
use super::layout::{Layout, size_of_page};
use super::meaning::Meaning;
use crate::array::{Fault, Region, Tensor};
use crate::decode::directory::{Dialect, Directory};
use crate::decode::encoded::Located;
use crate::decode::picture::{DecodeRequest, Purpose, without_panic};
use crate::decode::reader::Reader;
use crate::store::Stores;
use crate::store::url::{bare, text_of};
use std::path::PathBuf;
use std::sync::Arc;

/// A page with so many pixels has so many tiles that their places are worth keeping.
const LARGE_PAGE: usize = 1 << 24;

/// Where a file lies, if it is one of its own.
#[derive(Clone)]
pub struct Place {
    pub store: Stores,
    pub path: PathBuf,
}

impl Place {
    /// The file whose name is this one's and `ending`, if there is one.
    pub fn beside(&self, ending: &str) -> Result<Option<(Located<'static>, Place)>, Fault> {
        let mut path = self.path.clone().into_os_string();
        path.push(ending);
        let place = Place { store: self.store.clone(), path: path.into() };
        // A signed URL leads to one file only.
        let text = text_of(&self.path);
        if bare(&text) != text || !self.store.is_file(&place.path) {
            return Ok(None);
        }
        let file = Located::at(&self.store, &place.path, |_| true).map_err(|fault| place.blame(fault))?;
        Ok(Some((file, place)))
    }

    pub fn blame(&self, fault: Fault) -> Fault {
        fault.within(self.path.display())
    }
}

pub struct Page {
    pub layout: Arc<Layout>,
    pub meaning: Meaning,
}

/// A file while its directories are read.
#[derive(Clone, Copy)]
pub struct OpenTiff<'f> {
    pub file: &'f Located<'f>,
    pub reader: &'f Reader<'f>,
    pub dialect: Dialect,
}

impl<'f> OpenTiff<'f> {
    pub fn directory(&self, offset: u64) -> Result<Directory<'f>, Fault> {
        Directory::read(self.reader, self.dialect, offset)
    }

    /// `channels` is the field's count.
    pub fn page(&self, offset: u64, purpose: Purpose, channels: usize) -> Result<Page, Fault> {
        let directory = self.directory(offset)?;
        let read = || Layout::of(&directory, self.reader);
        let [height, width] = size_of_page(&directory)?;
        let layout = match self.file {
            Located::InStore { store, path, stamp, .. } if height.saturating_mul(width) >= LARGE_PAGE => {
                let weighed = |layout: Layout| {
                    let bytes = size_of::<Layout>() + size_of_val(&layout.places[..]);
                    (layout, bytes)
                };
                store.remembered(path, *stamp, format!("layout at {offset}").as_bytes(), || read().map(weighed))?
            }
            _ => Arc::new(read()?),
        };
        let meaning = Meaning::of(&directory, &layout, purpose, channels)?;
        Ok(Page { layout, meaning })
    }
}

impl Page {
    pub fn decode(&self, reader: &Reader, window: Region, request: DecodeRequest) -> Result<Tensor, Fault> {
        let Page { layout, meaning } = self;
        without_panic(|| {
            let mut pixels =
                request.used_room(layout.coding.dtype, [window.size[0], window.size[1], layout.samples])?;
            let mut page_window = PageWindow { layout, window, pixels: &mut pixels, request };
            page_window.draw_stored(reader)?;
            if let Some(ycbcr) = &meaning.ycbcr {
                ycbcr.convert(page_window.pixels.bytes_mut());
            }
            page_window.draw_blanks();
            meaning.show(&mut pixels);
            Ok(pixels)
        })
    }
}
