//! Any text is a config, a saved Albumentations pipeline, or a refusal.
#![no_main]

use augspec::Pipeline;
use augspec::internal::import;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    // `inherit` would have the fuzzer read files by any name.
    if !text.contains("inherit")
        && let Ok(pipeline) = Pipeline::from_str(&text)
    {
        let again = Pipeline::from_str(&pipeline.to_yaml()).expect("a resolved config loads");
        assert_eq!(again.fingerprint(), pipeline.fingerprint());
    }
    _ = import("saved.yaml", &text, None, true);
});
