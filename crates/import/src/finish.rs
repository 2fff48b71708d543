//! From the translated steps to a whole config that passes the checks.

use super::arguments::{distinct, tidy};
use super::context::Context;
use super::draft::{Fields, check, compile, section, steps_section};
use super::step::{Step, comment};
use crate::array::DType;
use crate::config::load::Loaded;
use crate::graph::OutputSpec;
use serde_json::json;

/// Stands for any size that all samples share. It is no square, and holds any usual crop.
const SOME_SIZE: [usize; 2] = [3000, 4000];

fn declare_mask_fill(context: &mut Context) {
    let fill = context.mask_fill.unwrap_or(0.0);
    if fill != 0.0 && !context.has("mask") && !context.inputs.contains_key("mask") {
        context.inputs.insert("mask".to_string(), json!({"kind": "mask"}));
    }
    context.declare("mask", "fill", tidy(fill));
    if !DType::U8.holds(fill) {
        context.declare("mask", "dtype", json!(if DType::I32.holds(fill) { DType::I32 } else { DType::I64 }));
    }
}

/// Images of floats or uint16 get the libraries' range only if a step needs one, as it forbids values outside it.
fn declare_range(steps: &[Step], context: &mut Context) {
    if check(&context.inputs, steps, &context.own).is_ok() {
        return;
    }
    for input in context.inputs.values_mut().filter(|input| input["kind"] == "image" && input.get("range").is_none()) {
        match input["dtype"].as_str() {
            Some("float32") => input["range"] = json!([0, 1]),
            Some("uint16") => input["range"] = json!([0, u16::MAX]),
            _ => {}
        }
    }
}

fn outputs(loaded: &Loaded, steps: &[Step], context: &Context) -> Fields {
    // A live pipeline is stacked if samples of one size leave with one size.
    let mut inputs = context.inputs.clone();
    let open = inputs.values_mut().filter(|input| input["kind"] == "image" && input.get("size").is_none());
    open.for_each(|input| input["size"] = json!(SOME_SIZE));
    let sized = context.is_live().then(|| check(&inputs, steps, &context.own).ok()).flatten();
    let output = |spec: &OutputSpec| {
        let is_image = spec.field.kind.name() == "image";
        let of_masks = context.mask_dtype.filter(|_| spec.field.kind.name() == "mask");
        let dtype = if is_image { context.image_dtype.or(Some(context.image.dtype)) } else { of_masks };
        let keys = json!({
            "dtype": dtype.filter(|_| dtype != spec.dtype),
            "layout": (is_image && context.image.channels_first).then_some("chw"),
            "stack": spec.field.size().is_none().then_some(false),
        });
        keys.as_object()?.values().any(|value| !value.is_null()).then(|| (spec.name.clone(), keys))
    };
    let specs = &sized.as_ref().unwrap_or(loaded).phase(0).graph.outputs;
    let metadata = context.metadata.iter().map(|name| (name.clone(), json!({"stack": false})));
    specs.iter().filter(|spec| spec.field.kind.is_raster()).filter_map(output).chain(metadata).collect()
}

pub fn config(heading: &str, steps: &[Step], context: &mut Context) -> Result<String, String> {
    if !context.refusals.is_empty() {
        let refusals = context.refusals.join("\n  ");
        let fix = if context.is_live() { "" } else { ", or give the live pipeline to `augspec.convert`" };
        return Err(format!("these cannot be carried over; remove or change them{fix}\n  {refusals}"));
    }
    declare_mask_fill(context);
    declare_range(steps, context);
    let refused = |error| format!("its pipeline does not pass augspec's checks\n{error}");
    let outputs = outputs(&check(&context.inputs, steps, &context.own).map_err(refused)?, steps, context);
    let mut lines = vec![comment(heading)];
    lines.extend(distinct(context.remarks.clone()).iter().map(|remark| comment(remark)));
    lines.extend(section("inputs", &context.inputs));
    lines.extend((!context.has("mask")).then(|| "  # mask: {kind: mask, fill: 0}".to_string()));
    lines.extend([steps_section(steps), section("outputs", &outputs)].concat());
    compile(&lines, &context.own).map(|_| lines.join("\n")).map_err(refused)
}
