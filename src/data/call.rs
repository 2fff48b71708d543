//! Runs a pipeline on a caller's arrays, paths and encoded files.

use super::decode::{encoded::Encoded, field::decode_lazily};
use crate::array::block::within_memory;
use crate::array::fault::Fault;
use crate::array::tensor::TensorView;
use crate::engine::batch::{Batch, Sample};
use crate::engine::error::DataError;
use crate::engine::interrupt;
use crate::engine::pipeline::Pipeline;
use crate::engine::placement::{Placement, placements};
use crate::engine::planner::Request;
use std::path::Path;

/// One field of one sample.
pub enum Given<'a> {
    Array(TensorView<'a>),
    Path(&'a Path),
    Encoded(&'a [u8]),
}

/// A sample's index and fields.
pub type GivenSample<'a> = (u64, Vec<(&'a str, Given<'a>)>);

fn decoded<'a>(pipeline: &Pipeline, (index, fields): GivenSample<'a>) -> Result<Sample<'a>, DataError> {
    interrupt::poll()?;
    let mut sample = Sample::new(index);
    for (name, given) in fields {
        let (array, source) = match given {
            Given::Array(array) => (Ok(array), None),
            Given::Encoded(file) => (decode_lazily(pipeline, name, Encoded::Bytes(file.into()), None), None),
            Given::Path(path) => {
                (decode_lazily(pipeline, name, Encoded::Path(path.into()), None), Some(path.display().to_string()))
            }
        };
        let blame = |problem: Fault| {
            Sample { source: source.clone(), ..Sample::new(index) }.error(None, problem.in_field(name))
        };
        sample = sample.with(name, array.map_err(blame)?);
        sample.source = sample.source.or(source);
    }
    Ok(sample)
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
