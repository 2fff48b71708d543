//! What buckets and web servers share: the runtime, the HTTP client, and what a status means.

use crate::store::remote::process::PerProcess;
use crate::store::remote::retry::patience;
use reqwest::StatusCode;
use reqwest::redirect::Policy;
use std::error::Error;
use std::io::{self, ErrorKind};
use std::time::Duration;
use tokio::runtime::Runtime;

/// One thread decrypts about as much as this many compute on.
const CORES_FOR_A_THREAD: usize = 8;
/// A request has stalled once nothing came for this part of the time that it is retried for.
const STALL: u32 = 6;
const SHORTEST_STALL: Duration = Duration::from_millis(500);

static RUNTIME: PerProcess<io::Result<Runtime>> = PerProcess::new();

/// All of a request runs on the runtime's threads, so that the caller's is woken only once.
pub fn run<T: Send + 'static>(request: impl Future<Output = io::Result<T>> + Send + 'static) -> io::Result<T> {
    let runtime = RUNTIME.get(|_| {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).div_ceil(CORES_FOR_A_THREAD);
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(threads).thread_name("augspec-network").enable_io().enable_time().build()
    });
    let runtime = runtime.as_ref().map_err(|error| refused(format!("the network cannot be used: {error}")))?;
    runtime.block_on(runtime.spawn(request)).map_err(|_| refused("the request has crashed; please report this"))?
}

pub fn client(redirects: Policy) -> io::Result<reqwest::Client> {
    // It fails where the program has chosen a provider already.
    #[allow(deprecated, reason = "the provider with post-quantum keys takes far longer to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let stall = (patience().map_err(|failure| refused(failure.fault))? / STALL).max(SHORTEST_STALL);
    let builder = reqwest::Client::builder().user_agent(concat!("augspec/", env!("CARGO_PKG_VERSION")));
    // A `Referer` would carry the query to another host. HTTP/2 would put all requests on one connection.
    let builder = builder.redirect(redirects).referer(false).http1_only();
    let builder = builder.no_gzip().no_brotli().no_zstd().no_deflate();
    let built = builder.connect_timeout(stall).read_timeout(stall).build();
    built.map_err(|error| refused(format!("no HTTP client can be made: {}", causes(&error).last().unwrap_or(&error))))
}

/// An error that no retry mends.
pub fn refused(message: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::Unsupported, message.to_string())
}

pub fn ignores_range() -> io::Error {
    refused(
        "the server ignores `Range`, so no part of a file can be read; use one that honours it, or copy the data here",
    )
}

/// Never with the body of the answer, which may repeat the credentials.
pub fn of_status(status: StatusCode) -> io::Error {
    let kind = match status.as_u16() {
        404 | 410 => ErrorKind::NotFound,
        401 | 403 => ErrorKind::PermissionDenied,
        408 | 429 | 500 | 502.. => ErrorKind::Other,
        _ => return refused(format!("the server answers {status}; check the URL, the region and the credentials")),
    };
    io::Error::new(kind, format!("the server answers {status}"))
}

fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| {
        // An `io::Error` passes over the error that it holds.
        let held = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        held.map(|held| held as &dyn Error).or(error.source())
    })
}

/// For a request that got no whole answer. Only the innermost cause is told: the others name the URL.
pub fn of_connection(error: &(dyn Error + 'static)) -> io::Error {
    if let Some(refusal) = causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        return refused(format!("no secure connection can be made: {refusal}; check the URL, or set SSL_CERT_FILE"));
    }
    io::Error::other(causes(error).last().unwrap_or(error).to_string())
}

/// An ETag is the same with or without its quotes, which listings may leave out.
pub fn version_of(tag: &str) -> String {
    tag.trim_start_matches("W/").trim_matches('"').to_string()
}
