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
        let git = match open(args, ci)? {
            Opened::Repository(git) => git,
            Opened::Files(tested) => return Ok(Self::without_git(Path::new("."))?.with_teams(*tested)),
        };
        let (files, tested) = together(|| git.files(), || args.describe(&git, ci, origin));
        let tested = tested?;
        Ok(Self::new(git, files?).with_teams(tested))
    }

    /// Uses a wait to find out which files have been touched, which takes a while if a report measures many.
    pub fn look_at_files_until(&self, is_done: impl Fn() -> bool) {
        self.files.tracked.iter().take_while(|_| !is_done()).for_each(|file| _ = file.is_surely_clean(&self.root));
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

/// Like [`Checkout::inspect`], for a call that needs no file.
pub fn commit_alone(args: &CommitArgs, ci: &Ci, origin: Origin) -> Result<(Option<Git>, Tested), Error> {
    match open(args, ci)? {
        Opened::Repository(git) => args.describe(&git, ci, origin).map(|tested| (Some(git), tested)),
        Opened::Files(tested) => Ok((None, *tested)),
    }
}

enum Opened {
    Repository(Git),
    Files(Box<Tested>),
}

fn open(args: &CommitArgs, ci: &Ci) -> Result<Opened, Error> {
    let here = Path::new(".");
    match (Git::open(here), &ci.commit) {
        (Ok(git), _) => Ok(Opened::Repository(git)),
        (Err(_), Some(sha)) if !is_in_repository(here) => {
            Ok(Opened::Files(args.describe_without_git(sha, ci, here)?.into()))
        }
        (Err(error), _) => Err(error.into()),
    }
}

/// A repository that git refuses to open is a fault to report, and not the same as none.
fn is_in_repository(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|above| above.join(".git").is_dir()))
}
