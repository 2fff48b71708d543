//! What COCO's `categories` say of an annotation: its class, and how many keypoints it has.

use super::json::number;
use crate::array::Fault;
use crate::graph::counted;
use crate::sources::classes::Classes;
use serde_json::Value as Json;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// COCO's go up to 2, and some datasets add a third way to be hidden.
const HIGHEST_VISIBILITY: f64 = 3.0;

fn by_id(categories: &Json) -> impl Iterator<Item = (i64, &Json)> {
    categories.as_array().into_iter().flatten().filter_map(|category| Some((number(&category["id"])? as i64, category)))
}

/// How many keypoints an object should have.
pub struct Skeletons {
    by_class: HashMap<i64, usize>,
    /// The most common count in the file.
    pub usual: usize,
}

impl Skeletons {
    pub fn of(categories: &Json, usual: usize) -> Skeletons {
        let named = |(id, category): (i64, &Json)| {
            Some((id, category["keypoints"].as_array().map(Vec::len).filter(|&count| count > 0)?))
        };
        Skeletons { by_class: by_id(categories).filter_map(named).collect(), usual }
    }

    /// For a list of `count` numbers. An object may have none at all.
    pub fn check_length(&self, count: usize, category: i64) -> Result<(), Fault> {
        let len = || counted(count, "number");
        let fix = "give `x, y, visibility` for each point";
        match self.by_class.get(&category) {
            _ if count == 0 => Ok(()),
            _ if !count.is_multiple_of(3) => Err(Fault::damaged(format!("its `keypoints` has {}; {fix}", len()))),
            Some(&named) if count / 3 != named => Err(Fault::damaged(format!(
                "its `keypoints` has {}, and its category names {}; {fix}",
                len(),
                counted(named, "point")
            ))),
            _ if count / 3 != self.usual => Err(Fault::mismatch(format!(
                "its `keypoints` has {}, and others have {}; give all equally many, with `0, 0, 0` for a missing point",
                len(),
                3 * self.usual
            ))),
            _ => Ok(()),
        }
    }
}

pub fn check_visibilities(numbers: &[f64]) -> Result<(), Fault> {
    numbers.as_chunks::<3>().0.iter().find(|point| point[2] > HIGHEST_VISIBILITY).map_or(Ok(()), |point| {
        let fix = "give `x, y, visibility` for each point";
        Err(Fault::damaged(format!("its `keypoints` has a visibility of {}; {fix}", point[2])))
    })
}

/// Makes classes of a file's own names, as the config says.
pub type NumberNames<'a> = &'a dyn Fn(Vec<String>) -> Result<Classes, Fault>;

/// From `category_id` to class, for a config with `data.classes`.
pub struct CategoryNumbers {
    pub classes: Classes,
    numbers: BTreeMap<i64, Result<i64, Fault>>,
}

impl CategoryNumbers {
    /// Without `declared` classes, the ids are numbered in rising order. Those that are `used` stand in for a file
    /// without `categories`, and an id for a missing name.
    pub fn of(
        categories: &Json,
        used: impl Iterator<Item = i64>,
        declared: Option<&Classes>,
        number_names: NumberNames,
    ) -> Result<CategoryNumbers, Fault> {
        let used: BTreeSet<i64> = used.collect();
        // Roboflow adds a category for the project, above all others.
        let is_root = |id: i64, category: &Json| {
            let is_above = |(other, inner): (i64, &Json)| other != id && inner["supercategory"] == category["name"];
            category["supercategory"] == "none" && !used.contains(&id) && by_id(categories).any(is_above)
        };
        let name = |(id, category): (i64, &Json)| match &category["name"] {
            Json::String(name) => (id, name.trim().to_string()),
            Json::Number(name) => (id, name.to_string()),
            _ => (id, id.to_string()),
        };
        let mut names: BTreeMap<i64, String> =
            by_id(categories).filter(|&(id, category)| !is_root(id, category)).map(name).collect();
        if names.is_empty() {
            names = used.iter().map(|&id| (id, id.to_string())).collect();
        }
        let in_order: Vec<String> = names.values().cloned().collect();
        let classes = declared.cloned().map_or_else(|| number_names(in_order.clone()), Ok)?;
        let goes_by_place = declared.is_none() && classes.names() == in_order;
        let number = |(place, (&id, name)): (i64, (&i64, &String))| {
            (id, if goes_by_place { Ok(place) } else { classes.number(name) })
        };
        Ok(CategoryNumbers { numbers: (0..).zip(&names).map(number).collect(), classes })
    }

    pub fn class(&self, id: i64) -> Result<i64, Fault> {
        self.numbers.get(&id).cloned().unwrap_or_else(|| {
            Err(Fault::damaged(format!("its `category_id` is {id}, which `categories` lacks; add it there")))
        })
    }
}
