//! NIfTI-1 and NIfTI-2, as `.nii` or `.nii.gz`. A volume is turned to the nearest RAS, so that its array is
//! `[z, y, x]`, with z towards the top, y towards the front and x towards the right.

mod content;
mod field;
mod header;
pub(super) mod orientation;
mod part;
#[cfg(test)]
mod tests;
mod values;
mod volume;

pub use field::NIFTI;
pub use orientation::{Affine, FileAxis};
use std::path::Path;
pub use volume::{Nifti, recognises};

/// Its extension has two parts.
pub fn has_compressed_name(name: &Path) -> bool {
    name.as_os_str().as_encoded_bytes().last_chunk::<7>().is_some_and(|end| end.eq_ignore_ascii_case(b".nii.gz"))
}
