//! `backup`, `restore`, `verify` and `reset-admin-token`, run as an operator runs them.

use std::fs;

use coverline_store::testing::fresh_database;
use reqwest::Method;
use serde_json::json;

use crate::support::{Job, ServerProcess, Site, count, eventually, output_of};

#[tokio::test]
async fn a_running_servers_backup_moves_to_an_external_database_and_back() {
    let first = Site::managed();
    let server = first.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0])).await;
    repo.upload(Job::of("b", &[1, 1, 0]).parents(&["a"])).await;
    let before = repo.expect("b", json!({"comparison": {"patch": count(0, 1)}})).await;
    let source = repo.file(&before, "a.py").await;
    output_of(first.command("backup saved"), 0).await;
    assert!(output_of(first.command("restore saved"), 2).await.contains("not empty"));
    drop(server);

    let second = Site::external(fresh_database().await);
    fs::copy(first.path("saved"), second.path("saved")).unwrap();
    output_of(second.command("restore saved"), 0).await;
    let server = second.serve().await;
    server.adopt(&repo).upload(Job::of("c", &[1, 1, 1]).parents(&["b"])).await;
    output_of(second.command("backup saved"), 0).await;

    let third = Site::managed();
    fs::copy(second.path("saved"), third.path("saved")).unwrap();
    output_of(third.command("restore saved"), 0).await;
    assert!(output_of(third.command("verify"), 0).await.contains("all are sound"));
    let server = third.serve().await;
    let repo = server.adopt(&repo);
    let after = repo.expect("b", json!({"id": before["id"], "lines": count(2, 3), "jobs": [{"id": 2}]})).await;
    assert_eq!(repo.file(&after, "a.py").await, source);
    repo.expect("c", json!({"comparison": {"base": {"id": before["id"]}, "changes": {"gained": 1}}})).await;
}

#[tokio::test]
async fn a_mistaken_command_creates_nothing() {
    let site = Site::managed();
    for command in ["backup saved", "verify", "reset-admin-token"] {
        assert!(output_of(site.command(command), 2).await.contains("holds no Coverline data"));
    }
    fs::write(site.path("notes"), "not a backup").unwrap();
    assert!(output_of(site.command("restore notes"), 2).await.contains("not a Coverline backup"));
    assert!(!site.data_dir().exists() && !site.path("saved").exists());

    let unused = Site::external(fresh_database().await);
    assert!(output_of(unused.command("verify"), 2).await.contains("holds no Coverline data"));
}

#[tokio::test]
async fn verify_names_what_is_damaged_and_what_is_missing() {
    let site = Site::external(fresh_database().await);
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0])).await;
    repo.upload(Job::of("b", &[1, 0, 1]).with(|job| job.sends_source = false)).await;
    server.drain().await;
    output_of(site.command("verify"), 0).await;

    for (harm, fault) in [
        ("update texts set data = 'rot' returning encode(git_id, 'hex')", "is damaged"),
        (
            "update blobs set data = (select data from blobs, jobs where address = report and id = 2)
             where address = (select report from jobs where id = 1) returning encode(address, 'hex')",
            "is damaged",
        ),
        (
            "delete from blobs where address = (select refs[1] from blobs, jobs where address = report and id = 2)
             returning encode(address, 'hex')",
            "is missing",
        ),
        (
            "delete from blobs where address = (select report from jobs where id = 2) returning encode(address, 'hex')",
            "is missing",
        ),
    ] {
        let name: String = sqlx::query_scalar(harm).fetch_one(&server.database).await.unwrap();
        let printed = output_of(site.command("verify"), 1).await;
        assert!(printed.starts_with("github/acme/shop: the "), "{printed}");
        assert!(printed.contains(&format!("{name} {fault}")), "{printed}");
    }
}

#[tokio::test]
async fn a_lost_administrators_token_is_replaced() {
    let site = Site::external(fresh_database().await);
    let start = async || {
        let mut serve = site.command("serve");
        serve.env_remove("COVERLINE_ADMIN_TOKEN").env("COVERLINE_DATA_DIR", site.data_dir());
        site.start(serve).await
    };
    let token_in = |text: &str| text.split_whitespace().find(|word| word.starts_with("cvl_admin_")).map(str::to_owned);
    let works = async |server: &ServerProcess, token: &str| {
        server
            .request(Method::GET, "/api/v2/admin/queue")
            .bearer_auth(token)
            .send()
            .await
            .unwrap()
            .status()
            .is_success()
    };
    let server = start().await;
    // The output is no terminal here, so it could be a journal.
    let file = site.data_dir().join("admin-token");
    eventually(async || server.stdout().contains(file.to_str().unwrap()).then_some(())).await;
    assert_eq!(token_in(&(server.stdout() + &server.log())), None);
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    let lost = token_in(&std::fs::read_to_string(&file).unwrap()).unwrap();
    assert!(works(&server, &lost).await);
    let mut reset = site.command("reset-admin-token");
    reset.env("COVERLINE_DATA_DIR", site.data_dir());
    let new = token_in(&output_of(reset, 0).await).unwrap();
    assert!(!file.exists());
    drop(server);

    let server = start().await;
    assert_eq!(token_in(&server.stdout()), None);
    assert!(works(&server, &new).await && !works(&server, &lost).await);
}
