//! `variables`: named values, which may change by epoch or by batch, and their use.

pub mod buckets;
pub mod choices;
pub mod expression;

use crate::graph::{Outcome, Problem, limits};
use crate::schema::spelling::is_same_name;
use crate::syntax::tree::{Entry, Item, Placed, Span, Tree, wrong};
use crate::syntax::yaml::inline;
use choices::Choices;
use expression::{Number, evaluate, is_name};
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;

/// Where variables may be used. Only `steps` takes those that change.
pub const SECTIONS: [&str; 3] = ["steps", "data", "outputs"];
const BY_EPOCH: &str = "by epoch";
const BY_ASPECT: &str = "by aspect";
const BY_BATCH: &str = "by batch";
const BETWEEN: &str = "between";

/// The schema of one variable.
pub fn schema() -> Json {
    json!({
        "type": ["number", "string", "boolean", "array", "object"],
        "properties": {
            BY_EPOCH: {
                "description": "A schedule, as in `{0: 160, 30: 224}`: each value holds from its epoch on, and the last for ever.",
                "type": ["object", "null"],
            },
            BY_ASPECT: buckets::schema(),
            BY_BATCH: {
                "description": "One of these values is drawn for each batch, the same on all ranks.",
                "type": ["array", "null"],
                "minItems": 1,
            },
            BETWEEN: {
                "description": "What a schedule does between two of its epochs.",
                "type": ["string", "null"],
                "enum": ["constant", "linear", null],
                "default": "constant",
            },
        },
    })
}

/// Whether the text asks for a variable or an expression. OmegaConf's `${…}` does not.
pub fn is_reference(text: &str) -> bool {
    text.starts_with('$') && !text.starts_with("${")
}

/// Whether a variable that is written so has one value for ever.
pub fn is_plain(written: &Json) -> bool {
    [BY_EPOCH, BY_ASPECT, BY_BATCH].iter().all(|key| written[key].is_null())
}

struct Variable {
    name: String,
    span: Span,
    /// From epoch 0, rising.
    values: Vec<(u64, Tree)>,
    is_linear: bool,
    /// Under `by aspect` and `by batch`, what a batch may get. One of them stands in `values`.
    options: Vec<Tree>,
    /// Under `by aspect`, the same as numbers.
    shapes: Vec<[usize; 2]>,
    is_used: bool,
}

/// `share` of the way from one value to another of the same form.
fn between(from: &Tree, to: &Tree, share: f64) -> Placed<Tree> {
    let item = match (&from.item, &to.item, from.number().zip(to.number())) {
        (.., Some((low, high))) => {
            let counts = matches!((&from.item, &to.item), (Item::Integer(_), Item::Integer(_)));
            Item::Computed(Number { value: low + (high - low) * share, counts })
        }
        (Item::List(from), Item::List(to), _) if from.len() == to.len() => {
            Item::List(from.iter().zip(to).map(|(from, to)| between(from, to, share)).collect::<Placed<_>>()?)
        }
        _ => {
            let message = "there is no line from the value before to this one";
            return wrong(to.span, message, "give numbers, or lists of equally many");
        }
    };
    Ok(Tree { item, span: to.span })
}

impl Variable {
    fn read(Entry { key: name, span, value }: &Entry) -> Placed<Variable> {
        if !is_name(name) {
            let message = format!("`{name}` cannot name a variable");
            return wrong(*span, message, "use letters, digits, spaces and `_`, from a letter");
        }
        if let Some(inner) = value.find(&|tree| tree.text().is_some_and(is_reference)) {
            let message = "a variable cannot use another";
            return wrong(inner.span, message, "write the arithmetic in `steps`, where it is used");
        }
        let values = vec![(0, value.clone())];
        let mut variable = Variable {
            name: name.clone(),
            span: *span,
            values,
            is_linear: false,
            options: Vec::new(),
            shapes: Vec::new(),
            is_used: false,
        };
        let given = |key| value.entries().iter().find(|entry| is_same_name(&entry.key, key) && !entry.value.is_null());
        if let Some(way) = given(BY_ASPECT).or(given(BY_BATCH)) {
            return variable.with_options(way, value);
        }
        let misspelt = |entry: &&Entry| entry.key.starts_with("by ") && entry.key != BY_EPOCH && !entry.value.is_null();
        if let Some(Entry { key, span, .. }) = value.entries().iter().find(misspelt) {
            let message = format!("a variable cannot change `{key}`");
            return Err((*span, Problem::unknown(message, key, [BY_EPOCH, BY_ASPECT, BY_BATCH])));
        }
        let Some(schedule) = given(BY_EPOCH) else {
            let looks_like_one = |entry: &&Entry| entry.key == BETWEEN || entry.key.parse::<u64>().is_ok();
            return value.entries().iter().find(looks_like_one).map_or(Ok(variable), |entry| {
                wrong(entry.span, "a schedule needs `by epoch`", "write it as `{by epoch: {0: 160, 30: 224}}`")
            });
        };
        let is_other = |entry: &&Entry| entry.key != schedule.key && entry.key != BETWEEN && !entry.value.is_null();
        if let Some(other) = value.entries().iter().find(is_other) {
            let message = format!("unknown key `{}` in a schedule", other.key);
            return Err((other.span, Problem::unknown(message, &other.key, [BY_EPOCH, BETWEEN])));
        }
        let knot = |Entry { key, span, value }: &Entry| match key.parse() {
            Ok(epoch) => Ok((epoch, value.clone())),
            Err(_) => wrong(*span, format!("`{key}` is no epoch"), "give whole numbers, from 0"),
        };
        variable.values =
            schedule.value.entries().iter().filter(|entry| !entry.value.is_null()).map(knot).collect::<Placed<_>>()?;
        variable.values.sort_by_key(|(epoch, _)| *epoch);
        if variable.values.first().is_none_or(|(epoch, _)| *epoch > 0) {
            return wrong(schedule.span, format!("`{name}` has no value at epoch 0"), "start the schedule there");
        }
        variable.is_linear = value.get(BETWEEN).and_then(Tree::text) == Some("linear");
        if variable.is_linear {
            variable.values.windows(2).try_for_each(|pair| between(&pair[0].1, &pair[1].1, 0.0).map(drop))?;
        }
        Ok(variable)
    }

