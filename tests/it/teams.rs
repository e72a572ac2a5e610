//! Teams from `CODEOWNERS`.

use coverline_core::codeowners::CodeOwnersFile;
use coverline_core::wire::FINISH_ROUTE;
use serde_json::json;

use crate::support::{Checkout, File, Job, Site, TestApp, assert_has, count, file, json_of, lcov, sha, visible};

const OWNERS: &str = "* @acme/core\n/pay/ @Acme/Payments\n";
const GATE: &str = "[teams.\"@acme/payments\"]\nmax_untested = 0\n";

pub fn owned(job: Job, codeowners: &str) -> Job {
    job.with(|job| job.commit.codeowners = Some(vec![CodeOwnersFile::new("CODEOWNERS", codeowners.as_bytes())]))
}

fn shop(more_to_pay: &str) -> [File; 2] {
    [file("a.py", "a=1 b=1 c=1"), file("pay/card.py", &format!("charge=1 refund=0 {more_to_pay}"))]
}

#[tokio::test]
async fn a_team_has_totals_files_a_trend_and_a_badge() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    repo.upload(owned(Job::new("a", shop("")), OWNERS)).await;
    repo.upload(owned(Job::new("b", shop("void=1 hold=1")), OWNERS)).await;
    let teams = json!({"@acme/core": {"lines": count(3, 3)}, "@acme/payments": {"lines": count(3, 4)}});
    let id = repo.expect("b", json!({"teams": teams, "warnings": []})).await["id"].clone();

    let trend = app.get(&format!("/api/v2/repos/{}/trend?team=@acme/payments", repo.id)).await;
    assert_has(&trend, &json!({"points": [count(1, 2), count(3, 4)]}));
    let files = app.get(&format!("/api/v2/builds/{id}/files?team=ACME/payments")).await;
    assert_has(&files, &json!({"entries": [{"path": "pay/card.py"}]}));
    let badge = app.page("/repos/github/acme/shop/badge.svg?team=@acme/payments").await;
    assert!(badge.contains("@acme/payments coverage") && badge.contains("75%"), "{badge}");
    for route in [format!("/builds/{id}"), "/github/acme/shop?scope=team:@acme/payments".to_owned()] {
        let page = visible(&app.page(&route).await);
        assert!(page.contains("@acme/payments") && page.contains("3 of 4"), "{page}");
    }
}

#[tokio::test]
async fn a_pull_request_has_its_targets_teams_as_they_are_now() {
    let app = TestApp::start().await;
    let repo = app.repo("acme/shop").await;
    let gates = json!({"max_untested": 0});
    repo.configure(json!({"teams": {"@acme/payments": gates, "@acme/core": gates, "@acme/gone": gates}})).await;
    repo.upload(owned(Job::new("a", shop("")).parents(&[]), OWNERS)).await;
    repo.upload(owned(Job::new("p", shop("void=0")).parents(&["a"]).pull(1), "* @someone\n")).await;
    let checks = |core, payments| {
        json!([
            {"name": "teams.@acme/core.max_untested", "state": core},
            {"state": "skipped", "summary": "CODEOWNERS does not name this team"},
            {"name": "teams.@acme/payments.max_untested", "state": payments},
        ])
    };
    let build = repo.expect("p", json!({"verdict": "failed", "checks": checks("passed", "failed")})).await;
    let findings = app.get(&format!("/api/v2/builds/{}/findings", build["id"])).await;
    assert_has(&findings, &json!({"findings": [{"path": "pay/card.py", "first": 3, "teams": ["@acme/payments"]}]}));

    repo.upload(owned(Job::new("b", shop("")).parents(&["a"]), "* @acme/core\n/billing/ @acme/payments\n")).await;
    repo.expect("p", json!({"checks": checks("failed", "passed")})).await;
    repo.configure(json!({"teams": {"@acme/core": {"max_untested": 0, "informational": true}}})).await;
    repo.expect("p", json!({"verdict": "passed", "checks": [{"state": "failed", "informational": true}]})).await;
}

