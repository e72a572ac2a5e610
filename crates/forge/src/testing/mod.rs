//! Forges for tests, on loopback: real Gitea, and stand-ins for GitHub and GitLab. All hold real git histories.
//! Anything that goes wrong here panics.
#![allow(clippy::unwrap_used)]

mod git;
mod gitea;
mod ports;
mod repo;
mod stand_in;

use std::sync::Arc;

use async_trait::async_trait;
use coverline_core::{PullNumber, Sha};
use url::Url;

use self::git::Git;
pub use self::ports::spare_address;
pub use self::repo::TestRepo;
pub use self::stand_in::{Exchange, Fault, StandIn, TestPipeline, Trigger};
use crate::{Forge, ForgeConfig, ForgeRepoId, Forges, Secret, StatusState, Visibility};

const WEBHOOK_SECRET: &str = "demo-webhook-secret";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    /// The program in `COVERLINE_TEST_GITEA`, else `gitea` on the PATH. Tests that use it are `#[ignore]`.
    Gitea,
    GitHub,
    GitHubApp,
    GitLab,
}

/// Runs each `async fn(Setup)` against every forge.
#[macro_export]
macro_rules! on_every_forge {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use $crate::testing::Setup;

            #[tokio::test]
            #[ignore = "needs Gitea"]
            async fn gitea() {
                super::$test(Setup::Gitea).await;
            }

            #[tokio::test]
            async fn github() {
                super::$test(Setup::GitHub).await;
            }

            #[tokio::test]
            async fn github_app() {
                super::$test(Setup::GitHubApp).await;
            }

            #[tokio::test]
            async fn gitlab() {
                super::$test(Setup::GitLab).await;
            }
        }
    )+};
}

/// The accounts, named for their part in every test repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Person {
    Maintainer,
    Reader,
    Stranger,
    /// Whose token is in the configuration.
    Bot,
}

impl Person {
    const ALL: [Self; 4] = [Self::Maintainer, Self::Reader, Self::Stranger, Self::Bot];

    pub fn login(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// A status as the forge shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShownStatus {
    pub name: String,
    pub state: StatusState,
    pub description: String,
}

/// Something that people do to a repository on the forge.
enum Action<'a> {
    /// The branch has moved in the local history.
    Push(&'a str),
    Retarget(PullNumber, &'a str),
    Close(PullNumber),
    Comment(PullNumber, Person, &'a str),
    DeleteComments(PullNumber),
    /// The tag is in the local history.
    PushTag(&'a str),
    Rename(&'a str),
    MakePrivate,
    /// Only on Gitea.
    RemoveCollaborator(Person),
    /// Only on Gitea.
    Promote(Person),
    SetDefaultBranch(&'a str),
    AddWebhook(&'a Url),
}

/// The forge's side of a test.
#[async_trait]
trait Site: Send + Sync {
    async fn config(&self, redirect: &Url) -> ForgeConfig;
    fn token(&self, person: Person) -> Secret;
    async fn authorize(&self, url: &Url, person: Person) -> Url;
    async fn revoke_grants(&self, _: Person) {
        panic!("a stand-in has no account settings");
    }
    async fn create_repo(&self, visibility: Visibility, git: &Git) -> ForgeRepoId;
    async fn delete_repo(&self, repo: ForgeRepoId);
    async fn path(&self, repo: ForgeRepoId) -> String;
    async fn open_pull(&self, repo: ForgeRepoId, branch: &str, target: &str) -> PullNumber;
    async fn act(&self, repo: ForgeRepoId, git: &Git, action: Action<'_>);
    async fn statuses(&self, repo: ForgeRepoId, sha: &Sha) -> Vec<ShownStatus>;
    async fn comments(&self, repo: ForgeRepoId, pull: PullNumber) -> Vec<String>;
}

pub struct TestForge {
    site: Arc<dyn Site>,
    stand_in: Option<Arc<StandIn>>,
}

impl TestForge {
    pub async fn start(setup: Setup) -> Self {
        if setup == Setup::Gitea {
            return Self { site: Arc::new(gitea::RealGitea::connect()), stand_in: None };
        }
        let stand_in = Arc::new(StandIn::start(setup));
        Self { site: stand_in.clone(), stand_in: Some(stand_in) }
    }

    /// A real Gitea of its own, which shows nothing to those who have not signed in.
    pub fn gitea_requiring_sign_in() -> Self {
        Self { site: Arc::new(gitea::RealGitea::start("[service]\nREQUIRE_SIGNIN_VIEW = true\n")), stand_in: None }
    }

    /// A table with sign-in, webhooks and, except on Gitea, CI tokens. Sign-in may return to `redirect` alone.
    pub async fn config(&self, redirect: &Url) -> ForgeConfig {
        ForgeConfig { webhook_secret: Some(WEBHOOK_SECRET.into()), ..self.site.config(redirect).await }
    }

    /// The code under test, set up for this forge.
    pub async fn client(&self, redirect: &Url) -> Arc<dyn Forge> {
        let forges = Forges::new([(&"demo".to_owned(), &self.config(redirect).await)]).unwrap();
        forges.get("demo").unwrap().clone()
    }

    /// For what only a stand-in can do: fail, count calls and issue CI tokens.
    pub fn stand_in(&self) -> &StandIn {
        self.stand_in.as_ref().expect("real Gitea is not a stand-in")
    }

    /// A token with all of the person's rights.
    pub fn token(&self, person: Person) -> Secret {
        self.site.token(person)
    }

    /// Signs in and consents at an authorization URL. Gives the address that the browser is sent back to.
    pub async fn authorize(&self, url: &Url, person: Person) -> Url {
        self.site.authorize(url, person).await
    }

    /// Revokes every application that the person has authorized. Only on Gitea.
    pub async fn revoke_grants(&self, person: Person) {
        self.site.revoke_grants(person).await;
    }

    /// An empty repository whose default branch is `main`.
    pub async fn create_repo(&self, visibility: Visibility) -> TestRepo {
        let git = Git::init();
        let id = self.site.create_repo(visibility, &git).await;
        TestRepo::new(self.site.clone(), git, id, self.site.path(id).await)
    }
}
