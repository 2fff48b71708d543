//! Kinds of value that many operators take.

use super::distribution::{Distribution, Domain, Random};
use super::limits;
use super::problem::{Outcome, Problem, counted};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// One value, or a list of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum OneOrMany<T> {
    /// Written bare.
    One(T),
    /// Written as a list.
    Many(#[schemars(length(min = 1))] Vec<T>),
}

impl<T: Default> Default for OneOrMany<T> {
    fn default() -> Self {
        OneOrMany::One(T::default())
    }
}

impl<T> OneOrMany<T> {
    #[doc(hidden)]
    pub fn as_slice(&self) -> &[T] {
        match self {
            OneOrMany::One(value) => std::slice::from_ref(value),
            OneOrMany::Many(values) => values,
        }
    }
}

/// One number for all channels, or one for each.
pub type PerChannel = OneOrMany<f64>;

impl PerChannel {
    pub(crate) fn get(&self, channel: usize) -> f64 {
        self.as_slice()[channel % self.as_slice().len()]
    }

    pub(crate) fn to_f32(&self) -> Vec<f32> {
        self.as_slice().iter().map(|&value| value as f32).collect()
    }

    pub(crate) fn check(&self, key: &str, field: &str, channels: usize) -> Outcome {
        let len = self.as_slice().len();
        if len == 1 || len == channels {
            return Ok(());
        }
        let message = format!("`{key}` has {len} values, but `{field}` has {}", counted(channels, "channel"));
        Err(Problem::new(message, "give one value for each channel, or one for all; `inputs` declares the channels")
            .at(key))
    }
}

/// `[height, width]` in pixels. In a file, one number means a square.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "OneOrMany<usize>", into = "OneOrMany<usize>")]
pub struct Size(#[doc(hidden)] pub [usize; 2]);

impl Size {
    pub(crate) fn is_unset(&self) -> bool {
        *self == Size::default()
    }
}

impl From<[usize; 2]> for Size {
    fn from(size: [usize; 2]) -> Size {
        Size(size)
    }
}

impl From<Size> for [usize; 2] {
    fn from(size: Size) -> [usize; 2] {
        size.0
    }
}

impl From<Size> for OneOrMany<usize> {
    fn from(Size([height, width]): Size) -> Self {
        if height == width { OneOrMany::One(height) } else { OneOrMany::Many(vec![height, width]) }
    }
}

impl TryFrom<OneOrMany<usize>> for Size {
    type Error = &'static str;

    fn try_from(sides: OneOrMany<usize>) -> Result<Size, Self::Error> {
        match sides {
            OneOrMany::One(side) => Ok(Size([side; 2])),
            OneOrMany::Many(sides) => sides.try_into().map(Size).map_err(|_| "a size is one number or [height, width]"),
        }
    }
}

impl JsonSchema for Size {
    fn schema_name() -> Cow<'static, str> {
        "Size".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let side = json_schema!({"type": "integer", "minimum": 1, "maximum": limits::SIDE});
        json_schema!({"anyOf": [side, {"type": "array", "items": side, "minItems": 2, "maxItems": 2}]})
    }
}

/// "480×640"
pub fn show_size([height, width]: [usize; 2]) -> String {
    format!("{height}×{width}")
}

/// A length in pixels, fixed or drawn.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Side {
    Fixed(usize),
    Drawn(Random),
}

impl Side {
    pub const DOMAIN: Domain = [1.0, limits::SIDE as f64];

    pub fn of(fixed: Option<usize>, drawn: Option<Random>) -> Option<Side> {
        fixed.map(Side::Fixed).or(drawn.map(Side::Drawn))
    }

    pub fn parts(side: Option<Side>) -> (Option<usize>, Option<Random>) {
        match side {
            Some(Side::Fixed(side)) => (Some(side), None),
            Some(Side::Drawn(side)) => (None, Some(side)),
            None => (None, None),
        }
    }
}

impl JsonSchema for Side {
    fn schema_name() -> Cow<'static, str> {
        "Side".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut forms = Size::json_schema(generator);
        if let Some(forms) = forms.get_mut("anyOf").and_then(|forms| forms.as_array_mut()) {
            forms.push(generator.subschema_for::<Distribution>().into());
        }
        forms
    }
}
