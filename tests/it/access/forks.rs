//! Uploads with no token, from a fork's pull request.

use coverline_core::GitBlobId;
use coverline_core::upload::NamedBase;
use coverline_core::wire::{
    CONTENT_ROUTE, Inventory, JOB_ROUTE, MISSING_ROUTE, PULL_REQUEST_HEADER, REPOSITORY_HEADER,
};
use coverline_forge::Visibility;
use coverline_forge::testing::Setup;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Scene, allow_forks, built, coveralls_job, job_at};
use crate::support::{
    Checkout, Job, TestApp, TestRepo, assert_has, encode, eventually, gzip, json_of, lcov, refusal_of, sha,
};

/// Gives the receipt, or the refusal's status and message.
async fn send(repo: &TestRepo, pull: i64, job: Job) -> Result<Value, (u16, String)> {
    let post = |route| {
        repo.api.request(Method::POST, route).header(REPOSITORY_HEADER, &repo.slug).header(PULL_REQUEST_HEADER, pull)
    };
    let (content, job) = encode(job);
    post(CONTENT_ROUTE).body(content.encode()).send().await.unwrap();
    let reply = post(JOB_ROUTE).json(&job).send().await.unwrap();
    let (status, body) = (reply.status(), reply.json::<Value>().await.unwrap());
    if status.is_success() { Ok(body) } else { Err((status.as_u16(), body["message"].as_str().unwrap().to_owned())) }
}

async fn open_repo(app: &TestApp) -> TestRepo {
    let repo = app.repo("acme/shop").await;
    allow_forks(&repo).await;
    repo
}

#[tokio::test]
async fn only_a_public_repository_that_opts_in_takes_them() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let job = || Job::of("fork", &[1]).pull(7);
    let missing = TestRepo { slug: "github/acme/missing".to_owned(), ..repo.clone() };
    let refusal = send(&missing, 7, job()).await.unwrap_err();
    assert_eq!(refusal.0, 401);
    assert_eq!(send(&repo, 7, job()).await.unwrap_err(), refusal);

    allow_forks(&repo).await;
    send(&repo, 7, job()).await.unwrap();
    let route = format!("/api/v2/repos/{}", repo.id);
    json_of(app.admin(Method::PATCH, &route).json(&json!({"visibility": "private"}))).await;
    assert_eq!(send(&repo, 7, job()).await.unwrap_err(), refusal);
}

#[tokio::test]
async fn it_stays_in_its_pull_request_and_is_judged_by_the_targets_rules() {
    let app = TestApp::start().await;
    let repo = open_repo(&app).await;
    repo.configure(json!({"min_total": 50})).await;
    repo.upload(Job::of("c1", &[0, 0])).await;
    repo.upload(Job::of("c2", &[1, 0]).parents(&["c1"])).await;
    for elsewhere in [Job::of("fork", &[0, 0]), Job::of("fork", &[0, 0]).pull(8)] {
        assert_eq!(send(&repo, 7, elsewhere).await.unwrap_err().0, 403);
    }
    let job = Job::of("fork", &[0, 0]).pull(7).branch("main").parents(&["c2"]).with(|job| {
        job.commit.settings_file = Some("min_total = 0".to_owned());
        job.commit.base = Some(NamedBase::Commit(sha("c1")));
    });
    let build = built(&app, &send(&repo, 7, job).await.unwrap()).await;
    assert_has(&build, &json!({"verified": false, "verdict": "failed", "comparison": {"base": {"sha": sha("c2")}}}));
    assert!(build["warnings"].to_string().contains("without a token"), "{build}");
    assert_has(&repo.builds("branch=main").await[0], &json!({"commit": {"sha": sha("c2")}}));

    let asks_for_it = |job: &mut Job| job.commit.base = Some(NamedBase::Commit(sha("fork")));
    repo.upload(Job::of("c3", &[1, 1]).parents(&["fork"]).with(asks_for_it)).await;
    assert_ne!(repo.build("c3").await["comparison"]["base"]["id"], build["id"]);
}

