//! `by aspect`: an order's samples, cut into batches that each come from one bucket.

use super::cut::{Cut, GlobalBatches};
use crate::array::Fault;
use crate::config::variables::buckets::{mismatch, nearest};
use crate::engine::{DataError, Sample};
use crate::graph::{counted, show_size};
use crate::loader::dataset::{Dataset, PartOfMix};
use crate::loader::mix::in_part;

/// A listed size may be that of a rescaled copy, whose ratio differs by rounding.
const TOLERANCE: f64 = 1.05;

pub struct Buckets {
    shapes: Vec<[usize; 2]>,
    /// Each sample's.
    pub of_sample: Vec<u16>,
    /// How many samples each has.
    lens: Vec<usize>,
    parts: Vec<PartOfMix>,
}

/// Places in an epoch's order.
type Places = Vec<usize>;

impl Buckets {
    pub fn new(shapes: &[[usize; 2]], dataset: &Dataset) -> Result<Buckets, DataError> {
        let of_part = |part: &PartOfMix| part.dataset.sizes().map_err(|error| in_part(&part.name, error));
        let sizes = match &dataset.parts[..] {
            [] => vec![dataset.sizes()?],
            parts => parts.iter().map(of_part).collect::<Result<_, _>>()?,
        };
        let bucket = |size: &[u32; 2]| match size.contains(&0) {
            true => u16::MAX,
            false => nearest(shapes, size.map(|side| side as usize)) as u16,
        };
        let mut of_sample: Vec<u16> = sizes.iter().flat_map(|sizes| sizes.iter()).map(bucket).collect();
        let mut lens = vec![0; shapes.len()];
        of_sample.iter().filter(|&&bucket| bucket != u16::MAX).for_each(|&bucket| lens[usize::from(bucket)] += 1);
        // What cannot be read is skipped or replaced there.
        let fullest = (0..lens.len()).max_by_key(|&bucket| lens[bucket]).unwrap_or(0);
        for bucket in of_sample.iter_mut().filter(|bucket| **bucket == u16::MAX) {
            *bucket = fullest as u16;
            lens[fullest] += 1;
        }
        Ok(Buckets { shapes: shapes.to_vec(), of_sample, lens, parts: dataset.parts.clone() })
    }

    pub fn of(&self, index: usize) -> usize {
        self.of_sample[index % self.of_sample.len()].into()
    }

    /// Refuses a picture that was put into the wrong bucket.
    pub fn check(&self, index: usize, size: [usize; 2]) -> Result<(), Fault> {
        let given = self.shapes[self.of(index)];
        if suits(&self.shapes, given, size) {
            return Ok(());
        }
        Err(Fault::mismatch(format!(
            "it is {} when upright, and its listed size put it into the bucket {}; correct the columns `height` and \
             `width` or rename them, or run `augspec index` again",
            show_size(size),
            show_size(given)
        )))
    }

    /// What to warn of, if `drop last` leaves whole buckets out of every epoch.
    pub fn never_filled(&self, batch: usize) -> Option<String> {
        let is_short = |bucket: &usize| (1..batch).contains(&self.lens[*bucket]);
        let first = (0..self.lens.len()).find(is_short)?;
        let samples = (0..self.lens.len()).filter(is_short).map(|bucket| self.lens[bucket]).sum();
        Some(format!(
            "`drop last` leaves out {} in buckets that fill no batch of {batch}, such as {}; turn it off, or use fewer \
             shapes",
            counted(samples, "sample"),
            show_size(self.shapes[first])
        ))
    }

    /// A number of batches that any order of so many samples can be brought to. Trainers ask for it only once.
    pub fn lasting_count(&self, samples: usize, cut: Cut) -> usize {
        let batch = cut.global_batch();
        let used = self.lens.iter().filter(|&&len| len > 0).count().min(samples);
        let slack = used.saturating_mul(batch - 1);
        if cut.drop_last {
            samples.saturating_sub(slack).div_ceil(batch)
        } else {
            samples.saturating_add(slack) / batch
        }
    }

