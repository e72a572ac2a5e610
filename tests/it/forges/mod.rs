//! Pull request checks, against real Gitea and the stand-ins for GitHub and GitLab.

/// Runs each `async fn(Setup)` against every forge.
macro_rules! on_every_forge {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use coverline_forge::testing::Setup;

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
            async fn gitlab() {
                super::$test(Setup::GitLab).await;
            }
        }
    )+};
}

mod action;
mod comments;
mod facts;
mod outbox;
mod scene;
mod statuses;
mod webhooks;
