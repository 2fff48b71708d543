//! Two checks for training loops.

use crate::array::{Fault, TensorView};
use crate::engine::DataError;

/// The mean of each key over some records of metrics, in the first record's order. All must have the same keys.
pub fn mean_metrics<K: AsRef<str>>(
    records: impl IntoIterator<Item = impl IntoIterator<Item = (K, f64)>>,
) -> Result<Vec<(String, f64)>, DataError> {
    let mut sums = indexmap::IndexMap::<String, (f64, usize)>::new();
    let mut count = 0;
    for record in records {
        for (key, value) in record {
            let (sum, times) = sums.entry(key.as_ref().to_string()).or_default();
            *sum += value;
            *times += 1;
        }
        count += 1;
        if let Some((key, _)) = sums.iter().find(|(_, (_, times))| *times != count) {
            return Err(Fault::usage(format!(
                "records 0 and {} differ in the key `{key}`; give every record the same keys",
                count - 1
            ))
            .into());
        }
    }
    if count == 0 {
        return Err(Fault::usage("there is no record to average; give at least one").into());
    }
    Ok(sums.into_iter().map(|(key, (sum, _))| (key, sum / count as f64)).collect())
}

/// The verdict of [`check_gradients`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GradientCheck {
    /// `mean` is below the minimum.
    pub vanished: bool,
    /// `mean` is above the maximum, or is NaN.
    pub exploded: bool,
    /// The mean, over the arrays, of the absolute value of each array's mean.
    pub mean: f64,
}

/// Tells whether gradients have vanished or exploded.
pub fn check_gradients<'a>(
    arrays: impl IntoIterator<Item = TensorView<'a>>,
    min: f64,
    max: f64,
) -> Result<GradientCheck, DataError> {
    if min > max || min.is_nan() || max.is_nan() {
        return Err(Fault::usage(format!(
            "the bounds are {min} and {max}; give two numbers, the minimum not above the maximum"
        ))
        .into());
    }
    let size = |array: TensorView| {
        (!array.bytes().is_empty()).then(|| (array.values().sum::<f64>() / array.values().count() as f64).abs())
    };
    let sizes: Vec<f64> = arrays.into_iter().filter_map(size).collect();
    if sizes.is_empty() {
        return Err(Fault::usage("there is no gradient to check; give at least one array with elements").into());
    }
    let mean = sizes.iter().sum::<f64>() / sizes.len() as f64;
    Ok(GradientCheck { vanished: mean < min, exploded: mean > max || mean.is_nan(), mean })
}
