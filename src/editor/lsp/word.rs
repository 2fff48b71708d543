//! The word that is being typed, which a completion replaces. Names may hold spaces, so punctuation delimits it.

use super::text::Text;
use crate::config::syntax::concrete::Point;
use crate::config::variables::expression::is_in_name;
use std::ops::Range;

pub struct Word {
    pub range: Range<Point>,
    /// What stands before it on its line.
    pub before: String,
    /// What stands after it on its line.
    pub after: String,
    /// It follows a `$`, or is part of a `$(…)`.
    pub is_variable: bool,
}

fn is_variable(typed: &str) -> bool {
    let in_expression = |(_, inside): (&str, &str)| inside.matches('(').count() >= inside.matches(')').count();
    typed.trim_end_matches(is_in_name).ends_with('$') || typed.rsplit_once("$(").is_some_and(in_expression)
}

/// The end of `typed` that belongs to a key, a value, or the last name in a path.
fn last_name(typed: &str) -> &str {
    let after_sign = typed.rsplit(['[', '{', ',', '"', '\'', '.', '#']).next().unwrap_or_default();
    let mut name = after_sign.rsplit(": ").next().unwrap_or_default().trim_start();
    // A dash or an anchor may still stand before it.
    while let Some((_, rest)) = name.split_once(' ').filter(|(first, _)| *first == "-" || first.starts_with('&')) {
        name = rest.trim_start();
    }
    name
}

impl Word {
    pub fn at(text: &Text, cursor: Point) -> Word {
        let typed = text.slice(&(Point { column: 0, ..cursor }..cursor));
        let rest = text.slice(&(cursor..text.line_end(cursor.line)));
        let is_variable = is_variable(typed);
        let head = if is_variable { typed.rsplit(|one| !is_in_name(one)).next() } else { Some(last_name(typed)) };
        let head = head.unwrap_or_default().trim_start();
        let tail = rest.split(|one| !is_in_name(one)).next().unwrap_or_default().trim_end();
        let before = &typed[..typed.len() - head.len()];
        Word {
            range: Point { column: before.chars().count(), ..cursor }..cursor.right(tail.chars().count()),
            before: before.to_string(),
            after: rest[tail.len()..].to_string(),
            is_variable,
        }
    }

    /// Alone on its line it can only be a key, and YAML needs the colon to see that.
    pub fn is_key_without_colon(&self) -> bool {
        let is_first = self.before.trim().is_empty() || self.before.ends_with('.');
        let is_last = self.after.trim().is_empty() || self.after.trim_start().starts_with('#');
        is_first && is_last && !self.before.contains([':', '[', '{']) && !self.before.trim_start().starts_with('-')
    }
}
