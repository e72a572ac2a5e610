//! Rate limits, proxies and slow clients. Every request comes from loopback, which forwards for made-up addresses.

use reqwest::{Method, RequestBuilder, Response};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{ADMIN_TOKEN, Job, PATIENCE, TestApp, eventually};

const FORWARDED_FOR: &str = "x-forwarded-for";

/// The allowance grows back meanwhile, so the number of requests that it takes is not fixed.
async fn until_throttled(request: impl Fn() -> RequestBuilder) -> Response {
    eventually(async || Some(request().send().await.unwrap()).filter(|reply| reply.status() == 429)).await
}

async fn status_of(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn a_stranger_past_the_limit_waits_and_nobody_else_does() {
    let app = TestApp::with_config("limits.strangers_per_minute = 2").await;
    let route = format!("/api/v2/repos/{}", app.repo("acme/shop").await.id);
    let from = |address: &str| app.request(Method::GET, &route).header(FORWARDED_FOR, address);
    assert_eq!(status_of(from("2001:db8::1")).await, 200);

    let refused = until_throttled(|| from("2001:db8::1")).await;
    let pause: u64 = refused.headers()["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((1..=31).contains(&pause), "{pause}");
    let message = refused.text().await.unwrap();
    assert!(message.contains("limit of 2 ") && message.contains("`limits.strangers_per_minute`"), "{message}");
    let disguised = [status_of(from("2001:db8::2")).await, status_of(from("203.0.113.9, 2001:db8::1")).await];
    assert!(disguised.contains(&429), "{disguised:?}");

    assert_eq!(status_of(from("2001:db8::1").bearer_auth(ADMIN_TOKEN)).await, 200);
    assert_eq!(status_of(from("198.51.100.7")).await, 200);
    for _ in 0..5 {
        assert_eq!(status_of(app.request(Method::GET, &route)).await, 200);
    }
}

#[tokio::test]
async fn only_a_trusted_proxy_can_name_the_client_or_the_request() {
    let app = TestApp::with_config("limits.strangers_per_minute = 1\nhttp.trusted_proxies = []").await;
    let page = |client: u8| {
        let request = app.request(Method::GET, "/-/admin").header("x-request-id", "chosen");
        request.header(FORWARDED_FOR, format!("198.51.100.{client}")).send()
    };
    assert_eq!(page(1).await.unwrap().status(), 404);
    let refused = page(2).await.unwrap();
    assert_eq!(refused.status(), 429);
    assert_ne!(refused.headers()["x-request-id"], "chosen");
    assert!(refused.headers().contains_key("retry-after"));
    assert!(refused.text().await.unwrap().contains("<h1>Too many requests"));
}

#[tokio::test]
async fn wrong_tokens_are_throttled_wherever_they_come_and_never_lock_out_a_valid_one() {
    let app = TestApp::with_config("limits.failed_tokens_per_minute = 2").await;
    let repo = app.repo("acme/shop").await;
    let in_the_body = json!({"repo_token": "wrong", "payload": {"build_num": "1", "status": "done"}});
    let ways: [&dyn Fn() -> RequestBuilder; 3] = [
        &|| app.request(Method::POST, "/api/v2/uploads").bearer_auth("wrong"),
        &|| app.request(Method::POST, "/webhook").json(&in_the_body),
        &|| app.request(Method::GET, "/api/v2/repos/1").bearer_auth("wrong"),
    ];
    for way in ways {
        let message = until_throttled(way).await.text().await.unwrap();
        assert!(message.contains("`limits.failed_tokens_per_minute`"), "{message}");
    }
    repo.upload(Job::of("a", &[1])).await;
    repo.expect("a", json!({})).await;
}

#[tokio::test]
async fn a_connection_that_never_ends_its_head_is_closed() {
    let app = TestApp::with_config("limits.slow_head_seconds = 1").await;
    for sent in ["", "GET /healthz HTTP/1.1\r\nHost: coverline\r\n"] {
        let mut connection = TcpStream::connect(app.url.trim_start_matches("http://")).await.unwrap();
        connection.write_all(sent.as_bytes()).await.unwrap();
        let closing = tokio::time::timeout(PATIENCE, connection.read_u8());
        assert!(closing.await.expect("the connection stayed open").is_err());
    }
}
