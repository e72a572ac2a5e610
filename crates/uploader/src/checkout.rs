//! The folder that was tested.

use std::path::{Path, PathBuf};

use crate::ci::Ci;
use crate::commit::{CommitArgs, Origin, Tested};
use crate::error::Error;
use crate::git::{FileList, Git, history_in};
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
        let list_files = |git: Git| Ok(Self::new(git.clone(), git.files()?));
        let (checkout, tested) = open(args, ci, origin, list_files)?;
        Ok(checkout.map_or_else(|| Self::without_git(Path::new(".")), Ok)?.with_teams(tested))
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

/// The commit of the current folder, and what `prepare` makes of its repository if there is one.
pub fn open<T>(
    args: &CommitArgs,
    ci: &Ci,
    origin: Origin,
    prepare: impl FnOnce(Git) -> Result<T, Error>,
) -> Result<(Option<T>, Tested), Error> {
    let here = Path::new(".");
    let (opened, history) = together(|| Git::open(here).map(|git| (git.clone(), prepare(git))), || history_in(here));
    match (opened, &ci.commit) {
        (Ok((git, prepared)), _) => {
            let tested = args.describe(&git, history.map_or_else(|| git.history(), Ok)?, ci, origin)?;
            Ok((Some(prepared?), tested))
        }
        (Err(_), Some(sha)) if !is_in_repository(here) => Ok((None, args.describe_without_git(sha, ci, here)?)),
        (Err(error), _) => Err(error.into()),
    }
}

/// A repository that git refuses to open is a fault to report, and not the same as none.
fn is_in_repository(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| folder.ancestors().any(|above| above.join(".git").is_dir()))
}
