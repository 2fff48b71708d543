//! One set of pictures: computed, then painted and encoded.

use crate::engine::Batch;
use crate::loader::dataset::Dataset;
use crate::pipeline::Pipeline;
use crate::preview::draws::step_and_draws;
use crate::preview::order::BatchSlot;
use crate::preview::outputs::Outputs;
use crate::preview::panels::Look;
use crate::preview::selection::Selection;
use crate::preview::values::Reading;
use serde::Serialize;
use std::sync::Arc;

/// Samples of one batch, to be run through one pipeline.
#[derive(Clone)]
pub struct Task {
    pub title: String,
    /// With unstacked outputs. The first steps of a config may fail to load by themselves.
    pub pipeline: Result<Pipeline, String>,
    /// The pipeline is only the first steps of the config.
    pub is_stage: bool,
    pub epoch: u64,
    /// They rise.
    pub slots: Vec<BatchSlot>,
}

/// A sample's outputs, kept for the values under the pointer.
pub struct Computed {
    pipeline: Pipeline,
    batch: Arc<Batch>,
    place: usize,
}

impl Computed {
    pub fn outputs(&self) -> Outputs<'_> {
        Outputs::of(&self.pipeline, &self.batch, self.place)
    }
}

/// One sample at one point of a pipeline.
pub struct Shot {
    title: String,
    index: usize,
    epoch: u64,
    pub computed: Result<Computed, String>,
}

impl Task {
    fn together(&self, dataset: &Dataset) -> Result<Vec<Shot>, String> {
        let pipeline = self.pipeline.as_ref()?;
        let slots: Vec<usize> = self.slots.iter().map(|one| one.slot).collect();
        let selection = Selection::in_batch(pipeline, dataset, &self.slots[0], &slots);
        let outcome = selection.and_then(|selection| match self.is_stage {
            true => selection.compute_or_middle(pipeline, self.epoch),
            false => Ok((selection.compute(pipeline, self.epoch)?, false)),
        });
        let (batch, is_middle) = outcome.map_err(|error| error.to_string())?;
        let batch = Arc::new(batch);
        let title = if is_middle { format!("{}, its middle", self.title) } else { self.title.clone() };
        let shot = |(place, slot): (usize, &BatchSlot)| {
            let computed = Ok(Computed { pipeline: pipeline.clone(), batch: batch.clone(), place });
            Shot { title: title.clone(), index: slot.index(), epoch: self.epoch, computed }
        };
        Ok(self.slots.iter().enumerate().map(shot).collect())
    }

    /// A shot for each slot. A bad sample spoils only its own.
    pub fn run(&self, dataset: &Dataset) -> Vec<Shot> {
        match (self.together(dataset), &self.slots[..]) {
            (Ok(shots), _) => shots,
            (Err(problem), [slot]) => {
                vec![Shot { title: self.title.clone(), index: slot.index(), epoch: self.epoch, computed: Err(problem) }]
            }
            (Err(_), slots) => {
                let alone = |slot: &BatchSlot| Task { slots: vec![slot.clone()], ..self.clone() }.run(dataset);
                slots.iter().flat_map(alone).collect()
            }
        }
    }
}

#[derive(Serialize)]
pub struct Picture {
    caption: String,
    /// The length of `png`, which follows the JSON of an answer.
    bytes: usize,
    #[serde(skip)]
    pub png: Vec<u8>,
}

/// A shot, as the page gets it.
#[derive(Serialize)]
pub struct Painted {
    title: String,
    index: usize,
    epoch: u64,
    name: String,
    problem: Option<String>,
    pub pictures: Vec<Picture>,
    notes: Vec<Reading>,
    draws: Vec<[String; 2]>,
}

impl Shot {
    pub fn paint(&self, dataset: &Dataset, look: Look) -> Painted {
        let mut painted = Painted {
            title: self.title.clone(),
            index: self.index,
            epoch: self.epoch,
            name: dataset.name(self.index % dataset.len()),
            problem: self.computed.as_ref().err().cloned(),
            pictures: Vec::new(),
            notes: Vec::new(),
            draws: Vec::new(),
        };
        let Ok(computed) = &self.computed else { return painted };
        let outputs = computed.outputs();
        painted.notes = outputs.notes(look.classes);
        painted.draws = computed.batch.trace[computed.place].iter().map(step_and_draws).collect();
        for panel in outputs.panels(look) {
            let png = panel.picture.png();
            painted.pictures.push(Picture { caption: panel.caption, bytes: png.len(), png });
        }
        painted
    }
}

/// Shots, under the number by which the page asks for their values.
pub struct Frame {
    pub number: u64,
    pub shots: Vec<Shot>,
}
