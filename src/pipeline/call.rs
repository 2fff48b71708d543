//! Runs a pipeline on a caller's arrays, paths and encoded files.

use crate::array::{Fault, TensorView, within_memory};
use crate::decode::encoded::Encoded;
use crate::decode::field::{check_level, decode_lazily, read_lazily, text_array};
use crate::decode::format::first_read;
use crate::engine::placement::placements;
use crate::engine::{Batch, DataError, Placement, Request, Sample, interrupt};
use crate::graph::Kind;
use crate::pipeline::Pipeline;
use crate::readers::array::LazyArray;
use crate::sources::own::{Cell, Row};
use crate::store::url::is_url;
use std::path::Path;
use std::sync::Arc;

/// One field of one sample.
pub enum Given<'a> {
    Array(TensorView<'a>),
    Path(&'a Path),
    Encoded(&'a [u8]),
    Lazy(Arc<dyn LazyArray>),
}

/// A sample's index and fields.
pub type GivenSample<'a> = (u64, Vec<(&'a str, Given<'a>)>);

fn decoded<'a>(pipeline: &Pipeline, (index, fields): GivenSample<'a>) -> Result<Sample<'a>, DataError> {
    interrupt::poll()?;
    let mut sample = Sample::new(index);
    for (name, given) in fields {
        let is_text = pipeline.graph().inputs.get(name).is_some_and(|field| field.kind == Kind::Text);
        let (array, source) = match given {
            // Python gives every string as a path.
            Given::Path(text) if is_text => (Ok(text_array(&text.to_string_lossy()).into()), None),
            Given::Array(array) => (check_level(pipeline.settings(), name, &array).map(|()| array), None),
            Given::Lazy(array) => (read_lazily(pipeline.settings(), name, array), None),
            Given::Encoded(file) => (decode_lazily(pipeline.settings(), name, Encoded::Bytes(file.into()), None), None),
            Given::Path(url) if is_url(&pipeline.settings().store.locate(url.into())) => {
                let (pipeline, url) = pipeline.for_input(url)?;
                let settings = pipeline.settings();
                let read = || {
                    let _fetched = settings.store.fetch([first_read(&settings.readers, url.clone())])?;
                    decode_lazily(settings, name, Encoded::Path(url.clone()), None)
                };
                (settings.store.guard(read), Some(url.display().to_string()))
            }
            Given::Path(path) => (
                decode_lazily(pipeline.settings(), name, Encoded::Path(path.into()), None),
                Some(path.display().to_string()),
            ),
        };
        let blame = |problem: Fault| {
            Sample { source: source.clone(), ..Sample::new(index) }.error(None, problem.in_field(name))
        };
        sample = sample.with(name, array.map_err(blame)?);
        sample.source = sample.source.or(source);
    }
    Ok(sample)
}

impl Pipeline {
    /// A sample whose fields may also be paths and encoded bytes, for [`run`](Pipeline::run) and its kin. Where the
    /// format allows it, only what the steps need is decoded, and only then.
    ///
    /// ```no_run
    /// use augspec::{Pipeline, Row};
    ///
    /// let pipeline = Pipeline::from_str("steps: [random resized crop: {size: 224}]")?;
    /// let row = Row::new().path("image", "cat.jpg");
    /// let batch = pipeline.run(&[pipeline.sample(7, &row)?], 0)?;
    /// # Ok::<(), augspec::Error>(())
    /// ```
    pub fn sample<'a>(&self, index: u64, row: &'a Row) -> Result<Sample<'a>, DataError> {
        let given = |(name, cell): &'a (String, Cell)| match cell {
            Cell::Array(array) => Ok((name.as_str(), Given::Array(array.clone()))),
            Cell::Path(path) => Ok((name.as_str(), Given::Path(path))),
            Cell::Encoded(file) => Ok((name.as_str(), Given::Encoded(file))),
            Cell::Lazy(array) => Ok((name.as_str(), Given::Lazy(array.clone()))),
            Cell::Class(_) | Cell::Classes(_) | Cell::ForeignArray(_) => {
                Err(Fault::usage(format!("only a loader can read `{name}`; give an array")))
            }
        };
        within_memory(|| decoded(self, (index, row.cells.iter().map(given).collect::<Result<_, _>>()?)))
    }
}

fn decode_all<'a>(pipeline: &Pipeline, samples: Vec<GivenSample<'a>>) -> Result<Vec<Sample<'a>>, DataError> {
    if samples.iter().flat_map(|(_, fields)| fields).all(|(_, given)| matches!(given, Given::Array(_))) {
        return samples.into_iter().map(|sample| decoded(pipeline, sample)).collect();
    }
    pipeline.threads().try_map(samples.into_iter(), |sample| decoded(pipeline, sample))
}

pub fn geometry(
    pipeline: &Pipeline,
    sample: GivenSample,
    request: Request,
) -> Result<Vec<(String, Vec<Placement>)>, DataError> {
    within_memory(|| placements(pipeline.engine(), &decoded(pipeline, sample)?, request))
}

pub fn call(pipeline: &Pipeline, samples: Vec<GivenSample>, request: Request) -> Result<Batch, DataError> {
    within_memory(|| pipeline.execute(&decode_all(pipeline, samples)?, request))
}
