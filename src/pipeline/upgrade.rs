//! Configs that releases up to 0.2.0 resolved, before some defaults were corrected.

use crate::array::printable;
use crate::config::yaml;
use serde_json::{Value as Json, json};

fn inputs(config: &Json) -> impl Iterator<Item = (&String, &Json)> {
    config["inputs"].as_object().into_iter().flatten()
}

fn mirrors(value: &Json) -> bool {
    match value {
        Json::Array(items) => items.iter().any(mirrors),
        Json::Object(keys) => keys.values().any(mirrors),
        other => other == "mirror",
    }
}

/// The boxes that a mirrored border copies only by default.
pub fn mirrored_boxes(config: &Json) -> impl Iterator<Item = &String> {
    let has_mirror = mirrors(&config["steps"]) || mirrors(&config["variables"]);
    let is_unsaid = |input: &Json| input["kind"] == "boxes" && input["mirrored"].is_null();
    inputs(config).filter(move |(_, input)| has_mirror && is_unsaid(input)).map(|(name, _)| name)
}

/// The layers that give such a config the meaning that it had: its text, and the keys that restore its defaults.
pub fn layers(text: &str) -> [String; 2] {
    // The first release left some characters in names unescaped, which YAML reads as line breaks.
    let text = text.split('\n').map(printable).collect::<Vec<_>>().join("\n");
    let config = yaml::to_json(&text).unwrap_or_default();
    let data = &config["data"];
    let mut keys = json!({"data": {}});
    for name in mirrored_boxes(&config) {
        keys["inputs"][name]["mirrored"] = "ignore".into();
    }
    for (name, input) in inputs(&config) {
        let is_picture = input["kind"] == "image" || input["kind"] == "map";
        if is_picture && input["dtype"] == "uint16" && input["range"].is_null() {
            keys["inputs"][name]["range"] = json!([0, u16::MAX]);
        }
        if is_picture && input["nodata"].is_null() {
            keys["inputs"][name]["nodata"] = "ignore".into();
        }
        let source = &data["source"][name];
        if (input["kind"] == "boxes" || input["kind"] == "keypoints") && !source.is_null() && source["format"].is_null()
        {
            keys["data"]["sample per"] = "row".into();
        }
    }
    if data["split"].is_array() {
        keys["data"]["split"] = json!({"part": data["split"], "by": "listing"});
    }
    if !data["shuffle buffer"].is_null() {
        keys["data"]["shard size"] = u32::MAX.into();
    }
    let is_digits = |name: &Json| name.is_number() || name.as_str().is_some_and(|name| name.parse::<u64>().is_ok());
    if data["classes"].as_array().is_some_and(|names| names.iter().any(is_digits)) {
        keys["data"]["integer labels"] = "names".into();
    }
    [text, yaml::write(&keys)]
}

/// How a config differed when it was saved, beyond the keys that did not exist.
#[derive(Clone, Copy)]
pub struct Earlier {
    pub had_classes: bool,
    classes_were_auto: bool,
    had_ranges: bool,
    had_mirrored: bool,
    had_lines: bool,
}

impl Earlier {
    /// One without classes comes first, since a config that has none fits the others too.
    pub fn all() -> impl Iterator<Item = Earlier> {
        let with = |[had_ranges, had_mirrored, had_lines]: [bool; 3]| {
            [(false, false), (true, false), (true, true)].map(|(had_classes, classes_were_auto)| Earlier {
                had_classes,
                classes_were_auto,
                had_ranges,
                had_mirrored,
                had_lines,
            })
        };
        (0..8).flat_map(move |lacks: u8| with([1, 2, 4].map(|bit| lacks & bit == 0)))
    }

    /// Takes the restoring keys out of a resolved config.
    pub fn undo(self, config: &mut Json) {
        let data = &mut config["data"];
        if data["split"]["part"].is_array() && data["split"]["stratify"].is_null() {
            data["split"] = data["split"]["part"].take();
        }
        ["sample per", "shard size", "integer labels"].iter().for_each(|key| data[key] = Json::Null);
        let sources = data["source"].as_object_mut().into_iter().flat_map(|sources| sources.values_mut());
        sources
            .filter_map(|source| source.get_mut("lines"))
            .filter(|_| !self.had_lines)
            .for_each(|lines| _ = lines.take());
        if !self.had_classes || self.classes_were_auto {
            data["classes"] = self.classes_were_auto.then_some("auto").into();
        }
        for input in config["inputs"].as_object_mut().into_iter().flat_map(|inputs| inputs.values_mut()) {
            if !self.had_ranges && input["dtype"] == "uint16" && input["range"] == json!([0.0, 65535.0]) {
                input["range"] = Json::Null;
            }
            if !self.had_mirrored && input["mirrored"] == "ignore" {
                input["mirrored"] = Json::Null;
            }
        }
    }
}
