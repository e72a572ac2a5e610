//! The forge clients, against real Gitea and the stand-ins for GitHub and GitLab.
#![allow(clippy::unwrap_used)]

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

mod ci_tokens;
mod failures;
mod history;
mod openapi;
mod reporting;
mod scene;
mod sign_in;
mod webhooks;
