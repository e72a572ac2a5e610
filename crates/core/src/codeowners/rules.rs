//! The lines of a `CODEOWNERS` file in one form for every forge, and matching a path against all of them at once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use regex::bytes::{RegexSet, RegexSetBuilder};

use crate::Team;

const MAX_OWNERS_PER_RULE: usize = 200;
const MAX_PATTERN_BYTES: usize = 1000;
/// Unlike most globs, each expression costs something for every path.
const MAX_EXPRESSIONS: usize = 2000;

pub struct Rule {
    pub pattern: Pattern,
    pub owners: Arc<[Team]>,
}

pub enum Pattern {
    /// Within its section, the last of these to match gives the owners.
    Globs { any_of: Vec<Glob>, section: usize },
    /// What it matches has no owner in its section, wherever the line stands.
    Exclusion { glob: Glob, section: usize },
    /// Each of these adds its owners.
    Expression { source: String, is_negated: bool },
}

#[derive(Default)]
pub struct Rules {
    pub kept: Vec<Rule>,
    /// Each line's number, and what is wrong with it.
    pub skipped: Vec<(usize, String)>,
}

impl Rules {
    /// `read_line` gives `None` for a line that is right and is no rule.
    pub fn read<'a>(
        lines: impl Iterator<Item = (usize, &'a str)>,
        mut read_line: impl FnMut(&str) -> Result<Option<Rule>, String>,
    ) -> Self {
        let mut rules = Self::default();
        for (number, line) in lines {
            match read_line(line) {
                Ok(Some(rule)) if rule.owners.len() > MAX_OWNERS_PER_RULE => {
                    rules.skipped.push((number, format!("it has more than {MAX_OWNERS_PER_RULE} owners")));
                }
                Ok(rule) => rules.kept.extend(rule),
                Err(problem) => rules.skipped.push((number, problem)),
            }
        }
        rules
    }
}

/// A line's pattern, which ends at the first space that no backslash escapes, and the rest.
pub fn split_pattern(line: &str) -> (&str, &str) {
    let end = line.match_indices([' ', '\t']).map(|(at, _)| at).find(|&at| !line[..at].ends_with('\\'));
    line.split_at(end.unwrap_or(line.len()))
}

pub fn check_length(pattern: &str) -> Result<(), String> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(format!("its pattern is longer than {MAX_PATTERN_BYTES} bytes"));
    }
    Ok(())
}

/// `*` stops at a slash, and braces stand for themselves.
pub fn glob(pattern: &str) -> Result<Glob, String> {
    check_length(pattern)?;
    let plain = pattern.replace(r"\{", "{").replace(r"\}", "}").replace('{', r"\{").replace('}', r"\}");
    let built = GlobBuilder::new(&plain).literal_separator(true).backslash_escape(true).build();
    built.map_err(|error| error.kind().to_string())
}

/// `@name`, `@group/name` or an email address.
pub fn owner(word: &str) -> Option<Team> {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "@/._-+'".contains(c));
    Team::parse(word).filter(|_| is_plain && word.contains('@') && !word.ends_with('@'))
}

pub struct Matcher {
    rules: Vec<Rule>,
    globs: GlobSet,
    /// The rule that each glob is from.
    rule_of_glob: Vec<usize>,
    expressions: RegexSet,
    rule_of_expression: Vec<usize>,
}

impl Matcher {
    /// `None` if the patterns are too many or too complex.
    pub fn new(mut rules: Vec<Rule>) -> Option<Self> {
        let (mut globs, mut rule_of_glob) = (GlobSetBuilder::new(), Vec::new());
        let (mut expressions, mut rule_of_expression) = (Vec::new(), Vec::new());
        for (at, rule) in rules.iter_mut().enumerate() {
            let own = match &mut rule.pattern {
                Pattern::Globs { any_of, .. } => std::mem::take(any_of),
                Pattern::Exclusion { glob, .. } => vec![glob.clone()],
                Pattern::Expression { source, .. } => {
                    expressions.push(std::mem::take(source));
                    rule_of_expression.push(at);
                    continue;
                }
            };
            for glob in own {
                globs.add(glob);
                rule_of_glob.push(at);
            }
        }
        if expressions.len() > MAX_EXPRESSIONS {
            return None;
        }
        let expressions = RegexSetBuilder::new(expressions).unicode(false).build().ok()?;
        Some(Self { rules, globs: globs.build().ok()?, rule_of_glob, expressions, rule_of_expression })
    }

    /// In order of name.
    pub fn owners(&self, path: &str) -> Vec<&Team> {
        let (mut last_in_section, mut excluding_sections) = (BTreeMap::new(), BTreeSet::new());
        for rule in self.globs.matches(path).into_iter().map(|at| &self.rules[self.rule_of_glob[at]]) {
            match rule.pattern {
                Pattern::Globs { section, .. } => last_in_section.extend([(section, rule)]),
                Pattern::Exclusion { section, .. } => excluding_sections.extend([section]),
                Pattern::Expression { .. } => {}
            }
        }
        last_in_section.retain(|section, _| !excluding_sections.contains(section));
        let mut holding: Vec<_> = last_in_section.into_values().collect();
        if !self.expressions.is_empty() {
            let matches = self.expressions.matches(path.as_bytes());
            for (at, rule) in self.rule_of_expression.iter().map(|&rule| &self.rules[rule]).enumerate() {
                let is_negated = matches!(rule.pattern, Pattern::Expression { is_negated: true, .. });
                holding.extend((matches.matched(at) != is_negated).then_some(rule));
            }
        }
        let mut owners: Vec<_> = holding.into_iter().flat_map(|rule| rule.owners.iter()).collect();
        owners.sort_unstable();
        owners.dedup();
        owners
    }
}
