//! A config that may be stored or shown.

use super::Pipeline;
use crate::array::secrets::without_secrets;
use crate::config::yaml;
use serde_json::Value as Json;

/// The keys of `data` that name places. A URL anywhere else is a value, and hiding it would change the config.
const PLACES: [&str; 5] = ["input", "index", "only", "classes", "source"];

fn each_text(value: &mut Json, visit: &mut impl FnMut(&mut String)) {
    match value {
        Json::String(text) => visit(text),
        Json::Object(entries) => entries.values_mut().for_each(|value| each_text(value, visit)),
        _ => {}
    }
}

impl Pipeline {
    /// As `to_yaml`, without the passwords and queries of the URLs that it reads.
    pub(crate) fn to_yaml_without_secrets(&self) -> String {
        let data = &self.config().data;
        let mut places = Vec::new();
        for mut data in data.parts().map(|(.., part)| serde_json::json!(part)).chain([serde_json::json!(data)]) {
            PLACES.iter().for_each(|key| each_text(&mut data[key], &mut |place| places.push(place.clone())));
        }
        // A variable may hold one.
        let mut document = self.resolved_with_variables();
        each_text(&mut document, &mut |text| {
            if places.contains(text) {
                *text = without_secrets(text).into_owned();
            }
        });
        yaml::write(&document)
    }
}
