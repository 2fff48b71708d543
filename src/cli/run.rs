//! `augspec run` and `augspec verify`

use super::arguments::{ConfigFile, Threads};
use super::console::{Outcome, print, tell, tell_data_warnings};
use crate::graph::counted;
use crate::pipeline::Builder;
use crate::progress::progress_bar;
use crate::run::manifest::{FileFormat, Manifest, Settings};
use crate::run::writer::Existing;
use crate::run::{verify, writer};
use clap::Args;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    source: ConfigFile,
    /// A folder, an image, a .npy, an .npz, a table or shards [default: the config's `data.input`, or built-in scenes]
    input: Option<PathBuf>,
    /// The folder to write
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Passes over the input, each with its own draws
    #[arg(long, default_value = "1")]
    epochs: NonZeroU64,
    /// In place of the config's
    #[arg(long)]
    batch_size: Option<NonZeroUsize>,
    #[arg(long, value_enum, default_value_t)]
    format: FileFormat,
    /// Finish the run in the folder, if there is one
    #[arg(long, conflicts_with = "overwrite")]
    resume: bool,
    /// Replace the run in the folder; other files stay
    #[arg(long)]
    overwrite: bool,
    /// Write each sample's source and drawn parameters to trace.jsonl
    #[arg(long)]
    trace: bool,
}

fn summary(manifest: &Manifest) -> String {
    let samples = manifest.batches.iter().map(|batch| batch.samples).sum();
    let batches = manifest.batches.len();
    format!("{} in {batches} {}", counted(samples, "sample"), if batches == 1 { "batch" } else { "batches" })
}

pub fn run(arguments: Run, base: &Builder) -> Outcome {
    let Run { source, input, output, epochs, batch_size, format, resume, overwrite, trace } = arguments;
    let pipeline = source.load(base)?;
    let input = input.or(pipeline.input().map(PathBuf::from));
    let batch_size = batch_size.map_or(pipeline.config().data.batch_size, NonZeroUsize::get);
    let existing = match (resume, overwrite) {
        (true, _) => Existing::Resume,
        (_, true) => Existing::Overwrite,
        _ => Existing::Refuse,
    };
    let settings = Settings { epochs: epochs.get(), batch_size, format, trace };
    let run = writer::Run::start(&pipeline, input.as_deref(), &output, settings, existing)?;
    let bar = progress_bar(run.progress()[1], "samples");
    let mut told = run.manifest.skipped.len();
    tell_data_warnings(&pipeline);
    let manifest = run.finish(|run| {
        bar.suspend(|| tell_data_warnings(&pipeline));
        run.manifest.skipped[told..]
            .iter()
            .for_each(|skipped| bar.suspend(|| tell(format!("warning: left out {}", skipped.reason))));
        told = run.manifest.skipped.len();
        bar.set_position(run.progress()[0]);
    })?;
    drop(bar);
    let scenes = if input.is_none() && !pipeline.names_input() { ", from built-in scenes" } else { "" };
    let left_out = if told > 0 { format!("; {} could not be used", counted(told, "input")) } else { String::new() };
    print(format!("wrote {} to {}{scenes}{left_out}", summary(&manifest), output.display()))
}

#[derive(Args)]
pub struct Verify {
    /// A folder that `run` wrote
    dir: PathBuf,
    /// Where the input is now [default: the path that `run` was given]
    input: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

pub fn verify(arguments: Verify, base: &Builder) -> Outcome {
    let bar = progress_bar(0, "samples");
    let Verify { dir, input, threads } = arguments;
    let manifest = verify::verify(&dir, input.as_deref(), threads.builder(base), |[done, total]| {
        bar.set_length(total);
        bar.set_position(done);
    })?;
    drop(bar);
    print(format!("verified {}", summary(&manifest)))
}
