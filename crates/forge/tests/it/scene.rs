//! Where most tests begin: a private repository with one commit.

use std::sync::Arc;

use coverline_core::{PullNumber, Sha};
use coverline_forge::testing::{Setup, TestForge, TestRepo};
use coverline_forge::{Forge, RepoRef, Status, StatusPlace, StatusState, Visibility};
use url::Url;

pub struct Scene {
    pub site: TestForge,
    pub forge: Arc<dyn Forge>,
    pub repo: TestRepo,
    pub name: RepoRef,
    pub root: Sha,
}

impl Scene {
    pub async fn new(setup: Setup) -> Self {
        let site = TestForge::start(setup).await;
        let forge = site.client(&redirect()).await;
        let repo = site.create_repo(Visibility::Private).await;
        let root = repo.commit("main", &[("a.py", "one()\n"), ("old.py", "moves()\nunchanged()\n")]).await;
        Self { site, forge, name: repo.to_ref(), repo, root }
    }

    /// From `feature/x` into `main`. It edits `a.py` and renames `old.py` to `new.py`.
    pub async fn open_pull(&self) -> (PullNumber, Sha) {
        self.repo.branch("feature/x", &self.root);
        let files = [("a.py", "one()\ntwo()\n"), ("old.py", ""), ("new.py", "moves()\nunchanged()\n")];
        let head = self.repo.commit("feature/x", &files).await;
        (self.repo.open_pull("feature/x", "main").await, head)
    }
}

pub fn redirect() -> Url {
    "http://127.0.0.1/signed-in".parse().unwrap()
}

pub fn status(state: StatusState, description: &str) -> Status {
    Status {
        name: "coverage/coverline".to_owned(),
        state,
        description: description.to_owned(),
        url: "http://127.0.0.1/builds/1".to_owned(),
        coverage: Some(50.0),
        place: StatusPlace::default(),
    }
}