    /// Spreads each part of a mix evenly over a bucket, so that its batches all have the shares that it has.
    fn spread_parts(&self, order: &[usize], places: &mut Places) {
        let part = |place: usize| PartOfMix::place_of(&self.parts, order[place] % self.of_sample.len());
        let mut counts = vec![0u64; self.parts.len()];
        places.iter().for_each(|&place| counts[part(place)] += 1);
        let mut seen = vec![0u64; self.parts.len()];
        let mut progress = |place: usize| {
            seen[part(place)] += 1;
            ((2 * seen[part(place)] - 1) << 30) / counts[part(place)]
        };
        let mut keyed: Vec<(u32, u32)> = places.iter().map(|&place| (progress(place) as u32, place as u32)).collect();
        keyed.sort_unstable();
        *places = keyed.into_iter().map(|(_, place)| place as usize).collect();
    }

    /// A batch comes when the order has reached its middle sample, so the buckets take turns and shards are read in
    /// order. With a `count`, there are so many.
    pub fn apply(&self, order: &[usize], cut: Cut, count: Option<usize>) -> GlobalBatches {
        let mut runs: Vec<Places> = self.lens.iter().map(|&len| Vec::with_capacity(len.min(order.len()))).collect();
        order.iter().enumerate().for_each(|(place, &index)| runs[self.of(index)].push(place));
        if self.parts.len() > 1 {
            runs.iter_mut().for_each(|run| self.spread_parts(order, run));
        }
        let mut turns = Vec::new();
        for run in &runs {
            let plain = run.chunks(cut.global_batch()).map(|batch| (batch[batch.len() / 2], batch.len()));
            turns.extend(plain.take(cut.batches_on(run.len(), 0)));
        }
        let cut_runs: Vec<GlobalBatches> = runs.into_iter().map(|run| cut.apply(run)).collect();
        let all = cut_runs.iter().flat_map(GlobalBatches::iter).zip(turns);
        let mut batches: Vec<Planned> = all.map(|(places, (turn, len))| Planned { places, turn, len }).collect();
        if let Some(count) = count {
            halve_until(&mut batches, count);
        }
        batches.sort_by_key(|batch| batch.turn);
        batches.truncate(count.unwrap_or(usize::MAX));
        let indices = |batch: Planned| {
            let mut indices: Vec<usize> = batch.places.iter().map(|&place| order[place]).collect();
            indices.sort_by_key(|index| PartOfMix::place_of(&self.parts, index % self.of_sample.len()));
            indices
        };
        GlobalBatches::of(batches.into_iter().map(indices), order.len())
    }
}

/// A batch. Its `turn` and its `len` are as on one rank, so that batches come in one order on any number of them.
#[derive(Clone, Copy)]
struct Planned<'a> {
    places: &'a [usize],
    turn: usize,
    len: usize,
}

/// Cuts the longest batches in two.
fn halve_until(batches: &mut Vec<Planned>, count: usize) {
    while batches.len() < count && batches.iter().any(|batch| batch.len > 1) {
        batches.sort_by_key(|batch| std::cmp::Reverse(batch.len));
        let longest = batches.iter().take_while(|batch| batch.len == batches[0].len).count();
        for place in 0..longest.min(count - batches.len()) {
            let Planned { places, turn, len } = batches[place];
            let (first, second) = places.split_at(places.len() / 2);
            batches[place] = Planned { places: first, turn, len: len / 2 };
            batches.push(Planned { places: second, turn, len: len - len / 2 });
        }
    }
}

/// For a batch that a caller has formed: the bucket of its first picture, which must suit the others.
pub fn shared_by<'a, 's: 'a>(
    shapes: &[[usize; 2]],
    pictures: impl Iterator<Item = (&'a Sample<'s>, [usize; 2])>,
) -> Result<Option<usize>, DataError> {
    let mut shared = None;
    for (sample, size) in pictures.filter(|_| !shapes.is_empty()) {
        let given = shapes[*shared.get_or_insert(nearest(shapes, size))];
        if !suits(shapes, given, size) {
            let message = format!(
                "it is {}, and its batch has the bucket {}; let a loader or `Dataset.sampler()` form the batches, or \
                 give each batch pictures of one bucket",
                show_size(size),
                show_size(given)
            );
            return Err(sample.error(None, Fault::usage(message)));
        }
    }
    Ok(shared)
}

fn suits(shapes: &[[usize; 2]], given: [usize; 2], size: [usize; 2]) -> bool {
    size.contains(&0) || mismatch(given, size) <= TOLERANCE * mismatch(shapes[nearest(shapes, size)], size)
}
