//! Layers: merging mappings, and setting values by path.

use crate::diagnostic::Report;
use crate::graph::problem::{Edit, Key};
use crate::graph::{KeyPath, Outcome, Problem, limits};
use crate::schema::spelling::is_same_name;
use crate::schema::{WHOLE, short_form, types_of};
use crate::syntax::tree::{Entry, Item, Span, Tree};
use crate::syntax::yaml;
use serde_json::Value as Json;

/// Mappings merge; all else replaces. A mapping with another `name` is another thing, and replaces too.
pub fn merge(base: &mut Tree, layer: Tree) {
    let names = base.get("name").and_then(Tree::text).zip(layer.get("name").and_then(Tree::text));
    let is_renamed = names.is_some_and(|(old, new)| old != new);
    match (&mut base.item, layer.item) {
        (Item::Map(entries), Item::Map(added)) if !is_renamed => {
            added.into_iter().for_each(|entry| merge_entry(entries, entry))
        }
        (_, item) => *base = Tree { item, span: layer.span },
    }
}

fn merge_entry(entries: &mut Vec<Entry>, entry: Entry) {
    match entries.iter_mut().find(|other| other.key == entry.key) {
        Some(other) => {
            if other.value.entries().is_empty() {
                other.span = entry.span;
            }
            merge(&mut other.value, entry.value);
        }
        None => entries.push(entry),
    }
}

pub struct NamedStep {
    pub operator: String,
    pub id: Option<String>,
    /// From the list to the step's keys.
    route: Vec<Key>,
}

/// The steps of a list, and those in its containers.
pub fn named_steps(list: &Tree) -> Vec<NamedStep> {
    let mut steps = Vec::new();
    collect_steps(list, &[], &mut steps);
    steps
}

fn collect_steps(list: &Tree, route: &[Key], found: &mut Vec<NamedStep>) {
    for (i, step) in list.items().iter().enumerate() {
        let [Entry { key, value, .. }] = step.entries() else { continue };
        let route = [route, &[Key::Index(i), Key::Name(key.clone())]].concat();
        let id = value.get("id").and_then(Tree::text).map(str::to_string);
        found.push(NamedStep { operator: key.clone(), id, route: route.clone() });
        if let Some(inner) = value.get("steps") {
            collect_steps(inner, &[&route[..], &[Key::Name("steps".into())]].concat(), found);
        }
        for (i, branch) in value.get("each").into_iter().flat_map(Tree::items).enumerate() {
            collect_steps(branch, &[&route[..], &[Key::Name("each".into()), Key::Index(i)]].concat(), found);
        }
    }
}

/// What is left of `path` after `name`, which may itself hold dots.
fn after<'p>(path: &'p str, name: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(name).or_else(|| path.strip_prefix(&name.replace(' ', "_")))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') }
}

fn first_name(path: &str) -> (&str, &str) {
    path.split_once('.').unwrap_or((path, ""))
}

struct Setter<'a> {
    report: &'a mut Report,
    span: Span,
    step: &'a Json,
}

impl<'a> Setter<'a> {
    fn respelled(&mut self, written: &str, usual: &str) {
        // Hydra's command line cannot write a space.
        if written != usual && written.replace('_', " ") != usual {
            self.report.respelled(self.span, written, usual, Edit::rename(written, usual));
        }
    }

