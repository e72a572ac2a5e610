//! Extractors for an upload that must be whole in memory. It arrives first and then waits for room, so a slow client
//! holds up no other.

use axum::extract::{FromRequest, Request};
use bytes::Bytes;
use coverline_core::blob;
use coverline_core::wire::CONTENT_BATCH_BYTES;
use serde::de::DeserializeOwned;

use crate::app::App;
use crate::app::capacity::Room;
use crate::app::error::{Error, Result};
use crate::app::spool::Spool;

/// A batch that is nearly full may still take the largest blob.
const MAX_BYTES: usize = 2 * CONTENT_BATCH_BYTES + blob::MAX_BYTES;
/// Parsing less than this takes no longer than handing it to another thread.
const INLINE_BYTES: usize = 32 << 10;

/// Keep the room for as long as the body, or what is made of it.
pub struct Held(pub Bytes, pub Room);

impl FromRequest<App> for Held {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let spool = Spool::of(app, request.into_body(), Some(MAX_BYTES)).await?;
        if spool.is_in_memory() {
            return Ok(Self(spool.into_bytes()?, Room::default()));
        }
        // Once for the body, and once for what is made of it.
        let room = app.capacity.holding.enter(2 * spool.bytes).await;
        Ok(Self(app.cpu.run(move || spool.into_bytes()).await?, room))
    }
}

pub struct HeldJson<T>(pub T, pub Room);

impl<T: DeserializeOwned + Send + 'static> FromRequest<App> for HeldJson<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let Held(body, room) = Held::from_request(request, app).await?;
        let is_small = body.len() < INLINE_BYTES;
        let parse = move || axum::Json::<T>::from_bytes(&body).map_err(Error::from);
        let axum::Json(value) = if is_small { parse() } else { app.cpu.run(parse).await }?;
        Ok(Self(value, room))
    }
}
