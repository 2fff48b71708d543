//! A step of the user's own: its keys, its types and its draws.

use crate::graph::call::Key;
use crate::graph::check::{doubtful_camera, unknown_frames};
use crate::graph::distribution::Random;
use crate::graph::{
    ANY, ANY_LENGTH, Argument, Calls, Check, Definition, Extent, FieldType, KeyKind, Kind, Outcome, Problem, Types,
    WHOLE_NUMBERS, listed, suggest,
};
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use std::sync::Arc;

/// Stands before an own step's name while a config is read. No file can have it in an operator's name.
#[doc(hidden)]
pub const MARK: char = '\0';

/// A step of your own, with its keys. A config's text makes one, given [`Builder::step`](crate::Builder::step).
#[derive(Clone, serde::Serialize)]
#[serde(transparent)]
pub struct Own {
    #[serde(skip)]
    #[doc(hidden)]
    pub written_name: String,
    pub(crate) keys: Map<String, Json>,
    #[serde(skip)]
    #[doc(hidden)]
    pub definition: Option<Arc<Definition>>,
}

impl PartialEq for Own {
    fn eq(&self, other: &Own) -> bool {
        (&self.written_name, &self.keys) == (&other.written_name, &other.keys)
    }
}

impl std::fmt::Debug for Own {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Own({}: {:?})", self.written_name, self.keys)
    }
}

impl Own {
    /// Also fills in the defaults, and writes each number in one way.
    #[doc(hidden)]
    pub fn bind(&mut self, definition: &Arc<Definition>) {
        let given = std::mem::take(&mut self.keys);
        for key in &definition.keys {
            let value = given.get(&key.name).or(key.default.as_ref()).unwrap_or(&Json::Null);
            let value = match key.kind {
                KeyKind::Float | KeyKind::Int => {
                    Random::deserialize(value).map_or(value.clone(), |drawn| serde_json::json!(drawn))
                }
                KeyKind::Numbers => Vec::<f64>::deserialize(value).map_or(value.clone(), Json::from),
                KeyKind::Bool | KeyKind::Text | KeyKind::Choice(_) | KeyKind::Integers => value.clone(),
            };
            self.keys.insert(key.name.clone(), value);
        }
        self.definition = Some(definition.clone());
    }

    fn arguments(&self, definition: &Definition) -> Outcome<Vec<(String, Argument)>> {
        let argument = |(key, (name, value)): (&Key, (&String, &Json))| {
            let (argument, outcome) = match (&key.kind, Random::deserialize(value)) {
                (KeyKind::Float, Ok(drawn)) => (Argument::Float(drawn.clone()), drawn.check(ANY)),
                (KeyKind::Int, Ok(drawn)) => (Argument::Int(drawn.clone()), drawn.check_whole(WHOLE_NUMBERS)),
                _ => (Argument::Fixed(value.clone()), Ok(())),
            };
            outcome.map(|()| (name.clone(), argument)).map_err(|problem| problem.at(name))
        };
        definition.keys.iter().zip(&self.keys).map(argument).collect()
    }

    /// `named` is the step's own `fields`, and `inherited` that of a container.
    pub(crate) fn compile(
        &self,
        named: Option<&[String]>,
        inherited: Option<&[String]>,
        types: &mut Types,
    ) -> Outcome<Calls> {
        let definition =
            self.definition.clone().ok_or_else(|| Problem::new("this step was not given", "give it to the builder"))?;
        let groups = groups(&definition, named, inherited, types)?;
        let before = types.clone();
        check_none_is_left_behind(&definition, &groups, named.or(inherited), types)?;
        for group in &groups {
            check_reading(&definition, group, types)?;
            declare(&definition, group, &before, types)?;
            if let Some(extent) = definition.extent {
                Check { types, touched: group, shared: false, problems: Vec::new() }.change_size(|_| extent);
            }
            open_sizes(&definition, group, types)?;
        }
        if let Some((_, problem)) = doubtful_camera(types).filter(|_| doubtful_camera(&before).is_none()) {
            return Err(problem);
        }
        Ok(Calls { arguments: self.arguments(&definition)?, definition, groups, before })
    }
}

