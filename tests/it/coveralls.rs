//! What Coveralls clients send, and the replies that they need.

use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{TestApp, TestRepo, assert_has, count, gzip, json_of, refusal_of, sha};

const SOURCE: &str = "a = 1 + 1 # 100% & more\nb = 'é'\n\n";

/// One file with one of two lines covered. `fields` are added, or replace the usual ones.
pub fn job(repo: &TestRepo, commit: &str, fields: Value) -> Value {
    let mut job = json!({
        "repo_token": repo.token,
        "git": {"head": {"id": sha(commit), "message": "Add a"}, "branch": "main"},
        "source_files": [{"name": "a.py", "source": SOURCE, "coverage": [2, 0, null]}],
    });
    job.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    job
}

pub fn post_bytes(repo: &TestRepo, job: Vec<u8>) -> RequestBuilder {
    let form = Form::new().part("json_file", Part::bytes(job).file_name("json_file"));
    repo.api.request(Method::POST, "/api/v1/jobs").multipart(form)
}

pub fn post(repo: &TestRepo, job: &Value) -> RequestBuilder {
    post_bytes(repo, job.to_string().into_bytes())
}

#[tokio::test]
async fn a_job_is_taken_in_every_envelope() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let text = |commit| job(&repo, commit, json!({})).to_string();
    let to = |route| app.request(Method::POST, route);
    let envelopes = [
        ("file", post_bytes(&repo, text("file").into())),
        ("gzip", post_bytes(&repo, gzip(text("gzip").as_bytes()))),
        ("bom", post_bytes(&repo, format!("\u{FEFF}{}", text("bom")).into())),
        ("field", to("//api/v1/jobs").multipart(Form::new().text("other", "1").text("json", text("field")))),
        ("form", to("/api/v1/jobs").form(&[("other", "1"), ("json", &text("form"))])),
        ("bare", to("/api/v1/jobs").body(text("bare"))),
    ];
    for (commit, request) in envelopes {
        let reply = request.send().await.unwrap();
        assert_eq!(reply.status(), 200, "{commit}");
        assert_eq!(reply.headers()["content-type"], "application/json; charset=utf-8");
        let reply: Value = reply.json().await.unwrap();
        let build = repo.expect(commit, json!({"lines": count(1, 2), "branch": "main"})).await;
        assert_eq!(reply["url"], format!("{}/builds/{}", app.url, build["id"]));
        assert!(reply["message"].is_string() && reply.get("error").is_none());
        assert_eq!(repo.file(&build, "a.py").await["source"], SOURCE);
    }
}

#[tokio::test]
async fn a_large_job_with_its_token_last_is_taken_whole() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let file =
        |n| json!({"name": format!("f{n}.py"), "source": format!("step({n})\n").repeat(1000), "coverage": [1, 0]});
    let files: Value = (0..300).map(file).collect();
    for (commit, pack) in [("plain", <[u8]>::to_vec as fn(&[u8]) -> Vec<u8>), ("packed", gzip)] {
        let job = format!(r#"{{"source_files":{files},"commit_sha":"{}","repo_token":"{}"}}"#, sha(commit), repo.token);
        json_of(post_bytes(&repo, pack(job.as_bytes()))).await;
        repo.expect(commit, json!({"files": 300, "lines": count(300, 600)})).await;
    }
}

#[tokio::test]
async fn each_mistake_has_its_own_message_and_stores_nothing() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let with = |fields| post(&repo, &job(&repo, "a", fields));
    let good = job(&repo, "a", json!({})).to_string();
    let far = json!([{"name": "a.py", "source": "a", "coverage": [1]}, {"name": "b.py", "coverage": [1], "branches": [4_000_000_000_u64, 0, 0, 1]}]);
    let mistakes = [
        (with(json!({"repo_token": "wrong"})), 422, "No repository has this upload token"),
        (with(json!({"repo_token": null})), 422, "COVERALLS_REPO_TOKEN"),
        (with(json!({"source_files": []})), 422, "no file with a coverable line"),
        (with(json!({"source_files": [{"name": "a.py", "coverage": [null]}]})), 422, "no file with a coverable line"),
        (post_bytes(&repo, good[..good.len() - 9].into()), 422, "cut short"),
        (post_bytes(&repo, good.replace("[2,0,", "[2,,").into()), 422, "line 1, column"),
        (post_bytes(&repo, b"SF:a.py\n".into()), 422, "not a JSON object"),
        (app.request(Method::POST, "/api/v1/jobs").form(&[("job", "1")]), 422, "json_file"),
        (with(json!({"source_files": far})), 413, "limits.line_number"),
    ];
    for (request, status, words) in mistakes {
        let refusal = refusal_of(request).await;
        assert!(refusal.0 == status && refusal.1.contains(words), "{words}: {refusal:?}");
    }
    let rows = "select (select count(*) from builds) + (select count(*) from blobs) + (select count(*) from texts)";
    assert_eq!(sqlx::query_scalar::<_, i64>(rows).fetch_one(&app.database).await.unwrap(), 0);
}

