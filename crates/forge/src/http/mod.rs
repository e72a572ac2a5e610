//! Calls to one configured address: bounded in time and size, and never led elsewhere.

mod refusal;

use std::time::{Duration, Instant};

use aws_lc_rs::digest::{SHA256, digest};
use moka::sync::Cache;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LINK, LOCATION};
use reqwest::{Client, Method, Response};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use url::Url;

use crate::error::{OrAbsent, Result};
use crate::{FileText, ForgeError, Secret};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REDIRECTS: usize = 3;
const MAX_JSON_BYTES: usize = 32 << 20;
const MAX_REFUSAL_BYTES: usize = 64 << 10;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn client() -> reqwest::Result<Client> {
    Client::builder()
        .user_agent(concat!("coverline/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .timeout(CALL_TIMEOUT)
        .build()
}

/// `root` with each segment encoded and added. Dots that would climb are left out.
pub fn below<'a>(root: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut path = root.path().trim_end_matches('/').to_owned();
    for segment in segments.into_iter().filter(|segment| is_name(segment)) {
        path.push('/');
        path.extend(utf8_percent_encode(segment, RESERVED));
    }
    let mut url = root.clone();
    url.set_path(&path);
    url
}

/// Whether every part of a slash-separated path goes one level down.
pub fn descends(path: &str) -> bool {
    path.split('/').all(is_name)
}

fn is_name(segment: &str) -> bool {
    !matches!(segment, "" | "." | "..")
}

#[derive(Clone)]
pub struct Api {
    client: Client,
    root: Url,
    headers: HeaderMap,
    /// When each rate-limited token, known by its digest, may call again. Calling sooner can get it banned.
    paused: Cache<Vec<u8>, Instant>,
}

impl Api {
    pub fn new(client: &Client, root: Url) -> Self {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
        Self { client: client.clone(), root, headers, paused: Cache::new(1000) }
    }

    pub fn with_header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(HeaderName::from_static(name), HeaderValue::from_static(value));
        self
    }

    pub fn root(&self) -> &Url {
        &self.root
    }

    /// A GET, until it is given a body.
    pub fn at<'s>(&self, segments: impl IntoIterator<Item = &'s str>) -> Call<'_> {
        self.at_url(below(&self.root, segments))
    }

    /// The call is refused if `url` has another origin.
    pub fn at_url(&self, url: Url) -> Call<'_> {
        Call { api: self, method: Method::GET, url, token: None, accept: None, body: Body::None }
    }
}

#[derive(Clone)]
enum Body {
    None,
    Json(Value),
    Form(Vec<(&'static str, String)>),
}

#[derive(Clone)]
#[must_use]
pub struct Call<'a> {
    api: &'a Api,
    method: Method,
    url: Url,
    token: Option<Secret>,
    accept: Option<&'static str>,
    body: Body,
}

pub struct Listing<T> {
    pub items: Vec<T>,
    /// False if pages were left unread.
    pub complete: bool,
}

impl Call<'_> {
    pub fn token(self, token: &Secret) -> Self {
        Self { token: Some(token.clone()), ..self }
    }

    pub fn accept(self, media_type: &'static str) -> Self {
        Self { accept: Some(media_type), ..self }
    }

