//! The calls of Codecov's uploaders.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use coverline::Role;
use coverline::config::Config;
use coverline_store::testing;
use flate2::write::ZlibEncoder;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{Api, TestApp, TestRepo, count, json_of, refusal_of, sha};

const LCOV: &str = "SF:/ci/work/src/a.c\nDA:1,3\nDA:2,0\nDA:3,0\nend_of_record\n";

pub fn call(repo: &TestRepo, route: &str, body: Value) -> RequestBuilder {
    let request = repo.api.request(Method::POST, &format!("/upload/github/acme::::shop/{route}"));
    request.header("authorization", format!("token {}", repo.token)).json(&body)
}

pub fn payload(reports: &[(&str, &str)]) -> Value {
    let file = |&(name, report): &(&str, &str)| {
        let mut packed = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(report.as_bytes()).unwrap();
        json!({"filename": name, "format": "base64+compressed", "data": BASE64_STANDARD.encode(packed.finish().unwrap())})
    };
    json!({"network_files": ["src/a.c", "src/b.c", ""], "coverage_files": Value::from_iter(reports.iter().map(file))})
}

pub fn put(server: &Api, location: &str) -> RequestBuilder {
    server.request(Method::PUT, &location[location.find("/upload/").unwrap()..])
}

pub async fn location(request: RequestBuilder) -> String {
    json_of(request).await["raw_upload_location"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn an_upload_in_steps_can_go_to_any_server() {
    let database = testing::fresh_database().await;
    let first = TestApp::on(database.clone(), Config::default(), Role::All).await;
    let second = TestApp::on(database, Config::default(), Role::Web).await;
    let (repo, commit) = (first.repo("acme/shop").await, sha("a"));
    for (run, pull) in [("push", json!(null)), ("pull", json!("7"))] {
        let said = json!({"commitid": commit, "branch": "topic", "pullid": pull, "cli_args": {"build_code": run}});
        json_of(call(&repo, "commits", said)).await;
    }
    json_of(call(&repo, &format!("commits/{commit}/reports"), json!({"code": "default"}))).await;
    let job = json!({"flags": ["unit"], "name": null, "cli_args": {"build_code": "push"}});
    let location = location(call(&repo, &format!("commits/{commit}/reports/default/uploads"), job)).await;
    assert!(location.starts_with(&first.url) && repo.builds("").await.is_empty());

    json_of(put(&second, &location).json(&payload(&[("lcov.info", LCOV)]))).await;
    let expected = json!({"branch": "topic", "pull_request": null, "number": "push", "jobs": [{"flag": "unit"}]});
    let build = repo.expect("a", expected).await;
    assert_eq!(repo.file(&build, "src/a.c").await["lines"][0]["hits"], 3);
}

#[tokio::test]
async fn reports_are_merged_and_fixed_and_several_flags_make_one_job() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let said = json!({"commitid": sha("a"), "branch": "topic", "pullid": "7", "flags": ["unit,linux"]});
    let location = location(call(&repo, "upload-coverage", said)).await;
    let other = "SF:b.c\nDA:1,1\nDA:9,0\nend_of_record\n";
    let mut payload = payload(&[("lcov.info", LCOV), ("coverage.txt", "All is well."), ("src/lcov.info", other)]);
    payload["report_fixes"] =
        json!({"value": {"src/a.c": {"lines": [3], "eof": null}, "src/b.c": {"lines": [], "eof": 8}}});
    json_of(put(&app, &location).json(&payload)).await;
    let jobs = json!([{"flag": "linux", "flags": ["linux", "unit"]}]);
    let build = repo.expect("a", json!({"pull_request": 7, "files": 2, "lines": count(2, 3), "jobs": jobs})).await;
    assert!(build["warnings"].to_string().contains("coverage.txt was left out"), "{build}");
}

#[tokio::test]
async fn an_upload_counts_once_in_the_build_and_in_each_of_its_flags() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"expected_jobs": 2})).await;
    for (flags, state) in [("unit,linux,py311", "open"), ("unit", "complete")] {
        let said = json!({"commitid": sha("a"), "branch": "main", "flags": [flags]});
        let location = location(call(&repo, "upload-coverage", said)).await;
        json_of(put(&app, &location).json(&payload(&[("lcov.info", LCOV)]))).await;
        repo.expect("a", json!({"state": state})).await;
    }
    let build = repo.build("a").await;
    for (flag, hits) in [("", 6), ("&flag=unit", 6), ("&flag=linux", 3), ("&flag=py311", 3)] {
        let file = app.get(&format!("/api/v2/builds/{}/file?path=src/a.c{flag}", build["id"])).await;
        assert_eq!(file["lines"][0]["hits"], hits, "{flag}");
    }
}

#[tokio::test]
async fn the_legacy_upload_is_text() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let route = format!("/upload/v4?commit={}&branch=main&build=5&pr=&flags=unit", sha("a"));
    let reply = app.request(Method::POST, &route).header("x-upload-token", &repo.token).send().await.unwrap();
    let reply = reply.text().await.unwrap();
    let [_, location] = reply.split('\n').collect::<Vec<_>>()[..] else { panic!("{reply}") };
    let body = format!(
        "OS=linux\n<<<<<< ENV\nsrc/a.c\n<<<<<< network\n# path=notes\nNone.\n<<<<<< EOF\n# path=lcov.info\n{LCOV}\n"
    );
    assert!(refusal_of(put(&app, location).body(body.clone())).await.1.contains("cut short"));
    json_of(put(&app, location).body(body + "<<<<<< EOF\n")).await;
    let build = repo.expect("a", json!({"number": "5", "lines": count(1, 3), "jobs": [{"flag": "unit"}]})).await;
    assert_eq!(repo.file(&build, "src/a.c").await["path"], "src/a.c");
}

