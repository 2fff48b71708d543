//! A batch that samples enter one by one, in any order and from any thread. None waits for another.
//!
//! The first to come decides the outputs' shapes. Rows of objects, which are padded to the longest, are stacked last.

use super::batch::{Batch, Field, Sample, SamplePlan};
use super::context::Engine;
use super::error::DataError;
use super::layout::{Column, Layout, columns, equal_slices};
use super::planner::{Planner, Request};
use super::threads::Threads;
use super::write::Writer;
use crate::array::{Fault, Tensor, within_memory};
use crate::graph::{OutputSpec, limits};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

pub struct OpenBatch<'b> {
    /// With one thread: the caller's.
    engine: Engine,
    request: Request,
    len: usize,
    /// Until the first sample allocates the stacked outputs in it.
    storage: Mutex<Option<&'b mut Vec<Tensor>>>,
    slots: OnceLock<Option<Slots<'b>>>,
    bytes: AtomicUsize,
    is_uneven: AtomicBool,
}

struct Slots<'b> {
    /// Of all outputs, in order.
    names: Vec<String>,
    /// Of one sample, in each stacked output.
    layouts: Vec<Layout>,
    /// For each sample, its part of each stacked output.
    slices: Vec<Mutex<Vec<&'b mut [u8]>>>,
}

/// What is left to do for a sample that has entered.
pub struct Entered<'s> {
    pub sample: Sample<'s>,
    slot: usize,
    plan: SamplePlan,
    /// Those with rows of objects.
    padded: Vec<Column>,
    /// The others, each with its array if it is not stacked.
    written: Vec<(String, Option<Tensor>)>,
}

impl<'b> OpenBatch<'b> {
    /// `None` if a step or an output needs the samples together. The batch will lie in `storage`.
    pub fn new(engine: &Engine, request: Request, len: usize, storage: &'b mut Vec<Tensor>) -> Option<OpenBatch<'b>> {
        let graph = &engine.phase(request, &[]).graph;
        let stacks_objects = |spec: &OutputSpec| spec.stack && spec.field.of.is_some();
        let pads_pixels = |spec: &OutputSpec| {
            let fits_the_batch = spec.concatenates || (spec.padding.is_some() && spec.padded_size.is_none());
            fits_the_batch || (stacks_objects(spec) && spec.field.kind.is_raster())
        };
        let goes_by_first_picture = !engine.loaded.choices.shapes.is_empty() && request.choice.bucket.is_none();
        let must_wait = graph.reads_batch()
            || graph.has_serial_step()
            || graph.outputs.iter().any(pads_pixels)
            || goes_by_first_picture;
        let has_room = limits::BATCH.admit(&[len, graph.bytes_at_points]).is_ok();
        (has_room && !must_wait).then(|| OpenBatch {
            engine: Engine { threads: Arc::new(Threads::new(Some(1))), ..engine.clone() },
            request,
            len,
            storage: Mutex::new(Some(storage)),
            slots: OnceLock::new(),
            bytes: 0.into(),
            is_uneven: false.into(),
        })
    }

    /// The samples do not stack, or not within the limits. [`Engine::execute`] names the same cause whichever came first.
    pub fn is_uneven(&self) -> bool {
        self.is_uneven.load(Relaxed)
    }

    fn uneven(&self) -> DataError {
        self.is_uneven.store(true, Relaxed);
        Fault::mismatch("the samples cannot be stacked").into()
    }

    fn allocate(&self, names: Vec<String>, layouts: &[Layout]) -> Option<Slots<'b>> {
        limits::BATCH.admit(&[self.len, layouts.iter().map(Layout::bytes).sum()]).ok()?;
        let tensors = self.storage.lock().ok()?.take()?;
        for mut layout in layouts.iter().cloned() {
            layout.shape[0] = self.len;
            tensors.push(layout.allocate(&self.engine.pool));
        }
        let mut slices: Vec<Vec<&mut [u8]>> = (0..self.len).map(|_| Vec::with_capacity(layouts.len())).collect();
        for tensor in tensors {
            slices.iter_mut().zip(equal_slices(tensor.bytes_mut(), self.len)).for_each(|(all, one)| all.push(one));
        }
        Some(Slots { names, layouts: layouts.to_vec(), slices: slices.into_iter().map(Mutex::new).collect() })
    }