    fn find_step<'p>(&mut self, list: &Tree, path: &'p str) -> Outcome<(Vec<Key>, &'p str)> {
        let steps = named_steps(list);
        if let Some((step, rest)) = steps.iter().find_map(|step| Some((step, after(path, step.id.as_ref()?)?))) {
            return Ok((step.route.clone(), rest));
        }
        let (name, rest) = first_name(path);
        let by_place = |step: &&NamedStep| {
            step.route.len() == 2 && name.parse().is_ok_and(|place| step.route[0] == Key::Index(place))
        };
        if let Some(step) = steps.iter().find(by_place) {
            return Ok((step.route.clone(), rest));
        }
        match steps.iter().filter(|step| is_same_name(name, &step.operator)).collect::<Vec<_>>()[..] {
            [step] => {
                self.respelled(name, &step.operator);
                Ok((step.route.clone(), rest))
            }
            [] => {
                let known = steps.iter().flat_map(|step| step.id.iter().chain([&step.operator])).map(String::as_str);
                let message = format!("there is no step `{name}`");
                match steps.is_empty() {
                    true => Err(Problem::new(message, "this config has no `steps`")),
                    false => Err(Problem::unknown(message, name, known)),
                }
            }
            ref several => {
                let fix = "give the one that you mean an `id`, and use that";
                Err(Problem::new(format!("`{name}` names {} steps", several.len()), fix))
            }
        }
    }

    fn find_item<'p>(&mut self, list: &Tree, path: &'p str) -> Outcome<(Vec<Key>, &'p str)> {
        let (name, rest) = first_name(path);
        let is_named = |item: &Tree| item.get("name").and_then(Tree::text).is_some_and(|own| is_same_name(name, own));
        let numbered = name.parse().ok().filter(|&place| place < list.items().len());
        let Some(place) = list.items().iter().position(is_named).or(numbered) else {
            let fix = "use an entry's `name`, or its place counted from 0";
            return Err(Problem::new(format!("this list has no entry `{name}`"), fix));
        };
        Ok((vec![Key::Index(place)], rest))
    }

    /// The list that a default, or the one number of a square, stands for.
    fn as_list(&self, tree: &Tree, key: &str, schema: &Json) -> Outcome<Tree> {
        let value = if tree.is_null() { schema["default"].clone() } else { tree.to_json() };
        let is_size = value.is_u64() && schema["maxItems"] == 2 && types_of(schema).contains(&"integer");
        let items = if is_size { Json::from(vec![value; 2]) } else { value };
        let parsed = yaml::parse(&items.to_string(), true, self.span).ok().filter(|_| items.is_array());
        let message = format!("`{key}` is no list here, so it has no entries");
        let mut list = parsed.ok_or(Problem::new(message, format!("set all of it, as in `{key}=[0, 1]`")))?;
        list.move_to(self.span);
        Ok(list)
    }

    /// `parent` is the key that holds `tree`, and `schema` is its schema.
    fn set(&mut self, tree: &mut Tree, (parent, schema): (&str, &'a Json), path: &str, value: Tree) -> Outcome {
        if path.is_empty() {
            merge(tree, value);
            return Ok(());
        }
        let wants_item = parent != "steps" && first_name(path).0.parse::<usize>().is_ok();
        if wants_item && types_of(schema).contains(&"array") && !matches!(tree.item, Item::List(_)) {
            *tree = self.as_list(tree, parent, schema)?;
        }
        if parent == "steps" || matches!(tree.item, Item::List(_)) {
            let (route, rest) =
                if parent == "steps" { self.find_step(tree, path) } else { self.find_item(tree, path) }?;
            let target = route.iter().try_fold(tree, |tree, key| match key {
                Key::Name(name) => tree.get_mut(name),
                Key::Index(i) => tree.items_mut().get_mut(*i),
            });
            let inner = match route.last() {
                Some(Key::Name(operator)) => &self.step["properties"][operator],
                _ => &schema["items"],
            };
            return target.map_or(Ok(()), |target| self.set(target, ("", inner), rest, value));
        }
        if !matches!(tree.item, Item::Map(_)) {
            *tree = Tree::empty_map(self.span);
        }
        let Item::Map(entries) = &mut tree.item else { return Ok(()) };
        let (written, rest) = first_name(path);
        let users_names = matches!(parent, "inputs" | "outputs" | "source" | "variables" | "where");
        let fitting = entries.iter().enumerate().filter_map(|(i, entry)| Some((i, after(path, &entry.key)?)));
        let exact = fitting.min_by_key(|(i, _)| !path.starts_with(&entries[*i].key));
        let (place, rest) = exact.unwrap_or_else(|| {
            let alike = entries.iter().position(|entry| !users_names && is_same_name(written, &entry.key));
            alike.inspect(|&place| self.respelled(written, &entries[place].key));
            let spaced = Some(written.replace('_', " ")).filter(|key| schema["properties"].get(key).is_some());
            let place = alike.unwrap_or_else(|| {
                let key = spaced.unwrap_or(written.to_string());
                entries.push(Entry { key, span: self.span, value: Tree { item: Item::Null, span: self.span } });
                entries.len() - 1
            });
            (place, rest)
        });
        let entry = &mut entries[place];
        if rest.is_empty() {
            entry.span = self.span;
        }
        let known =
            schema["properties"].as_object().into_iter().flatten().find(|(key, _)| is_same_name(&entry.key, key));
        let inner = known.map_or(&schema["additionalProperties"], |(_, inner)| inner);
        self.set(&mut entry.value, (if users_names { "" } else { &entry.key }, inner), rest, value)
    }
}

/// Applies one entry of `set`, or one override.
pub fn set(config: &mut Tree, Entry { key: path, span, value }: Entry, step: &Json, report: &mut Report) {
    let (first, _) = first_name(&path);
    let is_malformed = path.split('.').any(str::is_empty) || path.split('.').count() > limits::CONFIG_DEPTH;
    if is_malformed || ["inherit", "set"].contains(&first) {
        let message = format!("`{path}` is no path to a setting");
        return report.error("layer", span, message, "join keys with dots, as in `data.batch size`");
    }
    if is_same_name(first, "inputs") && first != path && config.get("inputs").is_none() {
        merge(config, Tree { item: Item::Text("image".into()), span }.under("kind").under("image").under("inputs"));
    }
    let path = short_form::redirected(&path, config);
    if let Err(problem) = (Setter { report, span, step }).set(config, ("", &WHOLE), path, value) {
        report.add("layer", span, problem);
    }
}

/// Where a path of `set` leads. `None` if it names a step or an entry that is not there.
pub fn resolve(config: &Tree, path: &str) -> Option<KeyPath> {
    let mut setter = Setter { report: &mut Report::default(), span: config.span, step: &Json::Null };
    let mut rest = short_form::redirected(path, config);
    let mut found = KeyPath::default();
    while !rest.is_empty() && found.0.len() < limits::CONFIG_DEPTH {
        let is_steps = matches!(found.0.last(), Some(Key::Name(name)) if name == "steps");
        let (name, after_name) = first_name(rest);
        let (route, after_route) = match config.at(&found.0) {
            Some(list) if is_steps => setter.find_step(list, rest).ok()?,
            Some(list @ Tree { item: Item::List(_), .. }) => setter.find_item(list, rest).ok()?,
            _ => (vec![Key::Name(name.to_string())], after_name),
        };
        found.0.extend(route);
        rest = after_route;
    }
    Some(found)
}
