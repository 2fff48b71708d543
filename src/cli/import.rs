//! `augspec import`

use super::console::{Failure, Outcome, print};
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Import {
    /// A YAML or JSON file that is, or holds, what `albumentations.save` writes
    file: PathBuf,
    /// The pipeline's place in a larger config, as in train_aug or data.train
    #[arg(long)]
    key: Option<String>,
    /// Declare a mask beside the image
    #[arg(long)]
    mask: bool,
}

pub fn import(Import { file, key, mask }: Import) -> Outcome {
    let name = file.display().to_string();
    let text = crate::config::load::read(&file)
        .map_err(|(reason, fix)| Failure::new(format!("cannot read `{name}`: {reason}; {fix}")))?;
    print(crate::import::import(&name, &text, key.as_deref(), mask).map_err(Failure::new)?)
}
