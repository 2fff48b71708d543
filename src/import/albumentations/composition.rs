//! Albumentations' containers.

use super::reading::{V2, chance, read};
use crate::import::arguments::Transform;
use crate::import::context::Context;
use crate::import::step::{Carried, Step, container};
use serde_json::{Value as Json, json};

/// Translates a transform that holds no others.
type Single = fn(&Transform, &mut Context) -> Carried;

fn composition(transform: &Transform, context: &mut Context, single: Single) -> Carried {
    let children = transform.get(&["transforms"]).and_then(Json::as_array).ok_or("it has no `transforms`")?;
    let is_old = children.iter().any(|child| read(child, context).is_before(V2));
    let mut branches =
        |forced: bool| context.branches(children, |context, child| steps(child, forced, context, single));
    let weights: Vec<f64> = children.iter().map(|child| child["p"].as_f64().unwrap_or(0.5)).collect();
    Ok(match transform.name {
        _ if children.is_empty() => Vec::new(),
        "OneOf" => vec![container("one of", json!({"weights": weights}), branches(true))],
        "OneOrOther" => {
            vec![container("one of", json!({"weights": [chance(transform), 1.0 - chance(transform)]}), branches(true))]
        }
        "SomeOf" | "RandomOrder" => {
            if transform.get(&["replace"]).is_some_and(|replace| *replace == true) {
                return Err("`replace: true` has no counterpart".to_string());
            }
            if is_old && weights.iter().any(|&weight| weight != weights[0]) {
                return Err("picking several by unequal `p` has no counterpart".to_string());
            }
            let count = (transform.number(&["n"], 1.0)? as usize).min(children.len());
            vec![container(
                "some of",
                json!({"count": count, "shuffle": is_old || transform.name == "RandomOrder"}),
                branches(is_old),
            )]
        }
        _ => children.iter().flat_map(|child| steps(child, false, context, single)).collect(),
    })
}

/// A `forced` transform applies whatever its `p`.
pub fn steps(json: &Json, forced: bool, context: &mut Context, single: Single) -> Vec<Step> {
    let transform = read(json, context);
    let chance = if forced || transform.name == "OneOrOther" { 1.0 } else { chance(&transform) };
    context.carry(&transform, chance, |context| match transform.name {
        "Compose" | "ReplayCompose" | "Sequential" | "OneOf" | "OneOrOther" | "SomeOf" | "RandomOrder" => {
            composition(&transform, context, single)
        }
        _ => single(&transform, context),
    })
}
