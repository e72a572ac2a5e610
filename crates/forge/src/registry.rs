//! The configured forges, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::ci_token::{self, Issuer};
use crate::config::Problem;
use crate::gitea::Gitea;
use crate::github::GitHub;
use crate::gitlab::GitLab;
use crate::{CiIdentity, CiTokenError, ConfigError, Forge, ForgeConfig, ForgeKind, Secret, http};

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Forges(Arc<BTreeMap<String, Entry>>);

struct Entry {
    forge: Arc<dyn Forge>,
    issuer: Option<Issuer>,
}

impl Forges {
    /// Checks the tables and reads any App key. Nothing is contacted.
    pub fn new<'a>(tables: impl IntoIterator<Item = (&'a String, &'a ForgeConfig)>) -> Result<Self, ConfigError> {
        let entries = tables.into_iter().map(|(name, config)| match Entry::new(config) {
            Ok(entry) => Ok((name.clone(), entry)),
            Err(problem) => Err(ConfigError { forge: name.clone(), problem }),
        });
        Ok(Self(Arc::new(entries.collect::<Result<_, _>>()?)))
    }

    pub fn get(&self, name: &str) -> Option<&Arc<dyn Forge>> {
        self.0.get(name).map(|entry| &entry.forge)
    }

    /// In the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Arc<dyn Forge>)> {
        self.0.iter().map(|(name, entry)| (name.as_str(), &entry.forge))
    }

    /// Verifies an OIDC token from a CI job. Gives the name of the forge that vouches for it, and what it says.
    pub async fn verify_ci_token(&self, token: &Secret, audience: &str) -> Result<(&str, CiIdentity), CiTokenError> {
        let claimed = ci_token::claimed_issuer(token)?;
        let mut issuers = self.0.iter().filter_map(|(name, entry)| Some((name, entry.issuer.as_ref()?)));
        let Some((name, issuer)) = issuers.find(|(_, issuer)| issuer.is_named(&claimed)) else {
            return Err(CiTokenError::UnknownIssuer(coverline_core::names::one_line(&claimed, 100)));
        };
        Ok((name, issuer.verify(token, audience).await?))
    }
}

impl Entry {
    fn new(config: &ForgeConfig) -> Result<Self, Problem> {
        config.check()?;
        let client = http::client()?;
        let forge: Arc<dyn Forge> = match config.kind {
            ForgeKind::GitHub => Arc::new(GitHub::new(config, &client)?),
            ForgeKind::GitLab => Arc::new(GitLab::new(config, &client)?),
            ForgeKind::Gitea => Arc::new(Gitea::new(config, &client)?),
        };
        Ok(Self { forge, issuer: config.oidc_issuer.as_ref().map(|url| Issuer::new(config.kind, url, &client)) })
    }
}
