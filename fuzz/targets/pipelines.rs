//! Any valid pipeline gives the plain executor's values, and the same bytes on every instruction set.
#![no_main]

#[allow(dead_code)]
#[path = "../../tests/suite/compare.rs"]
mod compare;
#[allow(dead_code)]
#[path = "../../tests/suite/generate.rs"]
mod generate;

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let (config, samples) = generate::Dice { script, state: script.len() as u64 }.case();
    if augspec::Pipeline::from_str(&config).is_ok() {
        compare::assert_promises(&config, &samples, script.len() as u64, compare::Closeness::of_random(&config));
    }
});
