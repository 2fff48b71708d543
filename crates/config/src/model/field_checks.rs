//! The types of declared fields, and what is wrong with them.

use super::fields::*;
use crate::array::DType;
use crate::graph::check::{check_new_name, doubtful_camera};
use crate::graph::types::instance_masks;
use crate::graph::{Extent, FieldType, Kind, Nodata, Outcome, Problem, Types, limits, listed, show_size};
use crate::plan::field::annotations::Outside;
use indexmap::IndexMap;

impl Input {
    /// The type of a field that a step declares.
    pub(crate) fn checked_type(&self) -> Outcome<FieldType> {
        let mut filled = self.clone();
        filled.fill_defaults();
        let mut field = filled.field_type();
        filled.check_values(&field)?;
        filled.check_dimensions(&field)?;
        let sides = self.size.into_iter().flat_map(|size| size.0).chain([field.scale]);
        if !(1..=limits::CHANNELS).contains(&field.channels)
            || sides.into_iter().any(|side| !(1..=limits::SIDE).contains(&side))
        {
            let fix = "correct its `channels`, `size` or `scale`";
            return Err(Problem::new("it declares a field with no pixels, or too many", fix));
        }
        field.extent = self
            .size
            .filter(|_| field.volume.is_none())
            .map_or(Extent::Open, |size| Extent::Known(size.0.map(|side| (side / field.scale).max(1))));
        Ok(field)
    }

    fn unused_keys(&self, field: &FieldType) -> Vec<Problem> {
        let keys = serde_json::to_value(self).unwrap_or_default();
        let given = keys.as_object().into_iter().flatten().filter(|(key, value)| *key != "kind" && !value.is_null());
        let warn = |key: &String| {
            let fix = match self.kind.keys() {
                [] => "remove it; this kind takes no other key".to_string(),
                keys => format!("remove it; this kind takes {}", listed(keys)),
            };
            Problem::new(format!("`{key}` has no effect on kind `{}`", field.kind.name()), fix).at(key).warning()
        };
        let is_refused = |key: &str| self.kind == Kind::Text && key == "of";
        given
            .filter(|(key, _)| !self.kind.keys().contains(&key.as_str()) && !is_refused(key))
            .map(|(key, _)| warn(key))
            .collect()
    }

