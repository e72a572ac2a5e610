//! Requests to one host, and retries with back-off.

use std::hash::{BuildHasher, RandomState};
use std::mem::ManuallyDrop;
use std::time::Duration;

use coverline_core::names::one_line;
use coverline_core::wire::Refusal;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use tokio::runtime::{self, Runtime};
use url::{Host, Url};

use crate::console;
use crate::error::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A busy server makes uploads wait their turn.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(180);
/// Nothing watches a connection between requests, so one that the server may have closed by now is not used again.
const IDLE_TIMEOUT: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// Enough for the export of the largest build.
const MAX_REPLY_BYTES: usize = 2 << 30;

pub struct Http {
    client: Client,
    /// It works on the threads that send: handing a request to another and back costs more than a small one does.
    /// Dropping it would wait for any name lookup that has hung.
    runtime: ManuallyDrop<Runtime>,
    host: String,
    retries: u32,
}

enum Failure {
    Passing { cause: String, retry_after: Option<Duration> },
    Final(Error),
}

impl Http {
    pub fn new(url: &Url, retries: u32) -> Result<Self, Error> {
        let mut builder = Client::builder()
            .user_agent(concat!("coverline/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(REQUEST_TIMEOUT)
            // An HTTP/2 connection counts as idle from the start of its last request.
            .http1_only()
            .pool_idle_timeout(IDLE_TIMEOUT);
        if url.scheme() == "http" {
            // Loading the system's roots takes longer than a small upload.
            builder = builder.tls_certs_only([]);
        }
        if is_loopback(url) {
            builder = builder.no_proxy();
        }
        let unusable = |error: &dyn std::error::Error| Error::Usage(format!("cannot set up HTTP: {}", cause(error)));
        let client = builder.build().map_err(|error| unusable(&error))?;
        let runtime = runtime::Builder::new_current_thread().enable_io().enable_time().build();
        Ok(Self {
            client,
            runtime: ManuallyDrop::new(runtime.map_err(|error| unusable(&error))?),
            host: url.origin().ascii_serialization(),
            retries,
        })
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Gives the body of a successful reply. `credentials` is asked for each try, because some expire.
    pub fn send(
        &self,
        request: &RequestBuilder,
        credentials: impl Fn() -> Result<HeaderMap, Error>,
    ) -> Result<Vec<u8>, Error> {
        let mut failures = 0;
        loop {
            let request = request.try_clone().ok_or_else(|| self.unexpected("no request can be made to it"))?;
            match self.runtime.block_on(self.try_once(request.headers(credentials()?))) {
                Ok(body) => return Ok(body),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Passing { cause, .. }) if failures >= self.retries => {
                    return Err(Error::Unreachable { host: self.host.clone(), cause });
                }
                Err(Failure::Passing { cause, retry_after }) => {
                    let pause = back_off(failures).max(retry_after.unwrap_or_default()).min(LONGEST_PAUSE);
                    console::note(format_args!("{}: {cause}; trying again in {:.1} s", self.host, pause.as_secs_f32()));
                    std::thread::sleep(pause);
                    failures += 1;
                }
            }
        }
    }

    pub fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(json)
            .map_err(|error| self.unexpected(&format!("its reply is not the usual JSON ({error})")))
    }

    async fn try_once(&self, request: RequestBuilder) -> Result<Vec<u8>, Failure> {
        let broken = |error: reqwest::Error| Failure::Passing { cause: cause(&error.without_url()), retry_after: None };
        let (mut response, mut body) = (request.send().await.map_err(broken)?, Vec::new());
        while let Some(piece) = response.chunk().await.map_err(broken)? {
            if body.len() + piece.len() > MAX_REPLY_BYTES {
                return Err(Failure::Final(self.unexpected("its reply is over 2 GiB")));
            }
            body.extend_from_slice(&piece);
        }
        if response.status().is_success() { Ok(body) } else { Err(self.failure(&response, &body)) }
    }

    fn failure(&self, response: &Response, body: &[u8]) -> Failure {
        let status = response.status();
        let header = |name| response.headers().get(name)?.to_str().ok();
        let message = serde_json::from_slice::<Refusal>(body).ok().map(|refusal| refusal.message);
        if status.is_server_error() || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT) {
            let detail = message.map(|message| format!(" ({})", one_line(&message, 300))).unwrap_or_default();
            let retry_after = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
            return Failure::Passing { cause: format!("HTTP {status}{detail}"), retry_after };
        }
        let refused = |message| Error::Refused { host: self.host.clone(), status: status.as_u16(), message };
        Failure::Final(match (message, header(LOCATION)) {
            (Some(message), _) => refused(message),
            (None, Some(location)) => self.unexpected(&format!("it redirects to {location}")),
            (None, None) if status == StatusCode::PAYLOAD_TOO_LARGE => {
                refused("a proxy limits the size of requests; raise its limit to 64 MiB".to_owned())
            }
            (None, None) => self.unexpected(&format!("HTTP {status}")),
        })
    }

    fn unexpected(&self, cause: &str) -> Error {
        Error::Unexpected { host: self.host.clone(), cause: cause.to_owned() }
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Doubles with each failure, less up to a quarter so that a matrix of jobs does not come back in step.
fn back_off(failures: u32) -> Duration {
    let jitter = (RandomState::new().hash_one(failures) % 256) as f64 / 1024.0;
    (FIRST_PAUSE * (1 << failures.min(10))).mul_f64(1.0 - jitter)
}

/// The innermost error is the one that says what happened.
fn cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

#[cfg(test)]
mod tests {
    use super::super::stand_in::serve;
    use super::*;

    fn get(replies: &[(&str, &str)], retries: u32) -> Result<Vec<u8>, Error> {
        let (url, _) = serve(replies);
        let http = Http::new(&url, retries).unwrap();
        http.send(&http.client().get(url), || Ok(HeaderMap::new()))
    }

    #[test]
    fn passing_failures_are_retried_as_often_as_allowed() {
        let replies = &[("503 Down", ""), ("429 Slow\r\nretry-after: 0", ""), ("200 OK", "done")];
        assert_eq!(get(replies, 2).unwrap(), b"done");
        assert!(matches!(get(replies, 1), Err(Error::Unreachable { cause, .. }) if cause.contains("429")));
    }

    #[test]
    fn a_refusal_or_a_redirect_is_final() {
        let refusal = &[("401 No", r#"{"error": true, "message": "Unknown token."}"#), ("200 OK", "")];
        assert!(
            matches!(get(refusal, 5), Err(Error::Refused { status: 401, message, .. }) if message == "Unknown token.")
        );
        let redirect = &[("301 Moved\r\nlocation: /elsewhere", ""), ("200 OK", "")];
        assert!(matches!(get(redirect, 5), Err(Error::Unexpected { cause, .. }) if cause.contains("/elsewhere")));
    }
}
