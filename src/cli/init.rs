//! `augspec init`

use super::console::{Outcome, print, write_whole};
use crate::destination::check_new_file;
use crate::store::Stores;
use clap::Args;
use clap::builder::PossibleValuesParser;

macro_rules! recipes {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../configs/", $name, ".yaml")))),*]
    };
}

const RECIPES: &[(&str, &str)] = &recipes!(
    "ade20k",
    "augmix",
    "centre-crop",
    "chest-xray",
    "cifar-autoaugment",
    "clip",
    "colourisation",
    "copy-paste",
    "depth-intrinsics",
    "detr",
    "dino",
    "dinov2",
    "eurosat-train",
    "eurosat-validate",
    "fixmatch",
    "fixmatch-mix",
    "geotiff-windows",
    "imagenet",
    "imagenet-timm",
    "kinetics",
    "kinetics-video",
    "naflex",
    "nnunet-2d",
    "nnunet-3d",
    "panoptic",
    "per-image-crop",
    "pipeline",
    "points",
    "pose",
    "progressive",
    "raft",
    "re-identification",
    "real-esrgan",
    "rgb-depth",
    "sdxl",
    "segmentation",
    "sentinel-2",
    "shared-crop",
    "simclr",
    "simmim",
    "slide-patches",
    "style-transfer-test",
    "style-transfer-train",
    "super-resolution",
    "ten-crop",
    "text-detection",
    "ultra-grid",
    "volume-windows",
    "yolo",
    "yolo-oriented"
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
    let fix = format!("move it away, or renew only the schema with `augspec schema > {SCHEMA}`");
    check_new_file(format!("{recipe}.yaml").as_ref(), &fix)?;
    // The schema is renewed, unless it is another tool's.
    let start = Stores::default().start(SCHEMA.as_ref(), 256).unwrap_or_default();
    if !String::from_utf8_lossy(&start).contains("augspec") {
        check_new_file(SCHEMA.as_ref(), "move it away")?;
    }
    for (name, text) in RECIPES.iter().map(|(name, text)| (format!("{name}.yaml"), text)) {
        if (**text == *own || own.contains(&format!("inherit: {name}"))) && check_new_file(name.as_ref(), "").is_ok() {
            write_whole(name.as_ref(), text.replace("../schemas/", "./").as_bytes())?;
        }
    }
    write_whole(SCHEMA.as_ref(), crate::config::editor::schema().as_bytes())?;
    print(format!(
        "wrote {recipe}.yaml and {SCHEMA}\nsee what it does: augspec preview {recipe}.yaml --output preview.png"
    ))
}
