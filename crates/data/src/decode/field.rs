//! From a file to the array of one field.

use super::clip::open_clip;
use super::conversion::{Conversion, retyped};
use super::encoded::Encoded;
use super::format::PictureFormat;
use super::picture::{Purpose, without_panic};
use super::store::Store;
use super::tiff::Scene;
use super::{floats, jpeg, npy, orientation, png, pnm, web};
use crate::array::{Fault, Pool, Tensor, TensorView};
use crate::config::{Exif, OtherChannels, Pages};
use crate::decode::index::Index;
use crate::graph::{FieldType, Kind, Nodata};
use crate::plan::field::geometry::Orientation;
use crate::settings::Settings;
use std::path::Path;
use std::sync::Arc;

fn upright(pixels: Tensor, orientation: u8, pool: &Pool) -> Tensor {
    let (flip_y, flip_x) = (matches!(orientation, 3 | 4 | 7 | 8), matches!(orientation, 2 | 3 | 6 | 7));
    let turn = Orientation { transposed: (5..=8).contains(&orientation), flip_y, flip_x };
    if turn == Orientation::default() {
        return pixels;
    }
    let selection = turn.selection([pixels.shape[0], pixels.shape[1]]);
    let size = pixels.shape[2] * pixels.dtype.size();
    let [height, width] = selection.size();
    let mut buffer = pool.take(pixels.bytes().len());
    for (y, row) in buffer.bytes_mut().chunks_exact_mut(width * size).enumerate() {
        for (x, pixel) in row.chunks_exact_mut(size).enumerate() {
            let [y, x] = selection.source_of(y, x);
            pixel.copy_from_slice(&pixels.bytes()[(y * pixels.shape[1] + x) * size..][..size]);
        }
    }
    Tensor { dtype: pixels.dtype, shape: vec![height, width, pixels.shape[2]], buffer }
}

fn purpose_of(field: &FieldType) -> Option<Purpose> {
    let purposes = [(Kind::Image, Purpose::Image), (Kind::Map, Purpose::Map), (Kind::Mask, Purpose::Mask)];
    purposes.into_iter().find_map(|(kind, purpose)| (kind == field.kind).then_some(purpose))
}

/// Gives a stored array its field's dtype, where no value changes but by rounding to float32.
pub fn as_declared<'a>(array: TensorView<'a>, field: &FieldType) -> Result<TensorView<'a>, Fault> {
    let Some(purpose) = purpose_of(field) else { return Ok(array) };
    Ok(retyped(&array, purpose, field.dtype)?.map_or(array, TensorView::from))
}

/// One input of a pipeline, as the place that a file is decoded for.
struct Destination<'p> {
    settings: &'p Settings,
    name: &'p str,
    field: Option<&'p FieldType>,
    conversion: Conversion,
    applies_exif: bool,
    /// The file is a whole clip, and not one of its frames.
    is_clip: bool,
}

