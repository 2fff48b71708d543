//! Steps made of steps.

use super::prelude::*;
use super::{OneOrMany, Step};

/// Other libraries' keys, each with the containers' own.
pub(super) const CONTAINER_KEYS: &[(&str, &str)] = &[("transforms", "steps"), ("n", "count")];

/// Runs its steps in order. It lets several steps share a `p`, or be one branch of a choice.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["steps"]))]
#[non_exhaustive]
pub struct Sequence {
    /// The steps.
    pub steps: Vec<Step>,
}

impl Sequence {
    pub(super) const NAME: &str = "sequence";
    pub(super) const KNOWN_AS: &[&str] = &["compose", "sequential", "apply"];
    pub(super) const EXAMPLE: &str = "{p: 0.5, steps: [{horizontal flip: {p: 1}}, {vertical flip: {p: 1}}]}";
}

/// Picks one of its steps, which then applies with its own `p`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["steps"]))]
#[non_exhaustive]
pub struct OneOf {
    /// The branches. They must end in the same types.
    #[schemars(length(min = 1))]
    pub steps: Vec<Step>,
    /// Their relative chances. Default: equal.
    #[schemars(inner(range(min = 0)))]
    pub weights: Option<Vec<f64>>,
}

impl OneOf {
    pub(super) const NAME: &str = "one of";
    pub(super) const KNOWN_AS: &[&str] = &["choice", "one or other"];
    pub(super) const EXAMPLE: &str = "{steps: [{horizontal flip: {p: 1}}, {vertical flip: {p: 1}}], weights: [3, 1]}";
}

/// Picks some of its steps, none twice. Each then applies with its own `p`.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["steps"]))]
#[non_exhaustive]
pub struct SomeOf {
    /// The steps to pick from.
    #[schemars(length(min = 1))]
    pub steps: Vec<Step>,
    /// How many: a number, or `[fewest, most]`.
    #[default(OneOrMany::One(1))]
    #[schemars(extend("maxItems" = 2))]
    pub count: OneOrMany<usize>,
    /// Run them in random order, and not as written.
    pub shuffle: bool,
}

impl SomeOf {
    pub(super) const NAME: &str = "some of";
    pub(super) const KNOWN_AS: &[&str] = &["order"];
    pub(super) const EXAMPLE: &str = "{count: [1, 2], steps: [{horizontal flip: {p: 1}}, {vertical flip: {p: 1}}]}";
}

/// Makes a new field by running a branch on a copy of another. The source is then no output, unless `keep` names it.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["into"]))]
#[non_exhaustive]
pub struct Views {
    /// The field to start from, or several that move together.
    #[default(OneOrMany::One("image".to_string()))]
    pub from: OneOrMany<String>,
    /// The new field, or one for each of `from`.
    pub into: OneOrMany<String>,
    /// The branch. It sees only the fields of `from`, under those names.
    #[schemars(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
    /// In place of `steps` and `count`: a branch for each view, on a new axis after the batch's.
    #[schemars(length(min = 1, max = limits::VIEWS))]
    pub each: Option<Vec<Vec<Step>>>,
    /// Makes this many independent views, on a new axis after the batch's.
    #[schemars(range(min = 1, max = limits::VIEWS))]
    pub count: Option<usize>,
}

impl Views {
    pub(super) const NAME: &str = "views";
    pub(super) const KNOWN_AS: &[&str] = &["multi crop", "two crops"];
    pub(super) const EXAMPLE: &str = "{from: image, into: crops, count: 2, steps: [{random resized crop: {size: 24}}]}";
}
