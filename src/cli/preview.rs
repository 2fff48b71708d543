//! `augspec preview`

use super::arguments::ConfigFile;
use super::console::{Failure, Outcome, print, tell_data_warnings, write_whole};
use crate::data::destination::check_file;
use crate::engine::pipeline::Pipeline;
use clap::Args;
use std::path::PathBuf;
use std::time::Duration;

fn picture_or_page(text: &str) -> Result<PathBuf, String> {
    let is_known = [".png", ".html"].iter().any(|ending| text.to_lowercase().ends_with(ending));
    is_known.then(|| text.into()).ok_or("name a .png for a contact sheet, or an .html for a page".to_string())
}

#[derive(Args)]
pub struct Preview {
    #[command(flatten)]
    source: ConfigFile,
    /// A folder, an image, a .npy or an .npz [default: a few built-in scenes]
    input: Option<PathBuf>,
    /// A .png for a contact sheet, or an .html for a page that also shows each step
    #[arg(long, short, value_name = "FILE", value_parser = picture_or_page)]
    output: PathBuf,
    /// How many inputs are shown
    #[arg(long, default_value_t = 4)]
    samples: usize,
    /// How many epochs of each
    #[arg(long, default_value_t = 4)]
    draws: usize,
    /// The channels that are shown as red, green and blue, counted from 0, as in 3,2,1
    #[arg(long, value_delimiter = ',')]
    bands: Option<Vec<usize>>,
    /// Render again whenever the config changes
    #[arg(long)]
    watch: bool,
}

impl Preview {
    fn render(&self, pipeline: &Pipeline) -> Outcome {
        check_file(pipeline, self.input.as_deref(), &self.output)?;
        let preview = crate::preview::Preview {
            input: self.input.as_deref(),
            samples: self.samples,
            draws: self.draws,
            bands: self.bands.as_deref(),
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

pub fn preview(arguments: Preview) -> Outcome {
    if !arguments.watch {
        return arguments.render(&arguments.source.load()?);
    }
    let mut shown = None;
    // Loading takes milliseconds, and follows every inherited file, however an editor saves it.
    loop {
        let state = arguments
            .source
            .builder()
            .build()
            .map_or_else(|error| error.to_string(), |pipeline| pipeline.fingerprint());
        if shown.replace(state.clone()) != Some(state) {
            _ = arguments.source.load().and_then(|pipeline| arguments.render(&pipeline)).map_err(Failure::report);
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}
