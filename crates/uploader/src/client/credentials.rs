//! How a request shows which repository it may write to.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use coverline_core::PullNumber;
use coverline_core::wire::{OWNER_TOKEN_PREFIX, PULL_REQUEST_HEADER, REPOSITORY_HEADER};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use url::Url;

use super::http::Http;
use crate::ci::Env;
use crate::error::Error;

/// GitHub's tokens last about five minutes.
const IDENTITY_REUSE: Duration = Duration::from_secs(60);
const NO_TOKEN: &str = "no token: set COVERLINE_TOKEN to the repository's upload token. To do without a secret, give \
    a GitHub Actions job the permission `id-token: write`, or a GitLab job an ID token named COVERLINE_ID_TOKEN whose \
    audience is the server's address";

pub enum Credentials {
    Fixed(HeaderMap),
    Actions(Box<ActionsIdentity>),
}

/// Fetches OpenID Connect tokens from a GitHub Actions runner.
pub struct ActionsIdentity {
    http: Http,
    url: Url,
    runner_token: HeaderMap,
    latest: Mutex<Option<(Instant, HeaderMap)>>,
}

impl Credentials {
    pub fn find(
        env: &Env,
        server: &str,
        repository: Option<&str>,
        pull: Option<PullNumber>,
        retries: u32,
    ) -> Result<Self, Error> {
        match (Self::with_token(env, server, repository.zip(pull), retries)?, repository, pull) {
            (Some(credentials), ..) => Ok(credentials),
            (None, Some(repository), Some(pull)) => tokenless(repository, pull).map(Self::Fixed),
            (None, None, Some(_)) => {
                Err(Error::Usage(format!("{NO_TOKEN}. For a fork's pull request, pass --repo OWNER/NAME")))
            }
            (None, _, None) => Err(Error::Usage(NO_TOKEN.to_owned())),
        }
    }

    pub fn owner_token(env: &Env) -> Option<&str> {
        env.get("COVERLINE_TOKEN").filter(|token| token.starts_with(OWNER_TOKEN_PREFIX))
    }

    pub fn of_owner(token: &str, repository: Option<&str>) -> Result<Self, Error> {
        let unnamed = || Error::Usage("an owner's token names no repository; pass --repo OWNER/NAME".to_owned());
        let mut headers = bearer(token, "COVERLINE_TOKEN")?;
        headers.extend(naming(repository.ok_or_else(unnamed)?)?);
        Ok(Self::Fixed(headers))
    }

    pub fn for_reading(env: &Env, server: &str, retries: u32) -> Result<Self, Error> {
        Ok(Self::with_token(env, server, None, retries)?.unwrap_or(Self::Fixed(HeaderMap::new())))
    }

    fn with_token(
        env: &Env,
        server: &str,
        pull: Option<(&str, PullNumber)>,
        retries: u32,
    ) -> Result<Option<Self>, Error> {
        // Azure leaves `$(NAME)` in place of a secret that it withholds.
        if let Some(token) = env.get("COVERLINE_TOKEN").filter(|token| !token.starts_with("$(")) {
            return Ok(Some(Self::Fixed(bearer(token, "COVERLINE_TOKEN")?)));
        }
        if let Some(token) = env.get("COVERLINE_ID_TOKEN") {
            let mut headers = bearer(token, "COVERLINE_ID_TOKEN")?;
            // A fork's pipeline gets a token too, but one that names the fork.
            if let Some((repository, pull)) = pull {
                headers.extend(tokenless(repository, pull)?);
            }
            return Ok(Some(Self::Fixed(headers)));
        }
        let url = env.get("ACTIONS_ID_TOKEN_REQUEST_URL").and_then(|url| Url::parse(url).ok());
        let Some((mut url, token)) = url.zip(env.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN")) else { return Ok(None) };
        url.query_pairs_mut().append_pair("audience", server);
        let (http, runner_token) = (Http::new(&url, retries)?, bearer(token, "the runner's token")?);
        Ok(Some(Self::Actions(Box::new(ActionsIdentity { http, url, runner_token, latest: Mutex::default() }))))
    }

    pub fn headers(&self) -> Result<HeaderMap, Error> {
        match self {
            Self::Fixed(headers) => Ok(headers.clone()),
            Self::Actions(identity) => identity.headers_at(Instant::now()),
        }
    }
}

impl ActionsIdentity {
    fn headers_at(&self, now: Instant) -> Result<HeaderMap, Error> {
        #[derive(serde::Deserialize)]
        struct Issued {
            value: String,
        }
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, headers)) = latest.as_ref().filter(|(fetched, _)| now - *fetched < IDENTITY_REUSE) {
            return Ok(headers.clone());
        }
        let json = self.http.send(&self.http.client().get(self.url.clone()), || Ok(self.runner_token.clone()))?;
        let headers = bearer(&self.http.parse::<Issued>(&json)?.value, "the runner's identity token")?;
        *latest = Some((now, headers.clone()));
        Ok(headers)
    }
}

