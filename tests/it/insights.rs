//! What the API tells of many builds at once: lists, the trend, hot spots, flaky lines and a file's history.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Job, TestApp, TestRepo, assert_has, count, file, json_of, numbered, sha, visible};

async fn read(repo: &TestRepo, route: &str) -> Value {
    repo.api.drain().await;
    repo.api.get(&format!("/api/v2/repos/{}/{route}", repo.id)).await
}

fn column(items: &Value, key: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[tokio::test]
async fn repositories_are_listed_searched_and_paged_as_far_as_the_caller_may_see() {
    let app = TestApp::start().await;
    for number in 10..42 {
        app.repo(&format!("acme/app{number}")).await;
    }
    let hidden = app.repo_with(json!({"forge": "github", "path": "acme/App_hidden", "visibility": "private"})).await;
    hidden.upload(Job::of("a", &[1, 0])).await;
    hidden.upload(Job::of("b", &[1, 1]).parents(&["a"])).await;
    app.drain().await;
    let as_stranger = async |query: &str| json_of(app.request(Method::GET, &format!("/api/v2/repos?{query}"))).await;

    let first = as_stranger("").await;
    assert_eq!(first["repos"].as_array().unwrap().len(), 30);
    let second = as_stranger(&format!("after={}", first["next"].as_str().unwrap())).await;
    assert_has(&second, &json!({"repos": [{"path": "acme/app40"}, {"path": "acme/app41"}], "next": null}));
    assert_eq!(as_stranger("q=hidden").await["repos"], json!([]));
    let found = json!([{"recent_coverage": [50.0, 100.0], "latest_build": {"coverage": 100.0}}]);
    assert_has(&app.get("/api/v2/repos?q=app_").await["repos"], &found);
}

#[tokio::test]
async fn branches_and_pull_requests_show_their_newest_builds() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"min_total": 50})).await;
    repo.upload(Job::of("a", &[1, 0])).await;
    repo.upload(Job::of("r", &[1, 1]).branch("release/1.x")).await;
    repo.upload(Job::of("w", &[1, 1]).branch("wip").parallel()).await;
    repo.upload(Job::of("p1", &[1, 1]).pull(7)).await;
    repo.upload(Job::of("p2", &[0, 0]).pull(7)).await;
    repo.upload(Job::of("q", &[1, 1]).pull(8)).await;
    sqlx::query("update pull_requests set closed_at = now() where number = 8").execute(&app.database).await.unwrap();

    let branches = read(&repo, "branches").await;
    assert_eq!(column(&branches["branches"], "name"), json!(["release/1.x", "main", "wip"]));
    let rest = read(&repo, &format!("branches?before={}.main", branches["branches"][1]["build"]["id"])).await;
    assert_has(&rest["branches"], &json!([{"name": "wip", "build": {"state": "open"}}]));
    let open = json!({"number": 7, "open": true, "build": {"verdict": "failed", "commit": {"sha": sha("p2")}}});
    assert_has(&read(&repo, "pulls").await["pull_requests"], &json!([open]));
    assert_has(&read(&repo, "pulls/7").await, &open);
    assert_eq!(column(&read(&repo, "pulls?all=true").await["pull_requests"], "open"), json!([false, true]));
}

#[tokio::test]
async fn the_trend_follows_ancestry_within_its_branch_range_and_flag() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("b", &[1, 1, 0, 0]).parents(&["a"])).await;
    repo.upload(Job::of("a", &[1, 0, 0, 0])).await;
    repo.upload(Job::of("c", &[1, 1, 1, 0]).parents(&["b"]).flag("unit")).await;
    repo.upload(Job::of("p", &[0, 0, 0, 0]).pull(7)).await;
    let coverage = async |query: &str| column(&read(&repo, &format!("trend?{query}")).await["points"], "coverage");

    assert_eq!(coverage("").await, json!([25.0, 50.0, 75.0]));
    assert_eq!(coverage("flag=unit").await, json!([75.0]));
    assert_eq!(coverage("branch=other").await, json!([]));
    let age = "update branch_builds set dated_at = dated_at - interval '8 days' where build_id < 3";
    sqlx::query(age).execute(&app.database).await.unwrap();
    assert_eq!(coverage("range=week").await, json!([75.0]));
    assert_eq!(coverage("range=month").await, json!([25.0, 50.0, 75.0]));
}

