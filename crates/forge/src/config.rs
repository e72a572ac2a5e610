//! A `[forges.NAME]` table.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use url::Url;

/// A token or password. It has no `Display`, and its `Debug` hides it.
#[derive(Clone, Deserialize)]
#[serde(from = "String")]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&str> for Secret {
    /// A pasted secret often brings a line end along.
    fn from(text: &str) -> Self {
        Self(text.trim().to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Secret(..)")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ForgeKind {
    GitHub,
    GitLab,
    #[serde(alias = "forgejo")]
    Gitea,
}

impl fmt::Display for ForgeKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, out)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ForgeConfig {
    pub kind: ForgeKind,
    /// The address that people open in a browser.
    pub url: Url,
    /// The root of the REST API, where it is not in the usual place.
    pub api_url: Option<Url>,
    /// Of the account that posts statuses and comments.
    pub token: Option<Secret>,
    /// A GitHub App, in place of `token`.
    pub app_id: Option<u64>,
    pub app_private_key_file: Option<PathBuf>,
    /// For signing in.
    pub oauth_client_id: Option<String>,
    pub oauth_client_secret: Option<Secret>,
    pub webhook_secret: Option<Secret>,
    /// The issuer of the CI tokens that may upload, spelt as in their `iss` claim.
    pub oidc_issuer: Option<Url>,
}

/// What is wrong with one forge's table.
#[derive(Debug, thiserror::Error)]
#[error("in [forges.{forge}]: {problem}")]
pub struct ConfigError {
    pub(crate) forge: String,
    pub(crate) problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("`{0}` must be an http or https address with no user name, password, query or fragment")]
    Address(&'static str),
    #[error("`{0}` is empty; give it a value or remove it")]
    Empty(&'static str),
    #[error("`{0}` and `{1}` must be set together")]
    Unpaired(&'static str, &'static str),
    #[error("`token` is missing; set it to the token of an account that may write statuses and comments")]
    NoToken,
    #[error("`app_id` is for GitHub alone, in place of `token`; remove one of them")]
    MisplacedApp,
    #[error("cannot read `app_private_key_file` ({0}): {1}")]
    UnreadableKey(PathBuf, std::io::Error),
    #[error("`app_private_key_file` ({0}) is not an RSA key in PEM form; use the file that GitHub gave you")]
    InvalidKey(PathBuf),
    #[error("cannot set up an HTTP client: {0}")]
    Client(#[from] reqwest::Error),
}

impl ForgeConfig {
    /// A forge with nothing optional set.
    pub fn new(kind: ForgeKind, url: Url, token: Secret) -> Self {
        Self {
            kind,
            url,
            api_url: None,
            token: Some(token),
            app_id: None,
            app_private_key_file: None,
            oauth_client_id: None,
            oauth_client_secret: None,
            webhook_secret: None,
            oidc_issuer: None,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Problem> {
        let addresses =
            [("url", Some(&self.url)), ("api_url", self.api_url.as_ref()), ("oidc_issuer", self.oidc_issuer.as_ref())];
        if let Some((key, _)) = addresses.iter().find(|(_, url)| url.is_some_and(|url| !is_plain(url))) {
            return Err(Problem::Address(key));
        }
        let secrets = [
            ("token", &self.token),
            ("oauth_client_secret", &self.oauth_client_secret),
            ("webhook_secret", &self.webhook_secret),
        ];
        if let Some((key, _)) = secrets.iter().find(|(_, secret)| secret.as_ref().is_some_and(|s| s.0.is_empty())) {
            return Err(Problem::Empty(key));
        }
        if self.oauth_client_id.is_some() != self.oauth_client_secret.is_some() {
            return Err(Problem::Unpaired("oauth_client_id", "oauth_client_secret"));
        }
        if self.app_id.is_some() != self.app_private_key_file.is_some() {
            return Err(Problem::Unpaired("app_id", "app_private_key_file"));
        }
        if self.app_id.is_some() && (self.kind != ForgeKind::GitHub || self.token.is_some()) {
            return Err(Problem::MisplacedApp);
        }
        Ok(())
    }

    pub(crate) fn required_token(&self) -> Result<Secret, Problem> {
        self.token.clone().ok_or(Problem::NoToken)
    }

    pub(crate) fn api_root(&self) -> Url {
        let usual = || match (self.kind, self.url.host_str()) {
            (ForgeKind::GitHub, Some(host)) if host == "github.com" || host.ends_with(".ghe.com") => {
                Url::parse(&format!("https://api.{host}")).unwrap_or_else(|_| self.url.clone())
            }
            (ForgeKind::GitHub, _) => crate::http::below(&self.url, ["api", "v3"]),
            (ForgeKind::GitLab, _) => crate::http::below(&self.url, ["api", "v4"]),
            (ForgeKind::Gitea, _) => crate::http::below(&self.url, ["api", "v1"]),
        };
        self.api_url.clone().unwrap_or_else(usual)
    }
}

fn is_plain(url: &Url) -> bool {
    let extras = !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some();
    matches!(url.scheme(), "http" | "https") && !extras
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(kind: ForgeKind, url: &str) -> ForgeConfig {
        ForgeConfig::new(kind, url.parse().unwrap(), "hunter2\n".into())
    }

    #[test]
    fn the_api_is_found_from_the_web_address() {
        for (kind, url, api) in [
            (ForgeKind::GitHub, "https://github.com", "https://api.github.com/"),
            (ForgeKind::GitHub, "https://acme.ghe.com/", "https://api.acme.ghe.com/"),
            (ForgeKind::GitHub, "https://git.example.com", "https://git.example.com/api/v3"),
            (ForgeKind::GitLab, "https://example.com/gitlab/", "https://example.com/gitlab/api/v4"),
            (ForgeKind::Gitea, "http://127.0.0.1:3000", "http://127.0.0.1:3000/api/v1"),
        ] {
            assert_eq!(config(kind, url).api_root().as_str(), api);
        }
    }

    #[test]
    fn a_secret_is_trimmed_and_never_printed() {
        let config = config(ForgeKind::Gitea, "https://git.example.com");
        assert_eq!(config.required_token().unwrap().expose(), "hunter2");
        assert!(!format!("{config:?}").contains("hunter2"));
    }

    #[test]
    fn a_mistake_names_its_key() {
        let good = config(ForgeKind::Gitea, "https://git.example.com");
        let app = ForgeConfig { app_id: Some(1), ..good.clone() };
        for (bad, words) in [
            (config(ForgeKind::Gitea, "https://me:hunter2@git.example.com"), "`url` must be"),
            (config(ForgeKind::Gitea, "git.example.com:3000"), "`url` must be"),
            (ForgeConfig { webhook_secret: Some(" ".into()), ..good.clone() }, "`webhook_secret` is empty"),
            (ForgeConfig { oauth_client_id: Some("id".into()), ..good }, "`oauth_client_secret` must be set"),
            (app.clone(), "`app_private_key_file` must be set"),
            (ForgeConfig { app_private_key_file: Some("key.pem".into()), ..app }, "for GitHub alone"),
        ] {
            let message = bad.check().unwrap_err().to_string();
            assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
        }
    }
}
