//! CroppingAugm's dictionaries, as they stand in training configs.

use super::draft::{compile, steps_section};
use super::saved::{parse, read};
use super::step::{Step, comment, container, step};
use crate::config::yaml;
use serde_json::{Map, Value as Json, json};
use std::path::{Path, PathBuf};

type Keys = Map<String, Json>;

/// A dictionary, or the level above it, has one of them.
const TELLING: [&str; 7] = ["image_size", "dest size", "random crop", "subsample", "masking", "batch_size", "limit"];
/// Of files that include each other.
const MOST_DEPTH: usize = 32;

pub fn is_mentioned(text: &str) -> bool {
    TELLING[..5].iter().chain(&["inherit"]).any(|key| text.contains(key))
}

/// Mappings merge, and all else replaces.
fn merge(base: &mut Json, layer: Json) {
    match (base, layer) {
        (Json::Object(old), Json::Object(new)) => {
            new.into_iter().for_each(|(key, value)| merge(old.entry(key).or_insert(Json::Null), value))
        }
        (base, layer) => *base = layer,
    }
}

/// The path is relative to the project's folder, which lies somewhere above the file.
fn included(name: &str, file: &Path, route: &[&str], depth: usize) -> Result<Json, String> {
    let whole = std::path::absolute(file).unwrap_or_else(|_| file.to_path_buf());
    let mut places = whole.ancestors().skip(1).map(|folder| folder.join(name)).chain([PathBuf::from(name)]);
    let found = places.find(|place| place.is_file()).ok_or_else(|| {
        format!(
            "{}: it includes `{name}`, which is not under its folder, one above, or the working folder",
            file.display()
        )
    })?;
    if depth >= MOST_DEPTH {
        return Err(format!("{}: `{name}` includes itself; remove one `inherit`", file.display()));
    }
    resolved(parse(&found, &read(&found)?)?, &found, route, depth + 1)
}

/// Follows `inherit` and `from:`, on the way to the dictionary and inside it. The model's files are not needed.
fn resolved(value: Json, file: &Path, route: &[&str], depth: usize) -> Result<Json, String> {
    if let Some(name) = value.as_str().and_then(|text| text.strip_prefix("from:")) {
        return included(name, file, route, depth);
    }
    let Json::Object(mut keys) = value else { return Ok(value) };
    let mut base = match keys.shift_remove("inherit") {
        None => json!({}),
        Some(Json::String(name)) => included(&name, file, route, depth)?,
        Some(other) => return Err(format!("{}: `inherit` is {other}; give one path", file.display())),
    };
    for (_, value) in keys.iter_mut().filter(|(key, _)| route.first().is_none_or(|next| next == key)) {
        *value = resolved(value.take(), file, route.get(1..).unwrap_or_default(), depth)?;
    }
    merge(&mut base, keys.into());
    Ok(base)
}

/// The dotted paths of what look like dictionaries.
fn candidates(value: &Json, path: &str, found: &mut Vec<String>) {
    for (key, inner) in value.as_object().into_iter().flatten().filter(|(_, inner)| inner.is_object()) {
        let path = format!("{path}.{key}").trim_start_matches('.').to_string();
        let is_split = value.get("image_size").is_some() || ["train", "test"].contains(&key.as_str());
        if is_split || (inner.get("image_size").is_none() && TELLING.iter().any(|key| inner.get(key).is_some())) {
            found.push(path);
        } else {
            candidates(inner, &path, found);
        }
    }
}

/// How many of `cells` an end of the range stands for.
fn cell_count(masking: &Keys, end: &str, cells: i64) -> Result<i64, String> {
    let value = masking.get(end).unwrap_or(&Json::Null);
    match (value.as_i64(), value.as_f64()) {
        (Some(count), _) if end == "min" => Ok(count),
        // The original always leaves one cell.
        (Some(count), _) => Ok(if count < 0 { cells + count } else { count.min(cells - 1) }),
        (_, Some(share @ 0.0..=1.0)) => Ok((share * cells as f64) as i64),
        _ => Err(format!("`masking.{end}` is {value}; give a number of cells, or a float from 0 to 1")),
    }
}

