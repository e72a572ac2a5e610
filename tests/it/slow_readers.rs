//! Clients that stall, with a reply unread or a body unsent, and what is left for the others.

use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use crate::coveralls::{job, post};
use crate::support::{TestApp, TestRepo, eventually, json_of, refusal_of, sha};

async fn connect(app: &TestApp, request: &[u8]) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut stream = socket.connect(app.url.trim_start_matches("http://").parse().unwrap()).await.unwrap();
    stream.write_all(request).await.unwrap();
    stream
}

/// Returns the id of the complete build.
async fn upload(repo: &TestRepo, commit: &str, report: String) -> String {
    let receipt = json_of(repo.post(&format!("/api/v2/uploads/raw?commit={}", sha(commit))).body(report)).await;
    repo.api.drain().await;
    receipt["build_id"].to_string()
}

fn report_of(lines: u32) -> String {
    format!("SF:a.py\n{}end_of_record\n", String::from_iter((1..=lines).map(|line| format!("DA:{line},1\n"))))
}

/// Asks for an export of about 11 MB, which is more than the kernel's buffers take, and reads only its start.
async fn stalled_reader(app: &TestApp, repo: &TestRepo) -> TcpStream {
    let route = format!("/api/v2/builds/{}/export?format=cobertura", upload(repo, "a", report_of(300_000)).await);
    let mut reader = connect(app, format!("GET {route} HTTP/1.1\r\nHost: test\r\n\r\n").as_bytes()).await;
    let mut status = [0; 12];
    reader.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    reader
}

#[tokio::test]
async fn a_reader_that_stalls_is_cut_off() {
    let app = TestApp::with_config("limits.slow_body_seconds = 2").await;
    let reader = stalled_reader(&app, &app.repo("acme/shop").await).await;
    let error = eventually(async || reader.take_error().unwrap()).await;
    assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
}

#[tokio::test]
async fn an_upload_takes_the_room_of_a_stalled_reader_at_once() {
    let app = TestApp::with_config("limits.spooled_bytes = 20_000_000\nlimits.slow_body_seconds = 3600").await;
    let repo = app.repo("acme/shop").await;
    let _reader = stalled_reader(&app, &repo).await;
    upload(&repo, "b", format!("TN:{}\n", "x".repeat(1000)).repeat(15_000) + &report_of(1)).await;
}

#[tokio::test]
async fn tokenless_bodies_leave_room_for_a_job_whose_token_is_in_its_body() {
    let app = TestApp::with_config("limits.spooled_bytes = 8_000_000").await;
    let repo = app.repo("acme/shop").await;
    let head =
        "POST /api/v1/jobs HTTP/1.1\r\nHost: test\r\nX-Forwarded-For: 198.51.100.7\r\nContent-Length: 2000000\r\n\r\n{";
    let mut flood = Vec::new();
    for _ in 0..12 {
        flood.push(connect(&app, (head.to_owned() + &" ".repeat(990_000)).as_bytes()).await);
    }
    // The room is full once one of them is refused, which it learns with its next byte.
    let is_refused = |stream: &TcpStream| stream.try_write(b" ").is_ok() && stream.try_read(&mut [0; 1]).is_ok();
    eventually(async || flood.iter().any(is_refused).then_some(())).await;
    let files = json!([{"name": "a.py", "source": "#".repeat(2_000_000), "coverage": [1]}]);
    json_of(post(&repo, &job(&repo, "a", json!({"source_files": files})))).await;
}

#[tokio::test]
async fn a_large_page_waits_on_disk_and_arrives_whole() {
    for (room, status) in [(100_000_000, 200), (300_000, 503)] {
        let app = TestApp::with_config(&format!("limits.spooled_bytes = {room}")).await;
        let build = upload(&app.repo("acme/shop").await, "a", report_of(10_000)).await;
        let page = app.request(Method::GET, &format!("/builds/{build}/source?filename=a.py"));
        let reply = page.timeout(Duration::from_mins(2)).send().await.unwrap();
        assert_eq!(reply.status(), status);
        assert_eq!(reply.text().await.unwrap().trim_end().ends_with("</html>"), status == 200);
    }
}

#[tokio::test]
async fn one_high_line_number_does_not_make_a_huge_reply() {
    let app = TestApp::start().await;
    let build = upload(&app.repo("acme/shop").await, "a", "SF:a.py\nDA:10000000,1\nend_of_record\n".to_owned()).await;
    let refusal = refusal_of(app.request(Method::GET, &format!("/builds/{build}/source.json?filename=a.py"))).await;
    assert!(refusal.0 == 413 && refusal.1.contains(&format!("/api/v2/builds/{build}/file?path=a.py")), "{refusal:?}");
}
