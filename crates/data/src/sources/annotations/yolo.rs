//! YOLO's text labels: a line for each object, in fractions of the image's sides.

use super::lines::{Reading, Tally};
use super::objects::{Needs, Object, Objects};
use crate::array::Fault;
use crate::config::{Lines, text};
use crate::decode::encoded::text_of;
use crate::graph::counted;
use crate::plan::BoxFormat;
use crate::sources::classes::Classes;
use std::collections::{BTreeMap, HashSet};

/// A coordinate this large is no fraction of a side, but in pixels, or a visibility.
const TOO_FAR: f64 = 2.0;

/// Ultralytics lets a box reach this share of a side past the picture.
const OVERHANG: f64 = 0.01;

/// `layout` is the fix for a word that is not even like a number.
pub(super) fn number(word: &str, layout: &str) -> Result<f64, Fault> {
    word.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
        let fix = match word.chars().find_map(text::lookalike) {
            Some((what, fix)) => format!("it has {what}; {fix}"),
            None if word.contains(',') => "write decimals with a point, and spaces between numbers".to_string(),
            None => layout.to_string(),
        };
        Fault::damaged(format!("`{}` is no number; {fix}", word.chars().take(40).collect::<String>()))
    })
}

struct YoloLine {
    /// Counted from 1.
    place: usize,
    class: i64,
    numbers: Vec<f64>,
}

fn lines_of(file: &[u8]) -> Result<Vec<YoloLine>, Fault> {
    let text = text_of(file)?;
    let line = |place: usize, line: &str| {
        let words = line.split('#').next().unwrap_or_default().split_whitespace();
        let mut numbers = words.map(|word| number(word, "write `class cx cy w h`, with the class as a number"));
        let Some(class) = numbers.next().transpose()? else { return Ok(None) };
        let numbers = numbers.collect::<Result<_, _>>()?;
        if class < 0.0 || class as i64 as f64 != class {
            return Err(Fault::damaged(format!("the class is {class}; start the line with a whole number, from 0")));
        }
        Ok(Some(YoloLine { place, class: class as i64, numbers }))
    };
    let placed = |(place, text)| line(place, text).map_err(|fault: Fault| fault.within(format_args!("line {place}")));
    (1..).zip(text.lines()).map(placed).filter_map(Result::transpose).collect()
}

fn layout(lines: Lines) -> &'static str {
    match lines {
        Lines::Polygons => "`class`, then `x y` for each of three or more corners",
        Lines::Oriented => "`class`, then `x y` for each of four corners",
        Lines::Poses => "`class cx cy w h`, then `x y visibility` for each keypoint",
        Lines::PosesWithoutVisibility => "`class cx cy w h`, then `x y` for each keypoint",
        _ => "`class cx cy w h`",
    }
}

/// Such files mark a point that was not labelled with `0 0`, or with negative numbers.
fn with_visibility(&[x, y]: &[f64; 2]) -> [f64; 3] {
    [x, y, f64::from(x >= 0.0 && y >= 0.0 && [x, y] != [0.0; 2])]
}

/// `None` if the line has another shape.
fn object(YoloLine { class, numbers, .. }: &YoloLine, lines: Lines) -> Option<Object> {
    let (&outline, points) = numbers.split_first_chunk::<4>()?;
    let boxed =
        Object { class: *class, corners: BoxFormat::Cxcywh.read(&outline, [1.0; 2]).corners, ..Object::default() };
    let comes_in = |group: usize| !points.is_empty() && points.len() % group == 0;
    match lines {
        Lines::Poses => comes_in(3).then(|| Object { keypoints: points.as_chunks().0.to_vec(), ..boxed }),
        Lines::PosesWithoutVisibility => comes_in(2)
            .then(|| Object { keypoints: points.as_chunks().0.iter().map(with_visibility).collect(), ..boxed }),
        Lines::Polygons => comes_in(2).then(|| Object { class: *class, ..Object::outlined(numbers.clone()) }),
        Lines::Oriented => (points.len() == 4).then(|| Object {
            class: *class,
            oriented: Some(numbers.clone()),
            ..Object::outlined(numbers.clone())
        }),
        _ => points.is_empty().then_some(boxed),
    }
}

/// Reads the files of one source.
pub struct Yolo {
    given: Option<Lines>,
    needs: Needs,
    tally: Tally,
    /// How many numbers most often follow a box.
    usual_tail: usize,
    pub classes: Option<Classes>,
}

