//! Texts that the judge takes from the forge, for a client that sends none.

use coverline_forge::testing::Setup;
use serde_json::json;

use super::scene::{Scene, a_with, job, pull_job};
use crate::support::{assert_has, count};

coverline_forge::on_every_forge!(a_file_in_no_report_is_judged, a_colleagues_lines_in_the_same_file_are_excused,);

async fn a_file_in_no_report_is_judged(setup: Setup) {
    let scene = Scene::new(setup).await;
    let tip = scene.git.commit("main", &[("refund.py", "def refund():\n    return -1\n")]).await;
    let build = scene.report(job(&tip, "main", &a_with(""))).await;
    let comparison = json!({"judged": {"patch": count(0, 1)}, "unreported_paths": ["refund.py"]});
    assert_has(&build, &json!({"verdict": "failed", "comparison": comparison}));
}

async fn a_colleagues_lines_in_the_same_file_are_excused(setup: Setup) {
    let scene = Scene::new(setup).await;
    let unmeasured = scene.push("main", &a_with("theirs")).await;
    scene.git.branch("topic", &unmeasured);
    let head = scene.push("topic", &a_with("theirs mine")).await;
    scene.git.open_pull("topic", "main").await;
    let build = scene.report(pull_job(&head, &a_with("theirs=0 mine=1"))).await;
    let comparison = json!({"patch": count(1, 2), "judged": {"patch": count(1, 1)}, "excused": {"others": 1}});
    assert_has(&build, &json!({"verdict": "passed", "comparison": comparison}));
}
