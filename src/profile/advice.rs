//! Says what bounds a trial's speed, and what to do about it.

use super::report::{Part, parts};
use super::trial::Trial;
use crate::graph::Action;
use crate::pipeline::Pipeline;

/// A part with less of the time than this is only the largest of many.
const BOUNDING_SHARE: f64 = 1.0 / 3.0;
/// Threads that work for less of their time than this lack work.
const BUSY_SHARE: f64 = 0.75;

/// One thread makes all the calls of such a step.
fn is_serial(part: Part, pipeline: &Pipeline) -> bool {
    let Part::Pass(pass) = part else { return false };
    let mut nodes = pipeline.graph().all_nodes().filter(|node| pass.own && pass.steps.contains(&node.label));
    nodes.any(|node| matches!(&node.action, Action::Own(calls) if calls.definition.is_serial))
}

fn subject(part: Part) -> String {
    match part {
        Part::Fetch => "reading the files".to_string(),
        Part::Decode => "decoding".to_string(),
        Part::Plan(None) => "planning".to_string(),
        Part::Plan(Some(step)) => format!("planning `{step}`"),
        Part::Pass(pass) if pass.own => format!("your step `{}`", pass.steps.concat()),
        Part::Pass(pass) if pass.steps.is_empty() => "copying and converting pixels".to_string(),
        Part::Pass(pass) => format!("the pass for `{}`", pass.steps.join("` + `")),
        Part::Collate => "putting batches together".to_string(),
    }
}

fn remedies(part: Part, trial: &Trial, pipeline: &Pipeline) -> Vec<&'static str> {
    let cache = match pipeline.config().data.cache_bytes() {
        0 => "If the decoded samples fit in memory, keep them there, as with `data: {cache: 8 GiB}`.",
        _ => "`data.cache` helps from the second epoch on, and only for the samples that fit in it.",
    };
    match part {
        Part::Fetch => vec!["Move the data to a faster disk, or pack small files into shards.", cache],
        Part::Decode => {
            let smaller = "Store the pictures no larger than the steps need, and photographs as baseline JPEGs: progressive \
                           ones, PNGs and WebPs are decoded more slowly.";
            let index = "For baseline JPEGs, run `augspec index` on the input once, so that a crop decodes less.";
            let crops = pipeline.config().all_steps().any(|step| step.op.name().contains("crop"));
            if crops && trial.has_jpegs_without_index { vec![smaller, index, cache] } else { vec![smaller, cache] }
        }
        Part::Plan(_) => vec!["Its time follows the steps, views, objects and points of a sample, so ask for fewer."],
        Part::Pass(pass) if pass.own => vec![
            "Make its function faster, or find a built-in step for it with `augspec ops`.",
            "It also takes less after a crop or a resize, or with a lower `p`.",
        ],
        Part::Pass(pass) if pass.steps.is_empty() => vec!["Ask for a smaller `dtype` in `outputs`, or `keep` less."],
        Part::Pass(pass) => {
            let fewer =
                "Its time follows the pixels that it reads and writes: give it smaller pictures, or a lower `p`.";
            let apart = "Its steps run as one loop. To see one's share, profile again with `enabled: false` on it.";
            if pass.steps.len() > 1 { vec![fewer, apart] } else { vec![fewer] }
        }
        Part::Collate => vec!["Some of that is paid once for each batch, so try a larger `batch size`."],
    }
}

fn about_threads(trial: &Trial, pipeline: &Pipeline) -> String {
    let idle = 100.0 * (1.0 - trial.busy());
    if trial.busy() >= BUSY_SHARE {
        "The threads were busy, so more cores would help too.".to_string()
    } else if pipeline.graph().has_serial_step() {
        format!("The threads were idle for {idle:.0}% of the time, as they wait while a step of yours is called.")
    } else {
        format!("The threads were idle for {idle:.0}% of the time; a larger `batch size` gives them more to share.")
    }
}

/// A few sentences. The first names what bounds the speed.
pub fn advice(trial: &Trial, pipeline: &Pipeline) -> Vec<String> {
    // What the threads share takes so much less time by the clock.
    let by_the_clock = |(part, seconds)| {
        let threads = if is_serial(part, pipeline) { 1 } else { trial.threads };
        (part, seconds / threads as f64)
    };
    let parts: Vec<(Part, f64)> = parts(&trial.timings).into_iter().map(by_the_clock).collect();
    let total: f64 = parts.iter().map(|(_, seconds)| seconds).sum();
    let Some(&(part, seconds)) = parts.iter().max_by(|(_, a), (_, b)| a.total_cmp(b)) else { return Vec::new() };

    let mut sentences = vec![match seconds / total >= BOUNDING_SHARE {
        true => format!("The speed is bound by {}.", subject(part)),
        false => format!("No one part bounds the speed. The largest is {}.", subject(part)),
    }];
    sentences.extend(remedies(part, trial, pipeline).into_iter().map(String::from));
    sentences.push(match is_serial(part, pipeline) {
        true => {
            "One thread makes all its calls, so more threads do not help unless it has `parallel=True`.".to_string()
        }
        false => about_threads(trial, pipeline),
    });
    if trial.scenes {
        sentences.push("These were built-in scenes. Give an input to include reading, decoding and your sizes.".into());
    }
    sentences
}
