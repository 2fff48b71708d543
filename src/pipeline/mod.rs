//! The compiled pipeline.

pub mod call;
pub mod fingerprint;
mod secrets;
pub mod upgrade;
mod variants;

use crate::array::{DType, Fault, Pool, TensorView};
use crate::config::diagnostic::{ConfigError, Diagnostic};
use crate::config::editor::schema_with;
use crate::config::language::Language;
use crate::config::load::{Layer, load};
use crate::config::own::OwnStep;
use crate::config::phases::Phase;
use crate::config::{Config, Output, UnevenRanks, short, yaml};
use crate::engine::exec::Executor;
use crate::engine::placement::placements;
use crate::engine::{Batch, DataError, Engine, Notices, Placement, Request, Sample, Threads};
use crate::graph::{Graph, OutputSpec};
use crate::kernels::simd::Isa;
use crate::ops::registry::Op;
use crate::plan::Rewrites;
use crate::readers::{Reader, Readers};
use crate::settings::Settings;
use crate::store::{OwnStores, Store};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use upgrade::Earlier;

/// The keys of `data` that a loader's state does not depend on.
const NOT_OF_BATCHES: &[&str] = &["cache", "batch size"];

/// Where the data lies, and how it is fetched, changes no batch.
const OF_ACCESS: &[&str] = &["input", "index", "requests", "disk cache", "hosts"];

/// Either error, for callers that want one type.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The config does not load.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The data cannot be used.
    #[error(transparent)]
    Data(#[from] DataError),
}

/// Layers configs and overrides, in the order of the calls.
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    steps: Vec<Arc<dyn OwnStep>>,
    layers: Vec<Layer>,
    threads: Option<usize>,
    pub(crate) stores: OwnStores,
    pub(crate) readers: Readers,
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Builder")
            .field("layers", &self.layers)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}

impl Builder {
    /// Adds a step of your own to the operators that the config may use.
    pub fn step(mut self, step: impl OwnStep) -> Builder {
        self.steps.push(Arc::new(step));
        self
    }

    /// Reads the URLs of this scheme, such as `"vault"` for `vault://`, through a store of your own.
    pub fn store(mut self, scheme: &str, store: impl Store) -> Builder {
        self.stores.by_scheme.push((scheme.to_string(), Arc::new(store)));
        self
    }

    /// Opens the files whose names end in this suffix, such as `".h5"` or `".nii.gz"`, with a reader of your own.
    pub fn reader(mut self, suffix: &str, reader: impl Reader) -> Builder {
        self.readers.add(suffix, Arc::new(reader));
        self
    }

    /// As [`schema`](crate::schema), with the steps of your own.
    pub fn schema(&self) -> Result<String, ConfigError> {
        Ok(schema_with(Language::new(&self.steps)?.step_schema()))
    }

    /// The operators that its configs may use.
    pub(crate) fn language(&self) -> Result<Language, ConfigError> {
        Language::new(&self.steps)
    }

    /// Adds a YAML or JSON file.
    pub fn file(mut self, path: impl AsRef<Path>) -> Builder {
        self.layers.push(Layer::File(path.as_ref().to_path_buf()));
        self
    }

    /// Adds YAML text. Its `inherit` is relative to the working folder.
    pub fn text(mut self, text: &str) -> Builder {
        self.layers.push(Layer::Text { name: "<config>".to_string(), text: text.to_string() });
        self
    }

    /// Adds a mapping that a program holds, as JSON. Messages name its keys' paths.
    #[doc(hidden)]
    pub fn mapping(mut self, json: &str) -> Builder {
        self.layers.push(Layer::Mapping(json.to_string()));
        self
    }

    /// Adds typed structs, which are checked as the file that they stand for would be.
    pub fn config(mut self, config: &Config) -> Builder {
        self.layers.push(Layer::Built(Box::new(config.clone())));
        self
    }

    /// Changes one value, as `--set` does. `value` is YAML.
    pub fn set(mut self, path: &str, value: &str) -> Builder {
        self.layers.push(Layer::Override { path: path.to_string(), value: value.to_string() });
        self
    }

    /// The threads that work on a batch, the caller's included. Default: all cores, divided by `LOCAL_WORLD_SIZE`.
    pub fn threads(mut self, count: usize) -> Builder {
        self.threads = Some(count);
        self
    }

    /// Checks and compiles. The error lists everything that is wrong.
    pub fn build(self) -> Result<Pipeline, ConfigError> {
        let language = Language::new(&self.steps)?;
        self.build_in(language)
    }

    fn build_in(self, language: Language) -> Result<Pipeline, ConfigError> {
        let isa = Isa::from_environment().map_err(|problem| ConfigError::about("AUGSPEC_SIMD", problem, "unset it"))?;
        if self.threads == Some(0) {
            return Err(ConfigError::about("threads", "a pipeline cannot run on 0 threads".into(), "give 1 or more"));
        }
        let loaded = Arc::new(load(&self.layers, language)?);
        let threads = Arc::new(Threads::new(self.threads));
        let executor = Executor::Fused(isa, Rewrites::ALL);
        let engine = Engine { loaded, threads, pool: Pool::default(), notices: Arc::default(), isa, executor };
        Ok(Pipeline { settings: Settings::of(&engine, self.stores, self.readers), engine })
    }
}

