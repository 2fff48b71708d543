//! How a volume follows a move: by one more stage of its resampling, wherever that keeps the meaning.

use super::grid::{Grid, Move, Volume};
use super::parts::{Resampling, Solid};
use super::sampler::Sampling;
use super::stage::Stage;
use crate::array::Cuboid;
use crate::plan::field::value::Raster;
use crate::plan::image::filter::Interpolation;
use std::sync::Arc;

impl Solid {
    fn after(&self, stage: Stage, size: [usize; 3], sampling: Sampling, picks: bool, blends: bool) -> Solid {
        let anew = |source: &Solid, window: Cuboid, stage: Stage| {
            let stages = vec![Stage { from: window.size, ..stage }];
            Resampling { source: source.clone(), window, stages, size, sampling, blends, picks }.solid()
        };
        match self.resampling() {
            Some(earlier) if earlier.sampling == Sampling::Exact && sampling != Sampling::Exact => {
                if let Some((window, back)) = earlier.as_window(&stage) {
                    return anew(&earlier.source, window, Stage { back: stage.back.then(back), ..stage });
                }
            }
            Some(earlier) if sampling == Sampling::Exact || (sampling == earlier.sampling && !picks) => {
                let stages = [&earlier.stages[..], &[stage]].concat();
                let joined = Resampling { stages, size, ..earlier.clone() }.solid();
                // A profile then names the turn, and not the crop after it.
                if let Some(step) = self.image.origin.get().filter(|_| earlier.sampling != Sampling::Exact) {
                    _ = joined.image.origin.set(step.clone());
                }
                return joined;
            }
            _ => {}
        }
        anew(self, Cuboid::whole(self.size), stage)
    }
}

impl Raster {
    pub fn grid(&self) -> Option<Grid> {
        self.volume.as_ref().map(|volume| volume.grid)
    }

    pub fn solid(&self) -> Option<Solid> {
        Some(Solid { image: self.image.clone(), size: self.grid()?.size })
    }

    /// For a volume. Unless it `blends`, a fill never mixes with the voxels beside it.
    pub fn follow(&mut self, one: &Move, blends: bool) {
        let Some(solid) = self.solid() else { return };
        let fill = self.outside(&one.fill).iter().cycle().take(self.image.channels()).copied().collect();
        let stage = Stage { shifts: one.shifts, back: one.back, from: one.from.size, border: one.border, fill };
        let sampling = match self.interpolation.unwrap_or(one.interpolation) {
            _ if stage.is_exact() => Sampling::Exact,
            _ if one.picks => Sampling::Nearest,
            Interpolation::Nearest => Sampling::Nearest,
            Interpolation::Smooth => Sampling::Smooth,
            _ => Sampling::Trilinear,
        };
        self.image = solid.after(stage, one.to.size, sampling, one.picks, blends).image;
        let earlier = self.volume.as_ref().and_then(|volume| volume.moves.as_deref());
        let moves = earlier.map(|moves| [moves, std::slice::from_ref(one)].concat());
        self.volume = Some(Arc::new(Volume { grid: one.to, moves }));
    }
}
