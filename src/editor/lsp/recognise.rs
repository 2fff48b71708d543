//! Telling configs from the other YAML files that an editor opens. Many tools have `steps` and `inputs`.

use super::repair::repair;
use crate::config::language::Language;
use crate::config::load::files::beginning;
use crate::config::schema::{WHOLE, keys_of, list};
use crate::config::spelling::is_same_name;
use crate::config::syntax::concrete::Node;
use crate::graph::limits;
use crate::graph::problem::similarity;
use std::path::Path;

/// The line that makes any file a config.
const MARKER: &str = "# augspec";
/// About one slip in four letters.
const LEAST_SIMILARITY: f64 = 0.75;

/// Whether its comment for yaml-language-server leads to augspec's schema.
pub fn links_schema(path: &Path, text: &str) -> bool {
    let link = text.lines().find_map(|line| {
        let options = line.strip_prefix('#')?.trim_start().strip_prefix("yaml-language-server:")?;
        options.trim().strip_prefix("$schema=")
    });
    let folder = path.parent().unwrap_or(Path::new(""));
    link.is_some_and(|link| beginning(&folder.join(link)).contains("augspec"))
}

fn resembles<'a>(node: &Node, mut known: impl Iterator<Item = &'a str>) -> bool {
    let Some(written) = node.text() else { return false };
    known.any(|name| is_same_name(written, name) || similarity(written, name) >= LEAST_SIMILARITY)
}

fn has_mostly_known_keys(root: &Node) -> bool {
    let known = root.entries().filter(|(key, _)| resembles(key, keys_of(&WHOLE))).count();
    2 * known > root.entries().count()
}

fn has_operator(root: &Node, language: &Language) -> bool {
    let steps = root.get("steps").map_or(&[][..], Node::items);
    let mut names = steps.iter().map(|step| step.entries().next().map_or(step, |(key, _)| key));
    names.any(|name| resembles(name, keys_of(language.step_schema())))
}

fn has_input(root: &Node) -> bool {
    let kinds = list(&WHOLE["properties"]["inputs"]["additionalProperties"]["properties"]["kind"]["enum"]);
    let mut written = root.get("inputs").into_iter().flat_map(Node::entries).filter_map(|(_, input)| input.get("kind"));
    written.any(|kind| resembles(kind, kinds.iter().filter_map(|kind| kind.as_str())))
}

fn inherits_file(root: &Node) -> bool {
    let mut names = root.get("inherit").into_iter().flat_map(Node::scalars).filter_map(Node::text);
    names.any(|name| [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending)))
}

/// It spares most other files the parser.
pub fn has_main_key(text: &str) -> bool {
    let is_small = text.len() as u64 <= limits::CONFIG_BYTES;
    let is_in_braces = text.lines().any(|line| line.starts_with('{'));
    let is_at_top =
        |key: &&str| if is_in_braces { text.contains(key) } else { text.lines().any(|line| line.starts_with(key)) };
    is_small && ["steps", "inputs", "inherit", "dest"].iter().any(is_at_top)
}

pub fn is_config(path: &Path, text: &str, language: &Language) -> bool {
    if text.lines().any(|line| line.trim_end() == MARKER) || links_schema(path, text) {
        return true;
    }
    let Some((_, root)) = has_main_key(text).then(|| repair(text)).flatten() else { return false };
    let has_own_part =
        has_operator(&root, language) || has_input(&root) || inherits_file(&root) || root.get("dest size").is_some();
    has_own_part && has_mostly_known_keys(&root)
}

/// A new file whose first step is being typed. It is too early to say whose it is, and to mark anything in it.
pub fn may_become_config(root: &Node) -> bool {
    let has_only_known_keys = root.entries().all(|(key, _)| resembles(key, keys_of(&WHOLE)));
    let has_one_word = root.get("steps").is_some_and(|steps| matches!(steps.items(), [step] if step.text().is_some()));
    has_only_known_keys && has_one_word
}
