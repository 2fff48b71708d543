//! Which of a source's samples are used. Every way of feeding asks here.

mod columns;
mod numbers;
mod only;
mod split;

use crate::array::Fault;
use crate::config::SplitOptions;
use crate::engine::DataError;
use crate::graph::{counted, limits};
use crate::pipeline::Pipeline;
use crate::sources::SampleSource;
pub use columns::{column, values_of};
pub use numbers::Numbers;
pub use only::locate as locate_list;
use std::path::Path;

/// The source's numbers of the samples that pass `only`, `where` and `split`, rising. Without those keys, the first
/// `enough`. `list` is the file of `only`, from `root`.
pub fn select(
    pipeline: &Pipeline,
    source: &dyn SampleSource,
    (root, list): (&Path, Option<&Path>),
    split: Option<&SplitOptions>,
    enough: usize,
) -> Result<Numbers, DataError> {
    let data = &pipeline.config().data;
    let complete = source.complete()?;
    let looks_at_all = list.is_some() || complete.is_some() || data.conditions().next().is_some() || split.is_some();
    let len = if looks_at_all { source.len() } else { source.len().min(enough) };
    // Tars alone can do without any list of their samples.
    if looks_at_all || source.has_own_files() {
        limits::admit_samples(len)?;
    }
    if !looks_at_all {
        return Ok(Numbers::First(len));
    }
    let mut numbers = match list {
        Some(list) => only::listed_samples(pipeline, source, root, list)?,
        None => (0..len).collect(),
    };
    let refuse = |message: String| Err(Fault::mismatch(message).into());
    if let Some(complete) = complete {
        numbers.retain(|number| complete.binary_search(number).is_ok());
        if numbers.is_empty() {
            return refuse("`missing: skip` leaves no sample; fill in the empty cells".to_string());
        }
    }
    for (name, condition) in data.conditions() {
        let before = counted(numbers.len(), "sample");
        let column = column(pipeline, source, name, "data.where")?;
        let example = column.cells[numbers[0]].spelling().into_owned();
        numbers = column.meeting(condition, numbers)?;
        if numbers.is_empty() {
            return refuse(format!(
                "`where` leaves none of {before}, whose `{name}` is such as `{example:.60}`; correct it"
            ));
        }
    }
    let Some(split) = split else { return Ok(Numbers::Listed(numbers)) };
    split::apply(pipeline, source, &numbers, split).map(Numbers::Listed)
}
