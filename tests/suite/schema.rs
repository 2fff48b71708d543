//! The editor and the loader agree.

use crate::generate::Dice;
use crate::{cases, files_in};
use augspec::{Pipeline, Severity};
use serde_json::{Value as Json, json};

#[test]
fn the_committed_schema_is_current() {
    let committed = std::fs::read_to_string("schemas/pipeline.schema.json").unwrap();
    assert!(committed == augspec::schema(), "renew it: python python/tests/pages.py");
}

#[test]
fn the_schema_is_small_enough_to_copy_into_a_project() {
    let size = augspec::schema().len();
    assert!(size < 1_000_000, "{size} bytes");
}

fn pointers(value: &Json, path: String, found: &mut Vec<String>) {
    match value {
        Json::Object(entries) => {
            entries.iter().for_each(|(key, value)| pointers(value, format!("{path}/{key}"), found))
        }
        Json::Array(items) => {
            items.iter().enumerate().for_each(|(i, item)| pointers(item, format!("{path}/{i}"), found))
        }
        _ => {}
    }
    found.push(path);
}

fn mutate(config: &mut Json, dice: &mut Dice) {
    let values = json!([null, true, false, 0, 1, -1, 2.0, 0.5, 1e9, "", "nearest", "Nearest", "sobel", "invert", "resize", "5", "70%", [], [1], [1, 2], [1, 2, 3], ["a"], [null], {}, {"name": "normal"}, {"name": "beta", "alpha": 1, "beta": 2}, {"kind": "mask"}, {"N": 4}]);
    let keys = [
        "p",
        "size",
        "Size",
        "id",
        "name",
        "min",
        "steps",
        "dest size",
        "random_crop",
        "fill",
        "kind",
        "invert",
        "nonsense",
        "path",
        "seed",
    ];
    let value = values[dice.below(values.as_array().unwrap().len())].clone();
    let mut places = Vec::new();
    pointers(config, String::new(), &mut places);
    match (config.pointer_mut(&places[dice.below(places.len())]).unwrap(), dice.below(3)) {
        (Json::Object(entries), 0) => _ = entries.insert(dice.pick(&keys).into(), value),
        (Json::Object(entries), 1) if !entries.is_empty() => {
            _ = entries.remove(&entries.keys().nth(dice.below(entries.len())).unwrap().clone())
        }
        (Json::Array(items), 0) => items.push(value),
        (Json::Array(items), 1) => _ = items.pop(),
        (slot, _) => *slot = value,
    }
}

#[test]
fn mutated_configs_get_one_verdict() {
    let validator = jsonschema::validator_for(&serde_json::from_str(&augspec::schema()).unwrap()).unwrap();
    let files = files_in("configs", "yaml").into_iter().map(|path| std::fs::read_to_string(path).unwrap());
    let steps = augspec::internal::examples().map(|(name, example)| format!("steps: [{{{name}: {example}}}]"));
    let configs: Vec<Json> = files
        .chain(steps)
        .filter(|text| !text.contains("inherit:"))
        .map(|text| {
            let mut config: serde_yaml::Value = serde_yaml::from_str(&text).unwrap();
            // One pass leaves the merges of what it merged.
            (0..2).for_each(|_| config.apply_merge().unwrap());
            serde_json::to_value(config).unwrap()
        })
        .collect();
    let mut passed = 0;
    for seed in 0..cases(3000) {
        let mut dice = Dice::new(seed);
        let mut config = configs[dice.below(configs.len())].clone();
        (0..dice.below(3)).for_each(|_| mutate(&mut config, &mut dice));
        let diagnostics = Pipeline::from_str(&config.to_string())
            .map_or_else(|error| error.diagnostics, |pipeline| pipeline.warnings().to_vec());
        let objection = diagnostics
            .iter()
            .find(|found| found.stage == "spelling" || (found.severity == Severity::Error && found.stage != "type"));
        assert_eq!(
            validator.is_valid(&config),
            objection.is_none(),
            "{config}\nloader: {objection:?}\nschema: {:?}",
            validator.validate(&config).err().map(|error| error.to_string())
        );
        passed += u64::from(objection.is_none());
    }
    assert!((cases(1000)..cases(2500)).contains(&passed), "{passed} passed, which tests one verdict only");
}