/// Copies the first build until the branch has `last` builds.
async fn lengthen(app: &TestApp, last: i32) {
    app.drain().await;
    let copy = "with copies as (
                    insert into builds (repo_id, commit_key, trust, settings, created_at, updated_at, state, completed,
                        status, summary, figures)
                    select repo_id, 'copy ' || n, trust, settings, now(), now(), state, completed, status, summary, figures
                    from builds, generate_series((select max(id) + 1 from builds), $1) n where id = 1
                    returning repo_id, id),
                moved as (update branches set latest_id = $1)
                insert into branch_builds select repo_id, 'main', id from copies";
    sqlx::query(copy).bind(last).execute(&app.database).await.unwrap();
}

#[tokio::test]
async fn a_long_trend_keeps_a_dip_and_the_build_that_fell_and_can_be_narrowed() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 1, 1, 0])).await;
    lengthen(&app, 300).await;
    let fall = "update builds set summary = jsonb_set(summary, '{totals,lines,covered}', to_jsonb(1 + (id > 137)::int))
                where id = 137 or id >= 200";
    sqlx::query(fall).execute(&app.database).await.unwrap();

    let all = read(&repo, "trend?range=all").await;
    let points = all["points"].as_array().unwrap();
    let falls = points.windows(2).filter(|pair| pair[1]["coverage"].as_f64() < pair[0]["coverage"].as_f64());
    let falls: Value = falls.map(|pair| json!([pair[1]["build_id"], pair[1]["coverage"]])).collect();
    assert_eq!(falls, json!([[137, 25.0], [200, 50.0]]));
    assert!(all["sampled"] == true && points.len() <= 100 && points.last().unwrap()["build_id"] == 300);
    assert_eq!(column(&read(&repo, "trend").await["points"], "build_id"), (251..=300).collect::<Value>());
    assert_eq!(column(&read(&repo, "trend?from=136&to=138").await["points"], "coverage"), json!([75.0, 25.0, 75.0]));

    assert!(app.page(&format!("/{}?range=all", repo.slug)).await.contains("?range=1-"));
    assert_eq!(app.page(&format!("/{}?range=136-138", repo.slug)).await.matches("<circle").count(), 3);
}

#[tokio::test]
async fn a_late_upload_of_an_old_commit_draws_no_fall() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("b", &[1, 1, 0, 0]).parents(&["a"])).await;
    repo.upload(Job::of("c", &[1, 1, 1, 0]).parents(&["b"])).await;
    repo.upload(Job::of("a", &[1, 0, 0, 0]).parents(&[])).await;
    repo.upload(Job::of("d", &[1, 1, 1, 1]).parents(&["c"])).await;

    let versions = ["d", "c", "b", "a"].map(sha);
    assert_eq!(column(&read(&repo, "history?path=a.py").await["versions"], "sha"), json!(versions));
    assert_eq!(app.get("/api/v2/repos").await["repos"][0]["recent_coverage"], json!([25.0, 50.0, 75.0, 100.0]));
}

#[tokio::test]
async fn an_old_commit_from_before_the_range_stays_out_of_it() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("b", &[1, 1]).parents(&["a"])).await;
    lengthen(&app, 100).await;
    repo.upload(Job::of("a", &[0, 0]).parents(&[])).await;
    repo.upload(Job::of("z", &[1, 1])).await;

    assert_eq!(column(&read(&repo, "trend").await["points"], "coverage"), json!(vec![100.0; 50]));
    assert_has(&read(&repo, "trend?range=all").await["points"][0], &json!({"sha": sha("a"), "coverage": 0.0}));
}

#[tokio::test]
async fn the_default_branchs_trend_goes_on_under_its_earlier_name() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[0, 0]).parents(&[]).branch("master")).await;
    repo.upload(Job::of("b", &[1, 0]).parents(&["a"]).branch("master")).await;
    repo.upload(Job::of("c", &[1, 1]).parents(&["b"])).await;
    repo.upload(Job::of("stray", &[0, 0]).parents(&["b"]).branch("master")).await;
    assert_eq!(column(&read(&repo, "trend").await["points"], "coverage"), json!([0.0, 50.0, 100.0]));
}

