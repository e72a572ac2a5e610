//! Gitea's and Forgejo's `CODEOWNERS`: regular expressions of whole paths, each of which adds its owners.

use regex::bytes::RegexBuilder;

use super::rules::{Pattern, Rule, check_length};
use crate::Team;

const MAX_COMPILED_BYTES: usize = 100_000;

pub fn rule(line: &str) -> Result<Option<Rule>, String> {
    let words = words(line);
    let Some((pattern, names)) = words.split_first().filter(|(_, names)| !names.is_empty()) else {
        return Err("it needs an expression and an owner".to_owned());
    };
    check_length(pattern)?;
    let (is_negated, pattern) = pattern.strip_prefix('!').map_or((false, pattern.as_str()), |rest| (true, rest));
    let pattern = pattern.strip_prefix('/').unwrap_or(pattern);
    let source = format!("^{pattern}$");
    if let Err(error) = RegexBuilder::new(&source).unicode(false).size_limit(MAX_COMPILED_BYTES).build() {
        // The library's message draws the place on the lines before its last.
        let message = error.to_string();
        return Err(message.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned());
    }
    let owners = names.iter().filter_map(|name| Team::parse(name)).collect();
    Ok(Some(Rule { pattern: Pattern::Expression { source, is_negated }, owners }))
}

/// A backslash makes the next character plain and is dropped, so an expression's own backslashes are written twice.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            '#' => break,
            ' ' | '\t' => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
