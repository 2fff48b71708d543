//! One processor's keys, over its class's defaults.

use super::classes::{self, Class, Family};
use crate::graph::listed;
use crate::step::Carried;
use serde_json::{Map, Value as Json, json};

/// They name the class, or say how the library runs, and change no result.
const WITHOUT_EFFECT: [&str; 10] = [
    "image_processor_type",
    "feature_extractor_type",
    "processor_class",
    "_processor_class",
    "_valid_processor_keys",
    "device",
    "disable_grouping",
    "image_seq_length",
    "input_data_format",
    "return_tensors",
];

/// What the library's `size` may say.
#[derive(Clone, Copy)]
pub enum Size {
    Exact([u64; 2]),
    Inside([u64; 2]),
    /// With a cap on the longer side.
    Shorter(u64, Option<u64>),
    Longer(u64),
}

pub struct Processor {
    pub name: &'static str,
    pub family: Family,
    keys: Map<String, Json>,
}

fn class_of(saved: &Json, model_type: Option<&str>) -> Carried<Class> {
    let mut known = classes::all();
    let written = ["image_processor_type", "feature_extractor_type"].iter().find_map(|key| saved[key].as_str());
    let is_meant = |class: &Class| match written {
        Some(written) => {
            let endings = ["ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor"];
            written.strip_prefix(class.name).is_some_and(|ending| endings.contains(&ending))
        }
        None => class.model_types.split(' ').any(|its| Some(its) == model_type),
    };
    match (known.iter().position(is_meant), written) {
        (Some(place), _) => Ok(known.swap_remove(place)),
        (None, Some(written)) => Err(format!(
            "`{written}` has no counterpart; write its steps by hand. The processors that convert are {}",
            listed(known.iter().map(|class| class.name))
        )),
        (None, None) => Err("it does not name its class, and no `config.json` beside it has a `model_type` whose \
             processor converts; add a line such as `\"image_processor_type\": \"ViTImageProcessor\"`"
            .to_string()),
    }
}

impl Processor {
    /// A null among the `saved` keys takes the place of the default, as in the library.
    pub fn new(saved: &Json, model_type: Option<&str>) -> Carried<Processor> {
        let given = saved.as_object().ok_or("it holds no keys; give a processor's `preprocessor_config.json`")?;
        let Class { name, family, defaults, .. } = class_of(saved, model_type)?;
        let mut keys: Map<String, Json> = defaults.iter().filter_map(Json::as_object).flatten().map(cloned).collect();
        let is_known = |key: &String| keys.contains_key(key) || WITHOUT_EFFECT.contains(&key.as_str());
        let unknown: Vec<_> = given.iter().filter(|(key, value)| !is_known(key) && !value.is_null()).collect();
        if !unknown.is_empty() {
            return Err(format!(
                "{} is not understood for {name}ImageProcessor; remove it if the model does not need it",
                listed(unknown.iter().map(|(key, _)| key))
            ));
        }
        keys.extend(given.iter().map(cloned));
        if let Some(old) = given.get("pad_and_return_pixel_mask").filter(|_| !given.contains_key("do_pad")) {
            keys["do_pad"] = old.clone();
        }
        if let Some(old) = given.get("rescale").filter(|old| !old.is_null()) {
            keys["do_rescale"] = old.clone();
        }
        let processor = Processor { name, family, keys };
        processor.require("data_format", json!("channels_first"))?;
        processor.require("use_square_size", json!(false))?;
        Ok(processor)
    }

    pub fn get(&self, key: &str) -> &Json {
        self.keys.get(key).unwrap_or(&Json::Null)
    }

    pub fn refusal(&self, key: &str, wanted: &str) -> String {
        format!("`{key}: {}` has no counterpart for {}ImageProcessor; give {wanted}", self.get(key), self.name)
    }

    /// For a key that can be carried over at one value only.
    pub fn require(&self, key: &str, wanted: Json) -> Carried<()> {
        let fits = self.get(key).is_null() || *self.get(key) == wanted;
        if fits { Ok(()) } else { Err(self.refusal(key, &wanted.to_string())) }
    }

    pub fn flag(&self, key: &str) -> Carried<bool> {
        let value = self.get(key);
        value.as_bool().or(value.is_null().then_some(false)).ok_or_else(|| self.refusal(key, "true or false"))
    }

    pub fn count(&self, key: &str) -> Carried<u64> {
        positive(self.get(key)).ok_or_else(|| self.refusal(key, "a whole number above 0"))
    }

    pub fn factor(&self, key: &str) -> Carried<f64> {
        self.get(key).as_f64().filter(|&factor| factor > 0.0).ok_or_else(|| self.refusal(key, "a number above 0"))
    }

    /// `crop_size` or `pad_size`.
    pub fn rectangle(&self, key: &str) -> Carried<[u64; 2]> {
        match size_of(self.get(key)) {
            Some(Size::Exact(size)) => Ok(size),
            _ => Err(self.refusal(key, "its `height` and `width`")),
        }
    }

    pub fn size(&self) -> Carried<Size> {
        match positive(self.get("size")) {
            Some(side) if !self.flag("default_to_square")? => Ok(Size::Shorter(side, positive(self.get("max_size")))),
            _ => size_of(self.get("size")).ok_or_else(|| self.refusal("size", "sides that the library takes")),
        }
    }

    /// Qwen's bounds, which its `size` has under the names of edges.
    pub fn area(&self) -> Carried<[u64; 2]> {
        let size = self.get("size");
        let bound = |own: &str, edge: &str| [self.get(own), &size[edge], &size[own]].into_iter().find_map(Json::as_u64);
        let bounds = bound("min_pixels", "shortest_edge").zip(bound("max_pixels", "longest_edge"));
        bounds.map(Into::into).ok_or_else(|| self.refusal("size", "its `shortest_edge` and `longest_edge`"))
    }
}

fn cloned((key, value): (&String, &Json)) -> (String, Json) {
    (key.clone(), value.clone())
}

fn positive(value: &Json) -> Option<u64> {
    value.as_u64().filter(|&number| number > 0)
}

fn size_of(value: &Json) -> Option<Size> {
    let entries = match value {
        Json::Object(entries) => entries,
        Json::Array(pair) if pair.len() == 2 => return Some(Size::Exact([positive(&pair[0])?, positive(&pair[1])?])),
        _ => return Some(Size::Exact([positive(value)?; 2])),
    };
    let mut keys: Vec<&str> = entries.keys().map(String::as_str).filter(|key| !value[key].is_null()).collect();
    keys.sort_unstable();
    let sides: Vec<u64> = keys.iter().map(|key| positive(&value[key])).collect::<Option<_>>()?;
    match keys[..] {
        ["height", "width"] => Some(Size::Exact([sides[0], sides[1]])),
        ["max_height", "max_width"] => Some(Size::Inside([sides[0], sides[1]])),
        ["shortest_edge"] => Some(Size::Shorter(sides[0], None)),
        ["longest_edge", "shortest_edge"] => Some(Size::Shorter(sides[1], Some(sides[0]))),
        ["longest_edge"] => Some(Size::Longer(sides[0])),
        _ => None,
    }
}
