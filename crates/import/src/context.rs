//! What a translation learns on its way through a pipeline, whatever the library.

use super::arguments::{Transform, tidy};
use super::draft::{Fields, check};
use super::step::{Carried, Step, as_one, step, with_chance};
use crate::array::DType;
use crate::config::diagnostic::Severity;
use serde::Serialize;
use serde_json::{Value as Json, json};
use smart_default::SmartDefault;

/// The images at one place in the pipeline. `Context::carry` keeps the first four in step with the steps made.
#[derive(Clone, Debug, PartialEq, Serialize, SmartDefault)]
pub struct Picture {
    /// The dtype that the original has here. The outputs get the last one.
    #[default(DType::U8)]
    pub dtype: DType,
    /// augspec's black and white.
    #[default(Some([0.0, 255.0]))]
    pub range: Option<[f64; 2]>,
    pub normalized: bool,
    #[default(3)]
    pub channels: usize,
    /// The original has `[C, H, W]` here.
    pub channels_first: bool,
    /// The original has a tensor here, and no PIL image or array.
    pub is_tensor: bool,
}

/// Gives `None` for a transform that it does not know.
pub type Family = fn(&Transform, &mut Context) -> Carried<Option<Vec<Step>>>;

/// Makes an own step of a live transform, and gives its signature. See `_originals.py`.
pub type Adopt<'a> = &'a dyn Fn(Json) -> Result<Json, String>;

