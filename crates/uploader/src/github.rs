//! What a job of GitHub Actions shows: annotations, its summary, and its step's outputs.

use std::fs::OpenOptions;
use std::io::Write;

use coverline_core::figures::Verdict;
use coverline_core::gates::CheckState;
use coverline_core::judge::markdown::{Document, Site, cut};
use coverline_core::judge::{BuildResult, Finding, text};
use coverline_core::names::one_line;
use coverline_core::wire::Receipt;
use coverline_core::{BuildId, percent};
use url::form_urlencoded::byte_serialize;

use crate::ci::Env;
use crate::console;

/// The runner drops a longer summary whole.
const MAX_SUMMARY_BYTES: usize = 1_000_000;

/// Workflow commands, one to a line. Failed tests and checks come first, because GitHub shows only ten of each level.
pub fn annotations(result: &BuildResult, findings: &[Finding]) -> String {
    let failed_tests = text::failed_tests_of(result);
    let mut commands =
        Vec::from_iter(failed_tests.map(|text| format!("::warning title=Coverline::{}\n", message(&text))));
    for check in result.checks.iter().filter(|check| matches!(check.state, CheckState::Failed | CheckState::Error)) {
        let is_decisive = !check.informational && result.headline.verdict != Verdict::Waived;
        let level = if is_decisive { "error" } else { "warning" };
        commands.push(format!("::{level} title={}::{}\n", property(&check.name), message(&check.summary)));
    }
    let at = |level, path: &str, first, last, text: &str| {
        format!("::{level} file={},line={first},endLine={last},title=Coverline::{}\n", property(path), message(text))
    };
    for finding in findings {
        let level = if finding.already_untested { "notice" } else { "warning" };
        commands.push(at(level, &finding.path, finding.first, finding.last, &finding.message()));
    }
    for escape in result.judged_comparison().iter().flat_map(|comparison| &comparison.difference.escapes) {
        commands.push(at("notice", &escape.path, escape.line, escape.line, escape.kind.message()));
    }
    commands.concat()
}

fn message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace(char::is_control, "")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}

/// Gitea's and Forgejo's runners set this too, and take the same commands and files.
pub fn is_running(env: &Env) -> bool {
    env.get("GITHUB_ACTIONS") == Some("true")
}

pub fn write_summary_and_outputs(env: &Env, result: &BuildResult, findings: &[Finding], receipt: &Receipt) {
    let url = receipt.url.as_str();
    let builds = url.rsplit_once('/').map_or(url, |(builds, _)| builds);
    let site = Site {
        build: BuildId(receipt.build_id),
        build_url: &|id| format!("{builds}/{id}"),
        source_url: &|path| format!("{url}/source?filename={}", byte_serialize(path.as_bytes()).collect::<String>()),
    };
    let markdown = &Document { result, findings, subject: "Build", commit: None, site: Some(site) }.render();
    let digits = |count: Option<_>| count.and_then(|count| percent::format(count, 2)).unwrap_or_default();
    let patch = result.judged_comparison().and_then(|comparison| comparison.difference.judged.known_patch());
    let outputs = format!(
        "verdict={}\ncoverage={}\npatch={}\nurl={}\n",
        result.headline.verdict.as_str(),
        digits(Some(result.headline.count())),
        digits(patch),
        one_line(url, 2000)
    );
    for (variable, text) in [("GITHUB_STEP_SUMMARY", cut(markdown, MAX_SUMMARY_BYTES)), ("GITHUB_OUTPUT", outputs)] {
        let Some(path) = env.get(variable) else { continue };
        let file = OpenOptions::new().append(true).create(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
            console::warn(format_args!("cannot write to {variable}: {error}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_end_its_command_or_start_another() {
        assert_eq!(property("a,line=9::b%0A\n::error::c"), "a%2Cline=9%3A%3Ab%250A%0A%3A%3Aerror%3A%3Ac");
    }
}
