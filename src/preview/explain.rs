//! The typed graph and its fused passes, as text.

use crate::engine::collate::{Part, share};
use crate::engine::{DataError, Planner, Request};
use crate::graph::{Action, FieldType, Node, Types, counted, show_size};
use crate::loader::scenes::Scenes;
use crate::pipeline::Pipeline;
use crate::plan::rewrite::fuse::fuse;
use crate::plan::{Image, Liveness, Primitive, Reading, Rewrites, Selection, Storage};
use std::fmt::{
    Write, {self},
};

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
        notes.extend(node.reads_batch.then(|| "reads the batch".to_string()));
        writeln!(
            out,
            "{indent}{}{}",
            node.label,
            if notes.is_empty() { String::new() } else { format!("  [{}]", notes.join(", ")) }
        )?;
        write_nodes(out, node.children(), before, depth + 1)?;
        for (name, field) in node.types_after.iter().filter(|(name, field)| before.get(*name) != Some(field)) {
            writeln!(out, "{indent}  → {name}: {field}")?;
        }
        before = &node.types_after;
    }
    Ok(())
}

/// The typed graph.
impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graph = self.graph();
        writeln!(out, "inputs")?;
        graph.inputs.iter().try_for_each(|(name, field)| writeln!(out, "  {name}: {field}"))?;
        writeln!(out, "steps")?;
        write_nodes(out, &graph.nodes, &graph.inputs, 1)?;
        if let [_, later @ ..] = &self.engine().loaded.phases[..]
            && let Some(last) = later.last()
        {
            writeln!(
                out,
                "  as in epoch 0; schedules change them {}, last at epoch {}",
                counted(later.len(), "time"),
                last.first_epoch
            )?;
        }
        write!(out, "outputs")?;
        for spec in &graph.outputs {
            let field = FieldType { dtype: spec.dtype, ..spec.field.clone() };
            write!(
                out,
                "\n  {}: {field}{}{}",
                spec.name,
                if spec.planar { ", chw" } else { "" },
                if spec.padding.is_some() {
                    ", padded"
                } else if spec.stack {
                    ""
                } else {
                    ", not stacked"
                }
            )?;
        }
        Ok(())
    }
}

/// Describes passes as the fused executor would run them.
struct Passes {
    liveness: Liveness,
    /// The identities of terms that are computed before they are combined.
    terms: Vec<usize>,
    /// Identities, with the numbers of the passes that made them.
    done: Vec<(usize, usize)>,
    lines: Vec<String>,
}

impl Passes {
    fn keeps(&self, image: &Image) -> bool {
        self.liveness.keeps(image) || self.terms.contains(&image.identity())
    }

    fn finish(&mut self, image: &Image, stages: String, destination: &str) -> usize {
        self.lines.push(format!("{stages} → {destination}"));
        self.done.push((image.identity(), self.lines.len()));
        self.lines.len()
    }

    fn stored(&mut self, image: &Image) -> String {
        let known = self.done.iter().find(|(other, _)| *other == image.identity()).map(|(_, number)| *number);
        let number = known.unwrap_or_else(|| {
            let stages = self.stages(image, true).0;
            self.finish(image, stages, "memory")
        });
        format!("pass {number}")
    }

    /// How a resample or a gather gets at its input.
    fn source(&mut self, image: &Image) -> String {
        let pass = fuse(image, Selection::whole(image.size()), |other| self.keeps(other));
        let is_direct = matches!(pass.head.storage(), Storage::Memory | Storage::Tiles) || self.keeps(pass.head);
        if is_direct && pass.maps.is_empty() { self.stages(image, false).0 } else { self.stored(image) }
    }

    /// How a combination gets at a term: its maps run in the same pass.
    fn term(&mut self, image: &Image) -> String {
        let head = fuse(image, Selection::whole(image.size()), |other| self.keeps(other)).head;
        self.terms
            .extend((!head.is_in_memory() && !matches!(head.primitive, Primitive::Noise(_))).then(|| head.identity()));
        self.stages(image, false).0
    }

