//! What only shows beside the other datasets that this process has open.

use super::dataset::Dataset;
use crate::array::Fault;
use crate::graph::counted;
use crate::sources::classes::found::check_agreement;
use crate::store::url::{Resolve, absolute};
use std::collections::HashSet;
use std::sync::{Arc, Mutex, Weak};

static OPEN: Mutex<Vec<Weak<Dataset>>> = Mutex::new(Vec::new());

/// Never waited for: a fork can leave it locked.
fn with_open<T: Default>(work: impl FnOnce(&mut Vec<Weak<Dataset>>) -> T) -> T {
    let open = (0..64).find_map(|_| OPEN.try_lock().map_err(|_| std::thread::yield_now()).ok());
    open.map(|mut open| work(&mut open)).unwrap_or_default()
}

fn description(dataset: &Dataset) -> String {
    match dataset.root.as_os_str().is_empty() {
        true => "another open loader".to_string(),
        false => format!("the open loader over {}", dataset.root.display()),
    }
}

/// Its labels are numbered by the names that it happens to have.
fn numbers_its_own_classes(dataset: &Dataset) -> bool {
    dataset.pipeline.config().data.classes.as_ref().is_none_or(|classes| classes.is_auto())
}

fn has_labels(dataset: &Dataset) -> bool {
    !dataset.classes().is_empty()
        && !dataset.pipeline.config().data.class_fields(&dataset.pipeline.graph().inputs).is_empty()
}

/// What decides its order, if that is random.
fn shuffling(dataset: &Dataset) -> Option<(u64, usize)> {
    let config = dataset.pipeline.config();
    (config.data.shuffle || config.data.shuffle_buffer.is_some()).then_some((config.seed, dataset.len()))
}

/// The same input, read the same way.
fn share_input(one: &Dataset, other: &Dataset) -> bool {
    let [own, others] = [one, other].map(|dataset| absolute(&dataset.input).ok());
    own.is_some() && own == others && one.pipeline.config().data.source == other.pipeline.config().data.source
}

/// Their splits ask for parts that do not meet.
fn are_meant_apart(one: &Dataset, other: &Dataset) -> bool {
    const PLACES: usize = 10_000;
    let [Some(one), Some(other)] = [one, other].map(|dataset| dataset.pipeline.config().data.split.as_ref()) else {
        return false;
    };
    let [one, other] = [one, other].map(|split| split.options());
    !(0..PLACES).any(|place| one.takes(place, PLACES) && other.takes(place, PLACES))
}

/// The names of its chosen samples, and of all. Without names, its rows in this very input.
fn chosen_and_all(dataset: &Dataset) -> Option<[HashSet<Vec<u8>>; 2]> {
    let rows = || {
        let input = absolute(&dataset.input).ok()?;
        Some((0..dataset.source.len()).map(|number| format!("{}/{number}", input.display()).into_bytes()).collect())
    };
    let names: Vec<Vec<u8>> = dataset.source.names().or_else(rows)?;
    Some([dataset.numbers.iter().map(|number| names[number].clone()).collect(), names.into_iter().collect()])
}

/// What decides the order that a split cuts.
fn order_keys(dataset: &Dataset) -> serde_json::Value {
    let data = serde_json::json!(dataset.pipeline.config().data);
    serde_json::json!([data["only"], data["where"], data["source"], data["split"]["by"], data["split"]["stratify"]])
}

/// A split's borders move with the samples that it is given, and its order with `by` and `stratify`.
fn check_splits(dataset: &Dataset, other: &Dataset) -> Result<(), Fault> {
    let may_meet = dataset.source.len() == other.source.len() && order_keys(dataset) != order_keys(other);
    if !(are_meant_apart(dataset, other) && may_meet) {
        return Ok(());
    }
    let Some(([chosen, all], [chosen_there, all_there])) = chosen_and_all(dataset).zip(chosen_and_all(other)) else {
        return Ok(());
    };
    match chosen.intersection(&chosen_there).count() {
        shared @ 1.. if all == all_there => Err(Fault::mismatch(format!(
            "its split shares {} with that of {}; give both the same `only`, `where` and `missing`, and the same \
             `by` and `stratify` in `data.split`, or delete that loader if it is no longer used",
            counted(shared, "sample"),
            description(other)
        ))),
        _ => Ok(()),
    }
}

pub fn count_open() -> usize {
    with_open(|open| open.iter().filter(|dataset| dataset.strong_count() > 0).count())
}

/// Holds a dataset to the open ones, and then counts it among them.
pub fn join(dataset: &Arc<Dataset>) -> Result<(), Fault> {
    if !dataset.parts.is_empty() {
        return dataset.parts.iter().try_for_each(|part| join(&part.dataset));
    }
    let others: Vec<Arc<Dataset>> = with_open(|open| open.iter().filter_map(Weak::upgrade).collect());
    for other in others.iter().filter(|other| has_labels(other) && has_labels(dataset)) {
        let number_their_own = [dataset, other].map(|one| numbers_its_own_classes(one));
        // Then the input has changed since, as in a notebook whose earlier loader still lives.
        let is_opened_again = number_their_own == [true; 2] && share_input(dataset, other);
        if number_their_own.contains(&true) && !is_opened_again {
            check_agreement(dataset.classes(), other.classes(), description(other))?;
        }
    }
    others.iter().try_for_each(|other| check_splits(dataset, other))?;
    let is_other_data = |other: &Dataset| {
        let [own, others] = [dataset.as_ref(), other].map(|one| absolute(one.root.resolve(one.name(0))).ok());
        // Folds of one input are no pairs.
        let are_parts = [dataset.as_ref(), other].iter().all(|one| one.pipeline.config().data.split.is_some());
        let are_folds = are_parts && dataset.numbers != other.numbers && dataset.input == other.input;
        !are_folds && (own != others || dataset.identity() != other.identity())
    };
    let is_in_step = |other: &&Arc<Dataset>| shuffling(dataset).is_some() && shuffling(other) == shuffling(dataset);
    if let Some(other) = others.iter().rfind(is_in_step).filter(|other| is_other_data(other)) {
        dataset.pipeline.notices().post("shuffled in step", || {
            format!(
                "this loader and {} have other data of one length and one `seed`, so they are shuffled alike; unless \
                 their samples are pairs, give one another `seed`",
                description(other)
            )
        });
    }
    with_open(|open| {
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(dataset));
    });
    Ok(())
}