#[derive(Clone, SmartDefault)]
pub struct Context<'a> {
    pub image: Picture,
    #[default(Fields::from_iter([("image".to_string(), json!({"kind": "image"}))]))]
    pub inputs: Fields,
    /// The inputs that only own steps read, such as reference pictures. They may differ in size.
    pub metadata: Vec<String>,
    /// The library's release, if it is told.
    pub release: Option<[u32; 3]>,
    /// The class of the original's tensor here, once a transform has made it.
    pub tensor_class: Option<&'static str>,
    /// What the original puts in masks where it shows the outside.
    pub mask_fill: Option<f64>,
    /// The dtype that images leave in, if steps cannot compute in it.
    pub image_dtype: Option<DType>,
    /// The dtype that masks leave in, if it is not their own.
    pub mask_dtype: Option<DType>,
    /// Sentences on what differs in the pipeline as a whole. They become its first comments.
    pub remarks: Vec<String>,
    /// Sentences on what differs in single transforms.
    pub approximations: Vec<String>,
    /// The transforms that cannot be carried over, with the reasons.
    pub refusals: Vec<String>,
    /// Those that became own steps, with the reasons.
    pub adopted: Vec<String>,
    /// The signatures of the own steps.
    pub own: Vec<Json>,
    /// How many transforms have been carried over.
    carried: usize,
    /// Only a live pipeline has it.
    adopt: Option<Adopt<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(adopt: Option<Adopt<'a>>) -> Context<'a> {
        Context { adopt, ..Context::default() }
    }

    pub fn is_live(&self) -> bool {
        self.adopt.is_some()
    }

    /// What the original takes for white here: an integer's largest value, or 1.
    pub fn white(&self) -> f64 {
        self.image.dtype.limits().map_or(1.0, |limits| limits[1])
    }

    /// The names of the inputs of a kind, such as `mask` or `boxes`.
    pub fn fields(&self, kind: &str) -> Vec<String> {
        self.inputs.iter().filter(|(_, input)| input["kind"] == kind).map(|(name, _)| name.clone()).collect()
    }

    pub fn has(&self, kind: &str) -> bool {
        !self.fields(kind).is_empty()
    }

    /// Sets a key on each input of a kind, unless the user did.
    pub fn declare(&mut self, kind: &str, key: &str, value: Json) {
        let open = self.inputs.values_mut().filter(|input| input["kind"] == kind && input.get(key).is_none());
        open.for_each(|input| input[key] = value.clone());
    }

    /// For a transform that shows the outside of masks.
    pub fn fill_masks(&mut self, fill: f64) -> Carried<()> {
        let first = *self.mask_fill.get_or_insert(fill);
        if first != fill && (self.has("mask") || !self.is_live()) {
            return Err(format!("it fills masks with {fill} and another with {first}, and a mask has one `fill`"));
        }
        Ok(())
    }

    /// The first family that knows the transform translates it.
    pub fn translate(&mut self, transform: &Transform, families: &[Family]) -> Carried {
        let found = families.iter().find_map(|family| family(transform, self).transpose());
        found.unwrap_or_else(|| Err("there is no such operator".to_string()))
    }

    /// Translates the branches of a choice, each from the images as they are before it.
    pub fn branches<T>(
        &mut self,
        children: impl IntoIterator<Item = T>,
        mut translate: impl FnMut(&mut Self, T) -> Vec<Step>,
    ) -> Vec<Step> {
        let before = self.image.clone();
        let branch = |child| {
            self.image = before.clone();
            as_one(translate(self, child))
        };
        children.into_iter().map(branch).collect()
    }

    /// Every transform, and every container, goes through here. It applies with `chance`.
    ///
    /// If `translate` refuses, leaves an argument unread, or makes steps that do not pass augspec's checks at this
    /// place, a live transform becomes an own step, and a saved one a refusal.
    pub fn carry(
        &mut self,
        transform: &Transform,
        chance: f64,
        translate: impl FnOnce(&mut Self) -> Carried,
    ) -> Vec<Step> {
        let before = self.clone();
        let carried = translate(self).and_then(|steps| {
            transform.check_all_used()?;
            let steps = with_chance(steps, chance);
            self.follow(&before.image, &steps, self.carried > before.carried).map(|()| steps)
        });
        self.carried += 1;
        match carried {
            Ok(mut steps) => {
                let notes = transform.take_notes().into_iter();
                let notes: Vec<String> =
                    notes.map(|note| format!("Approximates {}: {note}.", transform.name)).collect();
                match steps.first_mut() {
                    Some(first) => {
                        first.comments.extend(notes.clone());
                        self.approximations.extend(notes)
                    }
                    None => self.remarks.extend(notes),
                }
                steps
            }
            Err(reason) => {
                let Context { refusals, carried, .. } = std::mem::replace(self, before);
                self.carried = carried;
                self.own_step(transform, chance, &reason).unwrap_or_else(|reason| {
                    self.refusals = refusals;
                    self.refusals.push(format!("{}: {reason}", transform.name));
                    Vec::new()
                })
            }
        }
    }

    fn own_step(&mut self, transform: &Transform, chance: f64, reason: &str) -> Carried {
        let (adopt, id) = self.adopt.zip(transform.id()).ok_or(reason)?;
        let made = adopt(json!({"id": id, "inputs": self.inputs, "image": self.image}))
            .map_err(|problem| format!("{reason}, and {problem}"))?;
        self.own.push(made.clone());
        let mut steps = with_chance(vec![step(made["name"].as_str().unwrap_or_default(), json!({}))], chance);
        self.follow(&self.image.clone(), &steps, false)?;
        self.image.channels_first = made["channels_first"].as_bool().unwrap_or(self.image.channels_first);
        self.image.is_tensor = made["is_tensor"].as_bool().unwrap_or(self.image.is_tensor);
        let said = format!("{} runs in Python, as an own step: {reason}.", transform.name);
        steps[0].comments.push(said.clone());
        self.adopted.push(said);
        Ok(steps)
    }

    /// The images that `steps` make of those `before` them, or why they do not pass the checks.
    pub fn after(&self, before: &Picture, steps: &[Step]) -> Carried<Picture> {
        let mut inputs = self.inputs.clone();
        for input in inputs.values_mut().filter(|input| input.is_object()) {
            input["size"] = Json::Null;
            if input["kind"] == "image" {
                input["channels"] = before.channels.into();
                input["dtype"] = json!(before.dtype);
                input["range"] = json!(before.range.map(|range| range.map(tidy)));
            } else if input["kind"] == "mask" {
                input["fill"] = 0.into();
            }
        }
        let normalize = before.normalized.then(|| step("normalize", json!({"mean": 0, "std": 1})));
        let steps: Vec<Step> = normalize.into_iter().chain(steps.iter().cloned()).collect();
        let loaded = check(&inputs, &steps, &self.own).map_err(|error| {
            let first = error.diagnostics.into_iter().find(|found| found.severity == Severity::Error);
            first.map_or_else(String::new, |found| found.message)
        })?;
        let image =
            loaded.phase(0).graph.outputs.iter().map(|spec| &spec.field).find(|field| field.kind.name() == "image");
        Ok(image.map_or(before.clone(), |field| Picture {
            dtype: field.dtype.unwrap_or(before.dtype),
            range: field.range,
            normalized: field.normalized,
            channels: field.channels,
            ..before.clone()
        }))
    }

    /// A dtype that the translation has set itself stays, as does that of a container's last transform.
    fn follow(&mut self, before: &Picture, steps: &[Step], is_container: bool) -> Carried<()> {
        if !steps.is_empty() {
            let Picture { dtype, range, normalized, channels, .. } = self.after(before, steps)?;
            let dtype = if self.image.dtype == before.dtype && !is_container { dtype } else { self.image.dtype };
            self.image = Picture { dtype, range, normalized, channels, ..self.image };
        }
        Ok(())
    }
}
