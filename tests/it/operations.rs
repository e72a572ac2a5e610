//! What an operator sees: metrics, the log, the administrator's pages, and mistakes in the configuration.

use std::fs;

use coverline::Role;
use coverline::config::Config;
use coverline_store::testing::fresh_database;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{ADMIN_TOKEN, Job, Site, TestApp, assert_has, count, eventually, json_of, output_of};

async fn text_of(request: RequestBuilder) -> String {
    request.send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
}

#[tokio::test]
async fn metrics_count_the_work_and_need_a_token() {
    let site = Site::external(fresh_database().await);
    fs::write(site.path("config.toml"), "[metrics]\ntoken = 'only-for-scraping'").unwrap();
    let web = site.start(site.command("serve --role web --config config.toml")).await;
    let repo = web.repo("acme/shop").await;
    for commit in ["a", "a", "b"] {
        repo.upload(Job::of(commit, &[1, 0]).parents(&[])).await;
    }
    let scrape = |token| web.request(Method::GET, "/metrics").bearer_auth(token);
    let metrics = text_of(scrape("only-for-scraping")).await;
    for line in ["uploads_total{kind=\"new\"} 2", "uploads_total{kind=\"repeat\"} 1", "queue_depth 2", "database_up 1"]
    {
        assert!(metrics.contains(&format!("\ncoverline_{line}\n")), "{line} in {metrics}");
    }
    for (refused, status) in
        [(scrape(&repo.token), 404), (scrape("wrong"), 401), (web.request(Method::GET, "/metrics"), 404)]
    {
        assert_eq!(refused.send().await.unwrap().status(), status);
    }
    let elsewhere = web.request(Method::GET, "/api/v2/admin/queue").bearer_auth("only-for-scraping");
    assert_eq!(elsewhere.send().await.unwrap().status(), 401);

    let worker = site.start(site.command("serve --role worker")).await;
    web.drain().await;
    let metrics = text_of(worker.admin(Method::GET, "/metrics")).await;
    for line in ["compute_seconds_count 2", "queue_depth 0", "queue_oldest_seconds 0"] {
        assert!(metrics.contains(&format!("\ncoverline_{line}\n")), "{line} in {metrics}");
    }
}

#[tokio::test]
async fn the_json_log_names_each_request_and_holds_no_token() {
    let site = Site::external(fresh_database().await);
    let mut serve = site.command("serve --log-format json");
    serve.env("COVERLINE_LOG", "debug");
    let server = site.start(serve).await;
    let repo = server.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0])).await;
    let token = &repo.token;
    for route in [format!("/webhook?repo_token={token}"), format!("/api/{token}/jobs"), format!("/x&token={token}")] {
        server.request(Method::POST, &route).send().await.unwrap();
    }
    let proxied = server.request(Method::GET, "/api/v2/builds/404?wait=1").header("x-forwarded-for", "198.51.100.7");
    let reply = proxied.header("x-request-id", "from-the-proxy").send().await.unwrap();
    assert_eq!(reply.headers()["x-request-id"], "from-the-proxy");
    let reply = server.request(Method::GET, "/healthz").header("x-request-id", "not plain").send().await.unwrap();

    let log = server.log();
    assert!(!log.contains(token) && !log.contains(ADMIN_TOKEN), "{log}");
    let whole_lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let lines: Vec<Value> = whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let answer_to =
        |id: &str| lines.iter().find(|line| line["span"]["id"] == id && line["message"] == "answered").unwrap();
    let expected = json!({"client": "198.51.100.7", "method": "GET", "path": "/api/v2/builds/404", "status": 404});
    assert_has(answer_to("from-the-proxy"), &expected);
    assert_has(answer_to(reply.headers()["x-request-id"].to_str().unwrap()), &json!({"path": "/healthz"}));
}

#[tokio::test]
async fn a_mistake_in_the_configuration_is_named_before_anything_is_created() {
    let site = Site::managed();
    for (config, complaint) in [
        ("[limts]", "line 1: unknown field `limts`"),
        ("[limits]\nbody_byts = 1", "line 2: unknown field `body_byts`"),
        ("[metrics]\ntokn = 'a-secret'", "unknown field `tokn`"),
        ("[forges.work]\nkind = 'gitea'\ntokn = 'a-secret'", "unknown field `tokn`"),
        ("[http]\ntrusted_proxies = ['proxy']", "`proxy` is neither an IP address nor a network"),
    ] {
        fs::write(site.path("config.toml"), config).unwrap();
        let printed = output_of(site.command("serve --config config.toml"), 2).await;
        assert!(printed.contains(complaint) && !printed.contains("a-secret"), "{printed}");
    }
    assert!(output_of(site.command("serve --public-url localhost:8080"), 2).await.contains("write it in full"));
    assert!(!site.data_dir().exists());
}

