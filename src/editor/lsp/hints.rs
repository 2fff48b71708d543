//! Inlay hints: after a step, the types that it changed.

use super::snapshot::Snapshot;
use super::workspace::{Document, Workspace};
use crate::array::printable;
use crate::config::syntax::concrete::{Node, Point};
use crate::graph::{FieldType, Types};
use crate::ops::compile::StepTypes;
use lsp_types::{InlayHint, InlayHintKind, InlayHintLabel, Range};

/// A step seldom changes a picture's kind, so that word is left out.
fn short(field: &FieldType) -> String {
    let whole = field.to_string();
    if field.kind.is_raster() { whole.replacen(&format!("{} ", field.kind.name()), "", 1) } else { whole }
}

fn label(before: &Types, after: &Types) -> Option<String> {
    let is_changed = |(name, field): &(&String, &FieldType)| before.get(*name).map(short) != Some(short(field));
    let needs_names = after.len() > 1 || !after.keys().eq(before.keys());
    let describe = |(name, field): (&String, &FieldType)| match needs_names {
        true => format!("{}: {}", printable(name), short(field)),
        false => short(field),
    };
    let changes: Vec<String> = after.iter().filter(is_changed).map(describe).collect();
    (!changes.is_empty()).then(|| changes.join(", "))
}

/// `None` for a step that is inherited, or lies inside an alias or a variable.
fn place(root: &Node, step: &StepTypes) -> Option<Point> {
    let Some((_, item_path)) = step.path.0.split_last() else {
        return root.get("dest size").map(|size| size.range.end);
    };
    let item = root.at(item_path)?;
    let has_steps = |keys: &Node| keys.get("steps").or(keys.get("each")).is_some();
    Some(match item.entries().next() {
        // The end of a container is that of its last step, which has a hint of its own.
        Some((operator, keys)) if !keys.is_flow && has_steps(keys) => operator.range.end.right(":".len()),
        Some((operator, _)) if item.range.end == operator.range.end => operator.range.end.right(":".len()),
        _ => item.range.end,
    })
}

pub fn hints(workspace: &Workspace, document: &Document, range: Range) -> Option<Vec<InlayHint>> {
    let snapshot = Snapshot::new(workspace, document)?;
    let hint = |step: &StepTypes| {
        Some(InlayHint {
            label: InlayHintLabel::String(label(&step.before, step.after.as_ref()?)?),
            position: document.text.position(place(&snapshot.root, step)?),
            kind: Some(InlayHintKind::TYPE),
            padding_left: Some(true),
            padding_right: None,
            text_edits: None,
            tooltip: None,
            data: None,
        })
    };
    let certain = snapshot.analysis.typing.steps.iter().filter(|step| !step.is_uncertain);
    Some(certain.filter_map(hint).filter(|hint| (range.start..=range.end).contains(&hint.position)).collect())
}
