//! From an operator's name to its struct, schema and behaviour.

use super::Op;
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

pub struct Entry {
    pub name: &'static str,
    pub example: &'static str,
    pub chance: f64,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    pub parse: fn(Value) -> serde_json::Result<Op>,
}

pub fn find(name: &str) -> Option<&'static Entry> {
    super::ENTRIES.iter().find(|entry| entry.name == name)
}

macro_rules! operators {
    ($($room:ident::$module:ident::$operator:ident,)*) => {
        $(pub use $room::$module::*;)*

        registry::entries! { [Sequence, OneOf, SomeOf, Views] $($operator)* }
    };
}

macro_rules! entries {
    ([$($container:ident),*] $($operator:ident)*) => {
        use crate::graph::operator::{AnyOperator, Operator};

        /// Any operator or container.
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        #[allow(missing_docs, clippy::large_enum_variant)]
        pub enum Op {
            $($container($container),)*
            $($operator($operator),)*
        }

        pub(crate) const ENTRIES: &[registry::Entry] = &[
            $(registry::entry!($operator, $operator::CHANCE),)*
            $(registry::entry!($container, 1.0),)*
        ];

        impl Op {
            /// Its name in a config file.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Op::$container(_) => $container::NAME,)*
                    $(Op::$operator(_) => $operator::NAME,)*
                }
            }

            /// `None` for a container.
            pub(crate) fn operator(&self) -> Option<Box<dyn AnyOperator>> {
                match self {
                    $(Op::$operator(operator) => Some(Box::new(operator.clone())),)*
                    _ => None,
                }
            }
        }

        $(registry::into_step!($container);)*
        $(registry::into_step!($operator);)*
    };
}

macro_rules! entry {
    ($type:ident, $chance:expr) => {
        registry::Entry {
            name: $type::NAME,
            example: $type::EXAMPLE,
            chance: $chance,
            schema: <$type as schemars::JsonSchema>::json_schema,
            parse: |keys| serde_json::from_value(keys).map(Op::$type),
        }
    };
}

macro_rules! into_step {
    ($type:ident) => {
        impl From<$type> for Step {
            fn from(keys: $type) -> Step {
                Step { op: Op::$type(keys), options: StepOptions::default() }
            }
        }
    };
}

pub(super) use {entries, entry, into_step, operators};
