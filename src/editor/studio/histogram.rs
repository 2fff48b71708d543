//! How each output's values are spread, over the samples that are shown.

use crate::array::DType;
use crate::graph::{FieldType, Kind};
use crate::preview::outputs::{OutputView, Outputs};
use indexmap::IndexMap;
use serde::Serialize;

const BINS: usize = 64;
/// Of one output. More would slow a slider down and show nothing new.
const MOST_VALUES: usize = 1 << 15;
const MOST_CHANNELS: usize = 32;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Histogram {
    name: String,
    /// The output's type.
    about: String,
    /// What is counted.
    measure: &'static str,
    /// The first and the last value of the axis.
    axis: [f64; 2],
    /// For each channel, the count in each bin.
    counts: Vec<Vec<u32>>,
    min: f64,
    max: f64,
    mean: f64,
    std: f64,
    /// The share of values that are NaN or infinite.
    not_finite: f64,
    /// Only some of the values were looked at.
    is_sampled: bool,
}

/// What is counted of one output.
struct Measured {
    measure: &'static str,
    channels: Vec<Vec<f64>>,
    is_sampled: bool,
}

fn measured(views: &[&OutputView]) -> Measured {
    let field = views[0].field;
    let one_each = |measure, of: fn(&OutputView) -> usize| Measured {
        measure,
        channels: vec![views.iter().map(|view| of(view) as f64).collect()],
        is_sampled: false,
    };
    if field.kind.is_annotation() {
        return one_each("rows in a sample", |view| view.rows());
    }
    if field.kind == Kind::Text {
        return one_each("characters", |view| String::from_utf8_lossy(view.array.bytes()).chars().count());
    }
    let width = if field.kind.is_computed() { field.channels.max(1) } else { 1 };
    let pixels_of = |view: &OutputView| view.array.bytes().len() / view.array.dtype.size() / width;
    let mut channels = vec![Vec::new(); width.min(MOST_CHANNELS)];
    let all: usize = views.iter().map(|view| pixels_of(view)).sum();
    // An odd stride does not keep to the same columns of the usual widths.
    let stride = (all * channels.len() / MOST_VALUES) | 1;
    for view in views {
        for (channel, values) in channels.iter_mut().enumerate() {
            values.extend((0..pixels_of(view)).step_by(stride).map(|pixel| view.at(pixel * width + channel)));
        }
    }
    let measure = if field.kind == Kind::Mask { "ids" } else { "values" };
    Measured { measure, channels, is_sampled: stride > 1 || width > MOST_CHANNELS }
}

/// The values that the type allows. An axis that holds them stays still while a slider moves.
fn expected_ends(field: &FieldType) -> impl Iterator<Item = f64> {
    let declared = field.range.filter(|range| Some(*range) != DType::U16.limits());
    declared.into_iter().chain(field.before_normalising.iter().copied()).flatten()
}

impl Histogram {
    /// `None` if there is nothing to count.
    fn of(views: &[&OutputView]) -> Option<Histogram> {
        let Measured { measure, mut channels, is_sampled } = measured(views);
        let all: usize = channels.iter().map(Vec::len).sum();
        channels.iter_mut().for_each(|values| values.retain(|value| value.is_finite()));
        let values = || channels.iter().flatten().copied();
        let finite = values().count();
        let min = values().reduce(f64::min).or((all > 0).then_some(0.0))?;
        let max = values().fold(min, f64::max);
        let mean = values().sum::<f64>() / finite as f64;
        let std = (values().map(|value| (value - mean).powi(2)).sum::<f64>() / finite as f64).sqrt();

        let field = views[0].field;
        let low = expected_ends(field).fold(min, f64::min);
        let high = expected_ends(field).fold(max, f64::max);
        let is_whole = measure != "values" || !views[0].array.dtype.is_float();
        // Bins that hold unequally many whole numbers would draw a comb.
        let (width, bins) = if is_whole {
            let width = ((high - low + 1.0) / BINS as f64).ceil();
            (width, (((high - low) / width) as usize + 1).min(BINS))
        } else {
            ((high - low) / BINS as f64, BINS)
        };
        let count = |values: &Vec<f64>| {
            let mut counts = vec![0; bins];
            values.iter().for_each(|value| counts[(((value - low) / width) as usize).min(bins - 1)] += 1);
            counts
        };
        Some(Histogram {
            name: views[0].name.to_string(),
            about: FieldType { dtype: field.dtype.map(|_| views[0].array.dtype), ..field.clone() }.to_string(),
            measure,
            axis: [low, high],
            counts: channels.iter().map(count).collect(),
            min,
            max,
            mean,
            std,
            not_finite: 1.0 - finite as f64 / all as f64,
            is_sampled,
        })
    }
}

pub fn histograms<'a>(samples: impl Iterator<Item = Outputs<'a>>) -> Vec<Histogram> {
    let samples: Vec<Outputs> = samples.collect();
    let mut by_name: IndexMap<&str, Vec<&OutputView>> = IndexMap::new();
    for view in samples.iter().flat_map(|outputs| &outputs.views) {
        by_name.entry(view.name).or_default().push(view);
    }
    by_name.values().filter_map(|views| Histogram::of(views)).collect()
}
