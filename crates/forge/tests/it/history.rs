//! Repositories, commits, pull requests and files.

use std::collections::BTreeSet;

use coverline_core::Sha;
use coverline_forge::testing::{Setup, TestForge};
use coverline_forge::{ChangedPath, FileText, ForgeError, PullState, RepoRef, Visibility};

use crate::scene::{Scene, redirect};

coverline_forge::on_every_forge!(
    a_repository_keeps_its_id_through_a_rename,
    a_pull_request_is_found_by_number_and_by_head,
    the_merge_base_moves_when_the_target_is_merged_in,
    a_merge_changes_only_what_differs_from_its_first_parent,
    a_file_comes_byte_for_byte_or_not_at_all,
);

fn names(changes: Option<Vec<ChangedPath>>) -> Vec<String> {
    let both = changes.unwrap().into_iter().flat_map(|change| [Some(change.path), change.renamed_from]);
    both.flatten().collect::<BTreeSet<_>>().into_iter().collect()
}

async fn a_repository_keeps_its_id_through_a_rename(setup: Setup) {
    let Scene { forge, mut repo, name, site, .. } = Scene::new(setup).await;
    let found = forge.repository(&RepoRef::by_path(&repo.path)).await.unwrap();
    assert_eq!((found.to_ref(), found.visibility), (repo.to_ref(), Visibility::Private));
    assert_eq!(found.default_branch.unwrap().as_str(), "main");
    assert_eq!(forge.repo_url(&name).path(), format!("/{}", repo.path));

    repo.rename().await;
    assert_eq!(forge.repository(&name).await.unwrap().to_ref(), repo.to_ref());
    let public = site.create_repo(Visibility::Public).await;
    assert_eq!(forge.repository(&public.to_ref()).await.unwrap().visibility, Visibility::Public);
    for path in ["acme/missing", "../user", "acme/..", ""] {
        assert!(matches!(forge.repository(&RepoRef::by_path(path)).await, Err(ForgeError::NotFound(_))), "{path}");
    }
}

async fn a_pull_request_is_found_by_number_and_by_head(setup: Setup) {
    let scene = Scene::new(setup).await;
    let (number, first) = scene.open_pull().await;
    let Scene { forge, repo, name, root, .. } = &scene;
    repo.commit("main", &[("later.py", "later()\n")]).await;
    let head = repo.commit("feature/x", &[("a.py", "three()\n")]).await;

    let pull = forge.pull_request(name, number).await.unwrap();
    assert_eq!((&pull.head, pull.target.as_str(), pull.state), (&head, "main", PullState::Open));
    assert_eq!((pull.title.as_str(), pull.is_from_fork()), ("Merge feature/x", false));
    for commit in [&first, &head] {
        assert_eq!(forge.pull_merge_base(name, &pull, commit).await.unwrap().as_ref(), Some(root));
    }
    assert_eq!(names(forge.pull_paths(name, number).await.unwrap()), ["a.py", "new.py", "old.py"]);
    assert_eq!(forge.open_pull_with_head(name, &head).await.unwrap().unwrap().number, number);
    assert_eq!(forge.open_pull_with_head(name, &first).await.unwrap(), None);

    repo.close(number).await;
    assert_eq!(forge.pull_request(name, number).await.unwrap().state, PullState::Closed);
    assert_eq!(forge.open_pull_with_head(name, &head).await.unwrap(), None);
    assert!(matches!(forge.pull_request(name, "9".parse().unwrap()).await, Err(ForgeError::NotFound(_))));
}

async fn the_merge_base_moves_when_the_target_is_merged_in(setup: Setup) {
    let scene = Scene::new(setup).await;
    let (_, topic) = scene.open_pull().await;
    let Scene { forge, repo, name, root, .. } = &scene;
    let taken = repo.commit("main", &[("b.py", "b()\n")]).await;
    assert_eq!(forge.merge_base(name, &taken, &topic).await.unwrap().as_ref(), Some(root));
    assert_eq!(forge.merge_base(name, &taken, root).await.unwrap().as_ref(), Some(root));
    assert_eq!(names(forge.changed_paths(name, &taken, &topic).await.unwrap()), ["a.py", "new.py", "old.py"]);

    let merge = repo.merge("feature/x", "main").await;
    let tip = repo.commit("main", &[("c.py", "c()\n")]).await;
    assert_eq!(forge.branch_head(name, &"feature/x".parse().unwrap()).await.unwrap(), merge);
    assert_eq!(forge.merge_base(name, &tip, &merge).await.unwrap().as_ref(), Some(&taken));
    assert_eq!(names(forge.changed_paths(name, &topic, &merge).await.unwrap()), ["b.py"]);

    let ancestry = forge.ancestry(name, &merge).await.unwrap().commits;
    let parents = |sha: &Sha| ancestry.iter().find(|commit| commit.sha == *sha).unwrap().parents.clone();
    assert_eq!((ancestry.len(), parents(&merge), parents(root)), (4, vec![topic, taken], vec![]));
    let unknown = "1".repeat(40).parse().unwrap();
    assert!(matches!(forge.ancestry(name, &unknown).await, Err(ForgeError::NotFound(_))));
    assert_eq!(forge.changed_paths(name, root, &unknown).await.unwrap(), None);
}

