//! A rectangle of a JPEG is judged and decoded alike with and without entry points, in streams, and as the whole picture is.
#![no_main]

use augspec::internal::{Isa, jpeg_entry_points, jpeg_rectangle, jpeg_rectangle_in_streams};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((file, &[top, left, bottom, right])) = bytes.split_last_chunk() else { return };
    let isas = Isa::available();
    let shares = [[top, bottom], [left, right]];
    let fastest = isas[isas.len() - 1];
    let part = jpeg_rectangle(isas[usize::from(top ^ left) % isas.len()], file, None, shares);
    // Zeros after the file's end raise the budget of its table.
    let table = jpeg_entry_points(&[file, &[0; 12_000]].concat());
    assert!(part == jpeg_rectangle(fastest, file, table.as_deref(), shares));
    if let Some(mut table) = table {
        let at = usize::from(right) % table.len();
        table[at] ^= bottom;
        jpeg_rectangle(fastest, file, Some(&table), shares);
    }
    let first_pixel = [[0, 0], [1, 1]];
    let region = part.as_ref().map_or(first_pixel, |(region, _)| *region);
    if let (Some(in_streams), Some((_, part))) = (jpeg_rectangle_in_streams(fastest, file, region), &part) {
        assert!(in_streams == *part);
    }
    if let Some(([_, width], whole)) = jpeg_rectangle(fastest, file, None, [[0, 255]; 2]).map(|(at, all)| (at[1], all))
    {
        let ([corner, size], part) = part.expect("a part of a sound file is sound");
        let channels = part.len() / (size[0] * size[1]);
        for (y, row) in (corner[0]..).zip(part.chunks(size[1] * channels)) {
            assert!(whole[(y * width + corner[1]) * channels..].starts_with(row));
        }
    }
});
