//! Which samples make which batch: a pure function of the position, decided before anything is read.
//!
//! Samplers, groups or a mix give an epoch's order. That is cut into global batches, as one run or bucket by bucket,
//! and the ranks share each of those.

pub mod buckets;
pub mod cut;
mod groups;
mod mix;
pub mod ranks;
pub mod sampler;
mod stream;

use crate::array::Fault;
use crate::config::variables::choices::Choice;
use crate::config::{Data, UnevenRanks};
use crate::engine::DataError;
use crate::graph::{counted, hash_bytes, limits};
use crate::loader::dataset::Dataset;
use crate::pipeline::Pipeline;
use buckets::Buckets;
use cut::{Cut, GlobalBatches};
use groups::Groups;
use mix::Mix;
use sampler::Samplers;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Mutex};
use stream::{BufferedOrder, Stream};

/// In an epoch whose order is streamed. Indices must not overflow.
const MOST_STREAMED: usize = usize::MAX >> 16;

/// The place of a batch in an endless run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub epoch: u64,
    pub batch: usize,
    /// A trainer may go through the data several times in one of its epochs. Each round has its own order and draws.
    #[serde(default, skip_serializing_if = "is_first")]
    pub round: usize,
}

pub fn is_first(round: &usize) -> bool {
    *round == 0
}

impl Position {
    pub fn start_of(epoch: u64) -> Position {
        Position { epoch, batch: 0, round: 0 }
    }

    pub fn next_epoch(self) -> Position {
        Position::start_of(self.epoch.wrapping_add(1))
    }
}

/// Which samples an epoch has, and in which order.
enum Order {
    Sampled(Samplers),
    Grouped(Groups),
    Mixed(Mix),
}

impl Order {
    fn len(&self) -> usize {
        match self {
            Order::Sampled(samplers) => samplers.len,
            Order::Grouped(groups) => groups.len(),
            Order::Mixed(mix) => mix.len(),
        }
    }

    /// Whether every epoch has the same samples.
    fn is_steady(&self) -> bool {
        match self {
            Order::Sampled(samplers) => samplers.is_steady(),
            Order::Grouped(_) => false,
            Order::Mixed(mix) => mix.is_steady(),
        }
    }

    fn streamed(&self, epoch: u64, round: usize) -> Option<BufferedOrder> {
        if let Order::Sampled(samplers) = self { samplers.streamed(epoch, round) } else { None }
    }

    fn of(&self, epoch: u64, round: usize) -> Vec<usize> {
        match self {
            Order::Sampled(samplers) => samplers.order(epoch, round),
            Order::Grouped(groups) => groups.order(epoch, round),
            Order::Mixed(mix) => mix.order(epoch, round),
        }
    }
}

/// An epoch, a round in it, and the world size that its batches are cut for.
type Round = (u64, usize, usize);

type CutRound = (Round, EpochOrder);

/// One rank's part of a global batch.
#[derive(Clone, Default)]
pub struct Share {
    pub indices: Vec<usize>,
    pub choice: Choice,
}

/// The batches of one round.
#[derive(Clone)]
pub enum EpochOrder {
    Listed(Arc<GlobalBatches>),
    /// This rank's, worked out as they are needed.
    Streamed(Arc<Stream<Share>>),
}

#[derive(Clone)]
pub struct Schedule {
    order: Arc<Order>,
    buckets: Option<Arc<Buckets>>,
    pub cut: Cut,
    pub rank: usize,
    /// The global batches in an epoch.
    count: usize,
    /// Those in which this rank has a share.
    own_count: usize,
    /// One that other ranks began. It is finished as it was cut for them.
    resumed: Option<Round>,
    /// So that a loader which starts again need not work it out again.
    latest: Arc<Mutex<Option<CutRound>>>,
}

impl Schedule {
    /// Refuses a schedule in which no rank has a batch. `data` may differ from the pipeline's.
    pub fn of(
        pipeline: &Pipeline,
        data: &Data,
        dataset: &Dataset,
        batch_size: usize,
        [rank, world_size]: [usize; 2],
    ) -> Result<Schedule, DataError> {
        let seed = pipeline.config().seed;
        let shapes = &pipeline.engine().loaded.choices.shapes;
        let has_buckets = !shapes.is_empty();
        // The few built-in scenes are to be seen, though they fill no bucket.
        let drop_last = data.drop_last && !(has_buckets && dataset.is_built_in);
        let cut = Cut { batch_size, world_size, drop_last, uneven_ranks: data.uneven_ranks };
        let groups = if dataset.is_built_in { None } else { Groups::new(data, seed, dataset, cut)? };
        let order = match groups {
            Some(groups) => Order::Grouped(groups),
            None if dataset.parts.is_empty() => Order::Sampled(Samplers::new(data, seed, dataset)),
            None => Order::Mixed(Mix::new(&dataset.parts, cut, has_buckets)?),
        };
        let samples = order.len();
        if has_buckets || order.streamed(0, 0).is_none() || samples > MOST_STREAMED {
            limits::admit_samples(samples).map_err(|fault| fault.within("`repeats`"))?;
        }
        let mut schedule = Schedule::new(order, cut, rank);
        if has_buckets {
            let buckets = Buckets::new(shapes, dataset)?;
            if let Some(warning) = buckets.never_filled(cut.global_batch()).filter(|_| drop_last) {
                pipeline.notices().post("buckets that fill no batch", || warning);
            }
            schedule.use_buckets(buckets);
        }
        if schedule.count == 0 {
            let samples = counted(samples.max(dataset.parts.first().map_or(0, |part| part.dataset.len())), "sample");
            let ranks = counted(world_size, "rank");
            let from = if has_buckets { " from one bucket" } else { "" };
            let fix = "lower the batch size, or turn off `drop last` and `uneven ranks: drop`";
            return Err(Fault::usage(format!("{samples} on {ranks} fill no batch of {batch_size}{from}; {fix}")).into());
        }
        Ok(schedule)
    }

