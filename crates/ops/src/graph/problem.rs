//! What is wrong, before anyone knows the file and line.

use crate::array::{DataErrorKind, Fault};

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

#[derive(Clone, Debug)]
pub struct Problem {
    pub message: String,
    pub fix: String,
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
            path: KeyPath::default(),
            is_warning: false,
            is_inferred: false,
            kind: DataErrorKind::Mismatch,
        }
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

/// The known name that `name` is probably a slip for.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |other: &str| {
        let other = other.to_lowercase();
        let contained = name.len().min(other.len()) > 3 && (other.contains(&name) || name.contains(&other));
        strsim::normalized_damerau_levenshtein(&name, &other) + if contained { 0.25 } else { 0.0 }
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
