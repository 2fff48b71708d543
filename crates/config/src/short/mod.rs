//! The short config that a person would have written.
//!
//! A key is left out if its part of the config reads the same without it. So no default is restated here.

mod layout;

use crate::data::Data;
use crate::graph::Graph;
use crate::graph::problem::Key;
use crate::load::Loaded;
use crate::load::language::Language;
use crate::model::Config;
use crate::model::fields::Input;
use crate::model::outputs::Output;
use crate::ops::own::MARK;
use crate::ops::{Cropping, Step};
use crate::schema::{WHOLE, list, short_form};
use layout::entries;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};

/// The keys under which a container holds steps, or lists of them.
const STEP_LISTS: [&str; 2] = ["steps", "each"];

/// Both configs are resolved. `plain` is that of epoch 0, and `written` still has its variables.
pub fn write(loaded: &Loaded, plain: &Json, written: &Json) -> String {
    let mut config = with_variables(&short_config(loaded, plain), plain, written);
    config.get_mut("steps").into_iter().for_each(tidy_steps);
    layout::write(&config)
}

fn short_config(loaded: &Loaded, plain: &Json) -> Json {
    let phase = loaded.phase(0);
    let has_short_form = phase.config.cropping.is_some();
    let cropping = shortened(&json!(phase.config.cropping), &WHOLE, read_as(|_: &mut Cropping| {}));
    let default = json!(Config::default());
    let default_inputs = short_inputs(&default["inputs"]);
    let section = |(key, value): (&String, &Json)| {
        let short = match key.as_str() {
            "inputs" => Some(short_inputs(value)).filter(|inputs| *inputs != default_inputs),
            "steps" if list(value).is_empty() && has_short_form => None,
            "steps" => Some(short_steps(value, &loaded.language)),
            "outputs" => unless_empty(short_outputs(value, &phase.graph)),
            "data" => unless_empty(shortened(value, &WHOLE["properties"]["data"], read_as(|_: &mut Data| {}))),
            _ if short_form::keys().any(|own| own == key) => cropping.get(key).cloned(),
            _ => Some(value.clone()).filter(|value| *value != default[key]),
        };
        Some((key.clone(), short?))
    };
    entries(plain).filter_map(section).collect()
}

fn unless_empty(mapping: Json) -> Option<Json> {
    (mapping != json!({})).then_some(mapping)
}

fn short_inputs(inputs: &Json) -> Json {
    let schema = &WHOLE["properties"]["inputs"]["additionalProperties"];
    let short = |input| shortened(input, schema, read_as(Input::fill_defaults));
    entries(inputs).map(|(name, input)| (name, short(input))).collect()
}

fn short_outputs(outputs: &Json, graph: &Graph) -> Json {
    let schema = &WHOLE["properties"]["outputs"]["additionalProperties"];
    let short = |(name, output): (&String, &Json)| {
        let spec = graph.outputs.iter().find(|spec| spec.name == *name);
        let own_dtype = spec.and_then(|spec| spec.field.dtype);
        let short = shortened(output, schema, read_as(|output: &mut Output| output.dtype = output.dtype.or(own_dtype)));
        // One that `keep` leaves out would not come back by itself.
        let short = if spec.is_some() { unless_empty(short)? } else { short };
        Some((name.clone(), short))
    };
    entries(outputs).filter_map(short).collect()
}

/// Of a step, or of lists of them.
fn short_steps(steps: &Json, language: &Language) -> Json {
    match steps {
        Json::Array(items) => items.iter().map(|item| short_steps(item, language)).collect(),
        step => entries(step).map(|(name, keys)| (name, short_keys(name, keys, language))).collect(),
    }
}

fn short_keys(name: &str, keys: &Json, language: &Language) -> Json {
    let is_own = language.find(name).is_some();
    let marked = if is_own { format!("{MARK}{name}") } else { name.to_string() };
    let read =
        |keys: &Json| read_as(|step: &mut Step| language.bind(std::slice::from_mut(step)))(&json!({&marked: keys}));

    // A container's steps are shortened by themselves, and it is tried without them.
    let lists: Vec<&str> = STEP_LISTS.into_iter().filter(|key| !is_own && !list(&keys[key]).is_empty()).collect();
    let mut emptied = keys.clone();
    lists.iter().for_each(|key| emptied[key] = json!([]));
    let mut short = shortened(&emptied, &language.step_schema()["properties"][name], read);
    lists.iter().for_each(|key| short[key] = short_steps(&keys[key], language));
    short
}

