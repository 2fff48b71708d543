//! The typed graph and its fused passes, as text.

use crate::config::Data;
use crate::engine::DataError;
use crate::graph::{Action, FieldType, Node, Types, counted, show_size};
use crate::loader::scenes::Scenes;
use crate::pipeline::Pipeline;
use std::fmt;

fn write_nodes(out: &mut fmt::Formatter, nodes: &[Node], before: &Types, depth: usize) -> fmt::Result {
    let mut before = before;
    let indent = "  ".repeat(depth);
    for node in nodes {
        let mut notes = Vec::new();
        notes.extend((node.chance < 1.0).then(|| format!("p {}", node.chance)));
        notes.extend(node.epochs.map(|[first, last]| {
            if last == u64::MAX { format!("from epoch {first}") } else { format!("epochs {first} to {last}") }
        }));
        notes.extend(matches!(node.action, Action::Own(_)).then(|| "your own".to_string()));
        notes.extend(node.shared.then(|| "shared".to_string()));
        notes.extend(node.per_sample.then(|| "per sample".to_string()));
        notes.extend(node.value_keys.notes());
        notes.extend(node.reads_batch.then(|| "reads the batch".to_string()));
        let notes = if notes.is_empty() { String::new() } else { format!("  [{}]", notes.join(", ")) };
        writeln!(out, "{indent}{}{notes}", node.label)?;
        write_nodes(out, node.children(), before, depth + 1)?;
        for (name, field) in node.types_after.iter().filter(|(name, field)| before.get(*name) != Some(field)) {
            writeln!(out, "{indent}  → {name}: {field}")?;
        }
        before = &node.types_after;
    }
    Ok(())
}

fn write_batches(out: &mut fmt::Formatter, data: &Data) -> fmt::Result {
    if let Some(groups) = &data.groups {
        writeln!(out, "batches\n  groups of {} with one `{}`", groups.size, groups.by)?;
    }
    let Some(parts) = &data.mix else { return Ok(()) };
    let total: f64 = parts.values().map(|part| part.share).sum();
    writeln!(out, "batches")?;
    parts.iter().try_for_each(|(name, part)| writeln!(out, "  {:.1}% from `{name}`", 100.0 * part.share / total))
}

/// The typed graph.
impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graph = self.graph();
        writeln!(out, "inputs")?;
        graph.inputs.iter().try_for_each(|(name, field)| writeln!(out, "  {name}: {field}"))?;
        writeln!(out, "steps")?;
        write_nodes(out, &graph.nodes, &graph.inputs, 1)?;
        let loaded = &self.engine().loaded;
        for description in &loaded.choices.descriptions {
            writeln!(out, "  as with the first value of {description}")?;
        }
        let by_epoch = loaded.phases.partition_point(|phase| phase.combination == 0);
        if let [_, later @ ..] = &loaded.phases[..by_epoch]
            && let Some(last) = later.last()
        {
            writeln!(
                out,
                "  as in epoch 0; schedules change them {}, last at epoch {}",
                counted(later.len(), "time"),
                last.first_epoch
            )?;
        }
        write_batches(out, &self.config().data)?;
        write!(out, "outputs")?;
        for spec in &graph.outputs {
            let field = FieldType { dtype: spec.dtype, ..spec.field.clone() };
            let layout = if spec.planar { ", chw" } else { "" };
            let patches = spec.patches.map_or(String::new(), |patches| format!(", as {patches}"));
            let stacking = match (spec.padding, spec.padded_size) {
                (Some(_), Some(size)) => format!(", padded to {}", show_size(size)),
                (Some(_), None) => ", padded".to_string(),
                _ if spec.concatenates => ", concatenated".to_string(),
                _ if spec.stack => String::new(),
                _ => ", not stacked".to_string(),
            };
            let origin = spec.renamed.as_ref().map_or(String::new(), |_| format!(", from `{}`", spec.name));
            write!(out, "\n  {}: {field}{layout}{patches}{stacking}{origin}", spec.batch_name())?;
            for (extra, name) in &spec.extras {
                write!(out, "\n  {name}: the {} of `{}`", extra.word(), spec.batch_name())?;
            }
        }
        Ok(())
    }
}

impl Pipeline {
    /// The typed graph, and the passes over pixels that a sample takes when every step applies.
    pub fn explain(&self) -> String {
        let passes = self
            .passes()
            .unwrap_or_else(|error| format!("  they depend on the data, as a built-in scene does not fit: {error}\n"));
        format!("{self}\nfused passes, when every step applies (`+` is folded in, at no cost)\n{passes}")
    }

    fn passes(&self) -> Result<String, DataError> {
        let scenes = Scenes::fitting(self);
        let samples = (0..4).map(|index| scenes.blank(index)).collect::<Result<Vec<_>, _>>()?;
        let passes = self.engine().passes(&samples)?;
        Ok((1..).zip(passes).map(|(number, pass)| format!("  {number}. {pass}\n")).collect())
    }
}