    /// `way` is the entry `by aspect` or `by batch` of `value`.
    fn with_options(mut self, way: &Entry, value: &Tree) -> Placed<Variable> {
        if let Some(other) = value.entries().iter().find(|entry| entry.key != way.key && !entry.value.is_null()) {
            let message = format!("`{}` cannot stand beside `{}`", other.key, way.key);
            return wrong(other.span, message, "remove one, or set it to null if it is inherited");
        }
        self.options = way.value.items().to_vec();
        if is_same_name(&way.key, BY_ASPECT) {
            self.shapes = buckets::shapes(&way.value)?;
        }
        if self.options.is_empty() {
            let span = way.value.span;
            let side = |side: usize| Tree { item: Item::Integer(side as i128), span };
            self.options =
                self.shapes.iter().map(|shape| Tree { item: Item::List(shape.map(side).into()), span }).collect();
        }
        let Some(first) = self.options.first() else {
            return wrong(way.span, "there is no value to draw", "list some, as in `by batch: [480, 512, 544]`");
        };
        self.values = vec![(0, first.clone())];
        Ok(self)
    }

    fn at(&self, epoch: u64) -> Placed<Tree> {
        let place = self.values.partition_point(|(from, _)| *from <= epoch) - 1;
        let (from, value) = &self.values[place];
        match self.values.get(place + 1).filter(|_| self.is_linear && epoch > *from) {
            Some((to, next)) => between(value, next, (epoch - from) as f64 / (to - from) as f64),
            None if self.is_linear => between(value, value, 0.0),
            None => Ok(value.clone()),
        }
    }

    /// The epochs in which its value may be new.
    fn changes(&self) -> impl Iterator<Item = u64> {
        let moves = |pair: &&[(u64, Tree)]| self.is_linear && pair[0].1.to_json() != pair[1].1.to_json();
        let ramps = self.values.windows(2).filter(moves).flat_map(|pair| pair[0].0..pair[1].0);
        self.values.iter().map(|(epoch, _)| *epoch).chain(ramps)
    }
}

#[derive(Default)]
pub struct Variables {
    all: Vec<Variable>,
    /// Of the values that have been filled in for this epoch.
    size: usize,
}

impl Variables {
    pub fn read(section: &Tree) -> Placed<Variables> {
        let given = section.entries().iter().filter(|entry| !entry.value.is_null());
        let all: Vec<Variable> = given.map(Variable::read).collect::<Placed<_>>()?;
        if let Some(second) = all.iter().filter(|variable| !variable.shapes.is_empty()).nth(1) {
            return wrong(second.span, "a sample has one bucket, and this is a second `by aspect`", "keep only one");
        }
        Ok(Variables { all, size: 0 })
    }

    /// The used ones that change from batch to batch, in the order of the digits of [`Choices`].
    fn by_batch(&mut self) -> Vec<&mut Variable> {
        let mut used: Vec<_> = self.all.iter_mut().filter(|one| one.is_used && !one.options.is_empty()).collect();
        used.sort_by_key(|variable| variable.shapes.is_empty());
        used
    }

    /// Call it once the steps have been filled in.
    pub fn choices(&mut self) -> Choices {
        let mut choices = Choices::default();
        for Variable { name, options, shapes, .. } in self.by_batch() {
            let way = if shapes.is_empty() { BY_BATCH } else { BY_ASPECT };
            let values = inline(&options.iter().map(Tree::to_json).collect());
            choices.descriptions.push(format!("`{name}` {way}: {values}"));
            choices.counts.extend(shapes.is_empty().then_some(options.len()));
            choices.shapes.extend(shapes.iter());
        }
        choices
    }

