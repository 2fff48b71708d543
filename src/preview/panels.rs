//! One sample's outputs as small pictures.

use super::painting::{Colour, Painting};
use crate::array::{DType, TensorView, printable};
use crate::engine::{Batch, Field};
use crate::graph::random::scramble;
use crate::graph::{FieldType, Form, Holds, Kind, show_size};
use crate::pipeline::Pipeline;
use crate::plan::field::annotations::Mark;
use std::collections::HashMap;

/// A panel's longer side.
pub const SIDE: usize = 168;
const MOST_VIEWS: usize = 12;
const LONGEST_TEXT: usize = 80;
const MOST_FRAMES: usize = 4;
/// For pixels that are NaN.
const MISSING: [f64; 3] = [255.0, 0.0, 255.0];

pub struct Panel {
    pub picture: Painting,
    pub caption: String,
    /// The sample's labels, on its first panel.
    pub labels: String,
}

/// One sample at one point of a pipeline.
pub struct Shot {
    pub title: String,
    pub panels: Vec<Panel>,
    pub trace: Vec<serde_json::Value>,
}

/// One sample's shots, the input first.
pub struct Strip {
    pub source: String,
    pub shots: Vec<Shot>,
}

/// The black and the white of each band whose type has none, by its field, its number and whether it is normalised.
/// A row of the sheet shares them, so that a change of brightness shows.
pub type Stretches = HashMap<(String, usize, bool), [f64; 2]>;

/// The three channels that are shown, each with its black and white.
type Display = [(usize, [f64; 2]); 3];

/// How one sample is shown.
pub struct Look<'a> {
    pub bands: Option<&'a [usize]>,
    pub classes: &'a [String],
    pub stretches: &'a mut Stretches,
}

/// One view of one output.
struct OutputView<'a> {
    name: &'a str,
    field: &'a FieldType,
    /// The views that it lies in, by their numbers.
    view: Vec<usize>,
    array: TensorView<'a>,
}

fn add_leaves<'a>(leaf: OutputView<'a>, leaves: &mut Vec<OutputView<'a>>) {
    if leaf.view.len() >= leaf.field.views().len() {
        return leaves.push(leaf);
    }
    // A long clip is shown by frames from all over it.
    let is_frames = leaf.field.is_clip && leaf.view.len() + 1 == leaf.field.axes.len();
    let step = if is_frames { leaf.array.shape[0].div_ceil(MOST_FRAMES) } else { 1 };
    for (i, array) in leaf.array.split().enumerate().step_by(step).take(MOST_VIEWS) {
        add_leaves(OutputView { array, view: [&leaf.view[..], &[i]].concat(), ..leaf }, leaves);
    }
}

fn colour_of(id: f64) -> Colour {
    const DISTINCT: [Colour; 8] = [
        [255, 225, 25],
        [230, 25, 75],
        [0, 130, 255],
        [60, 220, 75],
        [245, 130, 48],
        [190, 60, 230],
        [70, 240, 240],
        [250, 150, 212],
    ];
    let scrambled = || std::array::from_fn(|i| 64 + scramble(id.to_bits()).to_le_bytes()[i] % 192);
    DISTINCT.get(id as usize).copied().unwrap_or_else(scrambled)
}

/// The hue is the direction, red to the right. No motion is white, and one of `longest` has the full colour.
fn flow_colour([dx, dy]: [f64; 2], longest: f64) -> [f64; 3] {
    let sixths = libm::atan2(dy, dx).to_degrees() / 60.0 + 6.0;
    let strength = (libm::hypot(dx, dy) / longest).clamp(0.0, 1.0);
    [5.0, 3.0, 1.0]
        .map(|offset| 255.0 * (1.0 - strength * (2.0 - ((offset + sixths) % 6.0 - 2.0).abs()).clamp(0.0, 1.0)))
}

