//! The language server answers at any place in any text, and the studio saves an edit of any config or refuses.
#![no_main]

use augspec::internal::{exercise_server, exercise_studio};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((text, &[line, column])) = bytes.split_last_chunk() else { return };
    let text = String::from_utf8_lossy(text);
    // `inherit` and a link to a schema would have the fuzzer read files by any name.
    if text.contains("inherit") || text.contains("$schema") {
        return;
    }
    let name = if text.starts_with("{\"") { "fuzzed.json" } else { "fuzzed.yaml" };
    // One line past the end is asked about too.
    let place = [u32::from(line) % (text.lines().count() as u32 + 2), u32::from(column) % 100];
    exercise_server(&format!("file:///nowhere/{name}"), &text, place);
    exercise_studio(name, &text, column.into());
});
