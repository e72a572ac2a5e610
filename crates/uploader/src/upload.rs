//! `coverline upload`

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;

use coverline_core::attachments::Encoded;
use coverline_core::blob::Address;
use coverline_core::chunk::{self, ChunkRef};
use coverline_core::settings::{Globs, Settings, SettingsFile};
use coverline_core::upload::{CommitFacts, JobFacts};
use coverline_core::wire::{NewJob, SETTINGS_FILE, SourcesQuestion};
use coverline_core::{Label, Report};

use crate::checkout::Checkout;
use crate::ci::{Ci, Env};
use crate::client::ServerArgs;
use crate::commit::{CommitArgs, Origin, Tested};
use crate::console::{self, counted, covered};
use crate::error::{Error, Status};
use crate::measure::Inputs;
use crate::outcome::OutcomeArgs;
use crate::reports::{self, PathArgs};
use crate::sources::Sources;
use crate::threads::together;
use crate::transfer::Parcel;
use crate::{merge, sources};

#[derive(clap::Args)]
pub struct UploadArgs {
    /// Coverage, test results and mutation reports, or folders to search [default: search the current folder]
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
        let origin = if self.dry_run { Origin::Offline } else { Origin::MayAsk };
        let (inputs, checkout) =
            together(|| Inputs::open(&self.reports), || Checkout::inspect(&self.commit, &ci, origin));
        let (checkout, Tested { facts: commit, changes, warnings }) = checkout?;
        let ignore = ignored_paths(&commit);
        let mut merged = inputs.mutants_suffice(!self.reports.is_empty()).measure(&checkout, &self.paths, &ignore)?;
        merged.warnings.extend(warnings);
        let mut attachments = Encoded::default();
        let too_large = attachments.add_tests_by_line(&merged.report).err();
        merged.warnings.extend(too_large.map(|error| error.to_string()));
        let test_run = std::mem::take(&mut merged.test_run);
        test_run.summary().iter().for_each(|summary| self.outcome.say(summary));
        merged.warnings.extend(test_run.attach_to(&mut attachments, !self.no_source));
        merged.warnings.iter().for_each(console::warn);
        let job = self.job_facts(&ci, &commit, merged.warnings.clone());
        let counting = Self::without_ignored(&merged.report, &ignore);
        self.outcome.say(summary(&merged.inputs, &counting, &commit, &job));
        if self.dry_run {
            return Ok(self.show(&counting, &merged.warnings));
        }

        let pull = commit.pull_request.as_ref().map(|pull| pull.number);
        let client = self.server.client(&env, &ci, checkout.git.as_ref(), pull)?;
        let (mut parcel, report, tree) =
            sources::identify(&checkout, &mut merged.report, &changes, |report, sources| self.pack(report, sources))?;
        let question =
            tree.clone().filter(|_| !self.no_source).map(|tree| SourcesQuestion { commit: commit.clone(), tree });
        let attachments = parcel.attach(attachments);
        let new_job = NewJob { commit, job, report, tree, uncommitted: Vec::new(), attachments };
        // A CI job may rewrite its sources before it tests them, and each of its jobs in its own way.
        let uncommitted =
            || if ci.service.is_none() { sources::uncommitted(&checkout, &merged.report) } else { Vec::new() };
        let send_unreported = || {
            let Some(question) = &question else { return Ok(()) };
            let wanted = client.wanted_sources(question)?.paths;
            parcel.send_more(sources::unreported(&checkout, &changes, &wanted), &client, &checkout)
        };
        let receipt = parcel.deliver(&client, &checkout, || {
            let (sent, uncommitted) = together(send_unreported, uncommitted);
            sent.and_then(|()| client.add_job(&NewJob { uncommitted, ..new_job.clone() }))
        })?;
        // The process is about to end, and freeing a large report takes a while.
        std::mem::forget((merged, checkout, parcel));
        self.outcome.report(&client, receipt, &new_job.job.warnings)
    }

    /// Also gives the names of the report's chunks and of the file list's.
    fn pack(&self, report: &Report, sources: Sources) -> (Parcel, Vec<ChunkRef>, Option<Vec<Address>>) {
        let mut parcel = Parcel::default();
        parcel.may_fetch = self.commit.may_fetch();
        if !self.no_source {
            parcel.texts = sources.texts;
        }
        let chunks = chunk::encode(report).into_iter();
        let report = chunks.map(|chunk| ChunkRef { shape: parcel.add(chunk.shape), counts: parcel.add(chunk.counts) });
        let report = report.collect();
        let tree = sources.tree.map(|tree| tree.encode().into_iter().map(|chunk| parcel.add(chunk)).collect());
        (parcel, report, tree)
    }

    /// Ignored files are sent all the same, because the server decides whose settings judge a build.
    fn without_ignored<'r>(report: &'r Report, ignore: &Globs) -> Cow<'r, Report> {
        let mut ignored = report.files.keys().filter(|path| ignore.matches(path));
        let Some(first) = ignored.next() else { return Cow::Borrowed(report) };
        let files = counted(1 + ignored.count() as u64, "file");
        console::note(format_args!("Left out {files} that `ignore` in {SETTINGS_FILE} matches, such as {first}."));
        let kept = report.files.iter().filter(|(path, _)| !ignore.matches(path));
        Cow::Owned(kept.map(|(path, file)| (path, file.clone())).collect())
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

    fn show(&self, report: &Report, warnings: &[String]) -> Status {
        let out = io::BufWriter::new(io::stdout());
        // As with all that is said to people, a closed stream is no failure.
        let _ =
            if self.outcome.json { merge::write_json(report, warnings, out) } else { merge::write_table(report, out) };
        self.outcome.say("Nothing was sent (--dry-run).");
        Status::Done
    }
}

fn ignored_paths(commit: &CommitFacts) -> Globs {
    Settings::resolve(&SettingsFile::read(commit.settings_file.as_deref().unwrap_or_default()).layer).ignore
}

fn summary(inputs: &[PathBuf], report: &Report, commit: &CommitFacts, job: &JobFacts) -> String {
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
    let (lines, files) = (covered(report.totals().lines, "lines"), counted(report.files.len() as u64, "file"));
    let read = (!inputs.is_empty()).then(|| format!("Read {}: {lines} in {files}\n", reports::names(inputs)));
    format!("{}Job: {}", read.unwrap_or_default(), facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}
