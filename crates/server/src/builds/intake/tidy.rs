//! Bounds on what clients say about themselves, so that all of it can be stored and shown.

use coverline_core::codeowners::{self, CodeOwnersFile};
use coverline_core::names::one_line;
use coverline_core::path;
use coverline_core::upload::{CommitFacts, JobFacts, is_real_date};
use url::Url;

const MAX_ANCESTRY: usize = 2000;
const MAX_PARENTS: usize = 64;
const MAX_CHANGED_PATHS: usize = 20_000;
const MAX_MESSAGE_CHARS: usize = 4000;
const MAX_SETTINGS_CHARS: usize = 100_000;
const MAX_URL_BYTES: usize = 2000;
const MAX_WARNINGS: usize = 20;

pub fn commit(mut commit: CommitFacts) -> CommitFacts {
    let line = |text: Option<String>| text.map(|text| one_line(&text, 200)).filter(|text| !text.is_empty());
    commit.message =
        commit.message.map(|text| storable(text.trim(), MAX_MESSAGE_CHARS)).filter(|text| !text.is_empty());
    commit.author = line(commit.author);
    commit.committed_at = commit.committed_at.filter(is_real_date);
    commit.committer = line(commit.committer);
    commit.committer_email = line(commit.committer_email);
    commit.settings_file = commit.settings_file.map(|text| storable(&text, MAX_SETTINGS_CHARS));
    // A pull request is judged by its target's teams.
    commit.codeowners = commit.codeowners.filter(|_| commit.pull_request.is_none()).map(readable_codeowners);
    commit.ancestry.truncate(MAX_ANCESTRY);
    commit.ancestry.iter_mut().for_each(|ancestor| ancestor.parents.truncate(MAX_PARENTS));
    commit.learn_from_subject();
    if let Some(pull) = &mut commit.pull_request {
        // A partial list would hide files from the gates, so a long one counts as unknown.
        let changed = pull.changed_paths.take().filter(|paths| paths.len() <= MAX_CHANGED_PATHS);
        pull.changed_paths = changed.map(|paths| paths.iter().map(|changed| path::clean(changed)).collect());
        pull.start_texts.take_if(|texts| texts.len() > MAX_CHANGED_PATHS);
        pull.start_texts.iter_mut().for_each(|texts| texts.retain(|changed, _| path::is_clean(changed)));
    }
    commit
}

pub fn job(mut job: JobFacts) -> JobFacts {
    job.url = job.url.as_deref().and_then(web_link);
    job.warnings = job.warnings.iter().take(MAX_WARNINGS).map(|warning| one_line(warning, 1000)).collect();
    job
}

/// At most one for each place where a forge looks.
fn readable_codeowners(mut files: Vec<CodeOwnersFile>) -> Vec<CodeOwnersFile> {
    let take = |place: &&str| {
        let mut file = files.swap_remove(files.iter().position(|file| file.path == *place)?);
        file.text.take_if(|text| text.len() > codeowners::MAX_BYTES);
        Some(file)
    };
    codeowners::PLACES.iter().filter_map(take).collect()
}

fn storable(text: &str, max_chars: usize) -> String {
    text.chars().filter(|&c| c != '\0').take(max_chars).collect()
}

/// Only a web address may become a link, and never with the password that CI put in it.
fn web_link(text: &str) -> Option<String> {
    let mut url =
        Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && text.len() <= MAX_URL_BYTES)?;
    url.set_username("").and_then(|()| url.set_password(None)).ok()?;
    Some(url.into())
}
