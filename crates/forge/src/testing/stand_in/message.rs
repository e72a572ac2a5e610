//! Requests and replies, in a form that is easy to match on.

use std::collections::BTreeMap;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::form_urlencoded;

pub struct Request {
    pub method: Method,
    pub segments: Vec<String>,
    pub query: Vec<(String, String)>,
    pub headers: HeaderMap,
    /// JSON, or a form's fields.
    pub body: Value,
}

impl Request {
    pub fn new(method: Method, uri: &Uri, headers: HeaderMap, body: &Bytes) -> Self {
        let segments = uri.path().split('/').skip(1).map(|part| percent_decode_str(part).decode_utf8_lossy().into());
        let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let form = || json!(form_urlencoded::parse(body).collect::<BTreeMap<_, _>>());
        let body = if body.is_empty() { Value::Null } else { serde_json::from_slice(body).unwrap_or_else(|_| form()) };
        Self { method, segments: segments.collect(), query, headers, body }
    }

    pub fn param(&self, name: &str) -> &str {
        self.query.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn field(&self, name: &str) -> &str {
        self.body[name].as_str().unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn token(&self) -> &str {
        self.header("authorization").strip_prefix("Bearer ").unwrap_or_default()
    }

    /// The page of `items` that was asked for. The link to the next one leads nowhere, as it does behind a proxy.
    pub fn page(&self, items: impl IntoIterator<Item = Value>) -> Reply {
        let size = self.param("per_page").parse().unwrap_or(20).min(100);
        let mut rest = items.into_iter().skip(size * (self.param("page").parse().unwrap_or(1) - 1));
        let reply = Reply::ok(rest.by_ref().take(size).collect());
        if rest.next().is_some() { reply.with("link", "</nowhere>; rel=\"next\"") } else { reply }
    }
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub json: Value,
    raw: Option<Vec<u8>>,
    headers: Vec<(&'static str, String)>,
}

/// Either way it is sent, but `?` can leave with a refusal.
pub type Answer = Result<Reply, Reply>;

impl Reply {
    pub fn ok(json: Value) -> Self {
        Self { status: 200, json, raw: None, headers: Vec::new() }
    }

    pub fn created(json: Value) -> Self {
        Self { status: 201, ..Self::ok(json) }
    }

    pub fn raw(bytes: Vec<u8>) -> Self {
        Self { raw: Some(bytes), ..Self::ok(Value::Null) }
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self { status, ..Self::ok(json!({ "message": message })) }
    }

    pub fn not_found() -> Self {
        Self::refusal(404, "Not Found")
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.headers.push((header, value.to_string()));
        self
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let body = Body::from(self.raw.unwrap_or_else(|| self.json.to_string().into_bytes()));
        (StatusCode::from_u16(self.status).unwrap(), axum::response::AppendHeaders(self.headers), body).into_response()
    }
}

pub fn found<T>(thing: Option<T>) -> Result<T, Reply> {
    thing.ok_or_else(Reply::not_found)
}

pub fn require(holds: bool, status: u16, message: &str) -> Result<(), Reply> {
    if holds { Ok(()) } else { Err(Reply::refusal(status, message)) }
}
