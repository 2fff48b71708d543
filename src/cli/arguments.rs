//! The arguments that several commands share.

use super::console::{Outcome, tell};
use crate::pipeline::{Builder, Pipeline};
use clap::Args;
use std::num::NonZeroUsize;
use std::path::PathBuf;

pub fn key_and_value(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE, as in \"subsample.N=4096\"")?;
    Ok((key.trim().to_string(), value.to_string()))
}

#[derive(Args)]
pub struct Overrides {
    /// Change one value of the config, as in "steps.crop.size=192"
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    set: Vec<(String, String)>,
    /// In place of the config's seed
    #[arg(long)]
    seed: Option<u64>,
}

impl Overrides {
    pub fn apply(&self, builder: Builder) -> Builder {
        let builder = self.set.iter().fold(builder, |builder, (key, value)| builder.set(key, value));
        self.seed.into_iter().fold(builder, |builder, seed| builder.set("seed", &seed.to_string()))
    }
}

#[derive(Args)]
pub struct Threads {
    /// [default: all cores]
    #[arg(long)]
    threads: Option<NonZeroUsize>,
}

impl Threads {
    pub fn builder(&self, base: &Builder) -> Builder {
        self.threads.into_iter().fold(base.clone(), |builder, count| builder.threads(count.get()))
    }
}

fn build(builder: Builder) -> Outcome<Pipeline> {
    let pipeline = builder.build()?;
    pipeline.warnings().iter().for_each(|warning| tell(format!("{warning}\n")));
    Ok(pipeline)
}

#[derive(Args)]
pub struct Layers {
    /// YAML or JSON files, layered in order
    #[arg(required = true)]
    config: Vec<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
}

impl Layers {
    pub fn load(&self, base: &Builder) -> Outcome<Pipeline> {
        build(self.overrides.apply(self.config.iter().fold(base.clone(), Builder::file)))
    }
}

/// A config, for commands whose next argument is the input.
#[derive(Args)]
pub struct ConfigFile {
    /// A YAML or JSON file
    pub config: PathBuf,
    /// Another file to lay over the config
    #[arg(long, value_name = "CONFIG")]
    pub layer: Vec<PathBuf>,
    #[command(flatten)]
    overrides: Overrides,
    #[command(flatten)]
    threads: Threads,
}

impl ConfigFile {
    pub fn builder(&self, base: &Builder) -> Builder {
        self.overrides.apply(self.layer.iter().fold(self.threads.builder(base).file(&self.config), Builder::file))
    }

    pub fn load(&self, base: &Builder) -> Outcome<Pipeline> {
        build(self.builder(base))
    }
}
