//! One value of a table, whatever its format.

use crate::array::Fault;
use serde_json::Value;
use std::borrow::Cow;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Missing,
    Whole(i64),
    Real(f64),
    /// A path or a class name. In a format without types, also a number or a list.
    Text(Cow<'a, str>),
    Bytes(Vec<u8>),
    List(Vec<Cell<'a>>),
}

/// Column names are the same whatever their letter case and the spaces around them.
pub fn same_name(one: &str, other: &str) -> bool {
    let folded = |name| str::trim(name).chars().flat_map(char::to_lowercase);
    folded(one).eq(folded(other))
}

impl<'a> Cell<'a> {
    /// `keys` lead into objects, as `bbox` in `objects.bbox`.
    pub fn from_json(value: &Value, keys: &[&str]) -> Result<Cell<'static>, Fault> {
        Ok(match (value, keys) {
            (Value::Array(items), _) => {
                Cell::List(items.iter().map(|item| Cell::from_json(item, keys)).collect::<Result<_, _>>()?)
            }
            (Value::Object(map), [key, rest @ ..]) => {
                let found = map.get(*key).or_else(|| Some(map.iter().find(|(name, _)| same_name(name, key))?.1));
                found.map_or(Ok(Cell::Missing), |value| Cell::from_json(value, rest))?
            }
            (Value::Object(map), []) => match (map.get("bytes"), map.get("path")) {
                (None | Some(Value::Null), Some(path)) => Cell::from_json(path, &[])?,
                _ => {
                    let key = map.keys().next().map_or("KEY", String::as_str);
                    return Err(Fault::mismatch(format!(
                        "it is an object; add a key in `data.source`, as in `.{key}`"
                    )));
                }
            },
            (Value::Null, _) | (_, [_, ..]) => Cell::Missing,
            (Value::Bool(truth), _) => Cell::Whole(i64::from(*truth)),
            (Value::Number(number), _) => {
                number.as_i64().map_or_else(|| Cell::Real(number.as_f64().unwrap_or(f64::NAN)), Cell::Whole)
            }
            (Value::String(text), _) => Cell::Text(text.clone().into()),
        })
    }

    /// With the number or the list that its text spells.
    pub fn parsed(self) -> Result<Cell<'a>, Fault> {
        let Cell::Text(text) = &self else { return Ok(self) };
        let text = text.trim();
        if text.starts_with('[') && text.ends_with(']') {
            // pandas saves a list as Python prints it.
            let as_python = || serde_json::from_str(&text.replace('\'', "\"").replace('(', "[").replace(')', "]"));
            let list = serde_json::from_str(text)
                .or_else(|_| as_python())
                .map_err(|_| Fault::mismatch(format!("`{text:.60}` is no list; write it as JSON, as in `[1, 2.5]`")))?;
            return Cell::from_json(&list, &[]);
        }
        let truth = ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word));
        let whole = text.parse().ok().or(truth.map(|truth| truth as i64)).map(Cell::Whole);
        // `nan` and `infinity` may be classes.
        let real = || text.parse().ok().filter(|real: &f64| real.is_finite()).map(Cell::Real);
        let empty = text.is_empty().then_some(Cell::Missing);
        Ok(whole.or_else(real).or(empty).unwrap_or(self))
    }

    pub fn as_real(&self) -> Option<f64> {
        match *self {
            Cell::Whole(number) => Some(number as f64),
            Cell::Real(number) => Some(number),
            _ => None,
        }
    }

    /// What is no list, in order.
    pub fn each_leaf(&self, visit: &mut impl FnMut(&Cell) -> Result<(), Fault>) -> Result<(), Fault> {
        match self {
            Cell::List(items) => items.iter().try_for_each(|item| item.each_leaf(visit)),
            leaf => visit(leaf),
        }
    }

    pub fn shape(&self) -> Result<Vec<usize>, Fault> {
        let Cell::List(items) = self else { return Ok(Vec::new()) };
        let inner = items.first().map_or(Ok(Vec::new()), Cell::shape)?;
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
