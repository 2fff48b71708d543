//! DOTA's text labels: a line for each object, with four corners in pixels, its class's name and whether it is difficult.

use super::objects::{Needs, Object, Objects};
use super::yolo::number;
use crate::array::Fault;
use crate::decode::encoded::text_of;
use crate::sources::classes::Classes;

const LAYOUT: &str = "write `x1 y1 x2 y2 x3 y3 x4 y4 class difficult`, with the corners in pixels";

struct DotaLine {
    place: usize,
    corners: Vec<f64>,
    name: String,
    is_difficult: bool,
}

fn line(place: usize, text: &str) -> Result<DotaLine, Fault> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let Some((corners, rest @ [_, ..])) = words.split_at_checked(8) else {
        return Err(Fault::damaged(format!("it has {} entries; {LAYOUT}", words.len())));
    };
    // Tools that cut pictures into tiles write 2 for an object that they cut.
    let (name, is_difficult) = match rest {
        [name @ .., flag @ ("0" | "1" | "2")] if !name.is_empty() => (name, *flag != "0"),
        [_] => (rest, false),
        _ => {
            let last = rest[rest.len() - 1];
            return Err(Fault::damaged(format!("it ends in `{last:.40}`, and not in 0 or 1; {LAYOUT}")));
        }
    };
    let corners = corners.iter().map(|word| number(word, LAYOUT)).collect::<Result<_, _>>()?;
    Ok(DotaLine { place, corners, name: name.join(" "), is_difficult })
}

fn lines_of(file: &[u8]) -> Result<Vec<DotaLine>, Fault> {
    let text = text_of(file)?;
    // A header is `key:value`, as in `gsd:0.146`.
    let is_object = |text: &str| text.split_whitespace().next().is_some_and(|first| !first.contains(':'));
    let objects = (1..).zip(text.lines()).filter(|(_, text)| is_object(text));
    objects.map(|(place, text)| line(place, text).map_err(|fault| fault.within(format_args!("line {place}")))).collect()
}

/// The class names in a file. One that cannot be parsed has none, and is reported with its sample.
pub fn names_in(file: &[u8]) -> Vec<String> {
    lines_of(file).into_iter().flatten().map(|line| line.name).collect()
}

/// Also tells whether difficult objects were left out.
pub fn parse(file: &[u8], needs: Needs, classes: Option<&Classes>) -> Result<(Objects, bool), Fault> {
    let (kept, lost): (Vec<_>, Vec<_>) =
        lines_of(file)?.into_iter().partition(|line| needs.crowds || !line.is_difficult);
    let object = |DotaLine { place, corners, name, is_difficult }| {
        let class = classes
            .map_or(Ok(0), |classes| classes.number(&name))
            .map_err(|fault| fault.within(format_args!("line {place}")))?;
        Ok(Object { class, is_crowd: is_difficult, oriented: Some(corners.clone()), ..Object::outlined(corners) })
    };
    let items = kept.into_iter().map(object).collect::<Result<_, Fault>>()?;
    Ok((Objects { items, ..Objects::default() }, !lost.is_empty()))
}
