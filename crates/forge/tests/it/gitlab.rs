//! What only GitLab has: pipelines, and projects that are shared with a group.

use coverline_core::Sha;
use coverline_forge::testing::{Person, Setup, Trigger};
use coverline_forge::{Permission, Status, StatusState, TestRun, Visibility};

use crate::scene::{Scene, status};

fn run_of(commit: &Sha) -> TestRun<'_> {
    TestRun { head: commit, tested: commit, pull: None, branch: None, number: None }
}

/// Posts a status of a new name, and gives the id and the ref of the pipeline that has it.
async fn joined(scene: &Scene, run: TestRun<'_>) -> (u64, String) {
    let pipelines = || scene.site.stand_in().pipelines(&scene.repo);
    let name = format!("status {}", pipelines().iter().map(|pipeline| pipeline.statuses.len()).sum::<usize>());
    let place = scene.forge.status_place(&scene.name, run).await.unwrap();
    let posted = Status { name: name.clone(), place, ..status(StatusState::Failure, "") };
    scene.forge.set_status(&scene.name, run.head, &posted).await.unwrap();
    let found = pipelines().into_iter().find(|pipeline| pipeline.statuses.contains_key(&name)).unwrap();
    (found.id, found.git_ref)
}

#[tokio::test]
async fn a_pushs_status_joins_the_pipeline_that_ran_whichever_number_the_client_sent() {
    let scene = Scene::new(Setup::GitLab).await;
    let run = |trigger| scene.site.stand_in().run_pipeline(&scene.repo, &scene.root, trigger);
    let ran = run(Trigger::Push("main"));
    let child = scene.site.stand_in().run_pipeline(&scene.repo, &scene.root, Trigger::Parent(&ran));
    let (later, _of_tag) = (run(Trigger::Push("main")), run(Trigger::Push("v1")));
    let main = "main".parse().unwrap();
    let push = |number| TestRun { branch: Some(&main), number, ..run_of(&scene.root) };
    for number in [ran.id, ran.iid, ran.job_id, child.id, child.job_id] {
        assert_eq!(joined(&scene, push(Some(number))).await.0, ran.id, "{number}");
    }
    for number in [None, Some(123)] {
        assert_eq!(joined(&scene, push(number)).await.0, later.id);
    }
}

#[tokio::test]
async fn a_merge_requests_status_joins_the_pipeline_that_decides() {
    let scene = Scene::new(Setup::GitLab).await;
    let (pull, head) = scene.open_pull().await;
    let run = |sha, trigger| scene.site.stand_in().run_pipeline(&scene.repo, sha, trigger);
    let of_head = TestRun { pull: Some(pull), ..run_of(&head) };
    assert_eq!(joined(&scene, of_head).await.1, "feature/x", "with no pipeline, one is made for the branch");

    let detached = run(&head, Trigger::MergeRequest(pull));
    let of_branch = run(&head, Trigger::Push("feature/x"));
    assert_eq!(joined(&scene, TestRun { number: Some(of_branch.id), ..of_head }).await.0, detached.id);

    scene.repo.branch("merged", &scene.root);
    let merge = scene.repo.merge("merged", "feature/x").await;
    let merged = run(&merge, Trigger::MergeRequest(pull));
    scene.repo.commit("feature/x", &[("a.py", "later()\n")]).await;
    let later_merge = scene.repo.merge("merged", "feature/x").await;
    run(&later_merge, Trigger::MergeRequest(pull));
    for tested in [&head, &merge] {
        assert_eq!(joined(&scene, TestRun { tested, ..of_head }).await.0, merged.id);
    }
}

#[tokio::test]
async fn a_forks_branch_is_never_the_ref() {
    let scene = Scene::new(Setup::GitLab).await;
    let (pull, head) = scene.open_pull().await;
    let (stand_in, fork) = (scene.site.stand_in(), scene.site.create_repo(Visibility::Public).await);
    stand_in.move_to_fork(&scene.repo, pull, &fork);
    stand_in.run_pipeline(&scene.repo, &head, Trigger::MergeRequest(pull));
    let main = "main".parse().unwrap();
    let run = TestRun { pull: Some(pull), branch: Some(&main), ..run_of(&head) };
    assert_eq!(joined(&scene, run).await.1, "refs/merge-requests/1/head");
    let tried_first = stand_in.take_exchanges().into_iter().find(|call| call.method == "POST").unwrap();
    assert!(tried_first.path.contains(&format!("/projects/{}/", fork.id)), "{tried_first:?}");
}

#[tokio::test]
async fn a_role_counts_through_a_group_that_the_project_is_shared_with() {
    let Scene { forge, repo, name, site, .. } = Scene::new(Setup::GitLab).await;
    site.stand_in().share_with_group(&repo);
    for (person, expected) in [
        (Person::Maintainer, Permission::Admin),
        (Person::Reader, Permission::Read),
        (Person::Stranger, Permission::None),
    ] {
        assert_eq!(forge.permission(&site.token(person), &name).await.unwrap(), expected);
    }
    assert!(forge.posting_access(&name).await.unwrap().is_granted);
}
