//! From a saved Albumentations pipeline, of any generation, to a config.

mod arguments;
mod geometry;
mod pixels;
mod step;
mod targets;

use crate::config::diagnostic::Report;
use crate::config::yaml;
use crate::engine::pipeline::Pipeline;
use crate::graph::problem::listed;
use arguments::Transform;
use serde_json::{Value as Json, json};
use step::{CLASS, Carried, Context, Step, as_one, container};

impl Context {
    fn composition(&mut self, transform: &Transform) -> Carried {
        let children = transform.get(&["transforms"]).and_then(Json::as_array).ok_or("it has no `transforms`")?;
        let mut branches =
            |forced: bool| children.iter().map(|child| as_one(self.steps(child, forced))).collect::<Vec<_>>();
        let weights: Vec<f64> = children.iter().map(|child| child["p"].as_f64().unwrap_or(0.5)).collect();
        Ok(match transform.name {
            _ if children.is_empty() => Vec::new(),
            "OneOf" => vec![container("one of", json!({"weights": weights}), branches(true))],
            "OneOrOther" => vec![container(
                "one of",
                json!({"weights": [transform.chance(), 1.0 - transform.chance()]}),
                branches(true),
            )],
            "SomeOf" | "RandomOrder" => {
                let is_old = children.iter().any(|child| Transform::new(child).is_old);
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
            _ => children.iter().flat_map(|child| self.steps(child, false)).collect(),
        })
    }

    /// A `forced` transform applies whatever its `p`.
    fn steps(&mut self, json: &Json, forced: bool) -> Vec<Step> {
        let transform = Transform::new(json);
        let carried = match transform.name {
            "Compose" | "ReplayCompose" | "Sequential" | "OneOf" | "OneOrOther" | "SomeOf" | "RandomOrder" => {
                self.composition(&transform)
            }
            _ => {
                geometry::translate(&transform, self).transpose().unwrap_or_else(|| pixels::translate(&transform, self))
            }
        };
        let mut steps = carried.and_then(|steps| transform.check_all_used().map(|()| steps)).unwrap_or_else(|reason| {
            self.refusals.push(format!("{}: {reason}", transform.name));
            Vec::new()
        });
        let chance = if forced || transform.name == "OneOrOther" { 1.0 } else { transform.chance() };
        if chance < 1.0 && !steps.is_empty() {
            steps = vec![as_one(steps)];
            steps[0].keys["p"] = chance.into();
        }
        let notes = transform.notes.take().into_iter().map(|note| format!("Approximates {}: {note}.", transform.name));
        steps.first_mut().into_iter().zip([notes]).for_each(|(first, notes)| first.comments.extend(notes));
        steps
    }
}

/// The dotted paths of the saved pipelines in a document, each with its outermost transform.
fn find<'a>(json: &'a Json, path: String, found: &mut Vec<(String, &'a Json)>) {
    let join = |key: &str| if path.is_empty() { key.to_string() } else { format!("{path}.{key}") };
    match json {
        _ if json[CLASS].is_string() => found.push((path, json)),
        _ if json["transform"][CLASS].is_string() => found.push((path, &json["transform"])),
        Json::Object(entries) => entries.iter().for_each(|(key, value)| find(value, join(key), found)),
        Json::Array(items) => items.iter().enumerate().for_each(|(i, item)| find(item, join(&i.to_string()), found)),
        _ => {}
    }
}

fn choose<'a>(document: &'a Json, key: Option<&str>) -> Result<&'a Json, String> {
    let mut found = Vec::new();
    find(document, String::new(), &mut found);
    let is_chosen =
        |path: &str, key: &str| format!("{path}.transform.").trim_start_matches('.').starts_with(&format!("{key}."));
    match found.iter().filter(|(path, _)| key.is_none_or(|key| is_chosen(path, key))).collect::<Vec<_>>()[..] {
        [(_, transform)] => Ok(transform),
        _ if found.is_empty() => Err(format!(
            "there is no saved pipeline here, as nothing has `{CLASS}`; write one with `albumentations.save`"
        )),
        _ => Err(format!(
            "choose a pipeline with --key: it has {}",
            listed(found.iter().map(|(path, _)| if path.is_empty() { "transform" } else { path }))
        )),
    }
}

/// `name` is the file's, and `with_mask` declares a mask, which a saved pipeline seldom tells of.
pub fn import(name: &str, text: &str, key: Option<&str>, with_mask: bool) -> Result<String, String> {
    let mut report = Report::default();
    let start = report.add_text(name, text);
    // Old releases saved Python's tuples with their tag.
    let parsed =
        yaml::parse(&text.replace("!!python/tuple", "              "), name.to_lowercase().ends_with(".json"), start);
    let document =
        parsed.map_err(|error| format!("{}: {}; {}", report.place(error.span), error.message, error.fix))?.to_json();
    let root = choose(&document, key).map_err(|problem| format!("{name}: {problem}"))?;
    let mut context =
        Context { white: 255.0, channels: 3, mask_fills: Vec::new(), channels_first: false, refusals: Vec::new() };
    let steps = context.steps(root, false);
    let mut lines = vec![
        "# From Albumentations, which rounds to 8 bits after every step; augspec rounds once, at the end.".to_string(),
    ];
    lines.extend(targets::inputs(root, &mut context, with_mask));
    if !context.refusals.is_empty() {
        return Err(format!(
            "{name}: these cannot be carried over; remove or change them, and import again\n  {}",
            context.refusals.join("\n  ")
        ));
    }
    lines.push(if steps.is_empty() { "steps: []" } else { "steps:" }.to_string());
    steps.iter().for_each(|step| step.write(2, &mut lines));
    let checked = |lines: &[String]| {
        Pipeline::from_str(&lines.join("\n"))
            .map_err(|error| format!("{name}: its pipeline does not pass augspec's checks\n{error}"))
    };
    let outputs = targets::outputs(&checked(&lines)?, context.channels_first);
    lines.extend(outputs);
    checked(&lines).map(|_| lines.join("\n"))
}
