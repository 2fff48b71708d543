//! What a caller gives as the data.

use crate::array::Fault;
use crate::engine::DataError;
use crate::loader::dataset::Dataset;
use crate::pipeline::Pipeline;
use crate::sources::own::rows::{RowSource, Rows};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum Input {
    /// The built-in ones.
    Scenes,
    /// The one that `data.input` names.
    Configured,
    Path(PathBuf),
    Rows(Arc<dyn Rows>),
}

impl From<Option<&Path>> for Input {
    fn from(path: Option<&Path>) -> Input {
        path.map_or(Input::Scenes, |path| Input::Path(path.into()))
    }
}

impl Input {
    pub(crate) fn has_rows(&self, such: &dyn Fn(&dyn Rows) -> bool) -> bool {
        matches!(self, Input::Rows(rows) if such(rows.as_ref()))
    }

    pub(crate) fn open(&self, pipeline: &Pipeline) -> Result<Dataset, DataError> {
        match self {
            Input::Scenes => Dataset::open(pipeline, None),
            Input::Configured => {
                let unsaid = || Fault::usage("there is no input; give one, or name it in `data.input`");
                Dataset::open(pipeline, Some(pipeline.input().ok_or_else(unsaid)?))
            }
            Input::Path(path) => Dataset::open(pipeline, Some(path)),
            Input::Rows(rows) => Dataset::over(
                pipeline,
                Arc::new(RowSource::open(pipeline.settings(), rows.clone())?),
                Path::new(""),
                true,
            ),
        }
    }
}
