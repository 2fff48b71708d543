//! What the page can change: a control for each value of the variables and the steps, described by the schema.

use super::edits::{Edit, PathKey};
use crate::config::schema::{WHOLE, list, types_of};
use serde::Serialize;
use serde_json::Value as Json;

/// The keys of a step that have no row: they name things, hold steps, or are the step's switch.
const WITHOUT_ROW: [&str; 7] = ["id", "enabled", "fields", "steps", "each", "from", "into"];
const SHORT_FORM: &str = "cropping";
/// A variable that is a whole number above this probably counts something. A smaller one may be a strength.
const LARGEST_STRENGTH: u64 = 3;

#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Widget {
    Number {
        min: Option<f64>,
        max: Option<f64>,
        whole: bool,
    },
    Flag,
    Choice {
        choices: Vec<Json>,
    },
    Text,
    /// It is shown and cannot be changed, as where a variable stands.
    Fixed,
}

#[derive(Clone, Serialize)]
pub struct Control {
    path: Vec<PathKey>,
    /// Its place inside its row's key, as in `std` or `2`.
    label: String,
    value: Json,
    #[serde(flatten)]
    widget: Widget,
}

/// One key of a step, or one variable.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    key: String,
    help: Json,
    /// Its two numbers are a lowest and a highest.
    is_range: bool,
    /// It has its default, and is seldom what one tunes.
    is_minor: bool,
    controls: Vec<Control>,
}

/// A step, or all variables.
#[derive(Clone, Default, Serialize)]
pub struct Group {
    title: String,
    id: Json,
    help: Json,
    switch: Option<Control>,
    rows: Vec<Row>,
    /// The steps of a container.
    groups: Vec<Group>,
}

fn extended(path: &[PathKey], key: impl Into<PathKey>) -> Vec<PathKey> {
    [path, &[key.into()]].concat()
}

fn widget(value: &Json, schema: &Json, is_rounded: bool) -> Option<Widget> {
    let types = types_of(schema);
    let is_numeric = types.contains(&"number") || types.contains(&"integer");
    let number = || {
        let only_counts = is_numeric && !types.contains(&"number");
        let looks_like_a_count = !is_numeric && value.as_u64().is_some_and(|count| count > LARGEST_STRENGTH);
        let min = schema["minimum"].as_f64().or(schema["exclusiveMinimum"].as_f64());
        Widget::Number { min, max: schema["maximum"].as_f64(), whole: only_counts || is_rounded || looks_like_a_count }
    };
    let choices: Vec<Json> = list(&schema["enum"]).iter().filter(|choice| choice.is_string()).cloned().collect();
    match value {
        Json::Number(_) => Some(number()),
        Json::Null => is_numeric.then(number),
        Json::Bool(_) => Some(Widget::Flag),
        _ if choices.contains(value) => Some(Widget::Choice { choices }),
        _ => Some(Widget::Fixed),
    }
}

/// The schema of a key. That of a distribution depends on its `name`.
fn schema_of<'s>(key: &str, mapping: &Json, schema: &'s Json) -> &'s Json {
    let is_its_case = |case: &&Json| case["if"]["properties"]["name"].get("const") == Some(&mapping["name"]);
    let case = list(&schema["allOf"]).iter().find(is_its_case);
    &case.map_or(schema, |case| &case["then"])["properties"][key]
}

impl Row {
    fn new(key: &str, path: Vec<PathKey>, value: &Json, schema: &Json) -> Row {
        let is_pair = value.as_array().is_some_and(|ends| ends.len() == 2 && ends.iter().all(Json::is_number));
        let is_drawn = types_of(schema).contains(&"object") && types_of(&schema["items"]) == ["number"];
        let is_range = is_pair && is_drawn;
        let is_default = value.is_null() || *value == schema["default"] || *value == false;
        let is_chance = key == "p" && *value != 1.0;
        let is_minor = is_default && !is_range && !is_chance;
        let help = schema["description"].clone();
        let mut row = Row { key: key.to_string(), help, is_range, is_minor, controls: Vec::new() };
        row.add(path, "", value, schema, schema["rounding"].is_string());
        row
    }

    fn add(&mut self, path: Vec<PathKey>, label: &str, value: &Json, schema: &Json, is_rounded: bool) {
        let within = |inner: &str| format!("{label} {inner}").trim_start().to_string();
        match value {
            Json::Array(items) => {
                for (place, item) in items.iter().enumerate() {
                    let name = match item["name"].as_str() {
                        Some(_) => String::new(),
                        None if self.is_range => ["from", "to"][place].to_string(),
                        None => place.to_string(),
                    };
                    let path = extended(&path, PathKey::Index(place));
                    self.add(path, within(&name).trim_end(), item, &schema["items"], is_rounded);
                }
            }
            Json::Object(entries) => {
                for (key, inner) in entries {
                    // Another name would need other keys.
                    let schema = if key == "name" { &Json::Null } else { schema_of(key, value, schema) };
                    self.add(extended(&path, key.as_str()), &within(key), inner, schema, false);
                }
            }
            _ => {
                let control = |widget| Control { path, label: label.to_string(), value: value.clone(), widget };
                self.controls.extend(widget(value, schema, is_rounded).map(control));
            }
        }
    }
}

