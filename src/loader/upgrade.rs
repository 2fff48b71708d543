//! States of format 1. They were saved under other defaults, so the same config may now give other samples or labels.

use super::maker::BatchMaker;
use super::schedule::Schedule;
use crate::array::Fault;
use crate::config::{Grouping, SplitBy};
use crate::graph::listed;
use crate::pipeline::upgrade::mirrored_boxes;

/// The keys that would give the samples and labels of an earlier release's run. `saved` is its schedule.
pub fn restoring_keys(
    BatchMaker { pipeline, dataset, .. }: &BatchMaker,
    knows_classes: bool,
    saved: Option<&Schedule>,
) -> Vec<String> {
    let data = &pipeline.config().data;
    let mut keys = dataset.source.restoring_keys();
    if let Some(mut split) =
        data.split.as_ref().map(|split| split.options()).filter(|split| split.grouping() != Grouping::Listing)
    {
        split.by = Some(SplitBy::Word("listing".into()));
        // Without a listed path, that is by row.
        let word = if dataset.source.key(0) == b"0" && dataset.source.row(0) == 0 { "row" } else { "listing" };
        let part = split.part.clone().unwrap_or_default().join(", ");
        keys.extend(
            (!dataset.is_split_as(&split)).then(|| format!("`split: {{part: [{part}], by: {word}}}` in `data`")),
        );
    }
    if let Some(names) =
        dataset.source.unrecorded_classes().filter(|names| !knows_classes && names != dataset.classes())
    {
        keys.push(match data.classes.as_ref().is_some_and(|classes| classes.is_numbers()) {
            true => "`classes: auto` in `data`".to_string(),
            false => format!("`classes` in `data` as the list of {}", listed(names)),
        });
    }
    let is_one_shard = data.shard_size.is_some_and(|size| size >= dataset.pictures());
    if data.shuffle_buffer.is_some() && dataset.source.shards().is_none() && !is_one_shard {
        keys.push(format!("`shard size: {}` in `data`", dataset.pictures()));
    }
    keys.extend(saved.is_some_and(Schedule::differs_from_padded).then(|| "`uneven ranks: pad` in `data`".to_string()));
    let config = serde_json::json!(pipeline.config());
    keys.extend(mirrored_boxes(&config).map(|name| format!("`mirrored: ignore` in `inputs.{name}`")));
    keys
}

/// Whether the config and the dataset are those of the state. It refuses them if a key has to restore what they gave.
pub fn compare(config: &str, dataset: &str, maker: &BatchMaker, saved: Option<&Schedule>) -> Result<[bool; 2], Fault> {
    let Some(earlier) = maker.pipeline.as_earlier(config) else {
        return match &maker.pipeline.engine().loaded.dropped_sampling[..] {
            [] => Ok([false, true]),
            keys => Err(Fault::state(format!(
                "an earlier release saved this state, under which `shuffle: false` kept the inherited {}; to resume, \
                 repeat that in the same layer",
                listed(keys)
            ))),
        };
    };
    let keys = restoring_keys(maker, earlier.had_classes, saved);
    if keys.is_empty() {
        return Ok([true, maker.dataset.first_identities().iter().any(|identity| identity == dataset)]);
    }
    Err(Fault::state(format!(
        "an earlier release saved this state, and gave other samples or labels for this config; to resume with those, \
         set {}",
        keys.join(", and ")
    )))
}