#[tokio::test]
async fn clients_oddities_are_understood() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let cases = [
        (json!({"service_number": 17, "service_job_id": "3"}), json!({"number": "17"})),
        (json!({"service_number": "", "service_job_id": 3}), json!({"number": "3"})),
        (json!({"service_job_id": repo.token}), json!({"number": null})),
        (json!({"service_pull_request": "false", "parallel": "false"}), json!({"pull_request": null})),
        (json!({"service_pull_request": "7"}), json!({"pull_request": 7})),
        (json!({"service_branch": "refs/pull/8/merge", "service_pull_request": "x"}), json!({"pull_request": 8})),
        (json!({"service_branch": "9/merge"}), json!({"pull_request": 9})),
        (json!({"service_branch": "refs/heads/topic\n"}), json!({"branch": "topic"})),
        (json!({"service_branch": "refs/tags/v1"}), json!({"branch": null})),
        (json!({"parallel": "1"}), json!({"state": "open"})),
    ];
    for (index, (fields, expected)) in cases.into_iter().enumerate() {
        let commit = index.to_string();
        json_of(post(&repo, &job(&repo, &commit, fields))).await;
        repo.expect(&commit, expected).await;
    }
}

#[tokio::test]
async fn a_test_merge_is_compared_with_the_base_in_its_subject_and_a_digest_finds_its_text() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let sent = json!([{"name": "a.py", "source": "a", "coverage": [0]}]);
    json_of(post(&repo, &job(&repo, "base", json!({"source_files": sent})))).await;
    let head = json!({"id": sha("merge"), "message": format!("Merge {} into {}", sha("head"), sha("base"))});
    let named = json!([{"name": "a.py", "source_digest": "0CC175B9C0F1B6A831C399E269772661", "coverage": [1]}]);
    let fields = json!({"git": {"head": head}, "service_pull_request": 7, "source_files": named});
    json_of(post(&repo, &job(&repo, "merge", fields))).await;
    let comparison = json!({"base": {"sha": sha("base"), "reason": "parent"}, "changes": {"gained": 1}});
    let build = repo.expect("merge", json!({"commit": {"head_sha": sha("head")}, "comparison": comparison})).await;
    assert_eq!(repo.file(&build, "a.py").await["source"], "a");
}

