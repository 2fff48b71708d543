//! `augspec profile`

use super::arguments::ConfigFile;
use super::console::{Outcome, print, tell, tell_data_warnings};
use crate::pipeline::Builder;
use crate::profile::advice::advice;
use crate::profile::report::table;
use crate::profile::trial::Trial;
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    /// What `loader.timings()` gives, with elapsed, threads, scenes and advice
    Json,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number of seconds, as in 10".to_string())
}

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    source: ConfigFile,
    /// A folder, an image, a .npy, an .npz, a table or shards [default: the config's `data.input`, or built-in scenes]
    input: Option<PathBuf>,
    /// How long to run; it makes at least one batch
    #[arg(long, default_value = "2", value_parser = seconds)]
    seconds: Duration,
    /// The epoch whose steps and variables apply
    #[arg(long, default_value_t = 0)]
    epoch: u64,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn profile(arguments: Profile, base: &Builder) -> Outcome {
    let pipeline = &arguments.source.load(base)?;
    let input = arguments.input.as_deref().or(pipeline.input());
    let trial = Trial::run(pipeline, input, arguments.epoch, arguments.seconds)?;
    tell_data_warnings(pipeline);
    trial.skipped.iter().for_each(|error| tell(format!("warning: left out {error}")));
    let advice = advice(&trial, pipeline);
    print(match arguments.format {
        Format::Text => format!("{}\n{}", table(&trial), advice.join("\n")),
        Format::Json => {
            let mut json = serde_json::json!(trial);
            json["advice"] = advice.into();
            format!("{json:#}")
        }
    })
}
