//! Holds a tree to the schema, respelling as it goes.
//!
//! A general validator would do for the verdict, but it cannot respell or suggest a fix. A test holds this one
//! to the verdicts of the `jsonschema` crate.

use super::expected::{choices, describe, expectation, has_type, is_free_text};
use super::hints;
use super::spelling::{how_to_write, read_as_value, usual};
use super::{WHOLE, keys_of, list, types_of};
use crate::diagnostic::Report;
use crate::graph::problem::{Edit, Key, nearest};
use crate::graph::{KeyPath, Problem, counted};
use crate::syntax::tree::{Entry, Item, Span, Tree};
use crate::variables::expression::Number;
use crate::variables::{SECTIONS, is_reference};
use serde_json::Value as Json;

pub struct Validator<'a> {
    report: &'a mut Report,
    /// Another layer may still supply required keys.
    partial: bool,
    /// The schema of a step.
    step: &'a Json,
    /// A value in `steps`, `data` or `outputs` may still be a variable.
    pub allows_variables: bool,
    /// How the nearest key around rounds a computed number.
    rounding: Option<String>,
    path: KeyPath,
    /// Steps with errors, which now stand as empty sequences.
    pub broken: Vec<KeyPath>,
}

const OWN_STEP: &str = " (a step of your own is given by `steps=[…]`, `--steps FILE.py` or `Builder::step`)";
const ORIGINAL_STEP: &str = "it calls a transform that only the converted pipeline holds, so load this config \
    on top of that, in Python: `augspec.load([pipeline, CONFIG])`";