#[tokio::test]
async fn the_file_is_read_as_the_repositorys_forge_reads_it() {
    let app = TestApp::start().await;
    let mut teams = Vec::new();
    for forge in ["github", "gitlab"] {
        let repo = app.repo_with(json!({"forge": forge, "path": "acme/shop", "visibility": "public"})).await;
        repo.upload(owned(Job::new("a", shop("")), "* @all\n[Money] @pay\npay/\n")).await;
        let build = repo.build("a").await;
        let names: Vec<_> = build["teams"].as_object().unwrap().keys().cloned().collect();
        teams.push((names.join(" "), build["warnings"].to_string().contains("Line 2")));
    }
    assert_eq!(teams, [("@all".to_owned(), true), ("@all @pay".to_owned(), false)]);
}

#[tokio::test]
async fn the_uploader_sends_the_file_and_check_keeps_to_the_bases() {
    let app = TestApp::start().await;
    let checkout = Checkout::new().uploading_to(&app.repo("acme/shop").await);
    checkout.write(".github/CODEOWNERS", OWNERS).write(".coverline.toml", GATE).write("pay/card.py", "charge()\n");
    checkout.write("lcov.info", &lcov("pay/card.py", &[1])).commit();
    let runs = tokio::task::spawn_blocking(move || {
        let uploaded = checkout.coverline("upload --wait --json");
        checkout.write(".github/CODEOWNERS", "* @acme/core\n").write("pay/card.py", "charge()\nrefund()\n");
        checkout.write("lcov.info", &lcov("pay/card.py", &[1, 0]));
        (uploaded, checkout.coverline("check"), checkout.coverline("check --format markdown"))
    });
    let (uploaded, text, markdown) = runs.await.unwrap();
    assert_has(&uploaded.json(), &json!({"teams": {"@acme/payments": {"lines": count(1, 1)}}}));
    let finding = "pay/card.py:2: Line 2 is new and not covered by tests (@acme/payments)";
    assert!(text.status == 1 && text.stdout.contains(finding), "{}{}", text.stdout, text.stderr);
    let outside_code: String = markdown.stdout.split('`').step_by(2).collect();
    assert!(markdown.stdout.contains("(`@acme/payments`)") && !outside_code.contains('@'), "{}", markdown.stdout);
}

#[tokio::test]
async fn a_file_that_the_checkout_lacks_is_not_taken_for_none() {
    let checkout = Checkout::new();
    checkout.write(".github/CODEOWNERS", OWNERS).write("lcov.info", &lcov("cart.py", &[1])).commit();
    std::fs::remove_file(checkout.folder.path().join(".github/CODEOWNERS")).unwrap();
    let said = checkout.coverline("upload --dry-run").stderr;
    assert!(said.contains(".github/CODEOWNERS is not in this checkout"), "{said}");
}

#[tokio::test]
async fn cleaning_keeps_the_file_of_a_commit_that_has_no_figures() {
    let site = Site::configured("").await;
    let server = site.serve().await;
    let repo = server.repo("acme/shop").await;
    repo.upload(owned(Job::new("a", shop("")), OWNERS)).await;
    let codeowners = [CodeOwnersFile::new("CODEOWNERS", b"* @acme/new\n")];
    let commit = json!({"sha": sha("b"), "branch": "main", "codeowners": codeowners});
    let call = json!({"commit": commit, "finish": {"run": "b", "nothing_to_measure": true}});
    json_of(repo.post(FINISH_ROUTE).json(&call)).await;
    server.drain().await;
    site.collect_all(&server).await;
    repo.upload(Job::new("p", shop("")).pull(1)).await;
    repo.expect("p", json!({"teams": {"@acme/new": {"lines": count(4, 5)}}})).await;
}
