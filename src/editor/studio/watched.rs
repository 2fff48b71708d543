//! The config, loaded again whenever it or a file that it inherits has changed.

use super::controls::{Group, groups};
use super::edits::document_of;
use crate::config::load::{self, Layer};
use crate::pipeline::Pipeline;
use serde_json::Value as Json;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A config with a mistake is loaded again so often, as it may be mended in a file that is not known yet.
const RETRY: Duration = Duration::from_millis(500);

/// The file as it last loaded.
pub struct Good {
    pub pipeline: Pipeline,
    /// Its config with the defaults filled in, which edits are made on.
    pub document: Json,
    pub groups: Vec<Group>,
}

/// Each file with its text, if that can be read.
type Texts = Vec<(PathBuf, Option<String>)>;

pub struct Watched {
    pub path: PathBuf,
    /// Has the own steps and the threads.
    blank: Pipeline,
    /// Read just before the last load, so that a change during it is seen.
    texts: Texts,
    loaded_at: Instant,
    pub good: Option<Good>,
    /// Why it does not load now.
    pub problem: Option<String>,
    /// Counts the changes.
    pub revision: u64,
}

impl Watched {
    pub fn new(blank: Pipeline, path: PathBuf) -> Watched {
        let loaded_at = Instant::now();
        let mut watched = Watched { path, blank, texts: Vec::new(), loaded_at, good: None, problem: None, revision: 0 };
        watched.follow();
        watched
    }

    /// The config's own text, with tidy line ends, as it was loaded.
    pub fn text(&self) -> Option<&str> {
        self.texts.first()?.1.as_deref()
    }

    fn read_texts(&self) -> Texts {
        let inherited = self.good.iter().flat_map(|good| good.pipeline.engine().loaded.files.iter().skip(1));
        let paths = [&self.path].into_iter().chain(inherited);
        paths.map(|path| (path.clone(), load::read(path).ok())).collect()
    }

    /// Whether anything is new.
    fn reload(&mut self) -> bool {
        let texts = self.read_texts();
        let has_changed = texts != self.texts;
        let is_due = self.problem.is_some() && self.loaded_at.elapsed() >= RETRY;
        if !has_changed && !is_due {
            return false;
        }
        self.texts = texts;
        self.loaded_at = Instant::now();
        let problem = match self.blank.loading(Layer::File(self.path.clone())) {
            Ok(pipeline) => {
                let document = document_of(&pipeline);
                let groups = groups(&document, pipeline.engine().loaded.language.step_schema());
                self.good = Some(Good { pipeline, document, groups });
                None
            }
            Err(error) => Some(error.to_string()),
        };
        let is_new = has_changed || problem != self.problem;
        self.problem = problem;
        is_new
    }

    /// Whether there is a new revision.
    pub fn follow(&mut self) -> bool {
        if !self.reload() {
            return false;
        }
        // The load may have named other files, whose texts are yet to be read.
        self.reload();
        self.revision += 1;
        true
    }
}
