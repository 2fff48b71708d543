//! Outputs as words and numbers: labels, and the values at one place of a panel.

use super::outputs::{OutputView, Outputs, Subject};
use crate::array::printable;
use crate::graph::{Form, Kind, counted};
use crate::plan::field::annotations::Mark;

const MOST_NUMBERS: usize = 32;
const MOST_OBJECTS: usize = 4;
const LONGEST_TEXT: usize = 400;
/// A keypoint is under the pointer within this share of the picture's longer side.
const REACH: f64 = 0.03;

/// A field's name, and what it holds.
pub type Reading = [String; 2];

/// Whole numbers in full, and others to four digits.
fn number(value: f64) -> String {
    if value.fract() == 0.0 || !value.is_finite() {
        return value.to_string();
    }
    let decimals = (3.0 - value.abs().log10().floor()).max(0.0) as usize;
    if decimals > 7 {
        format!("{value:.3e}")
    } else {
        format!("{value:.decimals$}").parse().unwrap_or(value).to_string()
    }
}

fn numbers(mut values: impl Iterator<Item = f64>) -> String {
    let mut shown: Vec<String> = values.by_ref().take(MOST_NUMBERS).map(number).collect();
    shown.extend(values.next().map(|_| "…".to_string()));
    shown.join(", ")
}

/// By the count of edges that a ray to the right crosses.
fn is_inside(corners: &[[f64; 2]], [x, y]: [f64; 2]) -> bool {
    let edges = corners.iter().zip(corners.iter().cycle().skip(1));
    let is_crossed = |(from, to): &(&[f64; 2], &[f64; 2])| {
        (from[1] > y) != (to[1] > y) && x < from[0] + (y - from[1]) / (to[1] - from[1]) * (to[0] - from[0])
    };
    edges.filter(is_crossed).count() % 2 == 1
}

impl OutputView<'_> {
    /// A text, or a sample's classes by their names.
    pub fn label(&self, classes: &[String]) -> Option<String> {
        if self.field.kind == Kind::Text {
            return Some(printable(&String::from_utf8_lossy(self.array.bytes())).chars().take(LONGEST_TEXT).collect());
        }
        let (Kind::Label, None) = (&self.field.kind, &self.field.of) else { return None };
        if !self.field.soft {
            let number = self.array.shape.is_empty().then(|| self.at(0))?;
            let name = classes.get(number as usize).filter(|_| self.name == "label");
            return Some(name.cloned().unwrap_or(format!("{} {number}", self.name)));
        }
        // Smoothing gives every class a little.
        let smoothing = self.array.values().fold(f64::INFINITY, f64::min);
        let floor = if self.array.values().count() > 2 && smoothing < 0.05 { smoothing } else { 0.0 };
        let heavy = self.array.values().enumerate().filter(|(_, weight)| *weight >= floor + 0.005);
        let shown =
            |(i, weight): (usize, f64)| format!("{}: {:.0}%", classes.get(i).unwrap_or(&i.to_string()), 100.0 * weight);
        Some(heavy.take(4).map(shown).collect::<Vec<_>>().join(", "))
    }

    /// The `len` numbers that stand at this place in a row of such runs.
    fn run(&self, place: usize, len: usize) -> String {
        numbers((0..len).map(|i| self.at(place * len + i)))
    }

    /// The column and the row. `at` is `[x, y]` in 0..1.
    fn pixel(&self, at: [f64; 2]) -> [usize; 2] {
        let [height, width] = self.size();
        [(at[0], width), (at[1], height)].map(|(share, side)| ((share * side as f64) as usize).min(side - 1))
    }

    fn pixel_reading(&self, at: [f64; 2]) -> Option<Reading> {
        let [height, width] = self.size();
        let [x, y] = self.pixel(at);
        let pixel = y * width + x;
        let text = if self.field.of.is_some() {
            let covering = (0..self.rows()).filter(|row| self.at(row * height * width + pixel) != 0.0);
            Some(numbers(covering.map(|row| row as f64))).filter(|rows| !rows.is_empty())?
        } else {
            self.run(pixel, self.array.shape.get(2).copied().unwrap_or(1))
        };
        Some([self.title(), text])
    }
}

