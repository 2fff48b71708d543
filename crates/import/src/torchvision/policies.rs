//! torchvision's policies, and its transforms that mix a batch.

use super::geometry::joined;
use super::pixels::needs_usual_range;
use super::reading::{image_fill, interpolation};
use crate::arguments::{Transform, tidy};
use crate::context::Context;
use crate::step::{Carried, Step, step};
use serde_json::{Value as Json, json};

const BINS: f64 = 31.0;

fn policy(name: &str, keys: Json, transform: &Transform, context: &Context) -> Carried {
    needs_usual_range(context)?;
    Ok(vec![step(
        name,
        joined(keys, json!({"interpolation": interpolation(transform)?, "fill": image_fill(transform, context)?})),
    )])
}

pub fn translate(transform: &Transform, context: &mut Context) -> Carried<Option<Vec<Step>>> {
    let argument = |name: &str| transform.get(&[name]);
    Ok(Some(match transform.name {
        "AutoAugment" => policy("auto augment", json!({"policy": argument("policy")}), transform, context)?,
        "RandAugment" => {
            let highest = transform.number(&["num_magnitude_bins"], BINS)? - 1.0;
            let magnitude = tidy(transform.number(&["magnitude"], 9.0)? * (BINS - 1.0) / highest);
            policy("rand augment", json!({"count": argument("num_ops"), "magnitude": magnitude}), transform, context)?
        }
        "TrivialAugmentWide" => {
            let bins = transform.number(&["num_magnitude_bins"], BINS)?;
            transform.note_if(bins != BINS, format!("it draws from {BINS} strengths, not from {bins}"));
            policy("trivial augment", json!({}), transform, context)?
        }
        "AugMix" => {
            let keys = json!({
                "severity": argument("severity"),
                "width": argument("mixture_width"),
                "depth": argument("chain_depth").filter(|depth| depth.as_f64() > Some(0.0)),
                "alpha": argument("alpha"),
                "all changes": argument("all_ops"),
            });
            policy("augmix", keys, transform, context)?
        }
        "MixUp" | "CutMix" => {
            argument("num_classes");
            vec![step(&transform.name.to_lowercase(), json!({"alpha": argument("alpha")}))]
        }
        _ => return Ok(None),
    }))
}
