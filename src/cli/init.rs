//! `augspec init`

use super::console::{Failure, Outcome, print, write_whole};
use clap::Args;
use clap::builder::PossibleValuesParser;
use std::path::Path;

macro_rules! recipes {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../configs/", $name, ".yaml")))),*]
    };
}

const RECIPES: &[(&str, &str)] = &recipes!(
    "ade20k",
    "centre-crop",
    "colourisation",
    "dino",
    "eurosat-train",
    "eurosat-validate",
    "imagenet",
    "imagenet-timm",
    "per-image-crop",
    "pipeline",
    "points",
    "rgb-depth",
    "segmentation",
    "shared-crop",
    "simclr",
    "simmim",
    "style-transfer-test",
    "style-transfer-train",
    "super-resolution",
    "ultra-grid",
    "yolo"
);

const SCHEMA: &str = "pipeline.schema.json";

#[derive(Args)]
pub struct Init {
    /// The recipe to start from
    #[arg(default_value = "pipeline", value_parser = PossibleValuesParser::new(RECIPES.iter().map(|(name, _)| *name)))]
    recipe: String,
}

pub fn init(Init { recipe }: Init) -> Outcome {
    let own = RECIPES.iter().find(|(name, _)| *name == recipe).map_or("", |(_, text)| text);
    if Path::new(&format!("{recipe}.yaml")).exists() {
        return Err(Failure::new(format!(
            "{recipe}.yaml exists; move it away, or renew only the schema with `augspec schema > {SCHEMA}`"
        )));
    }
    for (name, text) in RECIPES.iter().map(|(name, text)| (format!("{name}.yaml"), text)) {
        if (**text == *own || own.contains(&format!("inherit: {name}"))) && !Path::new(&name).exists() {
            write_whole(name.as_ref(), text.replace("../schemas/", "./").as_bytes())?;
        }
    }
    write_whole(SCHEMA.as_ref(), crate::config::schema::schema().as_bytes())?;
    print(format!(
        "wrote {recipe}.yaml and {SCHEMA}\nsee what it does: augspec preview {recipe}.yaml --output preview.png"
    ))
}