impl Outputs<'_> {
    /// What no panel paints: labels, texts and statistics, and how many objects there are.
    pub fn notes(&self, classes: &[String]) -> Vec<Reading> {
        let note = |output: &OutputView| {
            let field = output.field;
            let is_listed = matches!(field.kind, Kind::Label | Kind::Statistics) || field.kind.coordinates().is_some();
            let text = match output.label(classes) {
                Some(_) if field.kind == Kind::Label && output.name != "label" && !field.soft => number(output.at(0)),
                Some(label) => label,
                None if field.of.is_some() => return None,
                None if field.kind.is_annotation() => counted(output.rows(), "row"),
                None if is_listed => numbers(output.array.values()),
                None => return None,
            };
            Some([output.title(), text])
        };
        self.views.iter().filter_map(note).collect()
    }

    /// The objects at a place of the canvas, each with its labels.
    fn objects_at(&self, objects: &OutputView, canvas: [usize; 2], at: [f64; 2], classes: &[String]) -> Vec<Reading> {
        let Form::Coordinates(kind) = objects.field.kind.form() else { return Vec::new() };
        let at = [at[0] * canvas[1] as f64, at[1] * canvas[0] as f64];
        let reach = REACH * canvas[0].max(canvas[1]) as f64;
        let is_hit = |(_, mark): &(usize, Mark)| match mark {
            Mark::Outline(corners) => is_inside(corners, at),
            Mark::Dot([x, y]) => libm::hypot(x - at[0], y - at[1]) < reach,
        };
        let is_its_label = |label: &&OutputView| {
            let is_of_them = label.field.of.as_deref() == Some(objects.name) && label.view == objects.view;
            is_of_them && label.field.kind == Kind::Label
        };
        let row_len = objects.array.shape.iter().product::<usize>() / kind.rows_in(&objects.array.shape).max(1);
        let mut readings = Vec::new();
        let marks = kind.marks(&objects.array, canvas, &objects.field.rules);
        for (row, _) in marks.into_iter().filter(is_hit).take(MOST_OBJECTS) {
            let coordinates = (0..row_len).map(|i| objects.at(row * row_len + i)).filter(|at| !at.is_nan());
            readings.push([format!("{}[{row}]", objects.title()), numbers(coordinates)]);
            for label in self.views.iter().filter(is_its_label).filter(|label| row < label.rows()) {
                let value = numbers(label.array.slice(row).values());
                // Annotation files name the classes of one label, and others hold ids or areas.
                let is_class = self.views.iter().find(is_its_label).is_some_and(|first| first.name == label.name);
                let class = value.parse().ok().and_then(|class: usize| classes.get(class)).filter(|_| is_class);
                readings.push([label.title(), class.map_or(value.clone(), |name| format!("{value} ({name})"))]);
            }
        }
        readings
    }

    /// What a panel holds at `[x, y]`, in 0..1.
    pub fn values_at(&self, panel: usize, at: [f64; 2], classes: &[String]) -> Vec<Reading> {
        let mut readings = Vec::new();
        match self.subjects().nth(panel) {
            Some(Subject::Picture(picture, owned)) => {
                let [x, y] = picture.pixel(at);
                readings.push([picture.plane.map_or("x, y", |plane| plane.axes()).to_string(), format!("{x}, {y}")]);
                readings.extend(picture.pixel_reading(at));
                for other in owned.into_iter().filter(|other| other.name != picture.name) {
                    if matches!(other.field.kind, Kind::Mask | Kind::Patches) {
                        readings.extend(other.pixel_reading(at));
                    }
                    readings.extend(self.objects_at(other, picture.canvas(), at, classes));
                }
            }
            Some(Subject::Points(values, positions)) => {
                let distance =
                    |point| libm::hypot(positions.at(2 * point) - at[0], positions.at(2 * point + 1) - at[1]);
                if let Some(nearest) = (0..values.rows()).min_by(|&a, &b| distance(a).total_cmp(&distance(b))) {
                    readings.push([format!("{}[{nearest}]", positions.title()), positions.run(nearest, 2)]);
                    let is_there = |other: &&OutputView| {
                        let is_plain = other.field.kind == Kind::PointValues && other.rows() == values.rows();
                        other.view == values.view && (other.name == values.name || is_plain)
                    };
                    for other in self.views.iter().filter(is_there) {
                        readings.push([other.title(), numbers(other.array.slice(nearest).values())]);
                    }
                }
            }
            None => {}
        }
        readings
    }
}