/// The fields of each call that a sample gets, in the order of the step's parameters.
fn groups(
    definition: &Definition,
    named: Option<&[String]>,
    inherited: Option<&[String]>,
    types: &Types,
) -> Outcome<Vec<Vec<String>>> {
    // A parameter cannot have a space in its name.
    let field_for = |parameter: &String| {
        [parameter.clone(), parameter.replace('_', " ")].into_iter().find(|name| types.contains_key(name))
    };
    let redirected: Vec<String> = match (&definition.reads[..], named, inherited) {
        ([_], Some(named), _) => named.to_vec(),
        (several, Some(_), _) => {
            let message = format!("this step reads {}, so `fields` cannot redirect it", listed(several));
            return Err(Problem::new(message, "remove `fields`, or rename the step's parameters").at("fields"));
        }
        ([only], None, Some(inherited)) => {
            let kind = field_for(only).map_or(Kind::Image, |name| types[&name].kind);
            let fits = |other: Kind| other == kind || (other.is_picture() && kind.is_picture());
            inherited.iter().filter(|name| types.get(*name).is_some_and(|field| fits(field.kind))).cloned().collect()
        }
        (parameters, ..) => {
            let redirect = if parameters.len() == 1 { ", or name one in `fields`" } else { "" };
            let found = |parameter: &String| {
                let message = format!("this step reads `{parameter}`, and there is no such field here");
                let guess = suggest(parameter, types.keys().map(String::as_str));
                let fix = format!("rename the step's parameter{redirect}: {guess}");
                field_for(parameter).ok_or(Problem::new(message, fix).inferred())
            };
            return Ok(vec![parameters.iter().map(found).collect::<Outcome<_>>()?]);
        }
    };
    if redirected.is_empty() {
        return Err(Problem::new("there is no field that this step applies to", "name one in its `fields`").inferred());
    }
    Ok(redirected.into_iter().map(|name| vec![name]).collect())
}

fn check_reading(definition: &Definition, group: &[String], types: &mut Types) -> Outcome {
    let views = types[&group[0]].views();
    let is_unreadable = |name: &&String| types[*name].views() != views || (definition.reads_batch && !views.is_empty());
    if let Some(name) = group.iter().find(is_unreadable) {
        let message = format!("this step cannot read `{name}` with the views or frames that it has here");
        return Err(Problem::new(
            message,
            "move the step inside `views`, or let it read only fields of as many frames",
        ));
    }
    if let Some(name) = group.iter().find(|name| definition.reads_clip && !types[*name].is_clip) {
        let message = format!("this step reads clips, and `{name}` is none");
        return Err(Problem::new(message, "give it `frames` in `inputs`, or remove the step's `clip`"));
    }
    let resizes = definition.extent.is_some() || !definition.any_size.is_empty();
    if let Some(name) = group.iter().find(|name| resizes && types[*name].volume.is_some()) {
        let message = format!("this step changes the size, and `{name}` is a volume");
        return Err(Problem::new(message, "keep its size, and crop or resize with a built-in step"));
    }
    if views.contains(&ANY_LENGTH) {
        return Err(unknown_frames(&group[0]));
    }
    let colours: Vec<String> =
        group.iter().filter(|name| definition.in_bytes && types[*name].kind.holds_colours()).cloned().collect();
    Check { types, touched: &colours, shared: false, problems: Vec::new() }.needs_range()
}

/// A step that resizes a picture must take along what lies on it. `scope` is the `fields` that apply to the step.
fn check_none_is_left_behind(
    definition: &Definition,
    groups: &[Vec<String>],
    scope: Option<&[String]>,
    types: &Types,
) -> Outcome {
    let Some(place) = definition.reads.iter().position(|name| definition.any_size.contains(name)) else {
        return Ok(());
    };
    let resized = &groups[0][place];
    let picture = &types[resized];
    // Fields with other views, or of another size, were set apart by an earlier step.
    let views = |field: &FieldType| field.views()[..field.views().len() - usize::from(field.is_clip)].to_vec();
    let lies_on_it =
        |field: &FieldType| field.kind.is_spatial() && field.extent == picture.extent && views(field) == views(picture);
    let is_taken = |name: &String| groups.iter().flatten().chain(definition.returns.keys()).any(|other| other == name);
    let is_in_scope = |name: &String| scope.is_none_or(|scope| scope.contains(name));
    let left: Vec<&String> =
        types.keys().filter(|name| lies_on_it(&types[*name]) && is_in_scope(name) && !is_taken(name)).collect();
    if left.is_empty() {
        return Ok(());
    }
    let message = format!("this step changes the size of `{resized}`, and leaves {} behind", listed(left));
    let fix =
        "let it read and give them too; or, if they are to stay, put it in a `sequence` whose `fields` leave them out";
    Err(Problem::new(message, fix).inferred())
}

