//! For this project's binary, Python binding, tests and fuzzers. None of it is stable.

pub use crate::array::census::Census;
pub use crate::array::fault::Fault;
#[cfg(feature = "cli")]
pub use crate::cli::ReadSteps;
#[cfg(feature = "cli")]
pub use crate::cli::main as command;
pub use crate::decode::jpeg::{
    entry_points as jpeg_entry_points, rectangle as jpeg_rectangle, rectangle_in_streams as jpeg_rectangle_in_streams,
};
pub use crate::destination::check_file;
#[cfg(feature = "cli")]
pub use crate::editor::{lsp::exercise as exercise_server, studio::exercise as exercise_studio};
pub use crate::engine::exec::Executor;
pub use crate::engine::interrupt::interruptible;
pub use crate::engine::planner::Request;
#[cfg(feature = "cli")]
pub use crate::import::convert;
#[cfg(feature = "cli")]
pub use crate::import::cropping::import as import_cropping;
#[cfg(feature = "cli")]
pub use crate::import::import;
pub use crate::kernels::simd::Isa;
pub use crate::loader::builder::Forming;
pub use crate::loader::input::Input;
pub use crate::loader::neighbours::count_open as count_open_loaders;
use crate::loader::scenes::Scenes;
pub use crate::loader::schedule::ranks::ranks;
pub use crate::loader::schedule::{Position, Share};
pub use crate::loader::state::{Checkpoint, Sampling};
pub use crate::pipeline::call::{Given, GivenSample, call, geometry};
pub use crate::plan::rewrite::switches::{Rewrite, Rewrites};
pub use crate::profile::timed;
pub use crate::readers::array::PictureFacts;
pub use crate::sources::TableCell;
pub use crate::sources::annotations::coco::Coco;
pub use crate::sources::annotations::dota::parse as parse_dota;
pub use crate::sources::annotations::voc::parse as parse_voc;
pub use crate::sources::annotations::yolo::parse as parse_yolo;
pub use crate::sources::own::Cell;
use crate::sources::own::foreign_array::{ForeignArray, WithArray, pooled_copy};
pub use crate::sources::own::rows::{ClassOrigin, Failure, Rows};
pub use crate::sources::summarise_members;
pub use crate::store::url::Url;
use crate::{
    Batch, DType, DataError, Error, Loader, LoaderBuilder, Pipeline, Row, Sample, Statistics, StepCall, Tensor,
    TensorView,
};
use std::time::Duration;

pub fn decode_field(pipeline: &Pipeline, name: &str, file: &[u8]) -> Result<TensorView<'static>, Fault> {
    crate::decode::field::decode_field(pipeline.settings(), name, file)
}

/// All of a NIfTI file.
pub fn decode_nifti(file: &[u8], dtype: DType) -> Result<Tensor, Fault> {
    let volume = crate::decode::nifti::Nifti::open(crate::decode::encoded::Located::InMemory(file.into()))?;
    volume.read(volume.shape.map(|side| 0..side), dtype)
}

/// The pipeline that made the run in a folder, if that has a sound manifest.
pub fn pipeline_of_run(folder: &std::path::Path) -> Option<Pipeline> {
    let manifest = crate::run::manifest::Manifest::read(folder).ok()??;
    manifest.pipeline(Pipeline::builder()).ok().filter(|pipeline| manifest.is_of(pipeline))
}

/// Each operator's name and example.
pub fn examples() -> impl Iterator<Item = (&'static str, &'static str)> {
    crate::ops::ENTRIES.iter().map(|entry| (entry.name, entry.example))
}

/// The schema of a step whose variables are filled in.
pub fn step_schema() -> &'static serde_json::Value {
    &crate::config::schema::WHOLE["definitions"]["step"]
}

pub fn with_executor(pipeline: &Pipeline, executor: Executor) -> Pipeline {
    pipeline.with_executor(executor)
}

pub fn execute(pipeline: &Pipeline, samples: &[Sample], request: Request) -> Result<Batch, DataError> {
    pipeline.execute(samples, request)
}

pub fn passes(pipeline: &Pipeline, samples: &[Sample]) -> Result<Vec<String>, DataError> {
    pipeline.engine().passes(samples)
}

/// For each sample, the steps that applied and their draws.
pub fn trace(batch: &Batch) -> &[Vec<serde_json::Value>] {
    &batch.trace
}

pub fn scenes(pipeline: &Pipeline, count: u64) -> Result<Vec<Sample<'static>>, DataError> {
    let scenes = Scenes::fitting(pipeline);
    (0..count).map(|index| scenes.sample(index)).collect()
}

/// Each output's name, and its dtype, channels and size as far as the compiler predicts them.
pub fn predictions(pipeline: &Pipeline) -> impl Iterator<Item = (&str, Option<DType>, usize, Option<[usize; 2]>)> {
    pipeline.graph().outputs.iter().map(|spec| (spec.name.as_str(), spec.dtype, spec.field.channels, spec.field.size()))
}

/// For a pipeline that a release up to 0.2.0 stored.
pub use crate::pipeline::upgrade::layers as upgrade_layers;

/// There are so many ranks on this machine.
pub fn share_cores(pipeline: &Pipeline, ranks: usize) {
    pipeline.threads().share_cores(ranks);
}

pub fn threads(pipeline: &Pipeline) -> usize {
    pipeline.threads().count()
}

