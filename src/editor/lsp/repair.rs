//! Makes half-typed YAML parse, and moves nothing in it. Diagnostics never see the result.

use crate::config::syntax::concrete::{Node, parse};

/// A text with more broken lines is not being typed; it is something else.
const MOST_REPAIRS: usize = 8;
/// How many lines of code may lie between a mistake and where the parser gives up.
const LINES_BACK: usize = 3;

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn has_code(line: &str) -> bool {
    !line.trim_start().is_empty() && !line.trim_start().starts_with('#')
}

/// Elsewhere, a quote or a bracket is just part of a word.
fn expects_value(code: &str) -> bool {
    let code = code.trim_end();
    let is_dash_or_anchor = |word: &str| word == "-" || word.starts_with('&');
    code.is_empty() || code.ends_with([':', ',', '[', '{']) || code.rsplit(' ').next().is_some_and(is_dash_or_anchor)
}

/// The line without its comment, and with its quote closed. `closers` are the brackets that are still due.
fn scan(line: &str, closers: &mut Vec<char>) -> String {
    let mut code = String::new();
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(mut character) = characters.next() {
        match character {
            '\\' if quote == Some('"') => {
                code.extend(characters.next().into_iter().flat_map(|escaped| [character, escaped]));
                continue;
            }
            _ if quote.is_some() => quote = quote.filter(|opening| *opening != character),
            '#' if code.is_empty() || code.ends_with(' ') => break,
            '"' | '\'' if expects_value(&code) => quote = Some(character),
            '[' if expects_value(&code) => closers.push(']'),
            '{' if expects_value(&code) => closers.push('}'),
            ']' | '}' => character = closers.pop().unwrap_or(character),
            _ => {}
        }
        code.push(character);
    }
    code.extend(quote);
    code
}

/// A bracket that is left open ends where the indentation returns to that of its line.
fn close_brackets(text: &str) -> Vec<String> {
    let written: Vec<&str> = text.split('\n').collect();
    let mut lines = Vec::new();
    let mut closers = Vec::new();
    let mut outer_indentation = 0;
    for (number, line) in written.iter().enumerate() {
        if closers.is_empty() {
            outer_indentation = indentation(line);
        }
        let mut code = scan(line, &mut closers);
        let continues =
            |next: &&str| indentation(next) > outer_indentation || next.trim_start().starts_with([']', '}']);
        if has_code(line) && !written[number + 1..].iter().find(|next| has_code(next)).is_some_and(continues) {
            code.extend(closers.drain(..).rev());
        }
        lines.push(code);
    }
    lines
}

/// The line where the parser gives up, or past all lines if it does not.
fn reach(lines: &[String]) -> usize {
    parse(&lines.join("\n")).map_or_else(|point| point.line, |_| usize::MAX)
}

/// Makes a key of a lone word, or else empties a line, whichever takes the parser farthest.
fn repair_one_line(lines: &mut [String], stop: usize) -> Option<()> {
    let near: Vec<usize> =
        (0..lines.len().min(stop + 1)).rev().filter(|&number| has_code(&lines[number])).take(LINES_BACK).collect();
    let as_keys = near.iter().filter(|&&number| !lines[number].contains(':'));
    let as_keys = as_keys.map(|&number| (number, format!("{}:", lines[number].trim_end())));
    let trials: Vec<(usize, String)> = as_keys.chain(near.iter().map(|&number| (number, String::new()))).collect();
    let mut farthest = stop;
    let mut best = None;
    for (number, trial) in trials {
        let written = std::mem::replace(&mut lines[number], trial);
        let reached = reach(lines);
        let trial = std::mem::replace(&mut lines[number], written);
        if reached > farthest {
            farthest = reached;
            best = Some((number, trial));
        }
    }
    best.map(|(number, trial)| lines[number] = trial)
}

/// The repaired text, and its tree.
pub fn repair(text: &str) -> Option<(String, Node)> {
    if let Ok(root) = parse(text) {
        return Some((text.to_string(), root));
    }
    let mut lines = close_brackets(text);
    for _ in 0..MOST_REPAIRS {
        let repaired = lines.join("\n");
        match parse(&repaired) {
            Ok(root) => return Some((repaired, root)),
            Err(stop) => repair_one_line(&mut lines, stop.line)?,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_typed_lines_are_finished_or_left_out() {
        let cases = [
            ("a: {b: [1, # c\nd: 2", "a: {b: [1, ]}\nd: 2"),
            ("a: [1,\n  2,\nd: 2", "a: [1,\n  2,]\nd: 2"),
            ("a: {b: [1, 2}\nd: it's", "a: {b: [1, 2]}\nd: it's"),
            ("a: [\"b]\\\nd: 2", "a: [\"b]\"]\nd: 2"),
            ("a:\n  b: 1\n  c\nd: 2", "a:\n  b: 1\n  c:\nd: 2"),
            ("a:\n  c\n  b: 1", "a:\n  c:\n  b: 1"),
            ("a:\n- *b\n- c", "a:\n\n- c"),
        ];
        for (typed, repaired) in cases {
            assert_eq!(repair(typed).map(|(text, _)| text).as_deref(), Some(repaired), "{typed}");
        }
    }
}