/// A checked and compiled config. Clones are cheap and share threads and memory.
#[derive(Clone)]
pub struct Pipeline {
    engine: Engine,
    settings: Settings,
}

impl std::str::FromStr for Pipeline {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Pipeline, ConfigError> {
        Pipeline::builder().text(text).build()
    }
}

impl Pipeline {
    /// Another engine, with the same stores and readers of the caller's.
    fn on(&self, engine: Engine) -> Pipeline {
        let Settings { store, readers, .. } = &self.settings;
        Pipeline { settings: Settings::of(&engine, store.options().own.clone(), readers.clone()), engine }
    }

    /// One whose store sees remote data as it is from now on, and the input as that store calls it.
    pub(crate) fn for_input(&self, input: &Path) -> Result<(Pipeline, PathBuf), DataError> {
        let (store, own) = self.settings.store.for_input(input).map_err(|fault| DataError::at(input, fault))?;
        Ok((Pipeline { engine: self.engine.clone(), settings: Settings { store, ..self.settings.clone() } }, own))
    }

    /// For several layers, overrides or a thread count.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Loads a YAML or JSON file.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Pipeline, ConfigError> {
        Pipeline::builder().file(path).build()
    }

    /// Loads YAML text.
    #[allow(clippy::should_implement_trait, reason = "it does too; this one needs no import")]
    pub fn from_str(text: &str) -> Result<Pipeline, ConfigError> {
        text.parse()
    }

    /// Checks typed structs as it would check the file that they stand for.
    pub fn from_config(config: &Config) -> Result<Pipeline, ConfigError> {
        let own = config
            .all_steps()
            .filter_map(|step| if let Op::Own(own) = &step.op { own.definition.clone() } else { None });
        Builder::default().config(config).build_in(Language::of(own))
    }

    /// The config after layering, with its defaults filled in.
    pub fn config(&self) -> &Config {
        &self.engine.loaded.config
    }

    /// What the config would better say otherwise.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.engine.loaded.warnings
    }

    /// Takes the warnings about data that have come up since the last call, in this pipeline, its clones and its
    /// loaders. Each cause is told once.
    pub fn take_data_warnings(&self) -> Vec<String> {
        self.engine.notices.take()
    }

    pub(crate) fn notices(&self) -> &Notices {
        &self.engine.notices
    }

    /// One self-contained config that loads to the same pipeline.
    pub fn to_yaml(&self) -> String {
        yaml::write(&self.resolved_with_variables())
    }

    /// As [`to_yaml`](Pipeline::to_yaml), but as short as a person would write it: no key is at its default.
    pub fn to_yaml_without_defaults(&self) -> String {
        let loaded = &self.engine.loaded;
        short::write(loaded, &self.resolved(&loaded.phase(0).config), &self.resolved_with_variables())
    }

    fn resolved_with_variables(&self) -> serde_json::Value {
        let mut resolved = self.resolved(self.config());
        self.engine.loaded.restore_variables(&mut resolved);
        resolved
    }

    fn resolved(&self, config: &Config) -> serde_json::Value {
        let mut config = config.clone();
        for spec in &self.graph().outputs {
            config.outputs.entry(spec.name.clone()).or_default().dtype = spec.dtype;
        }
        config.outputs.sort_by_cached_key(|name, _| self.graph().outputs.iter().position(|spec| spec.name == *name));
        serde_json::to_value(config).unwrap_or_default()
    }

    /// A hash of the resolved config. Spelling, comments and layering do not change it.
    pub fn fingerprint(&self) -> String {
        self.fingerprint_without(&[], &|_| {})
    }

    /// Without the keys that cannot change a loader's batches.
    pub(crate) fn resume_fingerprint(&self) -> String {
        // A fingerprint does not tell `pad` from the default, which it once was.
        let tell_padding = |resolved: &mut serde_json::Value| {
            resolved["data"]["pads"] = (self.config().data.uneven_ranks == UnevenRanks::Pad).into()
        };
        self.fingerprint_without(NOT_OF_BATCHES, &tell_padding)
    }

    /// How this config was written when a state of format 1 got that fingerprint. `None` if it was another.
    pub(crate) fn as_earlier(&self, fingerprint: &str) -> Option<Earlier> {
        Earlier::all()
            .find(|earlier| self.fingerprint_without(NOT_OF_BATCHES, &|config| earlier.undo(config)) == fingerprint)
    }

    /// As `as_earlier`, for the fingerprint of a run's manifest.
    pub(crate) fn had_fingerprint(&self, fingerprint: &str) -> bool {
        Earlier::all().any(|earlier| self.fingerprint_without(&[], &|config| earlier.undo(config)) == fingerprint)
    }

    /// What `data.input` names.
    pub(crate) fn input(&self) -> Option<&Path> {
        self.config().data.input.as_deref().map(Path::new)
    }

    /// Whether the config says where any data lies.
    pub(crate) fn names_input(&self) -> bool {
        self.input().is_some() || self.config().data.parts().any(|(.., data)| data.input.is_some())
    }

    fn fingerprint_without(&self, data_keys: &[&str], change: &dyn Fn(&mut serde_json::Value)) -> String {
        let of_phase = |phase: &Phase| {
            let mut resolved = self.resolved(&phase.config);
            let clear = |data: &mut serde_json::Value| {
                OF_ACCESS.iter().chain(data_keys).for_each(|key| data[key] = serde_json::Value::Null);
            };
            clear(&mut resolved["data"]);
            resolved["data"]["mix"].as_object_mut().into_iter().flat_map(|parts| parts.values_mut()).for_each(clear);
            change(&mut resolved);
            (phase.first_epoch, crate::pipeline::fingerprint::of(resolved, &self.engine.loaded.language))
        };
        let loaded = &self.engine.loaded;
        crate::pipeline::fingerprint::of_phases(loaded.phases.iter().map(of_phase).collect(), &loaded.choices)
    }

    /// Another config on the same threads, with every output as a list of arrays whose channels come last.
    pub(crate) fn unstacked(&self, mut config: Config) -> Result<Pipeline, ConfigError> {
        for OutputSpec { name, field, .. } in crate::config::compile::compile(&mut config, Vec::new()).0.outputs {
            let output = config.outputs.entry(name).or_default();
            // Missing pixels stay NaN.
            let dtype = field.nodata.map(|_| DType::F32).or(output.dtype);
            let name = output.name.take();
            *output = Output::default();
            output.name = name;
            output.dtype = dtype;
            output.stack = false;
        }

        let loaded = Builder::default().config(&config).build_in(self.engine.loaded.language.clone())?.engine.loaded;
        Ok(self.on(Engine { loaded, ..self.engine.clone() }))
    }

    /// Runs samples, which may differ in size, as one batch.
    pub fn run(&self, samples: &[Sample], epoch: u64) -> Result<Batch, DataError> {
        self.execute(samples, Request { epoch, ..Request::default() })
    }

    /// Where the spatial outputs of one sample lie in its inputs, each with its name and a placement for each view.
    /// It makes the draws that [`run`](Pipeline::run) makes for that sample alone, and computes no output.
    pub fn geometry(&self, sample: &Sample, epoch: u64) -> Result<Vec<(String, Vec<Placement>)>, DataError> {
        placements(&self.engine, sample, Request { epoch, ..Request::default() })
    }

    /// The steps that apply to one sample, each as `{"step", "view", "draws"}`.
    pub fn parameters(&self, sample: &Sample, epoch: u64) -> Result<Vec<serde_json::Value>, DataError> {
        let request = Request { epoch, trace: true, ..Request::default() };
        Ok(self.execute(std::slice::from_ref(sample), request)?.trace.remove(0))
    }

    /// Whether a step reads other samples of the batch, as `mixup` does.
    pub fn reads_batch(&self) -> bool {
        self.engine.loaded.phases.iter().any(|phase| phase.graph.reads_batch())
    }

    /// Whether the epoch changes more than the draws, by a schedule or a step's `epochs`.
    pub fn depends_on_epoch(&self) -> bool {
        self.engine.loaded.phases.iter().any(|phase| phase.first_epoch > 0)
            || self.graph().all_nodes().any(|node| node.epochs.is_some())
    }

    /// Runs arrays whose first axis counts the samples. `index` has each sample's position in the dataset.
    pub fn batch<'a>(
        &self,
        fields: impl IntoIterator<Item = (&'a str, TensorView<'a>)>,
        epoch: u64,
        index: impl IntoIterator<Item = u64>,
    ) -> Result<Batch, DataError> {
        let mut samples: Vec<Sample> = index.into_iter().map(Sample::new).collect();
        for (name, array) in fields {
            if array.shape.first() != Some(&samples.len()) {
                let message = format!(
                    "`{name}` is {:?}, but `index` has {} entries; put the samples on the first axis",
                    array.shape,
                    samples.len()
                );
                return Err(Fault::usage(message).into());
            }
            samples = samples.into_iter().zip(array.split()).map(|(sample, slice)| sample.with(name, slice)).collect();
        }
        self.run(&samples, epoch)
    }

    pub(crate) fn execute(&self, samples: &[Sample], request: Request) -> Result<Batch, DataError> {
        self.engine.execute(samples, request)
    }

    pub(crate) fn with_executor(&self, executor: Executor) -> Pipeline {
        self.on(Engine { executor, ..self.engine.clone() })
    }

    /// That of epoch 0. Other epochs differ only in sizes and values.
    pub(crate) fn graph(&self) -> &Graph {
        &self.engine.loaded.phase(0).graph
    }

    pub(crate) fn threads(&self) -> &Threads {
        &self.engine.threads
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.engine.pool
    }

    pub(crate) fn isa(&self) -> Isa {
        self.engine.isa
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }
}

impl std::fmt::Debug for Pipeline {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Pipeline({})", self.fingerprint())
    }
}
