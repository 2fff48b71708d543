//! Repeats a request whose failure may pass.

use super::answer::{Cause, Failure};
use crate::array::Fault;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

const VARIABLE: &str = "AUGSPEC_RETRY_SECONDS";
const DEFAULT_SECONDS: f64 = 60.0;
/// However long they take. Where a tenth of all requests fail, so many in a row do once in ten billion.
const FEWEST_TRIES: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(25);

/// How long a failing request is repeated.
pub fn patience() -> Result<Duration, Failure> {
    let seconds = std::env::var(VARIABLE).map_or(Some(DEFAULT_SECONDS), |text| text.trim().parse().ok());
    let patience = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    patience.ok_or_else(|| Failure::refused(format!("{VARIABLE} is no number of seconds; correct or unset it")))
}

/// `None` if it may pass.
fn lasting(error: &io::Error) -> Option<Failure> {
    match error.kind() {
        ErrorKind::NotFound => Some(Failure::missing()),
        ErrorKind::PermissionDenied => {
            let message = format!("access is denied ({error}); check the credentials, and that they have not expired");
            Some(Failure { cause: Cause::Denied, fault: Fault::system(message) })
        }
        ErrorKind::InvalidInput | ErrorKind::Unsupported => Some(Failure::refused(error)),
        _ => None,
    }
}

pub fn with_retries<T>(is_wanted: impl Fn() -> bool, request: impl Fn() -> io::Result<T>) -> Result<T, Failure> {
    let start = Instant::now();
    let mut pause = FIRST_PAUSE;
    let mut tries = 0;
    while is_wanted() {
        let crashed = |_| Failure::refused("its store has panicked");
        let error = match catch_unwind(AssertUnwindSafe(&request)).map_err(crashed)? {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        lasting(&error).map_or(Ok(()), Err)?;
        let patience = patience()?;
        tries += 1;
        if tries >= FEWEST_TRIES && start.elapsed() >= patience {
            let message = format!(
                "the store is out of service ({error}), after {tries} tries in {:.0} s; resume once it is back",
                start.elapsed().as_secs_f64()
            );
            return Err(Failure { cause: Cause::Outage, fault: Fault::system(message) });
        }
        pause = pause.min(patience / FEWEST_TRIES);
        // Requests that failed together must not come back together.
        let chance = RandomState::new().hash_one(std::process::id()) as f64 / u64::MAX as f64;
        std::thread::sleep(pause.mul_f64(0.5 + chance / 2.0));
        pause *= 2;
    }
    Err(Failure { cause: Cause::Interrupted, fault: Fault::system("nobody waits for it") })
}
