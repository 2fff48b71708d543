//! `augspec import`

use super::console::{Failure, Outcome, print};
use crate::import::{cropping, transformers};
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Import {
    /// A YAML or JSON file that is, or holds, what `albumentations.save` writes; a Hugging Face model's folder or
    /// its preprocessor_config.json; or training configs that hold a CroppingAugm dictionary, of which later ones win
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// The pipeline's place in a larger config, as in train_aug or dataset.train
    #[arg(long)]
    key: Option<String>,
    /// Declare a mask beside the image
    #[arg(long)]
    mask: bool,
}

pub fn import(Import { files, key, mask }: Import) -> Outcome {
    let file = &files[0];
    let name = file.display().to_string();
    if transformers::is_processor(file) {
        if files.len() > 1 || key.is_some() {
            return Err(Failure::new(format!("{name}: a processor is one pipeline; give it alone, without --key")));
        }
        let inputs = serde_json::json!({"mask": mask.then(|| serde_json::json!({"kind": "mask", "fill": 0}))});
        return print(transformers::import(file, &inputs).map_err(Failure::new)?.config);
    }
    let text = crate::import::read(file).map_err(Failure::new)?;
    let is_saved = text.contains("__class_fullname__");
    if is_saved && files.len() > 1 {
        return Err(Failure::new(format!("{name}: Albumentations' pipelines are not layered; give one file")));
    } else if !is_saved && (files.len() > 1 || cropping::is_mentioned(&text)) {
        if mask {
            return Err(Failure::new(format!("{name}: CroppingAugm takes no mask; leave out --mask")));
        }
        return print(cropping::import(&files, key.as_deref()).map_err(Failure::new)?);
    }
    print(crate::import::import(&name, &text, key.as_deref(), mask).map_err(Failure::new)?)
}
