//! A step: an operator with the keys that every step has.

use super::own::{MARK, Own};
use super::prelude::*;
use super::{OneOrMany, Op, registry};
use crate::graph::value_keys::ValueKeys;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::ser::Error as _;
use serde_json::{Map as Object, Value as Json};
use std::borrow::Cow;

/// The keys of every step.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StepOptions {
    /// The chance that the step applies to a sample.
    #[schemars(range(min = 0, max = 1))]
    pub p: Option<f64>,
    /// A unique name, for `set` paths. It also keys the step's random draws.
    #[schemars(length(min = 1))]
    pub id: Option<String>,
    /// `false` removes the step before type checking.
    #[default(true)]
    pub enabled: bool,
    /// `[first, last]`: the only epochs in which it applies, counted from 0, both included. A `last` of `null` is for
    /// ever.
    #[serde(with = "open_ended")]
    #[schemars(with = "Option<[Option<u64>; 2]>")]
    pub epochs: Option<[u64; 2]>,
    /// One draw for the whole batch. A batch step, such as `mixup`, draws once even if this is `false`: use
    /// `per sample` there.
    pub shared: bool,
    /// For a batch step, or a container around one: each sample draws its own `p` and parameters. It also
    /// frees a step from a `shared` container. Default: false.
    #[serde(rename = "per sample")]
    pub per_sample: Option<bool>,
    /// The fields that it touches. Default: all spatial fields for geometry; images and sampled colours otherwise.
    pub fields: Option<OneOrMany<String>>,
    /// For the value steps that have these keys. In a file they stand beside the others.
    #[serde(skip)]
    pub values: ValueKeys,
}

mod open_ended {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(epochs: &Option<[u64; 2]>, serializer: S) -> Result<S::Ok, S::Error> {
        epochs.map(|[first, last]| (first, (last < u64::MAX).then_some(last))).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<[u64; 2]>, D::Error> {
        let ends = Option::<[Option<u64>; 2]>::deserialize(deserializer)?;
        Ok(ends.map(|[first, last]| [first.unwrap_or(0), last.unwrap_or(u64::MAX)]))
    }
}

#[doc(hidden)]
pub const OPTION_KEYS: [&str; 7] = ["p", "id", "enabled", "epochs", "shared", "per sample", "fields"];

/// One entry of `steps`. Make one with `into()` from an operator's struct.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// What it does.
    pub op: Op,
    /// When, and to what.
    pub options: StepOptions,
    /// If it uses variables: the step as it is written, and as it was loaded for epoch 0.
    #[doc(hidden)]
    pub written: Option<Box<[Json; 2]>>,
}

impl<T: Into<Op>> From<T> for Step {
    fn from(op: T) -> Step {
        Step { op: op.into(), options: StepOptions::default(), written: None }
    }
}

impl Step {
    pub(crate) fn chance(&self) -> f64 {
        let built_in = registry::find(self.op.name()).filter(|_| !matches!(self.op, Op::Own(_)));
        self.options.p.or(built_in.map(|entry| entry.chance)).unwrap_or(1.0)
    }

    /// Those of a container, in all its branches.
    #[doc(hidden)]
    pub fn children(&self) -> impl Iterator<Item = &Step> {
        let (steps, branches): (&[Step], _) = match &self.op {
            Op::Sequence(container) => (&container.steps, None),
            Op::OneOf(container) => (&container.steps, None),
            Op::SomeOf(container) => (&container.steps, None),
            Op::Views(container) => (&container.steps, container.each.as_ref()),
            _ => (&[], None),
        };
        steps.iter().chain(branches.into_iter().flatten().flatten())
    }

    #[doc(hidden)]
    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        let (steps, branches): (&mut [Step], _) = match &mut self.op {
            Op::Sequence(container) => (&mut container.steps, None),
            Op::OneOf(container) => (&mut container.steps, None),
            Op::SomeOf(container) => (&mut container.steps, None),
            Op::Views(container) => (&mut container.steps, container.each.as_mut()),
            _ => (&mut [], None),
        };
        steps.iter_mut().chain(branches.into_iter().flatten().flatten())
    }

    /// Not generic, so the operators' derived code is compiled once, whatever the serializer.
    fn to_json(&self) -> serde_json::Result<Json> {
        let options = StepOptions { p: Some(self.chance()), ..self.options.clone() };
        let mut keys = Object::new();
        for part in [serde_json::to_value(&self.op)?, serde_json::to_value(options)?] {
            if let Json::Object(part) = part {
                keys.extend(part);
            }
        }
        if let Json::Object(values) = serde_json::to_value(self.options.values)? {
            let defaults = serde_json::to_value(ValueKeys::default())?;
            let own = if matches!(self.op, Op::Own(_)) { &[] } else { value_keys_of(self.op.name()) };
            // One that was set in code on another operator is written too, and so refused.
            keys.extend(
                values.into_iter().filter(|(key, value)| own.contains(&key.as_str()) || defaults[key] != *value),
            );
        }
        let step = serde_json::json!({self.op.name(): keys});
        Ok(match self.written.as_deref() {
            // A step that was changed in code no longer follows its variables.
            Some([written, loaded]) if *loaded == step => written.clone(),
            _ => step,
        })
    }
}

fn value_keys_of(operator: &str) -> &'static [&'static str] {
    registry::find(operator).map_or(&[], |entry| entry.value_keys)
}

impl Serialize for Step {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Step, D::Error> {
        let named = match Json::deserialize(deserializer)? {
            Json::String(name) => Some((name, Json::Null)),
            Json::Object(step) if step.len() == 1 => step.into_iter().next(),
            _ => None,
        };
        let (name, mut keys) = match named {
            Some((name, Json::Null)) => (name, Object::new()),
            Some((name, Json::Object(keys))) => (name, keys),
            _ => return Err(D::Error::custom("a step is an operator's name, alone or with a mapping of its keys")),
        };
        let options: Object<_, _> = OPTION_KEYS.iter().filter_map(|key| keys.remove_entry(*key)).collect();
        let mut options: StepOptions = serde_json::from_value(options.into()).map_err(D::Error::custom)?;
        let values: Object<_, _> = value_keys_of(&name).iter().filter_map(|key| keys.remove_entry(*key)).collect();
        options.values = serde_json::from_value(values.into()).map_err(D::Error::custom)?;
        let op = match name.strip_prefix(MARK) {
            Some(name) => Op::Own(Own { written_name: name.to_string(), keys, definition: None }),
            None => Op::parse(&name, keys.into()).map_err(D::Error::custom)?,
        };
        Ok(Step { op, options, written: None })
    }
}

impl JsonSchema for Step {
    fn schema_name() -> Cow<'static, str> {
        "Step".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        // Steps nest, so the definition is built once, from the registry, beside the config's schema.
        json_schema!({"$ref": "#/definitions/step"})
    }
}