    /// The stages of the pass that ends in `image`, and whether the last is levels.
    fn stages(&mut self, image: &Image, is_root: bool) -> (String, bool) {
        if !is_root && self.keeps(image) {
            return (self.stored(image), false);
        }
        let step = image.origin.get().map_or("", String::as_str);
        let (before, stage) = match &image.primitive {
            Primitive::Stored(..) => return ("the result of your step".to_string(), false),
            Primitive::Input { .. } | Primitive::Shared { .. } => return ("input".to_string(), false),
            Primitive::Fill(_) => return ("constant".to_string(), false),
            Primitive::Grid { tiles, .. } => return (format!("{} tiles, read in place ({step})", tiles.len()), false),
            Primitive::Select(input, _) => {
                let (stages, is_levels) = self.stages(input, false);
                return (format!("{stages} + {step}"), is_levels);
            }
            Primitive::Map(input, map) => match self.stages(input, false) {
                (stages, true) if map.name() == "levels" => return (format!("{stages} + {step}"), true),
                (stages, _) => return (format!("{stages} → {} ({step})", map.name()), map.name() == "levels"),
            },
            Primitive::Reduce { input, .. } => (self.stages(input, false).0, "reduce, then levels".to_string()),
            Primitive::Resample(input, _) => (self.source(input), format!("resample to {}", show_size(image.size()))),
            Primitive::Noise(_) => return (format!("noise ({step})"), false),
            Primitive::Warp(input, _) => (self.source(input), format!("warp to {}", show_size(image.size()))),
            Primitive::Convolve(input, stencil) => {
                (self.source(input), format!("convolve {}", show_size(stencil.size())))
            }
            Primitive::Opaque(input, _) => (self.source(input), "its own function".to_string()),
            Primitive::Combine(terms, _) => (
                format!("{{{}}}", terms.iter().map(|term| self.term(term)).collect::<Vec<_>>().join(" | ")),
                "combine".to_string(),
            ),
            Primitive::Paste(pieces) => {
                let mut parts: Vec<String> = pieces.iter().map(|(_, piece)| self.stages(piece, false).0).collect();
                parts.sort();
                parts.dedup();
                (format!("{{{}}}", parts.join(" | ")), "paste".to_string())
            }
            Primitive::Overlay { under, over, .. } => {
                (format!("{{{} | {}}}", self.stages(under, false).0, self.stages(over, false).0), "overlay".to_string())
            }
            Primitive::Gather { input, reading, .. } => {
                let what = match reading {
                    Reading::Value => "values",
                    Reading::Sobel => "Sobel",
                    Reading::Blur { .. } => "blur",
                };
                (self.source(input), format!("{what} at {} points", image.shape.width))
            }
        };
        (format!("{before} → {stage} ({step})"), false)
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
        let plans = Planner {
            engine: self.engine(),
            samples: &samples,
            request: Request { explain: true, ..Request::default() },
        }
        .plan()?;
        let shares: Vec<_> = self
            .graph()
            .outputs
            .iter()
            .filter_map(|spec| Some((spec, share(spec, &plans[0].fields, None).ok()??)))
            .collect();
        let images = shares.iter().flat_map(|(_, share)| &share.parts).flat_map(Part::images);
        let mut passes = Passes {
            liveness: Liveness::of(images, Rewrites::ALL),
            terms: Vec::new(),
            done: Vec::new(),
            lines: Vec::new(),
        };
        for (spec, share) in &shares {
            let Some(image) = share.parts[0].images().first() else { continue };
            let stages = passes.stages(image, false).0;
            let views = if share.parts.len() > 1 { ", for each view" } else { "" };
            passes.finish(
                image,
                stages,
                &format!("`{}` as {}{}{views}", spec.name, share.parts[0].dtype, if spec.planar { " chw" } else { "" }),
            );
        }
        Ok(passes.lines.iter().enumerate().fold(String::new(), |mut text, (i, line)| {
            _ = writeln!(text, "  {}. {line}", i + 1);
            text
        }))
    }
}