async fn a_merge_changes_only_what_differs_from_its_first_parent(setup: Setup) {
    let Scene { forge, repo, name, root, site: _site } = Scene::new(setup).await;
    repo.branch("topic", &root);
    repo.commit("topic", &[("own.py", "own()\n")]).await;
    let base = repo.commit("main", &[("theirs.py", "theirs()\n")]).await;
    repo.merge("topic", "main").await;
    let merge = repo.merge("main", "topic").await;
    assert_eq!(names(forge.changed_paths(&name, &base, &merge).await.unwrap()), ["own.py"]);
}

async fn a_file_comes_byte_for_byte_or_not_at_all(setup: Setup) {
    let Scene { forge, repo, name, root, site: _site } = Scene::new(setup).await;
    let (path, text) = ("src/50% é?#+.py", "\u{FEFF}one()\r\ntwo()");
    let page = "<!doctype html>\n<html><body>A page</body></html>\n";
    let sha = repo.commit("main", &[(path, text), ("index.html", page)]).await;
    assert_eq!(forge.file(&name, &sha, "index.html", 100).await.unwrap(), FileText::Found(page.into()));
    assert_eq!(forge.file(&name, &sha, path, 100).await.unwrap(), FileText::Found(text.into()));
    assert_eq!(forge.file(&name, &sha, path, text.len() - 1).await.unwrap(), FileText::TooLarge);
    assert_eq!(forge.file(&name, &root, path, 100).await.unwrap(), FileText::Absent);
    for outside in ["../../../../user", "src/../a.py", "/a.py", "%2e%2e/a.py", ""] {
        assert_eq!(forge.file(&name, &sha, outside, 10_000).await.unwrap(), FileText::Absent, "{outside}");
    }
}

#[tokio::test]
async fn a_list_that_the_forge_cuts_short_is_unknown() {
    for (setup, count, listed_for_pull) in [(Setup::GitHub, 301, Some(301)), (Setup::GitLab, 1001, None)] {
        let Scene { forge, repo, name, root, site: _site } = Scene::new(setup).await;
        let paths: Vec<_> = (0..count).map(|number| format!("{number}.py")).collect();
        repo.branch("wide", &root);
        let head = repo.commit("wide", &Vec::from_iter(paths.iter().map(|path| (path.as_str(), "x\n")))).await;
        assert_eq!(forge.changed_paths(&name, &root, &head).await.unwrap(), None);
        let pull = repo.open_pull("wide", "main").await;
        assert_eq!(forge.pull_paths(&name, pull).await.unwrap().map(|paths| paths.len()), listed_for_pull);
    }
}

#[tokio::test]
async fn a_merge_requests_files_are_read_in_pages_that_gitlab_can_serve() {
    let Scene { forge, repo, name, root, site: _site } = Scene::new(Setup::GitLab).await;
    let paths: Vec<_> = (0..70).map(|number| format!("{number}.py")).collect();
    repo.branch("wide", &root);
    repo.commit("wide", &Vec::from_iter(paths.iter().map(|path| (path.as_str(), "x\n")))).await;
    let pull = repo.open_pull("wide", "main").await;
    assert_eq!(names(forge.pull_paths(&name, pull).await.unwrap()).len(), 70);
}

#[tokio::test]
#[ignore = "needs Gitea"]
async fn nothing_is_public_on_a_gitea_that_requires_signing_in() {
    let site = TestForge::gitea_requiring_sign_in();
    let (forge, repo) = (site.client(&redirect()).await, site.create_repo(Visibility::Public).await);
    assert_eq!(forge.repository(&repo.to_ref()).await.unwrap().visibility, Visibility::Private);
}
