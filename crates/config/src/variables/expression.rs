//! The arithmetic of `$(…)`: numbers, variables, `+ - * /`, brackets, `min` and `max`.

use crate::graph::{Outcome, Problem, limits};

/// A computed number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: f64,
    /// It comes from a variable that is whole, such as a size, so above 1 it counts pixels and is no fraction.
    pub counts: bool,
}

pub fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == ' '
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(is_in_name)
        && !text.ends_with(' ')
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    variable: &'a mut dyn FnMut(&str) -> Outcome<Number>,
}

impl Parser<'_> {
    fn take(&mut self, signs: &[char]) -> Option<char> {
        let sign = self.rest.trim_start().chars().next().filter(|next| signs.contains(next))?;
        self.rest = &self.rest.trim_start()[1..];
        Some(sign)
    }

    fn unexpected(&self) -> Problem {
        let message = match self.rest.trim() {
            "" => "this expression ends too early".to_string(),
            rest => format!("this expression cannot go on with `{rest}`"),
        };
        Problem::new(message, "use numbers, variables, `+ - * /` and brackets, as in `$(0.8 * strength)`")
    }

    /// Operands joined by signs of one precedence, from the left.
    fn chain(&mut self, signs: &[char], operand: fn(&mut Self) -> Outcome<Number>) -> Outcome<Number> {
        let mut left = operand(self)?;
        while let Some(sign) = self.take(signs) {
            let right = operand(self)?;
            let value = match sign {
                '+' => left.value + right.value,
                '-' => left.value - right.value,
                '*' => left.value * right.value,
                _ if right.value == 0.0 => {
                    return Err(Problem::new("this expression divides by 0", "change it, or the variable"));
                }
                _ => left.value / right.value,
            };
            left = Number { value, counts: left.counts || right.counts };
        }
        Ok(left)
    }

    fn sum(&mut self) -> Outcome<Number> {
        self.chain(&['+', '-'], |parser| parser.chain(&['*', '/'], Self::factor))
    }

    fn factor(&mut self) -> Outcome<Number> {
        let Some(opening) = self.take(&['(', '-', '+']) else { return self.atom() };
        self.depth += 1;
        if self.depth > limits::EXPRESSION_DEPTH {
            let message =
                format!("this expression is nested deeper than the limit of {} levels", limits::EXPRESSION_DEPTH);
            return Err(Problem::new(message, "simplify it"));
        }
        let inner = if opening == '(' { self.sum()? } else { self.factor()? };
        if opening == '(' && self.take(&[')']).is_none() {
            return Err(self.unexpected());
        }
        self.depth -= 1;
        // 0 - 0 is 0, where -0 would print as `-0.0`.
        Ok(if opening == '-' { Number { value: 0.0 - inner.value, ..inner } } else { inner })
    }

    /// The two arguments of `min` or `max`, and the bracket after them.
    fn extreme(&mut self, pick: fn(f64, f64) -> f64) -> Outcome<Number> {
        let first = self.sum()?;
        self.take(&[',']).ok_or_else(|| self.unexpected())?;
        let second = self.sum()?;
        self.take(&[')']).ok_or_else(|| self.unexpected())?;
        Ok(Number { value: pick(first.value, second.value), counts: first.counts || second.counts })
    }

    fn atom(&mut self) -> Outcome<Number> {
        self.take(&['$']);
        let text = self.rest.trim_start();
        let name = text.split(|character| !is_in_name(character)).next().unwrap_or_default().trim_end();
        if is_name(name) {
            self.rest = &text[name.len()..];
            if matches!(name, "min" | "max") && self.take(&['(']).is_some() {
                return self.extreme(if name == "min" { f64::min } else { f64::max });
            }
            return (self.variable)(name);
        }
        let is_in_number = |character: char| character.is_ascii_digit() || ".eE+-".contains(character);
        let digits = text.split(|character| !is_in_number(character)).next().unwrap_or_default();
        let longest = (1..=digits.len()).rev().find_map(|len| Some((len, digits[..len].parse().ok()?)));
        let (len, value) = longest.ok_or_else(|| self.unexpected())?;
        self.rest = &text[len..];
        Ok(Number { value, counts: false })
    }
}

/// `text` is what follows the `$`, with its brackets.
pub fn evaluate(text: &str, variable: &mut dyn FnMut(&str) -> Outcome<Number>) -> Outcome<Number> {
    if text.len() > limits::EXPRESSION_BYTES {
        let message = format!("this expression is longer than the limit of {} characters", limits::EXPRESSION_BYTES);
        return Err(Problem::new(message, "simplify it"));
    }
    let mut parser = Parser { rest: text, depth: 0, variable };
    let number = parser.factor()?;
    if !parser.rest.trim().is_empty() {
        let fix = format!("put all of it inside: `$({text})`");
        return Err(Problem::new("the arithmetic goes on after its bracket", fix));
    }
    Ok(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Result<f64, String> {
        let mut variable = |name: &str| Ok(Number { value: name.len() as f64, counts: true });
        evaluate(text, &mut variable).map(|number| number.value).map_err(|problem| problem.message)
    }

    #[test]
    fn precedence_signs_and_names() {
        let texts =
            ["(1 + 2 * 3)", "((1+2)*3)", "(8 / 4 / 2)", "(7-2-1)", "(-ab * -$abc)", "(two words/1e1)", "(2e-1-.1)"];
        assert_eq!(texts.map(value), [7.0, 9.0, 1.0, 4.0, 6.0, 0.9, 0.1].map(Ok));
    }

    #[test]
    fn mistakes_are_named() {
        let deep = format!("({}1)", "-".repeat(40));
        let long = format!("({}1)", "1+".repeat(200));
        let cases = [
            ("(1 +", "ends too early"),
            ("(2 ** 3)", "`* 3)`"),
            ("(1/(a-1))", "divides by 0"),
            ("(1) + 2", "after its bracket"),
            (&deep, "deeper"),
            (&long, "longer"),
        ];
        for (text, cause) in cases {
            assert!(value(text).unwrap_err().contains(cause), "{text}: {:?}", value(text));
        }
    }
}
