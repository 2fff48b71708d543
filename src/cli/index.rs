//! `augspec index`

use super::arguments::Threads;
use super::console::{Outcome, print, tell};
use crate::graph::counted;
use crate::indexing::Indexing;
use crate::pipeline::Builder;
use crate::progress::progress_bar;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Index {
    /// A folder, a picture, a table, a tar, or a pattern in quotes
    input: PathBuf,
    /// Where to write it; name the same place in `data.index` [default: INPUT/.augspec-index]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

pub fn index(Index { input, output, threads }: Index, base: &Builder) -> Outcome {
    let (pipeline, input) = threads.builder(base).text("steps: []").build()?.for_input(&input)?;
    let indexing = pipeline.settings().store.guard(|| Indexing::new(&pipeline, &input, output.as_deref()))?;
    let Some(indexing) = indexing else {
        return print(
            "wrote nothing: videos, stored arrays and the files of your own readers gain nothing from an index",
        );
    };
    let bar = progress_bar(indexing.pictures.len as u64, "samples");
    let mut bad = 0;
    let known = indexing.write(|problem| {
        bar.inc(1);
        bad += usize::from(problem.is_some());
        problem.into_iter().for_each(|problem| bar.suspend(|| tell(format!("bad file: {problem}"))));
    })?;
    drop(bar);
    let files = counted(indexing.pictures.len, "file");
    print(format!("wrote {}: {files}, {known} unchanged, {bad} bad", indexing.path.display()))
}
