//! One entry for each function in the source, however many symbols the compiler made of it.

use std::collections::BTreeMap;

use coverline_core::Function;

use super::demangle;
use super::shorten::{shorten, without_template_arguments};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionGroup {
    /// Demangled, with `…` for what the instances differ in and for what does not fit in 120 characters.
    pub name: String,
    /// The first line, or 0 if the report has none.
    pub line: u32,
    /// Of all the instances.
    pub hits: u64,
    /// At least one, in order of name.
    pub instances: Vec<Instance>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// As reported.
    pub symbol: String,
    /// Demangled, in full.
    pub name: String,
    pub hits: u64,
}

impl FunctionGroup {
    /// `None` if no other instance has the same name.
    pub fn variant<'a>(&self, instance: &'a Instance) -> Option<&'a str> {
        let twin =
            self.instances.iter().find(|other| other.name == instance.name && other.symbol != instance.symbol)?;
        Some(variant(&instance.symbol, &twin.symbol))
    }
}

/// What tells a symbol from its `twin` of the same name: the kind of constructor or destructor, else the symbol itself.
pub fn variant<'a>(symbol: &'a str, twin: &str) -> &'a str {
    // The Itanium ABI numbers the variants, and their symbols differ in nothing else.
    let is_itanium = symbol.trim_start_matches('_').starts_with("ZN");
    let differs_at = symbol.bytes().zip(twin.bytes()).take_while(|(a, b)| a == b).count();
    match symbol.get(differs_at.saturating_sub(1)..=differs_at).filter(|_| is_itanium) {
        Some("D0") => "deleting",
        Some("C1" | "D1") => "complete object",
        Some("C2" | "D2") => "base object",
        _ => symbol,
    }
}

/// Folds the instances of a template and the variants of a constructor or destructor. Overloads stay apart.
/// Takes one file's functions; the groups are in order of line.
pub fn fold<'a>(functions: impl IntoIterator<Item = Function<&'a str>>) -> Vec<FunctionGroup> {
    let mut groups: BTreeMap<(String, u32), (u32, Vec<Instance>)> = BTreeMap::new();
    for function in functions {
        let name = demangle(function.symbol).into_owned();
        let instance = Instance { symbol: function.symbol.to_owned(), name, hits: function.hits };
        let (line, instances) = groups.entry(identity(&instance.name, function)).or_default();
        *line = [*line, function.line].into_iter().filter(|&line| line > 0).min().unwrap_or(0);
        instances.push(instance);
    }
    let mut groups: Vec<_> = groups.into_values().map(|(line, instances)| group(line, instances)).collect();
    groups.sort_by_key(|group| group.line);
    groups
}

/// The instances of a template differ in their parameters too, so only the line tells them from an overload. The
/// variants of a destructor have one name, but not always one line.
fn identity(name: &str, function: Function<&str>) -> (String, u32) {
    let general = without_template_arguments(name);
    let stem = stem(&general);
    if stem.contains('…') || name.starts_with('<') {
        (stem.to_owned(), function.line)
    } else {
        (name.to_owned(), if name.contains('~') { 0 } else { function.line })
    }
}

/// A name without its return type and its own parameters.
fn stem(name: &str) -> &str {
    let mut depth = 0_i32;
    let parameters = name.rmatch_indices(['(', ')']).find(|(_, bracket)| {
        depth += if *bracket == ")" { 1 } else { -1 };
        depth == 0
    });
    let Some((end, _)) = parameters.filter(|(at, _)| *at > 0 && !name.starts_with('<')) else { return name };
    let scope_end = name[..end].find("operator").into_iter().chain(name.find('(')).min().unwrap_or(end);
    let start = name[..scope_end.min(end)].rfind(' ').map_or(0, |space| space + 1);
    &name[start..end]
}

fn group(line: u32, mut instances: Vec<Instance>) -> FunctionGroup {
    instances.sort_by(|a, b| (&a.name, &a.symbol).cmp(&(&b.name, &b.symbol)));
    let first = instances.first().map_or("", |instance| &instance.name);
    let general = without_template_arguments(first);
    let name = if instances.iter().all(|instance| instance.name == first) {
        shorten(first)
    } else if instances.iter().all(|instance| without_template_arguments(&instance.name) == general) {
        shorten(&general)
    } else {
        shorten(&format!("{}(…)", stem(&general)))
    };
    let hits = instances.iter().fold(0, |sum: u64, instance| sum.saturating_add(instance.hits));
    FunctionGroup { name, line, hits, instances }
}
