//! The classes' names and numbers, from `data.classes` or from the dataset itself.

pub mod found;

use crate::array::{Fault, TensorView, printable};
use crate::config::ClassList;
use crate::decode::encoded::{read_file, text_of};
use crate::decode::format::has_extension;
use crate::engine::DataError;
use crate::graph::listed;
use crate::graph::problem::nearest;
use crate::settings::Settings;
use crate::store::url::Resolve;
use serde_yaml::Value as Yaml;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use unicode_normalization::UnicodeNormalization;

/// An error lists at most this many names.
const SHOWN: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Classes {
    names: Vec<String>,
    /// By the name in NFC. `None` for one that comes twice, as ImageNet's `crane` does.
    numbers: HashMap<String, Option<usize>>,
    /// As under `classes: numbers`.
    are_numbers: bool,
}

/// What the config says of the classes.
pub enum Naming {
    Unsaid,
    Auto,
    Declared(Classes),
}

impl Naming {
    pub fn of(settings: &Settings, root: &Path) -> Result<Naming, DataError> {
        let otherwise = if Classes::are_auto(settings) { Naming::Auto } else { Naming::Unsaid };
        Ok(Classes::declared(settings, root)?.map_or(otherwise, Naming::Declared))
    }

    pub fn is_said(&self) -> bool {
        !matches!(self, Naming::Unsaid)
    }

    pub fn declared(&self) -> Option<&Classes> {
        if let Naming::Declared(classes) = self { Some(classes) } else { None }
    }
}

/// The class in a label that is one whole number.
pub fn class_in(label: &TensorView) -> Option<i64> {
    let is_single = label.shape.iter().all(|&axis| axis == 1);
    is_single.then(|| label.values().next()).flatten().filter(|class| class.fract() == 0.0).map(|class| class as i64)
}

/// In any spelling, such as `007` or `7.0`.
fn whole_number(name: &str) -> Option<i64> {
    name.trim().parse().ok().filter(|number: &f64| number.fract() == 0.0).map(|number| number as i64)
}

fn names_in_lines(text: &str) -> Result<Vec<String>, Fault> {
    let lines = text.trim_end().lines().map(str::trim).skip_while(|line| line.is_empty());
    let name = |(place, line): (usize, &str)| match line {
        "" => Err(Fault::damaged(format!("a blank line stands for class {place}; remove it, or give it a name"))),
        _ => Ok(line.to_string()),
    };
    lines.enumerate().map(name).collect()
}

fn scalar(value: &Yaml) -> Result<String, Fault> {
    match value {
        Yaml::String(text) => Ok(text.clone()),
        Yaml::Number(number) => Ok(number.to_string()),
        Yaml::Bool(word) => Ok(word.to_string()),
        _ => Err(Fault::damaged("`names` holds something that is no name; put each name in quotes")),
    }
}

fn names_in_yaml(text: &str) -> Result<Vec<String>, Fault> {
    let fix = "write `names: [cat, dog]` or `names: {0: cat, 1: dog}`";
    let file: Yaml = serde_yaml::from_str(text).map_err(|error| Fault::damaged(format!("{error}; {fix}")))?;
    let names: Vec<String> = match if file.is_sequence() { &file } else { &file["names"] } {
        Yaml::Sequence(names) => names.iter().map(scalar).collect::<Result<_, _>>()?,
        Yaml::Mapping(names) => {
            let name = |number: usize| {
                let name = names.get(Yaml::from(number)).or_else(|| names.get(number.to_string()));
                scalar(name.ok_or_else(|| {
                    Fault::damaged(format!("`names` lacks class {number}; number the classes from 0, without gaps"))
                })?)
            };
            (0..names.len()).map(name).collect::<Result<_, _>>()?
        }
        _ => return Err(Fault::mismatch(format!("it has no list of `names`; {fix}"))),
    };
    match file["nc"].as_u64().filter(|&count| count != names.len() as u64) {
        Some(count) => Err(Fault::damaged(format!("`nc` is {count}, but `names` has {}; correct one", names.len()))),
        None => Ok(names),
    }
}

