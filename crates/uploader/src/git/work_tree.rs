//! How the working tree differs from a commit, and what that commit held.

use coverline_core::{GitBlobId, Sha};

use super::{Git, GitError};

/// A path that may differ between a commit and the working tree.
pub struct Edit {
    pub path: String,
    pub earlier: Earlier,
}

pub enum Earlier {
    /// The commit has no regular file there.
    Absent,
    Text(GitBlobId),
    /// A repository that names objects by SHA-256 has no such id.
    Unnamed,
}

impl Git {
    /// Of tracked files, whether staged or not. A file that was only touched may be among them.
    pub fn edits_since(&self, commit: &Sha) -> Result<Vec<Edit>, GitError> {
        let arguments = ["diff-index", "-z", "--raw", "--no-renames", "--ignore-submodules", commit.as_str(), "--"];
        let printed = self.run(&arguments)?;
        let printed = String::from_utf8_lossy(&printed);
        let mut fields = printed.split_terminator('\0');
        let edits = std::iter::from_fn(|| {
            let (modes_and_ids, path) = (fields.next()?, fields.next()?);
            let earlier = match modes_and_ids.split(' ').nth(2).filter(|_| modes_and_ids.starts_with(":100")) {
                Some(id) => GitBlobId::from_hex(id).map_or(Earlier::Unnamed, Earlier::Text),
                None => Earlier::Absent,
            };
            Some(Edit { path: path.to_owned(), earlier })
        });
        Ok(edits.collect())
    }

    /// The paths whose content in the index is not that of `HEAD`.
    pub fn staged(&self) -> Vec<String> {
        self.paths(&["diff-index", "-z", "--cached", "--name-only", "--no-renames", "HEAD", "--"])
    }

    /// Without the ignored ones.
    pub fn untracked(&self) -> Vec<String> {
        self.paths(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    fn paths(&self, arguments: &[&str]) -> Vec<String> {
        self.ask(arguments).unwrap_or_default().split_terminator('\0').map(str::to_owned).collect()
    }

    /// Those of `paths` that the commit has.
    pub fn existing_paths(&self, commit: &Sha, paths: &[&str]) -> Vec<String> {
        self.paths(&[&["ls-tree", "-z", "--name-only", commit.as_str(), "--"], paths].concat())
    }

    pub fn text_at(&self, commit: &Sha, path: &str) -> Option<Vec<u8>> {
        self.run(&["cat-file", "blob", &format!("{commit}:{path}")]).ok()
    }

    /// The last few commits from `tip` on that changed the file, newest first.
    pub fn commits_changing(&self, tip: &Sha, path: &str) -> Vec<Sha> {
        let listed = self.ask(&["rev-list", "--max-count=20", "--first-parent", tip.as_str(), "--", path]);
        listed.unwrap_or_default().lines().filter_map(Sha::parse).collect()
    }

    /// Whether no tracked file but `companions` has changed since the commit that last changed `path`.
    pub fn is_last_change(&self, path: &str, companions: &[&str]) -> bool {
        let last = self.ask(&["--literal-pathspecs", "rev-list", "--max-count=1", "HEAD", "--", path]);
        let Some(last) = last.and_then(|printed| Sha::parse(printed.trim())) else { return false };
        // The oldest commit of a shallow clone seems to add every file.
        if self.shallow_depth().is_some() && self.resolve(&format!("{last}^")).is_none() {
            return false;
        }
        let changed = self.ask(&["diff", "-z", "--name-only", "--no-renames", last.as_str(), "--"]);
        changed.is_some_and(|changed| changed.split_terminator('\0').all(|path| companions.contains(&path)))
    }

    /// `acme/shop`, from the address of `origin`.
    pub fn origin_path(&self) -> Option<String> {
        self.origin().map(|(_, path)| path)
    }

    pub fn origin_host(&self) -> Option<String> {
        self.origin().map(|(host, _)| host)
    }

    fn origin(&self) -> Option<(String, String)> {
        let address = self.ask(&["config", "remote.origin.url"])?;
        let (user_and_host, path) = match address.split_once("://") {
            Some((_, host_and_path)) => host_and_path.split_once('/')?,
            None => address.split_once(':')?,
        };
        let host = user_and_host.rsplit('@').next()?;
        Some((host.to_owned(), path.trim().trim_matches('/').trim_end_matches(".git").to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::super::scratch::Scratch;

    #[test]
    fn the_repositorys_path_is_in_either_form_of_address() {
        let repo = Scratch::new();
        repo.commit("Start");
        for address in ["git@example.com:acme/web/shop.git", "https://me:secret@example.com:8443/acme/web/shop/"] {
            repo.git(&["config", "remote.origin.url", address]);
            assert_eq!(repo.open().origin_path().as_deref(), Some("acme/web/shop"));
        }
    }
}