    fn check_values(&self, field: &FieldType) -> Outcome {
        let dtype = field.dtype.unwrap_or(DType::F32);
        let wrong = |key: &str, message: String, fix: &str| Err(Problem::new(message, fix).at(key));
        let is_picture = field.kind.is_picture();
        let is_mask = field.kind == Kind::Mask;
        let has_odd_nodata =
            matches!(field.nodata, Some(Nodata::Value(value)) if !dtype.is_float() && !dtype.holds(value));
        let has_odd_pages =
            self.pages.is_some_and(|pages| (pages == Pages::Frames) != field.is_clip) && field.volume.is_none();
        let background = self.background.as_ref().filter(|_| field.kind == Kind::Image);
        let background = background.map_or(&[][..], |colour| colour.as_slice());
        let has_levels = matches!(dtype, DType::U8 | DType::U16) && matches!(field.channels, 1 | 3);
        let paired = field.rules.flip_pairs.as_flattened();
        if is_picture && !DType::PIXELS.contains(&dtype) {
            wrong("dtype", format!("pixels cannot be {dtype}"), "use uint8, uint16, int16 or float32")
        } else if field.range.is_some_and(|[black, white]| black >= white) {
            wrong("range", "the range is empty or runs backwards".into(), "put black first, as in `[0, 1]`")
        } else if is_picture && self.outside == Some(Outside::Clip) && field.range.is_none() {
            wrong("outside", "there is no range to clip to".into(), "add one, as in `range: [0, 10000]`")
        } else if !background.is_empty() && !has_levels {
            wrong("background", "`background` is for uint8 or uint16, with 1 or 3 channels".into(), "remove it")
        } else if !matches!(background.len(), 0 | 1 | 3) || background.iter().any(|&level| !dtype.holds(level.into())) {
            wrong("background", format!("`background` is no colour of {dtype}"), "give one level, or three")
        } else if has_odd_nodata {
            wrong("nodata", format!("`nodata` is no {dtype}"), "use the number that the files have, or correct `dtype`")
        } else if field.holds.is_some_and(|holds| field.channels != holds.channels()) {
            wrong("channels", "flow has 2 channels, disparity 1, and normals 3".into(), "remove `channels`")
        } else if field.normals().is_some() && field.range.is_none() {
            let fix = "give the values of -1 and 1, as in `range: [0, 65535]`";
            wrong("dtype", format!("normals of {dtype} need a `range`"), fix)
        } else if field.holds_shifts() && dtype.limits().is_some_and(|[lowest, _]| lowest == 0.0) {
            let fix = "remove `dtype`; files are then read as float32";
            wrong("dtype", format!("{dtype} cannot hold a vector that is flipped"), fix)
        } else if field.kind.is_raster() && has_odd_pages {
            let fix = "give both `pages: frames` and `frames`, or remove `pages`";
            wrong("pages", "the pages of a clip are its frames, and only a clip has frames".into(), fix)
        } else if is_mask && dtype.is_float() {
            wrong("dtype", format!("ids cannot be {dtype}"), "use an integer type, or `kind: map`")
        } else if is_mask && field.fill.is_some_and(|fill| !dtype.holds(fill)) {
            wrong("fill", format!("`fill` is no {dtype}"), "use an id that the dtype holds, or a wider dtype")
        } else if field.threshold.is_some() && !matches!(dtype, DType::U8 | DType::U16) {
            wrong(
                "threshold",
                format!("`threshold` is not for {dtype}"),
                "use uint8 or uint16, and `outputs` for another",
            )
        } else if field.threshold.is_some_and(|threshold| !dtype.holds(threshold.into())) {
            wrong("threshold", format!("no {dtype} reaches `threshold`"), "lower it, or use `dtype: uint16`")
        } else if let Some(owner) = self.of.as_ref().filter(|_| field.kind == Kind::Text) {
            let fix = format!(
                "declare `{{kind: label, of: {owner}}}`, give it each object's place in your list of texts, and look them \
up by the places that come out"
            );
            wrong("of", "a text is one for the sample, and cannot follow objects".into(), &fix)
        } else if let Some((_, row)) = paired.iter().enumerate().find(|(i, row)| paired[..*i].contains(row)) {
            wrong("flip pairs", format!("keypoint {row} is listed twice"), "pair each keypoint once")
        } else {
            Ok(())
        }
    }

    fn check_colours(&self, field: &FieldType) -> Outcome {
        let Some(colours) = self.colors.as_ref().filter(|_| field.kind == Kind::Mask) else { return Ok(()) };
        let dtype = field.dtype.unwrap_or(DType::U8);
        let problem = if !dtype.holds(colours.len().saturating_sub(1) as f64) {
            Problem::new(format!("{dtype} has too few ids for {} colours", colours.len()), "use a wider `dtype`")
        } else if field.threshold.is_some() || field.of.is_some() {
            Problem::new("`colors` is for a mask with neither `threshold` nor `of`", "remove one of the keys")
        } else {
            return Ok(());
        };
        Err(problem.at("colors"))
    }

