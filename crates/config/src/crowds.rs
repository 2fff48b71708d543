//! The key `crowds` of a source, and the field that it adds.

use super::data::{Crowds, Data, LabelFormat, Source, SourceOptions};
use super::fields::Input;
use crate::array::DType;
use crate::graph::{Kind, Problem, Types};
use indexmap::IndexMap;

const ENDING: &str = " crowd";

impl Data {
    /// What any source says of the crowds in the files at `path`. Their rows must agree.
    #[doc(hidden)]
    pub fn crowds_in(&self, path: &str) -> Option<Crowds> {
        self.source.values().map(Source::options).filter(|other| other.path == path).find_map(|other| other.crowds)
    }

    fn keeps_crowds(&self, name: &str) -> bool {
        let options = self.source.get(name).map(Source::options);
        options.is_some_and(|own| own.format.is_some() && self.crowds_in(&own.path) == Some(Crowds::Keep))
    }

    /// Whether it is the `NAME crowd` of a source that keeps them.
    #[doc(hidden)]
    pub fn is_crowd_field(&self, name: &str) -> bool {
        name.strip_suffix(ENDING).is_some_and(|owner| self.keeps_crowds(owner))
    }

    pub(super) fn declare_crowds(&self, inputs: &mut IndexMap<String, Input>) {
        for name in self.source.keys().filter(|name| self.keeps_crowds(name)) {
            if inputs.get(name).is_some_and(|input| input.kind.is_annotation() && input.of.is_none()) {
                let flags =
                    Input { kind: Kind::Label, dtype: Some(DType::I64), of: Some(name.clone()), ..Input::default() };
                inputs.entry(format!("{name}{ENDING}")).or_insert(flags);
            }
        }
    }

    pub(super) fn check_crowds(&self, name: &String, inputs: &Types) -> Option<Problem> {
        let SourceOptions { path, format, crowds, .. } = self.source[name].options();
        let crowds = crowds?;
        let flags = format!("{name}{ENDING}");
        let is_taken =
            inputs.get(&flags).is_some_and(|field| field.kind != Kind::Label || field.of.as_ref() != Some(name));
        let problem = match format {
            None | Some(LabelFormat::Yolo) => {
                Problem::new("`crowds` is only for `format: coco`, `voc` and `dota`", "remove it, or set such a format")
            }
            _ if self.crowds_in(&path) != Some(crowds) => {
                Problem::new("another source reads the same files with other `crowds`", "give both the same")
            }
            _ if crowds == Crowds::Keep && is_taken => {
                Problem::new(format!("the field `{flags}` is made for `{name}`"), "rename yours")
            }
            _ => return None,
        };
        Some(problem.at("crowds"))
    }
}
