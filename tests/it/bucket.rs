//! Content in S3, against real SeaweedFS.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use coverline_core::wire::CONTENT_ROUTE;
use reqwest::Method;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use crate::support::{
    Job, S3_SECRET, Site, TestBucket, TestRepo, count, encode, json_of, numbered, output_of, refusal_of,
};

const FILES: u64 = 600;

/// More files than fit in one batch, and one that is the commit's own.
fn job(commit: &str) -> Job {
    let shared = (1..FILES).map(|index| numbered(&format!("src/{index}.py"), &[index, 0]));
    Job::new(commit, shared.chain([numbered(&format!("{commit}.py"), &[1, 0])]))
}

async fn assert_whole(repo: &TestRepo, commit: &str) {
    let build = repo.expect(commit, json!({"lines": count(FILES, 2 * FILES)})).await;
    for file in job(commit).files.iter().rev().step_by(150) {
        assert_eq!(repo.file(&build, &file.path).await["source"], file.source());
    }
}

#[tokio::test]
#[ignore = "needs SeaweedFS"]
async fn content_moves_both_ways_while_a_server_takes_uploads() {
    let bucket = TestBucket::new().await;
    let site = Site::configured(&(bucket.config() + "write_to = 'database'")).await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.upload(job("a")).await;
    assert_whole(&repo, "a").await;
    assert_eq!(bucket.objects(repo.id).await, [""; 0]);

    tokio::join!(site.run("move-content --to s3"), repo.upload(job("b")), assert_whole(&repo, "a"));
    server.drain().await;
    site.run("move-content --to s3").await;
    assert_eq!(
        server.count("blobs where data is not null").await + server.count("texts where data is not null").await,
        0
    );
    assert!(site.run("verify").await.contains("601 source texts"));

    site.configure("");
    assert!(output_of(site.command("serve"), 2).await.contains("[storage]"));
    site.configure(&(bucket.config() + "write_to = 'database'"));
    tokio::join!(site.run("move-content --to database"), repo.upload(job("c")), assert_whole(&repo, "b"));
    server.drain().await;
    site.collect_all(&server).await;
    assert_eq!(bucket.objects(repo.id).await, [""; 0]);

    site.configure("");
    assert_whole(&site.serve().await.adopt(&repo), "b").await;
    site.run("verify").await;
}

#[tokio::test]
#[ignore = "needs SeaweedFS"]
async fn garbage_and_deleted_repositories_leave_the_bucket() {
    let bucket = TestBucket::new().await;
    let site = Site::configured(&bucket.config()).await;
    let server = site.serve().await;
    let (repo, other) = (server.repo("acme/shop").await, server.repo("acme/other").await);
    other.upload(job("a")).await;
    // One file of an abandoned upload is still needed, so its object has to be written anew.
    json_of(repo.post(CONTENT_ROUTE).body(encode(job("a")).0.encode())).await;
    let abandoned = bucket.objects(repo.id).await;
    assert_eq!(abandoned.len(), 3);
    repo.upload(Job::of("a", &[1, 0])).await;
    server.drain().await;

    site.collect_all(&server).await;
    assert!(bucket.objects(repo.id).await.iter().all(|object| !abandoned.contains(object)));
    let build = repo.build("a").await;
    assert_eq!(repo.file(&build, "a.py").await["source"], numbered("a.py", &[1, 0]).source());

    json_of(server.admin(Method::DELETE, &format!("/api/v2/repos/{}", repo.id))).await;
    site.run("gc").await;
    assert_eq!(bucket.objects(repo.id).await, [""; 0]);
    assert_eq!(server.count("objects").await, bucket.objects(other.id).await.len() as i64);
    site.run("verify").await;
}