fn bearer(token: &str, name: &str) -> Result<HeaderMap, Error> {
    let value = HeaderValue::try_from(format!("Bearer {token}")).ok().filter(|_| token.is_ascii());
    let mut value =
        value.ok_or_else(|| Error::Usage(format!("{name} has characters that no token has; copy it again")))?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(AUTHORIZATION, value)]))
}

fn naming(repository: &str) -> Result<HeaderMap, Error> {
    let name = HeaderValue::from_str(repository);
    let name = name.map_err(|_| Error::Usage(format!("{repository:?} is not a repository; pass --repo OWNER/NAME")))?;
    let mut headers = HeaderMap::new();
    headers.insert(REPOSITORY_HEADER, name);
    Ok(headers)
}

fn tokenless(repository: &str, pull: PullNumber) -> Result<HeaderMap, Error> {
    let mut headers = naming(repository)?;
    headers.insert(PULL_REQUEST_HEADER, pull.get().into());
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::super::stand_in::serve;
    use super::*;

    fn find(variables: &[(&str, &str)], pull: &str) -> Result<Credentials, Error> {
        let env = variables.iter().copied().collect();
        Credentials::find(&env, "https://coverage.example.com", Some("acme/shop"), PullNumber::parse(pull), 0)
    }

    #[test]
    fn a_stored_token_comes_first() {
        let credentials = find(&[("COVERLINE_TOKEN", "stored\r\n"), ("COVERLINE_ID_TOKEN", "identity")], "7");
        assert_eq!(credentials.unwrap().headers().unwrap()[AUTHORIZATION], "Bearer stored");
        let credentials = find(&[("COVERLINE_TOKEN", ""), ("COVERLINE_ID_TOKEN", "identity")], "7");
        assert_eq!(credentials.unwrap().headers().unwrap()[AUTHORIZATION], "Bearer identity");
    }

    #[test]
    fn only_a_pull_request_goes_without_a_token() {
        let headers = find(&[("COVERLINE_TOKEN", "$(COVERLINE_TOKEN)")], "7").unwrap().headers().unwrap();
        let headers: Vec<_> = headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())).collect();
        assert_eq!(headers, [(REPOSITORY_HEADER, "acme/shop"), (PULL_REQUEST_HEADER, "7")]);
        assert!(matches!(find(&[], ""), Err(Error::Usage(remedy)) if remedy.contains("COVERLINE_TOKEN")));
    }

    #[test]
    fn an_actions_identity_is_fetched_for_the_server_and_renewed() {
        let (url, requests) = serve(&[("200 OK", r#"{"value": "first"}"#), ("200 OK", r#"{"value": "second"}"#)]);
        let url = format!("{url}token?api-version=2");
        let variables = [("ACTIONS_ID_TOKEN_REQUEST_URL", url.as_str()), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "runner")];
        let Ok(Credentials::Actions(identity)) = find(&variables, "") else { panic!("no identity") };

        let start = Instant::now();
        let tokens = [0, 30, 240].map(|seconds| identity.headers_at(start + Duration::from_secs(seconds)).unwrap());
        assert_eq!(
            tokens.each_ref().map(|headers| &headers[AUTHORIZATION]),
            ["Bearer first", "Bearer first", "Bearer second"]
        );
        let request = requests.join().unwrap().remove(0).head;
        assert!(
            request.starts_with("GET /token?api-version=2&audience=https%3A%2F%2Fcoverage.example.com "),
            "{request}"
        );
        assert!(request.contains("authorization: Bearer runner"), "{request}");
    }
}