#[tokio::test]
async fn a_bad_token_address_or_report_is_refused() {
    let app = TestApp::with_config("limits.expanded_bytes = 100_000").await;
    let mut repo = app.repo("acme/shop").await;
    let begin = |repo: &TestRepo, commit| call(repo, "upload-coverage", json!({"commitid": sha(commit)}));
    let (one, two) = (location(begin(&repo, "a")).await, location(begin(&repo, "b")).await);
    let forged = format!("{}.{}", one.rsplit_once('.').unwrap().0, two.rsplit_once('.').unwrap().1);
    let long = LCOV.repeat(1000);
    repo.token = "wrong".to_owned();
    let refused = [
        (begin(&repo, "a"), 401, "upload token"),
        (put(&app, &forged).json(&payload(&[("lcov.info", LCOV)])), 403, "not given out"),
        (put(&app, &one).json(&payload(&[])), 422, "holds no report"),
        (put(&app, &one).json(&payload(&[("lcov.info", LCOV), ("cut.info", &LCOV[..27])])), 422, "cut.info"),
        (put(&app, &one).json(&payload(&[("one.info", &long), ("two.info", &long)])), 413, "limits.expanded_bytes"),
    ];
    for (request, status, words) in refused {
        let refusal = refusal_of(request).await;
        assert!(refusal.0 == status && refusal.1.contains(words), "{words}: {refusal:?}");
    }
    assert!(repo.builds("").await.is_empty());
}

#[tokio::test]
async fn completing_ends_the_wait_for_a_flag_and_an_empty_upload_passes() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, flags) in [("a", "unit,e2e"), ("b", "unit")] {
        let said = json!({"commitid": sha(commit), "branch": "main", "flags": [flags]});
        let location = location(call(&repo, "upload-coverage", said)).await;
        json_of(put(&app, &location).json(&payload(&[("lcov.info", LCOV)]))).await;
    }
    repo.expect("b", json!({"state": "open", "awaited_flags": ["e2e"]})).await;
    json_of(call(&repo, &format!("commits/{}/upload-complete", sha("b")), json!({})).body("")).await;
    repo.expect("b", json!({"awaited_flags": []})).await;

    json_of(call(&repo, "commits", json!({"commitid": sha("c"), "branch": "docs", "pullid": "7"}))).await;
    let reply =
        json_of(call(&repo, &format!("commits/{}/empty-upload", sha("c")), json!({"should_force": true}))).await;
    assert!(reply["result"].is_string());
    repo.expect("c", json!({"verdict": "passed", "coverage": null, "pull_request": 7})).await;
}

#[tokio::test]
async fn a_leg_that_is_run_again_under_the_default_name_evicts_no_other() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let leg = async |name: &str, hits: [u8; 2]| {
        let run = json!({"build_code": "41"});
        let said = json!({"commitid": sha(name), "branch": "main", "name": name, "job_code": "CI", "cli_args": run});
        let report = format!("SF:src/a.c\nDA:1,{}\nDA:2,{}\nend_of_record\n", hits[0], hits[1]);
        let location = location(call(&repo, "upload-coverage", said)).await;
        json_of(put(&app, &location).json(&payload(&[("lcov.info", &report)]))).await;
    };
    for (name, covered) in [("CI - test", 2), ("41", 2), ("chosen", 1)] {
        // The other leg failed before it could upload.
        leg(name, [1, 0]).await;
        let complete = format!("commits/{}/upload-complete", sha(name));
        json_of(call(&repo, &complete, json!({})).body("")).await;
        leg(name, [0, 1]).await;
        assert_eq!(repo.build(name).await["lines"], count(covered, 2), "{name}");
    }
}

#[tokio::test]
async fn a_picked_base_holds_for_the_present_build_and_for_later_ones() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let upload = async |commit, pull: Option<&str>| {
        let said = json!({"commitid": sha(commit), "branch": pull.map_or("main", |_| "topic"), "pullid": pull});
        let location = location(call(&repo, "upload-coverage", said)).await;
        json_of(put(&app, &location).json(&payload(&[("lcov.info", LCOV)]))).await;
        app.drain().await;
    };
    for (commit, pull) in [("old", None), ("new", None), ("first", Some("7"))] {
        upload(commit, pull).await;
    }
    let pick = |base: &str| {
        let form = [("cli_args", "version"), ("cli_args", "command"), ("user_provided_base_sha", base)];
        app.request(Method::PUT, "/api/v1/github/acme/shop/pulls/7").form(&form)
    };
    assert_eq!(refusal_of(pick(sha("old").as_str())).await.0, 401);
    assert_eq!(refusal_of(pick("main").bearer_auth(&repo.token)).await.0, 422);
    json_of(pick(sha("old").as_str()).header("authorization", format!("token {}", repo.token))).await;
    let picked = json!({"comparison": {"base": {"sha": sha("old"), "reason": "explicit"}}});
    repo.expect("first", picked.clone()).await;
    upload("second", Some("7")).await;
    repo.expect("second", picked).await;
}
