//! What holds for the body of every request: it is not too large or too slow, and a refusal gets through.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use coverline_core::LimitExceeded;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout};

use super::pace::Patience;
use crate::app::App;
use crate::app::config::Limits;
use crate::app::error::{Error, Result};
use crate::app::spool::cut_short;

/// How long the rest of a refused body is read and thrown away.
const DRAIN: Duration = Duration::from_secs(30);

/// A handler sees only that its body failed, so the reason is kept here and replaces its reply.
type Breach = Arc<Mutex<Option<Error>>>;

pub async fn guard(State(app): State<App>, request: Request, next: Next) -> Response {
    if request.body().is_end_stream() {
        return next.run(request).await;
    }
    let (head, body) = request.into_parts();
    let (declared, limits, breach) = (body.size_hint().lower(), app.config.limits, Breach::default());
    let arrival = Arrival::new(body, limits);
    if let Err(error) = check_size(declared, &limits) {
        return error.into_response();
    }
    let response = next.run(Request::from_parts(head, arrival.into_body(breach.clone()))).await;
    breach.lock().ok().and_then(|mut breach| breach.take()).map_or(response, Error::into_response)
}

pub fn is_multipart(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|name| name.as_bytes().to_ascii_lowercase().starts_with(b"multipart/"))
}

fn check_size(bytes: u64, limits: &Limits) -> Result<()> {
    Ok(LimitExceeded::check("the size of the request in bytes", "body_bytes", bytes, limits.body_bytes)?)
}

struct Arrival {
    /// `None` once there is nothing more to wait for.
    rest: Option<BodyDataStream>,
    limits: Limits,
    received: u64,
    patience: Patience,
}

impl Arrival {
    fn new(body: Body, limits: Limits) -> Self {
        Self { rest: Some(body.into_data_stream()), limits, received: 0, patience: Patience::new(&limits) }
    }

    fn into_body(self, breach: Breach) -> Body {
        let pieces =
            stream::try_unfold(self, async |mut arrival| Ok(arrival.next().await?.map(|bytes| (bytes, arrival))));
        Body::from_stream(pieces.map_err(move |error: Error| {
            if let Ok(mut breach) = breach.lock() {
                *breach = Some(error);
            }
            "the body was refused"
        }))
    }

    async fn next(&mut self) -> Result<Option<Bytes>> {
        let Some(mut rest) = self.rest.take() else { return Ok(None) };
        let (asked, seconds) = (Instant::now(), self.limits.slow_body_seconds);
        let next = timeout(self.patience.left, rest.try_next()).await.map_err(|_| too_slow(seconds))?;
        let Some(bytes) = next.map_err(cut_short)? else { return Ok(None) };
        self.rest = Some(rest);
        self.received += bytes.len() as u64;
        check_size(self.received, &self.limits)?;
        self.patience.note(asked.elapsed(), bytes.len());
        Ok(Some(bytes))
    }
}

/// Closing on a client that is still sending would reset the connection, and it would never read the reply.
impl Drop for Arrival {
    fn drop(&mut self) {
        if let (Some(mut rest), Ok(runtime)) = (self.rest.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(timeout(DRAIN, async move { while let Some(Ok(_)) = rest.next().await {} }));
        }
    }
}

fn too_slow(seconds: u32) -> Error {
    Error::TooSlow(format!(
        "Refused: the request stalled, or trickled, past the limit of {seconds} seconds (the setting is \
         `limits.slow_body_seconds`). Check the connection and send it again."
    ))
}
