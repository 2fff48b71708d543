//! A step: an operator with the keys that every step has.

use super::prelude::*;
use super::{OneOrMany, Op, registry};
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
    /// `[first, last]`: the only epochs in which it applies, counted from 0, both included.
    pub epochs: Option<[u64; 2]>,
    /// One draw for the whole batch. A batch step, such as `mixup`, draws once even if this is `false`: use
    /// `per sample` there.
    pub shared: bool,
    /// For a batch step, or a container around one: each sample draws its own `p` and parameters. Default: false.
    #[serde(rename = "per sample")]
    pub per_sample: Option<bool>,
    /// The fields that it touches. Default: all spatial fields for geometry; images and sampled colours otherwise.
    pub fields: Option<OneOrMany<String>>,
}

pub(crate) const OPTION_KEYS: [&str; 7] = ["p", "id", "enabled", "epochs", "shared", "per sample", "fields"];

/// One entry of `steps`. Make one with `into()` from an operator's struct.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// What it does.
    pub op: Op,
    /// When, and to what.
    pub options: StepOptions,
}

impl<T: Into<Op>> From<T> for Step {
    fn from(op: T) -> Step {
        Step { op: op.into(), options: StepOptions::default() }
    }
}

impl Step {
    pub(crate) fn chance(&self) -> f64 {
        self.options.p.or(registry::find(self.op.name()).map(|entry| entry.chance)).unwrap_or(1.0)
    }

    pub(crate) fn children(&self) -> &[Step] {
        match &self.op {
            Op::Sequence(container) => &container.steps,
            Op::OneOf(container) => &container.steps,
            Op::SomeOf(container) => &container.steps,
            Op::Views(container) => &container.steps,
            _ => &[],
        }
    }
}

impl Serialize for Step {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let options = StepOptions { p: Some(self.chance()), ..self.options.clone() };
        let mut keys = Object::new();
        for part in [serde_json::to_value(&self.op), serde_json::to_value(options)] {
            if let Json::Object(part) = part.map_err(S::Error::custom)? {
                keys.extend(part);
            }
        }
        serializer.collect_map([(self.op.name(), keys)])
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
        let entry = registry::find(&name).ok_or_else(|| D::Error::custom(format!("unknown operator `{name}`")))?;
        let options: Object<_, _> = OPTION_KEYS.iter().filter_map(|key| keys.remove_entry(*key)).collect();
        let options = serde_json::from_value(options.into()).map_err(D::Error::custom)?;
        Ok(Step { op: (entry.parse)(keys.into()).map_err(D::Error::custom)?, options })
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