    /// Plans and computes a sample. After an error, another sample may enter its slot.
    pub fn enter<'s>(&self, slot: usize, sample: Sample<'s>) -> Result<Entered<'s>, DataError> {
        within_memory(|| {
            let Self { engine, request, .. } = self;
            let samples = std::slice::from_ref(&sample);
            let mut plans = Planner { engine, samples, request: *request }.plan()?;
            let all = columns(&engine.phase(*request, samples).graph.outputs, samples, &plans)?;

            let mut bytes = 0;
            let (mut stacked, mut listed) = (Vec::new(), Vec::new());
            for column in all.iter().filter(|column| !column.is_padded()) {
                let layouts = column.layouts(&[&sample], &mut bytes).map_err(|_| self.uneven())?;
                if column.stack { &mut stacked } else { &mut listed }.extend(layouts);
            }
            limits::BATCH.admit(&[self.bytes.fetch_add(bytes, Relaxed) + bytes]).map_err(|_| self.uneven())?;
            let names = || all.iter().map(|column| &column.name);
            let slots = self.slots.get_or_init(|| self.allocate(names().cloned().collect(), &stacked));
            let fits = |slots: &&Slots| slots.layouts == stacked && slots.names.iter().eq(names());
            let slots = slots.as_ref().filter(fits).ok_or_else(|| self.uneven())?;

            let (padded, columns): (Vec<_>, Vec<_>) = all.into_iter().partition(Column::is_padded);
            let mut own: Vec<Tensor> = listed.into_iter().map(|layout| layout.allocate(&engine.pool)).collect();
            let mut slices = slots.slices[slot].lock().unwrap_or_else(PoisonError::into_inner);
            let mut in_batch = slices.iter_mut().map(|slice| &mut **slice);
            let mut in_own = own.iter_mut().map(Tensor::bytes_mut);
            let targets =
                columns.iter().filter_map(|column| if column.stack { in_batch.next() } else { in_own.next() });
            Writer { engine, samples, columns: &columns, common: None }.write(&sample, 0, targets)?;

            let mut own = own.into_iter();
            let written = columns.into_iter().map(|column| (column.name, if column.stack { None } else { own.next() }));
            let plan = plans.pop().filter(|_| request.trace || request.records_history).unwrap_or_default();
            Ok(Entered { written: written.collect(), sample, slot, plan, padded })
        })
    }

    /// Gives the storage back.
    pub fn close(self) -> ClosedBatch {
        let names = self.slots.into_inner().flatten().map_or(Vec::new(), |slots| slots.names);
        ClosedBatch { engine: self.engine, request: self.request, names }
    }
}

pub struct ClosedBatch {
    engine: Engine,
    request: Request,
    names: Vec<String>,
}

/// Moves up the samples that follow an empty slot.
fn close_gaps(tensor: &mut Tensor, entered: &[Entered]) {
    let each = tensor.bytes().len() / tensor.shape[0];
    for (place, one) in entered.iter().enumerate().filter(|(place, one)| *place != one.slot) {
        tensor.bytes_mut().copy_within(one.slot * each..(one.slot + 1) * each, place * each);
    }
    tensor.shape[0] = entered.len();
    tensor.buffer.truncate(entered.len() * each);
}

impl ClosedBatch {
    /// The batch of the samples that `entered`, by rising slot, and those samples. There is at least one.
    pub fn assemble<'s>(
        &self,
        mut storage: Vec<Tensor>,
        entered: Vec<Entered<'s>>,
    ) -> Result<(Batch, Vec<Sample<'s>>), DataError> {
        let ClosedBatch { engine, request, names } = self;
        storage.iter_mut().for_each(|tensor| close_gaps(tensor, &entered));
        let mut stacked = storage.into_iter().map(Field::Stacked);
        let begin = |(name, own): &(String, Option<Tensor>)| {
            Some((name.clone(), if own.is_some() { Field::List(Vec::new()) } else { stacked.next()? }))
        };
        let mut fields: Vec<(String, Field)> = entered[0].written.iter().filter_map(begin).collect();
        let mut columns: Vec<Column> = Vec::new();
        let mut samples = Vec::with_capacity(entered.len());
        let mut plans = Vec::with_capacity(entered.len());
        for (place, Entered { sample, plan, padded, written, .. }) in entered.into_iter().enumerate() {
            for ((_, field), (_, own)) in fields.iter_mut().zip(written) {
                if let Field::List(tensors) = field {
                    tensors.extend(own);
                }
            }
            match place {
                0 => columns = padded,
                _ => columns.iter_mut().zip(padded).for_each(|(all, one)| all.shares.extend(one.shares)),
            }
            samples.push(sample);
            plans.push(SamplePlan { place, ..plan });
        }
        let writer = Writer { engine, samples: &samples, columns: &columns, common: None };
        let tensors = within_memory(|| writer.write_all(&samples.iter().collect::<Vec<_>>()))?;
        fields.extend(columns.into_iter().zip(tensors).map(|(column, tensors)| column.into_field(tensors)));
        fields.sort_by_key(|(name, _)| names.iter().position(|other| other == name));
        Ok((engine.batch_of(fields, &samples, plans, *request)?, samples))
    }
}