    pub fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.url.query_pairs_mut().extend_pairs(pairs);
        self
    }

    pub fn post(self, body: Value) -> Self {
        Self { method: Method::POST, body: Body::Json(body), ..self }
    }

    pub fn patch(self, body: Value) -> Self {
        Self { method: Method::PATCH, ..self.post(body) }
    }

    pub fn put(self, body: Value) -> Self {
        Self { method: Method::PUT, ..self.post(body) }
    }

    pub fn post_form(self, fields: Vec<(&'static str, String)>) -> Self {
        Self { method: Method::POST, body: Body::Form(fields), ..self }
    }

    /// A write counts as done only if the reply names what was stored, since a proxy can answer 200 by itself.
    pub async fn done(self) -> Result<()> {
        #[derive(Deserialize)]
        struct Stored {
            #[serde(rename = "id")]
            _id: IgnoredAny,
        }
        self.json::<Stored>().await.map(drop)
    }

    /// Whether there is something at this address.
    pub async fn exists(self) -> Result<bool> {
        Ok(self.json::<IgnoredAny>().await.or_absent()?.is_some())
    }

    pub async fn json<T: DeserializeOwned>(self) -> Result<T> {
        self.parse(self.send().await?).await
    }

    /// `None` if the reply is too large to read.
    pub async fn json_if_small<T: DeserializeOwned>(self) -> Result<Option<T>> {
        let body = self.read(self.send().await?, MAX_JSON_BYTES).await?;
        body.map(|body| self.decode(&body)).transpose()
    }

    pub async fn file(self, max_bytes: usize) -> Result<FileText> {
        let Some(response) = self.send().await.or_absent()? else { return Ok(FileText::Absent) };
        // Forges serve even an HTML file as plain text.
        if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
            return Err(self.not_the_api());
        }
        Ok(self.read(response, max_bytes).await?.map_or(FileText::TooLarge, FileText::Found))
    }

    pub async fn list<T: DeserializeOwned>(self, max_pages: u32) -> Result<Listing<T>> {
        self.list_until(max_pages, |_| false).await
    }

    /// Stops after the page that has a `wanted` item. Pages are asked for by number, so no link is followed.
    pub async fn list_until<T: DeserializeOwned>(
        self,
        max_pages: u32,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Listing<T>> {
        let mut listing = Listing { items: Vec::new(), complete: false };
        for page in 1..=max_pages {
            let response = self.clone().query(&[("page", &page.to_string())]).send().await?;
            let links = response.headers().get_all(LINK);
            listing.complete = !links.iter().any(|link| link.to_str().is_ok_and(|link| link.contains("rel=\"next\"")));
            let items = self.parse::<Option<Vec<T>>>(response).await?.unwrap_or_default();
            let found = items.iter().any(&wanted);
            listing.items.extend(items);
            if found || listing.complete {
                break;
            }
        }
        Ok(listing)
    }

    /// Follows the redirects of a renamed repository with the same method: a POST turned into a GET would
    /// succeed and post nothing.
    async fn send(&self) -> Result<Response> {
        let caller = digest(&SHA256, self.token.as_ref().map_or("", Secret::expose).as_bytes()).as_ref().to_vec();
        if let Some(wait) = self.api.paused.get(&caller).and_then(|end| end.checked_duration_since(Instant::now())) {
            return Err(ForgeError::RateLimited { retry_after: wait });
        }
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_to(&url).await?;
            if response.status().is_success() {
                return Ok(response);
            }
            let location = response.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
            let Some(next) = location.filter(|_| response.status().is_redirection()) else {
                let error = self.refusal(response).await;
                if let ForgeError::RateLimited { retry_after } = error {
                    self.api.paused.insert(caller, Instant::now() + retry_after);
                }
                return Err(error);
            };
            url = next;
        }
        Err(ForgeError::Permanent(format!("{}: too many redirects", self.name())))
    }

    async fn send_to(&self, url: &Url) -> Result<Response> {
        if url.origin() != self.api.root.origin() {
            let other = url.origin().ascii_serialization();
            return Err(ForgeError::Permanent(format!(
                "the forge pointed to {other}, which is not its configured address; check its table in the config file"
            )));
        }
        let mut headers = self.api.headers.clone();
        if let Some(media_type) = self.accept {
            headers.insert(ACCEPT, HeaderValue::from_static(media_type));
        }
        let mut request = self.api.client.request(self.method.clone(), url.clone()).headers(headers);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose());
        }
        let request = match &self.body {
            Body::None => request,
            Body::Json(body) => request.json(body),
            Body::Form(fields) => request.form(fields),
        };
        request.send().await.map_err(|error| self.unanswered(&error))
    }

    async fn refusal(&self, response: Response) -> ForgeError {
        let (status, headers) = (response.status(), response.headers().clone());
        let body = self.read(response, MAX_REFUSAL_BYTES).await.ok().flatten().unwrap_or_default();
        let mut reason = refusal::reason(&body);
        // Gitea repeats a token that it does not know.
        if let Some(token) = &self.token {
            reason = reason.replace(token.expose(), "(the token)");
        }
        refusal::classify(&self.name(), status, &headers, &reason)
    }

    async fn read(&self, mut response: Response, max_bytes: usize) -> Result<Option<Vec<u8>>> {
        if response.content_length().is_some_and(|length| length > max_bytes as u64) {
            return Ok(None);
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unanswered(&error))? {
            body.extend_from_slice(&chunk);
            if body.len() > max_bytes {
                return Ok(None);
            }
        }
        Ok(Some(body))
    }

    async fn parse<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let body = self.read(response, MAX_JSON_BYTES).await?;
        self.decode(&body.ok_or_else(|| ForgeError::Permanent(format!("{}: the reply is too large", self.name())))?)
    }

    /// The parser's own message is left out, since it can quote a token.
    fn decode<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T> {
        serde_json::from_slice(body).map_err(|error| {
            if !error.is_data() {
                return self.not_the_api();
            }
            ForgeError::Permanent(format!(
                "{}: unexpected reply at line {}, column {}; check the forge's `kind` and `url`",
                self.name(),
                error.line(),
                error.column()
            ))
        })
    }

    fn not_the_api(&self) -> ForgeError {
        ForgeError::Transient(format!(
            "{}: the reply is not from the forge's API; check its `url`, and any proxy in front of it",
            self.name()
        ))
    }

    fn unanswered(&self, error: &reqwest::Error) -> ForgeError {
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
        let message = format!("{}: {}", self.name(), causes.last().map(ToString::to_string).unwrap_or_default());
        if error.is_builder() { ForgeError::Permanent(message) } else { ForgeError::Transient(message) }
    }

    fn name(&self) -> String {
        format!("{} {}", self.method, self.url.path())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_segment_climbs_or_ends_the_path() {
        let root = Url::parse("https://git.example.com/api/").unwrap();
        let url = below(&root, ["..", ".\t.", "%2e%2e", "a/../b", "c\\d", "e?f#g", "é"]);
        assert_eq!(url.as_str(), "https://git.example.com/api/.%09./%252e%252e/a%2F..%2Fb/c%5Cd/e%3Ff%23g/%C3%A9");
    }
}
