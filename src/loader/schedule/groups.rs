//! `groups`: each batch is groups of samples with one value, and has no value twice.

use super::cut::Cut;
use super::sampler::count_appearances;
use crate::array::Fault;
use crate::config::{self, Data, TooFew};
use crate::engine::DataError;
use crate::graph::{RandomKey, Rng, counted, hash_bytes};
use crate::loader::dataset::Dataset;
use crate::loader::selection::values_of;

pub struct Groups {
    /// The samples in a group.
    pub size: usize,
    /// A hash of each sample's value.
    pub values: Vec<u64>,
    /// The positions of the samples that are used, with those of one value together.
    members: Vec<u32>,
    /// How many of them each value has.
    lens: Vec<u32>,
    /// The groups in a global batch.
    in_batch: usize,
    /// In one pass over the samples.
    batches: usize,
    passes: usize,
    seed: u64,
}

/// Makes the first `count` entries of `row` differ from those of `taken`.
fn move_aside(row: &mut [u32], count: usize, taken: &[u32]) {
    let taken: rustc_hash::FxHashSet<u32> = taken.iter().copied().collect();
    let mut spare = count;
    for place in 0..count {
        while taken.contains(&row[place]) {
            row.swap(place, spare);
            spare += 1;
        }
    }
}

impl Groups {
    pub fn new(data: &Data, seed: u64, dataset: &Dataset, cut: Cut) -> Result<Option<Groups>, DataError> {
        let Some(config::Groups { by, size, too_few, .. }) = &data.groups else { return Ok(None) };
        let size = *size;
        let refuse = |message: String| Err(Fault::mismatch(message).into());
        if !cut.batch_size.is_multiple_of(size) {
            return refuse(format!(
                "groups of {size} do not fill a batch of {}; give a multiple of {size}",
                cut.batch_size
            ));
        }
        let numbers = (0..dataset.len()).map(|index| dataset.number(index));
        let values = values_of(&dataset.pipeline, dataset.source.as_ref(), numbers, by, "data.groups.by")?;
        let mut sorted: Vec<u32> = (0..dataset.len() as u32).collect();
        sorted.sort_by_key(|&position| values[position as usize]);
        let mut members = Vec::with_capacity(sorted.len());
        let mut lens = Vec::new();
        for alike in sorted.chunk_by(|&one, &other| values[one as usize] == values[other as usize]) {
            if alike.len() < size && *too_few == TooFew::Error {
                return refuse(format!(
                    "{}: its `{by}` has {}, which fill no group of {size}; lower `size`, or set `too few` to `repeat` \
                     or `skip`, in `data.groups`",
                    dataset.source.place(dataset.number(alike[0] as usize)),
                    counted(alike.len(), "sample")
                ));
            } else if alike.len() >= size || *too_few == TooFew::Repeat {
                members.extend(alike);
                lens.push(alike.len() as u32);
            }
        }
        let in_batch = cut.global_batch() / size;
        if lens.len() < in_batch {
            return refuse(format!(
                "a batch of {} on {} needs {in_batch} values of `{by}`, and {} can be used; lower the batch size, or \
                 raise `size` in `data.groups`",
                cut.batch_size,
                counted(cut.world_size, "rank"),
                lens.len()
            ));
        }
        let passes = data.repeats.map_or(1, |repeats| repeats.options().count);
        let mut groups = Groups { size, values, members, lens, in_batch, batches: 0, passes, seed };
        groups.batches = groups.most_batches();
        Ok(Some(groups))
    }

    /// How many groups each value can give to so many batches.
    fn offers(&self, batches: usize) -> impl Iterator<Item = usize> {
        self.lens.iter().map(move |&len| (len as usize / self.size).clamp(1, batches))
    }

    fn most_batches(&self) -> usize {
        let mut batches = self.members.len();
        loop {
            match self.offers(batches).sum::<usize>() / self.in_batch {
                filled if filled >= batches => return batches,
                filled => batches = filled,
            }
        }
    }

    pub fn len(&self) -> usize {
        (self.batches * self.in_batch * self.size).saturating_mul(self.passes)
    }

    /// How many groups each value gives. Those that fill no batch are left out at random.
    fn draw_counts(&self, rng: &mut Rng) -> Vec<usize> {
        let mut offered: usize = self.offers(self.batches).sum();
        let mut wanted = self.batches * self.in_batch;
        let mut is_taken = |_: &usize| {
            let is_taken = rng.below(offered) < wanted;
            offered -= 1;
            wanted -= usize::from(is_taken);
            is_taken
        };
        self.offers(self.batches).map(|offer| (0..offer).filter(&mut is_taken).count()).collect()
    }

    /// The values come in a random order, and their groups are dealt to the batches: each round of dealing gives every
    /// batch one group, in an order of its own.
    fn deal(&self, order: &mut [usize], rng: &mut Rng) {
        let counts = self.draw_counts(rng);
        let starts: Vec<u32> = self.lens.iter().scan(0, |end, &len| Some(std::mem::replace(end, *end + len))).collect();
        let mut row: Vec<u32> = (0..self.batches as u32).collect();
        rng.shuffle(&mut row);
        let mut dealt = 0;
        for value in rng.permutation(self.lens.len()) {
            let mut own = self.members[starts[value] as usize..][..self.lens[value] as usize].to_vec();
            rng.shuffle(&mut own);
            let mut own = own.into_iter().cycle();
            for given in 0..counts[value] {
                let [round, place] = [dealt / self.batches, dealt % self.batches];
                if place == 0 && round > 0 {
                    let taken = row[self.batches - given..].to_vec();
                    rng.shuffle(&mut row);
                    move_aside(&mut row, counts[value] - given, &taken);
                }
                let group = &mut order[(row[place] as usize * self.in_batch + round) * self.size..][..self.size];
                group.iter_mut().zip(&mut own).for_each(|(slot, position)| *slot = position as usize);
                dealt += 1;
            }
        }
    }

    pub fn order(&self, epoch: u64, round: usize) -> Vec<usize> {
        let step = hash_bytes(b"data.groups");
        let mut rng = RandomKey { seed: self.seed, epoch, index: round as u64, step, view: 0 }.generator();
        let mut order = vec![0; self.len()];
        order.chunks_mut(self.len() / self.passes).for_each(|pass| self.deal(pass, &mut rng));
        count_appearances(&mut order, self.values.len(), round);
        order
    }
}
