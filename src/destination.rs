//! Whether a path may be written. Every command asks here, so that none replaces or hides an input.

use crate::array::Fault;
use crate::decode::format::is_picture;
use crate::decode::index;
use crate::engine::DataError;
use crate::loader::dataset::Dataset;
use crate::loader::input::Input;
use crate::pipeline::Pipeline;
use crate::sources::listing::Listing;
use crate::store::Stores;
use std::path::{Path, PathBuf};

/// Near the start of a contact sheet. One that lies among the inputs may be written again.
pub const PREVIEW_MARK: &str = "augspec preview";

/// With links followed, as far as the path exists.
fn real(path: &Path) -> PathBuf {
    let whole = std::path::absolute(path).unwrap_or(path.to_path_buf());
    let resolved =
        whole.ancestors().find_map(|start| Some(start.canonicalize().ok()?.join(whole.strip_prefix(start).ok()?)));
    resolved.unwrap_or(whole)
}

/// Whether `path` is the input folder, or lies in it.
pub fn lies_in(path: &Path, input: Option<&Path>) -> bool {
    input.is_some_and(|input| input.is_dir() && real(path).starts_with(real(input)))
}

fn refused(path: &Path, reason: &str) -> Result<(), DataError> {
    let message = format!("{reason}, and an input is never overwritten; choose another --output");
    Err(DataError::at(path, Fault::output(message)))
}

/// The configs and the dataset's files, with links followed.
fn inputs(pipeline: &Pipeline, dataset: &Dataset) -> impl Iterator<Item = PathBuf> {
    let files = dataset.all_files().into_iter().map(|file| real(&dataset.root.join(file)));
    files.chain(pipeline.engine().loaded.files.iter().cloned())
}

/// For a file that is made from a pipeline and its input, in place of whatever has its name.
pub fn check_file(pipeline: &Pipeline, input: Option<&Path>, path: &Path) -> Result<(), DataError> {
    let store = &pipeline.settings().store;
    let joins_the_samples = lies_in(path, input) && is_picture(store, Path::new(""), path);
    let is_preview = || String::from_utf8_lossy(&store.start(path, 128).unwrap_or_default()).contains(PREVIEW_MARK);
    if path.exists() && !is_preview() {
        let target = real(path);
        if joins_the_samples || inputs(pipeline, &Input::from(input).open(pipeline)?).any(|file| file == target) {
            return refused(path, "this is an input");
        }
    }
    if joins_the_samples {
        let warning =
            || format!("{} lies in the input folder, where it may be read as a sample; move it out", path.display());
        pipeline.notices().post("a picture among the inputs", warning);
    }
    Ok(())
}

/// For a file that replaces nothing.
pub fn check_new_file(path: &Path, fix: &str) -> Result<(), DataError> {
    let taken = || DataError::at(path, Fault::output(format!("this exists, and augspec will not replace it; {fix}")));
    if path.symlink_metadata().is_ok() { Err(taken()) } else { Ok(()) }
}

/// For an index, which replaces only another one.
pub fn check_index(store: &Stores, input: &Path, path: &Path) -> Result<(), DataError> {
    if path.ends_with(index::NAME) || store.starts_with(path, index::MAGIC) {
        return Ok(());
    }
    if lies_in(path, Some(input)) && is_picture(store, Path::new(""), path) {
        return refused(path, "this is the name of a sample");
    }
    check_new_file(path, "it is no index, so choose another --output")
}

/// For a run's folder, from which the files `replaced` will go. Listings pass over it from then on.
pub fn check_folder(
    pipeline: &Pipeline,
    input: Option<&Path>,
    dataset: &Dataset,
    folder: &Path,
    replaced: &[String],
) -> Result<(), DataError> {
    if !folder.is_dir() {
        return Ok(());
    }
    let target = real(folder);
    let input_folder = input.filter(|input| input.is_dir()).map(real);
    let replaced: std::collections::HashSet<PathBuf> = replaced.iter().map(|name| target.join(name)).collect();
    // A folder around the input hides nothing from a listing that starts at the input.
    let would_hide = input_folder.is_some_and(|input| input == target || !input.starts_with(&target));
    let is_config = |file: &PathBuf| pipeline.engine().loaded.files.contains(file);
    let is_hidden = |file: &PathBuf| would_hide && file.starts_with(&target) && !is_config(file);
    let is_lost = |file: PathBuf| replaced.contains(&file) || is_hidden(&file);
    let has_pictures = || Listing::pictures(&pipeline.settings().store, folder).map(|found| !found.files.is_empty());
    let is_new_among_inputs = lies_in(folder, input) && replaced.is_empty();
    if inputs(pipeline, dataset).any(is_lost) || (is_new_among_inputs && has_pictures()?) {
        return refused(folder, "this folder holds inputs");
    }
    Ok(())
}
