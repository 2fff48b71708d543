//! TIFF, BigTIFF and GeoTIFF. Only the tiles or strips under a window are read.

mod chunks;
mod codec;
mod embedded;
mod fax;
mod file;
pub(super) mod geo;
mod layout;
mod levels;
mod meaning;
mod pages;
mod samples;
mod scene;
mod stack;
mod streams;
mod tags;
mod volume;
mod ycbcr;

use super::conversion::Conversion;
use super::decoder::{Decoder, Destination, Frames};
use super::encoded::Located;
use super::picture::{Purpose, without_panic};
use crate::array::census::{CELL, Census, LARGE_MASK};
use crate::array::{Fault, Pool, Tensor, TensorView};
use crate::config::Pages;
use crate::graph::Nodata;
use crate::kernels::simd::Isa;
use file::Place;
use scene::{Scene, Selector};

pub const TIFF: Decoder = Decoder {
    open: Some(open),
    reads_parts: true,
    frames: Some(Frames::InPages),
    index_table: Some(census_table),
    ..Decoder::new(
        "TIFF",
        &["tif", "tiff"],
        |start| matches!(start, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]),
        |file, to| whole(scene_of(Located::InMemory(file.into()), to)?, to),
    )
};

/// People write a float's extreme value with a few digits.
const ROUNDING: f64 = 0.01;
/// A picture whose cells have more different values than this, on average, is taken for no mask.
const MOST_IDS_IN_A_CELL: usize = 64;

/// For an index, if the file may be a large mask.
fn census_table(file: &[u8]) -> Option<Vec<u8>> {
    let conversion = Conversion::plain(Purpose::Mask, Isa::available().pop()?, Pool::default());
    let selector = Selector { pages: Some(Pages::First), ..Selector::default() };
    let scene = without_panic(|| Scene::open(Located::InMemory(file.into()), conversion, selector)).ok()?;
    let size = Some(scene.whole()).filter(|whole| whole.area() >= LARGE_MASK && scene.may_be_ids())?.size;
    let most = MOST_IDS_IN_A_CELL * size[0].div_ceil(CELL) * size[1].div_ceil(CELL);
    let read = |piece, counts| match counts <= most {
        true => Ok(scene.read(piece, None)?.buffer),
        false => Err(Fault::mismatch("it is no mask")),
    };
    let census = Census::take(size, scene.stored_dtype(), read).ok()?;
    (census.counts().len() <= most).then(|| census.to_table())
}

fn scene_of<'a>(file: Located<'a>, to: &Destination) -> Result<Scene<'a>, Fault> {
    let Destination { settings, name, .. } = to;
    let pages = settings.declared.get(*name).and_then(|input| input.pages);
    let pages = if to.is_clip { Some(Pages::Frames) } else { pages.filter(|&pages| pages != Pages::Frames) };
    let heeds_mask = to.field.is_some_and(|field| field.nodata == Some(Nodata::Tag));
    let level = settings.declared.get(*name).and_then(|input| input.level).unwrap_or(0);
    let place =
        to.path.filter(|_| to.lies_at_path).map(|path| Place { store: settings.store.clone(), path: path.into() });
    let is_volume = to.is_clip && to.is_volume();
    let selector = Selector { pages, level, heeds_mask, is_volume, place };
    let scene = without_panic(|| Scene::open(file, to.conversion.clone(), selector))?;
    if is_volume && scene.frames() == 1 {
        return Err(Fault::mismatch(format!(
            "it has one page, and the field is a volume; if a folder of such slices is one, add `pages: first` to \
             `inputs.{name}`"
        )));
    } else if scene.volume.has_several(scene.frames()) {
        return Err(Fault::mismatch(
            "it holds several volumes, as for times or scenes; save each in a file of its own, or name its axes if one \
             has channels",
        ));
    }
    let is_unsaid = to.field.is_some_and(|field| field.kind.is_picture())
        && settings.declared.get(*name).is_some_and(|input| input.nodata.is_none());
    // 0 and NaN do no harm where they are taken for numbers.
    let can_occur = |nodata: f32| scene.stored_dtype().is_float() || scene.stored_dtype().holds(nodata.into());
    if let Some(nodata) =
        scene.nodata.filter(|&nodata| is_unsaid && nodata != 0.0 && !nodata.is_nan() && can_occur(nodata))
    {
        return Err(Fault::mismatch(format!(
            "it marks missing pixels with {nodata:?}, which the steps would take for a value; add `nodata: tag` to \
             `inputs.{name}`, or `nodata: ignore` if it is one"
        )));
    }
    if let Some((Some(Nodata::Value(given)), tag)) = to.field.map(|field| field.nodata).zip(scene.nodata)
        && given as f32 != tag
        && (given / f64::from(tag) - 1.0).abs() < ROUNDING
        && f64::from(tag).abs() > f64::from(u32::MAX)
    {
        return Err(Fault::mismatch(format!(
            "it marks missing pixels with {tag:?}, and {given:e} is not quite that; set `nodata: tag` in `inputs.{name}`"
        )));
    }
    if scene.is_lossy() {
        to.admit_lossy()?;
    }
    for (cause, doubt) in &scene.doubts {
        let message = || format!("`{name}`: {} {doubt}", to.path.unwrap_or("a TIFF".as_ref()).display());
        settings.notices.post(&format!("{cause} of {name}"), message);
    }
    Ok(scene)
}

fn whole(scene: Scene, to: &Destination) -> Result<TensorView<'static>, Fault> {
    let alignment = scene.alignment((to.applies_exif && scene.orientation != 1).then_some(scene.orientation));
    let picture = |frame| Ok(to.turned(scene.read(scene.whole(), frame)?, scene.orientation).with_nodata(scene.nodata));
    if !to.is_clip {
        return picture(None).map(|array| array.aligned(alignment));
    }
    let frames = (0..scene.frames()).map(|frame| picture(Some(frame))).collect::<Result<Vec<_>, Fault>>()?;
    let bytes = frames.iter().map(TensorView::bytes).collect::<Vec<_>>().concat();
    let clip = Tensor::from_bytes(frames[0].dtype, [&[frames.len()], &frames[0].shape[..]].concat(), &bytes);
    Ok(TensorView::from(clip).with_nodata(scene.nodata).aligned(alignment))
}

fn open<'a>(file: Located<'a>, to: &Destination) -> Result<TensorView<'a>, Fault> {
    let mut scene = scene_of(file, to)?;
    let is_turned = to.applies_exif && scene.orientation != 1;
    if to.partial_purpose().is_none() || scene.is_judged_whole() || is_turned {
        return whole(scene, to);
    }
    scene.label = to.label();
    scene.defer(to.is_clip)
}
