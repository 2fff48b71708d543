//! What the page's calls do.

use super::controls::Group;
use super::edits::{self, Edit};
use super::passes::Passes;
use super::save;
use super::view::View;
use super::viewer::{Pipelines, Viewer};
use super::watched::{Good, Watched};
use crate::pipeline::Pipeline;
use crate::preview::most_channels;
use crate::preview::values::Reading;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use tokio::sync::watch;

/// What the page knows of the file.
#[derive(Clone, Serialize)]
pub struct State {
    pub revision: u64,
    file: String,
    problem: Option<String>,
    warnings: Vec<String>,
    /// Of the last config that loaded, if any did.
    groups: Option<Vec<Group>>,
    channels: usize,
}

impl State {
    fn of(watched: &Watched) -> State {
        let good = watched.good.as_ref();
        let warnings = good.iter().flat_map(|good| good.pipeline.warnings()).filter(|_| watched.problem.is_none());
        State {
            revision: watched.revision,
            file: watched.path.display().to_string(),
            problem: watched.problem.clone(),
            warnings: warnings.map(ToString::to_string).collect(),
            groups: good.map(|good| good.groups.clone()),
            channels: good.map_or(0, |good| most_channels(&good.pipeline)),
        }
    }
}

#[derive(Deserialize)]
pub struct PicturesCall {
    edits: Vec<Edit>,
    view: View,
    /// The frame of inputs that the page has already.
    inputs: Option<u64>,
}

#[derive(Deserialize)]
pub struct ValuesCall {
    frame: u64,
    shot: usize,
    panel: usize,
    /// `[x, y]` in 0..1.
    at: [f64; 2],
}

#[derive(Deserialize)]
pub struct PassesCall {
    edits: Vec<Edit>,
}

#[derive(Deserialize)]
pub struct SaveCall {
    revision: u64,
    edits: Vec<Edit>,
}

pub struct Session {
    watched: Watched,
    viewer: Viewer,
    states: watch::Sender<State>,
}

/// The file's last good config, and the pipeline that the edits make of it.
fn with_edits<'w>(watched: &'w Watched, edits: &[Edit]) -> Result<(&'w Good, Pipeline), String> {
    let good = watched.good.as_ref().ok_or_else(|| watched.problem.clone().unwrap_or_default())?;
    if !edits.iter().all(|edit| good.groups.iter().any(|group| group.offers(edit))) {
        return Err("a change fits no control of this config; reload the page".to_string());
    }
    if edits.is_empty() {
        return Ok((good, good.pipeline.clone()));
    }
    Ok((good, edits::load(&good.pipeline, &edits::edited(&good.document, edits))?))
}

impl Session {
    /// `blank` has the own steps and the threads.
    pub fn new(blank: Pipeline, config: PathBuf, input: Option<PathBuf>) -> Session {
        let watched = Watched::new(blank, config);
        let states = watch::Sender::new(State::of(&watched));
        Session { watched, viewer: Viewer::new(input), states }
    }

    pub fn states(&self) -> watch::Receiver<State> {
        self.states.subscribe()
    }

    pub fn follow_file(&mut self) {
        if self.watched.follow() {
            self.states.send_replace(State::of(&self.watched));
        }
    }

    pub fn pictures(&mut self, call: PicturesCall) -> Result<Vec<u8>, String> {
        let (good, edited) = with_edits(&self.watched, &call.edits)?;
        let pipelines = Pipelines { revision: self.watched.revision, file: &good.pipeline, edited: &edited };
        self.viewer.pictures(pipelines, &call.view, call.inputs)
    }

    pub fn values(&mut self, call: ValuesCall) -> Result<Vec<Reading>, String> {
        let found = self.viewer.values_at(call.frame, call.shot, call.panel, call.at);
        found.ok_or("these pictures are no longer kept".to_string())
    }

    pub fn passes(&mut self, call: PassesCall) -> Result<Passes, String> {
        self.viewer.passes(&with_edits(&self.watched, &call.edits)?.1)
    }

    pub fn save(&mut self, call: SaveCall) -> Result<State, String> {
        self.follow_file();
        let file = self.watched.path.display();
        if self.watched.problem.is_some() {
            return Err(format!("{file} has a mistake, so nothing was saved; mend it first"));
        }
        if call.revision != self.watched.revision {
            return Err(save::changed_meanwhile(&self.watched.path));
        }
        let (good, edited) = with_edits(&self.watched, &call.edits)?;
        let text = self.watched.text().unwrap_or_default();
        save::save(&self.watched.path, text, &good.document, &edited, &call.edits)?;
        self.follow_file();
        Ok(State::of(&self.watched))
    }
}
