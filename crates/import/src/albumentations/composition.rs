//! Albumentations' containers.

use super::reading::{chance, read};
use crate::arguments::{Transform, tidy};
use crate::context::Context;
use crate::step::{Carried, Step, as_one, container, weighted};
use indexmap::IndexMap;
use serde_json::{Value as Json, json};

/// Translates a transform that holds no others.
type Single = fn(&Transform, &mut Context) -> Carried;

/// Before it, the `p` of `SomeOf`'s children are weights, and those that are picked always apply.
const PICKS_EVENLY: [u32; 3] = [2, 0, 6];
/// The most selections that are written out as branches.
const MOST_SELECTIONS: usize = 32;

/// Each selection of `count` places, with its chance. `None` if there are too many.
fn selections(weights: &[f64], count: usize, replace: bool, sorted: bool) -> Option<IndexMap<Vec<usize>, f64>> {
    (0..count).try_fold(IndexMap::from([(Vec::new(), 1.0)]), |shorter, _| {
        let mut longer = IndexMap::new();
        for (picked, chance) in shorter {
            let open = (0..weights.len()).filter(|place| weights[*place] > 0.0 && (replace || !picked.contains(place)));
            let total: f64 = open.clone().map(|place| weights[place]).sum();
            for place in open {
                let mut places = [&picked[..], &[place]].concat();
                if sorted {
                    places.sort_unstable();
                }
                *longer.entry(places).or_insert(0.0) += chance * weights[place] / total;
            }
        }
        (1..=MOST_SELECTIONS).contains(&longer.len()).then_some(longer)
    })
}

fn some_of(transform: &Transform, branches: Vec<Step>, weights: Vec<f64>) -> Carried {
    let replace = transform.flag("replace", false)?;
    let sorted = transform.name == "SomeOf" && !transform.is_before([1, 4, 18]);
    let count = (transform.number(&["n"], 1.0)? as usize).min(if replace { usize::MAX } else { branches.len() });
    if !replace && weights.iter().all(|weight| *weight == weights[0]) {
        return Ok(vec![container("some of", json!({"count": count, "shuffle": !sorted}), branches)]);
    } else if count > MOST_SELECTIONS {
        return Err(format!("`n: {count}` has no counterpart"));
    } else if replace && !sorted {
        return Ok(vec![weighted(weights.into_iter().zip(branches)); count]);
    }
    let all = selections(&weights, count, replace, sorted)
        .ok_or("picking that many by unequal `p`, or with `replace`, has no counterpart")?;
    let branch = |places: Vec<usize>| as_one(places.into_iter().map(|place| branches[place].clone()).collect());
    Ok(vec![weighted(all.into_iter().map(|(places, chance)| (chance, branch(places))))])
}

/// The transforms that an old `Compose` runs even when it is passed over.
fn always_applied(json: &Json) -> Vec<&Json> {
    match json["transforms"].as_array() {
        Some(children) => children.iter().flat_map(always_applied).collect(),
        None => (json["always_apply"] == true).then_some(json).into_iter().collect(),
    }
}

fn composition(transform: &Transform, children: &[Json], context: &mut Context, single: Single) -> Carried {
    let weights: Vec<f64> =
        children.iter().map(|child| child["p"].as_f64().unwrap_or_else(|| chance(&read(child, context)))).collect();
    let mut branches =
        |forced: bool| context.branches(children, |context, child| steps(child, forced, context, single));
    match transform.name {
        _ if children.is_empty() => {
            transform.get(&["n", "replace"]);
            Ok(Vec::new())
        }
        "OneOf" => Ok(vec![container("one of", json!({"weights": weights}), branches(true))]),
        "OneOrOther" => {
            let weights = [chance(transform), 1.0 - chance(transform)].map(tidy);
            Ok(vec![container("one of", json!({"weights": weights}), branches(true))])
        }
        "SomeOf" | "RandomOrder" if transform.is_before(PICKS_EVENLY) => some_of(transform, branches(true), weights),
        "SomeOf" | "RandomOrder" => some_of(transform, branches(false), vec![1.0; children.len()]),
        _ => Ok(children.iter().flat_map(|child| steps(child, false, context, single)).collect()),
    }
}

/// A `forced` transform applies whatever its `p`, if its class heeds that.
pub fn steps(json: &Json, forced: bool, context: &mut Context, single: Single) -> Vec<Step> {
    let transform = read(json, context);
    let chance = match transform.name {
        "SomeOf" | "RandomOrder" if !transform.is_before(PICKS_EVENLY) => chance(&transform),
        "Sequential" if transform.is_before([1, 4, 4]) => 1.0,
        _ if forced || transform.name == "OneOrOther" => 1.0,
        _ => chance(&transform),
    };
    let has_rest = transform.name.ends_with("Compose") && transform.is_before([1, 4, 9]) && chance < 1.0;
    let rest = if has_rest { always_applied(json) } else { Vec::new() };
    context.carry(&transform, if rest.is_empty() { chance } else { 1.0 }, |context| match transform.name {
        "Compose" | "ReplayCompose" | "Sequential" | "OneOf" | "OneOrOther" | "SomeOf" | "RandomOrder" => {
            let children = transform.get(&["transforms"]).and_then(Json::as_array).ok_or("it has no `transforms`")?;
            if rest.is_empty() {
                return composition(&transform, children, context, single);
            }
            let both = context.branches([children.iter().collect(), rest], |context, some: Vec<&Json>| {
                some.into_iter().flat_map(|child| steps(child, false, context, single)).collect()
            });
            Ok(vec![weighted([chance, 1.0 - chance].into_iter().zip(both))])
        }
        _ => single(&transform, context),
    })
}
