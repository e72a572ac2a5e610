//! The folder that was tested.

use std::path::{Path, PathBuf};

use crate::ci::Ci;
use crate::commit::{CommitArgs, Origin, Tested};
use crate::error::Error;
use crate::git::{FileList, Git};
use crate::threads::together;
use crate::{discover, walk};

pub struct Checkout {
    pub root: PathBuf,
    /// `None` for a copy of the files alone, as in a test container.
    pub git: Option<Git>,
    pub files: FileList,
}

impl Checkout {
    /// The checkout that the current folder is in, and its commit. With no repository, the CI system's commit will do.
    pub fn inspect(args: &CommitArgs, ci: &Ci, origin: Origin) -> Result<(Self, Tested), Error> {
        let here = Path::new(".");
        let git = match (Git::open(here), &ci.commit) {
            (Ok(git), _) => git,
            (Err(_), Some(sha)) if !is_in_repository(here) => {
                return Ok(Self::without_git(here)?.with_teams(args.describe_without_git(sha, ci, here)?));
            }
            (Err(error), _) => return Err(error.into()),
        };
        let (files, tested) = together(|| git.files(), || args.describe(&git, ci, origin));
        let tested = tested?;
        Ok(Self::new(git, files?).with_teams(tested))
    }

    /// Adds the `CODEOWNERS` files of a push. A pull request is judged by its target's.
    fn with_teams(self, mut tested: Tested) -> (Self, Tested) {
        if tested.facts.pull_request.is_none() {
            match self.codeowners() {
                // Without git a missing file may just not have been copied.
                Ok(files) => tested.facts.codeowners = (self.git.is_some() || !files.is_empty()).then_some(files),
                Err(warning) => tested.warnings.push(warning),
            }
        }
        (self, tested)
    }

    pub fn new(git: Git, files: FileList) -> Self {
        Self { root: git.root().to_owned(), git: Some(git), files }
    }

    /// Every file below `root` stands in for a tracked one, except those of dependencies.
    fn without_git(root: &Path) -> Result<Self, Error> {
        let root = root.canonicalize().map_err(Error::file(root))?;
        let files = walk::files_below(&root, |folder| !discover::is_foreign(folder)).map_err(Error::file(&root))?;
        let files = FileList::of_paths(files.iter().filter_map(|file| walk::relative(file, &root)));
        Ok(Self { root, git: None, files })
    }
}

/// A repository that git refuses to open is a fault to report, and not the same as none.
fn is_in_repository(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|above| above.join(".git").is_dir()))
}