/// A file is looked for in the input folder, and then in the working folder.
fn locate(settings: &Settings, root: &Path, name: &str) -> Result<PathBuf, DataError> {
    [root.resolve(name), name.into()].into_iter().find(|path| settings.store.exists(path)).ok_or_else(|| {
        let message = "`data.classes` names this file, which is in neither the input folder nor the working folder; \
                       correct the path, or give a list or `auto`";
        DataError::at(&root.resolve(name), Fault::unreadable(message))
    })
}

impl Classes {
    /// Numbered in this order.
    pub fn of(names: Vec<String>) -> Classes {
        let mut numbers = HashMap::new();
        for (number, name) in names.iter().enumerate() {
            numbers.entry(name.nfc().collect()).and_modify(|only| *only = None).or_insert(Some(number));
        }
        Classes { names, numbers, are_numbers: false }
    }

    /// Whether the config says `classes: auto` or `numbers`, so that the data's own names count.
    pub fn are_auto(settings: &Settings) -> bool {
        settings.data.classes.as_ref().is_some_and(|list| list.is_auto() || list.is_numbers())
    }

    /// The list or the file that the config gives: `None` for `auto` and `numbers`, or without the key.
    /// `root` is the input folder.
    pub fn declared(settings: &Settings, root: &Path) -> Result<Option<Classes>, DataError> {
        match settings.data.classes.as_ref().filter(|_| !Classes::are_auto(settings)) {
            Some(ClassList::Source(name)) => Classes::read(settings, &locate(settings, root, name)?).map(Some),
            list => Ok(list.and_then(ClassList::names).map(|names| Classes::of(settings.data.numbered_classes(names)))),
        }
    }

    /// A text file with a name on each line, or YOLO's `data.yaml`.
    pub fn read(settings: &Settings, path: &Path) -> Result<Classes, DataError> {
        let names_in = if has_extension(path, &["yaml", "yml", "json"]) { names_in_yaml } else { names_in_lines };
        let read = || match settings.data.numbered_classes(names_in(&text_of(&read_file(&settings.store, path)?)?)?) {
            names if names.is_empty() => {
                Err(Fault::mismatch("it names no class; list them in the order of their numbers"))
            }
            names => Classes::of(names).counted_as_in(settings),
        };
        read().map_err(|fault| DataError::at(path, fault))
    }

    /// Refuses a label whose `classes` is another count. `declared` has done so.
    pub fn counted_as_in(self, settings: &Settings) -> Result<Classes, Fault> {
        let inputs = &settings.inputs;
        let len = self.names.len();
        for name in settings.data.class_fields(inputs) {
            if let Some(count) = inputs[&name].classes.filter(|&count| count != len) {
                return Err(Fault::mismatch(format!(
                    "`{name}` has `classes: {count}`, but there are {len} here; correct that, or name them all in \
                     `data.classes`"
                )));
            }
        }
        Ok(self)
    }

    pub fn has(&self, name: &str) -> bool {
        self.numbers.contains_key(name)
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn number(&self, name: &str) -> Result<i64, Fault> {
        let shown = || printable(&name.chars().take(80).collect::<String>());
        if let Some(number) = whole_number(name).filter(|_| self.are_numbers) {
            return self.check_number(number);
        }
        match self.numbers.get(name).or_else(|| self.numbers.get(&name.nfc().collect::<String>())) {
            Some(Some(number)) => Ok(*number as i64),
            Some(None) => Err(Fault::mismatch(format!(
                "`data.classes` lists `{}` twice, so the name gives no number; rename one",
                shown()
            ))),
            None => {
                let known = match nearest(name, self.names.iter().map(String::as_str)) {
                    Some(other) => format!("but has `{other}`"),
                    None if self.names.len() > SHOWN => format!("and has {}, …", listed(&self.names[..SHOWN])),
                    None => format!("and has {}", listed(&self.names)),
                };
                Err(Fault::mismatch(format!(
                    "`data.classes` lacks the class `{}`, {known}; correct the name, or add it there",
                    shown()
                )))
            }
        }
    }

    /// For a class that is given by its number.
    pub fn check_number(&self, number: i64) -> Result<i64, Fault> {
        let len = self.names.len();
        (0..len as i64).contains(&number).then_some(number).ok_or_else(|| {
            Fault::mismatch(format!(
                "the class is {number}, but `data.classes` names {len}, counted from 0; correct it, or add the class"
            ))
        })
    }
}
