//! The steps that a pass does, for a profile.

use super::pass::{Gathering, Pass, Resampled, Route, Steps};
use crate::plan::{Image, Primitive};
use crate::timing::Part;

fn step_of(image: &Image) -> Option<&str> {
    image.origin.get().map(String::as_str).filter(|step| !step.is_empty())
}

#[derive(Default)]
struct Names<'a> {
    /// The first step that does more than select, place or map pixels.
    main: Option<&'a str>,
    steps: Vec<&'a str>,
}

impl<'a> Names<'a> {
    /// Those after the head.
    fn add_folded(&mut self, Steps { head, last }: Steps<'a>) {
        let mut image = last;
        while image.identity() != head.identity()
            && let Primitive::Select(input, _) | Primitive::Map(input, _) | Primitive::Reduce { input, .. } =
                &image.primitive
        {
            self.steps.extend(step_of(image));
            image = input;
        }
    }

    fn add_inputs(&mut self, route: &Route<'a>) {
        match route {
            // Each tile's source is a pass of its own.
            Route::Fill(_) | Route::Noise(..) | Route::WarpInTiles { .. } => {}
            Route::Read(source, _)
            | Route::Resample { input: Resampled::Transposing(source), .. }
            | Route::Convolve(source, _)
            | Route::Voxels(source, ..)
            | Route::ConvolveByColumns(source, ..)
            | Route::Gather(_, _, Gathering::Values(source, _) | Gathering::Sobel(source))
            | Route::Opaque(source, _) => self.add_folded(source.steps),
            Route::Resample { input: Resampled::InPlace(_, steps), .. }
            | Route::ResizeLinearly(_, steps, _)
            | Route::Gather(_, _, Gathering::Tiles { steps, .. }) => self.add_folded(*steps),
            Route::Warp(input, ..) => self.add_folded(input.source.steps),
            Route::Gather(_, _, Gathering::Blur { inside, .. }) => self.add_pass(inside),
            Route::Combine(terms, _) => terms.iter().for_each(|term| self.add_pass(term)),
            Route::Pieces(pieces) => pieces.iter().for_each(|(_, piece)| self.add_pass(piece)),
            Route::Overlay(ground, patches) => {
                self.add_pass(ground);
                patches.iter().for_each(|(.., patch)| self.add_pass(patch));
            }
        }
    }

    fn add_pass(&mut self, pass: &Pass<'a>) {
        self.add_inputs(&pass.route);
        // What it only reads is an earlier pass's work.
        let head = step_of(pass.steps.head).filter(|_| !matches!(pass.route, Route::Read(..)));
        let only_places = matches!(pass.route, Route::Fill(_) | Route::Pieces(_) | Route::Overlay(..));
        self.main = self.main.or(head.filter(|_| !only_places));
        self.steps.extend(head);
        self.add_folded(pass.steps);
    }
}

impl<'a> Pass<'a> {
    pub fn part(&self) -> Part<'a> {
        let mut names = Names::default();
        names.add_pass(self);
        let Names { main, steps } = names;
        Part::Pass { main: main.or(steps.first().copied()).unwrap_or_default(), steps }
    }
}

/// The pass that takes the statistics which a `Reduce` asks for.
pub fn statistics_for(reduce: &Image) -> Part<'_> {
    let step = step_of(reduce);
    Part::Pass { main: step.unwrap_or_default(), steps: step.into_iter().collect() }
}
