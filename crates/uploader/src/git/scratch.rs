//! Temporary repositories for tests.

use std::path::Path;
use std::process::Command;

use coverline_core::Sha;
use tempfile::TempDir;

use super::Git;
use crate::checkout::Checkout;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self::made_by(&["init", "--initial-branch=main"])
    }

    /// `arguments` make a repository in the current folder.
    pub fn made_by(arguments: &[&str]) -> Self {
        let scratch = Self(TempDir::new().unwrap());
        scratch.git(arguments);
        scratch
    }

    pub fn shallow_clone(&self) -> Self {
        Self::made_by(&["clone", "--depth=1", &format!("file://{}", self.path().display()), "."])
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn open(&self) -> Git {
        Git::open(self.path()).unwrap()
    }

    pub fn checkout(&self) -> Checkout {
        Checkout::new(self.open(), self.open().files().unwrap())
    }

    pub fn write(&self, path: &str, text: &str) -> &Self {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    pub fn commit(&self, message: &str) -> Sha {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message", message]);
        self.head()
    }

    pub fn head(&self) -> Sha {
        self.git(&["rev-parse", "HEAD"]).parse().unwrap()
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = git.args(["-c", "user.name=Demo", "-c", "user.email=demo@example.com"]).args(arguments).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}