impl Yolo {
    /// Unless the lines are `given`, some of the source's `files` tell what they hold, for all of them.
    pub fn new(given: Option<Lines>, needs: Needs, files: impl Iterator<Item = Vec<u8>>) -> Yolo {
        let mut tally = Tally::default();
        let mut tails = BTreeMap::<usize, usize>::new();
        if given.is_none() {
            // A file that cannot be parsed is reported with its sample.
            for line in files.flat_map(|file| lines_of(&file)).flatten().filter(|line| line.numbers.len() > 4) {
                tally.add(&line.numbers, needs);
                *tails.entry(line.numbers.len() - 4).or_default() += 1;
            }
        }
        let usual_tail = tails.into_iter().max_by_key(|(_, times)| *times).map_or(0, |(len, _)| len);
        Yolo { given, needs, tally, usual_tail, classes: None }
    }

    fn object(&self, line: &YoloLine, lines: Lines) -> Result<Object, Fault> {
        self.classes.as_ref().map(|classes| classes.check_number(line.class)).transpose()?;
        let count = line.numbers.len() + 1;
        let is_box = self.given.is_none() && line.numbers.len() == 4;
        let object = object(line, if is_box { Lines::Boxes } else { lines }).ok_or_else(|| {
            let name = lines.name();
            let layout = layout(lines);
            match self.given {
                Some(_) => Fault::mismatch(format!(
                    "it has {count} numbers, and `lines: {name}` means {layout}; correct the line, or `lines`"
                )),
                None => Fault::damaged(format!(
                    "it has {count} numbers; write `class cx cy w h` for a box, and {layout} for {name}, or say \
                     with the source's `lines` what the files hold"
                )),
            }
        })?;
        if self.needs.masks && object.outlines.is_empty() {
            let fix = format!("write {}, or remove the masks and polygons from `inputs`", layout(Lines::Polygons));
            return Err(Fault::mismatch(format!("it is a box, and has no polygon; {fix}")));
        }
        let seen = object.keypoints.iter().filter(|point| point[2] > 0.0 && self.needs.keypoints.is_some());
        let shape = if object.outlines.is_empty() { &line.numbers[..4] } else { &line.numbers };
        match shape.iter().chain(seen.flat_map(|point| &point[..2])).find(|&&coordinate| coordinate >= TOO_FAR) {
            Some(far) => Err(Fault::damaged(format!(
                "{far} is far outside the picture; write fractions of its sides and not pixels, or check the \
                 source's `lines`"
            ))),
            None => Ok(object),
        }
    }

    pub fn parse(&self, file: &[u8]) -> Result<Objects, Fault> {
        let mut all = lines_of(file)?;
        // Tools that append to a file write an object again.
        let mut seen = HashSet::new();
        all.retain(|line| {
            seen.insert((line.class, line.numbers.iter().map(|number| number.to_bits()).collect::<Vec<_>>()))
        });
        let Reading { lines, doubt } = match self.given {
            Some(lines) => Reading { lines, doubt: None },
            None => {
                let mut own = Tally::default();
                all.iter().for_each(|line| own.add(&line.numbers, self.needs));
                self.tally.reading(&own, self.needs)
            }
        };
        let mut items = Vec::new();
        let mut first_pose = None;
        for line in &all {
            let at_line = |fault: Fault| fault.within(format_args!("line {}", line.place));
            let object = self.object(line, lines).map_err(at_line)?;
            let count = object.keypoints.len();
            if count > 0
                && let (place, expected) = *first_pose.get_or_insert((line.place, count))
                && count != expected
            {
                return Err(at_line(Fault::mismatch(format!(
                    "it has {}, and line {place} has {expected}; give every object equally many, and check the \
                     source's `lines`",
                    counted(count, "keypoint")
                ))));
            }
            items.push(object);
        }
        if let Some([one, other]) = doubt.map(|other| [lines, other].map(Lines::name)) {
            return Err(Fault::usage(format!(
                "its lines could be {one} or {other}; give its source `lines: {one}` or `lines: {other}`"
            )));
        }
        let usual_keypoints = self.usual_tail / if lines == Lines::PosesWithoutVisibility { 2 } else { 3 };
        Ok(Objects { items, normalized: true, usual_keypoints, slack: OVERHANG, ..Objects::default() })
    }
}

/// A file by itself.
pub fn parse(file: &[u8], has_keypoints: bool) -> Result<Objects, Fault> {
    let needs = Needs { keypoints: has_keypoints.then_some(0), ..Needs::default() };
    Yolo::new(None, needs, std::iter::empty()).parse(file)
}
