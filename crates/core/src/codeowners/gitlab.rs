//! GitLab's `CODEOWNERS`: sections that each give a path owners of their own, by the last shell pattern to match.

use std::collections::HashMap;
use std::sync::Arc;

use super::rules::{Pattern, Rule, glob, owner, split_pattern};
use crate::Team;

/// The section of the lines before the first heading.
const DEFAULT_SECTION: &str = "codeowners";

/// Reads one line after another.
pub fn reader() -> impl FnMut(&str) -> Result<Option<Rule>, String> {
    let mut sections = HashMap::from([(DEFAULT_SECTION.to_owned(), 0)]);
    let (mut section, mut default_owners) = (0, Arc::<[Team]>::default());
    move |line| {
        if let Some((name, rest)) = heading(line) {
            let next = sections.len();
            section = *sections.entry(name.to_lowercase()).or_insert(next);
            default_owners = owners(rest.split('#').next().unwrap_or_default());
            return Ok(None);
        }
        let (pattern, rest) = split_pattern(line);
        if let Some(excluded) = pattern.strip_prefix('!') {
            let pattern = Pattern::Exclusion { glob: glob(&from_root(excluded))?, section };
            return Ok(Some(Rule { pattern, owners: Arc::default() }));
        }
        let pattern = Pattern::Globs { any_of: vec![glob(&from_root(pattern))?], section };
        Ok(Some(Rule { pattern, owners: if rest.is_empty() { default_owners.clone() } else { owners(rest) } }))
    }
}

/// The name in `^[Name][2] @default`, and what follows the brackets.
pub fn heading(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.strip_prefix('^').unwrap_or(line).strip_prefix('[')?.split_once(']')?;
    let approvals = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    Some((name, approvals.map_or(rest, |(_, rest)| rest)))
}

/// GitLab picks the names out of whatever follows a pattern, even after a `#`.
fn owners(text: &str) -> Arc<[Team]> {
    text.split(|c: char| c.is_whitespace() || matches!(c, ',' | '#')).filter_map(owner).collect()
}

/// A pattern with no leading slash matches at any depth, and only a trailing slash stands for a folder's content.
fn from_root(pattern: &str) -> String {
    let path = pattern.strip_prefix('/').map_or_else(|| format!("**/{pattern}"), str::to_owned);
    if pattern.ends_with('/') {
        format!("{path}**")
    } else if path == "**" || path.ends_with("/**") {
        // Ruby's `fnmatch` goes through folders only for `**/`.
        path[..path.len() - 1].to_owned()
    } else {
        path
    }
}
