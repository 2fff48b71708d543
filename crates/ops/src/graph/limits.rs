//! Bounds that are checked before anything is allocated. `docs/limits.md` lists them.

use crate::array::{Fault, show_bytes};
use std::sync::LazyLock;

pub const CONFIG_BYTES: u64 = 1 << 20;
pub const CONFIG_DEPTH: usize = 64;
/// Values in one file, with its aliases expanded.
pub const CONFIG_VALUES: usize = 100_000;
/// Files that make one config.
pub const CONFIG_FILES: usize = 32;
pub const EXPRESSION_BYTES: usize = 256;
pub const EXPRESSION_DEPTH: usize = 32;
/// Epochs in which a schedule changes. Each is compiled when the config loads.
pub const SCHEDULED_EPOCHS: usize = 10_000;
/// Those epochs, times the steps. Each takes about 4 KiB.
pub const SCHEDULED_STEPS: usize = 1 << 17;
pub const STEPS: usize = 256;
/// Steps run for one sample, with views and repeats counted.
pub const STEP_RUNS: usize = 16_384;
pub const VIEWS: usize = 1024;
pub const FRAMES: usize = 1 << 16;
/// In a clip as it is given, before `sample frames` takes some.
pub const GIVEN_FRAMES: usize = 1 << 20;
pub const POINTS: usize = 1 << 24;
/// Boxes or keypoints that mixing and mirroring may gather in one sample.
pub const OBJECTS: usize = 1 << 18;
pub const SIDE: usize = 1 << 20;
pub const CHANNELS: usize = 4096;
pub const BLUR_RADIUS: usize = 1024;

/// A limit on memory that an environment variable can change.
pub struct MemoryLimit {
    what: &'static str,
    variable: &'static str,
    bytes: Result<usize, Fault>,
}

pub static IMAGE: LazyLock<MemoryLimit> = LazyLock::new(|| MemoryLimit::new("an image", "AUGSPEC_MAX_IMAGE", 1 << 30));
pub static BATCH: LazyLock<MemoryLimit> = LazyLock::new(|| MemoryLimit::new("a batch", "AUGSPEC_MAX_BATCH", 4 << 30));

impl MemoryLimit {
    fn new(what: &'static str, variable: &'static str, default: usize) -> MemoryLimit {
        let bytes = match std::env::var_os(variable) {
            None => Ok(default),
            Some(text) => text
                .to_str()
                .and_then(parse_bytes)
                .ok_or(Fault::limit(format!("{variable} is {text:?}; write a size such as `8 GiB`"))),
        };
        MemoryLimit { what, variable, bytes }
    }

    /// `factors` multiply to the bytes that are needed.
    pub fn admit(&self, factors: &[usize]) -> Result<usize, Fault> {
        let needed = factors.iter().fold(1usize, |bytes, &factor| bytes.saturating_mul(factor));
        let limit = self.bytes.clone()?;
        if needed <= limit {
            return Ok(needed);
        }
        let MemoryLimit { what, variable, .. } = self;
        let needed = show_bytes(needed);
        let limit = show_bytes(limit);
        Err(Fault::limit(format!(
            "{needed} are needed, and the limit for {what} is {limit}; set {variable} to raise it"
        )))
    }
}

/// Whether there is room for the lists that select and order so many samples. The count may be a file's claim.
pub fn admit_samples(count: usize) -> Result<(), Fault> {
    let bytes = BATCH.admit(&[count, 2 * size_of::<usize>()]).and_then(|bytes| {
        let refused = |_| Fault::limit(format!("{} are needed, and the system refuses them", show_bytes(bytes)));
        Vec::<u8>::new().try_reserve_exact(bytes).map_err(refused)
    });
    bytes.map_err(|fault| fault.within(format_args!("to keep {count} samples in order")))
}

/// `4 GiB`, `500MB` or `1024`.
pub fn parse_bytes(text: &str) -> Option<usize> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_lowercase();
    let power = ["k", "m", "g", "t"].iter().position(|prefix| unit.starts_with(prefix)).map_or(0, |found| found + 1);
    let base: f64 = match unit.get(power.min(1)..)? {
        "ib" if power > 0 => 1024.0,
        "b" | "" => 1000.0,
        _ => return None,
    };
    let number: f64 = number.trim().parse().ok()?;
    (number >= 0.0).then(|| (number * base.powi(power as i32)) as usize)
}
