//! `augspec stats`

use super::arguments::ConfigFile;
use super::console::{Failure, Outcome, print, tell, tell_data_warnings};
use crate::config::yaml::inline;
use crate::graph::counted;
use crate::loader::input::Input;
use crate::pipeline::Builder;
use crate::progress::progress_bar;
use crate::stats::{ChannelStatistics, statistics};
use clap::Args;
use std::path::PathBuf;

const PERCENTS: [f64; 5] = [0.1, 1.0, 50.0, 99.0, 99.9];

fn percent_range(text: &str) -> Result<[f64; 2], String> {
    let ends = text.split_once(',').and_then(|(low, high)| Some([low.trim().parse().ok()?, high.trim().parse().ok()?]));
    ends.filter(|&[low, high]| 0.0 <= low && low < high && high <= 100.0)
        .ok_or("write two rising percentiles, as in 0.1,99.9".to_string())
}

#[derive(Args)]
pub struct Stats {
    #[command(flatten)]
    source: ConfigFile,
    /// A folder, an image, a .npy, an .npz, a table or shards [default: the config's `data.input`]
    input: Option<PathBuf>,
    /// Measure one epoch of the pipeline's outputs, and not its inputs
    #[arg(long)]
    outputs: bool,
    /// The percentiles for the `clip` step; 0,100 clips nothing
    #[arg(long, value_name = "LOW,HIGH", default_value = "0.1,99.9", value_parser = percent_range)]
    clip: [f64; 2],
}

fn table(channels: &[ChannelStatistics]) -> Vec<String> {
    let titles = ["channel", "mean", "std", "min"].map(String::from).into_iter();
    let titles = titles.chain(PERCENTS.map(|percent| format!("{percent}%")));
    let mut rows: Vec<(Vec<String>, String)> = vec![(titles.chain(["max".to_string()]).collect(), String::new())];
    for (i, channel) in channels.iter().enumerate() {
        let percentiles = PERCENTS.map(|percent| channel.percentile(percent));
        let numbers = [i as f64, channel.mean, channel.std, channel.min].into_iter().chain(percentiles);
        let note = if channel.not_finite > 0 {
            format!("  ({} missing or infinite)", channel.not_finite)
        } else {
            String::new()
        };
        rows.push((numbers.chain([channel.max]).map(number).collect(), note));
    }
    let width = |column: usize| rows.iter().map(|(cells, _)| cells[column].len()).max().unwrap_or(0);
    let padded = |(column, cell): (usize, &String)| format!("  {cell:>0$}", width(column));
    rows.iter()
        .map(|(cells, note)| format!("#{}{note}", cells.iter().enumerate().map(padded).collect::<String>()))
        .collect()
}

fn number(value: f64) -> String {
    if value.abs() >= 1e9 { format!("{:e}", value as f32) } else { (value as f32).to_string() }
}

/// `fields` is the key that names the field, if one is needed.
fn steps(channels: &[ChannelStatistics], clip: [f64; 2], fields: Option<String>) -> Vec<String> {
    if channels.iter().any(|channel| channel.count == 0) {
        return vec!["# A channel has no finite value, so there are no steps to suggest.".to_string()];
    }
    let bounds: Vec<[f64; 2]> =
        channels.iter().map(|channel| clip.map(|percent| channel.percentile(percent))).collect();
    let clipped = |(channel, &bounds): (&ChannelStatistics, &[f64; 2])| {
        let [mean, std] =
            if bounds == [channel.min, channel.max] { [channel.mean, channel.std] } else { channel.clipped(bounds) };
        [mean, if std > 0.0 { std } else { 1.0 }]
    };
    let moments: Vec<[f64; 2]> = channels.iter().zip(&bounds).map(clipped).collect();
    let step = |name: &str, keys: [&str; 2], pairs: &[[f64; 2]]| {
        let key = |i: usize| {
            format!("    {}: [{}]", keys[i], pairs.iter().map(|pair| number(pair[i])).collect::<Vec<_>>().join(", "))
        };
        [format!("- {name}:"), key(0), key(1)].into_iter().chain(fields.clone())
    };
    let note =
        format!("# Clipped at {}% and {}%, then standardised. A flat channel gets a `std` of 1.", clip[0], clip[1]);
    let steps = step("clip", ["min", "max"], &bounds).chain(step("normalize", ["mean", "std"], &moments));
    [note].into_iter().chain(steps).collect()
}

pub fn stats(arguments: Stats, base: &Builder) -> Outcome {
    let pipeline = arguments.source.load(base)?;
    let input = arguments.input.clone().map_or(Input::Configured, Input::Path);
    let loader = pipeline.measuring_loader(input, arguments.outputs)?;
    let bar = progress_bar(loader.samples() as u64, "samples");
    let found = statistics(loader, |samples| bar.inc(samples as u64))?;
    drop(bar);
    tell_data_warnings(&pipeline);
    found.skipped.iter().for_each(|error| tell(format!("warning: left out {error}")));
    if found.fields.is_empty() {
        return Err(Failure::new("there is no image, map or sampled colour to measure; declare or keep one"));
    }
    let describe = |(name, channels): &(String, Vec<ChannelStatistics>)| {
        let name = inline(&name.as_str().into());
        let fields = (found.fields.len() > 1).then(|| format!("    fields: [{name}]"));
        let title = format!("# {name}, over {}", counted(found.samples, "sample"));
        [vec![title], table(channels), steps(channels, arguments.clip, fields)].concat().join("\n")
    };
    print(found.fields.iter().map(describe).collect::<Vec<_>>().join("\n\n"))
}
