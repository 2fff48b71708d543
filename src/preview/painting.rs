//! An RGB picture to paint on.

use crate::decode::png::encode_png;
use crate::destination::PREVIEW_MARK;
use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::FONT_7X13;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Circle, Line, PrimitiveStyle};
use embedded_graphics::text::{Baseline, Text};
use std::convert::Infallible;

pub type Colour = [u8; 3];

/// A letter's width and height.
pub const LETTER: [usize; 2] = [7, 13];

pub struct Painting {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<Colour>,
}

fn rgb([red, green, blue]: Colour) -> Rgb888 {
    Rgb888::new(red, green, blue)
}

fn point([x, y]: [f64; 2]) -> Point {
    Point::new(x.clamp(-1e4, 1e6) as i32, y.clamp(-1e4, 1e6) as i32)
}

impl Painting {
    pub fn new([height, width]: [usize; 2], colour: Colour) -> Painting {
        Painting { width, height, pixels: vec![colour; height * width] }
    }

    pub fn png(&self) -> Vec<u8> {
        encode_png([self.height, self.width], 3, self.pixels.as_flattened(), Some(PREVIEW_MARK)).unwrap_or_default()
    }

    /// `other` must fit.
    pub fn paste(&mut self, [x, y]: [usize; 2], other: &Painting) {
        for (row, line) in self.pixels.chunks_exact_mut(self.width).skip(y).zip(other.pixels.chunks_exact(other.width))
        {
            row[x..][..other.width].copy_from_slice(line);
        }
    }

    pub fn text(&mut self, [x, y]: [usize; 2], text: &str, colour: Colour) {
        let text: String = text.chars().map(|letter| if letter.is_control() { '?' } else { letter }).collect();
        let style = MonoTextStyle::new(&FONT_7X13, rgb(colour));
        let Ok(_) = Text::with_baseline(&text, Point::new(x as i32, y as i32), style, Baseline::Top).draw(self);
    }

    /// Two pixels wide. The library's own thick lines overflow where they are long.
    pub fn outline(&mut self, corners: impl Iterator<Item = [f64; 2]>, colour: Colour) {
        let mut ends: Vec<Point> = corners.map(|corner| point(corner.map(|at| at.min(1e4)))).collect();
        ends.extend(ends.first().copied());
        for edge in ends.windows(2) {
            let way = edge[1] - edge[0];
            let is_flat = way.x.abs() >= way.y.abs();
            let to_the_left = if is_flat { Point::new(0, -way.x.signum()) } else { Point::new(way.y.signum(), 0) };
            let points = Line::new(edge[0], edge[1]).points().flat_map(|at| [at, at + to_the_left]);
            let Ok(()) = self.draw_iter(points.map(|at| Pixel(at, rgb(colour))));
        }
    }

    pub fn dot(&mut self, at: [f64; 2], diameter: u32, colour: Colour) {
        let Ok(()) =
            Circle::with_center(point(at), diameter).into_styled(PrimitiveStyle::with_fill(rgb(colour))).draw(self);
    }
}

impl OriginDimensions for Painting {
    fn size(&self) -> Size {
        Size::new(self.width as u32, self.height as u32)
    }
}

impl DrawTarget for Painting {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        for Pixel(at, colour) in pixels {
            if (at.x as usize) < self.width && (at.y as usize) < self.height {
                self.pixels[at.y as usize * self.width + at.x as usize] = [colour.r(), colour.g(), colour.b()];
            }
        }
        Ok(())
    }
}