fn grid_mask(masking: &Json) -> Result<Step, String> {
    const KEYS: [&str; 5] = ["name", "size", "min", "max", "mask value"];
    let is_grid = masking["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case("grid"));
    let keys = masking.as_object().filter(|_| is_grid).ok_or("`masking` needs `name: grid`, the only kind")?;
    if let Some(key) = keys.keys().find(|key| !KEYS.contains(&key.as_str())) {
        return Err(format!("`masking` has no key `{key}`; it has {}", KEYS.join(", ")));
    }
    let sizes = masking["size"].as_array().cloned().unwrap_or_else(|| vec![masking["size"].clone()]);
    let wrong_size =
        || format!("`masking.size` is {}; give cells along a side, from 1 to 256, or a list", masking["size"]);
    let grid = |size: &Json| {
        let side = size.as_i64().filter(|side| (1..=256).contains(side)).ok_or_else(wrong_size)?;
        let [fewest, most] = [cell_count(keys, "min", side * side)?, cell_count(keys, "max", side * side)?];
        if fewest < 0 || fewest > most {
            return Err(format!(
                "`masking` blanks from {fewest} to {most} of {side}×{side} cells; correct `min` or `max`"
            ));
        }
        let per_sample = (sizes.len() > 1).then_some(true);
        let fill = keys.get("mask value");
        let keys =
            json!({"cells": side, "count": [fewest, most], "fill": fill, "fields": "src", "per sample": per_sample});
        Ok(step("grid mask", keys))
    };
    let mut grids = sizes.iter().map(grid).collect::<Result<Vec<Step>, String>>()?;
    let mut made = match grids.len() {
        0 => return Err(wrong_size()),
        1 => grids.remove(0),
        _ => container("one of", json!({"shared": true}), grids),
    };
    made.comments
        .push("Where the cells do not divide the side, their edges may lie a pixel from the original's.".into());
    Ok(made)
}

/// `above` is the mapping that holds the dictionary.
fn config(mut keys: Keys, above: &Json) -> Result<String, String> {
    let mut take = |key: &str| keys.shift_remove(key).filter(|value| !value.is_null());
    let mut inherited = |key: &str| take(key).or_else(|| above.get(key).cloned());
    let [size, batch_size, grey] = ["image_size", "batch_size", "toGrayscale"].map(&mut inherited);
    let [dest_size, limit, shuffle, repeat, masking] = ["dest size", "limit", "shuffle", "repeat", "masking"].map(take);
    let size =
        dest_size.or(size).ok_or("there is no `image_size`, here or one level up; add it, or the file that has it")?;
    keys.shift_insert(0, "dest size".to_string(), size);

    let mut lines = vec![comment("From CroppingAugm.")];
    let mut steps = vec![step("cropping", keys.into())];
    match grey {
        // That program greys `src` unless it is told not to.
        None | Some(Json::Bool(true)) => steps.push(step("grayscale", json!({"channels": 1, "fields": "src"}))),
        Some(Json::Bool(false)) => {}
        Some(other) => return Err(format!("`toGrayscale` is {other}; give true or false")),
    }
    steps.push(step("rescale", json!({"to": [-1, 1]})));
    steps.extend(masking.as_ref().map(grid_mask).transpose()?);

    let is_on = |value: &Json| *value != 0 && *value != false;
    if shuffle.as_ref().is_some_and(|buffer| buffer.is_number() && is_on(buffer)) {
        lines.push(comment("The shuffle covers the whole epoch, not a buffer."));
    }
    let is_endless = repeat.as_ref().is_some_and(|count| *count == -1 || *count == true);
    lines.extend(is_endless.then(|| comment("The original repeats for ever; here, loop over epochs.")));
    let data = json!({
        "batch size": batch_size,
        "limit": limit.filter(is_on),
        "shuffle": shuffle.map(|buffer| if buffer.is_number() { is_on(&buffer).into() } else { buffer }),
        "repeats": repeat.filter(|count| !is_endless && *count != 1 && *count != false),
    });
    lines.extend(steps_section(&steps));
    lines.push(format!("data: {}", yaml::inline(&data)));
    compile(&lines, &[]).map_err(|error| format!("its dictionary does not pass augspec's checks\n{error}"))?;
    Ok(lines.join("\n"))
}

/// Later files win. `key` is the dictionary's dotted path.
pub fn import(files: &[PathBuf], key: Option<&str>) -> Result<String, String> {
    let route: Vec<&str> = key.into_iter().flat_map(|key| key.split('.')).collect();
    let mut document = json!({});
    for file in files {
        // Without a key, only the usual place is looked into.
        merge(
            &mut document,
            resolved(parse(file, &read(file)?)?, file, if route.is_empty() { &["dataset"] } else { &route }, 0)?,
        );
    }
    let names = files.iter().map(|file| file.display().to_string()).collect::<Vec<_>>().join(", ");
    let (above, chosen) = route.iter().fold((&Json::Null, &document), |(_, inner), key| (inner, &inner[key]));
    let mut others = Vec::new();
    match key.filter(|_| chosen.is_object()) {
        Some(key) => candidates(chosen, key, &mut others),
        None => candidates(&document, "", &mut others),
    }
    let is_setting = |path: &String| ["subsample", "masking"].iter().any(|key| path.rsplit('.').next() == Some(key));
    others.retain(|path| !is_setting(path));
    match chosen.as_object() {
        Some(keys) if others.is_empty() => config(keys.clone(), above),
        _ if others.is_empty() => Err(format!("there is no dictionary at `{}`; correct --key", route.join("."))),
        _ => Err(format!("choose a dictionary with --key: it has {}", crate::graph::problem::listed(others.iter()))),
    }
    .map_err(|problem| format!("{names}: {problem}"))
}
