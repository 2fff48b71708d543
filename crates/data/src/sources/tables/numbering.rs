//! From the values in a field's cells to numbers: class names get theirs, and the column gets one dtype.

use super::cell::TableCell;
use crate::array::{DType, Fault};
use crate::sources::classes::Classes;
use std::borrow::Cow;
use std::collections::BTreeSet;

/// What a look at a column's values found.
#[derive(Default)]
pub struct ValueSurvey {
    /// Whether numbers may be the names of classes, as under `classes: auto`.
    pub collects_numbers: bool,
    names: BTreeSet<String>,
    has_numbers: bool,
    has_reals: bool,
    pub has_words: bool,
}

fn spelling<'c>(leaf: &'c TableCell) -> Cow<'c, str> {
    match leaf {
        TableCell::Text(text) => text.trim().into(),
        TableCell::Whole(number) => number.to_string().into(),
        TableCell::Real(number) => number.to_string().into(),
        _ => "".into(),
    }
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

impl ValueSurvey {
    pub fn is_empty(&self) -> bool {
        !self.has_numbers && !self.has_words
    }

    pub fn add(&mut self, leaf: &TableCell) {
        let is_name = match parsed(leaf) {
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
        if is_name && !self.names.contains(&*spelling(leaf)) {
            self.names.insert(spelling(leaf).into_owned());
        }
    }

    /// Among numbers, a word such as `N/A` is a mistake rather than a class.
    pub fn classes(&self) -> Option<Classes> {
        let mut names: Vec<String> = self.names.iter().cloned().collect();
        if !self.has_words {
            names.sort_by(|a, b| a.parse().unwrap_or(f64::MAX).total_cmp(&b.parse().unwrap_or(f64::MAX)));
        }
        (self.collects_numbers || (self.has_words && !self.has_numbers)).then(|| Classes::of(names))
    }

    pub fn dtype(&self) -> DType {
        if self.has_reals { DType::F32 } else { DType::I64 }
    }
}

pub struct Numbering {
    pub classes: Option<Classes>,
    /// Some classes are called by numbers, so a number in a cell is a name too.
    numbers_are_names: bool,
}

impl Numbering {
    pub fn new(classes: Option<Classes>) -> Numbering {
        let is_number = |name: &String| {
            matches!(TableCell::Text(name.into()).parsed(), Ok(TableCell::Whole(_) | TableCell::Real(_)))
        };
        Numbering { numbers_are_names: classes.iter().flat_map(Classes::names).any(is_number), classes }
    }

    /// A `Whole` or a `Real`. `own_names` are what the table itself calls its numbers.
    pub fn number(&self, leaf: &TableCell, own_names: Option<&[String]>) -> Result<TableCell<'static>, Fault> {
        let class = match (parsed(leaf)?, &self.classes, own_names) {
            (TableCell::Missing, ..) => Err(Fault::mismatch("a value is missing; fill it in, or remove the row")),
            (TableCell::Bytes(_) | TableCell::List(_), ..) => {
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
            (TableCell::Text(_), Some(classes), _) => classes.number(&spelling(leaf)),
            (_, Some(classes), _) if self.numbers_are_names => classes.number(&spelling(leaf)),
            (TableCell::Whole(number), Some(classes), _) => classes.check_number(number),
            (TableCell::Real(number), Some(classes), _) if number.fract() == 0.0 => classes.check_number(number as i64),
            (TableCell::Whole(number), ..) => Ok(number),
            (TableCell::Real(number), ..) => return Ok(TableCell::Real(number)),
            (TableCell::Text(text), None, _) => Err(Fault::mismatch(format!(
                "`{text:.60}` is no number; write numbers as in `1234.5` and lists as in `[1, 2]`, or set \
                 `data.classes` if these are class names"
            ))),
        };
        class.map(TableCell::Whole)
    }
}
