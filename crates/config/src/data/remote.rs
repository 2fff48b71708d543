//! The keys of `data` that say how remote data is fetched.

use super::Data;
use crate::graph::Problem;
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

impl Data {
    pub(super) fn check_remote(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        if self.disk_cache.as_ref().is_some_and(|cache| cache.path.contains("://") || cache.path.starts_with('~')) {
            let problem =
                Problem::new("the disk cache is a folder on this machine", "give its whole path, without `~`");
            problems.push(problem.at("path").at("disk cache"));
        }
        let has_path =
            |host: &String| host.rsplit("://").next().is_some_and(|rest| rest.trim_end_matches('/').contains('/'));
        if self.hosts.iter().flatten().any(has_path) {
            let problem = Problem::new("a host or a bucket is admitted whole, and one has a path", "remove the path");
            problems.push(problem.at("hosts"));
        }
        problems
    }
}
