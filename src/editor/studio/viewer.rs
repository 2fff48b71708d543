//! Makes the pictures of a view, and keeps what the next move of a slider can use again.

use super::edits::without_places;
use super::frame::{Computed, Frame, Painted, Shot, Task};
use super::histogram::{Histogram, histograms};
use super::passes::Passes;
use super::samples::Recipe;
use super::view::{Chosen, Layout, View};
use crate::config::Config;
use crate::loader::dataset::Dataset;
use crate::pipeline::Pipeline;
use crate::preview::check_bands;
use crate::preview::order::BatchSlot;
use crate::preview::panels::{Look, Stretches};
use crate::preview::stages::{Stage, input_of, stages};
use crate::preview::values::Reading;
use serde::Serialize;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

/// The one that is shown, the one on its way, and one for a second tab.
const KEPT_FRAMES: usize = 3;

#[derive(Clone, Copy)]
pub struct Pipelines<'a> {
    /// Of the file.
    pub revision: u64,
    pub file: &'a Pipeline,
    pub edited: &'a Pipeline,
}

/// What a view has whatever the edits are.
struct Inputs {
    revision: u64,
    view: View,
    chosen: Chosen,
    frame: Frame,
    painted: Vec<Painted>,
    /// For each input. They stay while a slider moves, or a change of brightness would not show.
    stretches: Vec<Stretches>,
}

pub struct Viewer {
    input: Option<PathBuf>,
    dataset: Option<(Recipe, Dataset)>,
    inputs: Option<Inputs>,
    frames: VecDeque<Frame>,
    frames_made: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer<'a> {
    frame: u64,
    shots: &'a [Painted],
    input_frame: u64,
    /// `None` if the page has them.
    inputs: Option<&'a [Painted]>,
    histograms: Vec<Histogram>,
    samples: usize,
    neighbours: [usize; 2],
    notice: Option<&'a str>,
    warnings: Vec<String>,
    /// To compute, paint and encode the shots.
    seconds: f64,
}

impl Answer<'_> {
    /// The length of the JSON in four little-endian bytes, the JSON, and then the PNG files in its order.
    fn to_bytes(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).unwrap_or_default();
        let length = (json.len() as u32).to_le_bytes();
        let pictures = self.shots.iter().chain(self.inputs.unwrap_or_default()).flat_map(|shot| &shot.pictures);
        let parts = [&length[..], &json].into_iter().chain(pictures.map(|picture| &picture.png[..]));
        parts.collect::<Vec<_>>().concat()
    }
}

impl Pipelines<'_> {
    /// The edited config, with the values that its variables have for that batch.
    fn config(&self, slot: &BatchSlot, epoch: u64) -> &Config {
        &self.edited.engine().loaded.chosen_phase(slot.choice, self.edited.config().seed, epoch).config
    }

    fn showing(&self, config: Config, epoch: u64) -> Result<Pipeline, String> {
        let unstacked = self.edited.unstacked(config).map_err(without_places)?;
        Ok(unstacked.drawing_as(self.file.engine().loaded.phase(epoch)))
    }

    /// One for each run of slots that can be computed together.
    fn tasks(&self, slots: &[(BatchSlot, u64)], are_inputs: bool) -> Vec<Task> {
        let goes_on =
            |(a, _): &(BatchSlot, u64), (b, _): &(BatchSlot, u64)| Arc::ptr_eq(&a.batch, &b.batch) && a.slot < b.slot;
        let mut tasks: Vec<Task> = Vec::new();
        for run in slots.chunk_by(goes_on) {
            let epoch = run[0].1;
            let config = self.config(&run[0].0, epoch);
            let pipeline =
                match tasks.last().filter(|last| std::ptr::eq(self.config(&last.slots[0], last.epoch), config)) {
                    Some(last) => last.pipeline.clone(),
                    None => self.showing(if are_inputs { input_of(config) } else { config.clone() }, epoch),
                };
            let title = if are_inputs { "input".to_string() } else { format!("epoch {epoch}") };
            let slots = run.iter().map(|(slot, _)| slot.clone()).collect();
            tasks.push(Task { title, pipeline, is_stage: are_inputs, epoch, slots });
        }
        tasks
    }

    fn output_tasks(&self, view: &View, chosen: &Chosen) -> Vec<Task> {
        let epoch = view.epoch;
        let stages = if view.layout == Layout::Steps {
            stages(self.config(&chosen.slots[0].0, epoch), true)
        } else {
            Vec::new()
        };
        if stages.is_empty() {
            return self.tasks(&chosen.slots, false);
        }
        self.edited.threads().map(stages.into_iter(), |Stage { step, config }| {
            let slots = vec![chosen.slots[0].0.clone()];
            Task { title: step, pipeline: self.showing(config, epoch), is_stage: true, epoch, slots }
        })
    }

    fn run(&self, tasks: &[Task], dataset: &Dataset) -> Vec<Shot> {
        if self.edited.graph().has_serial_step() {
            return tasks.iter().flat_map(|task| task.run(dataset)).collect();
        }
        self.edited.threads().map(tasks.iter(), |task| task.run(dataset)).into_iter().flatten().collect()
    }

    /// There are `stretches` for each shot, or one for all.
    fn paint(&self, shots: &[Shot], dataset: &Dataset, view: &View, stretches: &mut [Stretches]) -> Vec<Painted> {
        fn look<'a>(dataset: &'a Dataset, view: &'a View, stretches: &'a mut Stretches) -> Look<'a> {
            let bands = view.bands.as_deref();
            Look { bands, classes: dataset.classes(), stretches, side: view.side, whole_pixels: true }
        }
        let count = stretches.len();
        for (place, shot) in shots.iter().enumerate() {
            if let Ok(computed) = &shot.computed {
                computed.outputs().settle_stretches(look(dataset, view, &mut stretches[place % count]));
            }
        }
        self.edited.threads().map(shots.iter().enumerate(), |(place, shot)| {
            shot.paint(dataset, look(dataset, view, &mut stretches[place % count].clone()))
        })
    }

    fn inputs(&self, view: &View, dataset: &Dataset, number: u64) -> Result<Inputs, String> {
        let chosen = view.choose(self.edited, dataset).map_err(|error| error.to_string())?;
        let slots = if view.layout == Layout::Samples { &chosen.slots[..] } else { &chosen.slots[..1] };
        let shots = self.run(&self.tasks(slots, true), dataset);
        let mut stretches = vec![Stretches::default(); shots.len()];
        let painted = self.paint(&shots, dataset, view, &mut stretches);
        let frame = Frame { number, shots };
        Ok(Inputs { revision: self.revision, view: view.clone(), chosen, frame, painted, stretches })
    }
}

