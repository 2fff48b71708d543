//! Classes that the data itself names, and the ways in which numbering those goes wrong.

use super::{Classes, whole_number};
use crate::array::Fault;
use crate::config::ClassList;
use crate::settings::Settings;
use crate::sources::listing::{Listing, are_two_splits, mentions_split, two_splits};
use crate::store::url::absolute;
use std::collections::HashMap;
use std::path::Path;
use unicode_normalization::UnicodeNormalization;

const MOST_CLASSES: i64 = 1 << 24;
const SEPARATORS: [char; 4] = [' ', ',', ';', '|'];
/// From this many cells on, names that seldom come twice are no classes.
const ENOUGH_CELLS: usize = 32;
/// A split's folder lies at most this far above the class folders.
const SPLIT_DEPTH: usize = 2;

/// What programs write for an empty cell.
pub fn is_no_value(name: &str) -> bool {
    ["n/a", "#n/a", "<na>", "nan", "null"].iter().any(|word| name.trim().eq_ignore_ascii_case(word))
        || matches!(name.trim(), "NA" | "None")
}

/// `classes: numbers`
fn numbers(settings: &Settings, names: &[String]) -> Result<Classes, Fault> {
    let mut count = 0;
    for name in names {
        let number = whole_number(name).filter(|number| (0..MOST_CLASSES).contains(number)).ok_or_else(|| {
            let fix = "rename it, or list the names in `data.classes`";
            Fault::mismatch(format!("`classes` is `numbers`, and `{name:.60}` is no class's number, from 0; {fix}"))
        })?;
        count = count.max(number as usize + 1);
    }
    let declared =
        settings.data.class_fields(&settings.inputs).into_iter().filter_map(|name| settings.inputs[&name].classes);
    let names = (0..declared.fold(count, usize::max)).map(|number| number.to_string()).collect();
    Ok(Classes { are_numbers: true, ..Classes::of(names) })
}

/// Names that a file lists in their order, as COCO's categories are.
pub fn listed(settings: &Settings, names: Vec<String>) -> Result<Classes, Fault> {
    let are_numbers = settings.data.classes.as_ref().is_some_and(ClassList::is_numbers);
    if are_numbers && !names.is_empty() { numbers(settings, &names) } else { Ok(Classes::of(names)) }
}

/// Among names that were gathered from the samples, a slip makes a class of its own.
fn check_spellings(names: &[String]) -> Result<(), Fault> {
    let mut seen = HashMap::new();
    for name in names {
        if let Some(other) = seen.insert(name.trim().to_lowercase().nfc().collect::<String>(), name) {
            return Err(Fault::mismatch(format!(
                "the classes `{other}` and `{name}` differ only in letter case, spaces or how Unicode spells them; give \
                 them one name, or list both in `data.classes` if they are two"
            )));
        }
    }
    Ok(())
}

/// Names that were gathered from the samples, in their order.
pub fn gathered(settings: &Settings, names: Vec<String>) -> Result<Classes, Fault> {
    check_spellings(&names)?;
    listed(settings, names)
}

/// The names in so many `cells` of the label `field`. `is_class` if it is one that `data.classes` is about.
pub fn in_cells(
    settings: &Settings,
    field: &str,
    names: Vec<String>,
    cells: usize,
    is_class: bool,
) -> Result<Classes, Fault> {
    if settings.data.classes.is_none() && cells >= ENOUGH_CELLS && 2 * names.len() > cells {
        return Err(Fault::mismatch(format!(
            "`{field}` has {} different values in {cells} cells, which seem to be no classes; give it `kind: text`, or \
             set `data.classes` to `auto` if they are",
            names.len()
        )));
    }
    check_spellings(&names)?;
    let classes = if is_class { listed(settings, names)? } else { Classes::of(names) };
    for (name, separator) in classes.names().iter().flat_map(|name| SEPARATORS.map(|separator| (name, separator))) {
        if name.contains(separator) && name.split(separator).all(|part| classes.has(part.trim())) {
            return Err(Fault::mismatch(format!(
                "`{name}` seems to be several classes; add `separator: \"{separator}\"` to `data.source.{field}`, or \
                 list it in `data.classes` if it is one"
            )));
        }
    }
    Ok(classes)
}

/// The sorted names of the class folders in `folder`.
pub fn of_folders(settings: &Settings, folder: &Path, names: Vec<String>) -> Result<Classes, Fault> {
    if let Some([one, other]) = two_splits(names.iter().map(String::as_str)) {
        return Err(Fault::mismatch(format!(
            "`{one}` and `{other}` would be classes, and seem to be parts of a dataset; give one of them as the input, or \
             list them in `data.classes`"
        )));
    }
    let numbers: Option<Vec<i64>> = names.iter().map(|name| name.parse().ok()).collect();
    let misplaced = numbers.filter(|numbers| settings.data.classes.is_none() && !numbers.is_sorted());
    if let Some(place) = misplaced.and_then(|numbers| numbers.windows(2).position(|pair| pair[0] > pair[1])) {
        return Err(Fault::mismatch(format!(
            "the class folders are numbers, and sorted as text `{}` is label {place}; set `data.classes` to `numbers` \
             for each folder's own number, or to `auto` for that order, which is torchvision's",
            names[place]
        )));
    }
    let classes = gathered(settings, names)?;
    if !classes.are_numbers {
        check_other_splits(settings, folder, classes.names())?;
    }
    Ok(classes)
}

/// Holds the class folders of `train` to those of `val` beside it, and the reverse.
fn check_other_splits(settings: &Settings, folder: &Path, names: &[String]) -> Result<(), Fault> {
    let folder = absolute(folder).unwrap_or_default();
    for own in folder.ancestors().take(SPLIT_DEPTH) {
        let Some((name, above)) = own.file_name().and_then(|name| name.to_str()).zip(own.parent()) else { continue };
        if !mentions_split(name) {
            continue;
        }
        let below = folder.strip_prefix(own).unwrap_or(Path::new(""));
        let siblings = settings.store.list(above).unwrap_or_default().into_iter().map(|(other, _)| other);
        for other in siblings.filter(|other| are_two_splits(name, &other.to_string_lossy())) {
            let other = above.join(other);
            check_agreement(names, &Listing::folders_in(&settings.store, &other.join(below)), other.display())?;
        }
    }
    Ok(())
}

/// Refuses two lists of mostly the same names, of which one has another number in each.
pub fn check_agreement(names: &[String], others: &[String], where_else: impl std::fmt::Display) -> Result<(), Fault> {
    if names == others {
        return Ok(());
    }
    let theirs = Classes::of(others.to_vec());
    let number_there = |name: &String| *theirs.numbers.get(&name.nfc().collect::<String>())?;
    let shared: Vec<(usize, usize)> =
        (0..names.len()).filter_map(|own| Some((own, number_there(&names[own])?))).collect();
    let are_mostly_shared = shared.len() > 1 && 2 * shared.len() > names.len().min(others.len());
    let is_whole_part = shared.len() == names.len().min(others.len());
    match shared.iter().find(|(own, other)| own != other).filter(|_| are_mostly_shared || is_whole_part) {
        Some(&(own, other)) => Err(Fault::mismatch(format!(
            "`{}` is class {own} here, and class {other} in {where_else}; list all the names in `data.classes`, for both",
            names[own]
        ))),
        None => Ok(()),
    }
}
