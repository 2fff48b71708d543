//! Seconds, by what they were spent on.

use indexmap::IndexMap;

/// What a moment is spent on. Steps are named by their labels.
pub enum Part<'a> {
    Fetch,
    Decode,
    /// Checking a sample's fields, before its first step.
    Intake,
    /// A step's draws, and what it does to coordinates.
    Plan(&'a str),
    /// The steps that are folded into a pass change with the draws, so it is known by its `main` one.
    Pass {
        main: &'a str,
        steps: Vec<&'a str>,
    },
    /// The function of a step of the user's.
    Own(&'a str),
    Collate,
}

#[derive(Clone, Default)]
pub struct PassTime {
    /// All that were ever folded into it, in no order.
    pub steps: Vec<String>,
    pub seconds: f64,
}

impl PassTime {
    fn add(&mut self, steps: &[impl AsRef<str>], seconds: f64) {
        self.seconds += seconds;
        for step in steps.iter().map(AsRef::as_ref) {
            if !self.steps.iter().any(|known| known == step) {
                self.steps.push(step.to_string());
            }
        }
    }
}

#[derive(Clone, Default)]
pub struct Tally {
    pub fetch: f64,
    pub decode: f64,
    pub intake: f64,
    pub plan: IndexMap<String, f64>,
    /// By their main steps.
    pub passes: IndexMap<String, PassTime>,
    pub own: IndexMap<String, f64>,
    pub collate: f64,
}

/// Unlike `IndexMap::entry`, it copies the name only the first time.
fn entry<'m, T: Default>(map: &'m mut IndexMap<String, T>, name: &str) -> &'m mut T {
    let place = map.get_index_of(name).unwrap_or_else(|| map.insert_full(name.to_string(), T::default()).0);
    &mut map[place]
}

impl Tally {
    pub(super) fn count(&mut self, part: &Part, seconds: f64) {
        match part {
            Part::Fetch => self.fetch += seconds,
            Part::Decode => self.decode += seconds,
            Part::Intake => self.intake += seconds,
            Part::Plan(step) => *entry(&mut self.plan, step) += seconds,
            Part::Pass { main, steps } => entry(&mut self.passes, main).add(steps, seconds),
            Part::Own(step) => *entry(&mut self.own, step) += seconds,
            Part::Collate => self.collate += seconds,
        }
    }

    /// Adds `other`, so many `times`.
    pub fn add(&mut self, other: &Tally, times: f64) {
        let Tally { fetch, decode, intake, plan, passes, own, collate } = other;
        self.fetch += times * fetch;
        self.decode += times * decode;
        self.intake += times * intake;
        self.collate += times * collate;
        plan.iter().for_each(|(step, seconds)| *entry(&mut self.plan, step) += times * seconds);
        own.iter().for_each(|(step, seconds)| *entry(&mut self.own, step) += times * seconds);
        passes.iter().for_each(|(main, pass)| entry(&mut self.passes, main).add(&pass.steps, times * pass.seconds));
    }
}
