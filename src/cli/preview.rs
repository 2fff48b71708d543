//! `augspec preview`

use super::arguments::{ConfigFile, key_and_value};
use super::console::{Failure, Outcome, print, tell_data_warnings, write_whole};
use crate::destination::check_file;
use crate::pipeline::{Builder, Pipeline};
use clap::Args;
use std::path::PathBuf;
use std::time::Duration;

fn picture_or_page(text: &str) -> Result<PathBuf, String> {
    let is_known = [".png", ".html"].iter().any(|ending| text.to_lowercase().ends_with(ending));
    is_known.then(|| text.into()).ok_or("name a .png for a contact sheet, or an .html for a page".to_string())
}

/// A comma inside brackets or braces belongs to its value.
fn key_and_values(text: &str) -> Result<(String, Vec<String>), String> {
    let (key, values) = key_and_value(text)?;
    let mut depth = 0;
    let ends_value = |character: char| {
        depth += i32::from("[{(".contains(character)) - i32::from("]})".contains(character));
        character == ',' && depth == 0
    };
    Ok((key, values.split(ends_value).map(|value| value.trim().to_string()).collect()))
}

#[derive(Args)]
pub struct Preview {
    #[command(flatten)]
    source: ConfigFile,
    /// A folder, an image, a .npy, an .npz, a table or shards [default: the config's `data.input`, or built-in scenes]
    input: Option<PathBuf>,
    /// A .png for a contact sheet, or an .html for a page that also shows each step
    #[arg(long, short, value_name = "FILE", value_parser = picture_or_page)]
    output: PathBuf,
    /// How many inputs are shown
    #[arg(long, default_value_t = 4)]
    samples: usize,
    /// Show only the sample that has this `index` in a batch, with the draws that a loader gives it
    #[arg(long, value_name = "N", conflicts_with = "samples")]
    index: Option<usize>,
    /// The first epoch that is shown
    #[arg(long, value_name = "N", default_value_t = 0)]
    epoch: u64,
    /// How many epochs of each
    #[arg(long, default_value_t = 4)]
    draws: usize,
    /// The channels that are shown as red, green and blue, counted from 0, as in 3,2,1
    #[arg(long, value_delimiter = ',')]
    bands: Option<Vec<usize>>,
    /// Show one column for each value, in place of the epochs, as in "variables.strength=0,0.5,1"
    #[arg(long, value_name = "KEY=A,B,C", value_parser = key_and_values, conflicts_with = "draws")]
    vary: Option<(String, Vec<String>)>,
    /// Render again whenever the config changes
    #[arg(long)]
    watch: bool,
}

impl Preview {
    fn variants(&self, base: &Builder) -> Outcome<Vec<(String, Pipeline)>> {
        let Some((key, values)) = &self.vary else { return Ok(Vec::new()) };
        let name = key.rsplit('.').next().unwrap_or(key);
        values
            .iter()
            .map(|value| Ok((format!("{name} {value}"), self.source.builder(base).set(key, value).build()?)))
            .collect()
    }

    fn render(&self, base: &Builder) -> Outcome {
        let pipeline = &self.source.load(base)?;
        let variants = &self.variants(base)?;
        let input = self.input.as_deref().or(pipeline.input());
        check_file(pipeline, input, &self.output)?;
        let preview = crate::preview::Preview {
            input: &input.into(),
            samples: self.samples,
            index: self.index,
            epoch: self.epoch,
            draws: self.draws,
            bands: self.bands.as_deref(),
            variants,
        };
        let is_page = self.output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html"));
        let bytes = if is_page {
            preview.html(pipeline, &self.source.config.display().to_string())?.into_bytes()
        } else {
            preview.png(pipeline)?
        };
        tell_data_warnings(pipeline);
        write_whole(&self.output, &bytes)?;
        print(format!("wrote {}", self.output.display()))
    }
}

pub fn preview(arguments: Preview, base: &Builder) -> Outcome {
    if !arguments.watch {
        return arguments.render(base);
    }
    let mut shown = None;
    // Loading takes milliseconds, and follows every inherited file, however an editor saves it.
    loop {
        let state = arguments
            .source
            .builder(base)
            .build()
            .map_or_else(|error| error.to_string(), |pipeline| pipeline.fingerprint());
        if shown.replace(state.clone()) != Some(state) {
            _ = arguments.render(base).map_err(Failure::report);
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}
