//! One judge: wherever a build's findings are shown, they are the same.

use coverline_forge::testing::Setup;
use serde_json::json;

use super::scene::{Scene, a_with, job};
use crate::support::{Checkout, assert_has, lcov, run, visible};

#[tokio::test(flavor = "multi_thread")]
async fn the_page_the_api_the_comment_and_the_terminal_show_the_same_lines() {
    let scene = Scene::new(Setup::GitHub).await;
    scene.repo.configure(json!({"min_patch": 10})).await;
    let base = scene.push("main", &a_with("two three")).await;
    scene.report(job(&base, "main", &a_with("two=1 three=0"))).await;
    scene.git.branch("topic", &base);
    scene.push("topic", &a_with("two three four five six")).await;
    scene.git.open_pull("topic", "main").await;

    let outside = Checkout::new().uploading_to(&scene.repo);
    outside.write("lcov.info", &lcov("a.py", &[1, 0, 0, 1, 0, 0]));
    let mut upload = outside.command(env!("CARGO_BIN_EXE_coverline"), "upload --pr 1 --target main --wait --json");
    upload.arg(outside.folder.path().join("lcov.info")).current_dir(scene.git.folder());
    let ran = tokio::task::spawn_blocking(|| run(upload)).await.unwrap();
    let (build, app) = (ran.json(), &scene.app);
    assert_eq!(build["verdict"], "passed");

    let in_terminal: Vec<_> = ran.stderr.lines().filter(|line| line.starts_with("a.py:")).collect();
    let expected =
        ["a.py:2: Line 2 is no longer covered by tests", "a.py:5: Lines 5 to 6 are new and not covered by tests"];
    assert_eq!(in_terminal, expected);

    let listed =
        json!([{"path": "a.py", "first": 2, "last": 2, "kind": "lost"}, {"first": 5, "last": 6, "kind": "new_missed"}]);
    assert_has(&app.get(&format!("/api/v2/builds/{}/findings", build["id"])).await["findings"], &listed);

    let source = format!("/builds/{}/source?filename=a.py", build["id"]);
    let url = format!("{}{source}", app.url);
    scene
        .comment(&format!("): 2 new lines missed ([5–6]({url}#L5)); 1 line no longer covered ([2]({url}#L2))\n"))
        .await;

    let page = app.page(&format!("/builds/{}", build["id"])).await;
    let linked: Vec<_> = (1..=6).filter(|line| page.contains(&format!("{source}#L{line}\""))).collect();
    assert_eq!(linked, [2, 5, 6]);
    let marked = visible(&app.page(&source).await);
    for row in ["2 UNCOV 0 ✕ two", "3 0 ✕ three", "5 NEW 0 ✕ five", "6 NEW 0 ✕ six"] {
        assert!(marked.contains(row), "{row} is not in {marked}");
    }
}