/// Whether it has steps of the user's, and any thread may call each.
pub fn calls_steps_in_parallel(pipeline: &Pipeline) -> bool {
    let has_own_step = pipeline.graph().all_nodes().any(|node| matches!(node.action, crate::graph::Action::Own(_)));
    has_own_step && !pipeline.graph().has_serial_step()
}

/// The columns that choose or weigh samples.
pub fn deciding_columns(pipeline: &Pipeline) -> Vec<String> {
    pipeline.config().data.deciding_columns()
}

/// The `inputs` section, with the label that folders give.
pub fn inputs(pipeline: &Pipeline) -> serde_json::Value {
    pipeline.graph().inputs.keys().map(|name| (name, serde_json::json!(pipeline.config().inputs.get(name)))).collect()
}

pub fn loader(pipeline: &Pipeline, input: Input, forming: Forming) -> LoaderBuilder {
    LoaderBuilder::new(pipeline, input).formed_by(forming)
}

pub fn reader_of_part(pipeline: &Pipeline, name: &str) -> Result<Pipeline, DataError> {
    Ok(pipeline.reader_of_part(name)?)
}

pub fn preview(pipeline: &Pipeline, input: Input) -> crate::PreviewBuilder {
    let mut preview = pipeline.preview();
    preview.input = input;
    preview
}

pub fn statistics(pipeline: &Pipeline, input: Input, of_outputs: bool) -> Result<Statistics, Error> {
    Ok(crate::stats::statistics(pipeline.measuring_loader(input, of_outputs)?, |_| {})?)
}

/// The inputs that hold classes.
pub fn class_fields(pipeline: &Pipeline) -> Vec<String> {
    pipeline.config().data.class_fields(&pipeline.graph().inputs)
}

pub fn row(cells: Vec<(String, Cell<'_>)>) -> Row<'_> {
    Row { cells }
}

pub fn foreign_array(pipeline: &Pipeline, array: &TensorView, with_array: WithArray) -> Cell<'static> {
    Cell::ForeignArray(ForeignArray::new(array, pipeline.pool(), with_array))
}

pub fn copies(pipeline: &Pipeline, arrays: &[TensorView], on_all_threads: bool) -> Vec<Tensor> {
    let copy = |array| pooled_copy(array, pipeline.pool());
    if on_all_threads { pipeline.threads().map(arrays.iter(), copy) } else { arrays.iter().map(copy).collect() }
}

pub fn scalar(number: i64) -> TensorView<'static> {
    Tensor::from_slice(Vec::new(), &[number]).into()
}

/// Along the first axis.
pub fn slice(tensor: &Tensor, number: usize) -> TensorView<'_> {
    tensor.view().slice(number)
}

pub fn values(tensor: &Tensor) -> Vec<f64> {
    tensor.values().collect()
}

/// The outer `None` is a timeout; the inner one is a batch whose samples were all skipped.
pub fn advance(loader: &mut Loader, patience: Duration) -> Option<Result<Option<Batch>, DataError>> {
    loader.advance(patience).map(|made| made.map(|delivery| delivery.batch))
}

pub fn take_next_outputs(loader: &mut Loader) -> Option<Batch> {
    loader.take_next_outputs()
}

pub fn count_callers_batch(loader: &mut Loader, was_last: bool) {
    loader.count_callers_batch(was_last);
}

/// Whether batches may be made ahead, and whether several at once.
pub fn works_ahead(loader: &Loader) -> [bool; 2] {
    loader.works_ahead()
}

/// This thread leaves the computing of its batches to the pipeline's.
pub fn only_wait_on_this_thread() {
    crate::engine::Threads::only_wait_on_this_thread();
}

pub fn begin_pass(loader: &mut Loader) {
    loader.begin_pass();
}

pub fn resume_at(loader: &mut Loader, position: Position) {
    loader.resume_at(position);
}

pub fn set_ranks(loader: &mut Loader, ranks: [usize; 2]) -> Result<(), DataError> {
    loader.set_ranks(ranks)
}

pub fn checkpoint(loader: &Loader) -> Checkpoint {
    loader.checkpoint()
}

/// The call's fields, in the order of the step's parameters, with its keys and its seed.
pub fn take_arguments(
    call: &mut StepCall,
) -> (Vec<(String, Tensor)>, &serde_json::Map<String, serde_json::Value>, u64) {
    (call.fields.drain(..).collect(), &call.keys, call.seed)
}

pub fn give_result(call: &mut StepCall, field: &str, tensor: Tensor) {
    call.put(field, tensor);
}

/// As in NumPy's array interface.
pub fn dtype_code(dtype: DType) -> String {
    format!("={}", dtype.code())
}

pub use crate::array::secrets::without_secrets;

pub fn store_for_other_schemes(mut builder: crate::Builder, store: impl crate::Store) -> crate::Builder {
    builder.stores.for_others = Some(std::sync::Arc::new(store));
    builder
}

/// One of the Python package's readers, by the name of its extra.
pub fn packaged_reader(mut builder: crate::Builder, extra: &str, reader: impl crate::Reader) -> crate::Builder {
    builder.readers.add_packaged(extra, std::sync::Arc::new(reader));
    builder
}

/// An input that is no URL then lies in that scheme's store.
pub fn imply_scheme(mut builder: crate::Builder, scheme: Option<String>) -> crate::Builder {
    builder.stores.implied_scheme = scheme;
    builder
}

pub fn to_yaml_without_secrets(pipeline: &Pipeline) -> String {
    pipeline.to_yaml_without_secrets()
}
