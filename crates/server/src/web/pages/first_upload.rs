//! How to upload to a repository, for the pages that say so.

use std::env::consts;

use askama::Template;
use askama::filters::HtmlSafe;
use coverline_forge::ForgeKind;
use coverline_store::repos::Repo;

use crate::accounts::ci_jobs;
use crate::app::App;
use crate::web::download::EXECUTABLE_ROUTE;

/// It holds no secret. It goes inside a card, under a heading.
#[derive(Template)]
#[template(path = "first_upload.html")]
pub struct FirstUpload {
    shell: String,
    /// The command that fetches the server's executable.
    install: String,
    platform: String,
    ci_name: &'static str,
    ci: String,
    /// Whether `ci` needs no stored token.
    uses_oidc: bool,
    coveralls: String,
    codecov: String,
}

impl HtmlSafe for FirstUpload {}

impl FirstUpload {
    pub fn new(app: &App, repo: &Repo) -> Self {
        Self::on_forge(app, &repo.forge)
    }

    pub fn on_forge(app: &App, forge: &str) -> Self {
        let (server, uses_oidc) = (&app.public_url, ci_jobs::are_trusted_on(app, forge));
        let kind = app.forges.get(forge).map(|forge| forge.kind());
        let (ci_name, ci) = match (kind, forge) {
            (Some(ForgeKind::GitLab), _) | (None, "gitlab") => ("GitLab CI", gitlab_job(server, uses_oidc)),
            (Some(ForgeKind::Gitea), _) | (None, "gitea" | "forgejo") => {
                ("Gitea or Forgejo Actions", actions_job(server, uses_oidc.then_some("enable-openid-connect: true")))
            }
            _ => {
                let permissions = "permissions:\n  contents: read\n  id-token: write";
                ("GitHub Actions", actions_job(server, uses_oidc.then_some(permissions)))
            }
        };
        Self {
            shell: format!("export COVERLINE_SERVER={server}\nexport COVERLINE_TOKEN=...\ncoverline upload"),
            install: format!(
                "curl -fsS --create-dirs -o ~/.local/bin/coverline {server}{EXECUTABLE_ROUTE} && \
                 chmod +x ~/.local/bin/coverline && PATH=~/.local/bin:$PATH"
            ),
            platform: format!("{} on {}", if consts::OS == "macos" { "macOS" } else { "Linux" }, consts::ARCH),
            ci_name,
            ci,
            uses_oidc,
            coveralls: format!("COVERALLS_ENDPOINT={server}\nCOVERALLS_HOST={server}\nCOVERALLS_REPO_TOKEN=..."),
            codecov: format!("CODECOV_TOKEN=... codecovcli --enterprise-url {server} upload-process"),
        }
    }
}

fn download_step(server: &str) -> String {
    format!("curl -fsS -o /tmp/coverline {server}{EXECUTABLE_ROUTE} && chmod +x /tmp/coverline")
}

/// `for_oidc` is what lets the job ask for an OIDC token.
fn actions_job(server: &str, for_oidc: Option<&str>) -> String {
    let download = download_step(server);
    let steps = format!(
        "steps:\n  # After the tests:\n  - run: {download}\n  - run: /tmp/coverline upload\n    env:\n      \
         COVERLINE_SERVER: {server}"
    );
    match for_oidc {
        Some(setting) => format!("{setting}\n{steps}"),
        None => format!("{steps}\n      COVERLINE_TOKEN: ${{{{ secrets.COVERLINE_TOKEN }}}}"),
    }
}

fn gitlab_job(server: &str, uses_oidc: bool) -> String {
    let id_token =
        if uses_oidc { format!("id_tokens:\n  COVERLINE_ID_TOKEN:\n    aud: {server}\n") } else { String::new() };
    let download = download_step(server);
    format!(
        "variables:\n  COVERLINE_SERVER: {server}\n{id_token}script:\n  # After the tests:\n  \
         - {download}\n  - /tmp/coverline upload --name \"$CI_JOB_NAME\""
    )
}