#[tokio::test]
async fn work_that_always_panics_fails_visibly_blocks_nothing_and_can_be_retried() {
    let database = fresh_database().await;
    let app = TestApp::on(database.clone(), Config::default(), Role::Web).await;
    let repo = app.repo("acme/shop").await;
    // More of them than there are workers.
    let poisoned = std::thread::available_parallelism().unwrap().get() + 3;
    for commit in 0..poisoned {
        repo.upload(Job::of(&commit.to_string(), &[1, 0]).parents(&[])).await;
    }
    // Adding the timeout to the last representable minute overflows. No upload could store such a time.
    sqlx::query("update runs set started_at = '262142-12-31 23:59Z'").execute(&app.database).await.unwrap();
    repo.upload(Job::of("sound", &[1, 1]).parents(&[])).await;
    let _worker = TestApp::on(database, Config::default(), Role::Worker).await;

    eventually(async || (app.get("/api/v2/admin/queue").await["entries"] == json!([])).then_some(())).await;
    repo.expect("sound", json!({"lines": count(2, 2)})).await;
    repo.expect("0", json!({"state": "failed", "verdict": "error"})).await;
    let failed = app.get("/api/v2/admin/failed-builds").await;
    assert_eq!(failed["failures"].as_array().unwrap().len(), poisoned);
    assert!(failed["failures"][0]["error"].as_str().unwrap().contains("panicked"), "{failed}");
    assert!(text_of(app.admin(Method::GET, "/-/admin")).await.contains("panicked"));

    sqlx::query("update runs set started_at = now()").execute(&app.database).await.unwrap();
    json_of(app.admin(Method::POST, "/api/v2/admin/failed-builds/retry")).await;
    repo.expect("0", json!({"lines": count(1, 2)})).await;
    assert_eq!(app.get("/api/v2/admin/failed-builds").await, json!({"failures": []}));
}

#[tokio::test]
async fn the_administrator_sees_the_queue_and_storage_and_ends_a_pause() {
    let database = fresh_database().await;
    let app = TestApp::on(database.clone(), Config::default(), Role::Web).await;
    let repo = app.repo("acme/shop").await;
    app.repo("acme/empty").await;
    repo.upload(Job::of("a", &[1, 0])).await;
    let paused = "update queue set run_at = now() + '1 hour', attempts = 2, last_error = '<b>no luck</b>'";
    sqlx::query(paused).execute(&app.database).await.unwrap();

    let entry = json!({"repo": "github/acme/shop", "task": "compute", "attempts": 2, "last_error": "<b>no luck</b>"});
    assert_has(&app.get("/api/v2/admin/queue").await, &json!({"depth": 0, "retrying": 1, "entries": [entry]}));
    let page = text_of(app.admin(Method::GET, "/-/admin")).await;
    assert!(page.contains("no luck") && !page.contains("<b>"), "{page}");
    for (method, route) in [(Method::GET, "/-/admin"), (Method::POST, "/-/admin/queue/retry")] {
        assert_eq!(app.request(method, route).bearer_auth(&repo.token).send().await.unwrap().status(), 404);
    }

    let _worker = TestApp::on(database, Config::default(), Role::Worker).await;
    assert_eq!(app.admin(Method::POST, "/-/admin/queue/retry").send().await.unwrap().status(), 303);
    repo.expect("a", json!({"lines": count(1, 2)})).await;
    let storage = app.get("/api/v2/admin/storage").await;
    let empty = json!({"repo": "github/acme/empty", "builds": 0, "coverage_bytes": 0, "source_bytes": 0});
    assert_has(&storage["repos"], &json!([{"repo": "github/acme/shop", "builds": 1}, empty]));
    let bytes = |value: &Value| value.as_u64().unwrap();
    assert!((1..bytes(&storage["database_bytes"])).contains(&bytes(&storage["repos"][0]["source_bytes"])));
    assert!(text_of(app.admin(Method::GET, "/-/admin/storage")).await.contains("github/acme/empty"));
}
