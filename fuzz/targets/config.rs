//! Any text is a config, an override, another library's pipeline, a run's manifest, or a refusal.
#![no_main]

#[allow(dead_code)]
#[path = "../common.rs"]
mod common;

use augspec::Pipeline;
use augspec::internal::{convert, import, import_cropping, pipeline_of_run};

const OVERRIDDEN: &str = "{variables: {side: 8}, steps: [resize: {size: $side}, one of: {steps: [gamma, invert]}]}";

fn as_config(text: &str) {
    if let Ok(pipeline) = Pipeline::from_str(text) {
        let again = Pipeline::from_str(&pipeline.to_yaml()).expect("a resolved config loads");
        assert_eq!(again.fingerprint(), pipeline.fingerprint());
    }
    if let Some((path, value)) = text.split_once('=').filter(|(path, _)| !path.contains('\n')) {
        _ = Pipeline::builder().text(OVERRIDDEN).set(path, value).build();
    }
}

fn as_file(text: &str) {
    let write = |name| {
        let path = common::scratch().join(name);
        std::fs::write(&path, text).expect("`fuzz/run` has made this folder");
        path
    };
    if text.contains("augspec run") {
        write("manifest.json");
        pipeline_of_run(common::scratch());
    }
    if text.contains("dataset") && !text.contains("from:") {
        _ = import_cropping(&[write("training.yaml")], None);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    _ = import("saved.yaml", &text, None, true);
    // `inherit`, `from:` and a processor's `path` would have the fuzzer read files by any name.
    if !text.contains("inherit") {
        as_config(&text);
        as_file(&text);
    }
    if let Ok(described) = serde_json::from_str::<serde_json::Value>(&text)
        && described["path"].is_null()
    {
        _ = convert(&described, &|_| Err("it has no counterpart".into()));
    }
});
