//! What happens around every request: it gets an id and a client, and is logged and counted.

use std::net::IpAddr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::response::Response;
use tower::ServiceExt;
use tracing::Instrument;

use crate::app::client::Client;
use crate::app::{App, cpu, secrets};
use crate::web::monitoring;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_ID: usize = 64;
/// No token that Coverline makes is shorter.
const TOKEN_BYTES: usize = 32;
const LONGEST_LOGGED_PARTS: usize = 16;

pub async fn answer(app: &App, peer: IpAddr, request: Request, routes: Router) -> Response {
    let (started, method, address) = (Instant::now(), request.method().clone(), request.uri().clone());
    let proxies = &app.config.http.trusted_proxies;
    let client = proxies.client(peer, request.headers());
    let id = given_id(request.headers()).filter(|_| proxies.include(peer)).map_or_else(new_id, str::to_owned);
    let span = tracing::error_span!("request", id);
    let answering = cpu::scope(method.is_safe(), routes.oneshot(request));
    let Ok(mut response) = Client::at(client).scope(answering).instrument(span.clone()).await;

    let (status, elapsed) = (response.status(), started.elapsed());
    monitoring::count_request(status, elapsed);
    macro_rules! log_at {
        ($level:ident) => {
            tracing::$level!(
                parent: &span, %client, %method, path = loggable(address.path()), status = status.as_u16(),
                milliseconds = elapsed.as_millis() as u64, "answered"
            )
        };
    }
    // Pages, badges and health checks would drown everything else.
    if method.is_safe() && status.as_u16() < 400 {
        log_at!(debug)
    } else {
        log_at!(info)
    }
    response.headers_mut().extend(HeaderValue::try_from(id).ok().map(|id| (REQUEST_ID, id)));
    response
}

fn given_id(headers: &HeaderMap) -> Option<&str> {
    let id = headers.get(REQUEST_ID)?.to_str().ok()?;
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    (is_plain && (1..=LONGEST_ID).contains(&id.len())).then_some(id)
}

/// Counts on from a random start, so that servers and restarts do not share ids.
fn new_id() -> String {
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| u64::from_le_bytes(secrets::random_bytes()).into());
    format!("{:016x}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// Leaves out each part that could be a token, and what a client that forgot the `?` meant as a query.
fn loggable(path: &str) -> String {
    let is_plain = |part: &str| part.len() < TOKEN_BYTES && !part.contains('=');
    let parts = path.splitn(LONGEST_LOGGED_PARTS, '/').map(|part| if is_plain(part) { part } else { "*" });
    parts.collect::<Vec<_>>().join("/")
}
