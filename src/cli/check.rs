//! `augspec check`

use super::arguments::Overrides;
use super::console::{Failure, Outcome, print};
use crate::config::diagnostic::{Diagnostic, Severity};
use crate::graph::counted;
use crate::pipeline::Builder;
use clap::{Args, ValueEnum};
use std::path::PathBuf;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    /// A list of {severity, stage, file, line, column, message, fix}
    Json,
}

#[derive(Args)]
pub struct Check {
    /// YAML or JSON files, each checked by itself
    #[arg(required = true)]
    config: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    overrides: Overrides,
}

pub fn check(arguments: Check, base: &Builder) -> Outcome {
    let mut found: Vec<Diagnostic> = Vec::new();
    for path in &arguments.config {
        let built = arguments.overrides.apply(base.clone().file(path)).build();
        let mut diagnostics = built.map_or_else(|error| error.diagnostics, |pipeline| pipeline.warnings().to_vec());
        // Files that inherit from one base would each repeat its faults.
        diagnostics.retain(|diagnostic| !found.contains(diagnostic));
        found.extend(diagnostics);
    }
    let errors = found.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count();
    let summary = [(arguments.config.len(), "config"), (errors, "error"), (found.len() - errors, "warning")]
        .map(|(count, noun)| counted(count, noun));
    print(match arguments.format {
        Format::Json => serde_json::to_string_pretty(&found).unwrap_or_default(),
        Format::Text => {
            found.iter().map(|diagnostic| format!("{diagnostic}\n\n")).collect::<String>() + &summary.join(", ")
        }
    })?;
    if errors > 0 { Err(Failure(None)) } else { Ok(()) }
}
