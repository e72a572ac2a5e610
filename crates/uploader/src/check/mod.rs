//! `coverline check`

mod gitlab;
mod stale;
mod terminal;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use coverline_core::Label;
use coverline_core::judge::markdown::Document;
use coverline_core::judge::{BuildResult, Finding};
use coverline_core::percent::Limit;
use coverline_core::settings::Layer;
use serde_json::{Map, json};

use crate::ci::{Ci, Env};
use crate::client::ServerArgs;
use crate::commit::given;
use crate::error::{Error, Status};
use crate::local::{Baseline, Choices, LocalResult, ServerSettings, WorkingTree};
use crate::measure::Inputs;
use crate::reports::{PathArgs, is_one_of};
use crate::threads::together;
use crate::{config, console, github};

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Coverage, test results and mutation reports, or folders to search [default: search the current folder]
    #[arg(value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Compare with where HEAD left this branch or commit [default: the remote's default branch, else main or master]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// A report of the merge base [default: from the server, if one is set]
    #[arg(long, value_name = "FILE")]
    base_report: Vec<PathBuf>,
    /// The reports are only of this kind of job, so lines that other flags cover are not lost
    #[arg(long)]
    flag: Option<Label>,
    /// Use these settings in place of the base's .coverline.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The least coverage of the new lines, in percent, whatever the settings say
    #[arg(long, value_name = "N", value_parser = percentage)]
    min_patch: Option<Limit>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Output::Text)]
    format: Output,
    /// Write to this file instead of the standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    paths: PathArgs,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    /// Each finding as PATH:LINE: with its source, and then the checks
    Text,
    /// The verdict, the checks, the comparison and the findings
    Json,
    /// As in a pull request's comment
    Markdown,
    /// Workflow commands, which annotate the lines
    Github,
    /// A Code Quality report
    Gitlab,
}

fn percentage(text: &str) -> Result<Limit, String> {
    text.trim_end_matches('%').parse::<f64>().map_err(|_| "it is not a number".to_owned())?.try_into()
}

/// What the working tree is judged against.
#[derive(Default)]
struct Base {
    /// The repository's settings on the server.
    server: ServerSettings,
    baseline: Option<Baseline>,
    server_failure: Option<Error>,
}

impl CheckArgs {
    pub(crate) fn run(&self) -> Result<Status, Error> {
        let (inputs, tree) =
            together(|| Inputs::open(&self.reports), || WorkingTree::open(Path::new("."), given(&self.base)));
        let tree = tree?;
        let Base { server, baseline, server_failure } = self.base(&tree)?;
        let min_patch = Map::from_iter([("min_patch".to_owned(), json!(self.min_patch))]);
        let command_line = Layer::default().patched(min_patch).map_err(|error| Error::Usage(error.to_string()))?;
        let file = self.config.as_deref().map(config::read).transpose()?;
        let mut settings = tree.settings(&Choices { command_line, file, server });
        let merged =
            inputs.except(&self.base_report).measure(&tree.checkout, &self.paths, &settings.settings.ignore)?;
        let reported = &merged.report.files;
        // The judge would find no changed line in such a report, and pass anything.
        if !reported.is_empty() && !tree.checkout.files.paths().any(|path| reported.contains_key(path)) {
            merged.warnings.iter().for_each(console::warn);
            return Err(Error::Usage(
                "no path in the reports is a file of this checkout, so nothing can be judged".to_owned(),
            ));
        }
        settings.warnings.extend(merged.warnings.iter().cloned());
        if let Some(output) = self.output.as_deref().filter(|output| {
            is_one_of(output, merged.inputs.iter().chain(&merged.test_run.inputs).chain(&self.base_report))
        }) {
            return Err(Error::Usage(format!(
                "--output would replace the report {}; name another file",
                output.display()
            )));
        }

        if let Some(flag) = self.flag.as_ref().filter(|flag| !settings.settings.counts_flag(flag)) {
            return Err(Error::Usage(format!("the flag {flag} has `counted = false`, so its reports are not judged")));
        }

        let informational = settings.settings.informational;
        let mut judged = tree.judge(&merged, self.flag.as_ref(), settings, baseline)?;
        let has_gates = !judged.result.checks.is_empty();
        match server_failure {
            Some(error) if has_gates => {
                judged
                    .result
                    .warnings
                    .push(format!("Going on without the base's coverage and the server's settings: {error}"));
            }
            Some(error) => {
                let problem = format!("No gate is set here, and the server's could not be read: {error}");
                judged.cannot_judge("server", problem, informational);
            }
            None => {}
        }
        // In CI the checkout is often newer than the reports that an earlier job handed on.
        if Ci::detect(&Env::current()).service.is_none()
            && let Some(problem) = stale::problem(&merged.inputs, &judged.changes, &tree.checkout, &self.paths)?
        {
            if has_gates {
                judged.cannot_judge("reports", problem, informational);
            } else {
                judged.result.warnings.push(format!("{problem}."));
            }
        }
        judged.result.warnings.iter().for_each(console::warn);
        self.deliver(&self.format.render(&judged, &tree.checkout.root))?;
        // The process is about to end, and freeing a large report takes a while.
        std::mem::forget(merged.report);
        Ok(judged.result.headline.verdict.into())
    }

    fn base(&self, tree: &WorkingTree) -> Result<Base, Error> {
        if !self.base_report.is_empty() {
            let baseline = tree.baseline_from_reports(&self.base_report, &self.paths)?;
            return Ok(Base { baseline: Some(baseline), ..Base::default() });
        }
        let env = Env::current();
        let ci = Ci::detect(&env);
        let Some(client) = self.server.reader(&env)? else { return Ok(Base::default()) };
        Ok(match tree.baseline_from_server(client, self.server.repository(&ci), self.flag.as_ref()) {
            Ok((server, baseline)) => Base { server, baseline, server_failure: None },
            Err(error) => Base { server_failure: Some(error), ..Base::default() },
        })
    }

    /// Colours reach only a terminal.
    fn deliver(&self, text: &str) -> Result<(), Error> {
        let Some(path) = &self.output else {
            // A reader that has seen enough is no failure, and the exit status still gives the verdict.
            return match anstream::stdout().write_all(text.as_bytes()) {
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                    Err(Error::file(Path::new("standard output"))(error))
                }
                _ => Ok(()),
            };
        };
        fs::write(path, anstream::adapter::strip_str(text).to_string()).map_err(Error::file(path))
    }
}

impl Output {
    fn render(self, LocalResult { result, judgement, .. }: &LocalResult, root: &Path) -> String {
        #[derive(serde::Serialize)]
        struct WithFindings<'a> {
            #[serde(flatten)]
            result: &'a BuildResult,
            findings: &'a [Finding],
        }
        let findings = &judgement.findings;
        match self {
            Self::Text => terminal::render(result, findings, root),
            Self::Json => format!("{}\n", json!(WithFindings { result, findings })),
            Self::Markdown => {
                Document { result, findings, subject: "The working tree", commit: None, site: None }.render()
            }
            Self::Github => github::annotations(result, findings),
            Self::Gitlab => format!("{}\n", gitlab::code_quality(result, findings, root)),
        }
    }
}