impl<'a> Validator<'a> {
    pub fn new(report: &'a mut Report, step: &'a Json, partial: bool) -> Validator<'a> {
        Validator {
            report,
            partial,
            step,
            allows_variables: false,
            rounding: None,
            path: KeyPath::default(),
            broken: Vec::new(),
        }
    }

    /// Wrong entries are reported and taken out, so that the rest can still be checked.
    pub fn check_config(&mut self, tree: &mut Tree) -> bool {
        let span = tree.span;
        self.value(tree, &WHOLE, span)
    }

    fn error(&mut self, span: Span, message: impl Into<String>, fix: impl Into<String>) -> bool {
        self.refuse(span, Problem::new(message, fix))
    }

    fn refuse(&mut self, span: Span, problem: Problem) -> bool {
        self.report.add("structure", span, problem);
        false
    }

    /// The nearest key, for messages.
    fn subject(&self) -> String {
        let name = self.path.0.iter().rev().find_map(|key| if let Key::Name(name) = key { Some(name) } else { None });
        name.map_or("a config".to_string(), |name| format!("`{name}`"))
    }

    /// The operator whose keys are being checked, if the walk stands right there.
    fn operator(&self) -> Option<&str> {
        if let [.., Key::Index(_), Key::Name(name)] = &self.path.0[..] { Some(name) } else { None }
    }

    fn inside(&mut self, key: Key, tree: &mut Tree, schema: &Json, owner: Span) -> bool {
        let outer = self.rounding.clone();
        if matches!(key, Key::Name(_)) {
            self.rounding = schema["rounding"].as_str().map(str::to_string);
        }
        self.path.0.push(key);
        let valid = self.value(tree, schema, owner);
        self.rounding = outer;
        self.path.0.pop();
        valid
    }

    /// `owner` is the span of the value's key.
    fn value(&mut self, tree: &mut Tree, schema: &Json, owner: Span) -> bool {
        if let Item::Computed(number) = tree.item {
            tree.item = self.rounded(number, schema);
        }
        let takes_variables = matches!(self.path.0.first(), Some(Key::Name(key)) if SECTIONS.contains(&key.as_str()));
        if takes_variables && tree.text().is_some_and(is_reference) {
            let text = tree.text().unwrap_or_default();
            if text.starts_with("$(") && text.matches('(').count() > text.matches(')').count() {
                let fix = "close each; inside `{…}` or `[…]`, put an expression that has a comma in quotes";
                self.report.error("type", tree.span, "this expression leaves a bracket open", fix);
                return false;
            } else if self.allows_variables {
                return true;
            } else if !is_free_text(schema) {
                let fix = "add `variables` at the top of the config, and the variable in it";
                let message = format!("{} is read only in a config that has `variables`", describe(tree));
                self.report.error("type", tree.span, message, fix);
                return false;
            }
        }
        if schema.get("$ref").is_some() {
            return self.step(tree);
        }
        if schema.get("type").is_none() {
            return true;
        }
        self.respell(tree, schema);
        if !types_of(schema).iter().any(|kind| has_type(&tree.item, kind)) {
            let bare = self.operator().and_then(|operator| hints::for_bare_value(operator, schema, tree));
            let takes_no_number = !types_of(schema).contains(&"number");
            let text = tree.text().filter(|text| !(text.ends_with('%') && takes_no_number));
            let fix = bare.or_else(|| text.and_then(how_to_write)).unwrap_or(format!("give {}", expectation(schema)));
            let span = if tree.is_null() { owner } else { tree.span };
            return self.error(span, format!("{} cannot take {}", self.subject(), describe(tree)), fix);
        }
        match &tree.item {
            Item::Null => true,
            Item::List(_) => self.list(tree, schema),
            Item::Map(_) => self.mapping(tree, schema, owner),
            Item::Integer(_) | Item::Float(_) | Item::Computed(_) => self.number(tree, schema),
            Item::Bool(_) | Item::Text(_) => self.word(tree, schema),
        }
    }

    /// A computed number is rounded where a whole one is meant.
    fn rounded(&self, Number { value, counts }: Number, schema: &Json) -> Item {
        match self.rounding.as_deref() {
            _ if !value.is_finite() => Item::Float(value),
            Some("odd") => Item::Integer(2 * (value / 2.0).floor() as i128 + 1),
            Some("whole") => Item::Integer(value.round() as i128),
            Some(_) if counts && value > 1.0 => Item::Integer(value.round() as i128),
            _ if types_of(schema).contains(&"integer") => Item::Integer(value.round() as i128),
            _ => Item::Float(value),
        }
    }

    fn respell(&mut self, tree: &mut Tree, schema: &Json) {
        let types = types_of(schema);
        if let Item::Text(text) = &tree.item {
            let known = choices(schema, &tree.item).map(|values| values.iter().filter_map(Json::as_str));

            let fits = |(item, _): &(Item, String)| {
                types.iter().any(|kind| has_type(item, kind) || (*kind == "integer" && has_type(item, "number")))
            };
            let reading = match known.and_then(|known| usual(text, known)) {
                Some(name) => (name != text).then(|| (Item::Text(name.to_string()), name.to_string())),
                None => read_as_value(text).filter(|_| !is_free_text(schema)).filter(fits),
            };
            if let Some((item, spelling)) = reading {
                let written = if *text == spelling { format!("\"{text}\"") } else { text.clone() };
                self.report.respelled(tree.span, &written, &spelling, Edit::Replace(spelling.clone()));
                tree.item = item;
            }
        }
        if let Item::Float(float) = tree.item
            && float.fract() == 0.0
            && types.contains(&"integer")
        {
            tree.item = Item::Integer(float as i128);
        }
    }

    fn number(&mut self, tree: &Tree, schema: &Json) -> bool {
        let number = tree.number().unwrap_or_default();
        // Pixels are float32, so nothing larger has a meaning.
        if !(number as f32).is_finite() {
            let message = format!("{} is not a finite number", self.subject());
            // The schema does not know this limit.
            self.report.error("type", tree.span, message, "give one that float32 holds");
            return false;
        }
        type Holds = fn(f64, f64) -> bool;
        let bounds: [(_, _, Holds); 3] = [
            ("minimum", "at least", |a, b| a >= b),
            ("exclusiveMinimum", "more than", |a, b| a > b),
            ("maximum", "at most", |a, b| a <= b),
        ];
        for (keyword, words, holds) in bounds {
            if schema[keyword].as_f64().is_some_and(|bound| !holds(number, bound)) {
                let message = format!("{} is past the limit for {}", describe(tree), self.subject());
                return self.error(tree.span, message, format!("give {words} {}", schema[keyword]));
            }
        }
        true
    }

    fn word(&mut self, tree: &Tree, schema: &Json) -> bool {
        let text = tree.text().unwrap_or_default();
        let value = tree.to_json();
        let wrong_form = schema["pattern"]
            .as_str()
            .is_some_and(|pattern| !regex_lite::Regex::new(pattern).is_ok_and(|form| form.is_match(text)));
        let message =
            || format!("{} cannot be `{}`", self.subject(), tree.text().map_or(value.to_string(), str::to_string));
        let problem = match choices(schema, &tree.item) {
            Some(values) if values.contains(&value) => return true,
            Some(values) if value.is_string() && values.len() > 1 => {
                Problem::unknown(message(), text, values.iter().filter_map(Json::as_str))
            }
            None if !(wrong_form || (value == "" && schema["minLength"].is_u64())) => return true,
            _ => Problem::new(message(), format!("give {}", expectation(schema))),
        };
        self.refuse(tree.span, problem)
    }

    fn list(&mut self, tree: &mut Tree, schema: &Json) -> bool {
        let Item::List(items) = &mut tree.item else { return true };
        let len = items.len() as u64;
        let fewest = schema["minItems"].as_u64().unwrap_or(0);
        let most = schema["maxItems"].as_u64().unwrap_or(u64::MAX);
        // A list replaces the one before it, so it is whole in every layer.
        let partial = std::mem::replace(&mut self.partial, false);
        let mut valid = true;
        for (i, item) in items.iter_mut().enumerate() {
            let span = item.span;
            valid &= self.inside(Key::Index(i), item, &schema["items"], span);
        }
        self.partial = partial;
        if valid && !(fewest..=most).contains(&len) {
            let touching = |pair: &[Tree]| pair[0].span.column + pair[0].span.width + 1 == pair[1].span.column;
            let wanted = if fewest == most {
                format!("give {most}")
            } else if len < fewest {
                format!("give at least {fewest}")
            } else {
                format!("give at most {most}")
            };
            let hint = if items.windows(2).any(touching) { "; decimals have a point, as in `0.5`" } else { "" };
            let message = format!("{} has {}", self.subject(), counted(len as usize, "value"));
            return self.error(tree.span, message, wanted + hint);
        }
        valid
    }

    /// The schema of the entry's value, once its key is respelled.
    fn key<'s>(&mut self, entry: &mut Entry, schema: &'s Json, noun: &str, before: Option<&Entry>) -> Option<&'s Json> {
        if schema["additionalProperties"] != false {
            return Some(schema["properties"].get(&entry.key).unwrap_or(&schema["additionalProperties"]));
        }
        if let Some(name) = usual(&entry.key, keys_of(schema)) {
            if name != entry.key {
                self.report.respelled(entry.span, &entry.key, name, Edit::rename(&entry.key, name));
                entry.key = name.to_string();
            }
            return Some(&schema["properties"][name]);
        }
        // Inside braces, the comma of `0,5` or `(1, 2)` starts a new key.
        let looks_like_number = entry.key.starts_with(|first: char| first.is_ascii_digit() || first == '-');
        let cut_short = before.map(|before| &before.value).filter(|_| looks_like_number && entry.value.is_null());
        if let Some(whole) = cut_short.and_then(Tree::number) {
            let fix = format!("write a decimal point, `{whole}.{}`, or a list in square brackets", entry.key);
            self.error(entry.span, "the comma before this ends the value", fix);
        } else if cut_short.and_then(Tree::text).is_none() {
            self.unknown_key(entry, schema, noun);
        } else if self.report.errors == 0 {
            // Otherwise the text before has been refused, which tells more.
            self.error(entry.span, "the comma before this ends the value", "put the whole value in quotes");
        }
        None
    }

    fn unknown_key(&mut self, Entry { key, span, .. }: &Entry, schema: &Json, noun: &str) {
        let is_operator = noun == "operator";
        let is_original = is_operator && key.starts_with("original ");
        let foreign = match is_operator {
            true => hints::for_operator(key),
            false => self.operator().and_then(|operator| hints::for_key(operator, schema, key)),
        };
        let is_nested = !is_operator && !self.path.0.is_empty();
        let place = if is_nested { format!(" in {}", self.subject()) } else { String::new() };
        let message = format!("unknown {noun} `{key}`{place}");
        let mut problem = if let Some((key, value)) = key.split_once(':') {
            let spaced = format!("{key}: {value}");
            Problem::new(message, format!("put a space after the colon: `{spaced}`")).with_edit(Edit::Replace(spaced))
        } else if is_original {
            Problem::new(message, ORIGINAL_STEP)
        } else if let Some((name, fix)) = foreign {
            Problem::new(message, fix).with_edit(Edit::rename(key, name))
        } else if is_operator && nearest(key, keys_of(schema)).is_none() {
            Problem::new(message, "`augspec ops` lists them")
        } else {
            Problem::unknown(message, key, keys_of(schema))
        };
        if is_operator && !is_original {
            problem.fix += OWN_STEP;
        }
        self.refuse(*span, problem);
    }

    fn mapping(&mut self, tree: &mut Tree, schema: &Json, owner: Span) -> bool {
        let Item::Map(entries) = &mut tree.item else { return true };
        let mut schema = schema;
        if list(&schema["allOf"]).iter().any(|case| case["if"]["type"] == "object") {
            let Some(tag) = entries.iter_mut().find(|entry| usual(&entry.key, keys_of(schema)).is_some()) else {
                let message = format!("{} has no `name`", self.subject());
                let fix = format!("add one of {}", expectation(&schema["properties"]["name"]));
                return self.error(owner, message, fix);
            };
            if !self.inside(Key::Name("name".into()), &mut tag.value, &schema["properties"]["name"], tag.span) {
                return false;
            } else if tag.value.text().is_some_and(is_reference) {
                return true;
            }
            let tag = tag.value.to_json();
            schema = list(&schema["allOf"])
                .iter()
                .find(|case| case["if"]["properties"]["name"]["const"] == tag)
                .map_or(schema, |case| &case["then"]);
        }
        let mut good = Vec::new();
        let mut seen = std::collections::HashSet::new();
        let mut has_unknown_key = false;
        for i in 0..entries.len() {
            let (earlier, [entry, ..]) = entries.split_at_mut(i) else { break };
            let inner = self.key(entry, schema, "key", earlier.last());
            has_unknown_key |= inner.is_none();
            good.push(inner.is_some_and(|inner| {
                if !seen.insert(entry.key.clone()) {
                    let message = format!("duplicate key `{}`, in two spellings", entry.key);
                    return self.error(entry.span, message, "keep one of the two");
                }
                let is_unset = self.partial && entry.value.is_null();
                is_unset || self.inside(Key::Name(entry.key.clone()), &mut entry.value, inner, entry.span)
            }));
        }
        let mut valid = !good.contains(&false);
        // An unknown key is most likely the missing one, and has been reported.
        for key in list(&schema["required"]).iter().filter_map(Json::as_str).filter(|key| !seen.contains(*key)) {
            if !self.partial && !has_unknown_key {
                let fix = format!("add it: {}", expectation(&schema["properties"][key]));
                valid = self.error(owner, format!("{} needs `{key}`", self.subject()), fix);
            }
        }
        let mut good = good.into_iter();
        entries.retain(|_| good.next().unwrap_or(true));
        valid
    }

    /// A wrong step is replaced, and does not spoil the list that it is in.
    fn step(&mut self, tree: &mut Tree) -> bool {
        let schema = self.step;
        let span = tree.span;
        if let Item::Text(name) = &tree.item {
            *tree = Tree::empty_map(span).under(name);
        }
        let valid = match &mut tree.item {
            Item::Map(entries) if entries.len() == 1 => {
                let step = &mut entries[0];
                if step.value.is_null() {
                    step.value = Tree::empty_map(step.span);
                }
                self.key(step, schema, "operator", None)
                    .is_some_and(|keys| self.inside(Key::Name(step.key.clone()), &mut step.value, keys, step.span))
            }
            Item::Map(entries) if entries.len() > 1 => {
                let first = &entries[0].key;
                let second = &entries[1];
                let fix = format!(
                    "indent `{}` further to make it a key of `{first}`, or put `- ` before it to start a step",
                    second.key
                );
                self.error(second.span, "a step has one operator", fix)
            }
            _ => self.error(
                span,
                format!("a step cannot be {}", describe(tree)),
                "write an operator's name, as in `- horizontal flip`",
            ),
        };
        if !valid {
            self.broken.push(self.path.clone());
            *tree = Tree { item: Item::List(Vec::new()), span }.under("steps").under("sequence");
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keywords that the validator reads, or that need no check.
    const KNOWN: &str = "$ref type enum pattern minLength minimum exclusiveMinimum maximum items minItems maxItems \
        properties additionalProperties required allOf definitions default description markdownEnumDescriptions examples rounding";

    fn unknown_keywords(schema: &Json, path: &str, found: &mut Vec<String>) {
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let path = format!("{path}/{keyword}");
            match keyword.as_str() {
                "properties" | "definitions" => value
                    .as_object()
                    .into_iter()
                    .flatten()
                    .for_each(|(key, inner)| unknown_keywords(inner, &format!("{path}/{key}"), found)),
                "items" | "additionalProperties" => unknown_keywords(value, &path, found),
                // Only a case for one type or one tag is understood, and it has no `else`.
                "allOf" => list(value).iter().for_each(|case| {
                    match (case.as_object().map(|case| case.len()), case["if"]["type"].as_str()) {
                        (Some(2), Some(_)) => unknown_keywords(&case["then"], &path, found),
                        _ => found.push(path.clone()),
                    }
                }),
                // `step` checks these by itself.
                "minProperties" | "maxProperties" if path.starts_with("/definitions/step/m") => {}
                "minLength" if *value != 1 => found.push(path),
                _ if !KNOWN.split(' ').any(|known| known == keyword) => found.push(path),
                _ => {}
            }
        }
    }

    #[test]
    fn the_schema_has_no_keyword_that_is_ignored() {
        let mut found = Vec::new();
        let mut with_another = WHOLE.clone();
        with_another["properties"]["keep"]["uniqueItems"] = true.into();
        unknown_keywords(&with_another, "", &mut found);
        assert_eq!(found, ["/properties/keep/uniqueItems"], "teach the validator the others");
    }
}
