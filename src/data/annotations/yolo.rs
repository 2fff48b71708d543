//! YOLO's text labels: a line for each object, in fractions of the image's sides.

use super::objects::{Object, Objects};
use crate::array::fault::Fault;
use crate::config::text;
use crate::plan::field::annotations::BoxFormat;

fn number(word: &str) -> Result<f64, Fault> {
    word.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
        let fix = match word.chars().find_map(text::lookalike) {
            Some((what, fix)) => format!("it has {what}; {fix}"),
            None if word.contains(',') => "write decimals with a point, and spaces between numbers".to_string(),
            None => "write `class cx cy w h`, with the class as a number".to_string(),
        };
        Fault::damaged(format!("`{}` is no number; {fix}", word.chars().take(40).collect::<String>()))
    })
}

fn object(numbers: &[f64], has_keypoints: bool) -> Result<Object, Fault> {
    let (class, rest) = (numbers[0], &numbers[1..]);
    if class < 0.0 || class.fract() != 0.0 {
        return Err(Fault::damaged(format!("the class is {class}; start the line with a whole number, from 0")));
    }
    let class = class as i64;
    match *rest {
        [x, y, width, height, ref points @ ..] if points.is_empty() || (has_keypoints && points.len() % 3 == 0) => {
            let corners = BoxFormat::Cxcywh.corners([x, y, width, height]);
            Ok(Object { class, corners, keypoints: points.as_chunks().0.to_vec(), ..Object::default() })
        }
        _ if !has_keypoints && rest.len() >= 6 && rest.len() % 2 == 0 => {
            let along = |axis: usize| rest.iter().copied().skip(axis).step_by(2);
            let [low, high] =
                [f64::min, f64::max].map(|pick| [0, 1].map(|axis| along(axis).reduce(pick).unwrap_or(0.0)));
            Ok(Object {
                class,
                corners: [low[0], low[1], high[0], high[1]],
                outlines: vec![rest.to_vec()],
                ..Object::default()
            })
        }
        _ => Err(Fault::damaged(format!(
            "it has {} numbers; write `class cx cy w h`, then `x y visibility` for each declared keypoint, or \
             `class` and a polygon",
            numbers.len()
        ))),
    }
}

pub fn parse(file: &[u8], has_keypoints: bool) -> Result<Objects, Fault> {
    let text = text::decode(file).map_err(|problem| Fault::damaged(format!("{problem}; save it as UTF-8")))?;
    let lines = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default())
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty());
    let items = lines.map(|(i, line)| {
        let numbers = line.split_whitespace().map(number).collect::<Result<Vec<_>, _>>();
        numbers
            .and_then(|numbers| object(&numbers, has_keypoints))
            .map_err(|fault| fault.within(format_args!("line {}", i + 1)))
    });
    Ok(Objects { items: items.collect::<Result<_, _>>()?, normalized: true, size: None })
}
