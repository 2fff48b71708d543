//! The size of each sample's picture, for buckets.

use crate::array::within_memory;
use crate::config::{Exif, OnError};
use crate::engine::{DataError, interrupt};
use crate::pipeline::Pipeline;
use crate::progress::progress_bar;
use crate::sources::sizes::KnownSizes;
use crate::sources::{SampleSource, TableCell, canvas};

const COLUMNS: [&str; 2] = ["height", "width"];
const FILES_AT_ONCE: usize = 1024;
/// A program's own samples may be large arrays, and are held meanwhile.
const ROWS_AT_ONCE: usize = 64;

/// `[height, width]`. A picture that cannot be read has 0.
pub type Size = [u32; 2];

fn fill_from_columns(pipeline: &Pipeline, source: &dyn SampleSource, numbers: &[usize], sizes: &mut [Size]) {
    // Then they are those of a box.
    let mut read_by_fields = pipeline.config().data.source.values().flat_map(|source| source.columns()).flatten();
    if read_by_fields.any(|column| COLUMNS.iter().any(|name| name.eq_ignore_ascii_case(column))) {
        return;
    }
    for (axis, name) in COLUMNS.into_iter().enumerate() {
        let mut selected = numbers.iter().zip(sizes.iter_mut()).peekable();
        let mut number = 0;
        let mut visit = |cell: TableCell| {
            if let Some((_, size)) = selected.next_if(|(next, _)| **next == number) {
                size[axis] = cell.parsed().ok().and_then(|cell| cell.as_real()).unwrap_or(0.0) as u32;
            }
            number += 1;
        };
        if !matches!(source.visit_column(name, "by aspect", &mut visit), Some(Ok(()))) {
            return;
        }
    }
}

/// Of the samples with these numbers: from the columns `height` and `width`, the index, or else their headers.
pub fn survey(pipeline: &Pipeline, source: &dyn SampleSource, numbers: &[usize]) -> Result<Vec<Size>, DataError> {
    let mut sizes = vec![[0, 0]; numbers.len()];
    fill_from_columns(pipeline, source, numbers, &mut sizes);
    let is_unknown = |size: &Size| size.contains(&0);
    if !sizes.iter().any(is_unknown) {
        return Ok(sizes);
    }

    let settings = pipeline.settings();
    let known = KnownSizes::of(source.index());
    let measure = |&(number, _): &(usize, &mut Size)| {
        interrupt::poll()?;
        // A reader of the caller's may make anything of a file.
        let header = source.stored_picture(number).filter(|_| settings.readers.own().is_empty());
        let stored = header.and_then(|picture| picture.size(&settings.store, &known));
        let opened =
            || within_memory(|| Ok(canvas(settings, &source.read(number, number as u64)?).unwrap_or_default()));
        match stored.map_or_else(opened, |stored| Ok(stored.as_read(settings.data.exif != Exif::Ignore))) {
            // It is reported when its turn comes.
            Err::<_, DataError>(error) if settings.data.on_error != OnError::Fail && error.is_of_a_sample() => {
                Ok([0, 0])
            }
            size => size,
        }
    };
    let at_once = if source.files(&numbers[..1]).is_empty() { ROWS_AT_ONCE } else { FILES_AT_ONCE };
    let bar = progress_bar(numbers.len() as u64, "pictures measured");
    for (numbers, sizes) in numbers.chunks(at_once).zip(sizes.chunks_mut(at_once)) {
        let unknown: Vec<_> = numbers.iter().copied().zip(sizes).filter(|(_, size)| is_unknown(size)).collect();
        within_memory(|| source.prepare(&unknown.iter().map(|(number, _)| *number).collect::<Vec<_>>()))?;
        let pictures = unknown.iter().filter_map(|(number, _)| source.stored_picture(*number));
        let _fetched = settings.store.fetch(pictures.flat_map(|picture| picture.header(&settings.store, &known)))?;
        let measured = pipeline.threads().try_map(unknown.iter(), measure)?;
        unknown.into_iter().zip(measured).for_each(|((_, size), found)| *size = found.map(|side| side as u32));
        bar.inc(numbers.len() as u64);
    }
    Ok(sizes)
}
