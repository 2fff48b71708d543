//! Which images are computed once and kept, and for how long.

use super::fuse::fuse;
use super::switches::{Rewrite, Rewrites};
use crate::plan::image::selection::Selection;
use crate::plan::image::{Image, Storage};
use rustc_hash::{FxHashMap, FxHashSet};

/// Maps over memory up to this many are cheaper to repeat than to store.
const CHEAP_MAPS: usize = 3;

/// Whether a sample's own passes make it, and not an earlier stage.
pub fn is_made_in_passes(image: &Image) -> bool {
    matches!(image.storage(), Storage::Computed | Storage::Whole)
}

/// Images are known by their identities. A reader is an output or a kept image.
#[derive(Default)]
pub struct Liveness {
    /// For each kept image, how many of its readers are still to come.
    readers_left: FxHashMap<usize, usize>,
    /// For each reader that is still to come, the kept images that its passes read.
    reads: FxHashMap<usize, Vec<usize>>,
}

impl Liveness {
    pub fn of<'a>(outputs: impl Iterator<Item = &'a Image> + Clone, rewrites: Rewrites) -> Liveness {
        let mut liveness = Liveness::default();
        let mut kept = Vec::new();
        let mut seen = FxHashSet::default();
        outputs.clone().for_each(|output| liveness.visit(output, rewrites, &mut seen, &mut kept));
        if kept.is_empty() {
            return liveness;
        }
        for output in outputs {
            // An output is written at a time of its own, so one that is also kept stays to the end.
            match liveness.readers_left.get_mut(&output.identity()) {
                Some(left) => *left += 1,
                None => kept.push(output),
            }
        }
        for reader in kept {
            let mut found = Vec::new();
            reader.for_each_input(|input| liveness.find_kept(input, &mut found));
            found.iter().for_each(|identity| *liveness.readers_left.entry(*identity).or_default() += 1);
            liveness.reads.insert(reader.identity(), found);
        }
        liveness
    }

    fn visit<'a>(
        &mut self,
        image: &'a Image,
        rewrites: Rewrites,
        seen: &mut FxHashSet<usize>,
        kept: &mut Vec<&'a Image>,
    ) {
        if !is_made_in_passes(image) || self.keeps(image) {
            return;
        }
        let is_worth_it = if seen.insert(image.identity()) {
            image.for_each_input(|input| self.visit(input, rewrites, seen, kept));
            !rewrites.allow(Rewrite::FusePasses)
        } else {
            let folded = fuse(image, Selection::whole(image.size()), |other| self.keeps(other));
            let is_at_hand =
                self.keeps(folded.head) || matches!(folded.head.storage(), Storage::Memory | Storage::Tiles);
            (!is_at_hand || folded.maps.len() > CHEAP_MAPS) && rewrites.allow(Rewrite::KeepShared)
        };
        if is_worth_it {
            self.readers_left.insert(image.identity(), 0);
            kept.push(image);
        }
    }

    fn find_kept(&self, image: &Image, found: &mut Vec<usize>) {
        if self.keeps(image) {
            found.push(image.identity());
        } else if is_made_in_passes(image) {
            image.for_each_input(|input| self.find_kept(input, found));
        }
    }

    pub fn keeps(&self, image: &Image) -> bool {
        self.readers_left.contains_key(&image.identity())
    }

    /// Notes that `reader` has what it needs, and gives the kept images that nothing will ask for again.
    pub fn serve(&mut self, reader: &Image) -> Vec<usize> {
        let mut read = self.reads.remove(&reader.identity()).unwrap_or_default();
        read.retain(|identity| {
            self.readers_left.get_mut(identity).is_some_and(|left| {
                *left -= 1;
                *left == 0
            })
        });
        read
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::view::Shape;

    #[test]
    fn a_shared_image_goes_after_its_last_reader() {
        let blurred = Image::noise(Shape::new([8, 8], 1), 0, false).blur(&[0.25, 0.5, 0.25]);
        let outputs = [blurred.window([0, 0], [4, 4]), blurred.window([4, 4], [4, 4])];
        let mut liveness = Liveness::of(outputs.iter(), Rewrites::ALL);
        assert!(liveness.keeps(&blurred) && !liveness.keeps(&outputs[0]));
        assert_eq!(outputs.each_ref().map(|output| liveness.serve(output)), [vec![], vec![blurred.identity()]]);
    }
}