#[tokio::test]
async fn a_run_is_finished_in_every_encoding() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let (token, hook) = (repo.token.as_str(), || app.request(Method::POST, "/webhook"));
    let in_query = || hook().query(&[("repo_token", token)]);
    let calls = [
        hook().json(&json!({"repo_token": token, "payload": {"build_num": 0, "status": "done"}})),
        hook().form(&[("repo_token", token), ("payload[build_num]", "1"), ("payload[status]", "done")]),
        in_query().form(&[("payload[build_num]", "2")]),
        in_query().body(r#"{"payload": {"build_num": "3"}}"#),
        in_query().form(&[("payload", r#"{"build_num": 4}"#)]),
        in_query().multipart(Form::new().text("payload[build_num]", "5")),
        hook().json(&json!({"repo_token": token, "payload": {"build_num": null}, "git": {"head": {"id": sha("6")}}})),
    ];
    for run in 0..=calls.len() {
        json_of(post(&repo, &job(&repo, &run.to_string(), json!({"service_number": run, "parallel": true})))).await;
    }
    for (run, call) in calls.into_iter().enumerate() {
        repo.expect(&run.to_string(), json!({"state": "open"})).await;
        let reply = json_of(call).await;
        assert!(reply["done"] == true && reply.get("error").is_none(), "{reply}");
        repo.expect(&run.to_string(), json!({})).await;
    }

    let reply = in_query().form(&[("payload[build_num]", "99")]).send().await.unwrap();
    assert_eq!(reply.status(), 422);
    let reply: Value = reply.json().await.unwrap();
    assert!(reply["error"].as_str().unwrap().contains("The open runs are: 7"), "{reply}");
    json_of(in_query()).await;
    repo.expect("7", json!({})).await;
}

#[tokio::test]
async fn a_finish_call_with_another_number_finds_its_run_by_commit() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let detached =
        json!({"service_number": 1, "parallel": true, "git": {"head": {"id": sha("a")}, "branch": "(no branch)"}});
    json_of(post(&repo, &job(&repo, "a", detached))).await;
    let finish = |commit| {
        let call = json!({"repo_token": repo.token, "payload": {"build_num": 99}, "commit_sha": sha(commit)});
        app.request(Method::POST, "/webhook").json(&call)
    };
    let unknown = finish("b").send().await.unwrap().text().await.unwrap();
    assert!(unknown.contains("No job has been uploaded for run 99"), "{unknown}");
    repo.expect("a", json!({"state": "open"})).await;

    json_of(finish("a")).await;
    repo.expect("a", json!({"branch": null})).await;
}

#[tokio::test]
async fn the_webhook_carries_flags_and_a_build_can_be_computed_again() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, flag) in [("a", "unit"), ("a", "e2e"), ("b", "unit")] {
        let fields = json!({"service_number": commit, "flag_name": flag, "parallel": commit == "b"});
        json_of(post(&repo, &job(&repo, commit, fields))).await;
    }
    let query = [("repo_token", repo.token.as_str()), ("carryforward", "e2e,docs")];
    json_of(app.request(Method::POST, "/webhook").query(&query).form(&[("payload[build_num]", "b")])).await;
    let jobs = json!([{"flag": "unit"}, {"flag": "e2e", "carried_from": repo.build("a").await["id"]}]);
    let build = repo.expect("b", json!({"jobs": jobs})).await;

    let rerun = |method, run| app.request(method, "/rerun_build").query(&[query[0], ("build_num", run)]);
    for method in [Method::GET, Method::POST] {
        let url = format!("{}/builds/{}", app.url, build["id"]);
        assert_has(&json_of(rerun(method, "b")).await, &json!({"done": true, "url": url}));
    }
    assert_eq!(rerun(Method::GET, "c").send().await.unwrap().status(), 422);
    repo.expect("b", json!({"jobs": jobs})).await;
}

#[tokio::test]
async fn a_client_that_numbers_the_run_differently_can_finish_it() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, run, id) in [("a", 1, 901), ("b", 2, 902), ("c", 3, 903), ("c", 4, 904)] {
        let fields = json!({"service_number": run, "service_job_id": id, "parallel": true});
        json_of(post(&repo, &job(&repo, commit, fields))).await;
    }
    let finish = |number: u32, commit: Option<&str>| {
        let call = json!({"repo_token": repo.token, "commit_sha": commit.map(sha), "payload": {"build_num": number}});
        app.request(Method::POST, "/webhook").json(&call)
    };
    json_of(finish(901, None)).await;
    repo.expect("a", json!({"number": "1"})).await;
    repo.expect("b", json!({"state": "open"})).await;
    json_of(finish(77, Some("b"))).await;
    repo.expect("b", json!({"number": "2"})).await;
    assert_eq!(finish(77, Some("c")).send().await.unwrap().status(), 422, "it could mean either run");
}

#[tokio::test]
async fn two_conditions_on_a_line_keep_their_branches_and_a_digest_is_only_a_hint() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let branches = [[1, 0, 1, 3], [1, 0, 2, 0], [1, 0, 1, 0], [1, 0, 2, 0]].concat();
    let files = json!([{"name": "a.rb", "coverage": [3], "branches": branches, "source_digest": false}]);
    json_of(post(&repo, &job(&repo, "a", json!({"source_files": files})))).await;
    repo.expect("a", json!({"branches": count(1, 4)})).await;
}

#[tokio::test]
async fn what_is_no_branch_has_no_builds_and_an_unknown_badge() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    json_of(post(&repo, &job(&repo, "base", json!({})))).await;
    for name in ["HEAD", "refs/tags/v1", "(no branch)"] {
        json_of(post(&repo, &job(&repo, name, json!({"git": {"head": {"id": sha(name)}, "branch": name}})))).await;
        repo.expect(name, json!({"branch": null})).await;
        assert!(repo.builds(&format!("branch={name}")).await.is_empty());
        let badge = app.request(Method::GET, &format!("/repos/{}/badge.svg?branch={name}", repo.slug));
        assert!(badge.send().await.unwrap().error_for_status().unwrap().text().await.unwrap().contains("unknown"));
    }
}
