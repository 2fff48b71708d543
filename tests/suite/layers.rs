//! The shape of the source: layers import only downwards, and no two files import each other.

use regex_lite::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// From the top. Modules of one layer do not import each other.
const LAYERS: [&[&str]; 18] = [
    &["lib", "main", "internal"],
    &["cli"],
    &["editor"],
    &["run", "preview", "import", "stats", "indexing", "profile"],
    &["destination"],
    &["loader"],
    &["pipeline"],
    &["sources"],
    &["decode"],
    &["settings", "progress"],
    &["readers"],
    &["engine"],
    &["config"],
    &["ops"],
    &["graph"],
    &["plan"],
    &["kernels", "store"],
    &["array"],
];

/// These crates are one layer each, so their `crate::` begins there. The others have a folder for each layer.
const WHOLE_CRATES: [&str; 3] = ["config", "engine", "import"];

/// The others that may touch the file system. A folder stands for all in it.
const NO_DATA: [(&str, &str); 10] = [
    ("config::load", "reads configs"),
    ("import", "reads other libraries' configs"),
    ("cli::console", "writes the commands' output files"),
    ("destination", "looks at what an output would replace"),
    ("editor::studio::save::file", "writes the config that the studio was given"),
    ("indexing", "writes the index"),
    ("run::folder", "writes a run's folder"),
    ("run::writer", "removes the folder of a run that made nothing"),
    ("run::manifest", "reads a run's manifest back"),
    ("sources::tables::scan_cache", "keeps scans in the user's cache folder"),
];

type Module = Vec<String>;

/// Each file's code, without its comments and unit tests.
fn read_modules(folder: &Path, module: Module, found: &mut BTreeMap<Module, String>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let own = if stem == "mod" || (stem == "lib" && !module.is_empty()) {
            module.clone()
        } else {
            [&module[..], &[stem.to_string()]].concat()
        };
        if path.is_dir() {
            read_modules(&path, own, found);
        } else if stem != "tests" && path.extension().is_some_and(|ending| ending == "rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text
                .split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"));
            found.insert(own, code.collect::<Vec<_>>().join("\n"));
        }
    }
}

fn all_modules() -> BTreeMap<Module, String> {
    let mut modules = BTreeMap::new();
    for folder in Path::new("crates").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let layer = WHOLE_CRATES.into_iter().find(|name| folder.ends_with(name));
        read_modules(&folder.join("src"), layer.into_iter().map(String::from).collect(), &mut modules);
    }
    read_modules(Path::new("src"), Vec::new(), &mut modules);
    modules
}

/// `a::{b, c::{d}}` as `a::b` and `a::c::d`.
fn flattened(tree: &str) -> Vec<String> {
    let Some(group) = Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap().captures(tree) else {
        return tree.split(',').filter_map(|path| path.split_whitespace().next()).map(str::to_string).collect();
    };
    let paths: Vec<String> = flattened(&group[2]).iter().map(|path| format!("{}{path}", &group[1])).collect();
    flattened(&tree.replacen(&group[0], &paths.join(","), 1))
}

/// The file that a path, written in `module`, leads to. A name that no module holds is one of `lib.rs`.
fn target(module: &Module, path: &str, modules: &BTreeMap<Module, String>) -> Option<Module> {
    let mut place = module.clone();
    for (i, part) in path.split("::").enumerate() {
        let child = [&place[..], &[part.to_string()]].concat();
        match part {
            "crate" => {
                let own = [&module[0], path.split("::").nth(1).unwrap_or_default()].map(String::from);
                let stays = WHOLE_CRATES.contains(&own[0].as_str()) && !modules.contains_key(&own[1..]);
                place.truncate(usize::from(stays));
            }
            "super" => _ = place.pop(),
            _ if modules.contains_key(&child) => place = child,
            _ if i == 0 => return None,
            _ => break,
        }
    }
    Some(if place.is_empty() { vec!["lib".to_string()] } else { place })
}

fn imports(modules: &BTreeMap<Module, String>) -> BTreeSet<(Module, Module)> {
    let uses = Regex::new(r"(pub )?use ([^;]*);").unwrap();
    let paths = Regex::new(r"\b\w+(::\w+)+").unwrap();
    let mut found = BTreeSet::new();
    for (module, code) in modules {
        // A re-export names a module's contents, and does not use them.
        let used = uses
            .captures_iter(code)
            .filter(|found| found.get(1).is_none() || found[2].starts_with("crate"))
            .flat_map(|found| flattened(&found[2]));
        let rest = uses.replace_all(code, "");
        let written = used.chain(paths.find_iter(&rest).map(|path| path.as_str().to_string()));
        found.extend(
            written
                .filter_map(|path| target(module, &path, modules))
                .filter(|other| other != module)
                .map(|other| (module.clone(), other)),
        );
    }
    found
}

fn offences(modules: &BTreeMap<Module, String>) -> Vec<String> {
    let imports = imports(modules);
    let layer = |module: &Module| {
        LAYERS.iter().position(|names| names.contains(&module[0].as_str())).expect("every module has a layer")
    };
    let is_wrong = |(from, to): &&(Module, Module)| {
        let goes_up = from[0] != to[0] && layer(to) <= layer(from) && layer(from) > 0;
        goes_up || imports.contains(&(to.clone(), from.clone()))
    };
    imports.iter().filter(is_wrong).map(|(from, to)| format!("{} → {}", from.join("::"), to.join("::"))).collect()
}

#[test]
fn layers_import_downwards_and_no_two_files_import_each_other() {
    let mut modules = all_modules();
    assert_eq!(offences(&modules), [""; 0]);

    let mut add =
        |module: [&str; 2], line: &str| modules.get_mut(&module.map(String::from)[..]).unwrap().push_str(line);
    add(["array", "view"], "use crate::{plan::{image::Image}};");
    add(["array", "dtype"], "fn f() { super::tensor::f() }");
    let found = offences(&modules);
    for planted in ["array::dtype → array::tensor", "array::view → plan::image"] {
        assert!(found.iter().any(|offence| offence == planted), "{found:?}");
    }
}

/// The modules that touch the file system, though they are not the local store.
fn trespassers(modules: &BTreeMap<Module, String>) -> Vec<String> {
    let questions = "metadata|symlink_metadata|exists|try_exists|is_dir|is_file|read_dir|read_link|canonicalize";
    let touches =
        Regex::new(&format!(r"\bfs::|\bstd::fs\b|\bglob(_with)?\(|\.({questions})\(\)|Path::({questions})\b")).unwrap();
    let allowed = || NO_DATA.iter().map(|(module, _)| *module).chain(["store::local", "store::remote::disk_cache"]);
    // A tar's member has a kind too.
    let touching = modules.iter().filter(|(_, code)| touches.is_match(&code.replace("kind.is_file()", "")));
    let names = touching.map(|(module, _)| module.join("::"));
    names.filter(|name| !allowed().any(|own| format!("{name}::").starts_with(&format!("{own}::")))).collect()
}

#[test]
fn only_the_store_touches_data_files() {
    let mut modules = all_modules();
    assert_eq!(trespassers(&modules), [""; 0]);

    modules.insert(vec!["decode".into(), "new".into()], "use std::{fs, io};\nfn f() { fs::read(path) }".into());
    modules.insert(vec!["sources".into(), "new".into()], "fn f() { path.is_dir() }".into());
    assert_eq!(trespassers(&modules), ["decode::new", "sources::new"]);
}
