//! Who may ask. Other users of the machine and other pages in the browser can reach loopback too.

use crate::pipeline::fingerprint::hex;
use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use sha2::{Digest, Sha256};
use std::sync::atomic::{AtomicBool, Ordering};

/// A page under any other name may have pointed that name at loopback.
const LOOPBACK_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// The token is the first part of every path. A cookie would also go to the other ports of this host.
pub struct Access {
    token: String,
    /// For the browser's command line, which other users can read. It leads to the token once.
    ticket: String,
    is_ticket_used: AtomicBool,
}

pub enum Admitted {
    ByToken,
    ByTicket,
}

fn secret() -> Result<String, String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| format!("the system gave no random bytes for a token: {error}"))?;
    Ok(hex(&bytes))
}

/// The port may be any, as a tunnel has its own.
fn is_loopback(host: &str) -> bool {
    let is_named_so = |authority: Authority| LOOPBACK_NAMES.contains(&authority.host());
    !host.contains('@') && host.parse().is_ok_and(is_named_so)
}

impl Access {
    pub fn new() -> Result<Access, String> {
        Ok(Access { token: secret()?, ticket: secret()?, is_ticket_used: AtomicBool::new(false) })
    }

    pub fn ticket(&self) -> &str {
        &self.ticket
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// The error is for the one who asked.
    pub fn check(&self, path: &str, headers: &HeaderMap) -> Result<Admitted, &'static str> {
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        if !is_loopback(host) {
            return Err("The studio answers only to 127.0.0.1 and localhost. From elsewhere, use an SSH tunnel.");
        }
        let own_origin = format!("http://{host}");
        if headers.get_all(ORIGIN).iter().any(|origin| *origin != own_origin) {
            return Err("The studio answers only to its own page.");
        }
        // Hashes are compared, so that the time taken says nothing of the token.
        let given = Sha256::digest(path.split('/').nth(1).unwrap_or_default());
        if given == Sha256::digest(&self.token) {
            Ok(Admitted::ByToken)
        } else if given == Sha256::digest(&self.ticket) && !self.is_ticket_used.swap(true, Ordering::Relaxed) {
            Ok(Admitted::ByTicket)
        } else {
            Err("This URL lacks the token. Open the one that `augspec studio` printed.")
        }
    }
}
