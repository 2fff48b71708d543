//! TIFF, BigTIFF and GeoTIFF. Only the tiles or strips under a window are read.

mod chunks;
mod codec;
mod embedded;
mod fax;
mod layout;
mod meaning;
mod pages;
mod samples;
mod scene;
mod streams;
mod tags;

use super::conversion::purpose_of;
use super::decoder::{Decoder, Destination, Frames};
use super::encoded::Located;
use super::picture::without_panic;
use crate::array::{Fault, Tensor, TensorView};
use crate::config::Pages;
use crate::graph::Nodata;
use scene::Scene;

pub const TIFF: Decoder = Decoder {
    open: Some(open),
    reads_parts: true,
    frames: Some(Frames::InPages),
    ..Decoder::new(
        "TIFF",
        &["tif", "tiff"],
        |start| matches!(start, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]),
        |file, to| whole(scene_of(Located::InMemory(file.into()), to)?, to),
    )
};

fn scene_of<'a>(file: Located<'a>, to: &Destination) -> Result<Scene<'a>, Fault> {
    let Destination { settings, name, .. } = to;
    let pages = settings.declared.get(*name).and_then(|input| input.pages);
    let pages = if to.is_clip { Some(Pages::Frames) } else { pages.filter(|&pages| pages != Pages::Frames) };
    let mut scene = without_panic(|| Scene::open(file, to.conversion.clone(), pages))?;
    if scene.nodata.is_none() && to.field.is_some_and(|field| field.nodata == Some(Nodata::Tag)) {
        let doubt = "has no GDAL_NODATA tag, so none of its pixels is missing; give `nodata` the number if some are";
        scene.doubts.push(("nodata", doubt.to_string()));
    }
    for (cause, doubt) in &scene.doubts {
        let message = || format!("`{name}`: {} {doubt}", to.path.unwrap_or("a TIFF".as_ref()).display());
        settings.notices.post(&format!("{cause} of {name}"), message);
    }
    Ok(scene)
}

fn whole(scene: Scene, to: &Destination) -> Result<TensorView<'static>, Fault> {
    let picture = |frame| Ok(to.turned(scene.read(scene.whole(), frame)?, scene.orientation).with_nodata(scene.nodata));
    if !to.is_clip {
        return picture(None);
    }
    let frames = (0..scene.frames()).map(|frame| picture(Some(frame))).collect::<Result<Vec<_>, Fault>>()?;
    let bytes = frames.iter().map(TensorView::bytes).collect::<Vec<_>>().concat();
    let clip = Tensor::from_bytes(frames[0].dtype, [&[frames.len()], &frames[0].shape[..]].concat(), &bytes);
    Ok(TensorView::from(clip).with_nodata(scene.nodata))
}

fn open<'a>(file: Located<'a>, to: &Destination) -> Result<TensorView<'a>, Fault> {
    let mut scene = scene_of(file, to)?;
    let is_turned = to.applies_exif && scene.orientation != 1;
    if to.partial_purpose().is_none() || scene.is_judged_whole() || is_turned {
        return whole(scene, to);
    }
    // A sample is named after one of its files only.
    let has_several = to.settings.inputs.values().filter_map(purpose_of).count() > 1;
    scene.label = to.path.filter(|_| has_several).map(|path| path.display().to_string());
    scene.defer(to.is_clip)
}
