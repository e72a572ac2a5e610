//! Someone with a browser: it keeps cookies and sends forms.

use std::collections::BTreeMap;

use reqwest::header::{COOKIE, HeaderMap, LOCATION, SET_COOKIE};
use reqwest::{Method, RequestBuilder};

use super::{ADMIN_TOKEN, Api};

#[derive(Clone)]
pub struct Visitor {
    pub api: Api,
    cookies: BTreeMap<String, String>,
}

#[derive(Debug)]
pub struct Visit {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Visitor {
    pub fn new(api: &Api) -> Self {
        Self { api: api.clone(), cookies: BTreeMap::new() }
    }

    pub async fn administrator(api: &Api) -> Self {
        let mut visitor = Self::new(api);
        visitor.submit("/-/login", &[("token", ADMIN_TOKEN)]).await.location();
        visitor
    }

    pub fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let cookies: Vec<_> = self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        self.api.request(method, route).header(COOKIE, cookies.join("; "))
    }

    pub async fn open(&mut self, route: &str) -> Visit {
        self.send(self.request(Method::GET, route)).await
    }

    pub async fn submit(&mut self, route: &str, fields: &[(&str, &str)]) -> Visit {
        self.send(self.request(Method::POST, route).header("origin", &self.api.url).form(fields)).await
    }

    pub async fn send(&mut self, request: RequestBuilder) -> Visit {
        let reply = request.send().await.unwrap();
        for cookie in reply.headers().get_all(SET_COOKIE) {
            let (name, value) = cookie.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.cookies.insert(name.to_owned(), value.to_owned());
        }
        Visit { status: reply.status().as_u16(), headers: reply.headers().clone(), text: reply.text().await.unwrap() }
    }
}

impl Visit {
    /// Asserts the status, and that the page has these words.
    #[track_caller]
    pub fn shows(&self, status: u16, words: &str) -> &Self {
        assert!(self.status == status && self.text.contains(words), "expected {status} with {words:?}: {self:#?}");
        self
    }

    /// Asserts that it is a redirect.
    #[track_caller]
    pub fn location(&self) -> &str {
        assert_eq!(self.status, 303, "{}", self.text);
        self.headers[LOCATION].to_str().unwrap()
    }

    /// The token on the page that begins with `prefix`.
    #[track_caller]
    pub fn token(&self, prefix: &str) -> String {
        let start = self.text.find(prefix).unwrap_or_else(|| panic!("no token: {}", self.text));
        self.text[start..].chars().take_while(|&c| c.is_ascii_alphanumeric() || c == '_').collect()
    }
}
