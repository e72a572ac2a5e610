//! `coverline upload`

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use coverline_core::attachments::Encoded;
use coverline_core::blob::Address;
use coverline_core::chunk::{self, ChunkRef};
use coverline_core::settings::{Globs, Settings, SettingsFile};
use coverline_core::tree::Tree;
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
use crate::transfer::{self, Parcel};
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

/// A job's content, and the names of the report's chunks and of the file list's.
struct Packed {
    parcel: Parcel,
    report: Vec<ChunkRef>,
    tree: Option<Vec<Address>>,
}

impl UploadArgs {
    pub(crate) fn run(&self) -> Result<Status, Error> {
        let env = Env::current();
        let ci = Ci::detect(&env);
        let (inputs, checkout, Tested { facts: commit, tree: commit_tree, changes, warnings }) = self.open(&ci)?;
        let ignore = ignored_paths(&commit);
        let mut merged = inputs.mutants_suffice(!self.reports.is_empty()).measure(&checkout, &self.paths, &ignore)?;
        merged.warnings.extend(warnings);
        let mut attachments = Encoded::default();
        let tested = merged.report.files.iter().filter(|(_, file)| file.tests.is_some());
        let tested: Report = tested.map(|(path, file)| (path, file.clone())).collect();
        let pull = commit.pull_request.as_ref().map(|pull| pull.number);
        let client = || self.server.client(&env, &ci, checkout.git.as_ref(), pull);
        let (packed, (client, too_large)) = together(
            || (!self.dry_run).then(|| self.pack(&checkout, &mut merged.report)),
            || ((!self.dry_run).then(client), attachments.add_tests_by_line(&tested).err()),
        );
        merged.warnings.extend(too_large.map(|error| error.to_string()));
        let test_run = std::mem::take(&mut merged.test_run);
        test_run.summary().iter().for_each(|summary| self.outcome.say(summary));
        merged.warnings.extend(test_run.attach_to(&mut attachments, !self.no_source));
        merged.warnings.iter().for_each(console::warn);
        let job = self.job_facts(&ci, &commit, merged.warnings.clone());
        let counting = Self::without_ignored(&merged.report, &ignore);
        self.outcome.say(summary(&merged.inputs, &counting, &commit, &job));
        let Some((Packed { mut parcel, report, tree }, client)) = packed.transpose()?.zip(client.transpose()?) else {
            return Ok(self.show(&counting, &merged.warnings));
        };

        // A CI job may rewrite its sources before it tests them, and each of its jobs in its own way.
        let uncommitted = if ci.service.is_none() {
            sources::uncommitted(&checkout, &merged.report, commit_tree.as_ref())
        } else {
            Vec::new()
        };
        let question =
            tree.clone().filter(|_| !self.no_source).map(|tree| SourcesQuestion { commit: commit.clone(), tree });
        let new_job = NewJob { commit, job, report, tree, uncommitted, attachments: parcel.attach(attachments) };
        let receipt = transfer::until_whole(|| {
            match &question {
                None => parcel.send_missing(&client, &checkout)?,
                Some(question) => {
                    let wanted = parcel.send_and_ask(question, &client, &checkout)?;
                    parcel.send_more(
                        sources::further(&checkout, &merged.report, &changes, &wanted),
                        &client,
                        &checkout,
                    )?;
                }
            }
            client.add_job(&new_job)
        })?;
        let status = self.outcome.report(&client, receipt, &new_job.job.warnings);
        // The process is about to end, and freeing a large report takes a while.
        std::mem::forget((merged, tested, checkout, parcel));
        status
    }

    /// Reads the first report while git is asked about the checkout, and then its files are looked at on disk.
    fn open(&self, ci: &Ci) -> Result<(Inputs, Checkout, Tested), Error> {
        let origin = if self.dry_run { Origin::Offline } else { Origin::MayAsk };
        // A report that comes through a pipe may be of tests that are still running, and writing files.
        let stops_looking = AtomicBool::new(!self.reports.iter().all(|report| report.is_file() || report.is_dir()));
        let read = || {
            let inputs = Inputs::open(&self.reports);
            stops_looking.store(true, Ordering::Relaxed);
            inputs
        };
        let inspect = || {
            let inspected = Checkout::inspect(&self.commit, ci, origin);
            inspected.inspect(|(checkout, _)| checkout.look_at_files_until(|| stops_looking.load(Ordering::Relaxed)))
        };
        // A new thread may wait a while for a core, and git is the slower with most reports.
        let (inspected, inputs) = together(inspect, read);
        inspected.map(|(checkout, tested)| (inputs, checkout, tested))
    }

    fn pack(&self, checkout: &Checkout, report: &mut Report) -> Result<Packed, Error> {
        let Sources { tree, texts } = sources::identify(checkout, report)?;
        let mut parcel = Parcel::default();
        parcel.may_fetch = self.commit.may_fetch();
        if !self.no_source {
            parcel.texts = texts;
        }
        let (chunks, tree) = together(|| chunk::encode(report), || tree.as_ref().map(Tree::encode));
        let (chunks, tree) = (parcel.add_report(chunks), tree.map(|tree| parcel.add_all(tree)));
        Ok(Packed { parcel, report: chunks, tree })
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