impl Group {
    /// `path` leads to `keys`.
    fn of_keys(operator: &str, path: &[PathKey], keys: &Json, schema: &Json) -> Group {
        let entries = keys.as_object().into_iter().flatten();
        let has_row = |key: &str| schema["properties"].get(key).is_some() && !WITHOUT_ROW.contains(&key);
        let row =
            |(key, value): (&String, _)| Row::new(key, extended(path, key.as_str()), value, &schema["properties"][key]);
        let rows = entries.filter(|(key, _)| has_row(key)).map(row).filter(|row| !row.controls.is_empty()).collect();
        Group { title: operator.to_string(), help: schema["description"].clone(), rows, ..Group::default() }
    }

    fn of_step(path: Vec<PathKey>, step: &Json, step_schema: &Json) -> Group {
        let Some((operator, keys)) = step.as_object().and_then(|step| step.iter().next()) else {
            // A variable stands for the step.
            return Group { title: step.as_str().unwrap_or_default().to_string(), ..Group::default() };
        };
        let path = extended(&path, operator.as_str());
        let mut group = Group::of_keys(operator, &path, keys, &step_schema["properties"][operator]);
        group.id = if keys["id"].is_null() { keys["into"].clone() } else { keys["id"].clone() };
        let value = keys["enabled"].clone();
        let widget = if value.is_boolean() { Widget::Flag } else { Widget::Fixed };
        group.switch = Some(Control { path: extended(&path, "enabled"), label: String::new(), value, widget });
        group.groups = Group::of_steps(&extended(&path, "steps"), &keys["steps"], step_schema);
        for (place, branch) in list(&keys["each"]).iter().enumerate() {
            let path = extended(&extended(&path, "each"), PathKey::Index(place));
            let groups = Group::of_steps(&path, branch, step_schema);
            group.groups.push(Group { title: format!("view {place}"), groups, ..Group::default() });
        }
        group
    }

    fn of_steps(path: &[PathKey], steps: &Json, step_schema: &Json) -> Vec<Group> {
        let group = |(place, step)| Group::of_step(extended(path, PathKey::Index(place)), step, step_schema);
        list(steps).iter().enumerate().map(group).collect()
    }

    fn of_variables(document: &Json) -> Option<Group> {
        let data = document["data"].to_string();
        let steps = document["steps"].to_string();
        let row = |(name, value): (&String, &Json)| {
            let mut row = Row::new(name, vec!["variables".into(), name.as_str().into()], value, &Json::Null);
            row.is_minor = false;
            // A text in `data` may be a path, and no request may choose a file.
            let reference = Json::from(format!("${name}")).to_string();
            let is_for_steps = steps.contains(&reference) && !data.contains(&reference);
            for control in row.controls.iter_mut().filter(|control| control.value.is_string() && is_for_steps) {
                control.widget = Widget::Text;
            }
            row
        };
        let rows: Vec<Row> = document["variables"].as_object()?.iter().map(row).collect();
        (!rows.is_empty()).then(|| Group { title: "variables".to_string(), rows, ..Group::default() })
    }

    /// Whether one of its controls could have made this edit.
    pub fn offers(&self, edit: &Edit) -> bool {
        let takes_it = |control: &Control| match &control.widget {
            _ if control.path != edit.path => false,
            Widget::Number { .. } => edit.value.is_number(),
            Widget::Flag => edit.value.is_boolean(),
            Widget::Choice { choices } => choices.contains(&edit.value),
            Widget::Text => edit.value.is_string(),
            Widget::Fixed => false,
        };
        let mut own = self.switch.iter().chain(self.rows.iter().flat_map(|row| &row.controls));
        own.any(takes_it) || self.groups.iter().any(|group| group.offers(edit))
    }
}

/// Leaves out the keys that only volumes have, which their help says.
fn for_pictures(mut group: Group) -> Group {
    group.rows.retain(|row| !row.help.as_str().is_some_and(|help| help.starts_with("Volumes:")));
    Group { groups: group.groups.into_iter().map(for_pictures).collect(), ..group }
}

/// The variables, and then the steps in their order.
pub fn groups(document: &Json, step_schema: &Json) -> Vec<Group> {
    let cropping = &WHOLE["definitions"]["step"]["properties"][SHORT_FORM];
    let short_form = document.get("dest size").map(|_| Group::of_keys(SHORT_FORM, &[], document, cropping));
    let steps = Group::of_steps(&["steps".into()], &document["steps"], step_schema);
    let groups = Group::of_variables(document).into_iter().chain(short_form).chain(steps);
    let has_volumes = document["inputs"].as_object().into_iter().flatten().any(|(_, input)| input["dimensions"] == 3);
    if has_volumes { groups.collect() } else { groups.map(for_pictures).collect() }
}
