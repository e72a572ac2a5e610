//! A build's result in Markdown. It has no table, where a `|` in a name would end its code span, and no image.

use coverline_core::compare::{Cause, Details, FileChange};
use coverline_core::explain::{self, plural};
use coverline_core::figures::{Comparison, Summary, Verdict};
use coverline_core::gates::CheckState;
use coverline_core::percent;
use coverline_store::builds::{FullBuild, Trust};

use super::markdown::code;
use super::{Subject, misses};
use crate::app::error::Result;
use crate::app::{App, links};

const MAX_FILES: usize = 10;
const MAX_STRETCHES: usize = 6;
const MAX_WARNINGS: usize = 5;

/// Whether a reviewer would learn anything from a comment that the status does not tell.
pub fn has_news(Subject { full, verdict, .. }: &Subject) -> bool {
    let has_changes = full.figures.as_ref().is_some_and(|figures| match &figures.comparison {
        Some(Comparison { tally, unreported_files, .. }) => {
            tally.causes.values().sum::<u64>() + tally.unknown_files + unreported_files > 0
                || full.build.summary.as_ref().and_then(Summary::delta).is_some_and(|delta| !delta.is_zero())
        }
        None => true,
    });
    *verdict != Verdict::Passed || has_changes || !full.status.settings_problems.is_empty()
}

pub fn headline(Subject { full, verdict, .. }: &Subject) -> String {
    let outcome = match verdict {
        Verdict::Passed => "Coverage passed",
        Verdict::Failed => "Coverage failed",
        Verdict::Waived => "Coverage failed, and was waived",
        Verdict::Pending => "Coverage is pending",
        Verdict::Error => return "Coverage could not be judged".to_owned(),
    };
    let Some(summary) = &full.build.summary else { return format!("{outcome}: nothing to measure") };
    let delta =
        summary.delta().map(|delta| if delta.is_zero() { " (no change)".to_owned() } else { format!(" ({delta}%)") });
    format!("{outcome}: {}{}", percent::text(summary.headline()), delta.unwrap_or_default())
}

/// The blocks are in the order of their worth, since a long text is cut at its end.
pub async fn markdown(app: &App, subject: &Subject) -> Result<String> {
    let full = &subject.full;
    let figures = full.figures.as_ref().filter(|_| subject.verdict != Verdict::Error);
    let comparison = figures.and_then(|figures| figures.comparison.as_ref());
    let mut blocks = vec![format!("### {}", headline(subject)), provenance(app, full, comparison)];
    blocks.extend(full.failure().map(code));
    if let Some(waiver) = full.build.waiver.as_ref().filter(|_| subject.verdict == Verdict::Waived) {
        blocks.push(format!("Waived by {}: {}", code(&waiver.by), code(&waiver.reason)));
    }
    if let Some(summary) = full.build.summary.as_ref().filter(|_| figures.is_some()) {
        blocks.push(bullets(key_figures(summary, comparison)));
        blocks.extend(section("Checks", checks(full)));
    }
    if let Some(comparison) = comparison {
        let details = app.content(full.repo.id).details(comparison.details).await?;
        blocks.extend(section("Lines that need tests", worst_files(app, full, &details)));
        blocks.extend(section("Changed files that no report mentions", unreported(&details)));
        let causes = explain::causes(&comparison.tally).into_iter().map(|(_, sentence)| sentence);
        let excuses =
            explain::excuses(&comparison.tally).into_iter().map(|(_, sentence)| format!("Excused: {sentence}"));
        blocks.extend(section("Why the total moved", causes.chain(excuses).collect()));
    }
    blocks.extend(section("Warnings", full.status.warnings.iter().take(MAX_WARNINGS).map(|text| code(text)).collect()));
    Ok(blocks.join("\n\n") + "\n")
}

fn bullets(items: Vec<String>) -> String {
    items.iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

fn section(title: &str, items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| format!("#### {title}\n\n{}", bullets(items)))
}

fn provenance(app: &App, full: &FullBuild, comparison: Option<&Comparison>) -> String {
    let build = &full.build;
    let name = if build.trust == Trust::Unverified { "Unverified build" } else { "Build" };
    let commit = build.head().map(|head| format!(" of {}", code(head.short()))).unwrap_or_default();
    let base = comparison.map(|Comparison { base, .. }| {
        let name = base.sha.as_ref().map_or_else(|| "an earlier build".to_owned(), |sha| code(sha.short()));
        format!(", compared with [{name}]({}), {}", app.build_url(base.id), explain::base(base))
    });
    format!("[{name}{commit}]({}){}.", app.build_url(build.id), base.unwrap_or_default())
}

fn key_figures(summary: &Summary, comparison: Option<&Comparison>) -> Vec<String> {
    let patch = match comparison {
        Some(comparison) => explain::patch(&comparison.tally).unwrap_or_else(|| "Patch coverage is unknown".to_owned()),
        None => "There is no base to compare with".to_owned(),
    };
    let lost = comparison.and_then(|comparison| explain::lost(&comparison.tally));
    [format!("**{patch}**")].into_iter().chain(lost).chain([explain::relevant(summary)]).collect()
}

fn checks(full: &FullBuild) -> Vec<String> {
    let checks = full.checks();
    let groups = [(CheckState::Failed, "**Failed**"), (CheckState::Skipped, "Skipped"), (CheckState::Passed, "Passed")];
    let lines = groups.into_iter().flat_map(|(state, word)| {
        let of_state = checks.iter().filter(move |check| check.state == state);
        of_state.map(move |check| format!("{word} {}: {}", code(&check.name), check.summary))
    });
    lines.collect()
}

fn worst_files(app: &App, full: &FullBuild, details: &Details) -> Vec<String> {
    let files = misses::worst_first(details);
    let mut items: Vec<_> = files.iter().take(MAX_FILES).map(|file| file_item(app, full, file)).collect();
    if files.len() > MAX_FILES {
        let rest = plural((files.len() - MAX_FILES) as u64, "more file");
        items.push(format!("and [{rest}]({})", app.build_url(full.build.id)));
    }
    items
}

/// "`cart.rs`: 3 new lines missed (12–13, 20); 1 line no longer covered (41)", all of it linked.
fn file_item(app: &App, full: &FullBuild, file: &FileChange) -> String {
    let url = format!("{}{}", app.public_url, links::source(full.build.id, &file.path));
    let part = |(cause, noun, rest): (Cause, &str, &str)| {
        let lines = || misses::lines(file).filter(|line| line.cause == cause).map(|line| (line.number, line.cause));
        let stretches = misses::stretches(lines());
        let links = stretches.iter().take(MAX_STRETCHES).map(|&misses::Stretch { first, last, .. }| {
            let label = if first == last { first.to_string() } else { format!("{first}–{last}") };
            format!("[{label}]({url}#L{first})")
        });
        let links: Vec<_> = links.chain((stretches.len() > MAX_STRETCHES).then(|| "…".to_owned())).collect();
        (!links.is_empty()).then(|| format!("{} {rest} ({})", plural(lines().count() as u64, noun), links.join(", ")))
    };
    let kinds = [(Cause::NewMissed, "new line", "missed"), (Cause::Lost, "line", "no longer covered")];
    let parts: Vec<_> = kinds.into_iter().filter_map(part).collect();
    format!("[{}]({url}): {}", code(&file.path), parts.join("; "))
}

fn unreported(details: &Details) -> Vec<String> {
    let paths = &details.unreported_paths;
    Vec::from_iter((!paths.is_empty()).then(|| explain::list(paths.iter().map(|path| code(path)))))
}