#[tokio::test]
async fn it_never_replaces_or_joins_what_had_a_token() {
    let app = TestApp::start().await;
    let repo = open_repo(&app).await;
    let job = |hits| Job::of("head", hits).pull(7).flag("unit");
    let genuine = repo.upload(job(&[1, 0])).await;
    let retry = job(&[1, 1]).with(|job| job.facts.attempt = Some(2));
    assert_ne!(send(&repo, 7, retry).await.unwrap()["build_id"], genuine["build_id"]);
    assert_has(&built(&app, &genuine).await, &json!({"verified": true, "coverage": 50.0}));
    let shown: i64 = sqlx::query_scalar("select build_id from pull_requests").fetch_one(&app.database).await.unwrap();
    assert_eq!(shown, genuine["build_id"]);
}

#[tokio::test]
async fn its_text_is_neither_shown_for_another_build_nor_taken_as_stored() {
    let app = TestApp::start().await;
    let repo = open_repo(&app).await;
    let fork = Job::of("fork", &[1, 0]).pull(7);
    let (path, source) = (fork.files[0].path.clone(), json!(fork.files[0].source()));
    let offered = Inventory { blobs: Vec::new(), texts: vec![GitBlobId::of(&fork.files[0].text)] };
    let unverified = built(&app, &send(&repo, 7, fork).await.unwrap()).await;
    assert_eq!(repo.file(&unverified, &path).await["source"], source);

    let lacking = json_of(repo.post(MISSING_ROUTE).json(&offered)).await;
    assert_eq!(lacking["texts"], json!(offered.texts));
    repo.upload(Job::of("a", &[1, 0]).with(|job| job.sends_source = false)).await;
    assert_eq!(repo.file(&repo.build("a").await, &path).await["source"], Value::Null);
}

#[tokio::test]
async fn a_configured_forge_must_know_it_as_the_head_of_an_open_pull_request_from_a_fork() {
    for setup in [Setup::GitHub, Setup::GitLab] {
        let scene = Scene::new(setup).await;
        let (project, fork) =
            (scene.project(Visibility::Public).await, scene.forge.create_repo(Visibility::Public).await);
        let repo = &project.here;
        allow_forks(repo).await;
        let mut jobs = Vec::new();
        for branch in ["forked", "closed", "own"] {
            jobs.push(project.pull_request(branch).await);
        }
        let number = |number: i64| number.try_into().unwrap();
        for pull in [1, 2] {
            scene.forge.stand_in().move_to_fork(&project.there, number(pull), &fork);
        }
        project.there.close(number(2)).await;

        for (pull, job, words) in [
            (1, job_at(&project.root).pull(1), "neither the head"),
            (2, jobs[1].clone(), "no open pull request"),
            (3, jobs[2].clone(), "not from a fork"),
            (4, jobs[0].clone().pull(4), "no open pull request"),
        ] {
            let (_, message) = send(repo, pull, job).await.unwrap_err();
            assert!(message.contains(words), "{message}");
        }
        let build = built(&scene.app, &send(repo, 1, jobs[0].clone()).await.unwrap()).await;
        assert_has(&build, &json!({"verified": false, "pull_request": 1, "state": "complete"}));

        // On GitLab, the fork's pipeline has an OIDC token of its own.
        let token = scene.forge.stand_in().ci_token(&fork, &project.root, &scene.app.url, json!({}));
        let fields = json!({
            "repo_token": token.expose(), "repo_name": project.there.path, "service_pull_request": 1,
            "commit_sha": jobs[0].commit.sha,
        });
        assert_eq!(json_of(coveralls_job(&scene.app, fields)).await["build_id"], build["id"]);
    }
}

