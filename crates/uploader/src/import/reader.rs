//! Requests to the service that has the history. They go to one origin, and never with Coverline's token.

use coverline_core::import::{Service, Source};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use url::Url;

use super::{Page, codecov, coveralls};
use crate::ci::Env;
use crate::client::Http;
use crate::error::Error;

/// Not the services' own variables: whoever has moved keeps Coverline's upload token in those.
const TOKEN_VARIABLE: &str = "COVERLINE_IMPORT_TOKEN";

pub struct Reader {
    service: Service,
    list: Url,
    http: Http,
    token: Option<String>,
    headers: HeaderMap,
}

impl Reader {
    pub fn new(service: Service, list: Url, env: &Env, retries: u32) -> Result<Self, Error> {
        let token = env.get(TOKEN_VARIABLE);
        let mut headers = HeaderMap::new();
        if let Some(token) = token {
            let refusal =
                |problem| Error::Usage(format!("{TOKEN_VARIABLE} {problem}; set it to {}'s token", service.name()));
            if env.get("COVERLINE_TOKEN") == Some(token) {
                return Err(refusal("is the same as COVERLINE_TOKEN"));
            }
            let scheme = if service == Service::Coveralls { "token" } else { "Bearer" };
            let value = HeaderValue::try_from(format!("{scheme} {token}"));
            let mut value = value.map_err(|_| refusal("has characters that no token has"))?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        Ok(Self { service, http: Http::new(&list, retries)?, list, token: token.map(str::to_owned), headers })
    }

    pub fn source(&self) -> Source {
        Source { service: self.service, address: self.list.to_string() }
    }

    /// Asked for by its number, so no address in a reply is ever followed.
    pub fn page(&self, number: u32) -> Result<Page, Error> {
        let mut request = self.http.client().get(self.list.clone()).query(&[("page", number)]);
        // Coveralls takes a personal token in the header, and a repository's only in the query.
        if let (Service::Coveralls, Some(token)) = (self.service, &self.token) {
            request = request.query(&[("repo_token", token)]);
        }
        let json = self.http.send(&request, || Ok(self.headers.clone())).map_err(|error| self.explain(error))?;
        Ok(match self.service {
            Service::Coveralls => self.http.parse::<coveralls::Reply>(&json)?.into(),
            Service::Codecov => self.http.parse::<codecov::Reply>(&json)?.into(),
        })
    }

    /// Both services answer for a private repository as if it were missing, or redirect with the query repeated.
    fn explain(&self, error: Error) -> Error {
        let problem = match error {
            Error::Unexpected { host, cause } => {
                format!("{host} did not list the builds: {}", cause.split('?').next().unwrap_or_default())
            }
            Error::Refused { host, status, .. } => format!("{host} did not list the builds: HTTP {status}"),
            other => return other,
        };
        Error::Usage(format!("{problem}. Check --from and, for a private repository, {TOKEN_VARIABLE}"))
    }
}