impl<'p> Destination<'p> {
    fn new(settings: &'p Settings, name: &'p str) -> Destination<'p> {
        let field = settings.inputs.get(name);
        let input = settings.declared.get(name);
        let purpose = field.and_then(purpose_of);
        let conversion = Conversion {
            purpose: purpose.unwrap_or(Purpose::Image),
            dtype: purpose.and(field).and_then(|field| field.dtype),
            channels: field.map_or(3, |field| field.channels),
            rejects_other_channels: input.is_some_and(|input| input.other_channels == Some(OtherChannels::Reject)),
            isa: settings.isa,
            pool: settings.pool.clone(),
        };
        let is_clip = field.is_some_and(|field| field.is_clip);
        Destination { settings, name, field, conversion, is_clip, applies_exif: settings.data.exif == Exif::Apply }
    }

    fn turned(&self, pixels: Tensor, orientation: u8) -> TensorView<'static> {
        upright(pixels, if self.applies_exif { orientation } else { 1 }, &self.conversion.pool).into()
    }

    fn open_tiff<'a>(&self, store: Store<'a>, path: Option<&str>) -> Result<Scene<'a>, Fault> {
        let Destination { settings, name, .. } = self;
        let pages = settings.declared.get(*name).and_then(|input| input.pages);
        let pages = if self.is_clip { Some(Pages::Frames) } else { pages.filter(|&pages| pages != Pages::Frames) };
        let mut scene = without_panic(|| Scene::open(store, self.conversion.clone(), pages))?;
        if scene.nodata.is_none() && self.field.is_some_and(|field| field.nodata == Some(Nodata::Tag)) {
            let doubt =
                "has no GDAL_NODATA tag, so none of its pixels is missing; give `nodata` the number if some are";
            scene.doubts.push(("nodata", doubt.to_string()));
        }
        for (cause, doubt) in &scene.doubts {
            let message = || format!("`{name}`: {} {doubt}", path.unwrap_or("a TIFF"));
            settings.notices.post(&format!("{cause} of {name}"), message);
        }
        Ok(scene)
    }

    fn whole_tiff(&self, scene: Scene) -> Result<TensorView<'static>, Fault> {
        let picture =
            |frame| Ok(self.turned(scene.read(scene.whole(), frame)?, scene.orientation).with_nodata(scene.nodata));
        if !self.is_clip {
            return picture(None);
        }
        let frames = (0..scene.frames()).map(|frame| picture(Some(frame))).collect::<Result<Vec<_>, Fault>>()?;
        let bytes = frames.iter().map(TensorView::bytes).collect::<Vec<_>>().concat();
        let clip = Tensor::from_bytes(frames[0].dtype, [&[frames.len()], &frames[0].shape[..]].concat(), &bytes);
        Ok(TensorView::from(clip).with_nodata(scene.nodata))
    }

    fn decode(&self, file: &[u8]) -> Result<TensorView<'static>, Fault> {
        if file.starts_with(npy::MAGIC) {
            let array = npy::Header::parse(file)?.read(file, None);
            let converted = retyped(&array, self.conversion.purpose, self.conversion.dtype)?;
            return Ok(converted.unwrap_or_else(|| array.to_tensor()).into());
        }
        let format = PictureFormat::of(file).ok_or_else(|| match file {
            [] => Fault::damaged("it is empty; replace or remove it"),
            _ => Fault::unsupported(
                "it is no JPEG, PNG, TIFF, WebP, BMP, GIF, PPM, PGM, PFM, .flo or .npy; convert or remove it",
            ),
        })?;
        if self.is_clip && format != PictureFormat::Tiff {
            return Err(Fault::mismatch(
                "it is one picture, and the field has `frames`; give a folder of pictures, a TIFF with pages, or an array",
            ));
        }
        let request = self.conversion.request();
        let picture = match format {
            PictureFormat::Tiff => return self.whole_tiff(self.open_tiff(Store::Memory(file.into()), None)?),
            PictureFormat::Jpeg => without_panic(|| jpeg::decode(file, request)),
            PictureFormat::Png => without_panic(|| png::decode(file, request)),
            PictureFormat::WebP => without_panic(|| web::decode_webp(file, request)),
            PictureFormat::Gif => without_panic(|| web::decode_gif(file, request)),
            PictureFormat::Bmp => without_panic(|| web::decode_bmp(file, request)),
            PictureFormat::Pnm => without_panic(|| pnm::decode(file, request, self.conversion.purpose)),
            PictureFormat::Pfm => floats::decode_pfm(file, request),
            PictureFormat::Flo => floats::decode_flo(file, request),
        }?;
        let orientation = picture.orientation;
        Ok(self.turned(self.conversion.apply(picture)?, orientation))
    }
}

/// As [`decode_field`], but a file may wait until the plans tell which of its pixels are needed.
pub fn decode_lazily<'a>(
    settings: &Settings,
    name: &str,
    file: Encoded<'a>,
    index: Option<&Index>,
) -> Result<TensorView<'a>, Fault> {
    match (Destination::new(settings, name), file) {
        (to, Encoded::Path(folder)) if to.is_clip && folder.is_dir() => {
            let settings = settings.clone();
            let name = name.to_string();
            let frame = move |path: &Path| {
                open(
                    Destination { is_clip: false, ..Destination::new(&settings, &name) },
                    Encoded::Path(path.into()),
                    None,
                )
            };
            open_clip(&folder, Arc::new(frame))
        }
        (to, file) => open(to, file, index),
    }
}

fn open<'a>(to: Destination, file: Encoded<'a>, index: Option<&Index>) -> Result<TensorView<'a>, Fault> {
    let settings = to.settings;
    let purpose = to.field.filter(|field| field.of.is_none()).and_then(purpose_of);
    let path = if let Encoded::Path(path) = &file { Some(path.display().to_string()) } else { None };
    let is_tiff = |start: &[u8]| PictureFormat::of(start) == Some(PictureFormat::Tiff);
    match Store::new(file, is_tiff)? {
        Store::Memory(file) if !is_tiff(&file) => {
            let is_jpeg_image =
                purpose == Some(Purpose::Image) && PictureFormat::of(&file) == Some(PictureFormat::Jpeg);
            if !is_jpeg_image || to.is_clip || (to.applies_exif && orientation::of_jpeg(&file) != 1) {
                return to.decode(&file);
            }
            let entry_points = index.and_then(|index| index.entry_points(settings, &file));
            jpeg::defer(file, to.conversion.request(), entry_points.as_deref()).or_else(|file| to.decode(&file))
        }
        store => {
            let mut scene = to.open_tiff(store, path.as_deref())?;
            if purpose.is_none() || scene.is_judged_whole() || (to.applies_exif && scene.orientation != 1) {
                return to.whole_tiff(scene);
            }
            // A sample is named after one of its files only.
            scene.label = path.filter(|_| settings.inputs.values().filter_map(purpose_of).count() > 1);
            scene.defer(to.is_clip)
        }
    }
}

/// Decodes a file for the input `name`.
pub fn decode_field(settings: &Settings, name: &str, file: &[u8]) -> Result<TensorView<'static>, Fault> {
    Destination::new(settings, name).decode(file)
}
