//! What an operator sees while it is type-checked.

use super::distribution::{Domain, Random};
use super::params::{PerChannel, show_size};
use super::problem::{Edit, Outcome, Problem, counted};
use super::types::{Extent, FieldType, Holds, Kind, RESERVED_NAMES, Types};
use crate::array::DType;
use crate::plan::field::annotations::Change;
use serde_json::json;

/// A range this wide counts in levels, and not in fractions.
pub const WIDE: f64 = 100.0;
/// No normalised picture has values this many deviations out.
const FARTHEST_NORMALISED: f64 = 20.0;

pub struct Check<'a> {
    pub types: &'a mut Types,
    /// The names of the fields that the step works on. Never empty.
    pub touched: &'a [String],
    /// A whole batch gets the same draws.
    pub shared: bool,
    pub problems: Vec<Problem>,
}

pub fn different_sizes((a, a_size): (&str, [usize; 2]), (b, b_size): (&str, [usize; 2])) -> Problem {
    let message =
        format!("`{a}` is {} and `{b}` is {}, but this step moves them together", show_size(a_size), show_size(b_size));
    Problem::new(message, "name those of one size in `fields`, or move the step to where they have one size")
}

pub fn turned_disparity(name: &str) -> Problem {
    let message = format!("`{name}` holds disparities, which are horizontal, and this step turns the rows");
    Problem::new(message, "remove the step, or give the map as `holds: flow` with a `dy` of 0")
}

/// Normals turn with the picture, so intrinsics beside them must say whether the camera does. Gives their name.
pub fn doubtful_camera(types: &Types) -> Option<(&String, Problem)> {
    let (normals, _) = types.iter().find(|(_, field)| field.normals().is_some())?;
    let (name, _) = types.iter().find(|(_, field)| field.kind == Kind::Intrinsics && field.rules.upright.is_none())?;
    let message =
        format!("the normals in `{normals}` turn and flip with the picture, but the camera of `{name}` keeps its axes");
    let fix =
        format!("give `{name}` the key `upright: true`, so that both agree, or `upright: false` if they need not");
    let edit = Edit::Declare { field: name.clone(), key: "upright", values: vec![json!(true), json!(false)] };
    Some((name, Problem::new(message, fix).with_edit(edit)))
}

/// For steps that need to know how many frames there are.
pub fn unknown_frames(name: &str) -> Problem {
    Problem::new(format!("`{name}` has any number of frames"), "put `sample frames` before this step")
}

/// The usual ranges for the dtype of a field that has none. No declaration helps one that has been normalised.
pub fn declare_range(name: &str, field: &FieldType) -> Option<Edit> {
    let values = match field.dtype {
        Some(DType::U16) => vec![json!([0, 10000]), json!([0, 65535])],
        Some(DType::I16) => vec![json!([0, 10000]), json!([-32768, 32767])],
        _ => vec![json!([0, 1]), json!([0, 255])],
    };
    (!field.normalized).then(|| Edit::Declare { field: name.to_string(), key: "range", values })
}

pub fn check_new_name(types: &Types, name: &str) -> Outcome {
    if RESERVED_NAMES.contains(&name) {
        return Err(Problem::new(format!("`{name}` is a reserved name"), "give the field another name"));
    }
    if types.contains_key(name) {
        return Err(Problem::new(format!("there is already a field `{name}`"), "give one of the two another name"));
    }
    Ok(())
}

