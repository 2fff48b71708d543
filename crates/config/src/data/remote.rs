//! The keys of `data` that say how remote data is fetched.

use crate::graph::limits::parse_bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A folder that keeps what was fetched, for later epochs and runs. The ranks of a machine may share it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DiskCache {
    /// The folder, on this machine. It is made if it is not there.
    #[schemars(length(min = 1))]
    pub path: String,
    /// The most that it holds, as in `200 GiB`.
    #[schemars(pattern(r"^[0-9]+(\.[0-9]+)? ?([kKMGT]i?)?B$"))]
    pub size: String,
}

#[doc(hidden)]
impl DiskCache {
    pub fn bytes(&self) -> u64 {
        parse_bytes(&self.size).unwrap_or(0) as u64
    }
}