/// What a part means: it is read as a `T`, completed, and written out again. `None` if it does not read.
fn read_as<T: Serialize + DeserializeOwned>(complete: impl Fn(&mut T)) -> impl Fn(&Json) -> Option<Json> {
    move |part| {
        let mut typed = T::deserialize(part).ok()?;
        complete(&mut typed);
        serde_json::to_value(typed).ok()
    }
}

/// Drops each key, and each `.0`, without which `read` gives the same.
fn shortened(part: &Json, schema: &Json, read: impl Fn(&Json) -> Option<Json>) -> Json {
    let Some(meaning) = read(part) else { return part.clone() };
    let mut short = part.clone();
    for path in key_paths(part) {
        let without_key = changed(&short, &path, |_| None).filter(|_| !is_required(&path, schema));
        let without_points = changed(&short, &path, |value| Some(whole_numbers(value)));
        let mut trials = [without_key, without_points].into_iter().flatten();
        if let Some(trial) = trials.find(|trial| read(trial).as_ref() == Some(&meaning)) {
            short = trial;
        }
    }
    short
}

/// A file must have some keys for which the structs have a default.
fn is_required(path: &[Key], schema: &Json) -> bool {
    match path {
        [] => false,
        [Key::Name(name)] => list(&schema["required"]).iter().any(|required| required == name),
        [Key::Name(name), rest @ ..] => {
            is_required(rest, schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]))
        }
        [Key::Index(_), rest @ ..] => is_required(rest, &schema["items"]),
    }
}

/// The path of each key of each mapping. A key comes before those under it.
fn key_paths(value: &Json) -> Vec<Vec<Key>> {
    let mut paths = Vec::new();
    let under = |key: Key, inner| key_paths(inner).into_iter().map(move |rest| [vec![key.clone()], rest].concat());
    for (name, inner) in value.as_object().into_iter().flatten() {
        paths.push(vec![Key::Name(name.clone())]);
        paths.extend(under(Key::Name(name.clone()), inner));
    }
    for (index, item) in list(value).iter().enumerate() {
        paths.extend(under(Key::Index(index), item));
    }
    paths
}

/// A copy in which `change` has replaced or removed the value at `path`. `None` if that is gone already.
fn changed(whole: &Json, path: &[Key], change: impl FnOnce(&Json) -> Option<Json>) -> Option<Json> {
    let [parents @ .., Key::Name(name)] = path else { return None };
    let mut copy = whole.clone();
    let mapping = parents.iter().try_fold(&mut copy, |outer, parent| match parent {
        Key::Name(name) => outer.get_mut(name),
        Key::Index(index) => outer.get_mut(index),
    });
    let mapping = mapping?.as_object_mut()?;
    match change(mapping.get(name)?) {
        Some(value) => mapping.insert(name.clone(), value),
        None => mapping.shift_remove(name),
    };
    Some(copy)
}

fn whole_numbers(value: &Json) -> Json {
    match value {
        Json::Array(items) => items.iter().map(whole_numbers).collect(),
        Json::Number(number) => {
            let text = number.to_string();
            // An integer would lose the sign of `-0.0`, which equality does not notice.
            let digits = text.strip_suffix(".0").filter(|digits| *digits != "-0");
            let whole = digits.and_then(|digits| digits.parse::<i64>().ok());
            whole.map_or(value.clone(), Json::from)
        }
        _ => value.clone(),
    }
}

/// `short`, but as `written` wherever that differs from `plain`: there stands a variable.
fn with_variables(short: &Json, plain: &Json, written: &Json) -> Json {
    match (plain, written) {
        _ if plain == written => short.clone(),
        (Json::Object(_), Json::Object(keys)) => {
            let entry = |(key, value): (&String, &Json)| (key.clone(), with_variables(&short[key], &plain[key], value));
            keys.iter().map(entry).collect::<Map<_, _>>().into()
        }
        (Json::Array(before), Json::Array(items)) if before.len() == items.len() => {
            let item = |(i, item)| with_variables(short.get(i).unwrap_or(&before[i]), &before[i], item);
            items.iter().enumerate().map(item).collect()
        }
        _ => written.clone(),
    }
}

/// A step without keys is written as its name, and a container's steps come after its other keys.
fn tidy_steps(steps: &mut Json) {
    if let Json::Array(items) = steps {
        return items.iter_mut().for_each(tidy_steps);
    }
    let Some((name, keys)) = steps.as_object_mut().and_then(|step| step.iter_mut().next()) else { return };
    if *keys == json!({}) {
        *steps = name.as_str().into();
        return;
    }
    for key in STEP_LISTS {
        let Some(mut inner) = keys.as_object_mut().and_then(|keys| keys.shift_remove(key)) else { continue };
        tidy_steps(&mut inner);
        keys[key] = inner;
    }
}
