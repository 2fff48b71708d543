//! A config without its defaults is the same config.

use crate::generate::Dice;
use crate::{cases, files_in};
use augspec::Pipeline;

fn assert_same_when_short(pipeline: &Pipeline) {
    let short = pipeline.to_yaml_without_defaults();
    let again = Pipeline::from_str(&short).unwrap_or_else(|error| panic!("{short}\n{error}"));
    assert_eq!(again.fingerprint(), pipeline.fingerprint(), "{short}");
    assert_eq!(again.to_yaml(), pipeline.to_yaml(), "{short}");
}

#[test]
fn every_recipe_is_the_same_when_short() {
    files_in("configs", "yaml").iter().for_each(|path| assert_same_when_short(&Pipeline::from_path(path).unwrap()));
}

#[test]
fn random_pipelines_are_the_same_when_short() {
    let configs = (0..cases(200)).map(|seed| Dice::new(seed).case().0);
    let pipelines: Vec<Pipeline> = configs.filter_map(|config| Pipeline::from_str(&config).ok()).collect();
    assert!(pipelines.len() > 100);
    pipelines.iter().for_each(assert_same_when_short);
}
