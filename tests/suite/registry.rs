//! What every operator gets tested for, by being in the registry.

use crate::compare::{Closeness, assert_promises};
use crate::files_in;
use augspec::internal::{examples, predictions, scenes};
use augspec::{DType, Field, Pipeline};
use serde_json::{Value as Json, json};

const IMAGE: &str = "image: {kind: image, size: [40, 56]}";
const OTHERS: [&str; 11] = [
    "",
    ", mask: {kind: mask, fill: 255}, depth: {kind: map, interpolation: bilinear}, label: {kind: label, classes: 4}",
    ", boxes: {kind: boxes}, ids: {kind: label, of: boxes}, masks: {kind: mask, of: boxes, fill: 0}, points: \
     {kind: keypoints, flip pairs: [[0, 1]]}",
    ", large: {kind: image, like: image, scale: 2}",
    ", bands: {kind: image, channels: 5, dtype: uint16}",
    ", clip: {kind: image, frames: 8}",
    ", boxes: {kind: boxes, fit: mask}, masks: {kind: mask, of: boxes, fill: 0}",
    ", flow: {kind: map, holds: flow, interpolation: bilinear}, turned boxes: {kind: boxes, format: cxcywhr}",
    ", outlines: {kind: polygons}, masks: {kind: mask, of: outlines, fill: 0}",
    ", camera: {kind: intrinsics, upright: true}, normals: {kind: map, holds: normals, interpolation: bilinear}",
    ", gappy: {kind: image, nodata: 0}",
];
/// For the steps and the keys that pictures do not take.
const VOLUME: &str = "image: {kind: image, dimensions: 3, size: [6, 10, 14], spacing: [2, 1, 1]}";
/// They round more than once, or round what an earlier change made.
const ROUNDING: &[&str] = &["jpeg compression", "rand augment", "auto augment", "augmix"];

fn with_each_input(step: &str) -> impl Iterator<Item = (String, Pipeline)> {
    let inputs = OTHERS.into_iter().map(|others| format!("{IMAGE}{others}")).chain([VOLUME.to_string()]);
    let config = move |inputs| {
        format!("inputs: {{{inputs}}}\nsteps: [{step}]\n").replace(": 400", ": 60").replace(":400", ":60")
    };
    inputs.map(config).filter_map(|config| Pipeline::from_str(&config).ok().map(|pipeline| (config, pipeline)))
}

/// The step on each set of pictures that it accepts, or else on a volume.
fn configs(step: &str) -> Vec<(String, Pipeline)> {
    let mut found: Vec<_> = with_each_input(step).collect();
    let has_pictures = found.len() > 1;
    found.pop_if(|(config, _)| has_pictures && config.contains(VOLUME));
    found
}

#[test]
fn each_example_yields_its_predicted_type_on_both_executors() {
    for (name, example) in examples() {
        let configs = configs(&format!("{{{name}: {example}}}"));
        assert!(!configs.is_empty(), "the example of `{name}` does not compile");
        for (config, pipeline) in configs {
            let unstacked: Vec<String> =
                predictions(&pipeline).map(|(name, ..)| format!("{name}: {{stack: false}}")).collect();
            let config = format!("{config}outputs: {{{}}}", unstacked.join(", "));
            let closeness = if ROUNDING.contains(&name) { Closeness::NearlyEverywhere } else { Closeness::Everywhere };
            let (batch, _) = assert_promises(&config, &scenes(&pipeline, 3).unwrap(), 1, closeness)
                .unwrap_or_else(|| panic!("{config}"));
            for (field, dtype, channels, size) in predictions(&pipeline) {
                let Some((_, Field::List(tensors))) = batch.fields().find(|(other, _)| *other == field) else {
                    panic!("no `{field}` in {config}")
                };
                for tensor in tensors {
                    assert_eq!(tensor.dtype(), dtype.unwrap_or(DType::I64), "the dtype of `{field}` in {config}");
                    let own_axes = match (field, size) {
                        ("boxes", _) => vec![4],
                        ("turned boxes", _) => vec![5],
                        ("outlines", _) => vec![2],
                        ("camera", _) => vec![3, 3],
                        ("points", _) => vec![3],
                        ("mask" | "masks" | "valid", size) => size.into_iter().flatten().collect(),
                        ("label" | "ids", _) => Vec::new(),
                        (_, size) => size.into_iter().flatten().chain([channels]).collect(),
                    };
                    assert!(
                        tensor.shape().ends_with(&own_axes),
                        "`{field}` is {tensor:?}, and not {own_axes:?}, in {config}"
                    );
                }
            }
        }
    }
}

