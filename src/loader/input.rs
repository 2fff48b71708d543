//! What a caller gives as the data.

use crate::array::Fault;
use crate::engine::DataError;
use crate::graph::listed;
use crate::loader::dataset::Dataset;
use crate::loader::mix;
use crate::pipeline::Pipeline;
use crate::sources::own::rows::{RowSource, Rows};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Input {
    /// What the config names, or else the built-in scenes.
    Unsaid,
    /// What the config names.
    Configured,
    Path(PathBuf),
    Rows(Arc<dyn Rows>),
    /// For some parts of a mix, by name. The others read what the config names.
    Parts(Vec<(String, Input)>),
}

impl From<Option<&Path>> for Input {
    fn from(path: Option<&Path>) -> Input {
        path.map_or(Input::Unsaid, |path| Input::Path(path.into()))
    }
}

fn open_mix(pipeline: &Pipeline, given: &[(String, Input)]) -> Result<Dataset, DataError> {
    let Some(parts) = &pipeline.config().data.mix else {
        return Err(Fault::usage("inputs are given for parts, and the config has no `data.mix`; add it").into());
    };
    if let Some((name, _)) = given.iter().find(|(name, _)| !parts.contains_key(name)) {
        let known = listed(parts.keys());
        return Err(Fault::usage(format!("`data.mix` has no part `{name}`, only {known}; name one of them")).into());
    }
    mix::open(pipeline, |name, reader| match given.iter().rfind(|(other, _)| other == name) {
        Some((_, input)) => input.open(reader),
        None if reader.input().is_some() => Input::Configured.open(reader),
        None => Err(Fault::usage(format!("there is no input; give one, or name it in `data.mix.{name}.input`")).into()),
    })
}

impl Input {
    pub(crate) fn has_rows(&self, such: &dyn Fn(&dyn Rows) -> bool) -> bool {
        match self {
            Input::Rows(rows) => such(rows.as_ref()),
            Input::Parts(parts) => parts.iter().any(|(_, input)| input.has_rows(such)),
            _ => false,
        }
    }

    pub(crate) fn open(&self, pipeline: &Pipeline) -> Result<Dataset, DataError> {
        match (self, &pipeline.config().data.mix) {
            (Input::Unsaid, _) if !pipeline.names_input() => Dataset::open(pipeline, None),
            (Input::Parts(given), _) => open_mix(pipeline, given),
            (Input::Unsaid | Input::Configured, Some(_)) => open_mix(pipeline, &[]),
            (_, Some(parts)) => Err(Fault::usage(format!(
                "one input is given, and the config mixes {}; give each part its own, or set `data.mix` to null",
                listed(parts.keys())
            ))
            .into()),
            (Input::Unsaid | Input::Configured, None) => {
                let unsaid = || Fault::usage("there is no input; give one, or name it in `data.input`");
                Dataset::open(pipeline, Some(pipeline.input().ok_or_else(unsaid)?))
            }
            (Input::Path(path), None) => Dataset::open(pipeline, Some(path)),
            (Input::Rows(rows), None) => {
                let (pipeline, nowhere) = &pipeline.for_input(Path::new(""))?;
                let settings = pipeline.settings();
                let source = || RowSource::open(settings, rows.clone()).map(Arc::new);
                settings.store.guard(|| Dataset::over(pipeline, source()?, nowhere, true))
            }
        }
    }
}