impl OutputView<'_> {
    fn at(&self, i: usize) -> f64 {
        self.array.dtype.read(self.array.bytes(), i)
    }

    /// Also tells whether it is stretched.
    fn display(&self, Look { bands, stretches, .. }: &mut Look) -> (Display, bool) {
        let channels = self.field.channels;
        let field = self.field;
        let own: &[usize] = match field.holds {
            Some(Holds::Flow) => &[0, 1],
            _ if channels < 3 => &[0],
            _ => &[0, 1, 2],
        };
        let bands =
            bands.filter(|bands| field.holds.is_none() && bands.iter().all(|&band| band < channels)).unwrap_or(own);
        // Sensors and depth maps use a small part of their dtype, so they are stretched.
        let is_full = |range: &[f64; 2]| Some(*range) != DType::U16.limits();
        let mut is_stretched = false;
        let display = [0, 1, 2].map(|i| bands[i % bands.len()]).map(|band| {
            let moved = field.before_normalising.get(band).filter(|_| field.before_normalising.len() == channels);
            let known = field.range.filter(is_full).or(moved.copied());
            is_stretched |= known.is_none();
            let shared = || {
                *stretches.entry((self.name.into(), band, field.normalized)).or_insert_with(|| self.percentiles(band))
            };
            (band, known.unwrap_or_else(shared))
        });
        (display, is_stretched)
    }

    /// For the caption of a stretched picture, whose colours do not tell its values.
    fn shown_values(&self, display: Display) -> String {
        let ends = display.map(|(band, _)| self.percentiles(band));
        let low = ends.iter().fold(f64::INFINITY, |low, ends| low.min(ends[0]));
        let high = ends.iter().fold(f64::NEG_INFINITY, |high, ends| high.max(ends[1]));
        let decimals = if low.abs().max(high.abs()) < 100.0 { 2 } else { 0 };
        format!(" {low:.decimals$}..{high:.decimals$}")
    }

    fn percentiles(&self, channel: usize) -> [f64; 2] {
        let count = self.array.shape.iter().product::<usize>() / self.field.channels;
        let picked = (0..count).step_by((count / 4096) | 1).map(|i| self.at(i * self.field.channels + channel));
        let mut values: Vec<f64> = picked.filter(|value| value.is_finite()).collect();
        values.sort_by(f64::total_cmp);
        [1, 99].map(|percent| values.get(values.len() * percent / 100).copied().unwrap_or(0.0))
    }

    fn colour(&self, pixel: usize, display: &Display) -> [f64; 3] {
        let value = |band: usize| self.at(pixel * self.field.channels + band);
        let colour = match self.field.holds {
            Some(Holds::Flow) => flow_colour(
                [0, 1].map(value),
                display.iter().flat_map(|(_, ends)| ends).fold(1e-6, |most, end| end.abs().max(most)),
            ),
            _ => display.map(|(band, [black, white])| (value(band) - black) / (white - black).max(1e-30) * 255.0),
        };
        if colour.iter().any(|level| level.is_nan()) { MISSING } else { colour }
    }

    fn size(&self) -> [usize; 2] {
        let skip = usize::from(self.field.of.is_some());
        [self.array.shape[skip], self.array.shape[skip + 1]]
    }

    /// A mask's colours are painted by `overlay`, on grey.
    fn picture(&self, display: Display) -> Painting {
        let size = self.size();
        let mut painting = Painting::new(size.map(|side| (side * SIDE / size[0].max(size[1])).max(1)), [128; 3]);
        let under = |at: usize, from: usize, to: usize| {
            (at * from / to..((at + 1) * from / to).max(at * from / to + 1)).step_by(from / to / 4 + 1)
        };
        for (i, pixel) in painting.pixels.iter_mut().enumerate().filter(|_| self.field.kind != Kind::Mask) {
            let pixels = under(i / painting.width, size[0], painting.height)
                .flat_map(|y| under(i % painting.width, size[1], painting.width).map(move |x| y * size[1] + x));
            let (sum, count) = pixels
                .map(|at| self.colour(at, &display))
                .fold(([0.0; 3], 0.0), |(sum, count), colour| ([0, 1, 2].map(|c| sum[c] + colour[c]), count + 1.0));
            *pixel = sum.map(|sum| (sum / count).round() as u8);
        }
        painting
    }

    /// Tints the pixels for which `tint` gives a colour and its share. It gets an index into a grid of `size`.
    fn tint(painting: &mut Painting, size: [usize; 2], tint: impl Fn(usize) -> Option<(Colour, f64)>) {
        for (i, pixel) in painting.pixels.iter_mut().enumerate() {
            let y = (2 * (i / painting.width) + 1) * size[0] / (2 * painting.height);
            let x = (2 * (i % painting.width) + 1) * size[1] / (2 * painting.width);
            if let Some((colour, share)) = tint(y * size[1] + x) {
                *pixel = [0, 1, 2].map(|c| (f64::from(pixel[c]) * (1.0 - share) + f64::from(colour[c]) * share) as u8);
            }
        }
    }

    /// `canvas` is the size that its coordinates count in.
    fn overlay(&self, painting: &mut Painting, canvas: [usize; 2]) {
        let rows = self.array.shape.first().copied().unwrap_or(0);
        let sides = [painting.width as f64, painting.height as f64];
        let scaled = |at: [f64; 2]| [0, 1].map(|axis| at[axis] * sides[axis] / canvas[1 - axis] as f64);
        match self.field.kind.form() {
            Form::Mask if self.field.of.is_some() => {
                let len = self.size()[0] * self.size()[1];
                OutputView::tint(painting, self.size(), |i| {
                    (0..rows).rfind(|row| self.at(row * len + i) != 0.0).map(|row| (colour_of(row as f64), 0.45))
                });
            }
            Form::Mask => OutputView::tint(painting, self.size(), |i| {
                Some(self.at(i))
                    .filter(|&id| id != 0.0)
                    .map(|id| (if Some(id) == self.field.fill { [255; 3] } else { colour_of(id) }, 0.45))
            }),
            Form::Coordinates(kind) => {
                for (number, mark) in kind.marks(&self.array, canvas, &self.field.rules) {
                    let colour = colour_of(number as f64);
                    match mark {
                        Mark::Outline(corners) => painting.outline(corners.into_iter().map(scaled), colour),
                        Mark::Dot(at) => {
                            painting.dot(scaled(at), 7, [0; 3]);
                            painting.dot(scaled(at), 5, colour);
                        }
                    }
                }
            }
            Form::Made(_) if self.field.kind == Kind::Patches => {
                OutputView::tint(painting, self.size(), |i| (self.at(i) != 0.0).then_some(([0; 3], 0.7)))
            }
            Form::Image | Form::Map | Form::Label | Form::Text | Form::Made(_) => {}
        }
    }

    fn points(&self, positions: &OutputView, display: Display) -> Painting {
        let mut painting = Painting::new([SIDE; 2], [40; 3]);
        let count = self.array.shape[0];
        let channels = self.field.channels;
        let strength =
            |point: usize| (0..channels).map(|channel| self.at(point * channels + channel).powi(2)).sum::<f64>().sqrt();
        let strongest = (0..count).map(strength).fold(1e-30, f64::max);
        for point in 0..count {
            let colour = if self.field.kind == Kind::Gradients {
                [(strength(point) / strongest).sqrt() * 255.0; 3]
            } else {
                self.colour(point, &display)
            };
            let diameter = (1.3 * SIDE as f64 / (count as f64).sqrt()).clamp(1.0, 9.0) as u32;
            let at = [0, 1].map(|axis| positions.at(2 * point + axis) * SIDE as f64);
            painting.dot(at, diameter, colour.map(|level| level as u8));
        }
        painting
    }

    fn label(&self, classes: &[String]) -> Option<String> {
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
}

