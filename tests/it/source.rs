//! The source page, a line's page, and their routes in the API.

use coverline_core::{Branch, BranchId, FileCoverage, Line};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{File, Job, TestApp, TestRepo, assert_has, count, file, numbered, refusal_of, visible};

fn source(build: &Value, query: &str) -> String {
    format!("/builds/{}/source?filename={query}", build["id"])
}

/// What a reader sees on one line of the listing.
fn row(html: &str, number: u32) -> String {
    let (_, rest) = html.split_once(&format!("<div id=\"L{number}\"")).unwrap();
    visible(&format!("<div{}", rest.split_once("</div>").unwrap().0))
}

fn with_text(path: &str, text: &[u8], hits: impl IntoIterator<Item = Option<u64>>) -> File {
    File::new(path, text, FileCoverage::from_hits(hits))
}

async fn page_of(repo: &TestRepo, file: File) -> String {
    let path = file.path.clone();
    repo.upload(Job::new(&path, [file])).await;
    repo.api.page(&source(&repo.build(&path).await, &path)).await
}

#[tokio::test]
async fn each_line_shows_its_hits_and_what_happened_to_it() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [file("src/a.py", "one=1 two=1 three=0 four five=1")])).await;
    let edited = file("src/a.py", "zero=1 half=0 one=5000000000 two=0 three=731 four=0 five");
    repo.upload(Job::new("b", [edited]).parents(&["a"])).await;
    let build = repo.build("b").await;

    let html = app.page(&source(&build, "src/a.py")).await;
    let expected = [
        "1 NEW 1 ✓ zero",
        "2 NEW 0 ✕ half",
        "3 5000000000 ✓ one",
        "4 UNCOV 0 ✕ two",
        "5 731 ✓ three now covered",
        "6 0 ✕ four newly measured",
        "7 five no longer measured",
    ];
    assert_eq!((1..=7).map(|number| row(&html, number)).collect::<Vec<_>>(), expected);
    for words in ["Lines 50% 3 of 6 hit -25%", "UNCOV 1 unchanged line no longer covered", "3 missed"] {
        assert!(visible(&html).contains(words), "{words} in {}", visible(&html));
    }
    assert!(html.contains("/github/acme/shop/-/history?filename=src/a.py"));
    let base = json!({"path": "src/a.py", "text": "edited", "totals": {"lines": count(3, 4)}, "changes": {"lost": 1}});
    assert_has(&repo.file(&build, "src/a.py").await, &json!({"base": base, "totals": {"lines": count(3, 6)}}));
}

#[tokio::test]
async fn an_excused_line_says_why() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let block = "first_step()=0 second_step()=0 third_step()=0";
    repo.upload(Job::new("a", [file("a.py", &format!("stay=1 {block}")), file("b.py", "other=1")])).await;
    let moved = [file("a.py", "stay=1"), file("b.py", &format!("other=1 {block}"))];
    repo.upload(Job::new("b", moved).parents(&["a"])).await;

    let html = app.page(&source(&repo.build("b").await, "b.py")).await;
    assert_eq!(row(&html, 2), "2 NEW 0 ✕ first_step() only moved, and missed before too");
    assert!(visible(&html).contains("Excused: 3 lines only moved"));
}

#[tokio::test]
async fn a_partly_taken_line_counts_its_branches_in_words() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let named = [(0, 4), (1, 0)].map(|(arm, hits)| Branch { line: 1, id: BranchId { block: 0, arm }, hits });
    let branches = named.into_iter().chain(Branch::counted(2, 2, 2)).collect();
    let lines = vec![Line { number: 1, hits: 4 }, Line { number: 2, hits: 4 }];
    let html =
        page_of(&repo, File::new("a.c", b"one\ntwo\n", FileCoverage::from_records(lines, branches, vec![]))).await;
    assert_eq!([row(&html, 1), row(&html, 2)], ["1 4 ◐ one 1 of 2 branches taken", "2 4 ✓ two"]);

    let id = &repo.build("a.c").await["id"];
    let line = visible(&app.page(&format!("/builds/{id}/line?filename=a.c&number=1")).await);
    assert!(line.contains("Branch 1 was taken 4 times ✕ Branch 2 was never taken"), "{line}");
    let detail = async |number: u32| app.get(&format!("/api/v2/builds/{id}/line?path=a.c&number={number}")).await;
    assert_eq!([&detail(1).await["branch_hits"], &detail(2).await["branch_hits"]], [&json!([4, 0]), &json!([])]);
    assert_has(&detail(0).await, &json!({"hits": null, "jobs": []}));
}

#[tokio::test]
async fn a_line_names_its_jobs_and_a_file_can_be_seen_by_one_flag_or_job() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::of("a", &[1, 0]).flag("unit").parallel()).await;
    repo.upload(Job::of("a", &[2, 7]).flag("e2e").parallel()).await;
    repo.upload(Job::new("a", [numbered("b.js", &[1])]).flag("web").parallel()).await;
    repo.finish("a").await;
    let build = repo.build("a").await;
    let (id, unit) =
        (&build["id"], &build["jobs"].as_array().unwrap().iter().find(|job| job["flag"] == "unit").unwrap()["id"]);

    let jobs = json!([{"flag": "e2e", "hits": 7}, {"flag": "unit", "hits": 0}]);
    assert_has(&app.get(&format!("/api/v2/builds/{id}/line?path=a.py&number=2")).await, &json!({"jobs": jobs}));
    let line = visible(&app.page(&format!("/builds/{id}/line?filename=a.py&number=2")).await);
    assert!(line.contains("e2e 7 ✓") && line.contains("unit 0 ✕") && !line.contains("web"), "{line}");

    for (filter, hits) in [("flag=".to_owned(), 7), ("flag=unit".to_owned(), 0), (format!("job={unit}"), 0)] {
        assert!(row(&app.page(&source(&build, &format!("a.py&{filter}"))).await, 2).starts_with(&format!("2 {hits} ")));
        assert_eq!(app.get(&format!("/api/v2/builds/{id}/file?path=a.py&{filter}")).await["lines"][1]["hits"], hits);
    }
    assert!(visible(&app.page(&source(&build, "a.py&flag=web")).await).contains("it measured nothing in this file"));
    let unknown = app.request(Method::GET, &format!("/api/v2/builds/{id}/file?path=a.py&flag=other"));
    assert_eq!(refusal_of(unknown).await, (404, "There is no such flag in this build.".to_owned()));
}

