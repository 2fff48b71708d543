//! One sample's outputs as small pictures.

use super::outputs::{OutputView, Outputs, Subject};
use super::painting::{Colour, Painting};
use crate::array::DType;
use crate::graph::random::scramble;
use crate::graph::{Form, Holds, Kind};
use crate::plan::field::annotations::Mark;
use std::collections::HashMap;

/// The longer side of a preview's panels.
pub const SIDE: usize = 168;
const LONGEST_LABEL: usize = 80;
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
    /// A panel's longer side.
    pub side: usize,
    /// A picture grows or shrinks only by a whole factor, for a viewer that scales it the rest of the way.
    pub whole_pixels: bool,
}

impl Look<'_> {
    fn panel_size(&self, size: [usize; 2]) -> [usize; 2] {
        let longer = size[0].max(size[1]);
        let side = match self.whole_pixels {
            true if longer < self.side => self.side / longer * longer,
            true => longer / (longer / self.side),
            false => self.side,
        };
        size.map(|length| (length * side / longer).max(1))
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

/// For each of `to` pixels along a side, up to four of the `from` that lie under it.
fn taps(from: usize, to: usize) -> Vec<Vec<usize>> {
    let under = |at: usize| {
        let first = at * from / to;
        let end = ((at + 1) * from / to).max(first + 1);
        (first..end).step_by(from / to / 4 + 1).collect()
    };
    (0..to).map(under).collect()
}

impl OutputView<'_> {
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

    /// A mask's colours are painted by `overlay`, on grey.
    fn picture(&self, display: Display, panel_size: [usize; 2]) -> Painting {
        let mut painting = Painting::new(panel_size, [128; 3]);
        if self.field.kind == Kind::Mask {
            return painting;
        }
        let size = self.size();
        let [rows, columns] = [0, 1].map(|axis| taps(size[axis], panel_size[axis]));
        for (line, ys) in painting.pixels.chunks_exact_mut(panel_size[1]).zip(&rows) {
            for (pixel, xs) in line.iter_mut().zip(&columns) {
                let mut sum = [0.0; 3];
                for y in ys {
                    for x in xs {
                        let colour = self.colour(y * size[1] + x, &display);
                        sum = [sum[0] + colour[0], sum[1] + colour[1], sum[2] + colour[2]];
                    }
                }
                let count = (ys.len() * xs.len()) as f64;
                *pixel = sum.map(|sum| (sum / count + 0.5) as u8);
            }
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
        let rows = self.rows();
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

    fn points(&self, positions: &OutputView, display: Display, side: usize) -> Painting {
        let mut painting = Painting::new([side; 2], [40; 3]);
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
            let diameter =
                (1.3 * side as f64 / (count as f64).sqrt()).clamp(1.0, (9 * side / SIDE).max(1) as f64) as u32;
            let at = [0, 1].map(|axis| positions.at(2 * point + axis) * side as f64);
            painting.dot(at, diameter, colour.map(|level| level as u8));
        }
        painting
    }
}

impl Subject<'_> {
    fn panel(&self, look: &mut Look) -> Panel {
        let (picture, caption) = match self {
            Subject::Picture(output, owned) => {
                let (display, is_stretched) = output.display(look);
                let mut picture = output.picture(display, look.panel_size(output.size()));
                owned.iter().for_each(|other| other.overlay(&mut picture, output.canvas()));
                let values = (is_stretched && output.field.kind.is_picture()).then(|| output.shown_values(display));
                (picture, format!("{} {}{}", output.title(), output.shown_size(), values.unwrap_or_default()))
            }
            Subject::Points(values, positions) => {
                let picture = values.points(positions, values.display(look).0, look.side);
                (picture, format!("{} at {}", values.title(), values.rows()))
            }
        };
        Panel { picture, caption, labels: String::new() }
    }
}

impl Outputs<'_> {
    /// Adds the stretches that its panels need, so that several threads can then paint with the same ones.
    pub fn settle_stretches(&self, mut look: Look) {
        for Subject::Picture(output, _) | Subject::Points(output, _) in self.subjects() {
            output.display(&mut look);
        }
    }

    pub fn panels(&self, mut look: Look) -> Vec<Panel> {
        let mut panels: Vec<Panel> = self.subjects().map(|subject| subject.panel(&mut look)).collect();
        if let Some(first) = panels.first_mut() {
            let labels = self.views.iter().filter_map(|output| output.label(look.classes));
            let shortened = labels.map(|label| label.chars().take(LONGEST_LABEL).collect());
            first.labels = shortened.collect::<Vec<String>>().join(", ");
        }
        panels
    }
}
