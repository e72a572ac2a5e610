//! Statuses, the comment and check runs.

use coverline_forge::testing::{Fault, Person, Setup};
use coverline_forge::{Annotation, CheckRun, Conclusion, StatusState};

use crate::scene::{Scene, status};

const MARKER: &str = "<!-- demo -->";

coverline_forge::on_every_forge!(the_last_status_shows_whatever_its_text, there_is_one_comment_and_it_is_ours);

async fn the_last_status_shows_whatever_its_text(setup: Setup) {
    let Scene { forge, mut repo, name, root, site: _site } = Scene::new(setup).await;
    for waiting_for in ["unit", "e2e"] {
        forge.set_status(&name, &root, &status(StatusState::Pending, waiting_for)).await.unwrap();
    }
    assert_eq!(repo.statuses(&root).await[0].state, StatusState::Pending);

    // The old name redirects, and the status must survive that.
    repo.rename().await;
    let long = format!("1 of 2 🎉{}", "é".repeat(300));
    forge.set_status(&name, &root, &status(StatusState::Failure, &long)).await.unwrap();
    let [shown] = &repo.statuses(&root).await[..] else { panic!("there should be one status") };
    assert_eq!((shown.name.as_str(), shown.state), ("coverage/coverline", StatusState::Failure));
    assert!(shown.description.starts_with("1 of 2 ") && shown.description.ends_with("é…"));
}

async fn there_is_one_comment_and_it_is_ours(setup: Setup) {
    let scene = Scene::new(setup).await;
    let (pull, _) = scene.open_pull().await;
    let Scene { forge, repo, name, .. } = &scene;
    let (copy, first) = (format!("{MARKER}\nA copy"), format!("{MARKER}\nFirst"));
    repo.comment(pull, Person::Reader, &copy).await;
    assert_eq!(forge.find_comment(name, pull, MARKER).await.unwrap(), None);

    let id = forge.put_comment(name, pull, MARKER, &first).await.unwrap();
    let longest = format!("{MARKER}{}", "x".repeat(forge.comment_limit() - MARKER.len()));
    assert_eq!(forge.put_comment(name, pull, MARKER, &longest).await.unwrap(), id);
    assert!(repo.comments(pull).await == [copy, longest]);

    repo.delete_comments(pull).await;
    forge.put_comment(name, pull, MARKER, &first).await.unwrap();
    assert_eq!(repo.comments(pull).await, [first]);
}

#[tokio::test]
async fn a_comment_whose_reply_was_lost_is_found_on_a_later_page() {
    for setup in [Setup::GitHub, Setup::GitLab] {
        let scene = Scene::new(setup).await;
        let (pull, _) = scene.open_pull().await;
        for _ in 0..150 {
            scene.repo.comment(pull, Person::Reader, "Looks good").await;
        }
        scene.site.stand_in().fail_once("POST", Fault::LostReply);
        assert!(scene.forge.put_comment(&scene.name, pull, MARKER, MARKER).await.is_err());
        scene.forge.put_comment(&scene.name, pull, MARKER, MARKER).await.unwrap();
        assert_eq!(scene.repo.comments(pull).await.len(), 151);
    }
}

pub fn check_run(lines: u32) -> CheckRun {
    let missed = |line| Annotation { path: "a.py".into(), first_line: line, last_line: line, message: "Missed".into() };
    CheckRun {
        name: "Coverline".to_owned(),
        conclusion: Conclusion::Failure,
        title: "1 of 2".to_owned(),
        summary: "é".repeat(70_000),
        url: "http://127.0.0.1/builds/1".to_owned(),
        annotations: (1..=lines).map(missed).collect(),
    }
}

#[tokio::test]
async fn a_retried_check_run_repeats_no_annotation() {
    let Scene { forge, repo, name, root, site } = Scene::new(Setup::GitHubApp).await;
    assert!(forge.has_check_runs());
    let lines = |run: usize| {
        let notes = site.stand_in().check_runs(&repo)[run]["output"]["annotations"].take();
        Vec::from_iter(notes.as_array().unwrap().iter().map(|note| note["start_line"].as_u64().unwrap()))
    };
    for lost in ["POST /api/v3/repos", "PATCH"] {
        site.stand_in().fail_once(lost, Fault::LostReply);
        assert!(forge.publish_check_run(&name, &root, &check_run(120)).await.is_err());
    }
    for _ in 0..2 {
        forge.publish_check_run(&name, &root, &check_run(120)).await.unwrap();
    }
    assert_eq!((site.stand_in().check_runs(&repo).len(), lines(0)), (1, Vec::from_iter(1..=120)));

    forge.publish_check_run(&name, &root, &check_run(1)).await.unwrap();
    assert_eq!(lines(1), [1]);
}