impl Check<'_> {
    pub fn fields(&self) -> impl Iterator<Item = (&str, &FieldType)> {
        self.touched.iter().filter_map(|name| Some((name.as_str(), self.types.get(name)?)))
    }

    pub fn update(&mut self, mut change: impl FnMut(&mut FieldType)) {
        self.types.iter_mut().filter(|(name, _)| self.touched.contains(name)).for_each(|(_, field)| change(field));
    }

    /// Records a problem with `key` and goes on, so that one run shows them all.
    pub fn report(&mut self, key: &str, outcome: Outcome) {
        self.problems.extend(outcome.err().map(|problem| problem.at(key)));
    }

    /// As `report`, for a value that is wrong.
    pub fn refuse(&mut self, key: &str, message: impl Into<String>, fix: impl Into<String>) {
        self.problems.push(Problem::new(message, fix).at(key));
    }

    /// Checks drawn parameters, each with its key and domain.
    pub fn parameters<const N: usize>(&mut self, parameters: [(&str, &Random, Domain); N]) {
        parameters.into_iter().for_each(|(key, parameter, domain)| self.report(key, parameter.check(domain)));
    }

    pub fn warn_unused(&mut self, key: &str, because: &str) {
        self.problems.push(Problem::new(format!("`{key}` has no effect {because}"), "remove it").at(key).warning());
    }

    /// For a step whose defaults change nothing.
    pub fn warn_if_idle(&mut self, is_idle: bool, keys: &str) {
        self.problems
            .extend(is_idle.then(|| Problem::new("this step has no effect", format!("give {keys}")).warning()));
    }

    pub fn add(&mut self, name: &str, field: FieldType) -> Outcome {
        check_new_name(self.types, name)?;
        self.types.insert(name.to_string(), field);
        Ok(())
    }

    /// For steps that read exactly one field.
    pub fn only_field(&self) -> Outcome<(String, FieldType)> {
        match self.touched {
            [name] if !self.types[name].axes.is_empty() => Err(Problem::new(
                format!("this step reads one image, but `{name}` has several views or frames"),
                "move it inside `views`, or leave clips out with `fields`",
            )),
            [name] => Ok((name.clone(), self.types[name].clone())),
            names => {
                let message = format!("this step reads one image, but there are {}", super::problem::listed(names));
                Err(Problem::new(message, format!("choose one, as in `fields: [{}]`", names[0])))
            }
        }
    }

    /// The canvas that the fields share, if the config tells.
    pub fn size(&self) -> Option<[usize; 2]> {
        self.fields().find_map(|(_, field)| field.extent.known())
    }

    pub fn change_size(&mut self, after: impl Fn(Extent) -> Extent) {
        self.update(|field| {
            if field.kind.is_spatial() && field.volume.is_none() {
                field.extent = after(field.extent);
            }
        });
    }

    pub fn set_size(&mut self, size: [usize; 2]) {
        self.change_size(|_| Extent::Known(size));
    }

    /// Checks that `values` fit the channels of every image, map and sampled colour.
    pub fn per_channel(&mut self, key: &str, values: &PerChannel) {
        let coloured = self.fields().filter(|(_, field)| field.kind.has_channels());
        let wrong = coloured.map(|(name, field)| values.check(key, name, field.channels)).find_map(Result::err);
        self.problems.extend(wrong);
    }

    /// Checks a key that paints images, and warns if it seems to be in other units than theirs.
    pub fn fill(&mut self, values: &PerChannel) {
        self.per_channel("fill", values);
        let is_odd = |field: &FieldType, value: f64| match field.range {
            // 0 is the default, whatever the range.
            Some([black, white]) => {
                let seems_a_fraction = white - black >= WIDE && 0.0 < value && value < 1.0;
                value != 0.0 && (seems_a_fraction || !(black..=white).contains(&value))
            }
            None => field.normalized && value.abs() > FARTHEST_NORMALISED,
        };
        self.warn_about_units("fill", |field| values.as_slice().iter().copied().find(|&value| is_odd(field, value)));
    }

    /// Warns if a difference, such as a noise's deviation, seems to be in other units than the images.
    pub fn amount(&mut self, key: &str, amount: &Random) {
        let is_meant = matches!(amount, Random::Between([low, high]) if low == high);
        let size = Some(amount.bounds().map(f64::abs).into_iter().fold(0.0, f64::max))
            .filter(|size| *size > 0.0 && size.is_finite() && !is_meant);
        self.warn_about_units(key, |field| {
            size.filter(|&size| match field.range {
                Some([black, white]) => size > white - black || (white - black >= WIDE && size <= 0.5),
                None => field.normalized && size > FARTHEST_NORMALISED / 2.0,
            })
        });
    }

    /// `odd_value` gives a value of `key` that makes no sense for an image.
    pub fn warn_about_units(&mut self, key: &str, odd_value: impl Fn(&FieldType) -> Option<f64>) {
        let odd = self.fields().filter(|(_, field)| field.kind.holds_colours()).find_map(|(name, field)| {
            let units = field.range.map_or("normalised".to_string(), |[black, white]| format!("in {black}..{white}"));
            Some(format!("`{key}` has {}, but here `{name}` is {units}", odd_value(field)?))
        });
        let fix = "give it in the image's units at this step, or move the step across the one that rescales";
        self.problems.extend(odd.map(|message| Problem::new(message, fix).at(key).warning().inferred()));
    }

    /// For keys that other libraries read as a range around 0.
    pub fn warn_if_one_sided<'p>(&mut self, parameters: impl IntoIterator<Item = (&'p str, &'p Random)>) {
        for (key, parameter) in parameters {
            if let Random::Constant(value @ f64::MIN_POSITIVE..) = parameter {
                let message = format!("`{key}` is always {value} here, where other libraries draw from ±{value}");
                let fix = format!("write `[-{value}, {value}]`, or `[{value}, {value}]` if it is meant");
                self.problems.push(Problem::new(message, fix).at(key).warning());
            }
        }
    }

    /// For steps that can show what lies outside the picture.
    pub fn exposes_outside(&self) -> Outcome {
        match self.fields().find(|(_, field)| field.kind == Kind::Mask && field.fill.is_none()) {
            None => Ok(()),
            Some((name, _)) => Err(Problem::new(
                format!("this step can expose the outside of `{name}`, which has no `fill`"),
                format!("add the id for those pixels to `inputs.{name}`, as in `fill: 255`"),
            )
            .with_edit(Edit::Declare {
                field: name.to_string(),
                key: "fill",
                values: vec![json!(255), json!(0)],
            })),
        }
    }

    /// For steps that can turn or bend the rows of a picture.
    pub fn turns_rows(&mut self, does: bool) {
        let disparity = self.fields().find(|(_, field)| does && field.holds == Some(Holds::Disparity));
        self.problems.extend(disparity.map(|(name, _)| turned_disparity(name)));
    }

    /// For a step, of this name, that does more to a picture than an affine move.
    pub fn makes(&mut self, step: &str, change: Change) {
        let stuck = self.fields().find(|(_, field)| !field.can_follow(change)).map(|(name, field)| {
            let holds = field.holds.map_or(field.kind.name(), Holds::name);
            let message = format!("the {holds} in `{name}` cannot follow `{step}`, which {}", change.words());
            Problem::new(message, "remove the step, or name the fields to move in `fields`").inferred()
        });
        self.problems.extend(stuck);
    }

    pub fn needs_range(&self) -> Outcome {
        let Some((name, field)) = self.fields().find(|(_, field)| field.range.is_none()) else {
            return Ok(());
        };
        let (why, fix) = match field.normalized {
            true => ("it has been normalised", "move this step before the normalising one"),
            false if field.dtype == Some(DType::U16) => (
                "sensors seldom fill uint16",
                "declare the values of black and white in `inputs`, as in `range: [0, 10000]` or `range: [0, 65535]`",
            ),
            false => {
                ("its dtype gives none", "declare the values of black and white in `inputs`, as in `range: [0, 1]`")
            }
        };
        Err(Problem::new(format!("this step needs the range of `{name}`, but {why}"), fix)
            .with_edit(declare_range(name, field))
            .inferred())
    }

    pub fn needs_channels(&self, allowed: &[usize]) -> Outcome {
        let Some((name, field)) = self.fields().find(|(_, field)| !allowed.contains(&field.channels)) else {
            return Ok(());
        };
        let allowed = allowed.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
        let message =
            format!("this step needs {allowed} channels, but `{name}` has {}", counted(field.channels, "channel"));
        Err(Problem::new(message, "remove the step, or use `fields` to leave that field out").inferred())
    }

    /// For both normalising steps: refuses a second one, and removes the range.
    pub fn normalize(&mut self) -> Outcome {
        if let Some((name, _)) = self.fields().find(|(_, field)| field.normalized) {
            return Err(Problem::new(format!("`{name}` is normalised twice"), "remove one of the two steps"));
        }
        if let Some((name, _)) = self.fields().find(|(_, field)| field.normals().is_some()) {
            let message = format!("`{name}` holds normals, which this step would bend");
            return Err(Problem::new(message, "use `rescale: {to: [-1, 1]}` for them"));
        }
        self.update(|field| {
            field.range = None;
            field.normalized = true;
            field.dtype = Some(DType::F32);
        });
        Ok(())
    }
}
