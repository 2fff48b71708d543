//! The command line.

use super::console::{Outcome, tell};
use super::{check, import, init, preview, reference, run, stats};
use crate::{Builder, Pipeline};
use clap::{Args, Parser, Subcommand};
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// A declarative language for image augmentation
#[derive(Parser)]
#[command(name = "augspec", bin_name = "augspec", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a commented config, and the schema that an editor checks it by
    Init(init::Init),
    /// Show what a pipeline does, as a contact sheet or a page
    Preview(preview::Preview),
    /// Run a pipeline, and write its batches to a folder
    Run(run::Run),
    /// Report each config's errors and warnings
    Check(check::Check),
    /// Print the typed graph, and what was fused
    Explain(Layers),
    /// Print one self-contained config, with every default filled in
    Resolve(Layers),
    /// Print the JSON Schema of a config
    Schema,
    /// Print each channel's statistics, and steps that normalise it
    Stats(stats::Stats),
    /// Compute a run again, and name the first input or batch that differs
    Verify(run::Verify),
    /// List the operators, or describe one
    Ops(reference::Ops),
    /// Print the config for a saved Albumentations pipeline
    Import(import::Import),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn key_and_value(text: &str) -> Result<(String, String), String> {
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
    pub fn builder(&self) -> Builder {
        self.threads.into_iter().fold(Pipeline::builder(), |builder, count| builder.threads(count.get()))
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
    pub fn load(&self) -> Outcome<Pipeline> {
        build(self.overrides.apply(self.config.iter().fold(Pipeline::builder(), Builder::file)))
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
    pub fn builder(&self) -> Builder {
        self.overrides.apply(self.layer.iter().fold(self.threads.builder().file(&self.config), Builder::file))
    }

    pub fn load(&self) -> Outcome<Pipeline> {
        build(self.builder())
    }
}