#[tokio::test]
#[ignore = "needs SeaweedFS"]
async fn a_backup_holds_what_is_in_the_bucket_and_verify_reads_it() {
    let bucket = TestBucket::new().await;
    let site = Site::configured(&bucket.config()).await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.upload(job("a")).await;
    server.drain().await;
    site.run("backup saved").await;

    for object in bucket.objects(repo.id).await {
        bucket.delete(&object).await;
    }
    assert!(output_of(site.command("verify"), 1).await.contains("github/acme/shop: the source text"));
    assert!(output_of(site.command("backup partial"), 2).await.contains("not found"));
    site.configure("");
    assert!(output_of(site.command("backup partial"), 2).await.contains("[storage]"));
    assert!(!site.path("partial").exists());

    let copy = Site::configured("").await;
    copy.run(&format!("restore {}", site.path("saved").display())).await;
    copy.run("verify").await;
    let restored = copy.serve().await;
    assert_whole(&restored.adopt(&repo), "a").await;
    assert_eq!(restored.count("objects").await, 0);
}

#[tokio::test]
#[ignore = "needs SeaweedFS"]
async fn nothing_is_accepted_that_the_bucket_has_not_taken() {
    let bucket = TestBucket::new().await;
    let site = Site::configured(&bucket.config().replace(S3_SECRET, "a-mistyped-key")).await;
    let refusal = output_of(site.command("serve"), 2).await;
    assert!(refusal.contains("cannot use the storage") && !refusal.contains("a-mistyped-key"), "{refusal}");

    let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (s3, relayed) = (bucket.address(), relay.local_addr().unwrap());
    let (is_up, cut) = (Arc::new(AtomicBool::new(true)), CancellationToken::new());
    tokio::spawn({
        let (is_up, cut) = (is_up.clone(), cut.clone());
        async move {
            while let Ok((mut near, _)) = relay.accept().await {
                let cut = if cut.is_cancelled() && is_up.load(Ordering::SeqCst) {
                    CancellationToken::new()
                } else {
                    cut.clone()
                };
                tokio::spawn(cut.run_until_cancelled_owned(async move {
                    tokio::io::copy_bidirectional(&mut near, &mut TcpStream::connect(s3).await?).await
                }));
            }
        }
    });
    site.configure(&bucket.config().replace(&s3.to_string(), &relayed.to_string()));
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;

    is_up.store(false, Ordering::SeqCst);
    cut.cancel();
    assert_eq!(refusal_of(repo.post(CONTENT_ROUTE).body(encode(job("a")).0.encode())).await.0, 503);
    assert_eq!(server.count("blobs").await + server.count("texts").await, 0);
    is_up.store(true, Ordering::SeqCst);
    repo.upload(job("a")).await;
    assert_whole(&repo, "a").await;
    assert!(!server.log().contains(S3_SECRET));
}

/// Passes requests on to the bucket, but answers `POST /?delete` as a service without `DeleteObjects` does.
async fn without_bulk_delete(bucket: &TestBucket) -> SocketAddr {
    let (target, client) =
        (bucket.address(), reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap());
    let relay = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
        if method == Method::POST && uri.query().is_some_and(|query| query.starts_with("delete")) {
            return (StatusCode::NOT_IMPLEMENTED, HeaderMap::new(), Bytes::new());
        }
        let reply =
            client.request(method, format!("http://{target}{uri}")).headers(headers).body(body).send().await.unwrap();
        (reply.status(), reply.headers().clone(), reply.bytes().await.unwrap())
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(relay)).into_future());
    address
}

#[tokio::test]
#[ignore = "needs SeaweedFS"]
async fn a_service_without_bulk_delete_is_enough() {
    let bucket = TestBucket::new().await;
    let limited = without_bulk_delete(&bucket).await;
    let site = Site::configured(&bucket.config().replace(&bucket.address().to_string(), &limited.to_string())).await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    json_of(repo.post(CONTENT_ROUTE).body(encode(Job::of("a", &[1])).0.encode())).await;
    assert_eq!(bucket.objects(repo.id).await.len(), 2);
    site.collect_all(&server).await;
    assert_eq!(bucket.objects(repo.id).await, [""; 0]);
}
