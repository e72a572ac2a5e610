//! Jobs written in a line or two. A commit is a short name, and its run has that name too.

use coverline_core::upload::{Ancestor, CommitFacts, JobFacts, PullFacts};
use coverline_core::{BranchName, FileCoverage, GitBlobId, Label, Sha, TextDigest};

pub fn sha(name: &str) -> Sha {
    Sha::parse(&GitBlobId::of(name.as_bytes()).to_string()).unwrap()
}

#[derive(Clone, Debug)]
pub struct File {
    pub path: String,
    pub text: Vec<u8>,
    pub coverage: FileCoverage,
}

impl File {
    pub fn new(path: &str, text: &[u8], mut coverage: FileCoverage) -> Self {
        coverage.text = Some(TextDigest::Git(GitBlobId::of(text)));
        Self { path: path.to_owned(), text: text.to_vec(), coverage }
    }

    pub fn source(&self) -> &str {
        str::from_utf8(&self.text).unwrap()
    }
}

/// Reads `one=1 two=0 brace`: each word is a line, with its hits if it is relevant.
pub fn file(path: &str, words: &str) -> File {
    let lines = words.split_whitespace().map(|word| word.split_once('=').unwrap_or((word, "")));
    let text: String = lines.clone().map(|(text, _)| format!("{text}\n")).collect();
    File::new(path, text.as_bytes(), FileCoverage::from_hits(lines.map(|(_, hits)| hits.parse().ok())))
}

/// A file whose text depends only on its path and length.
pub fn numbered(path: &str, hits: &[u64]) -> File {
    file(path, &hits.iter().enumerate().map(|(line, hits)| format!("step({path},{line})={hits} ")).collect::<String>())
}

#[derive(Clone, Debug)]
pub struct Job {
    pub commit: CommitFacts,
    pub facts: JobFacts,
    pub files: Vec<File>,
    /// The commit's files besides the measured ones. With `None`, no file list is sent.
    pub also_tracked: Option<Vec<File>>,
    pub sends_source: bool,
}

impl Job {
    /// On `main`, with unknown parents.
    pub fn new(commit: &str, files: impl IntoIterator<Item = File>) -> Self {
        let message = Some(format!("Change {commit}"));
        Self {
            commit: CommitFacts {
                sha: Some(sha(commit)),
                branch: BranchName::parse("main"),
                message,
                ..CommitFacts::default()
            },
            facts: JobFacts { run: Label::parse(commit), ..JobFacts::default() },
            files: files.into_iter().collect(),
            also_tracked: None,
            sends_source: true,
        }
    }

    /// One file, `a.py`, with these hits.
    pub fn of(commit: &str, hits: &[u64]) -> Self {
        Self::new(commit, [numbered("a.py", hits)])
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn parents(self, parents: &[&str]) -> Self {
        let tested =
            Ancestor { sha: self.commit.sha.clone().unwrap(), parents: parents.iter().map(|name| sha(name)).collect() };
        self.with(|job| job.commit.ancestry.push(tested))
    }

    pub fn branch(self, branch: &str) -> Self {
        self.with(|job| job.commit.branch = BranchName::parse(branch))
    }

    pub fn pull(self, number: i64) -> Self {
        self.branch("topic").with(|job| job.commit.pull_request = Some(PullFacts::numbered(number.try_into().unwrap())))
    }

    pub fn flag(self, flag: &str) -> Self {
        self.with(|job| job.facts.flag = Label::parse(flag))
    }

    pub fn run(self, run: &str) -> Self {
        self.with(|job| job.facts.run = Label::parse(run))
    }

    pub fn parallel(self) -> Self {
        self.with(|job| job.facts.parallel = true)
    }
}
