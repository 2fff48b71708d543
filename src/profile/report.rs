//! A trial as a table, the slowest part first.

use super::trial::Trial;
use crate::graph::counted;
use crate::loader::timings::{PassTiming, Timings};

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Fetch,
    Decode,
    /// With the step that takes most of it, if one does.
    Plan(Option<&'a str>),
    Pass(&'a PassTiming),
    Collate,
}

/// Each with its seconds, the slowest first.
pub fn parts(timings: &Timings) -> Vec<(Part<'_>, f64)> {
    let most_planned = timings.plan_by_step.first().filter(|(_, seconds)| **seconds > timings.plan / 2.0);
    let mut parts = vec![
        (Part::Fetch, timings.fetch),
        (Part::Decode, timings.decode),
        (Part::Plan(most_planned.map(|(step, _)| step.as_str())), timings.plan),
        (Part::Collate, timings.collate),
    ];
    parts.extend(timings.passes.iter().map(|pass| (Part::Pass(pass), pass.seconds)));
    parts.retain(|(_, seconds)| *seconds > 0.0);
    parts.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    parts
}

fn name(part: Part) -> String {
    match part {
        Part::Fetch => "fetch".to_string(),
        Part::Decode => "decode".to_string(),
        Part::Plan(None) => "plan".to_string(),
        Part::Plan(Some(step)) => format!("plan, mostly for {step}"),
        Part::Pass(pass) if pass.own => format!("your step: {}", pass.steps.concat()),
        Part::Pass(pass) if pass.steps.is_empty() => "pass: copy or convert".to_string(),
        Part::Pass(pass) => format!("pass: {}", pass.steps.join(" + ")),
        Part::Collate => "collate".to_string(),
    }
}

/// Three digits, in the unit that suits them.
fn duration(seconds: f64) -> String {
    let units = [(1.0, "s "), (1e-3, "ms")];
    let (unit, symbol) = units.into_iter().find(|(unit, _)| seconds >= *unit).unwrap_or((1e-6, "µs"));
    let number = seconds / unit;
    let decimals = usize::from(number < 100.0) + usize::from(number < 10.0);
    format!("{number:.decimals$} {symbol}")
}

pub fn table(trial: &Trial) -> String {
    let Trial { timings, elapsed, .. } = trial;
    let samples = timings.samples as f64;
    let row = |(part, seconds): (Part, f64)| {
        format!("{:>3.0}%  {:>8}  {}\n", 100.0 * seconds / timings.total(), duration(seconds / samples), name(part))
    };
    let rows: String = parts(timings).into_iter().map(row).collect();
    let rate = samples / elapsed;
    let decimals = if rate < 10.0 { 2 } else { 0 };
    format!(
        "{rows}100%  {:>8}  in all, for one sample on one thread\n\n{} in {elapsed:.1} s: {rate:.decimals$} a second, on {}.",
        duration(timings.total() / samples),
        counted(timings.samples, "sample"),
        counted(trial.threads, "thread"),
    )
}
