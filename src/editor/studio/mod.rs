//! The studio: a page on which a pipeline is tuned by eye.
//!
//! `server` answers requests on a thread of its own, and hands all work to the one `session`. The page keeps the
//! unsaved `edits` and sends them with each request, so the session holds only the file's pipeline and some caches.

mod access;
mod controls;
mod edits;
mod exercise;
mod frame;
mod histogram;
mod passes;
mod samples;
mod save;
mod server;
mod session;
mod view;
mod viewer;
mod watched;

pub use exercise::exercise;

use crate::config::load;
use crate::pipeline::Builder;
use access::Access;
use server::Job;
use session::Session;
use std::net::{Ipv4Addr, TcpListener};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

/// Between two looks at the config's files. Reading them works with every editor, and on network drives.
const PAUSE: Duration = Duration::from_millis(100);

pub struct Studio {
    /// With the token.
    pub url: String,
    /// It leads to `url` once, and tells nothing after that.
    pub first_visit: String,
    session: Session,
    jobs: Receiver<Job>,
}

impl Studio {
    /// Port 0 is any free one. A config with mistakes is no error here, as the page shows them.
    pub fn start(builder: Builder, config: PathBuf, input: Option<PathBuf>, port: u16) -> Result<Studio, String> {
        load::read(&config).map_err(|(reason, fix)| format!("cannot read `{}`: {reason}; {fix}", config.display()))?;
        let blank = builder.text("steps: []").build().map_err(|error| error.to_string())?;
        let session = Session::new(blank, config, input);

        let cannot_listen = |error| format!("cannot listen on port {port}: {error}; choose another --port");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        let access = Access::new()?;
        let url = format!("http://{address}/{}/", access.token());
        let first_visit = format!("http://{address}/{}", access.ticket());
        let (sender, jobs) = channel();
        server::spawn(listener, access, sender, session.states()).map_err(cannot_listen)?;
        Ok(Studio { url, first_visit, session, jobs })
    }

    /// Works on this thread, which a user's own steps may count on. It returns only if the server fails, with why.
    pub fn run(mut self) -> String {
        let mut looked_at = Instant::now();
        loop {
            match self.jobs.recv_timeout(PAUSE) {
                // One request's fault must not cost the page its unsaved changes.
                Ok(job) => _ = catch_unwind(AssertUnwindSafe(|| job(&mut self.session))),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return "the studio's server has stopped; start it again".into(),
            }
            if looked_at.elapsed() >= PAUSE {
                self.session.follow_file();
                looked_at = Instant::now();
            }
        }
    }
}
