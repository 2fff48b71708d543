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

/// `[height, width]` in pixels, or for a volume `[depth, height, width]`. In a file, one number means a square or a cube.
#[derive(Clone, Copy, Debug, Default, Eq, Serialize, Deserialize)]
#[serde(try_from = "OneOrMany<usize>", into = "OneOrMany<usize>")]
pub struct Size(#[doc(hidden)] pub [usize; 2], Depth);

/// What a size says of a third side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Depth {
    #[default]
    Unsaid,
    /// It is one number.
    LikeTheOthers,
    Given(usize),
}

impl Size {
    pub(crate) fn is_unset(&self) -> bool {
        *self == Size::default()
    }

    /// If it is written with three numbers.
    #[doc(hidden)]
    pub fn depth(self) -> Option<usize> {
        if let Depth::Given(depth) = self.1 { Some(depth) } else { None }
    }

    /// Its three sides, for a volume.
    #[doc(hidden)]
    pub fn of_volume(self) -> Outcome<[usize; 3]> {
        let [height, width] = self.0;
        match self.1 {
            Depth::LikeTheOthers => Ok([height; 3]),
            Depth::Given(depth) => Ok([depth, height, width]),
            Depth::Unsaid => Err(Problem::new(
                "this has two sides, and a volume has three",
                "write `[depth, height, width]`, or one number for a cube",
            )),
        }
    }

    /// Refuses a third side, for a picture.
    #[doc(hidden)]
    pub fn check_flat(self) -> Outcome {
        let fix = "write `[height, width]`, or declare `dimensions: 3` in `inputs`";
        self.depth().map_or(Ok(()), |_| Err(Problem::new("this has three sides, and a picture has two", fix)))
    }
}

/// A square is the same, whether it is written with one number or two.
impl PartialEq for Size {
    fn eq(&self, other: &Size) -> bool {
        self.0 == other.0 && self.depth() == other.depth()
    }
}

impl From<[usize; 2]> for Size {
    fn from(size: [usize; 2]) -> Size {
        Size(size, Depth::Unsaid)
    }
}

impl From<[usize; 3]> for Size {
    fn from([depth, height, width]: [usize; 3]) -> Size {
        Size([height, width], Depth::Given(depth))
    }
}

impl From<Size> for [usize; 2] {
    fn from(size: Size) -> [usize; 2] {
        size.0
    }
}

impl From<Size> for OneOrMany<usize> {
    fn from(size: Size) -> Self {
        match (size.depth(), size.0) {
            (Some(depth), [height, width]) => OneOrMany::Many(vec![depth, height, width]),
            (None, [height, width]) if height == width => OneOrMany::One(height),
            (None, sides) => OneOrMany::Many(sides.to_vec()),
        }
    }
}

impl TryFrom<OneOrMany<usize>> for Size {
    type Error = &'static str;

    fn try_from(sides: OneOrMany<usize>) -> Result<Size, Self::Error> {
        match (&sides, sides.as_slice()) {
            (&OneOrMany::One(side), _) => Ok(Size([side; 2], Depth::LikeTheOthers)),
            (_, &[height, width]) => Ok([height, width].into()),
            (_, &[depth, height, width]) => Ok([depth, height, width].into()),
            _ => Err("a size is one number, [height, width] or [depth, height, width]"),
        }
    }
}

/// The schema of a [`Size`] that may be a volume's.
pub struct Sides;

impl JsonSchema for Sides {
    fn schema_name() -> Cow<'static, str> {
        "Sides".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let side = json_schema!({"type": "integer", "minimum": 1, "maximum": limits::SIDE});
        json_schema!({"anyOf": [side, {"type": "array", "items": side, "minItems": 2, "maxItems": 3}]})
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

/// "64×480×640"
pub fn show_sides([depth, height, width]: [usize; 3]) -> String {
    format!("{depth}×{height}×{width}")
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
