//! `CODEOWNERS` from the forge, for an upload that does not bring it.

use coverline_forge::StatusState;
use coverline_forge::testing::Setup;
use serde_json::json;

use super::scene::{STATUS, Scene, a_with, job, pull_job};
use crate::support::{assert_has, count};

coverline_forge::on_every_forge!(a_teams_gate_holds_against_a_pull_request_that_edits_the_file);

async fn a_teams_gate_holds_against_a_pull_request_that_edits_the_file(setup: Setup) {
    let (place, text) = match setup {
        Setup::Gitea => (".gitea/CODEOWNERS", r".*\\.py @acme/pay"),
        Setup::GitLab => (".gitlab/CODEOWNERS", "[Money] @acme/pay\n*.py\n"),
        _ => (".github/CODEOWNERS", "*.py @acme/pay"),
    };
    let scene = Scene::new(setup).await;
    scene.repo.configure(json!({"teams": {"@acme/pay": {"max_untested": 0, "status": true}}})).await;
    let owned = scene.git.commit("main", &[(place, text)]).await;
    let build = scene.report(job(&owned, "main", &a_with(""))).await;
    assert_has(&build, &json!({"teams": {"@acme/pay": {"lines": count(1, 1)}}}));

    scene.git.branch("topic", &owned);
    let head = scene.git.commit("topic", &[(place, "# Nobody\n"), ("a.py", "one\ntwo\n")]).await;
    scene.git.open_pull("topic", "main").await;
    scene.repo.upload(pull_job(&head, &a_with("two=0"))).await;
    scene.named_status(&head, &format!("{STATUS}/teams/@acme/pay"), StatusState::Failure).await;
    let comment = scene.comment("(`@acme/pay`)").await;
    assert!(comment.split('`').step_by(2).all(|outside_code| !outside_code.contains('@')), "{comment}");
}
