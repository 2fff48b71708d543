//! The key `data.classes`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const AUTO: &str = "auto";

/// The names of the classes, in the order of their numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ClassList {
    /// The names themselves.
    Names(Vec<ClassName>),
    /// `auto`, or the path of a file that lists them.
    Source(String),
}

/// The name of a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum ClassName {
    /// Any text.
    Text(String),
    /// A name made of digits, as a folder of MNIST has.
    Number(i64),
}

impl ClassList {
    #[doc(hidden)]
    pub fn is_auto(&self) -> bool {
        matches!(self, ClassList::Source(word) if word == AUTO)
    }

    /// If the config itself lists them.
    #[doc(hidden)]
    pub fn names(&self) -> Option<Vec<String>> {
        let text = |name: &ClassName| match name {
            ClassName::Text(text) => text.clone(),
            ClassName::Number(number) => number.to_string(),
        };
        if let ClassList::Names(names) = self { Some(names.iter().map(text).collect()) } else { None }
    }
}