    fn new(order: Order, cut: Cut, rank: usize) -> Schedule {
        let [count, own_count] = [0, rank].map(|rank| cut.batches_on(order.len(), rank));
        let order = Arc::new(order);
        Schedule { order, buckets: None, cut, rank, count, own_count, resumed: None, latest: Arc::default() }
    }

    /// Each sample once, in order, whatever the config says.
    pub fn in_turn(dataset: &Dataset, batch_size: usize) -> Schedule {
        let cut = Cut { batch_size, world_size: 1, drop_last: false, uneven_ranks: UnevenRanks::default() };
        Schedule::new(Order::Sampled(Samplers::new(&Data::default(), 0, dataset)), cut, 0)
    }

    /// For a caller that forms the batches itself, and says when an epoch ends.
    pub fn of_caller(dataset: &Dataset) -> Schedule {
        Schedule { count: usize::MAX, own_count: usize::MAX, ..Schedule::in_turn(dataset, 1) }
    }

    pub fn is_callers(&self) -> bool {
        self.count == usize::MAX
    }

    fn use_buckets(&mut self, buckets: Buckets) {
        self.count = buckets.lasting_count(self.order.len(), self.cut);
        self.own_count = self.count;
        self.buckets = Some(Arc::new(buckets));
        if self.order.is_steady() {
            let first = self.global_batches(0, 0);
            self.count = first.iter().len();
            self.own_count = first.iter().filter(|batch| !self.cut.share(batch, self.rank, 1).is_empty()).count();
        }
    }

    /// The positions in an epoch. With buckets under `uneven ranks: keep`, this rank may have nothing at some.
    pub fn batches(&self) -> usize {
        if self.buckets.is_some() { self.count } else { self.own_count }
    }

    /// How many batches this rank gets in an epoch.
    pub fn own_batches(&self) -> usize {
        self.own_count
    }

    /// The samples in an epoch, on all ranks together.
    pub fn samples(&self) -> usize {
        if self.buckets.is_some() { self.order.len() } else { self.start_of(self.count) }
    }

    /// Where a global batch begins in an order that is cut as one run.
    fn start_of(&self, batch: usize) -> usize {
        self.cut.start_of(self.order.len(), batch)
    }

    /// Whether the ranks wait for each other, so that none may lose a batch.
    pub fn keeps_step(&self) -> bool {
        self.cut.world_size > 1 && self.cut.uneven_ranks != UnevenRanks::Keep
    }

    /// Whether `uneven ranks: pad` would give other batches.
    pub fn differs_from_padded(&self) -> bool {
        let padded = Cut { uneven_ranks: UnevenRanks::Pad, ..self.cut };
        let samples = self.order.len();
        self.cut.uneven_ranks == UnevenRanks::Shorten
            && self.samples() != padded.start_of(samples, padded.batches_on(samples, 0))
    }

    /// What the order depends on, beside the config and the dataset's identity.
    pub fn digest(&self) -> Option<u64> {
        match (self.order.as_ref(), &self.buckets) {
            (Order::Grouped(groups), _) => Some(hash_bytes(bytemuck::cast_slice(&groups.values))),
            (_, buckets) => buckets.as_ref().map(|buckets| hash_bytes(bytemuck::cast_slice(&buckets.of_sample))),
        }
    }

    /// Whether there are buckets or groups.
    pub fn has_kinds(&self) -> bool {
        self.buckets.is_some() || matches!(*self.order, Order::Grouped(_))
    }

    /// Whether one sample can stand in for another: they have one bucket, or one group's value.
    pub fn are_alike(&self, one: usize, other: usize) -> bool {
        match (self.order.as_ref(), &self.buckets) {
            (Order::Grouped(groups), _) => groups.values[one] == groups.values[other],
            (_, buckets) => buckets.as_ref().is_none_or(|buckets| buckets.of(one) == buckets.of(other)),
        }
    }

