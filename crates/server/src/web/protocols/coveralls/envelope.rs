//! Taking the job out of whatever a client wrapped it in, as it arrives.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Body;
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue};
use coverline_formats::form::{FIELD_NAMES, Form};
use futures_util::{StreamExt, TryStreamExt};

use crate::app::App;
use crate::app::error::{Error, Result};
use crate::app::spool::{Spool, Spooler, cut_short};
use crate::web::body::is_multipart;

/// The multipart parser keeps everything up to the next part's content in memory.
const MAX_FRAMING_BYTES: usize = 2 << 20;

pub async fn open(app: &App, request: Request) -> Result<Spool> {
    let mut job = Spooler::new(app);
    match is_multipart(request.headers()) {
        true => open_multipart(request, &mut job).await?,
        false => open_plain(request.into_body(), &mut job).await?,
    }
    Ok(job.finish())
}

async fn open_multipart(request: Request, job: &mut Spooler) -> Result<()> {
    let held = Arc::new(AtomicUsize::new(0));
    let mut request = request.map(|body| bound_framing(body, held.clone()));
    mend_content_type(request.headers_mut());
    let mut parts = Multipart::from_request(request, &()).await.map_err(|_| malformed())?;
    while let Some(mut part) = parts.next_field().await.map_err(|_| malformed())? {
        let is_job = part.name().is_some_and(|name| FIELD_NAMES.contains(&name));
        while let Some(bytes) = part.chunk().await.map_err(|_| malformed())? {
            held.store(0, Ordering::Relaxed);
            if is_job {
                job.add(&bytes)?;
            }
        }
        if is_job {
            return Ok(());
        }
    }
    Err(no_job())
}

/// The Ruby gem writes a comma where the semicolon before `boundary` belongs.
fn mend_content_type(headers: &mut HeaderMap) {
    let sent = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split_once(','));
    let mended = sent.filter(|(name, _)| !name.contains(';')).map(|(name, rest)| format!("{};{rest}", name.trim_end()));
    if let Some(value) = mended.and_then(|text| HeaderValue::try_from(text).ok()) {
        headers.insert(CONTENT_TYPE, value);
    }
}

fn bound_framing(body: Body, held: Arc<AtomicUsize>) -> Body {
    Body::from_stream(body.into_data_stream().map(move |bytes| {
        let bytes = bytes?;
        match held.fetch_add(bytes.len(), Ordering::Relaxed) > MAX_FRAMING_BYTES {
            true => Err(axum::Error::new("no part begins")),
            false => Ok(bytes),
        }
    }))
}

/// The first byte tells a form from a bare job, because curl calls both a form.
async fn open_plain(body: Body, job: &mut Spooler) -> Result<()> {
    let mut body = body.into_data_stream().map_err(cut_short);
    let first = body.try_next().await?.ok_or_else(no_job)?;
    let mut form = first.first().is_some_and(u8::is_ascii_alphabetic).then(Form::default);
    let mut next = Some(first);
    while let Some(bytes) = next {
        match &mut form {
            Some(form) => job.add(&form.decode(&bytes))?,
            None => job.add(&bytes)?,
        }
        next = body.try_next().await?;
    }
    if form.is_some_and(|form| !form.has_job()) { Err(no_job()) } else { Ok(()) }
}

fn no_job() -> Error {
    Error::Invalid("The request holds no job. Send it as the field `json_file`: curl -F json_file=@job.json".to_owned())
}

pub fn malformed() -> Error {
    Error::Invalid(
        "The multipart body is malformed or cut short. Let the client set the Content-Type, which names the boundary."
            .to_owned(),
    )
}
