//! What is wrong, before anyone knows the file and line.

use crate::array::{DataErrorKind, Fault};
use serde_json::Value as Json;

/// One step of a key path.
#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    Name(String),
    Index(usize),
}

/// The way from the top of a config to a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyPath(pub Vec<Key>);

impl KeyPath {
    pub fn of(names: &[&str]) -> KeyPath {
        KeyPath(names.iter().map(|name| Key::Name(name.to_string())).collect())
    }

    pub fn name(&self, name: &str) -> KeyPath {
        self.join(&KeyPath::of(&[name]))
    }

    pub fn index(&self, index: usize) -> KeyPath {
        self.join(&KeyPath(vec![Key::Index(index)]))
    }

    pub fn join(&self, rest: &KeyPath) -> KeyPath {
        KeyPath([&self.0[..], &rest.0].concat())
    }
}

/// A fix in a form that an editor can apply.
#[derive(Clone, Debug, PartialEq)]
pub enum Edit {
    /// A name at the problem's place, or in the value there, becomes another.
    Rename { written: String, meant: String },
    /// This YAML replaces the key or value at the problem's place.
    Replace(String),
    /// This step goes before the one that has the problem.
    InsertStep(Json),
    /// The input that a field comes from gets a key, with one of these values.
    Declare { field: String, key: &'static str, values: Vec<Json> },
}

impl Edit {
    pub fn rename(written: &str, meant: &str) -> Edit {
        Edit::Rename { written: written.to_string(), meant: meant.to_string() }
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub message: String,
    pub fix: String,
    /// Boxed, as a problem is the error of most functions here.
    pub edit: Option<Box<Edit>>,
    /// From the step, until the compiler makes it start at the top.
    pub path: KeyPath,
    pub is_warning: bool,
    /// It rests on what earlier steps did, so it is held back when one of those is broken.
    pub is_inferred: bool,
    /// What it becomes if a sample meets it.
    pub kind: DataErrorKind,
}

pub type Outcome<T = ()> = Result<T, Problem>;

impl Problem {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Problem {
        Problem {
            message: message.into(),
            fix: fix.into(),
            edit: None,
            path: KeyPath::default(),
            is_warning: false,
            is_inferred: false,
            kind: DataErrorKind::Mismatch,
        }
    }

    /// For a name that is none of the `known` ones.
    pub fn unknown<'a>(message: String, name: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> Problem {
        let edit = nearest(name, known.clone()).map(|meant| Edit::rename(name, meant));
        Problem::new(message, suggest(name, known)).with_edit(edit)
    }

    pub fn with_edit(self, edit: impl Into<Option<Edit>>) -> Problem {
        Problem { edit: edit.into().map(Box::new), ..self }
    }

    /// The fault's own message is the fix.
    pub fn caused_by(fault: Fault, message: &str) -> Problem {
        Problem { kind: fault.kind, ..Problem::new(message, fault.message) }
    }

    /// Points at a key. Call it again for the keys around that one.
    pub fn at(self, key: &str) -> Problem {
        self.under(&KeyPath::of(&[key]))
    }

    pub fn under(self, path: &KeyPath) -> Problem {
        Problem { path: path.join(&self.path), ..self }
    }

    pub fn warning(self) -> Problem {
        Problem { is_warning: true, ..self }
    }

    pub fn inferred(self) -> Problem {
        Problem { is_inferred: true, ..self }
    }
}

/// 1 for the same letters, and 0 for none in common.
pub fn similarity(name: &str, other: &str) -> f64 {
    strsim::normalized_damerau_levenshtein(name, other)
}

/// The known name that `name` is probably a slip for.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |other: &str| {
        let other = other.to_lowercase();
        let contained = name.len().min(other.len()) > 3 && (other.contains(&name) || name.contains(&other));
        similarity(&name, &other) + if contained { 0.25 } else { 0.0 }
    };
    let best = known.into_iter().map(|other| (likeness(other), other)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness >= 0.5).map(|(_, other)| other)
}

/// "`a`, `b`, `c`"
pub fn listed(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// A fix for an unknown name.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    match nearest(name, known.clone()) {
        Some(other) => format!("did you mean `{other}`?"),
        None => format!("use one of {}", listed(known)),
    }
}

/// "1 channel", "3 channels"
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