/// `batch` is unstacked, with channels last.
pub fn panels(pipeline: &Pipeline, batch: &Batch, place: usize, mut look: Look) -> Vec<Panel> {
    let mut leaves = Vec::new();
    for (name, arrays) in batch.fields() {
        let Some(spec) = pipeline.graph().outputs.iter().find(|spec| spec.name == name) else { continue };
        let mut add = |view, array| add_leaves(OutputView { name, field: &spec.field, view, array }, &mut leaves);
        match arrays {
            Field::Views(samples) => {
                (0..MOST_VIEWS).zip(&samples[place]).for_each(|(view, array)| add(vec![view], array.view()))
            }
            _ => add(Vec::new(), arrays.sample(place)),
        }
    }
    let is_picture = |leaf: &OutputView| leaf.field.kind.is_picture();
    // A field belongs with the nearest image before it, which is how `inputs` and `views` order them.
    let owner = |i: usize| {
        (0..i)
            .rev()
            .chain(i..leaves.len())
            .find(|&other| leaves[other].field.kind == Kind::Image && leaves[other].view.starts_with(&leaves[i].view))
    };
    let panel = |(i, leaf): (usize, &OutputView)| {
        let (picture, size) = if is_picture(leaf) || (leaf.field.kind == Kind::Mask && owner(i).is_none()) {
            let (display, is_stretched) = leaf.display(&mut look);
            let mut picture = leaf.picture(display);
            let overlays = (0..leaves.len()).filter(|&other| owner(other).unwrap_or(other) == i);
            overlays
                .for_each(|other| leaves[other].overlay(&mut picture, leaf.size().map(|side| side / leaf.field.scale)));
            let values = (is_stretched && is_picture(leaf)).then(|| leaf.shown_values(display));
            (picture, show_size(leaf.size()) + &values.unwrap_or_default())
        } else if let Some(origin) = &leaf.field.points {
            let fits = |other: &&OutputView| {
                other.name == origin.positions && other.view == leaf.view && other.array.shape[0] == leaf.array.shape[0]
            };
            let positions = leaves.iter().find(fits)?;
            (leaf.points(positions, leaf.display(&mut look).0), format!("at {}", leaf.array.shape[0]))
        } else {
            return None;
        };
        let view: String = leaf.view.iter().map(|number| format!("[{number}]")).collect();
        Some(Panel { picture, caption: format!("{}{view} {size}", leaf.name), labels: String::new() })
    };
    let mut panels: Vec<Panel> = leaves.iter().enumerate().filter_map(panel).collect();
    panels.first_mut().into_iter().for_each(|first| {
        first.labels = leaves.iter().filter_map(|leaf| leaf.label(look.classes)).collect::<Vec<_>>().join(", ")
    });
    panels
}
