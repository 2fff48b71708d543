//! `weights`: each sample's chance in an epoch that is drawn with replacement.

use crate::array::Fault;
use crate::config::OnError;
use crate::engine::DataError;
use crate::graph::{Rng, counted};
use crate::loader::selection::column;
use crate::pipeline::Pipeline;
use crate::sources::SampleSource;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

/// Running sums.
pub struct Weights(Vec<f64>);

impl Weights {
    pub fn new(mut weights: Vec<f64>) -> Result<Weights, Fault> {
        let mut sum = 0.0;
        for (position, weight) in weights.iter_mut().enumerate() {
            sum += *weight;
            if *weight < 0.0 || !sum.is_finite() {
                return Err(Fault::mismatch(format!(
                    "sample {position} has the weight {weight}; give each a finite number, 0 or more"
                )));
            }
            *weight = sum;
        }
        if sum == 0.0 {
            return Err(Fault::mismatch("every weight is 0; give some samples more, or remove `data.weights`"));
        }
        Ok(Weights(weights))
    }

    /// Each class weighs the same. A sample without one is never drawn.
    pub fn balanced(labels: &[Option<i64>]) -> Result<Weights, Fault> {
        let mut sizes = FxHashMap::<i64, f64>::default();
        labels.iter().flatten().for_each(|&label| *sizes.entry(label).or_default() += 1.0);
        Weights::new(labels.iter().map(|label| label.map_or(0.0, |label| 1.0 / sizes[&label])).collect())
    }

    /// As `data.weights` says, for the samples with these numbers.
    pub fn of(
        pipeline: &Pipeline,
        source: &dyn SampleSource,
        numbers: impl Iterator<Item = usize>,
    ) -> Result<Option<Weights>, DataError> {
        let data = &pipeline.config().data;
        let Some(name) = &data.weights else { return Ok(None) };
        if !data.is_balanced() {
            let column = column(pipeline, source, name, "data.weights")?;
            let weight = |number| {
                column.number(number)?.ok_or_else(|| column.fault(number, "it is no number; write one, as in `0.5`"))
            };
            return Ok(Some(Weights::new(numbers.map(weight).collect::<Result<_, _>>()?)?));
        }
        let labels: Vec<_> = numbers.map(|number| source.label(number)).collect();
        if let Some(first) = labels.iter().position(Option::is_none) {
            let lacking = labels.iter().filter(|label| label.is_none()).count();
            let message = format!(
                "`weights: balanced` finds no class for {}, first for sample {first}; give each one class, in a \
                 folder or a column, or name a column of weights",
                counted(lacking, "sample")
            );
            if data.on_error == OnError::Fail || lacking == labels.len() {
                return Err(Fault::mismatch(message).into());
            }
            pipeline.notices().post("samples without a class", || message);
        }
        Ok(Some(Weights::balanced(&labels)?))
    }

    pub fn draw(&self, rng: &mut Rng) -> usize {
        let total = self.0[self.0.len() - 1];
        let drawn = rng.unit() * total;
        self.0.partition_point(|&sum| sum <= drawn && sum < total)
    }

    pub fn probe(&self, hash: &mut Sha256) {
        self.0.iter().for_each(|sum| hash.update(sum.to_le_bytes()));
    }
}
