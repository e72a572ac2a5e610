//! The limits on a request's body, on every route that takes an upload.

use coverline_core::wire;
use futures_util::future::join_all;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::coveralls::{job, post, post_bytes};
use crate::support::{Job, TestApp, TestRepo, count, encode, gzip, json_of, refusal_of, sha};

fn raw_route() -> String {
    format!("/api/v2/uploads/raw?commit={}", sha("a"))
}

/// Writes all of `body` before it reads anything, as simple clients do.
async fn exchange(repo: &TestRepo, route: &str, framing: &str, body: &[u8]) -> String {
    let mut stream = TcpStream::connect(repo.api.url.trim_start_matches("http://")).await.unwrap();
    let head =
        format!("POST {route} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {}\r\n{framing}\r\n\r\n", repo.token);
    stream.write_all(&[head.as_bytes(), body].concat()).await.unwrap();
    let mut reply = Vec::new();
    while !reply.ends_with(b"}") {
        reply.push(stream.read_u8().await.unwrap());
    }
    String::from_utf8(reply).unwrap()
}

#[tokio::test]
async fn the_refusal_of_a_large_body_reaches_a_client_that_is_still_sending() {
    let app = TestApp::with_config("limits.body_bytes = 100_000").await;
    let repo = app.repo("acme/shop").await;
    let body = vec![b' '; 24 << 20];
    let chunked = [format!("{:x}\r\n", body.len()).as_bytes(), &body, b"\r\n0\r\n\r\n"].concat();
    for route in ["/api/v1/jobs", &raw_route(), wire::CONTENT_ROUTE, wire::JOB_ROUTE] {
        let declared = exchange(&repo, route, &format!("Content-Length: {}", body.len()), &body).await;
        for reply in [declared, exchange(&repo, route, "Transfer-Encoding: chunked", &chunked).await] {
            assert!(
                reply.starts_with("HTTP/1.1 413") && reply.contains("100000 (the setting is `limits.body_bytes`)"),
                "{reply}"
            );
        }
    }
}

#[tokio::test]
async fn so_does_the_refusal_of_a_token() {
    let app = TestApp::start().await;
    let mut repo = app.repo("acme/shop").await;
    repo.token = "wrong".to_owned();
    let body = vec![0; 24 << 20];
    let reply = exchange(&repo, wire::CONTENT_ROUTE, &format!("Content-Length: {}", body.len()), &body).await;
    assert!(reply.starts_with("HTTP/1.1 401") && reply.contains("upload token"), "{reply}");
}

#[tokio::test]
async fn a_body_that_stalls_is_refused() {
    let app = TestApp::with_config("limits.slow_body_seconds = 1").await;
    let repo = app.repo("acme/shop").await;
    for route in ["/api/v1/jobs", wire::JOB_ROUTE] {
        let reply = exchange(&repo, route, "Content-Length: 100", b"{").await;
        assert!(reply.starts_with("HTTP/1.1 408") && reply.contains("limits.slow_body_seconds"), "{reply}");
    }
}

#[tokio::test]
async fn what_expands_or_nests_too_far_is_refused_by_the_name_of_its_setting() {
    let app = TestApp::with_config("limits.expanded_bytes = 3_000_000").await;
    let repo = app.repo("acme/shop").await;
    let long_job = format!(r#"{{"source_files": [{}{{}}]}}"#, "{       },".repeat(330_000));
    let long_report = "SF:a.py\nDA:1,1\nend_of_record\n".repeat(110_000);
    let refused = [
        (post_bytes(&repo, gzip(long_job.as_bytes())), "limits.expanded_bytes"),
        (repo.post(&raw_route()).body(gzip(long_report.as_bytes())), "limits.expanded_bytes"),
        (post_bytes(&repo, [br#"{"source_files":"#.as_slice(), &[b'['; 1000]].concat()), "limits.nesting"),
    ];
    for (request, setting) in refused {
        let refusal = refusal_of(request).await;
        assert!(refusal.0 == 413 && refusal.1.contains(setting), "{refusal:?}");
    }
    assert!(repo.builds("").await.is_empty());
}

#[tokio::test]
async fn large_jobs_at_once_wait_their_turn_and_none_is_refused() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let shard = |shard: u32| {
        let files = json!([{"name": format!("{shard}.py"), "source": "#".repeat(2_200_000), "coverage": [1, 0]}]);
        json_of(post(&repo, &job(&repo, "a", json!({"source_files": files}))))
    };
    join_all((0..6).map(shard)).await;
    repo.expect("a", json!({"lines": count(6, 12)})).await;
}

#[tokio::test]
async fn a_strangers_job_is_refused_at_the_first_limit_that_it_passes() {
    let app = TestApp::with_config("limits.files = 10").await;
    let repo = app.repo("acme/shop").await;
    // Neither ends, so a server that read on would call it cut short.
    let many_files = format!(r#"{{"source_files": [{}"#, "{},".repeat(11));
    let many_fields = format!(r#"{{"environment": [{}"#, "[],".repeat(400_000));
    for (job, words) in [(many_files, "limits.files"), (many_fields, "beside `source_files`")] {
        let refusal = refusal_of(post_bytes(&repo, gzip(job.as_bytes()))).await;
        assert!(refusal.0 == 413 && refusal.1.contains(words), "{refusal:?}");
    }
}

#[tokio::test]
async fn a_report_has_a_limit_on_its_records_in_every_form_and_repeats_do_not_pile_up() {
    let app = TestApp::with_config("limits.records = 5").await;
    let repo = app.repo("acme/shop").await;
    let files = json!([{"name": "a.py", "coverage": [1, 0, 0]}, {"name": "b.py", "coverage": [1, 0, 0]}]);
    let section = |name: &str| format!("SF:{name}\nDA:1,1\nend_of_record\n");
    let (content, native) = encode(Job::of("a", &[1; 6]));
    json_of(repo.post(wire::CONTENT_ROUTE).body(content.encode())).await;
    for request in [
        post(&repo, &job(&repo, "a", json!({"source_files": files}))),
        repo.post(&raw_route()).body(["a", "b", "c", "d", "e", "f"].map(section).concat()),
        repo.post(wire::JOB_ROUTE).json(&native),
    ] {
        let refusal = refusal_of(request).await;
        assert!(refusal.0 == 413 && refusal.1.contains("limits.records"), "{refusal:?}");
    }
    json_of(repo.post(&raw_route()).body(section("a").repeat(100))).await;
}

#[tokio::test]
async fn the_temporary_directory_holds_only_so_much_and_gets_its_room_back() {
    let app = TestApp::with_config("limits.spooled_bytes = 1_000_000").await;
    let repo = app.repo("acme/shop").await;
    let of_size = |bytes: usize| {
        let files = json!([{"name": "a.py", "source": "#".repeat(bytes), "coverage": [1]}]);
        post(&repo, &job(&repo, "a", json!({"source_files": files})))
    };
    let refusal = refusal_of(of_size(1_100_000)).await;
    assert!(refusal.0 == 503 && refusal.1.contains("limits.spooled_bytes"), "{refusal:?}");
    for _ in 0..3 {
        json_of(of_size(900_000)).await;
    }
}
