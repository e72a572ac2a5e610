//! A small server on loopback that stands in for another service, and keeps what it was asked.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use serde_json::Value;
use tokio::net::TcpListener;

use super::eventually;

#[derive(Clone, Debug)]
pub struct Call {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: String,
}

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn param(&self, name: &str) -> Option<String> {
        let mut pairs = url::form_urlencoded::parse(self.uri.query()?.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Loopback {
    /// Without a final slash.
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Loopback {
    /// `answer` also gets the number of calls before this one. With `None` the call is never answered.
    pub async fn start(answer: impl Fn(&Call, usize) -> Option<Response> + Clone + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), calls: Arc::default() };
        let calls = Arc::clone(&server.calls);
        let handle = move |uri: Uri, headers: HeaderMap, body: String| {
            let (call, mut calls) = (Call { uri, headers, body }, calls.lock().unwrap());
            let reply = answer(&call, calls.len());
            calls.push(call);
            async move {
                match reply {
                    Some(reply) => reply,
                    None => std::future::pending().await,
                }
            }
        };
        tokio::spawn(async { axum::serve(listener, Router::new().fallback(handle)).await });
        server
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    /// Waits for the call at `place`, from 0.
    pub async fn call(&self, place: usize) -> Call {
        eventually(async || self.calls().get(place).cloned()).await
    }
}
