//! `by aspect`: the shapes of the buckets, and which of them a picture belongs to.

use crate::syntax::tree::{Item, Placed, Tree, wrong};
use serde_json::{Value as Json, json};

const LONGEST_SIDE: usize = 1 << 16;
const MOST_BUCKETS: usize = 1024;
const MULTIPLE: usize = 64;
const MAX_RATIO: f64 = 4.0;

pub fn schema() -> Json {
    let side = json!({"type": "integer", "minimum": 1, "maximum": LONGEST_SIDE});
    json!({
        "description": "Buckets: shapes, as in `[[1024, 1024], [832, 1216]]`, or a rule, as in `{side: 1024}`. A sample \
            belongs to the one whose ratio is nearest its own, and a batch comes from one bucket.",
        "type": ["array", "object", "null"],
        "items": {"type": "array", "items": side, "minItems": 2, "maxItems": 2},
        "properties": {
            "side": {
                "description": "The shapes are the largest within the area of a square with this side.",
                "type": ["integer", "null"],
                "minimum": 1,
                "maximum": LONGEST_SIDE,
            },
            "multiple": {
                "description": "Their sides are multiples of this.",
                "type": ["integer", "null"],
                "minimum": 1,
                "maximum": LONGEST_SIDE,
                "default": MULTIPLE,
            },
            "max ratio": {
                "description": "The most that a long side may be, as a multiple of the short one.",
                "type": ["number", "null"],
                "minimum": 1,
                "default": MAX_RATIO,
            },
        },
        "additionalProperties": false,
    })
}

/// How many times wider or taller one is than the other. It orders shapes as the distance of their logarithms does.
pub fn mismatch(one: [usize; 2], other: [usize; 2]) -> f64 {
    let [first, second] = [one[0] as f64 * other[1] as f64, one[1] as f64 * other[0] as f64];
    first.max(second) / first.min(second)
}

/// The place of the shape whose ratio is nearest. Of two as near, the first.
pub fn nearest(shapes: &[[usize; 2]], size: [usize; 2]) -> usize {
    let mismatches = shapes.iter().map(|&shape| mismatch(shape, size)).enumerate();
    mismatches.min_by(|(_, one), (_, other)| one.total_cmp(other)).map_or(0, |(place, _)| place)
}

/// Those that no other one contains, from the widest to the tallest.
fn largest_within(side: usize, multiple: usize, max_ratio: f64) -> Vec<[usize; 2]> {
    let longest_beside = |short: usize| {
        let by_ratio = (short as f64 * max_ratio) as usize;
        (side * side / short).min(by_ratio).min(LONGEST_SIDE) / multiple * multiple
    };
    let lying = (multiple..=side).step_by(multiple).map(|height| [height, longest_beside(height)]);
    let mut shapes: Vec<[usize; 2]> = lying.flat_map(|[height, width]| [[height, width], [width, height]]).collect();
    shapes.sort_unstable_by(|one, other| other.cmp(one));
    let mut widest = 0;
    shapes.retain(|&[_, width]| width > widest && std::mem::replace(&mut widest, width) < width);
    shapes.reverse();
    shapes
}

fn by_rule(rule: &Tree) -> Placed<Vec<[usize; 2]>> {
    let number = |key| rule.get(key).and_then(Tree::number);
    let Some(side) = number("side") else {
        return wrong(rule.span, "these buckets have no `side`", "give one, as in `{side: 1024}`, or list the shapes");
    };
    let multiple = number("multiple").map_or(MULTIPLE, |multiple| multiple as usize);
    let shapes = largest_within(side as usize, multiple.max(1), number("max ratio").unwrap_or(MAX_RATIO));
    if shapes.is_empty() {
        return wrong(rule.span, format!("no multiple of {multiple} fits a side of {side}"), "lower `multiple`");
    }
    Ok(shapes)
}

fn listed(list: &Tree) -> Placed<Vec<[usize; 2]>> {
    let mut shapes = Vec::new();
    for item in list.items().iter().take(MOST_BUCKETS + 1) {
        let sides: Vec<usize> = item.items().iter().filter_map(Tree::number).map(|side| side as usize).collect();
        let [height @ 1..=LONGEST_SIDE, width @ 1..=LONGEST_SIDE] = sides[..] else {
            return wrong(item.span, "this is no shape", "write `[height, width]`");
        };
        if let Some(other) = shapes.iter().find(|&&other| mismatch(other, [height, width]) == 1.0) {
            let message = format!("this has the ratio of {other:?}, so it would get no sample");
            return wrong(item.span, message, "remove one; for several sizes, use `by batch`");
        }
        shapes.push([height, width]);
    }
    Ok(shapes)
}

/// Each is `[height, width]`.
pub fn shapes(value: &Tree) -> Placed<Vec<[usize; 2]>> {
    let shapes = if matches!(value.item, Item::Map(_)) { by_rule(value)? } else { listed(value)? };
    match shapes.len() {
        0 => wrong(value.span, "there is no bucket", "list shapes, as in `[[512, 512], [448, 576]]`"),
        1..=MOST_BUCKETS => Ok(shapes),
        _ => wrong(value.span, format!("these are past the limit of {MOST_BUCKETS} buckets"), "raise `multiple`"),
    }
}
