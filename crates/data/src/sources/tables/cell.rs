//! One value of a table, whatever its format.

use crate::array::Fault;
use crate::sources::classes::found::is_no_value;
use crate::sources::json;
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;
use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq)]
pub enum TableCell<'a> {
    Missing,
    Whole(i64),
    Real(f64),
    /// A path or a class name. In a format without types, also a number or a list.
    Text(Cow<'a, str>),
    Bytes(Vec<u8>),
    List(Vec<TableCell<'a>>),
}

/// Column names are the same whatever their letter case and the spaces around them.
pub fn same_name(one: &str, other: &str) -> bool {
    let folded = |name| str::trim(name).chars().flat_map(char::to_lowercase);
    folded(one).eq(folded(other))
}

/// pandas saves a list as Python prints it. With names in quotes, that is YAML. With tuples of numbers, it is JSON but
/// for the brackets.
fn python_list(text: &str) -> Option<Value> {
    if !text.contains('\'') {
        return serde_json::from_str(&text.replace('(', "[").replace(')', "]")).ok();
    }
    // The lists that are open. The parser bounds their depth.
    let mut open = vec![Vec::new()];
    for event in Parser::new_from_str(text) {
        let item = match event.ok()?.0 {
            Event::Scalar(number, ScalarStyle::Plain, ..) => serde_json::from_str(&number).ok()?,
            Event::Scalar(name, ..) => Value::from(&*name),
            Event::SequenceEnd => Value::Array(open.pop()?),
            Event::Alias(_) | Event::MappingStart(..) => return None,
            other => {
                open.extend(matches!(other, Event::SequenceStart(..)).then(Vec::new));
                continue;
            }
        };
        open.last_mut()?.push(item);
    }
    open.pop()?.pop()
}

impl<'a> TableCell<'a> {
    /// `keys` lead into objects, as `bbox` in `objects.bbox`.
    pub fn from_json(value: &Value, keys: &[&str]) -> Result<TableCell<'static>, Fault> {
        Ok(match (value, keys) {
            (Value::Array(items), _) => {
                TableCell::List(items.iter().map(|item| TableCell::from_json(item, keys)).collect::<Result<_, _>>()?)
            }
            (Value::Object(map), [key, rest @ ..]) => {
                let found = map.get(*key).or_else(|| Some(map.iter().find(|(name, _)| same_name(name, key))?.1));
                found.map_or(Ok(TableCell::Missing), |value| TableCell::from_json(value, rest))?
            }
            (Value::Object(map), []) => match (map.get("bytes"), map.get("path")) {
                (None | Some(Value::Null), Some(path)) => TableCell::from_json(path, &[])?,
                _ => {
                    let key = map.keys().next().map_or("KEY", String::as_str);
                    return Err(Fault::mismatch(format!(
                        "it is an object; add a key in `data.source`, as in `.{key}`"
                    )));
                }
            },
            (Value::Null, _) | (_, [_, ..]) => TableCell::Missing,
            (Value::Bool(truth), _) => TableCell::Whole(i64::from(*truth)),
            (Value::Number(number), _) => {
                number.as_i64().map_or_else(|| TableCell::Real(number.as_f64().unwrap_or(f64::NAN)), TableCell::Whole)
            }
            (Value::String(text), _) => TableCell::Text(text.clone().into()),
        })
    }

    /// With the number or the list that its text spells.
    pub fn parsed(self) -> Result<TableCell<'a>, Fault> {
        let TableCell::Text(text) = &self else { return Ok(self) };
        let text = text.trim();
        if text.starts_with('[') && text.ends_with(']') {
            json::admit(text.as_bytes())?;
            let list = json::parse(text.as_bytes()).ok().or_else(|| python_list(text));
            let no_list = || Fault::mismatch(format!("`{text:.60}` is no list; write it as JSON, as in `[1, 2.5]`"));
            return TableCell::from_json(&list.ok_or_else(no_list)?, &[]);
        }
        let truth = ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word));
        let whole = text.parse().ok().or(truth.map(|truth| truth as i64)).map(TableCell::Whole);
        // `nan` and `infinity` may be classes.
        let real = || text.parse().ok().filter(|real: &f64| real.is_finite()).map(TableCell::Real);
        let empty = text.is_empty().then_some(TableCell::Missing);
        Ok(whole.or_else(real).or(empty).unwrap_or(self))
    }

    /// As a name or a text. A whole number has one spelling, whatever its type.
    pub fn spelling(&self) -> Cow<'_, str> {
        match self {
            TableCell::Text(text) => text.trim().into(),
            TableCell::Whole(number) => number.to_string().into(),
            TableCell::Real(number) => number.to_string().into(),
            TableCell::Bytes(bytes) => String::from_utf8_lossy(bytes.trim_ascii()),
            TableCell::Missing | TableCell::List(_) => "".into(),
        }
    }

    /// It borrows nothing. Bytes are taken for text.
    pub fn into_value(self) -> TableCell<'static> {
        match self {
            TableCell::Missing => TableCell::Missing,
            TableCell::Whole(number) => TableCell::Whole(number),
            TableCell::Real(number) => TableCell::Real(number),
            TableCell::List(items) => TableCell::List(items.into_iter().map(TableCell::into_value).collect()),
            text => TableCell::Text(text.spelling().into_owned().into()),
        }
    }

    /// Whether it is empty, NaN, or a word for that.
    pub fn is_blank(&self) -> bool {
        match self {
            TableCell::Text(text) => text.trim().is_empty() || is_no_value(text),
            TableCell::Real(number) => number.is_nan(),
            other => *other == TableCell::Missing,
        }
    }

    pub fn as_real(&self) -> Option<f64> {
        match *self {
            TableCell::Whole(number) => Some(number as f64),
            TableCell::Real(number) => Some(number),
            _ => None,
        }
    }

    /// What is no list, in order.
    pub fn each_leaf(&self, visit: &mut impl FnMut(&TableCell) -> Result<(), Fault>) -> Result<(), Fault> {
        match self {
            TableCell::List(items) => items.iter().try_for_each(|item| item.each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    pub fn shape(&self) -> Result<Vec<usize>, Fault> {
        let TableCell::List(items) = self else { return Ok(Vec::new()) };
        let inner = items.first().map_or(Ok(Vec::new()), TableCell::shape)?;
        match items.iter().skip(1).all(|item| item.shape().is_ok_and(|shape| shape == inner)) {
            true => Ok([vec![items.len()], inner].concat()),
            false => Err(Fault::mismatch("its lists differ in length; make them equally long")),
        }
    }
}

/// A cell's path with `/` between its parts, whichever system wrote it.
pub fn portable_path(text: &str) -> String {
    text.replace('\\', "/").trim_start_matches("./").to_string()
}
