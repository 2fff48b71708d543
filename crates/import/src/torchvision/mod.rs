//! torchvision's transforms, v1 and v2, and timm's, which build on them.

mod geometry;
mod pixels;
mod policies;
mod reading;
mod targets;
mod tensors;
mod timm;

use super::arguments::Transform;
use super::context::{Context, Family};
use super::step::{Carried, Step, container, with_chance};
use crate::config::schema::list;
use reading::{is_timms, read};
use serde_json::{Value as Json, json};

const FAMILIES: &[Family] =
    &[geometry::translate, pixels::translate, policies::translate, tensors::translate, targets::translate];

fn composition(transform: &Transform, context: &mut Context) -> Carried {
    let children = transform.get(&["transforms"]).map_or(&[][..], list);
    Ok(match transform.name {
        _ if children.is_empty() => Vec::new(),
        "RandomChoice" => {
            vec![container("one of", json!({"weights": transform.get(&["p"])}), context.branches(children, steps))]
        }
        "RandomOrder" => {
            let keys = json!({"count": children.len(), "shuffle": true});
            vec![container("some of", keys, context.branches(children, steps))]
        }
        _ => {
            let made: Vec<Step> = children.iter().flat_map(|child| steps(context, child)).collect();
            if made.iter().skip_while(|step| step.name != "views").any(|step| is_own(step, context)) {
                let fix = "list the transforms of one crop there, as in `Compose([TenCrop(224), ToTensor()])`";
                return Err(format!("what follows FiveCrop or TenCrop cannot run in Python; {fix}"));
            }
            made
        }
    })
}

fn steps(context: &mut Context, json: &Json) -> Vec<Step> {
    let transform = read(json);
    // An original that becomes an own step draws its `p` itself.
    context.carry(&transform, 1.0, |context| {
        let families = if is_timms(&transform) { &[timm::translate as Family] } else { FAMILIES };
        let made = match transform.name {
            "Compose" | "RandomApply" | "RandomChoice" | "RandomOrder" => composition(&transform, context)?,
            _ => context.translate(&transform, families)?,
        };
        let has_chance = !["RandomChoice", "RandomPhotometricDistort"].contains(&transform.name);
        Ok(with_chance(made, if has_chance { transform.number(&["p"], 1.0)? } else { 1.0 }))
    })
}

fn is_own(step: &Step, context: &Context) -> bool {
    context.own.iter().any(|own| own["name"] == *step.name) || step.children.iter().any(|step| is_own(step, context))
}

pub fn translate(root: &Json, given: &Json, context: &mut Context) -> Vec<Step> {
    targets::declare(root, context);
    tensors::declare(root, context);
    super::inputs::settle(context, given);
    let mut made = steps(context, root);
    targets::remark_on_dropping(root, &mut made, context);
    made
}
