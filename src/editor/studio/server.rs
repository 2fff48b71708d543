//! HTTP: the page's files, and its calls.

use super::access::{Access, Admitted};
use super::session::{Session, State as FileState};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::Duration;
use tokio::sync::{oneshot, watch};

pub type Job = Box<dyn FnOnce(&mut Session) + Send>;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// All that is served: each file's name, type and text.
const FILES: [(&str, &str, &str); 12] = [
    ("", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("calls.js", SCRIPT, include_str!("page/calls.js")),
    ("charts.js", SCRIPT, include_str!("page/charts.js")),
    ("controls.js", SCRIPT, include_str!("page/controls.js")),
    ("dom.js", SCRIPT, include_str!("page/dom.js")),
    ("edits.js", SCRIPT, include_str!("page/edits.js")),
    ("gallery.js", SCRIPT, include_str!("page/gallery.js")),
    ("main.js", SCRIPT, include_str!("page/main.js")),
    ("pointer.js", SCRIPT, include_str!("page/pointer.js")),
    ("toolbar.js", SCRIPT, include_str!("page/toolbar.js")),
];

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

/// The longest wait for a change. Tunnels drop a connection that is silent for long.
const PATIENCE: Duration = Duration::from_secs(20);

async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let mut response = match access.check(request.uri().path(), request.headers()) {
        Ok(Admitted::ByToken) => next.run(request).await,
        Ok(Admitted::ByTicket) => Redirect::to(&format!("/{}/", access.token())).into_response(),
        Err(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// A call that the session answers, in its turn. Its error is a text for the page to show.
fn call<Asked, Answer>(jobs: &Sender<Job>, work: fn(&mut Session, Asked) -> Result<Answer, String>) -> MethodRouter
where
    Asked: DeserializeOwned + Send + 'static,
    Answer: IntoResponse + Send + 'static,
{
    let jobs = jobs.clone();
    post(move |Json(asked): Json<Asked>| async move {
        let (sender, answer) = oneshot::channel();
        _ = jobs.send(Box::new(move |session| _ = sender.send(work(session, asked))));
        match answer.await {
            Ok(Ok(answer)) => answer.into_response(),
            Ok(Err(problem)) => (StatusCode::CONFLICT, problem).into_response(),
            Err(_) => (StatusCode::INTERNAL_SERVER_ERROR, "augspec failed here; its terminal says how").into_response(),
        }
    })
}

#[derive(Deserialize)]
struct Known {
    revision: Option<u64>,
}

/// Answers once the file's state is another than the page knows.
fn next_state(mut states: watch::Receiver<FileState>) -> MethodRouter {
    post(move |Json(known): Json<Known>| async move {
        let is_new = |state: &FileState| Some(state.revision) != known.revision;
        _ = tokio::time::timeout(PATIENCE, states.wait_for(is_new)).await;
        Json(states.borrow().clone())
    })
}

fn router(access: Access, jobs: &Sender<Job>, states: watch::Receiver<FileState>) -> Router {
    let home = format!("/{}/", access.token());
    let path = |name: &str| format!("{home}{name}");
    let to_home = Redirect::temporary(&home);
    let mut router = Router::new()
        .route(home.trim_end_matches('/'), get(move || async move { to_home }))
        .route(&path("state"), next_state(states))
        .route(&path("pictures"), call(jobs, Session::pictures))
        .route(&path("values"), call(jobs, |session, asked| session.values(asked).map(Json)))
        .route(&path("passes"), call(jobs, |session, asked| session.passes(asked).map(Json)))
        .route(&path("save"), call(jobs, |session, asked| session.save(asked).map(Json)));
    for (name, kind, text) in FILES {
        router = router.route(&path(name), get(move || async move { ([(header::CONTENT_TYPE, kind)], text) }));
    }
    router.fallback(|| async { StatusCode::NOT_FOUND }).layer(from_fn_with_state(Arc::new(access), guard))
}

/// Serves on a new thread, for as long as the process lives.
pub fn spawn(
    listener: std::net::TcpListener,
    access: Access,
    jobs: Sender<Job>,
    states: watch::Receiver<FileState>,
) -> std::io::Result<()> {
    use axum::serve::ListenerExt;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    // Otherwise the end of an answer may wait for the browser to acknowledge its start.
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    let router = router(access, &jobs, states);
    let serve = move || runtime.block_on(async { axum::serve(listener, router).await });
    std::thread::Builder::new().name("augspec-studio".to_string()).spawn(serve).map(drop)
}
