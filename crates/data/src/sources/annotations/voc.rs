//! Pascal VOC's XML: a file for each image, whose boxes count pixels from 1 and include both ends.

use super::objects::{Needs, Object, Objects};
use super::xml::{Element, Xml};
use crate::array::Fault;
use crate::config::text;
use crate::sources::classes::Classes;

/// Some tools count from 0, and Roboflow ends a box one past the picture.
const SLACK: f64 = 1.0;

fn number(parent: Element, name: &str) -> Result<Option<f64>, Fault> {
    let parse = |word: &str| {
        word.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
            let fix = match word.chars().find_map(text::lookalike) {
                Some((what, fix)) => format!("it has {what}; {fix}"),
                None => "give a number of pixels, with a point before any decimals".to_string(),
            };
            Fault::damaged(format!("<{name}> is `{word:.40}`, which is no number; {fix}"))
        })
    };
    parent.text(name).map(parse).transpose()
}

/// `[height, width]`. LabelImg writes 0 for a picture that it could not measure.
fn size(annotation: Element) -> Result<Option<[usize; 2]>, Fault> {
    let Some(size) = annotation.child("size") else { return Ok(None) };
    let side = |name| Ok::<_, Fault>(number(size, name)?.map(|side| side as usize).filter(|&side| side > 0));
    Ok(side("height")?.zip(side("width")?).map(Into::into))
}

/// The boxes of its `<part>`s lie deeper, and are not its own.
fn corners(object: Element) -> Result<[f64; 4], Fault> {
    let fix = "give each object one <bndbox> with <xmin>, <ymin>, <xmax> and <ymax>";
    let boxes: Vec<Element> = object.children("bndbox").collect();
    let [outline] = boxes[..] else {
        return Err(Fault::damaged(format!("it has {} of <bndbox>; {fix}", boxes.len())));
    };
    let edge = |name| number(outline, name)?.ok_or_else(|| Fault::damaged(format!("it has no <{name}>; {fix}")));
    let [left, top, right, bottom] = [edge("xmin")?, edge("ymin")?, edge("xmax")?, edge("ymax")?];
    if right < left || bottom < top {
        let found = format!("its box runs from ({left}, {top}) back to ({right}, {bottom})");
        return Err(Fault::damaged(format!("{found}; put the smaller numbers in <xmin> and <ymin>")));
    }
    Ok([left - 1.0, top - 1.0, right, bottom])
}

fn is_difficult(object: Element) -> Result<bool, Fault> {
    match object.text("difficult").map(str::to_ascii_lowercase).as_deref() {
        Some("1" | "1.0" | "true") => Ok(true),
        None | Some("0" | "0.0" | "false" | "unspecified") => Ok(false),
        Some(other) => Err(Fault::damaged(format!("<difficult> is `{other:.40}`; give 0 or 1"))),
    }
}

/// CVAT's, in degrees clockwise.
fn rotation(object: Element) -> Result<f64, Fault> {
    let mut attributes = object.children("attributes").flat_map(|all| all.children("attribute"));
    let rotation = attributes.find(|attribute| attribute.text("name") == Some("rotation"));
    Ok(rotation.map(|attribute| number(attribute, "value")).transpose()?.flatten().unwrap_or(0.0))
}

fn annotation(xml: &Xml) -> Result<Element<'_>, Fault> {
    match xml.top().children("annotation").collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ => Err(Fault::mismatch("it is not one <annotation>, as VOC's files are; export the labels as Pascal VOC")),
    }
}

/// The class names in a file. One that cannot be parsed has none, and is reported with its sample.
pub fn names_in(file: &[u8]) -> Vec<String> {
    let Ok(xml) = Xml::parse(file) else { return Vec::new() };
    let objects = annotation(&xml).into_iter().flat_map(|annotation| annotation.children("object"));
    objects.filter_map(|object| object.text("name")).map(String::from).collect()
}

/// `None` for one that is left out.
fn object(object: Element, needs: Needs, classes: Option<&Classes>) -> Result<Option<Object>, Fault> {
    // VOC's evaluation ignores difficult objects, as COCO's does crowds.
    let corners = corners(object)?;
    let is_crowd = is_difficult(object)?;
    if is_crowd && !needs.crowds {
        return Ok(None);
    }
    let name = object.text("name").ok_or_else(|| Fault::damaged("it has no <name>; give it its class's"));
    let class = classes.map_or(Ok(0), |classes| classes.number(name?))?;
    Ok(Some(Object { class, corners, is_crowd, ..Object::default() }.turned(rotation(object)?)))
}

/// Also tells whether difficult objects were left out.
pub fn parse(file: &[u8], needs: Needs, classes: Option<&Classes>) -> Result<(Objects, bool), Fault> {
    let xml = Xml::parse(file)?;
    let annotation = annotation(&xml)?;
    let object = |(i, one)| object(one, needs, classes).map_err(|fault| fault.within(format_args!("object {i}")));
    let all = annotation.children("object").enumerate().map(object).collect::<Result<Vec<_>, _>>()?;
    let has_lost_some = all.iter().any(Option::is_none);
    let items = all.into_iter().flatten().collect();
    Ok((Objects { items, size: size(annotation)?, slack: SLACK, ..Objects::default() }, has_lost_some))
}