impl Viewer {
    pub fn new(input: Option<PathBuf>) -> Viewer {
        Viewer { input, dataset: None, inputs: None, frames: VecDeque::new(), frames_made: 0 }
    }

    /// An [`Answer`]. It leaves out the inputs if they are the frame `known_inputs`.
    pub fn pictures(
        &mut self,
        pipelines: Pipelines,
        view: &View,
        known_inputs: Option<u64>,
    ) -> Result<Vec<u8>, String> {
        view.check()?;
        check_bands(pipelines.edited, view.bands.as_deref()).map_err(|error| error.to_string())?;
        let recipe = Recipe::of(pipelines.edited, self.input.as_deref());
        let (_, dataset) = match self.dataset.take().filter(|(open, _)| *open == recipe) {
            Some(open) => self.dataset.insert(open),
            None => {
                self.inputs = None;
                let dataset = recipe.open(pipelines.edited, self.input.as_deref())?;
                self.dataset.insert((recipe, dataset))
            }
        };
        let number = self.frames_made;
        self.frames_made += 2;
        let kept = self.inputs.take().filter(|inputs| inputs.revision == pipelines.revision && inputs.view == *view);
        let inputs = self.inputs.insert(kept.map_or_else(|| pipelines.inputs(view, dataset, number + 1), Ok)?);

        let tasks = pipelines.output_tasks(view, &inputs.chosen);
        let start = Instant::now();
        let shots = pipelines.run(&tasks, dataset);
        let painted = pipelines.paint(&shots, dataset, view, &mut inputs.stretches);
        let seconds = start.elapsed().as_secs_f64();

        let finished = if view.layout == Layout::Steps { &shots[shots.len() - 1..] } else { &shots[..] };
        let answer = Answer {
            frame: number,
            shots: &painted,
            input_frame: inputs.frame.number,
            inputs: (known_inputs != Some(inputs.frame.number)).then_some(&inputs.painted),
            histograms: histograms(finished.iter().flat_map(|shot| &shot.computed).map(Computed::outputs)),
            samples: dataset.len(),
            neighbours: inputs.chosen.neighbours,
            notice: inputs.chosen.notice.as_deref(),
            warnings: pipelines.edited.take_data_warnings(),
            seconds,
        };
        let bytes = answer.to_bytes();
        self.frames.truncate(KEPT_FRAMES - 1);
        self.frames.push_front(Frame { number, shots });
        Ok(bytes)
    }

    /// For the samples of the last view.
    pub fn passes(&self, pipeline: &Pipeline) -> Result<Passes, String> {
        let ((_, dataset), inputs) = self.dataset.as_ref().zip(self.inputs.as_ref()).ok_or("no samples are shown")?;
        Passes::measure(pipeline, dataset, &inputs.chosen.slots).map_err(|error| error.to_string())
    }

    /// `None` if that shot is not kept.
    pub fn values_at(&self, frame: u64, shot: usize, panel: usize, at: [f64; 2]) -> Option<Vec<Reading>> {
        let (_, dataset) = self.dataset.as_ref()?;
        let mut frames = self.frames.iter().chain(self.inputs.iter().map(|inputs| &inputs.frame));
        let computed = frames.find(|kept| kept.number == frame)?.shots.get(shot)?.computed.as_ref().ok()?;
        Some(computed.outputs().values_at(panel, at, dataset.classes()))
    }
}