#[tokio::test]
async fn a_replaced_job_still_shows_what_it_measured() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [file("old.py", "gone=3"), file("a.py", "x=1"), file("b.py", "y=1")]).flag("unit")).await;
    let replaced = repo.build("a").await["jobs"][0]["id"].clone();
    repo.upload(
        Job::new("a", [file("a.py", "x=1"), file("b.py", "y=1")]).flag("unit").with(|job| job.facts.attempt = Some(2)),
    )
    .await;
    let build = repo.expect("a", json!({"files": 2})).await;
    assert_eq!(row(&app.page(&source(&build, &format!("old.py&job={replaced}"))).await, 1), "1 3 ✓ gone");

    let id = &build["id"];
    let listed = app.page(&format!("/builds/{id}/jobs/{replaced}")).await;
    assert!(listed.contains(&format!("source?filename=old.py&#38;job={replaced}")), "{listed}");
    let line = visible(&app.page(&format!("/builds/{id}/line?filename=old.py&number=1&job={replaced}")).await);
    assert!(line.contains("Line 1: ✓ 3 hits"), "{line}");
    app.page(&format!("/builds/{id}/functions?filename=old.py&job={replaced}")).await;
}

#[tokio::test]
async fn without_the_text_the_missed_ranges_and_the_remedy_are_shown() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(Job::new("a", [file("a.py", "a=0 b c=0 d=1 e=0")]).with(|job| job.sends_source = false)).await;
    let build = repo.build("a").await;

    let html = app.page(&source(&build, "a.py")).await;
    assert!(visible(&html).contains("Missed lines: 1–3, 5") && html.contains("coverline upload"));
    assert_eq!(row(&html, 4), "4 1 ✓");
    assert_has(&repo.file(&build, "a.py").await, &json!({"source": null, "missed_ranges": [[1, 3], [5, 5]]}));
}

#[tokio::test]
async fn odd_texts_stay_text() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let text = b"\xEF\xBB\xBFx = '<img src=x>'\r\ny = 'caf\xE9'\r\n";
    for path in ["highlighted.py", "plain.unknown"] {
        let html = page_of(&repo, with_text(path, text, [Some(1), Some(0), None, Some(2)])).await;
        let expected = ["1 1 ✓ x = '<img src=x>'", "2 0 ✕ y = 'caf\u{FFFD}'", "4 2 ✓"];
        assert_eq!([1, 2, 4].map(|number| row(&html, number).replace("NEW ", "")), expected);
        assert!(!html.contains("<img src=x") && !html.contains('\r'));
        assert!(visible(&html).contains("The text has 2 lines, and the report counts lines after that"));
        assert_eq!(html.contains("<span class=\"str\">"), path.ends_with(".py"));
    }
    assert!(visible(&page_of(&repo, with_text("empty.py", b"", [Some(0)])).await).contains("The text has 0 lines"));
}

#[tokio::test]
async fn a_minified_file_is_plain_and_cut_short() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let text = format!("return;\n{}", "return 1;".repeat(1000));
    let html = page_of(&repo, with_text("a.min.js", text.as_bytes(), [Some(1), Some(1)])).await;
    assert!(!html.contains("class=\"kw\"") && row(&html, 2).ends_with("… (4000 more bytes)"));
}

#[tokio::test]
async fn a_very_long_file_takes_several_pages() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let text = "generated_step()\n".repeat(50_002);
    let html = page_of(&repo, with_text("a.py", text.as_bytes(), vec![Some(0); 50_002])).await;
    assert!(html.contains("id=\"L50000\"") && !html.contains("id=\"L50001\"") && html.contains("from=50001"));

    let rest = app.page(&source(&repo.build("a.py").await, "a.py&from=50001")).await;
    assert!(!rest.contains("id=\"L50000\"") && rest.contains("href=\"#L50001\" data-last=\"50002\""));
    assert_eq!(row(&rest, 50_002), "50002 0 ✕ generated_step()");
}

#[tokio::test]
async fn every_file_leads_to_the_next_one_that_is_not_ignored() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.configure(json!({"ignore": ["*5.py"]})).await;
    // Enough for the list of files to be cut into chunks.
    let mut paths: Vec<_> = (0..600).map(|number| format!("{number:03}.py")).collect();
    repo.upload(Job::new("a", paths.iter().map(|path| numbered(path, &[1])))).await;
    let build = repo.build("a").await;

    paths.retain(|path| !path.ends_with("5.py"));
    for (at, path) in paths.iter().enumerate() {
        let around = json!({"previous_path": paths[..at].last(), "next_path": paths.get(at + 1)});
        assert_has(&repo.file(&build, path).await, &around);
    }
    assert!(app.page(&source(&build, "004.py")).await.contains("filename=006.py\" rel=\"next\""));
    assert_eq!(app.request(Method::GET, &source(&build, "005.py")).send().await.unwrap().status(), 404);
}
