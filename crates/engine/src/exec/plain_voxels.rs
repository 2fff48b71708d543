//! A volume's geometry for the plain executor: each voxel through every stage, in float64, with nothing merged.

use super::render::Rendered;
use crate::array::Cuboid;
use crate::graph::limits;
use crate::kernels::sample::voxel_places::TIE;
use crate::kernels::sample::warp::Border;
use crate::kernels::simd::Isa;
use crate::plan::volume::affine::{Point, bounds_of};
use crate::plan::volume::shifts::Nodes;
use crate::plan::volume::{Sampler, Sampling};

/// The place in the first stage's input, or else the stage whose fill shows.
fn source_of(sampler: &Sampler, nodes: &[Option<Nodes>], mut at: Point) -> Result<Point, usize> {
    for (number, stage) in sampler.stages.iter().enumerate().rev() {
        if let Some((nodes, (_, is_undone))) = nodes[number].as_ref().zip(stage.shifts) {
            at = nodes.moved(at, is_undone);
        }
        at = stage.back.point(at);
        for (at, side) in at.iter_mut().zip(stage.from) {
            let last = (side - 1) as f64;
            let period = (2.0 * last).max(1.0);
            let is_inside = (-0.5..last + 0.5).contains(&(*at + f64::from(TIE)));
            match stage.border {
                Border::Mirror => *at = at.rem_euclid(period).min((-*at).rem_euclid(period)).min(last),
                Border::Edge => *at = at.clamp(0.0, last),
                _ if number == 0 && !sampler.clamps => {}
                _ if !is_inside => return Err(number),
                _ if number == 0 => *at = at.clamp(0.0, last),
                _ => {}
            }
        }
    }
    Ok(at)
}

/// The voxels around a place, the nearest first, each with its weight. `None` lies outside.
fn neighbours(sampler: &Sampler, at: Point) -> Vec<(Option<[usize; 3]>, f64)> {
    let voxel = |at: Point| {
        let is_inside = (0..3).all(|axis| (0.0..sampler.stages[0].from[axis] as f64).contains(&at[axis]));
        is_inside.then(|| at.map(|at| at as usize))
    };
    let mut found = vec![(voxel(at.map(|at| (at + 0.5 + f64::from(TIE)).floor())), 0.0)];
    for corner in 0..8 {
        let place = [0, 1, 2].map(|axis| at[axis].floor() + f64::from(corner & (4 >> axis) != 0));
        let weight: f64 = (0..3).map(|axis| 1.0 - (at[axis] - place[axis]).abs()).product();
        found.extend((weight > 0.0).then(|| (voxel(place), weight)));
    }
    found
}

/// `values` are those of the primitive's input.
pub fn resample(sampler: &Sampler, values: &[f64], channels: usize) -> Rendered<Vec<f64>> {
    let sizes_after = sampler.stages.iter().skip(1).map(|stage| stage.from).chain([sampler.size]);
    let mut nodes = Vec::new();
    for (stage, size) in sampler.stages.iter().zip(sizes_after) {
        let made = stage.shifts.map(|(shifts, _)| {
            let bounds = bounds_of(Cuboid::whole(size)).map(|[low, high]| [low - 1.0, high + 1.0]);
            shifts.nodes(Isa::available()[0], shifts.around(bounds), |factors| limits::IMAGE.admit(factors))
        });
        nodes.push(made.transpose()?);
    }
    let fills: Vec<Vec<f64>> =
        sampler.stages.iter().map(|stage| stage.fill.iter().map(|&fill| fill.into()).collect()).collect();
    let (held, corner) = sampler.held;
    let voxel = |place: Option<[usize; 3]>| {
        let Some(place) = place else { return &fills[0][..] };
        let [z, y, x] = [0, 1, 2].map(|axis| place[axis] + corner[axis] - sampler.read.corner[axis]);
        &values[((z * held[1] + y) * held[2] + x) * channels..][..channels]
    };
    let [_, height, width] = sampler.size;
    let mut result = Vec::new();
    for i in 0..sampler.size.iter().product() {
        let at = [i / width / height, i / width % height, i % width].map(|at| at as f64);
        let around = match source_of(sampler, &nodes, at) {
            Ok(at) => neighbours(sampler, at),
            Err(stage) => {
                result.extend(&fills[stage]);
                continue;
            }
        };
        let weight_of =
            |id: &[f64]| around.iter().filter(|(place, _)| voxel(*place) == id).map(|(_, weight)| weight).sum::<f64>();
        let heavier = |best: _, id: _| if weight_of(id) > weight_of(best) + f64::from(TIE) { id } else { best };
        // As in a warp, a fill of NaN marks only what has more than a rounding error outside.
        let counts = |&&(place, weight): &&(Option<_>, f64)| weight > if place.is_none() { 1e-6 } else { 0.0 };
        let blend =
            |channel| around.iter().filter(counts).map(|&(place, weight)| weight * voxel(place)[channel]).sum::<f64>();
        match sampler.sampling {
            Sampling::Exact | Sampling::Nearest => result.extend(voxel(around[0].0)),
            Sampling::Smooth => {
                result.extend(around.iter().map(|(place, _)| voxel(*place)).fold(voxel(around[0].0), heavier))
            }
            Sampling::Trilinear => result.extend((0..channels).map(|channel: usize| blend(channel))),
        }
    }
    Ok(result)
}