    fn check_references(&self, name: &str, field: &FieldType, types: &Types) -> Outcome {
        let refer = |key: &str, name: Option<&String>, what: &str, fits: &dyn Fn(&FieldType) -> bool| {
            let Some(name) = name.filter(|name| !types.get(*name).is_some_and(fits)) else { return Ok(()) };
            let known: Vec<&str> =
                types.iter().filter(|(_, other)| fits(other)).map(|(name, _)| name.as_str()).collect();
            let message = format!("`{key}` must name {what}, and `{name}` is none");
            match known.is_empty() {
                true => Err(Problem::new(message, "declare that field in `inputs`").at(key)),
                false => Err(Problem::unknown(message, name, known).at(key)),
            }
        };
        if field.kind.is_annotation() {
            refer("of", field.of.as_ref(), "boxes or polygons", &FieldType::owns_coordinates)?;
        }
        refer("of", field.of.as_ref(), "boxes, or polygons or keypoints without `of`", &|other| {
            other.kind.is_annotation() && other.of.is_none()
        })?;
        if let Some(owner) = field.of.as_ref().filter(|&owner| types[owner].axes != field.axes) {
            let message = format!("it belongs to `{owner}`, which has other `frames`");
            return Err(Problem::new(message, "give both the same").at("frames"));
        }
        if field.rules.fit.is_some() && instance_masks(types, name).is_none() {
            let fix = format!("declare them, as in `masks: {{kind: mask, of: {name}, fill: 0}}`");
            return Err(Problem::new("there are no instance masks to fit", fix).at("fit"));
        }
        if !field.kind.is_raster() {
            return match field.kind.is_spatial() && !types.values().any(|other| other.kind.is_raster()) {
                true => Err(Problem::new("coordinates need an image to lie in", "declare an image in `inputs`")),
                false => Ok(()),
            };
        }
        if self.scale.is_some() && self.like.is_none() {
            return Err(Problem::new("`scale` needs `like`", "name the coarser field, as in `like: image`").at("scale"));
        }
        refer("like", self.like.as_ref(), "an image, mask or map without a `scale`", &|other| {
            other.kind.is_raster() && other.scale == 1
        })
    }
}

/// The canvas that all spatial fields share.
fn common_extent(inputs: &IndexMap<String, Input>, types: &Types, problems: &mut Vec<Problem>) -> Extent {
    let mut first: Option<(&String, [usize; 2])> = None;
    for ((name, input), field) in inputs.iter().zip(types.values()).filter(|(_, field)| field.kind.is_raster()) {
        let Some(size) = input.size.map(|size| size.0).filter(|_| field.volume.is_none()) else { continue };
        let (other, coarse) = *first.get_or_insert((name, size.map(|side| (side / field.scale).max(1))));
        let expected = coarse.map(|side| side * field.scale);
        if size != expected {
            let message =
                format!("`{name}` is {}, but to go with `{other}` it must be {}", show_size(size), show_size(expected));
            problems.push(
                Problem::new(message, "spatial fields have one size, unless `like` and `scale` relate them")
                    .at("size")
                    .at(name),
            );
        }
    }
    first.map_or(Extent::Open, |(_, size)| Extent::Known(size))
}

pub(super) fn input_types(inputs: &IndexMap<String, Input>) -> (Types, Vec<Problem>) {
    let mut types: Types = inputs.iter().map(|(name, input)| (name.clone(), input.field_type())).collect();
    for place in 0..types.len() {
        let owner = types[place].of.as_ref().and_then(|owner| types.get(owner)).filter(|_| !types[place].is_clip);
        if let Some(frames) = owner.and_then(FieldType::frames) {
            types[place].axes = vec![frames];
            types[place].is_clip = true;
        }
    }
    let mut problems = Vec::new();
    if inputs.is_empty() {
        problems.push(Problem::new("there are no inputs", "declare one, or remove `inputs` for the default"));
    }
    for ((name, input), field) in inputs.iter().zip(types.values()) {
        let outcomes = [
            check_new_name(&Types::new(), name),
            input.check_values(field),
            input.check_colours(field),
            input.check_dimensions(field),
            input.check_beside_volumes(field, &types),
            input.check_references(name, field, &types),
        ];
        let found = outcomes.into_iter().filter_map(Result::err).chain(input.unused_keys(field));
        problems.extend(found.map(|problem| problem.at(name)));
    }
    problems.extend(doubtful_camera(&types).map(|(name, problem)| problem.at(name)));
    let extent = common_extent(inputs, &types, &mut problems);
    types.values_mut().filter(|field| field.kind.is_spatial()).for_each(|field| field.extent = extent);
    let size = types.values().find_map(|field| field.volume.as_ref()?.size);
    types.values_mut().flat_map(|field| &mut field.volume).for_each(|volume| volume.size = size);
    (types, problems.into_iter().map(|problem| problem.at("inputs")).collect())
}
