//! `data.mix`: several datasets in each batch.

use super::{Data, Scalar};
use crate::graph::{Kind, Problem, Types};
use crate::ops::compile::unknown_field;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use smart_default::SmartDefault;

/// One dataset of a mix. It takes the keys of `data` that say how samples are read and chosen, in place of those there.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct MixPart {
    /// Its share of each batch, beside those of the others: 3 and 1 are three quarters and one.
    #[default(1.0)]
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub share: f64,
    /// A label or a text that all its samples get, and that is not read, as in `{label: -1}`.
    pub fill: Option<IndexMap<String, Scalar>>,
    /// Its own keys of `data`.
    #[serde(flatten)]
    #[schemars(skip)]
    pub keys: Map<String, Json>,
}

#[doc(hidden)]
impl MixPart {
    /// The keys of `data` that are about a whole batch.
    pub const SHARED_KEYS: [&str; 6] = ["batch size", "drop last", "uneven ranks", "metadata", "groups", "mix"];

    pub fn filled(&self) -> impl Iterator<Item = (&String, &Scalar)> {
        self.fill.iter().flatten()
    }

    fn check_fill(name: &str, value: &Scalar, inputs: &Types) -> Option<Problem> {
        let Some(field) = inputs.get(name) else { return Some(unknown_field(name, inputs)) };
        let is_label = field.kind == Kind::Label && field.of.is_none();
        Some(match value {
            Scalar::Text(_) if field.kind == Kind::Text => return None,
            Scalar::Number(number) if is_label => {
                let classes =
                    field.classes.filter(|&classes| number.as_u64().is_none_or(|own| own >= classes as u64))?;
                let fix = format!("give one of them, or remove `classes` from `inputs.{name}`");
                Problem::new(format!("`{name}` has {classes} classes, and {number} is none of them"), fix)
            }
            _ if is_label => Problem::new(format!("`{name}` is a label"), "give a number"),
            _ if field.kind == Kind::Text => Problem::new(format!("`{name}` is a text"), "put it in quotes"),
            _ => Problem::new("only a text or a label of the whole sample can be filled", "give it a source"),
        })
    }
}

#[doc(hidden)]
impl Data {
    /// Each part of `mix` with its name, and with the `data` that it is read by.
    pub fn parts(&self) -> impl Iterator<Item = (&String, &MixPart, Data)> {
        self.mix.iter().flatten().map(|(name, part)| (name, part, self.of_part(part)))
    }

    fn of_part(&self, part: &MixPart) -> Data {
        let mut shared = Data { mix: None, input: None, metadata: None, ..self.clone() };
        if part.keys.get("shuffle") == Some(&false.into()) {
            shared.drop_sampling();
        }
        let mut keys = serde_json::json!(shared);
        part.keys.iter().filter(|(_, value)| !value.is_null()).for_each(|(key, value)| keys[key] = value.clone());
        // The schema has held them to their types.
        let mut data: Data = serde_json::from_value(keys).unwrap_or(shared);
        for (name, _) in part.filled() {
            data.source.shift_remove(name);
            if name == crate::graph::LABEL {
                data.labels = None;
            }
        }
        data
    }

    /// Whether a part gives this field a value of its own, which may be no class.
    pub(crate) fn is_filled(&self, name: &str) -> bool {
        self.mix.iter().flatten().any(|(_, part)| part.filled().any(|(other, _)| other == name))
    }

    pub(crate) fn check_mix(&self, inputs: &Types) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.mix.as_ref().is_some_and(IndexMap::is_empty) {
            problems.push(Problem::new("the mix has no part", "add some, as in `{own: {input: photos}}`").at("mix"));
        }
        if self.mix.is_some() && self.input.is_some() {
            let fix = "move it into a part, or set it to null if it is inherited";
            problems.push(Problem::new("in a mix, each part has its own `input`", fix).at("input"));
        }
        for (name, part) in self.mix.iter().flatten() {
            let of_field = |(field, value): (&String, _)| Some(MixPart::check_fill(field, value, inputs)?.at(field));
            problems.extend(part.filled().filter_map(of_field).map(|problem| problem.at("fill").at(name).at("mix")));
        }
        problems
    }
}