#[tokio::test]
async fn a_nightly_flag_keeps_its_badge_chart_and_file_history_after_an_ordinary_push() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0, 0, 0]).parents(&[]).flag("unit")).await;
    app.drain().await;
    sqlx::query("update jobs set received_at = received_at - interval '9 hours'").execute(&app.database).await.unwrap();
    repo.upload(Job::of("a", &[0, 1, 1, 1]).flag("nightly").run("at night")).await;
    app.drain().await;
    repo.upload(Job::of("b", &[1, 1, 0, 0]).parents(&["a"]).flag("unit")).await;
    repo.expect("b", json!({"lines": count(2, 4)})).await;

    assert!(app.page(&format!("/repos/{}/badge.svg?flag=nightly", repo.slug)).await.contains("nightly coverage: 75%"));
    let overview = visible(&app.page(&format!("/{}", repo.slug)).await);
    assert!(overview.contains("Flag nightly") && overview.contains("from an earlier build 3 of 4"), "{overview}");
    assert_has(&read(&repo, "history?path=a.py&flag=nightly").await["versions"], &json!([{"lines": count(3, 4)}]));
}

#[tokio::test]
async fn hot_spots_do_not_count_a_text_that_is_unknown_as_changed() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for commit in ["a", "b", "c"] {
        let job = Job::of(commit, &[1, 0]).with(|job| (job.sends_source, job.files[0].coverage.text) = (false, None));
        repo.upload(job).await;
    }
    assert_has(&read(&repo, "hotspots").await, &json!({"builds": 3, "files": [{"path": "a.py", "changes": 0}]}));
}

#[tokio::test]
async fn hot_spots_and_a_files_history_follow_a_rename() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let job = |commit, busy| Job::new(commit, [busy, numbered("still.py", &[0, 0, 0]), numbered("tested.py", &[1])]);
    repo.upload(job("a", file("old.py", "one=1 two=1 three=1 four=0"))).await;
    repo.upload(job("b", file("old.py", "one=1 two=1 three=1 four=0 five=0")).parents(&["a"])).await;
    repo.upload(job("c", file("new.py", "one=1 two=1 three=1 four=0 five=0")).parents(&["b"])).await;
    repo.upload(job("d", file("new.py", "one=1 two=1 three=1 four=0 five=0 six=1")).parents(&["c"])).await;

    let files = json!([{"path": "new.py", "changes": 2, "lines": count(4, 6)}, {"path": "still.py", "changes": 0}]);
    assert_has(&read(&repo, "hotspots").await, &json!({"builds": 4, "files": files}));
    let versions = json!([
        {"path": "new.py", "text": "edited", "lines": count(4, 6)},
        {"path": "new.py", "renamed_from": "old.py"},
        {"path": "old.py", "text": "edited", "lines": count(3, 5)},
        {"path": "old.py", "lines": count(3, 4), "sha": sha("a")},
    ]);
    assert_has(&read(&repo, "history?path=new.py").await, &json!({"versions": versions, "next": null}));
    let page = app.admin(Method::GET, &format!("/{}/-/history?filename=new.py", repo.slug)).send().await.unwrap();
    assert!(page.text().await.unwrap().contains("Renamed from old.py"));
}

#[tokio::test]
async fn a_line_that_keeps_flipping_is_listed_with_its_history() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    for (commit, parents, hits) in [("a", vec![], 1), ("b", vec!["a"], 0), ("c", vec!["b"], 1), ("d", vec!["c"], 0)] {
        assert_eq!(read(&repo, "flaky").await["total"], 0);
        repo.upload(Job::of(commit, &[1, hits]).parents(&parents)).await;
    }

    let line = json!({"path": "a.py", "line": 2, "flips": 3, "history": [true, false, true, false]});
    assert_has(&read(&repo, "flaky").await, &json!({"total": 1, "lines": [line]}));
    let page = app.admin(Method::GET, &format!("/{}/-/flaky", repo.slug)).send().await.unwrap().text().await.unwrap();
    assert!(page.contains("filename=a.py#L2") && page.contains("covered, missed, covered, missed"), "{page}");
}
