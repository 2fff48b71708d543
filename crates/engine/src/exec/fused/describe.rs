//! A pass in words.

use super::pass::{Conversion, Gathering, Pass, Pixels, Resampled, Route, Source, Statistics, Steps, Warping};
use crate::graph::{show_sides, show_size};
use crate::plan::{Image, Map, Primitive};
use std::fmt::{self, Display, Formatter};

fn step(image: &Image) -> &str {
    image.origin.get().map_or("", String::as_str)
}

/// The steps that made `image` from `head`, or from memory, each as ` + name`.
fn steps_after(head: Option<&Image>, image: &Image) -> Vec<String> {
    let mut names = Vec::new();
    if image.is_in_memory() || head.is_some_and(|head| head.identity() == image.identity()) {
        return names;
    }
    match &image.primitive {
        Primitive::Reduce { input, .. } => names = steps_after(head, input),
        _ => image.for_each_input(|input| names.extend(steps_after(head, input))),
    }
    names.push(format!(" + {}", step(image)));
    names.dedup();
    names
}

impl Steps<'_> {
    fn folded(self) -> String {
        steps_after(Some(self.head), self.last).concat()
    }

    /// For a head that no pass computed.
    fn in_memory(self) -> String {
        let head = match &self.head.primitive {
            Primitive::Stored(..) => "the result of your step".to_string(),
            Primitive::Grid { tiles, .. } => format!("{} tiles ({})", tiles.len(), step(self.head)),
            _ => "input".to_string(),
        };
        head + &self.folded()
    }
}

fn map_names(maps: &[Map]) -> String {
    maps.iter().flat_map(|map| [" → ", map.name()]).collect()
}

/// Passes that read alike are given once.
fn group<'p>(passes: impl Iterator<Item = &'p Pass<'p>>) -> String {
    let mut parts: Vec<String> = passes.map(Pass::to_string).collect();
    parts.sort();
    parts.dedup();
    format!("{{{}}}", parts.join(" | "))
}

impl Display for Source<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match &self.pixels {
            Pixels::Borrowed(_) => write!(out, "{}", self.steps.in_memory()),
            Pixels::Computed(computed) => write!(out, "pass {}{}", computed.number, self.steps.folded()),
        }
    }
}

impl Display for Statistics<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let how = if self.reads_planes { ", of whole planes" } else { "" };
        write!(out, "{}{} → statistics{how}", self.source, map_names(&self.maps))
    }
}

impl Display for Pass<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let size = show_size(self.shape.size());
        let folded = self.steps.folded();
        let route = match &self.route {
            Route::Read(source, conversion) => {
                let how = match conversion {
                    Conversion::CopyBytes => ", copied",
                    Conversion::LevelsFromStored => ", from stored rows",
                    Conversion::MapBytes => ", on bytes",
                    Conversion::ThroughRows => "",
                };
                return write!(out, "{source}{folded}{}{how}", map_names(&self.maps));
            }
            Route::Fill(_) => "constant".to_string(),
            Route::Noise(..) => "noise".to_string(),
            Route::Resample { input, stores_from_ring, .. } => {
                let how = if *stores_from_ring { ", stored directly" } else { "" };
                match input {
                    Resampled::InPlace(_, steps) => format!("{} → resample in place to {size}{how}", steps.in_memory()),
                    Resampled::Transposing(source) => format!("{source} → resample to {size}{how}"),
                }
            }
            Route::ResizeLinearly(_, steps, _) => format!("{} → linear resize in place to {size}", steps.in_memory()),
            Route::Warp(input, _, Warping::Nearest) => format!("{} → nearest warp to {size}", input.source),
            Route::Warp(input, _, Warping::Separable) => format!("{} → separable warp to {size}", input.source),
            Route::Warp(input, _, Warping::General) => format!("{} → warp to {size}", input.source),
            Route::WarpInTiles { input, .. } => {
                format!("input{}, part by part → warp to {size}", steps_after(None, input).concat())
            }
            Route::Voxels(source, sampler, _) => format!("{source} → resample voxels to {}", show_sides(sampler.size)),
            Route::Convolve(source, stencil) => format!("{source} → convolve {}", show_size(stencil.size())),
            Route::ConvolveByColumns(source, _, size) => format!("{source} → convolve {} by columns", show_size(*size)),
            Route::Combine(terms, _) => format!("{} → combine", group(terms.iter())),
            Route::Pieces(pieces) => format!("{} → paste", group(pieces.iter().map(|(_, piece)| piece))),
            Route::Overlay(ground, patches) => {
                format!("{} → overlay", group(patches.iter().map(|(.., patch)| patch).chain([&**ground])))
            }
            Route::Gather(_, positions, gathering) => {
                let what = match gathering {
                    Gathering::Values(source, _) => format!("{source} → values"),
                    Gathering::Tiles { steps, .. } => format!("{} → values", steps.in_memory()),
                    Gathering::Sobel(source) => format!("{source} → Sobel"),
                    Gathering::Blur { inside, .. } => format!("{inside} → blur"),
                };
                format!("{what} at {} points", positions.len())
            }
            Route::Opaque(source, _) => format!("{source} → its own function"),
        };
        let has_parts = matches!(self.route, Route::Pieces(_) | Route::Overlay(..));
        let maps = if has_parts { String::new() } else { map_names(&self.maps) };
        write!(out, "{route} ({}){folded}{maps}", step(self.steps.head))
    }
}
