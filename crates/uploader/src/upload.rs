//! `coverline upload`

use std::io;
use std::path::{Path, PathBuf};

use coverline_core::blob::Address;
use coverline_core::chunk::{self, ChunkRef};
use coverline_core::upload::{CommitFacts, JobFacts};
use coverline_core::wire::NewJob;
use coverline_core::{Label, Report};

use crate::ci::{Ci, Env};
use crate::client::ServerArgs;
use crate::commit::{CommitArgs, Origin, Tested};
use crate::console::{self, counted, covered};
use crate::error::{Error, Status};
use crate::git::{FileList, Git};
use crate::outcome::OutcomeArgs;
use crate::reports::{self, Matcher, Merged, PathArgs, Unmatched};
use crate::sources::Sources;
use crate::threads::together;
use crate::transfer::Parcel;
use crate::{discover, merge, sources};

#[derive(clap::Args)]
pub struct UploadArgs {
    /// Reports in any known format, or folders to search [default: search the current folder]
    #[arg(value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// A label for this kind of job, such as `unit`
    #[arg(long)]
    flag: Option<String>,
    /// Tells this job from the others of its run, so that a re-run replaces it
    #[arg(long)]
    name: Option<String>,
    /// More jobs follow, and `coverline finish` after them
    #[arg(long, conflicts_with = "wait")]
    parallel: bool,
    /// The run that this job belongs to [default: from the CI system, else the commit]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Which attempt at the job this is, from 1 [default: from the CI system]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    attempt: Option<u32>,
    /// Send digests of the source files, but not their text
    #[arg(long)]
    no_source: bool,
    /// Show what would be sent, and contact no server
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    commit: CommitArgs,
    #[command(flatten)]
    paths: PathArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    pub(crate) outcome: OutcomeArgs,
}

impl UploadArgs {
    pub(crate) fn run(&self) -> Result<Status, Error> {
        let env = Env::current();
        let ci = Ci::detect(&env);
        let here = [PathBuf::from(".")];
        let places = if self.reports.is_empty() { &here[..] } else { &self.reports };
        let (folders, named): (Vec<_>, Vec<_>) = places.iter().partition(|place| place.is_dir());
        let mut named = named.into_iter().map(|path| reports::read(path));
        let (first, checkout) = together(|| named.next(), || self.inspect_checkout(&ci));
        let (git, files, Tested { facts: commit, changes, warnings }) = checkout?;
        let mut merged = self.measure(&git, &files, first.into_iter().chain(named), &folders)?;
        merged.warnings.extend(warnings);
        merged.warnings.iter().for_each(console::warn);
        let job = self.job_facts(&ci, &commit, merged.warnings.clone());
        self.outcome.say(summary(&merged, &commit, &job));
        if self.dry_run {
            return Ok(self.show(&merged));
        }

        let client = self.server.client(&env, &ci, commit.pull_request.as_ref().map(|pull| pull.number))?;
        let (parcel, report, tree) =
            sources::identify(&git, &files, &mut merged.report, &changes, |report, sources| {
                self.pack(report, sources)
            })?;
        let new_job = NewJob { commit, job, report, tree: Some(tree) };
        let receipt = parcel.deliver(&client, &git, || client.add_job(&new_job))?;
        // The process is about to end, and freeing a large report takes a while.
        std::mem::forget((merged, files, parcel));
        self.outcome.report(&client, receipt, &new_job.job.warnings)
    }

    /// Also gives the names of the report's chunks and of the file list's.
    fn pack(&self, report: &Report, sources: Sources) -> (Parcel, Vec<ChunkRef>, Vec<Address>) {
        let mut parcel = Parcel::default();
        if !self.no_source {
            parcel.texts = sources.texts;
        }
        let chunks = chunk::encode(report).into_iter();
        let report = chunks.map(|chunk| ChunkRef { shape: parcel.add(chunk.shape), counts: parcel.add(chunk.counts) });
        let report = report.collect();
        let tree = sources.tree.encode().into_iter().map(|chunk| parcel.add(chunk)).collect();
        (parcel, report, tree)
    }

    fn inspect_checkout(&self, ci: &Ci) -> Result<(Git, FileList, Tested), Error> {
        let git = Git::open(Path::new("."))?;
        let origin = if self.dry_run { Origin::Offline } else { Origin::MayAsk };
        let (files, tested) = together(|| git.files(), || self.commit.describe(&git, ci, origin));
        let tested = tested?;
        Ok((git, files?, tested))
    }

    /// Adds up the named reports, one by one, and those that are found in `folders`.
    fn measure(
        &self,
        git: &Git,
        files: &FileList,
        named: impl Iterator<Item = Result<Unmatched, Error>>,
        folders: &[&PathBuf],
    ) -> Result<Merged, Error> {
        let matcher = Matcher::new(git.root(), &files.paths().collect::<Vec<_>>(), &self.paths);
        let mut merged = Merged::default();
        for unmatched in named {
            merged.add(matcher.apply(unmatched?));
        }
        let candidates = folders.iter().map(|folder| discover::candidates(folder)).collect::<Result<Vec<_>, _>>()?;
        discover::add(candidates.concat(), git, files, &matcher, &mut merged)?;
        if merged.inputs.is_empty() {
            merged.warnings.iter().for_each(console::warn);
            let remedy = "run the tests with coverage on first, or name the report: coverline upload path/to/lcov.info";
            return Err(Error::Usage(format!("no coverage report was found; {remedy}")));
        }
        Ok(merged)
    }

    fn job_facts(&self, ci: &Ci, commit: &CommitFacts, warnings: Vec<String>) -> JobFacts {
        let label = |argument: &Option<String>| Label::parse(argument.as_ref()?);
        JobFacts {
            run_alias: None,
            run: label(&self.run).or_else(|| ci.run.clone()).or_else(|| Label::parse(commit.sha.as_ref()?.as_str())),
            attempt: self.attempt.or(ci.attempt),
            flag: label(&self.flag),
            more_flags: Vec::new(),
            name: label(&self.name),
            leg: ci.leg.clone(),
            parallel: self.parallel,
            service: ci.service.clone(),
            url: ci.url.clone(),
            warnings,
        }
    }

    fn show(&self, merged: &Merged) -> Status {
        let out = io::BufWriter::new(io::stdout());
        // As with all that is said to people, a closed stream is no failure.
        let _ =
            if self.outcome.json { merge::write_json(merged, out) } else { merge::write_table(&merged.report, out) };
        self.outcome.say("Nothing was sent (--dry-run).");
        Status::Done
    }
}

fn summary(merged: &Merged, commit: &CommitFacts, job: &JobFacts) -> String {
    let inputs: Vec<_> = merged.inputs.iter().map(|path| path.to_string_lossy()).collect();
    let pull = commit.pull_request.as_ref();
    let facts = [
        commit.sha.as_ref().map(|sha| format!("commit {}", sha.short())),
        commit.branch.as_ref().map(|branch| format!("branch {branch}")),
        pull.map(|pull| format!("pull request {}", pull.number)),
        pull.and_then(|pull| pull.target.as_ref()).map(|target| format!("target {target}")),
        job.service.as_ref().zip(job.run.as_ref()).map(|(service, run)| format!("{service} run {run}")),
        job.attempt.filter(|&attempt| attempt > 1).map(|attempt| format!("attempt {attempt}")),
        job.flag.as_ref().map(|flag| format!("flag {flag}")),
    ];
    format!(
        "Read {}: {} in {}\nJob: {}",
        inputs.join(", "),
        covered(merged.report.totals().lines, "lines"),
        counted(merged.report.files.len() as u64, "file"),
        facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    )
}