/// For results in a size of their own. Once the step resizes one field that it reads, it may resize them all.
fn open_sizes(definition: &Definition, group: &[String], types: &mut Types) -> Outcome {
    for written in &definition.any_size {
        let place = definition.reads.iter().position(|parameter| parameter == written);
        let name = place.map_or(written, |place| &group[place]);
        if !types[name].kind.is_raster() || types[name].of.is_some() {
            let message = format!("`{name}` is no image, map or mask, so it cannot tell a size");
            return Err(Problem::new(message, "give `size: any` to the picture in the step's `returns`"));
        }
        let mut touched = vec![name.clone()];
        if place.is_some() {
            let sizeless = definition.returns.iter().filter(|(_, returned)| returned.field.extent == Extent::Open);
            touched.extend(
                group
                    .iter()
                    .chain(sizeless.map(|(name, _)| name).filter(|name| !definition.reads.contains(name)))
                    .cloned(),
            );
        }
        Check { types, touched: &touched, shared: false, problems: Vec::new() }.change_size(|_| Extent::Open);
    }
    Ok(())
}

fn declare(definition: &Definition, group: &[String], before: &Types, types: &mut Types) -> Outcome {
    let first = &before[&group[0]];
    let extent = group.iter().map(|name| &before[name]).find(|field| field.kind.is_spatial()).map(|field| field.extent);
    let volume = group.iter().find_map(|name| before[name].volume.as_ref());
    for (written, returned) in &definition.returns {
        let name =
            definition.reads.iter().position(|parameter| parameter == written).map_or(written, |place| &group[place]);
        let mut field = FieldType { axes: first.views().to_vec(), is_clip: first.is_clip, ..returned.field.clone() };
        let is_for_whole_clip = !field.kind.is_spatial() && field.of.is_none() && !returned.field.is_clip;
        if definition.reads_clip && is_for_whole_clip && !group.contains(name) {
            field.axes.pop();
            field.is_clip = false;
        }
        if let Some(volume) = volume.filter(|_| field.kind.is_spatial()) {
            if !field.kind.is_raster() || field.extent != Extent::Open || field.of.is_some() {
                let message =
                    format!("this step reads a volume, so `{name}` must be an image, a map or a mask on its grid");
                return Err(Problem::new(message, "correct the step's `returns`"));
            }
            field.volume = Some(volume.clone());
            field.interpolation = field.interpolation.or(before.get(name).and_then(|old| old.interpolation));
        } else if field.volume.is_some() {
            let message = format!("`{name}` is declared as a volume, and this step reads none");
            return Err(Problem::new(message, "let it read the volume that it lies on"));
        }
        if field.kind.is_spatial() && field.extent == Extent::Open && !definition.any_size.contains(written) {
            let fix = "declare its `size`, or let the step read a picture";
            field.extent = extent.ok_or(Problem::new(format!("the size of `{name}` is not known"), fix))?;
        }
        let inherits_dtype = field.kind.is_picture() && !returned.has_dtype;
        if let Some(old) = before.get(name).filter(|old| inherits_dtype && old.kind.is_picture()) {
            let has_declared_range = field.range != field.dtype.and_then(|dtype| dtype.limits());
            field.range = if has_declared_range { field.range } else { old.range };
            field.dtype = old.dtype;
        }
        let has_rows = |owner: &String| types.get(owner).is_some_and(|owner| owner.kind.is_annotation());
        if let Some(owner) = field.of.as_ref().filter(|owner| !has_rows(owner)) {
            let message = format!("`{name}` is declared `of` `{owner}`, which is no boxes or keypoints here");
            return Err(Problem::new(message, "correct the step's `returns`"));
        }
        if types.get(name).is_some_and(|now| before.get(name) != Some(now)) {
            let message = format!("each of the step's fields would make `{name}`");
            return Err(Problem::new(message, "name one field in `fields`").at("fields"));
        }
        types.insert(name.clone(), field);
    }
    Ok(())
}