fn assert_round_trip(pipeline: &Pipeline) {
    let again = Pipeline::from_str(&pipeline.to_yaml()).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!((again.to_yaml(), again.fingerprint()), (pipeline.to_yaml(), pipeline.fingerprint()));
    let samples = scenes(pipeline, 1).unwrap();
    let [first, second] = [pipeline, &again].map(|pipeline| pipeline.run(&samples, 0).map_err(|error| error.message));
    // Only the ids in a mask can show that a `remap` does not fit them.
    assert!(first.is_ok() || first.as_ref().is_err_and(|message| message.contains("`remap` shifts")), "{first:?}");
    assert_eq!(first, second);
}

/// Values that the key might take, other than its default.
fn other_values(schema: &Json) -> Vec<Json> {
    let mut values = schema["enum"].as_array().cloned().unwrap_or_default();
    let general = json!([true, false, 3, 0.25, 0.05, 1.5, 8, 40, 64, 5000, [1], [1, 0, 1], [1, 2, 2], [0.25, 0.75], [1, 2], [1, 2, 20, 30], [[1, 2, 1]], [0, 0, 0.5, 1], [[], [{"invert": {}}]], "image", "other", "depth", [{"invert": {}}, {"gamma": {}}], {"N": 4}, ["sobel"]]);
    values.extend(["rand-m7", "v0", "augmix-m5", "masks", "boxes"].map(Json::from));
    values.extend(general.as_array().unwrap().iter().cloned());
    values.retain(|value| !value.is_null() && *value != schema["default"]);
    values
}

/// Whether `saved` is `given`, with defaults filled in.
fn holds(saved: &Json, given: &Json) -> bool {
    match (saved, given) {
        (Json::Object(_), Json::Object(keys)) => keys.iter().all(|(key, value)| holds(&saved[key], value)),
        (Json::Array(saved), Json::Array(given)) => {
            saved.len() == given.len() && saved.iter().zip(given).all(|(saved, given)| holds(saved, given))
        }
        _ => saved == given || saved.as_f64().is_some_and(|number| Some(number) == given.as_f64()),
    }
}

#[test]
fn each_example_changes_its_input() {
    for (name, example) in examples() {
        let (config, pipeline) = configs(&format!("{{{name}: {example}}}")).swap_remove(0);
        let samples = scenes(&pipeline, 4).unwrap();
        let idle = Pipeline::builder().text(&config).text("steps: []").build().unwrap();
        // Two at a time if the step reads its batch, and otherwise alone, as sizes may differ.
        let size = 1 + usize::from(pipeline.reads_batch());
        assert!(
            samples.chunks(size).any(|batch| pipeline.run(batch, 0).unwrap() != idle.run(batch, 0).unwrap()),
            "{config}"
        );
    }
}

#[test]
fn every_key_of_every_operator_survives_saving() {
    for (name, example) in examples() {
        let example: Json = serde_yaml::from_str(example).unwrap();
        for (key, property) in augspec::internal::step_schema()["properties"][name]["properties"].as_object().unwrap() {
            let with = |(base, value): (&Json, Json)| {
                let mut keys = base.clone();
                keys[key] = value.clone();
                Some((with_each_input(&json!({name: keys}).to_string()).next()?.1, value))
            };
            // Some keys exclude one that the example has.
            let bases = [
                example.clone(),
                json!({}),
                json!({"cells": 4}),
                json!({"multiple": 4}),
                json!({"into": "crops"}),
                json!({"dest size": 4}),
                json!({"height": 4, "width": 4}),
            ];
            let tries =
                bases.iter().flat_map(|base| other_values(property).into_iter().map(move |value| (base, value)));
            // A step that changes types cannot be skipped, so the common keys are tried on one that can.
            if ["p", "id", "enabled", "epochs", "shared", "per sample", "fields"].contains(&key.as_str())
                && name != "gamma"
            {
                continue;
            }
            let (pipeline, value) =
                tries.into_iter().find_map(with).unwrap_or_else(|| panic!("no value fits `{key}` of `{name}`"));
            let saved: Json = serde_yaml::from_str(&pipeline.to_yaml()).unwrap();

            let saved = &saved["steps"][0][name][key];
            assert!(holds(saved, &value), "`{key}` of `{name}` is saved as {saved}, and not {value}");
            assert_round_trip(&pipeline);
        }
    }
}

#[test]
fn each_config_is_clean_and_survives_saving() {
    for path in files_in("configs", "yaml") {
        let pipeline = Pipeline::from_path(&path).unwrap_or_else(|error| panic!("{error}"));
        assert!(pipeline.warnings().is_empty(), "{}", pipeline.warnings()[0]);
        assert_round_trip(&pipeline);
        assert!(!pipeline.explain().contains("does not fit"), "{}", pipeline.explain());
    }
}
