//! GitHub's `CODEOWNERS`: patterns much as in `.gitignore`, of which the last to match wins.

use super::rules::{Pattern, Rule, glob, owner, split_pattern};

pub fn rule(line: &str) -> Result<Option<Rule>, String> {
    let (pattern, rest) = split_pattern(line);
    if pattern.starts_with('!') || pattern.starts_with(r"\#") || pattern.replace(r"\[", "").contains('[') {
        return Err(r"a pattern cannot start with `!` or `\#`, or have a range in `[ ]`".to_owned());
    }
    let words = rest.split('#').next().unwrap_or_default().split_whitespace();
    let owners =
        words.map(|word| owner(word).ok_or_else(|| format!("“{word}” is neither an @name nor an email address")));
    let owners = owners.collect::<Result<_, _>>()?;
    let any_of = globs(pattern).iter().map(|pattern| glob(pattern)).collect::<Result<_, _>>()?;
    Ok(Some(Rule { pattern: Pattern::Globs { any_of, section: 0 }, owners }))
}

fn globs(pattern: &str) -> Vec<String> {
    let (name, is_folder) = (pattern.trim_end_matches('/'), pattern.ends_with('/'));
    let path = if name.contains('/') { name.trim_start_matches('/').to_owned() } else { format!("**/{name}") };
    match name {
        "" => Vec::new(),
        _ if is_folder => vec![format!("{path}/**")],
        // Unlike in `.gitignore`, `docs/*` leaves out what is in the folders of `docs`.
        _ if path == "*" || path.ends_with("/*") || path.ends_with("/**") => vec![path],
        _ => vec![format!("{path}/**"), path],
    }
}
