//! From the values in a field's cells to numbers: class names get theirs, and the column gets one dtype.

use super::cell::TableCell;
use crate::array::{DType, Fault};
use crate::sources::classes::Classes;
use crate::sources::classes::found::is_no_value;
use std::borrow::Cow;
use std::collections::BTreeSet;

/// What a look at a column's values found.
#[derive(Default)]
pub struct ValueSurvey {
    /// Whether numbers may be the names of classes, as under `classes: auto`.
    pub collects_numbers: bool,
    names: BTreeSet<String>,
    /// How often a name came.
    pub cells: usize,
    pub has_numbers: bool,
    has_reals: bool,
    pub has_words: bool,
}

fn parsed<'c>(leaf: &'c TableCell) -> Result<TableCell<'c>, Fault> {
    match leaf {
        TableCell::Text(text) => TableCell::Text(Cow::Borrowed(text)).parsed(),
        other => Ok(other.clone()),
    }
}

/// `0,5` and `12 %` are numbers in another spelling, and must not become classes unasked.
fn is_word(text: &str) -> bool {
    text.contains(char::is_alphabetic) || !text.contains(|character: char| character.is_ascii_digit())
}

/// Whether it stands for an empty cell, as `N/A` does unless it is one of the `classes`.
pub fn is_blank(leaf: &TableCell, classes: Option<&Classes>) -> bool {
    match leaf {
        TableCell::Text(text) => {
            (text.trim().is_empty() || is_no_value(text)) && !classes.is_some_and(|classes| classes.has(text.trim()))
        }
        other => *other == TableCell::Missing,
    }
}

impl ValueSurvey {
    pub fn is_empty(&self) -> bool {
        !self.has_numbers && !self.has_words
    }

    pub fn add(&mut self, leaf: &TableCell) {
        let is_name = match parsed(leaf) {
            _ if is_blank(leaf, None) => false,
            Ok(TableCell::Real(number)) if number.is_nan() && self.collects_numbers => false,
            Ok(TableCell::Text(text)) if is_word(&text) => {
                self.has_words = true;
                true
            }
            Ok(value @ (TableCell::Whole(_) | TableCell::Real(_) | TableCell::Text(_))) => {
                self.has_numbers = true;
                self.has_reals |= matches!(value, TableCell::Real(_));
                self.collects_numbers
            }
            _ => false,
        };
        self.cells += usize::from(is_name);
        if is_name && !self.names.contains(&*leaf.spelling()) {
            self.names.insert(leaf.spelling().into_owned());
        }
    }

    /// The classes, in order. Among numbers, a word is a mistake rather than a class.
    pub fn names(&self) -> Option<Vec<String>> {
        let mut names: Vec<String> = self.names.iter().cloned().collect();
        if !self.has_words {
            names.sort_by(|a, b| a.parse().unwrap_or(f64::MAX).total_cmp(&b.parse().unwrap_or(f64::MAX)));
        }
        (self.collects_numbers || (self.has_words && !self.has_numbers)).then_some(names)
    }

    pub fn dtype(&self) -> DType {
        if self.has_reals { DType::F32 } else { DType::I64 }
    }
}

#[derive(Default)]
pub struct Numbering {
    pub classes: Option<Classes>,
    /// Some classes are called by numbers, so a string of digits is a name.
    pub has_numbers_as_names: bool,
    /// An integer is its class's place all the same.
    pub integers_are_indices: bool,
}

/// What a table says of a column, beyond its cells.
#[derive(Clone, Copy)]
pub struct Notation<'a> {
    /// What it calls its numbers.
    pub own_names: Option<&'a [String]>,
    /// It tells the text `"2"` from the number.
    pub has_types: bool,
}

impl Numbering {
    pub fn new(classes: Option<Classes>) -> Numbering {
        let is_number = |name: &String| {
            matches!(TableCell::Text(name.into()).parsed(), Ok(TableCell::Whole(_) | TableCell::Real(_)))
        };
        let has_numbers_as_names = classes.iter().flat_map(Classes::names).any(is_number);
        Numbering { has_numbers_as_names, integers_are_indices: false, classes }
    }

    /// Whether the classes are called by the numbers from 0, in any order.
    pub fn names_are_indices(&self) -> bool {
        self.classes
            .as_ref()
            .is_some_and(|classes| (0..classes.names().len()).all(|index| classes.has(&index.to_string())))
    }

    /// Whether each whole number from the first to the second stands for itself.
    pub fn keeps(&self, range: [i64; 2]) -> bool {
        let are_names = self.has_numbers_as_names && !self.integers_are_indices;
        let has_all = |classes: &Classes| range.iter().all(|&number| classes.check_number(number).is_ok());
        self.classes.as_ref().is_none_or(|classes| !are_names && has_all(classes))
    }

    /// A `Whole` or a `Real`.
    pub fn number(&self, leaf: &TableCell, notation: Notation) -> Result<TableCell<'static>, Fault> {
        if is_blank(leaf, self.classes.as_ref()) {
            return Err(Fault::mismatch(format!(
                "a value is missing, or `{}` stands for none; fill it in, set `missing: skip` in its source, or list it in \
                 `data.classes`",
                leaf.spelling()
            )));
        }
        let is_string = notation.has_types && matches!(leaf, TableCell::Text(_));
        let is_name = self.has_numbers_as_names && (is_string || !self.integers_are_indices);
        let class = match (parsed(leaf)?, &self.classes, notation.own_names) {
            (TableCell::Missing | TableCell::Bytes(_) | TableCell::List(_), ..) => {
                Err(Fault::mismatch("it is no number or class name; give one"))
            }
            // Hugging Face's mark for a sample without a label.
            (TableCell::Whole(-1), _, Some(_)) => Ok(-1),
            (TableCell::Whole(number), Some(classes), Some(own)) => match own.get(number as usize) {
                Some(name) if classes.names().get(number as usize) == Some(name) => Ok(number),
                Some(name) => classes.number(name),
                None => {
                    Err(Fault::mismatch(format!("the class is {number}, but the file names {}; correct it", own.len())))
                }
            },
            (TableCell::Text(_), Some(classes), _) => classes.number(&leaf.spelling()),
            (_, Some(classes), _) if is_name => classes.number(&leaf.spelling()),
            (TableCell::Whole(number), Some(classes), _) => classes.check_number(number),
            (TableCell::Real(number), Some(classes), _) if number.fract() == 0.0 => classes.check_number(number as i64),
            (TableCell::Whole(number), ..) => Ok(number),
            (TableCell::Real(number), ..) => return Ok(TableCell::Real(number)),
            (TableCell::Text(text), None, _) => Err(Fault::mismatch(format!(
                "`{text:.60}` is no number; write numbers as in `1234.5` and lists as in `[1, 2]`, or set \
                 `data.classes` if these are class names, and `separator` in its source if there are several"
            ))),
        };
        class.map(TableCell::Whole)
    }
}
