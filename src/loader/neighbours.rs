//! What only shows beside the other datasets that this process has open.

use super::dataset::Dataset;
use crate::array::Fault;
use crate::sources::classes::found::check_agreement;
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

/// Holds a dataset to the open ones, and then counts it among them.
pub fn join(dataset: &Arc<Dataset>) -> Result<(), Fault> {
    let others: Vec<Arc<Dataset>> = with_open(|open| open.iter().filter_map(Weak::upgrade).collect());
    for other in others.iter().filter(|other| has_labels(other) && has_labels(dataset)) {
        if numbers_its_own_classes(dataset) || numbers_its_own_classes(other) {
            check_agreement(dataset.classes(), other.classes(), description(other))?;
        }
    }
    let is_other_data = |other: &Dataset| {
        let [own, others] = [dataset.as_ref(), other].map(|one| std::path::absolute(one.root.join(one.name(0))).ok());
        own != others || dataset.identity() != other.identity()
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
