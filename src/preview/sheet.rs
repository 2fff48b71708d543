//! The contact sheet.

use super::painting::{Colour, LETTER, Painting};
use super::panels::{Panel, SIDE, Strip};

const GAP: usize = 6;
const LINE: usize = LETTER[1] + 2;
/// Shots wrap onto another line after this many panels.
const MOST_ACROSS: usize = 9;
const INK: Colour = [20, 20, 20];
const FAINT: Colour = [100, 100, 100];

enum Clipping<'a> {
    Text(String, Colour),
    Picture(&'a Painting),
}

/// Its end, if it is too long.
fn shortened(text: &str, pixels: usize) -> String {
    let excess = text.chars().count().saturating_sub(pixels / LETTER[0]);
    if excess == 0 { text.to_string() } else { format!("..{}", text.chars().skip(excess + 2).collect::<String>()) }
}

pub fn paint(strips: &[Strip]) -> Painting {
    let mut items = Vec::new();
    let mut y = 2 * GAP;
    let mut width = 2 * SIDE;
    for strip in strips {
        let panels = || strip.shots.iter().flat_map(|shot| &shot.panels);
        let tallest = panels().map(|panel| panel.picture.height).max().unwrap_or(0);
        let height = tallest + GAP + LINE * (2 + usize::from(panels().any(|panel| !panel.labels.is_empty())));
        let mut x = 2 * GAP;
        let mut indent = None;
        for (number, shot) in strip.shots.iter().enumerate() {
            let span = shot.panels.len().max(1) * (SIDE + GAP) + 2 * GAP;
            if number > 1 && x + span > MOST_ACROSS * (SIDE + 3 * GAP) + 2 * GAP {
                (x, y) = (indent.unwrap_or(x), y + height);
            }
            items.push((
                [x, y],
                Clipping::Text(shortened(if number == 0 { &strip.source } else { &shot.title }, span - 2 * GAP), INK),
            ));
            for (i, Panel { picture, caption, labels }) in shot.panels.iter().enumerate() {
                let left = x + i * (SIDE + GAP);
                let below = y + LINE + picture.height + 2;
                items.push(([left, y + LINE], Clipping::Picture(picture)));
                items.push(([left, below], Clipping::Text(shortened(caption, SIDE + GAP), FAINT)));
                items.push(([left, below + LINE], Clipping::Text(shortened(labels, SIDE + 2 * GAP), FAINT)));
            }
            x += span;
            width = width.max(x);
            indent = indent.or(Some(x));
        }
        y += height + GAP;
    }
    let mut sheet = Painting::new([y, width], [255; 3]);
    for (at, item) in items {
        match item {
            Clipping::Text(text, colour) => sheet.text(at, &text, colour),
            Clipping::Picture(picture) => sheet.paste(at, picture),
        }
    }
    sheet
}
