//! What holds for every reply: a browser does not keep a private one, and a large one waits for its reader on disk.

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::HeaderValue;
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_LENGTH};
use axum::middleware::Next;
use axum::response::Response;

use crate::accounts::sessions;
use crate::app::App;
use crate::app::error::Result;
use crate::app::spool::{MEMORY_BYTES, Spool};

/// With `no-cache` alone, Back would show private source after signing out.
pub async fn set_caching(State(app): State<App>, request: Request, next: Next) -> Response {
    let asked = request.headers();
    let has_credentials = asked.contains_key(AUTHORIZATION) || sessions::id(&app, asked).is_some();
    let mut response = next.run(request).await;
    let policy = if has_credentials { "no-store" } else { "private, no-cache" };
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static(policy));
    response
}

/// The reply to a change is left alone, because a lack of room must not hide that the change was made.
pub async fn spool_if_large(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let is_reading = request.method().is_safe();
    let response = next.run(request).await;
    if !is_reading || response.body().size_hint().lower() <= MEMORY_BYTES as u64 {
        return Ok(response);
    }
    let (mut head, body) = response.into_parts();
    let spool = Spool::of(&app, body, None).await?;
    head.headers.insert(CONTENT_LENGTH, spool.bytes.into());
    Ok(Response::from_parts(head, spool.into_body()))
}
