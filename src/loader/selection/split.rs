//! `split`: a part of a fixed pseudo-random order of groups of samples.

use super::columns::{column, hash_cell};
use crate::array::Fault;
use crate::config::{Grouping, SplitOptions};
use crate::engine::DataError;
use crate::graph::{counted, hash_bytes};
use crate::pipeline::Pipeline;
use crate::sources::{SampleSource, TableCell};
use regex_lite::Regex;
use std::collections::BTreeMap;

/// The hash of a sample's group, and the sample's number.
type Member = (u64, usize);

fn matched<'n>(pattern: &Regex, name: &'n [u8]) -> Result<&'n [u8], Fault> {
    let found = str::from_utf8(name).ok().and_then(|name| pattern.captures(name));
    found.and_then(|found| Some(found.get(1).or(found.get(0))?.as_str().as_bytes())).ok_or_else(|| {
        let name = String::from_utf8_lossy(name);
        Fault::mismatch(format!("the pattern of `data.split.by` does not match the name `{name}`; correct it"))
    })
}

fn members(
    pipeline: &Pipeline,
    source: &dyn SampleSource,
    numbers: &[usize],
    by: Grouping,
) -> Result<Vec<Member>, DataError> {
    let each = |group_of: &dyn Fn(usize) -> Result<u64, Fault>| {
        numbers.iter().map(|&number| Ok((group_of(number)?, number))).collect()
    };
    let names =
        matches!(by, Grouping::Name | Grouping::Folder | Grouping::Pattern(_)).then(|| source.names()).flatten();
    match (by, names) {
        (Grouping::Listing, _) => each(&|number| Ok(hash_bytes(&source.key(number)))),
        (Grouping::Row, _) | (Grouping::Name, None) => {
            each(&|number| Ok(hash_bytes(source.row(number).to_string().as_bytes())))
        }
        (Grouping::Name, Some(names)) => each(&|number| Ok(hash_bytes(&names[number]))),
        (Grouping::Folder, Some(names)) => each(&|number| {
            let name = &names[number];
            Ok(hash_bytes(&name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]))
        }),
        (Grouping::Pattern(pattern), Some(names)) => {
            let pattern = Regex::new(pattern).map_err(Fault::usage)?;
            each(&|number| matched(&pattern, &names[number]).map(hash_bytes))
        }
        (Grouping::Folder | Grouping::Pattern(_), None) => {
            let fix = "give the pictures as paths, or split by a column";
            Err(Fault::mismatch(format!("`data.split.by` goes by names, and this data has none of its own; {fix}"))
                .into())
        }
        (Grouping::Column(name), _) => {
            let column = column(pipeline, source, name, "data.split.by")?;
            each(&|number| match &column.cells[number] {
                cell if cell.is_blank() || matches!(cell, TableCell::List(_)) => Err(column
                    .fault(number, "the split goes by it, and it has no single value; fill it in, or use `where`")),
                cell => Ok(hash_cell(cell)),
            })
        }
    }
}

/// Spreads each stratum evenly over the order, so that any part has its share of each. A group counts for its most
/// common stratum.
fn stratify(groups: &mut Vec<&[Member]>, stratum_of: impl Fn(usize) -> u64) {
    let mut strata = BTreeMap::<u64, Vec<&[Member]>>::new();
    for &group in groups.iter() {
        let mut values: Vec<u64> = group.iter().map(|&(_, number)| stratum_of(number)).collect();
        values.sort_unstable();
        let most_common = values.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0]);
        strata.entry(most_common).or_default().push(group);
    }
    let mut placed = Vec::new();
    for members in strata.values() {
        // Small strata would otherwise all fall into the same part.
        let offset = (hash_bytes(&members[0][0].0.to_le_bytes()) >> 11) as f64 / (1u64 << 53) as f64;
        placed.extend(
            members.iter().enumerate().map(|(rank, &group)| ((rank as f64 + offset) / members.len() as f64, group)),
        );
    }
    placed.sort_by(|a, b| a.0.total_cmp(&b.0));
    *groups = placed.into_iter().map(|(_, group)| group).collect();
}

/// Those of `numbers` that lie in the part, rising.
pub fn apply(
    pipeline: &Pipeline,
    source: &dyn SampleSource,
    numbers: &[usize],
    split: &SplitOptions,
) -> Result<Vec<usize>, DataError> {
    let by = split.grouping();
    let mut members = members(pipeline, source, numbers, by)?;
    members.sort_unstable();
    let mut groups: Vec<&[Member]> = members.chunk_by(|a, b| a.0 == b.0 && by != Grouping::Listing).collect();
    if let Some(name) = &split.stratify {
        let column = column(pipeline, source, name, "data.split.stratify")?;
        stratify(&mut groups, |number| hash_cell(&column.cells[number]));
    }
    let chosen = groups.iter().enumerate().filter(|(place, _)| split.takes(*place, groups.len()));
    let mut chosen: Vec<usize> = chosen.flat_map(|(_, group)| group.iter().map(|&(_, number)| number)).collect();
    if chosen.is_empty() {
        let mut all = counted(numbers.len(), "sample");
        if groups.len() < numbers.len() {
            all += &format!(", which `by` keeps together in {}", counted(groups.len(), "group"));
        }
        return Err(Fault::mismatch(format!("the split leaves none of its {all}; widen `data.split`")).into());
    }
    chosen.sort_unstable();
    Ok(chosen)
}
