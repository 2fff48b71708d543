//! Hugging Face's image processors: a model's folder, its `preprocessor_config.json`, or those keys from Python.

mod classes;
mod processor;
mod steps;

use crate::config::yaml::inline;
use crate::draft::{Fields, compile, section, steps_section};
use crate::saved::read;
use crate::step::{Carried, comment};
use processor::Processor;
use serde_json::{Value as Json, json};
use std::path::Path;

const OWN_FILE: &str = "preprocessor_config.json";
/// A whole processor's, which newer releases write, with the same keys under `image_processor`.
const SHARED_FILE: &str = "processor_config.json";

/// A config, and a sentence for each thing that the processor does otherwise.
pub struct Translation {
    pub config: String,
    pub differences: Vec<String>,
}

/// Whether a path is a model's folder, or a processor's file.
pub fn is_processor(path: &Path) -> bool {
    let names_class = |saved: Json| {
        let keys = saved.get("image_processor").unwrap_or(&saved);
        keys["image_processor_type"].is_string() || keys["feature_extractor_type"].is_string()
    };
    path.is_dir() || path.ends_with(OWN_FILE) || path.ends_with(SHARED_FILE) || document(path).is_ok_and(names_class)
}

/// With its nulls, which a config's parser leaves out.
fn document(path: &Path) -> Carried<Json> {
    serde_json::from_str(read(path)?.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("{}: {error}; correct its JSON", path.display()))
}

/// `inputs` adds or changes fields, or is null.
pub fn import(path: &Path, inputs: &Json) -> Carried<Translation> {
    let shared = path.join(SHARED_FILE);
    let file = match path.is_dir() {
        true if shared.exists() && document(&shared)?["image_processor"].is_object() => shared,
        true => path.join(OWN_FILE),
        false => path.to_path_buf(),
    };
    let saved = document(&file)?;
    // The oldest files name no class.
    let model = document(&file.with_file_name("config.json")).unwrap_or_default();
    let keys = saved.get("image_processor").unwrap_or(&saved);
    translate(keys, model["model_type"].as_str(), inputs).map_err(|problem| format!("{}: {problem}", file.display()))
}

fn declared(processor: &Processor, given: &Json) -> Carried<Fields> {
    let mut inputs = json!({"image": processor.input()?});
    for (name, keys) in given.as_object().into_iter().flatten() {
        keys.as_object().into_iter().flatten().for_each(|(key, value)| inputs[name][key] = value.clone());
    }
    // Only integers have a white to lay a transparent picture on.
    match inputs["image"]["dtype"].as_str() {
        _ if inputs["image"]["background"].is_null() || !given["image"]["background"].is_null() => {}
        None | Some("uint8") => {}
        Some(other) => inputs["image"]["background"] = json!((other == "uint16").then_some(u16::MAX)),
    }
    Ok(inputs.as_object().cloned().unwrap_or_default())
}

pub fn translate(saved: &Json, model_type: Option<&str>, given: &Json) -> Carried<Translation> {
    let processor = Processor::new(saved, model_type)?;
    let inputs = declared(&processor, given)?;
    let others =
        inputs.iter().filter(|(name, keys)| *name != "image" && keys["kind"] != "label" && keys["kind"] != "text");
    let difference = |(name, _)| {
        format!("`{name}` moves with the picture, but keeps its own name, format and ids, and is not padded with it")
    };
    let differences: Vec<String> = others.map(difference).collect();

    let mut lines = vec![comment(&format!("From transformers' {}ImageProcessor.", processor.name))];
    lines.extend(differences.iter().map(|difference| comment(difference)));
    if processor.flag("do_reduce_labels")? || processor.flag("reduce_labels")? {
        lines.push(comment(
            "It also reduces labels: give a mask a `remap` step that makes 0 into 255, and the rest one less.",
        ));
    }
    lines.extend(section("inputs", &inputs));
    lines.extend(steps_section(&processor.steps(&inputs["image"])?));
    lines.extend(["outputs:", "  image:"].map(String::from));
    let output = processor.output()?;
    let keys = output.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    lines.extend(keys.map(|(key, value)| format!("    {key}: {}", inline(value))));
    compile(&lines, &[]).map_err(|error| format!("its pipeline does not pass augspec's checks\n{error}"))?;
    Ok(Translation { config: lines.join("\n"), differences })
}