    /// Gives them the values of that combination.
    pub fn choose(&mut self, mut combination: usize) {
        for Variable { values, options, .. } in self.by_batch() {
            *values = vec![(0, options[combination % options.len()].clone())];
            combination /= options.len();
        }
    }

    /// For the end of a message: ", at epoch 3, where `size` is 96".
    pub fn circumstances(&mut self, epoch: u64) -> String {
        let has_schedule = self.all.iter().any(|variable| variable.values.len() > 1);
        let when = if has_schedule { format!(", at epoch {epoch}") } else { String::new() };
        let chosen = |one: &mut Variable| format!(", where `{}` is {}", one.name, inline(&one.values[0].1.to_json()));
        when + &self.by_batch().into_iter().map(chosen).collect::<String>()
    }

    fn value(&mut self, name: &str, epoch: u64) -> Outcome<Tree> {
        let Some(variable) = self.all.iter_mut().find(|variable| variable.name == name) else {
            let message = format!("there is no variable `{name}`");
            return Err(match self.all.iter().map(|variable| variable.name.as_str()) {
                _ if !is_name(name) => Problem::new(message, format!("put arithmetic in brackets: `$({name})`")),
                known if known.len() > 0 => Problem::unknown(message, name, known),
                _ => Problem::new(message, "add it to `variables`"),
            });
        };
        variable.is_used = true;
        variable.at(epoch).map_err(|(_, problem)| problem)
    }

    fn computed(&mut self, expression: &str, epoch: u64) -> Outcome<Number> {
        evaluate(expression, &mut |name| match self.value(name, epoch)?.item {
            Item::Computed(number) => Ok(number),
            Item::Integer(value) => Ok(Number { value: value as f64, counts: true }),
            Item::Float(value) => Ok(Number { value, counts: false }),
            _ => Err(Problem::new(
                format!("`{name}` is no number, so there is no arithmetic on it"),
                format!("use it as it is: `${name}`"),
            )),
        })
    }

    /// `steps` as they are in this epoch. A variable's value keeps its own place, so errors point at it.
    pub fn filled_in(&mut self, steps: &Tree, epoch: u64) -> Placed<Tree> {
        let mut steps = steps.clone();
        self.size = 0;
        self.fill(&mut steps, epoch).map(|()| steps)
    }

    /// `data` or `outputs`, which are the same in every epoch. Call it before any step is filled in.
    pub fn filled_in_once(&mut self, section: &Tree) -> Placed<Tree> {
        let filled = self.filled_in(section, 0)?;
        let changes = |variable: &Variable| variable.values.len() > 1 || !variable.options.is_empty();
        match self.all.iter().find(|variable| variable.is_used && changes(variable)) {
            Some(Variable { name, span, options, .. }) if !options.is_empty() => {
                wrong(*span, format!("`{name}` changes by batch, and only `steps` may use it"), "give it a plain value")
            }
            Some(Variable { name, span, .. }) => {
                wrong(*span, format!("`{name}` has a schedule, and only `steps` may use one"), "give it a plain value")
            }
            None => Ok(filled),
        }
    }

    fn fill(&mut self, tree: &mut Tree, epoch: u64) -> Placed {
        let span = tree.span;
        match &mut tree.item {
            Item::List(items) => return items.iter_mut().try_for_each(|item| self.fill(item, epoch)),
            Item::Map(entries) => return entries.iter_mut().try_for_each(|entry| self.fill(&mut entry.value, epoch)),
            Item::Text(text) if text.starts_with("$(") => {
                tree.item = Item::Computed(self.computed(&text[1..], epoch).map_err(|problem| (span, problem))?)
            }
            Item::Text(text) if is_reference(text) => {
                *tree = self.value(&text[1..], epoch).map_err(|problem| (span, problem))?
            }
            _ => return Ok(()),
        }
        self.size += tree.size();
        if self.size > limits::CONFIG_VALUES {
            let message =
                format!("with variables filled in, this is past the limit of {} values", limits::CONFIG_VALUES);
            return wrong(span, message, "use smaller variables");
        }
        Ok(())
    }

    /// The epochs after 0 in which a variable that was used may change.
    pub fn changes(&self) -> Placed<BTreeSet<u64>> {
        let mut epochs = BTreeSet::new();
        for variable in self.all.iter().filter(|variable| variable.is_used) {
            epochs.extend(variable.changes().filter(|&epoch| epoch > 0).take(2 * limits::SCHEDULED_EPOCHS));
            if epochs.len() > limits::SCHEDULED_EPOCHS {
                let message =
                    format!("the schedules change in more than the limit of {} epochs", limits::SCHEDULED_EPOCHS);
                return wrong(variable.span, message, "use a shorter line, or a few constant values");
            }
        }
        Ok(epochs)
    }

    pub fn unused(&self) -> impl Iterator<Item = (Span, Problem)> {
        self.all.iter().filter(|variable| !variable.is_used).map(|Variable { name, span, .. }| {
            let fix = format!("write `${name}` in `steps`, `data` or `outputs`, or remove it");
            (*span, Problem::new(format!("nothing uses the variable `{name}`"), fix).warning())
        })
    }
}