#[tokio::test]
async fn a_day_has_a_limit_that_uploads_with_a_token_do_not_share() {
    let app = TestApp::with_config("limits.fork_bytes_per_day = 200_000").await;
    let repo = open_repo(&app).await;
    // The count starts afresh at midnight, UTC, so the day's last minute is waited out.
    eventually(async || (chrono::Utc::now().timestamp() % 86_400 < 86_340).then_some(())).await;
    send(&repo, 7, Job::of("first", &[1]).pull(7)).await.unwrap();
    let (status, message) = send(&repo, 7, Job::of("second", &[1]).pull(7)).await.unwrap_err();
    assert!(status == 413 && message.contains("fork_bytes_per_day"), "{status}: {message}");
    repo.upload(Job::of("second", &[1]).pull(7)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_uploader_sends_shards_and_waits_with_no_token() {
    let app = TestApp::start().await;
    open_repo(&app).await;
    let work = Checkout::new().with("COVERLINE_SERVER", &app.url);
    work.write("lcov.info", &lcov("cart.py", &[1, 0]));
    work.coverline("upload lcov.info --repo acme/shop --pr 7 --parallel --json").json();
    let build = work.coverline("finish --repo acme/shop --pr 7 --wait --json").json();
    assert_has(&build, &json!({"verified": false, "pull_request": 7, "state": "complete", "coverage": 50.0}));
}

#[tokio::test]
async fn a_coveralls_client_needs_no_token_but_a_wrong_one_is_still_refused() {
    let app = TestApp::start().await;
    open_repo(&app).await;
    let job = |token: Option<&str>, remote: &str, run: &str| {
        let git = json!({"head": {"id": sha(run)}, "branch": "refs/pull/7/merge", "remotes": [{"url": remote}]});
        coveralls_job(&app, json!({"repo_token": token, "git": git, "service_number": run, "parallel": true}))
    };
    for (token, remote, run) in
        [(None, "git@example.com:acme/shop.git", "1"), (Some("ghs_demo"), "https://example.com/acme/shop", "2")]
    {
        let receipt = json_of(job(token, remote, run)).await;
        let call = json!({"repo_token": token, "repo_name": "acme/shop", "payload": {"build_num": run}});
        json_of(app.request(Method::POST, "/webhook").json(&call)).await;
        assert_has(&built(&app, &receipt).await, &json!({"verified": false, "pull_request": 7, "state": "complete"}));
    }
    let (_, message) = refusal_of(job(Some("mistyped"), "https://example.com/acme/shop", "3")).await;
    assert!(message.contains("No repository has this upload token"), "{message}");
}

#[tokio::test]
async fn a_report_with_no_token_may_not_expand_far() {
    let app = TestApp::start().await;
    let repo = open_repo(&app).await;
    let post = |route: &str| {
        app.request(Method::POST, route).header(REPOSITORY_HEADER, &repo.slug).header(PULL_REQUEST_HEADER, 7)
    };
    let raw = format!("/api/v2/uploads/raw?commit={}&pull_request=7", sha("fork"));
    let report = gzip(b"SF:a.py\nDA:1,1\nend_of_record\n");
    let padding = gzip(format!("TN:{}\n", "x".repeat(1 << 20)).as_bytes()).repeat(25);
    let (status, message) = refusal_of(post(&raw).body([padding, report.clone()].concat())).await;
    assert!(status == 413 && message.contains("no token"), "{message}");
    json_of(post(&raw).body(report)).await;
}

#[tokio::test]
async fn codecovs_uploader_needs_no_token_and_cannot_steer_an_upload_that_has_one() {
    let app = TestApp::start().await;
    let (repo, commit) = (open_repo(&app).await, sha("head"));
    let call =
        |route: &str, body| app.request(Method::POST, &format!("/upload/github/acme::::shop/{route}")).json(&body);
    let put = async |begun: Value| {
        let route = begun["raw_upload_location"].as_str().unwrap().strip_prefix(&app.url).unwrap();
        let payload = format!("a.py\n<<<<<< network\n# path=lcov.info\n{}<<<<<< EOF\n", lcov("a.py", &[1, 0]));
        built(&app, &json_of(app.request(Method::PUT, route).body(payload)).await).await
    };
    assert_eq!(refusal_of(call("commits", json!({"commitid": commit, "branch": "main"}))).await.0, 401);
    json_of(call("commits", json!({"commitid": commit, "branch": "topic"})).bearer_auth(&repo.token)).await;
    json_of(call("commits", json!({"commitid": commit, "branch": "fork:main", "pullid": "7"}))).await;
    json_of(call(&format!("commits/{commit}/reports"), json!({"code": "default"}))).await;

    let begin = || call(&format!("commits/{commit}/reports/default/uploads"), json!({}));
    assert_has(&put(json_of(begin()).await).await, &json!({"verified": false, "pull_request": 7, "coverage": 50.0}));
    let genuine = put(json_of(begin().bearer_auth(&repo.token)).await).await;
    assert_has(&genuine, &json!({"verified": true, "pull_request": null, "branch": "topic"}));
}
