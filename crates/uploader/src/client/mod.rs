//! Requests to the Coverline server.

mod credentials;
mod http;
#[cfg(test)]
pub mod stand_in;

use std::time::Duration;

use coverline_core::import::{self, HistoryPage, PageReceipt, Resumption, Source};
use coverline_core::judge::{BuildResult, FindingList};
use coverline_core::line_tests::FileTests;
use coverline_core::wire::{self, Baseline, Content, Finish, Inventory, NewJob, Receipt};
use coverline_core::{BuildId, Label, PullNumber, Sha};
use reqwest::RequestBuilder;
use reqwest::header::CONTENT_TYPE;
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;
use url::form_urlencoded::Serializer;

use crate::ci::{Ci, Env};
use crate::commit::given;
use crate::error::Error;
use crate::git::Git;
use credentials::Credentials;
pub use http::Http;

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ServerArgs {
    /// The server's address. The token is read from COVERLINE_TOKEN
    #[arg(long, env = "COVERLINE_SERVER", hide_env_values = true, value_name = "URL")]
    server: Option<String>,
    /// The repository, unless the token is its own [default: from the CI system, else from `origin`]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    /// How often to repeat a request that fails for a passing reason [default: 5, but 1 for `check`]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
}

/// A reply, and the JSON that it was read from.
pub struct Answer<T> {
    pub value: T,
    pub json: Vec<u8>,
}

pub struct Client {
    /// With no slash at the end.
    address: String,
    http: Http,
    credentials: Credentials,
}

impl ServerArgs {
    /// Sends nothing yet.
    pub fn client(&self, env: &Env, ci: &Ci, git: Option<&Git>, pull: Option<PullNumber>) -> Result<Client, Error> {
        let repository = self.repository(ci);
        self.client_with(self.retries(), |address, retries| match Credentials::owner_token(env) {
            Some(token) => {
                let repository = repository.map(str::to_owned).or_else(|| git?.origin_path());
                Credentials::of_owner(token, repository.as_deref())
            }
            None => Credentials::find(env, address, repository, pull, retries),
        })
    }

    /// For a command that can do without a server, and needs no token for a public repository.
    pub fn reader(&self, env: &Env) -> Result<Option<Client>, Error> {
        let client = |_| self.client_with(1, |address, retries| Credentials::for_reading(env, address, retries));
        given(&self.server).map(client).transpose()
    }

    fn client_with(
        &self,
        usual_retries: u32,
        credentials: impl FnOnce(&str, u32) -> Result<Credentials, Error>,
    ) -> Result<Client, Error> {
        let url = server_url(given(&self.server))?;
        let (address, retries) = (url.as_str().trim_end_matches('/').to_owned(), self.retries.unwrap_or(usual_retries));
        Ok(Client { credentials: credentials(&address, retries)?, http: Http::new(&url, retries)?, address })
    }

    pub fn retries(&self) -> u32 {
        self.retries.unwrap_or(5)
    }

    pub fn repository<'a>(&'a self, ci: &'a Ci) -> Option<&'a str> {
        given(&self.repo).or(ci.repository.as_deref())
    }
}

/// The message never repeats the address, which may hold a password.
fn server_url(address: Option<&str>) -> Result<Url, Error> {
    let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    let url = address.and_then(|address| Url::parse(address).ok());
    url.filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url) && url.fragment().is_none()).ok_or_else(
        || {
            let remedy =
                "set COVERLINE_SERVER or --server to the server's address, such as https://coverage.example.com";
            Error::Usage(format!("{remedy}, with no user name, password or query"))
        },
    )
}

impl Client {
    pub fn wanted_sources(&self, question: &wire::SourcesQuestion) -> Result<wire::WantedSources, Error> {
        Ok(self.post_json(wire::SOURCES_ROUTE, question)?.value)
    }

    pub fn missing(&self, inventory: &Inventory) -> Result<Inventory, Error> {
        Ok(self.post_json(wire::MISSING_ROUTE, inventory)?.value)
    }

    pub fn send_content(&self, content: &Content) -> Result<(), Error> {
        let request = self.http.client().post(self.url(wire::CONTENT_ROUTE));
        self.send(request.header(CONTENT_TYPE, "application/octet-stream").body(content.encode())).map(drop)
    }

    pub fn add_job(&self, job: &NewJob) -> Result<Answer<Receipt>, Error> {
        self.post_json(wire::JOB_ROUTE, job)
    }

    pub fn finish(&self, finish: &Finish) -> Result<Answer<Receipt>, Error> {
        self.post_json(wire::FINISH_ROUTE, finish)
    }

    pub fn resume_import(&self, source: &Source) -> Result<Resumption, Error> {
        Ok(self.post_json(import::RESUME_ROUTE, source)?.value)
    }

    pub fn add_history(&self, page: &HistoryPage) -> Result<PageReceipt, Error> {
        Ok(self.post_json(import::HISTORY_ROUTE, page)?.value)
    }

    /// The server answers once the build has settled, or after `patience`.
    pub fn build(&self, id: i64, patience: Duration) -> Result<Answer<BuildResult>, Error> {
        let url = self.url(&format!("/api/v2/builds/{id}?wait={}", patience.as_secs()));
        self.answer(self.http.client().get(url))
    }

    /// The first page.
    pub fn findings(&self, build: i64) -> Result<FindingList, Error> {
        Ok(self.answer(self.http.client().get(self.url(&format!("/api/v2/builds/{build}/findings"))))?.value)
    }

    pub fn baseline(&self, repo: Option<&str>, commits: &[Sha]) -> Result<Baseline, Error> {
        let commits = commits.iter().take(wire::MAX_BASELINE_COMMITS).map(Sha::as_str).collect::<Vec<_>>().join(",");
        let mut query = Serializer::new(String::new());
        let query = query.append_pair("repo", repo.unwrap_or_default()).append_pair("commits", &commits).finish();
        Ok(self.answer(self.http.client().get(self.url(&format!("/api/v2/baseline?{query}"))))?.value)
    }

    /// As LCOV.
    pub fn export(&self, build: BuildId, flag: Option<&Label>) -> Result<Vec<u8>, Error> {
        let query = Serializer::new(String::new()).extend_pairs(flag.map(|flag| ("flag", flag.as_str()))).finish();
        self.send(self.http.client().get(self.url(&format!("/api/v2/builds/{build}/export?{query}"))))
    }

    pub fn tests_of_file(&self, build: BuildId, path: &str) -> Result<FileTests, Error> {
        let query = Serializer::new(String::new()).append_pair("path", path).finish();
        Ok(self.answer(self.http.client().get(self.url(&format!("/api/v2/builds/{build}/line-tests?{query}"))))?.value)
    }

    fn url(&self, route: &str) -> String {
        format!("{}{route}", self.address)
    }

    fn post_json<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Result<Answer<T>, Error> {
        self.answer(self.http.client().post(self.url(route)).json(body))
    }

    fn answer<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Answer<T>, Error> {
        let json = self.send(request)?;
        Ok(Answer { value: self.http.parse(&json)?, json })
    }

    fn send(&self, request: RequestBuilder) -> Result<Vec<u8>, Error> {
        self.http.send(&request, || self.credentials.headers())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_address_is_refused_without_being_repeated() {
        assert_eq!(server_url(Some("https://example.com/coverage/")).unwrap().path(), "/coverage/");
        for address in [None, Some("localhost:8080"), Some("ftp://example.com"), Some("https://me:hunter2@example.com")]
        {
            let message = server_url(address).unwrap_err().to_string();
            assert!(message.contains("COVERLINE_SERVER") && !message.contains("hunter2"), "{message}");
        }
    }
}
