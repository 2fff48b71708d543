//! From another library's pipeline, saved or live, to a config.
//!
//! Each library has a folder. For those of transforms, `translate` declares the inputs and takes every transform
//! through `Context::carry`.

mod albumentations;
mod arguments;
mod context;
pub mod cropping;
mod draft;
mod finish;
mod inputs;
mod saved;
mod step;
mod torchvision;
pub mod transformers;

use arguments::{distinct, release_of};
use augspec_config as config;
use augspec_kernels::array;
use augspec_ops::graph;
use context::{Adopt, Context};
pub use saved::read;
use serde_json::{Value as Json, json};

/// `name` is the file's, and `with_mask` declares a mask, which a saved pipeline seldom tells of.
pub fn import(name: &str, text: &str, key: Option<&str>, with_mask: bool) -> Result<String, String> {
    // Old releases saved Python's tuples with their tag.
    let document = saved::parse(name.as_ref(), &text.replace("!!python/tuple", "              "))?;
    let (root, release) = saved::choose(&document, key).map_err(|problem| format!("{name}: {problem}"))?;
    let mut context = Context::new(None);
    context.release = release;
    let given = if with_mask { json!({"mask": {"kind": "mask"}}) } else { Json::Null };
    let steps = albumentations::translate(root, &given, &mut context);
    let heading = "From Albumentations, which rounds to 8 bits after every step; augspec rounds once, at the end.";
    finish::config(heading, &steps, &mut context).map_err(|problem| format!("{name}: {problem}"))
}

/// A live pipeline, as Python describes it: `{library, version, transform, inputs}`. A processor's files have a
/// `path` in place of the `transform`.
///
/// The answer has the `config`, the names of its `own` steps, and a sentence for each of the `differences`.
pub fn convert(described: &Json, adopt: Adopt) -> Result<Json, String> {
    let root = &described["transform"];
    let given = &described["inputs"];
    inputs::check_given(given)?;
    let mut context = Context::new(Some(adopt));
    context.release = release_of(&described["version"]);
    let library = described["library"].as_str().unwrap_or_default();
    if library == "transformers" {
        let transformers::Translation { config, differences } = match described["path"].as_str() {
            Some(path) => transformers::import(path.as_ref(), given)?,
            None => transformers::translate(root, None, given)?,
        };
        return Ok(json!({"config": config, "own": [], "differences": differences}));
    }
    let steps = match library {
        "Albumentations" => albumentations::translate(root, given, &mut context),
        "torchvision" => torchvision::translate(root, given, &mut context),
        _ => return Err(format!("there is no translator for `{library}`")),
    };
    let config = finish::config(&format!("From {library}."), &steps, &mut context)?;
    let differences = distinct([context.adopted, context.approximations, context.remarks].concat());
    let own: Vec<&Json> = context.own.iter().map(|signature| &signature["name"]).collect();
    Ok(json!({"config": config, "own": own, "differences": differences}))
}
