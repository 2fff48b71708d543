//! What a dataset's samples take from remote stores. Each part of a mix has a store of its own.

use super::dataset::Dataset;
use crate::array::{Fault, Region, within_memory};
use crate::engine::interrupt;
use crate::engine::timing::{self, Timer};
use crate::store::interface::{Extent, Part};
use crate::store::{Lease, Stores};

fn guard_all<T, E: From<Fault>>(datasets: &[&Dataset], work: &mut dyn FnMut() -> Result<T, E>) -> Result<T, E> {
    match datasets {
        [] => work(),
        [first, rest @ ..] => first.store().guard(|| guard_all(rest, work)),
    }
}

impl Dataset {
    pub fn store(&self) -> &Stores {
        &self.pipeline.settings().store
    }

    /// The parts of a mix, or else itself.
    pub fn leaves(&self) -> impl Iterator<Item = &Dataset> {
        self.parts.iter().map(|part| part.dataset.as_ref()).chain(self.parts.is_empty().then_some(self))
    }

    /// As `Stores::guard`, for work on any of its samples.
    pub fn guard<T, E: From<Fault>>(&self, mut work: impl FnMut() -> Result<T, E>) -> Result<T, E> {
        guard_all(&self.leaves().collect::<Vec<_>>(), &mut work)
    }

    /// For each leaf, what reading its own among these samples takes from its store.
    pub fn extents(&self, indices: &[usize]) -> Vec<Vec<Extent>> {
        let of_leaf = |leaf: &Dataset| {
            let first = if self.parts.is_empty() { 0 } else { leaf.first };
            let own = indices.iter().filter_map(|index| index.checked_sub(first)).filter(|&index| index < leaf.len());
            if leaf.is_remote { leaf.own_extents(own.collect()) } else { Vec::new() }
        };
        self.leaves().map(of_leaf).collect()
    }

    fn own_extents(&self, mut indices: Vec<usize>) -> Vec<Extent> {
        indices.retain(|&index| !self.is_cached(self.picture(index)));
        let mut extents = self.source.extents(&indices.iter().map(|&index| self.number(index)).collect::<Vec<_>>());
        // A picture that is read whole would be decoded here only to find that it has no tiles.
        let has_part = |wanted| extents.iter().any(|extent| extent.part == wanted);
        let has_tiles = self.windows.is_some() && has_part(Part::Start) && !has_part(Part::Whole);
        if let Some(Ok(_starts)) = has_tiles.then(|| self.store().fetch(extents.clone())) {
            indices.sort_unstable();
            for windows in indices.chunk_by(|&one, &other| self.picture(one) == self.picture(other)) {
                extents.extend(self.tiles_under(windows).unwrap_or_default());
            }
        }
        extents
    }

    /// For windows of one picture. Whatever is wrong with it is told when it is read in earnest.
    fn tiles_under(&self, windows: &[usize]) -> Option<Vec<Extent>> {
        let whole = within_memory(|| self.source.read(self.number(windows[0]), windows[0] as u64)).ok()?;
        let graph = self.pipeline.graph();
        let canvas = whole.extent(&graph.inputs).filter(|_| !graph.has_volumes())?;
        let mut tiles = Vec::new();
        for &index in windows {
            let Region { corner, size } = self.windows.as_ref()?.window(index, canvas).ok()?.in_plane();
            for (name, array) in &whole.fields {
                let scale = self.pipeline.graph().inputs.get(name).map_or(1, |field| field.scale);
                let scaled = Region { corner: corner.map(|at| at * scale), size: size.map(|side| side * scale) };
                for (file, ranges) in array.deferred_at(0).into_iter().flat_map(|picture| picture.stored(scaled)) {
                    tiles.extend(ranges.into_iter().map(|range| Extent::range(file, range)));
                }
            }
        }
        Some(tiles)
    }

    /// If the samples at these indices are remote, waits until they are in memory. They stay while the leases live.
    pub fn fetch(&self, indices: &[usize]) -> Result<Vec<Lease>, Fault> {
        if !self.is_remote {
            return Ok(Vec::new());
        }
        let _timer = Timer::start(timing::Part::Fetch);
        self.guard(|| self.leaves().zip(self.extents(indices)).map(|(leaf, own)| leaf.store().fetch(own)).collect())
    }

    /// Works out now what a state needs of remote data, so that one can be saved during an outage.
    pub fn settle_identity(&self) -> Result<(), Fault> {
        self.guard(|| {
            self.leaves().filter(|leaf| leaf.store().is_remote(&leaf.input)).for_each(|leaf| _ = leaf.identity());
            interrupt::poll()
        })
    }
}
