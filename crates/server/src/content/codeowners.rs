//! A commit's `CODEOWNERS` files, each of which is a blob.

use std::sync::Arc;

use coverline_core::blob::Address;
use coverline_core::codeowners::{CodeOwners, CodeOwnersFile, Dialect};
use coverline_forge::ForgeKind;
use coverline_store::builds::FullBuild;
use coverline_store::repos::Repo;

use super::{Content, Unsaved};
use crate::app::App;
use crate::app::error::Result;

/// Roughly how much larger the compiled patterns are than their text.
const COMPILED_GROWTH: usize = 50;

impl App {
    /// How the repository's forge reads `CODEOWNERS`. One that is not configured may show it by its name.
    pub fn codeowners_dialect(&self, repo: &Repo) -> Option<Dialect> {
        match self.forges.get(&repo.forge).map(|forge| forge.kind()) {
            Some(ForgeKind::GitHub) => Some(Dialect::GitHub),
            Some(ForgeKind::GitLab) => Some(Dialect::GitLab),
            Some(ForgeKind::Gitea) => Some(Dialect::Gitea),
            None => Dialect::of_forge_named(&repo.forge),
        }
    }
}

impl Content<'_> {
    pub async fn save_codeowners(self, files: &[CodeOwnersFile]) -> Result<Vec<Address>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let mut unsaved = Unsaved::default();
        let addresses = files.iter().map(|file| unsaved.add_codeowners(file)).collect();
        self.save(unsaved).await?;
        Ok(addresses)
    }

    pub async fn read_codeowners(self, repo: &Repo, addresses: &[Address]) -> Result<Arc<CodeOwners>> {
        if addresses.is_empty() {
            return Ok(Arc::default());
        }
        let dialect = self.app.codeowners_dialect(repo);
        let read = async {
            let mut files = Vec::new();
            for &address in addresses {
                files.push(CodeOwnersFile::clone(&*self.single(address, CodeOwnersFile::decode).await?));
            }
            let bytes: usize = files.iter().filter_map(|file| file.text.as_ref()).map(String::len).sum();
            Ok((self.app.cpu.run(move || CodeOwners::read(&files, dialect)).await, bytes * COMPILED_GROWTH))
        };
        self.derived((addresses, dialect), read).await
    }

    /// Those by which the build's figures were worked out.
    pub async fn codeowners(self, full: &FullBuild) -> Result<Arc<CodeOwners>> {
        self.read_codeowners(&full.repo, full.codeowners()).await
    }
}
