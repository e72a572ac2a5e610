//! What makes a form safe to send twice, and what makes it ask first.
//!
//! A form with `parts::once()` has a random key. The first request with that key and those fields is acted on, and any
//! other gets the first one's reply. So a reload or a double click neither repeats a change nor loses a token.

use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use coverline_store::sent_forms::{self, Claim, FormId};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use crate::accounts::sessions;
use crate::app::client::Client;
use crate::app::error::{Error, Result};
use crate::app::sealing::SealingKey;
use crate::app::{App, secrets};
use crate::web::input::Form;

/// As much as axum's extractor of forms takes.
const MAX_FORM_BYTES: usize = 2 << 20;
/// How long a repeat waits for the first request, which may be on another server.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(100);

pub fn new_key() -> String {
    hex::encode(secrets::random_bytes::<16>())
}

pub async fn act_once(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let session = sessions::id(&app, request.headers()).filter(|_| request.method() == Method::POST);
    let (Some(session), Some(client)) = (session, Client::current()) else { return Ok(next.run(request).await) };
    let (head, body) = request.into_parts();
    let fields = to_bytes(body, MAX_FORM_BYTES).await;
    let fields = fields.map_err(|_| Error::TooLarge("The form is over 2 MiB, or was cut short.".to_owned()))?;
    let form = format!("{} {}", head.uri, String::from_utf8_lossy(&fields));
    let has_key = url::form_urlencoded::parse(&fields).any(|(name, _)| name == "once");
    let request = Request::from_parts(head, fields.into());
    let key = SealingKey::derive("coverline form replies", &session, &[]).filter(|_| has_key);
    let Some(key) = key else { return Ok(next.run(request).await) };

    let id = FormId { session: sessions::stored_as(&app, &session), form: secrets::hash(&form) };
    // A second click makes the browser drop the first request, which must still go on and leave its reply.
    let answering = client.scope(answer(app, id, key, request, next)).in_current_span();
    tokio::spawn(answering).await.map_err(anyhow::Error::from)?
}

async fn answer(app: App, id: FormId, key: SealingKey, request: Request, next: Next) -> Result<Response> {
    let (db, started) = (app.store.pool(), Instant::now());
    loop {
        match sent_forms::claim(db, id).await? {
            Claim::First => break,
            Claim::NoSession => return Ok(next.run(request).await),
            Claim::Answered(sealed) => {
                return key.open(&sealed).and_then(Reply::into_response).ok_or_else(already_sent);
            }
            Claim::UnderWay if started.elapsed() < PATIENCE => sleep(POLL).await,
            Claim::UnderWay | Claim::Forgotten => return Err(already_sent()),
        }
    }
    let response = next.run(request).await;
    if response.status() >= StatusCode::BAD_REQUEST {
        sent_forms::release(db, id).await?;
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let body = to_bytes(body, usize::MAX).await.map_err(anyhow::Error::from)?;
    let headers = head.headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
    let reply =
        Reply { status: head.status.as_u16(), headers: headers.collect(), body: String::from_utf8_lossy(&body).into() };
    if let Err(error) = sent_forms::answer(db, id, &key.seal(&reply)?).await {
        tracing::warn!(%error, "cannot keep the reply to a form");
    }
    Ok(Response::from_parts(head, body.into()))
}

fn already_sent() -> Error {
    Error::Conflict(
        "This form was sent before, so nothing more was changed. To send it anew, open its page again.".to_owned(),
    )
}

#[derive(Serialize, Deserialize)]
struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: String,
}

impl Reply {
    fn into_response(self) -> Option<Response> {
        let mut response = Response::new(Body::from(self.body));
        *response.status_mut() = self.status.try_into().ok()?;
        for (name, value) in self.headers {
            response.headers_mut().append(HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?);
        }
        Some(response)
    }
}

/// Taking it is the check that the box of `parts::confirm()` was ticked.
pub struct Confirmed;

impl FromRequest<App> for Confirmed {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        #[derive(Deserialize)]
        struct Fields {
            confirmed: bool,
        }
        match Form::from_request(request, app).await {
            Ok(Form(Fields { confirmed: true })) => Ok(Self),
            _ => Err(Error::Invalid("Nothing was changed. Go back, and tick the box to confirm.".to_owned())),
        }
    }
}
