//! `only`: the samples that a text file lists.

use crate::array::Fault;
use crate::config::{Missing, OnError, SourceOptions};
use crate::decode::encoded::read_file;
use crate::engine::DataError;
use crate::graph::counted;
use crate::pipeline::Pipeline;
use crate::sources::SampleSource;
use crate::sources::listing::BETWEEN_WORDS;
use crate::store::url::{Resolve, absolute};
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};

/// The list's path from `root`. It is looked for there, and then in the working folder.
pub fn locate(pipeline: &Pipeline, root: &Path, only: &str) -> PathBuf {
    let store = &pipeline.settings().store;
    match !store.exists(&root.resolve(only)) && store.exists(only.as_ref()) {
        true => absolute(only).unwrap_or(only.into()),
        false => only.into(),
    }
}

/// The path, then the path less its first folder, and so on.
fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.split_once('/')?.1))
}

fn stem(path: &str) -> Option<&str> {
    let last = || path.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).map(|(stem, _)| stem);
    path.strip_suffix(".nii.gz").or_else(last)
}

/// What follows a sample's own name in that of its first file.
fn ending(SourceOptions { bands, suffix, .. }: SourceOptions) -> Option<String> {
    let ending: String = bands.into_iter().flatten().take(1).chain(suffix).collect();
    (!ending.is_empty()).then_some(ending)
}

/// A line may spell a name with or without that ending, its extension and its leading folders. Lower ranks are fuller.
fn spellings<'n>(name: &'n str, suffixes: &[String]) -> impl Iterator<Item = (usize, &'n str)> {
    let case = |tail: &'n str| {
        suffixes.iter().find_map(|suffix| Some(stem(tail)?.strip_suffix(suffix)?.trim_end_matches(BETWEEN_WORDS)))
    };
    let texts = tails(name).flat_map(move |tail| [Some(tail), stem(tail), case(tail)]);
    texts.enumerate().filter_map(|(rank, text)| Some((rank, text?)))
}

#[derive(Clone, Copy)]
struct Match {
    rank: usize,
    number: usize,
    /// Another sample that the line fits as well.
    rival: Option<usize>,
}

/// The source's numbers, rising. A sample without a name is listed by its number.
pub fn listed_samples(
    pipeline: &Pipeline,
    source: &dyn SampleSource,
    root: &Path,
    list: &Path,
) -> Result<Vec<usize>, DataError> {
    let path = root.resolve(list);
    let bytes = read_file(&pipeline.settings().store, &path)
        .map_err(|fault| DataError::at(&path, fault.within("`data.only`")))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace('\\', "/");
    let folder = absolute(root).unwrap_or_default().to_string_lossy().replace('\\', "/");
    let folder = format!("{}/", folder.trim_end_matches('/'));
    // A line may lead to the input folder from the root, or from the working folder.
    let from_here =
        format!("{}/", root.to_string_lossy().replace('\\', "/").trim_start_matches("./").trim_end_matches('/'));
    let is_named = |line: &str| pipeline.settings().store.exists(&root.join(line));
    let below_folder = |line| {
        let relative = str::strip_prefix(line, &from_here).filter(|_| !is_named(line));
        str::strip_prefix(line, &folder).or(relative).unwrap_or(line)
    };
    let listed = (1usize..).zip(text.lines().map(|line| line.trim().trim_start_matches("./")));
    let listed: Vec<_> =
        listed.filter(|(_, line)| !line.is_empty()).map(|(at, line)| (at, below_folder(line))).collect();
    let lines = || listed.iter().copied();
    let name = |number: usize| source.name(number).map_or_else(|| number.to_string(), |name| name.replace('\\', "/"));
    let mut matches: FxHashMap<&str, Option<Match>> = lines().map(|(_, line)| (line, None)).collect();
    let suffixes = Vec::from_iter(pipeline.config().data.source.values().filter_map(|source| ending(source.options())));
    let mut namesakes = Vec::new();
    for number in 0..source.len() {
        for (rank, spelling) in spellings(&name(number), &suffixes) {
            match matches.get_mut(spelling) {
                // A table may hold one picture in several rows.
                Some(Some(best)) if best.rank == 0 && rank == 0 => namesakes.push(number),
                Some(Some(best)) if best.rank == rank => best.rival = Some(number),
                Some(best) if best.is_none_or(|best| rank < best.rank) => {
                    *best = Some(Match { rank, number, rival: None })
                }
                _ => {}
            }
        }
    }
    let refuse = |message: String| Err(DataError::at(&path, Fault::mismatch(message)));
    for (at, line) in lines() {
        if let Some(Match { number, rival: Some(rival), .. }) = matches[line] {
            let [one, other] = [number, rival].map(name);
            return refuse(format!("line {at}, `{line}`, fits both `{one}` and `{other}`; write the whole path"));
        }
    }
    let mut numbers: Vec<usize> = matches.values().flatten().map(|found| found.number).chain(namesakes).collect();
    numbers.sort_unstable();
    numbers.dedup();
    let mut unknown = lines().filter(|(_, line)| matches[line].is_none());
    if let Some((at, line)) = unknown.next() {
        let message = format!(
            "no sample is named by {}, first by line {at}, `{line}`; write one name on each line, such as `{}`",
            counted(unknown.count() + 1, "line"),
            name(0)
        );
        let data = &pipeline.config().data;
        let skips = data.source.values().any(|source| source.options().missing == Missing::Skip);
        if numbers.is_empty() || (data.on_error == OnError::Fail && !skips) {
            return refuse(message);
        }
        pipeline.notices().post("unknown names in `only`", || format!("{}: {message}", path.display()));
    }
    if numbers.is_empty() {
        return refuse("it lists no sample; write one name on each line, or remove `data.only`".to_string());
    }
    Ok(numbers)
}
