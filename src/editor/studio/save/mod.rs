//! Writes the page's edits into the config, and leaves every other byte.

mod file;
mod outline;
mod set_paths;
mod splice;

pub use file::changed_meanwhile;

use super::edits::{Edit, PathKey, document_of, edited, value_at};
use crate::config::load::Layer;
use crate::config::spelling::is_same_name;
use crate::config::{text, yaml};
use crate::pipeline::Pipeline;
use file::ConfigFile;
use outline::{Node, Shape};
use serde_json::{Value as Json, json};
use set_paths::SetPaths;
use splice::{Source, Splice};
use std::path::Path;

/// Where an edit may go.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// Where the value is written, if that is in this file.
    InPlace,
    /// Into `set`, which has the last word.
    SetOnly,
}

/// The config that the text is to become.
struct Target<'a> {
    path: &'a Path,
    pipeline: &'a Pipeline,
    /// The file's document with the edits in it, as they were made.
    document: Json,
}

impl Target<'_> {
    fn source<'t>(&self, text: &'t str) -> Source<'t> {
        Source { text, is_json: yaml::is_json(&self.path.to_string_lossy()) }
    }

    /// Changes the last entry of the file's `set` that covers the value.
    fn in_set_entry(&self, source: Source, root: &Node, paths: &SetPaths, path: &[PathKey]) -> Option<Splice> {
        root.get("set")?.entries().iter().rev().find_map(|entry| {
            let covers = |(_, name): &(usize, String)| is_same_name(entry.key.text(), name);
            let (depth, _) = paths.all().find(covers)?;
            source.change(&entry.value, &path[depth..], value_at(&self.document, &path[..depth]))
        })
    }

    fn in_place(&self, source: Source, root: &Node, path: &[PathKey]) -> Option<Splice> {
        // A file's list of steps replaces the inherited one, but its mappings are merged with theirs.
        let own_part = if path[0] == "steps".into() { &path[..1] } else { path };
        let is_own = root.get("inherit").is_none() || root.follow(own_part).is_some();
        source.change(root, path, &self.document).filter(|_| is_own)
    }

    fn in_new_set_entry(&self, source: Source, root: &Node, paths: &SetPaths, path: &[PathKey]) -> Option<Splice> {
        let (depth, name) = paths.best();
        let entry = json!({&name: value_at(&self.document, &path[..depth])});
        match root.get("set") {
            Some(set) => source.change(set, &[name.as_str().into()], &entry),
            None => source.add_section(root, "set", &entry),
        }
    }

    fn write(&self, text: &str, edits: &[Edit], reach: Reach) -> Option<String> {
        edits.iter().try_fold(text.to_string(), |text, Edit { path, .. }| {
            let source = self.source(&text);
            let root = outline::parse(&text)?;
            let paths = SetPaths::to(path, self.pipeline.config(), &self.document);
            let splice = self
                .in_set_entry(source, &root, &paths, path)
                .or_else(|| self.in_place(source, &root, path).filter(|_| reach == Reach::InPlace))
                .or_else(|| self.in_new_set_entry(source, &root, &paths, path))?;
            Some(splice.applied_to(&text))
        })
    }

    /// The text with an `inherit` that holds from the working folder, where a text that is in no file is loaded.
    fn with_anchored_bases(&self, text: &str) -> Option<String> {
        let root = outline::parse(text)?;
        let bases = match root.get("inherit") {
            Some(Node { shape: Shape::List(bases), .. }) => &bases[..],
            Some(base) if !base.is_null() => std::slice::from_ref(base),
            _ => &[],
        };
        let folder = self.path.parent()?;
        let anchored = bases.iter().rev().fold(text.to_string(), |text, base| {
            let path = Json::from(folder.join(base.text()).to_string_lossy());
            Splice { range: base.range.clone(), text: path.to_string() }.applied_to(&text)
        });
        Some(anchored)
    }

    fn document_from(&self, text: &str) -> Option<Json> {
        let layer = Layer::Text { name: self.path.display().to_string(), text: self.with_anchored_bases(text)? };
        Some(document_of(&self.pipeline.loading(layer).ok()?))
    }

    fn is_met_by(&self, new: &str, old: &str) -> bool {
        let Some((mut new, old)) = self.document_from(new).zip(self.document_from(old)) else { return false };
        // In a text that is in no file, the input starts at another folder. It must only be what it was.
        let shown = document_of(self.pipeline);
        let input = std::mem::replace(&mut new["data"]["input"], shown["data"]["input"].clone());
        input == old["data"]["input"] && is_same(&new, &shown)
    }
}

/// 3 is 3.0.
fn is_same(one: &Json, other: &Json) -> bool {
    match (one, other) {
        (Json::Array(one), Json::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Json::Object(one), Json::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, one)| other.get(key).is_some_and(|other| is_same(one, other)))
        }
        _ if one.is_f64() || other.is_f64() => one.as_f64() == other.as_f64(),
        _ => one == other,
    }
}

/// `loaded` and `document` are the file's as the page knows it, and `shown` is the pipeline that the edits make of it.
pub fn save(path: &Path, loaded: &str, document: &Json, shown: &Pipeline, edits: &[Edit]) -> Result<(), String> {
    let file = ConfigFile::read(path)?;
    if text::tidy(&file.text) != loaded {
        return Err(changed_meanwhile(path));
    }
    file.write(&with_edits(path, &file.text, document, shown, edits)?)
}

/// What the file's text becomes.
pub fn with_edits(path: &Path, old: &str, document: &Json, shown: &Pipeline, edits: &[Edit]) -> Result<String, String> {
    let target = Target { path, pipeline: shown, document: edited(document, edits) };
    let attempt = |reach| target.write(old, edits, reach).filter(|text| target.is_met_by(text, old));
    attempt(Reach::InPlace).or_else(|| attempt(Reach::SetOnly)).ok_or_else(|| {
        let by_hand = |Edit { path, value }: &Edit| format!("\n  {}: {}", set_paths::joined(path), yaml::inline(value));
        let changes: String = edits.iter().map(by_hand).collect();
        format!("no edit of {} gives these pictures, so nothing was saved; change it by hand:{changes}", path.display())
    })
}