    /// Refuses a picture that was put into the wrong bucket.
    pub fn check_size(&self, index: usize, size: impl FnOnce() -> Option<[usize; 2]>) -> Result<(), Fault> {
        self.buckets.as_ref().map_or(Ok(()), |buckets| buckets.check(index, size().unwrap_or_default()))
    }

    /// Takes over at `position` from `saved`, which has the same global batch size. `false` if it cannot.
    pub fn take_over(&mut self, saved: &Schedule, Position { epoch, round, batch }: Position) -> bool {
        self.resumed = None;
        if batch == 0 || saved.cut.world_size == self.cut.world_size {
            return true;
        }
        if self.buckets.is_none() && matches!(*self.order, Order::Sampled(_)) {
            return saved.start_of(batch) == self.start_of(batch);
        }
        self.resumed = Some((epoch, round, saved.cut.world_size));
        saved.count == self.count
    }

    /// How that round's batches are cut.
    pub fn cut_in(&self, epoch: u64, round: usize) -> Cut {
        let resumed = self.resumed.filter(|&(its_epoch, its_round, _)| (its_epoch, its_round) == (epoch, round));
        let for_others =
            |(.., world_size): Round| Cut { batch_size: self.cut.global_batch() / world_size, world_size, ..self.cut };
        resumed.map_or(self.cut, for_others)
    }

    pub fn after(&self, position: Position) -> Position {
        let batch = position.batch + 1;
        if batch < self.batches() { Position { batch, ..position } } else { position.next_epoch() }
    }

    /// All of a round's, whatever memory that takes.
    pub fn global_batches(&self, epoch: u64, round: usize) -> Arc<GlobalBatches> {
        match self.order_of(epoch, round) {
            EpochOrder::Listed(batches) => batches,
            EpochOrder::Streamed(_) => self.list(epoch, round),
        }
    }

    fn list(&self, epoch: u64, round: usize) -> Arc<GlobalBatches> {
        let cut = self.cut_in(epoch, round);
        let order = self.order.of(epoch, round);
        Arc::new(match &self.buckets {
            Some(buckets) => buckets.apply(&order, cut, (!self.order.is_steady()).then_some(self.count)),
            None => cut.apply(order),
        })
    }

    pub fn order_of(&self, epoch: u64, round: usize) -> EpochOrder {
        let key = (epoch, round, self.cut_in(epoch, round).world_size);
        let is_inherited = |order: &EpochOrder| matches!(order, EpochOrder::Streamed(stream) if stream.is_inherited());
        // Never waited for: a fork can leave it locked.
        if let Ok(mut latest) = self.latest.try_lock() {
            *latest = latest.take().filter(|(known, order)| *known == key && !is_inherited(order));
            if let Some((_, order)) = latest.as_ref() {
                return order.clone();
            }
        }
        let order = match self.order.streamed(epoch, round).filter(|_| self.buckets.is_none()) {
            Some(order) => EpochOrder::Streamed(Arc::new(Stream::new(order, self.order.len(), self.cut.batch_size))),
            None => EpochOrder::Listed(self.list(epoch, round)),
        };
        self.latest.try_lock().into_iter().for_each(|mut latest| *latest = Some((key, order.clone())));
        order
    }

    /// This rank's share of a global batch. Past its last one, that is empty.
    pub fn share(&self, all: &GlobalBatches, batch: usize) -> Share {
        let global = if batch < self.batches() { all.get(batch) } else { &[] };
        // Where the shares do not divide a rank's batch, the ranks take turns, so that each sees every part.
        let takes_turns = matches!(*self.order, Order::Mixed(_)) && global.len().is_multiple_of(self.cut.world_size);
        self.share_of(global, if takes_turns { (self.rank + batch) % self.cut.world_size } else { self.rank })
    }

    /// As `share`.
    pub fn share_in(&self, order: &EpochOrder, batch: usize) -> Share {
        match order {
            EpochOrder::Listed(all) => self.share(all, batch),
            EpochOrder::Streamed(_) if batch >= self.batches() => self.share_of(&[], self.rank),
            EpochOrder::Streamed(stream) => {
                stream.get(batch, |batch| self.start_of(batch), |global| self.share_of(global, self.rank))
            }
        }
    }

    fn share_of(&self, global: &[usize], rank: usize) -> Share {
        let unit = if let Order::Grouped(groups) = self.order.as_ref() { groups.size } else { 1 };
        let bucket = self.buckets.as_ref().zip(global.first()).map(|(buckets, &first)| buckets.of(first));
        let choice = Choice { bucket, global_first: global.first().map(|&first| first as u64) };
        Share { indices: self.cut.share(global, rank, unit), choice }
    }

    /// This rank's batches, in the order of delivery.
    pub fn shares(&self, epoch: u64, round: usize) -> Vec<Share> {
        let order = self.order_of(epoch, round);
        (0..self.batches()).map(|batch| self.share_in(&order, batch)).collect()
    }
}
