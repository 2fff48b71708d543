//! The key `containing`: whether a crop goes around a pixel, and which ids will do. It suits any number of axes.

use crate::graph::RandomKey;
use crate::ops::OneOrMany;
use crate::ops::prelude::*;

// Parts of the step's key, so that a crop that lies anywhere lies where it would without `containing`.
const CHANCE: u64 = 0x100;
const CLASS: u64 = 0x101;

/// What a crop is drawn around.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Containing {
    /// A field: one of its boxes or keypoints, or a foreground pixel of its mask.
    Field(String),
    /// The same, with options.
    Options(ContainingOptions),
}

/// What a crop is drawn around, and how often.
#[derive(Clone, Debug, PartialEq, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["field"]))]
#[non_exhaustive]
pub struct ContainingOptions {
    /// Boxes, keypoints or a mask.
    pub field: String,
    /// For a mask: the ids of the pixels that count. Default: all but 0 and the mask's `fill`.
    pub ids: Option<Ids>,
    /// The chance that the crop goes around one. Otherwise it lies anywhere.
    #[default(1.0)]
    #[schemars(range(min = 0, max = 1))]
    pub p: f64,
}

/// Which ids of a mask a crop goes around.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ids {
    /// One of those that the mask has, but for 0 and its `fill`. A rare one is drawn as often as a common one.
    Balanced,
    /// These. Each of their pixels is as likely.
    #[serde(untagged)]
    Listed(OneOrMany<i64>),
}

/// The pixels that will do for one sample.
#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    /// All but 0 and the mask's `fill`.
    Foreground {
        fill: i64,
    },
    Ids(Vec<i64>),
}

impl Wanted {
    pub fn has(&self, id: i64) -> bool {
        match self {
            Wanted::Foreground { fill } => id != 0 && id != *fill,
            Wanted::Ids(ids) => ids.contains(&id),
        }
    }
}

impl From<&str> for Containing {
    fn from(field: &str) -> Containing {
        Containing::Field(field.to_string())
    }
}

impl From<String> for Containing {
    fn from(field: String) -> Containing {
        Containing::Field(field)
    }
}

#[doc(hidden)]
impl Containing {
    pub fn field(&self) -> &str {
        match self {
            Containing::Field(field) | Containing::Options(ContainingOptions { field, .. }) => field,
        }
    }

    pub fn ids(&self) -> Option<&Ids> {
        if let Containing::Options(options) = self { options.ids.as_ref() } else { None }
    }

    /// Whether it says no more than its field.
    pub fn is_as_short_form(&self) -> bool {
        !matches!(self, Containing::Options(options) if options.ids.is_some() || options.p < 1.0)
    }

    /// Whether its `ids` suit the type of its field.
    pub fn check_ids(&self, field: &FieldType) -> Outcome {
        let name = self.field();
        let dtype = field.dtype.unwrap_or(DType::I64);
        let problem = match self.ids() {
            Some(_) if !field.is_mask_of_ids() => {
                Problem::new(format!("`{name}` is no mask of ids"), "remove `ids`, or name such a mask")
            }
            Some(Ids::Listed(ids)) if ids.as_slice().is_empty() => {
                Problem::new("the list of ids is empty", "list some, or write `balanced`")
            }
            Some(Ids::Listed(ids)) => match ids.as_slice().iter().find(|&&id| !dtype.holds(id as f64)) {
                Some(id) => Problem::new(format!("`{name}` is {dtype}, so it has no id {id}"), "correct the id"),
                None => return Ok(()),
            },
            Some(Ids::Balanced) | None => return Ok(()),
        };
        Err(problem.at("ids"))
    }

    /// Whether this sample's crop goes around something. `key` is the step's own.
    pub fn applies(&self, key: RandomKey) -> bool {
        match self {
            Containing::Options(ContainingOptions { p, .. }) if *p < 1.0 => key.part(CHANCE).generator().chance(*p),
            _ => true,
        }
    }

    /// For a mask of that type. `present` gives its ids, rising and each once, and is called only for `balanced`.
    pub fn wanted(&self, key: RandomKey, field: &FieldType, present: impl FnOnce() -> Vec<i64>) -> Wanted {
        let foreground = Wanted::Foreground { fill: field.fill.unwrap_or(0.0) as i64 };
        match self.ids() {
            None => foreground,
            Some(Ids::Listed(ids)) => Wanted::Ids(ids.as_slice().to_vec()),
            Some(Ids::Balanced) => {
                let classes: Vec<i64> = present().into_iter().filter(|&id| foreground.has(id)).collect();
                let drawn = classes.get(key.part(CLASS).generator().below(classes.len()));
                Wanted::Ids(Vec::from_iter(drawn.copied()))
            }
        }
    }
}
