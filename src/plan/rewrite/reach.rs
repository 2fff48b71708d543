//! Which rows of an input reach an output, so that a decoder can leave out the others.

use crate::plan::image::selection::Axis;
use crate::plan::image::{Image, Primitive};
use std::collections::HashSet;
use std::ops::Range;

type Region = [Range<usize>; 2];

fn hull(indices: impl Iterator<Item = usize>) -> Range<usize> {
    indices.map(|i| i..i + 1).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

fn ends(range: &Range<usize>) -> std::array::IntoIter<usize, 2> {
    [range.start, range.end - 1].into_iter()
}

struct Walk {
    field: usize,
    rows: Vec<usize>,
    seen: HashSet<(usize, Region)>,
}

impl Walk {
    fn whole(&mut self, image: &Image) {
        self.visit(image, image.size().map(|len| 0..len));
    }

    fn visit(&mut self, image: &Image, region: Region) {
        if !self.seen.insert((image.identity(), region.clone())) {
            return;
        }
        match &image.primitive {
            Primitive::Input { field, .. } if *field == self.field => self.rows.extend(ends(&region[0])),
            Primitive::Select(input, selection) => {
                let through = |axis: &Axis, wanted: &Range<usize>| hull(wanted.clone().map(|i| axis.get(i)));
                self.visit(
                    input,
                    selection.orient([through(&selection.rows, &region[0]), through(&selection.columns, &region[1])]),
                );
            }
            Primitive::Resample(input, filters) => {
                let read = |axis: usize| {
                    hull(filters[axis].taps(ends(&region[axis])).spans.iter().flat_map(|span| ends(&span.inputs())))
                };
                self.visit(input, [read(0), read(1)]);
            }
            Primitive::Map(input, _) => self.visit(input, region),
            _ => image.for_each_input(|input| self.whole(input)),
        }
    }
}

/// `field` is the input's place in its sample. No output may read another sample.
pub fn rows_read<'a>(outputs: impl Iterator<Item = &'a Image>, field: usize) -> Range<usize> {
    let mut walk = Walk { field, rows: Vec::new(), seen: HashSet::new() };
    outputs.for_each(|output| walk.whole(output));
    hull(walk.rows.into_iter())
}
