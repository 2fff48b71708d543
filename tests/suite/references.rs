//! Values that other libraries computed. The scripts `python/tests/expected/make_values*.py` renew them.

use augspec::internal::{decode_field, examples, values};
use augspec::{Pipeline, Sample, TensorView};
use serde_json::{Map, Value as Json};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

const FOLDER: &str = "python/tests/expected";

/// No other library can know their noise, so `noises` holds them to their distributions.
const NOISES: [&str; 4] = ["elastic", "gaussian noise", "multiplicative noise", "sensor noise"];

/// Each lists cases, whose arrays are in the `.npz` beside it.
fn files() -> Vec<PathBuf> {
    let paths = std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    let lists_cases = |name: &str| name.starts_with("values") && name.ends_with(".json");
    paths.filter(|path| lists_cases(&path.file_name().unwrap().to_string_lossy())).collect()
}

fn cases(file: &Path) -> Map<String, Json> {
    serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap()
}

fn arrays(file: &Path) -> BTreeMap<String, TensorView<'static>> {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(file.with_extension("npz")).unwrap()).unwrap();
    let reader = Pipeline::from_str("inputs: {array: {kind: label}}\nsteps: []").unwrap();
    let count = archive.len();
    let read = |i| {
        let mut file = archive.by_index(i).unwrap();
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).unwrap();
        let name = String::from_utf8_lossy(file.name_raw()).trim_end_matches(".npy").to_string();
        (name, decode_field(&reader, "array", &bytes).unwrap())
    };
    (0..count).map(read).collect()
}

/// How the case fails, if it does. Its first sample is judged; any others are there to be mixed in.
fn failure(name: &str, case: &Json, arrays: &BTreeMap<String, TensorView<'static>>) -> Option<String> {
    let fields = [&case["fields"]].into_iter().chain(case["others"].as_array().into_iter().flatten());
    let sample = |(index, fields): (u64, &Json)| {
        let given = fields.as_object().unwrap().iter();
        given.fold(Sample::new(index), |sample, (field, key)| sample.with(field, arrays[key.as_str().unwrap()].clone()))
    };
    let samples: Vec<Sample> = (case["index"].as_u64().unwrap()..).zip(fields).map(sample).collect();
    let batch = Pipeline::from_str(&case["config"].to_string()).unwrap().run(&samples, 0).unwrap();
    let wanted: Vec<_> = arrays
        .iter()
        .filter_map(|(key, array)| Some((key.strip_prefix(&format!("{name}/"))?, array.to_tensor())))
        .collect();
    assert!(!wanted.is_empty(), "`{name}` has no values");
    wanted.into_iter().find_map(|(field, wanted)| {
        let got = batch.tensor(field).unwrap().view().split().next().unwrap().to_tensor();
        if got.shape() != wanted.shape() {
            return Some(format!("{name}: `{field}` is {:?}, and not {:?}", got.shape(), wanted.shape()));
        }
        let got = values(&got);
        let wanted = values(&wanted);
        let gaps = got.iter().zip(&wanted).map(|(got, wanted)| (got - wanted).abs());
        let gap = if case["on_average"] == true {
            gaps.sum::<f64>() / got.len() as f64
        } else {
            gaps.max_by(f64::total_cmp)?
        };
        let range = wanted.iter().copied().reduce(f64::max)? - wanted.iter().copied().reduce(f64::min)?;
        let allowed = if field == "mask" { 0.0 } else { case["within"].as_f64()? * range };
        (gap > allowed || gap.is_nan()).then(|| format!("{name}: `{field}` is {gap} from {}", case["by"]))
    })
}

#[test]
fn operators_give_the_values_of_other_libraries() {
    let mut failures = Vec::new();
    for file in files() {
        let arrays = arrays(&file);
        failures.extend(cases(&file).iter().filter_map(|(name, case)| failure(name, case, &arrays)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_operator_has_a_reference() {
    let all = files().into_iter().flat_map(|file| cases(&file));
    let steps: String = all.map(|(_, case)| case["config"]["steps"].to_string()).collect();
    let lacks_one = |name: &&str| !steps.contains(&format!("\"{name}\"")) && !NOISES.contains(name);
    assert_eq!(
        examples().map(|(name, _)| name).filter(lacks_one).collect::<Vec<_>>(),
        [""; 0],
        "add a case to make_values.py, or to a script beside it"
    );
}

#[test]
fn noises() {
    let ramp = augspec::ndarray::Array2::from_shape_fn([200, 200], |(_, x)| x as f32);
    // The mean and the deviation of the change, in the columns around the value 100.
    let change = |step: &str| {
        let config = format!(
            "inputs: {{image: {{kind: image, channels: 1, dtype: float32, range: [0, 200]}}}}\nsteps: [{step}]"
        );
        let samples: Vec<Sample> = (0..8).map(|index| Sample::new(index).with("image", ramp.view())).collect();
        let after = values(Pipeline::from_str(&config).unwrap().run(&samples, 0).unwrap().tensor("image").unwrap());
        let columns = after.iter().zip((0..200).cycle()).filter(|(_, x)| (80..=120).contains(x));
        let changes: augspec::ndarray::Array1<f64> = columns.map(|(value, x)| value - f64::from(x)).collect();
        [changes.mean().unwrap(), changes.std(0.0)]
    };
    let expected = [
        (
            "elastic: {alpha: 50, sigma: 3, border: edge}",
            [0.0, 50.0 / 2.0 / 3f64.sqrt() / (2.0 * std::f64::consts::PI.sqrt() * 3.0)],
        ),
        ("gaussian noise: {std: 10, mean: 2}", [2.0, 10.0]),
        ("multiplicative noise: {factor: [0.9, 1.3]}", [10.0, 11.7]),
        ("sensor noise: {shot: 0.01, read: 0.05}", [0.0, 200.0 * (0.01 * 0.5 + 0.05f64.powi(2)).sqrt()]),
    ];
    for (name, (step, [mean, deviation])) in NOISES.iter().zip(expected) {
        let found = change(step);
        assert!(
            step.starts_with(name) && (found[0] - mean).abs() < 0.3 && (found[1] / deviation - 1.0).abs() < 0.08,
            "{step} gives {found:?}"
        );
    }
}
