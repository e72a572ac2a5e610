//! A Codecov file as Coverline's settings. What is understood is taken out of the document, and the rest is named.

use std::collections::BTreeMap;

use coverline_core::names::one_line;
use coverline_core::settings::SettingsFile;
use serde_json::{Map, Value, json};

type Table = Map<String, Value>;

const STATUS_KEYS: &str = "target threshold informational enabled flags paths base branches only_pulls if_ci_failed
                           if_not_found if_no_uploads removed_code_behavior";

pub struct Converted {
    pub toml: String,
    pub left_behind: Vec<String>,
}

/// A place in the settings that can have gates.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Build,
    Named { group: &'static str, name: String },
}

/// One of Codecov's statuses, as a gate.
struct Gate {
    /// Its place in Codecov's file.
    origin: String,
    key: &'static str,
    limit: f64,
    informational: bool,
}

#[derive(Default)]
struct Converter {
    settings: Table,
    gates: BTreeMap<Scope, Vec<Gate>>,
    carried: Vec<String>,
    left_behind: Vec<String>,
}

pub fn convert(yaml: &str) -> Result<Converted, String> {
    let mut document = match serde_saphyr::from_str::<Option<Value>>(yaml).map_err(|error| error.to_string())? {
        Some(document @ Value::Object(_)) => document,
        Some(_) => return Err("it is not a table of settings".to_owned()),
        None => json!({}),
    };
    let mut converter = Converter::default();
    converter.general(&mut document);
    converter.statuses(&mut document);
    converter.flags(&mut document);
    converter.components(&mut document);
    converter.name_the_rest("", &document);
    converter.finish()
}

/// Takes the value at a dotted path out of the document.
fn take(document: &mut Value, path: &str) -> Value {
    document.pointer_mut(&format!("/{}", path.replace('.', "/"))).map(Value::take).unwrap_or_default()
}

/// Codecov takes one item in place of a list.
fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        one => vec![one],
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn switch(value: &Value) -> Option<bool> {
    match text(value).to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn percent(value: &Value) -> Option<f64> {
    text(value).trim_end_matches('%').trim().parse().ok().filter(|points| (0.0..=100.0).contains(points))
}

/// The `project` or the `patch` statuses. Many files give the default one's keys without its name.
fn by_name(statuses: Value) -> Table {
    let is_status_key =
        |(key, value): &(String, Value)| !value.is_object() && STATUS_KEYS.split_whitespace().any(|known| known == key);
    let (mut unnamed, mut named): (Table, Table) = match statuses {
        Value::Null => return Table::new(),
        Value::Object(table) => table.into_iter().partition(is_status_key),
        other => return Table::from_iter([("default".to_owned(), other)]),
    };
    if !unnamed.is_empty() && named.get("default").and_then(switch) != Some(false) {
        unnamed.extend(named.get("default").and_then(Value::as_object).cloned().unwrap_or_default());
        named.insert("default".to_owned(), Value::Object(unnamed));
    }
    named
}

impl Converter {
    fn leave(&mut self, origin: &str, why: &str) {
        self.left_behind.push(format!("{origin} ({why})"));
    }

    fn table(&mut self, scope: &Scope) -> Option<&mut Table> {
        let Scope::Named { group, name } = scope else { return Some(&mut self.settings) };
        let group = self.settings.entry(*group).or_insert_with(|| json!({})).as_object_mut()?;
        group.entry(name).or_insert_with(|| json!({})).as_object_mut()
    }

    fn set(&mut self, scope: &Scope, key: &str, value: Value) {
        self.table(scope).and_then(|table| table.insert(key.to_owned(), value));
    }

    fn general(&mut self, document: &mut Value) {
        let ignored = [items(take(document, "ignore")), items(take(document, "coverage.ignore"))].concat();
        let patterns = self.patterns("ignore", ignored);
        if !patterns.is_empty() {
            self.set(&Scope::Build, "ignore", patterns.into());
        }
        if let Some(jobs) = document.pointer("/codecov/notify/after_n_builds").and_then(Value::as_u64) {
            take(document, "codecov.notify.after_n_builds");
            self.set(&Scope::Build, "expected_jobs", jobs.into());
        }
        if let Some(comment) = switch(&document["comment"]) {
            take(document, "comment");
            self.set(&Scope::Build, "comment", comment.into());
        }
    }

    /// Codecov's patterns start at the root even without a slash, and may be regular expressions.
    fn patterns(&mut self, origin: &str, patterns: Vec<Value>) -> Vec<String> {
        let mut kept = Vec::new();
        for pattern in patterns.iter().map(text) {
            let (negation, path) = pattern.strip_prefix('!').map_or(("", pattern.as_str()), |path| ("!", path));
            if path.contains(['^', '$', '\\', '(', '|']) || path.starts_with(".*") || path.contains("/.*") {
                self.leave(&format!("{origin}: {pattern}"), "a regular expression; write it as in .gitignore");
            } else {
                // There `**.pb.go` reaches into folders, and here only a `**` between slashes does.
                let deepened = |part: &str| match part.strip_prefix("**") {
                    Some(rest) if !rest.is_empty() => format!("**/*{rest}"),
                    _ => part.to_owned(),
                };
                let path = path.trim_start_matches("./").split('/').map(deepened).collect::<Vec<_>>().join("/");
                let anchor = if path.trim_end_matches('/').contains('/') { "" } else { "/" };
                kept.push(format!("{negation}{anchor}{path}"));
            }
        }
        // There a `!` wins wherever it stands, and here the last match does.
        kept.sort_by_key(|pattern| pattern.starts_with('!'));
        kept
    }

    /// Returns whether the scope now has these paths.
    fn set_paths(&mut self, scope: &Scope, origin: &str, paths: Value) -> bool {
        let mut patterns = self.patterns(origin, items(paths));
        if patterns.first().is_some_and(|first| first.starts_with('!')) {
            patterns.insert(0, "*".to_owned());
        }
        if patterns.is_empty() {
            return false;
        }
        let paths = Value::from(patterns);
        if self.table(scope).and_then(|table| table.get("paths")).is_some_and(|earlier| *earlier != paths) {
            self.leave(origin, "a status of the same name or flag has other paths");
            return false;
        }
        self.set(scope, "paths", paths);
        true
    }

    fn statuses(&mut self, document: &mut Value) {
        for kind in ["project", "patch"] {
            let place = format!("coverage.status.{kind}");
            for (name, mut status) in by_name(take(document, &place)) {
                let origin = format!("{place}.{name}");
                if switch(&status).or_else(|| switch(&take(&mut status, "enabled"))) == Some(false) {
                    continue;
                }
                let (flags, paths) = (items(take(&mut status, "flags")), items(take(&mut status, "paths")));
                let scope = match (flags.as_slice(), paths.is_empty()) {
                    ([], true) => Scope::Build,
                    ([], false) => Scope::Named { group: "components", name },
                    ([flag], _) => Scope::Named { group: "flags", name: text(flag) },
                    _ => {
                        self.leave(&origin, "a gate is for one flag");
                        continue;
                    }
                };
                if paths.is_empty() || self.set_paths(&scope, &origin, paths.into()) {
                    self.gate(&scope, &origin, kind, status);
                }
            }
        }
    }

    fn gate(&mut self, scope: &Scope, origin: &str, kind: &str, mut status: Value) {
        let (target, threshold) = (take(&mut status, "target"), take(&mut status, "threshold"));
        let Some(threshold) = percent(&threshold).or(threshold.is_null().then_some(0.0)) else {
            return self.leave(origin, "its threshold is no percentage");
        };
        let least = percent(&target).map(|target| ((target - threshold).max(0.0) * 1e6).round() / 1e6);
        let is_auto = target.is_null() || target == "auto";
        let (key, limit) = match (kind, least) {
            ("project", Some(least)) => ("min_total", least),
            ("project", None) if is_auto => ("max_drop", threshold),
            ("patch", Some(least)) => ("min_patch", least),
            ("patch", None) if is_auto => {
                return self.leave(origin, "no gate compares the patch with the total; try max_untested = 0");
            }
            _ => return self.leave(origin, "no gate has this type or target"),
        };
        let informational = switch(&take(&mut status, "informational")).unwrap_or(false);
        self.gates.entry(scope.clone()).or_default().push(Gate {
            origin: origin.to_owned(),
            key,
            limit,
            informational,
        });
        if status.is_object() {
            self.name_the_rest(origin, &status);
        }
    }

    /// A flag's or a component's list of statuses, each of which names its type.
    fn listed_statuses(&mut self, scope: &Scope, origin: &str, statuses: Value) {
        for mut status in items(statuses) {
            let kind = take(&mut status, "type");
            self.gate(scope, &format!("{origin}.statuses"), kind.as_str().unwrap_or("project"), status);
        }
    }

    fn flags(&mut self, document: &mut Value) {
        let default_statuses = take(document, "flag_management.default_rules.statuses");
        if !default_statuses.is_null() {
            self.leave("flag_management.default_rules.statuses", "applied only to the flags that the file names");
        }
        let by_default = switch(&take(document, "flag_management.default_rules.carryforward")) == Some(true);
        let mut flags: Vec<_> = take(document, "flags").as_object().cloned().into_iter().flatten().collect();
        for mut flag in items(take(document, "flag_management.individual_flags")) {
            flags.push((text(&take(&mut flag, "name")), flag));
        }
        for (name, mut flag) in flags {
            let (origin, scope) = (format!("flags.{name}"), Scope::Named { group: "flags", name: name.clone() });
            match switch(&take(&mut flag, "carryforward")) {
                Some(true) => self.carried.push(name),
                Some(false) if by_default => self.leave(&format!("{origin}.carryforward"), "`all` has no exceptions"),
                _ => {}
            }
            self.set_paths(&scope, &origin, take(&mut flag, "paths"));
            let statuses = Some(take(&mut flag, "statuses")).filter(|own| !own.is_null());
            self.listed_statuses(&scope, &origin, statuses.unwrap_or_else(|| default_statuses.clone()));
            self.name_the_rest(&origin, &flag);
        }
        if by_default {
            self.carried = vec!["all".to_owned()];
        }
    }

    fn components(&mut self, document: &mut Value) {
        let defaults = take(document, "component_management.default_rules.statuses");
        for mut component in items(take(document, "component_management.individual_components")) {
            let name = text(&take(&mut component, "component_id"));
            let (origin, scope) = (format!("components.{name}"), Scope::Named { group: "components", name });
            if !self.set_paths(&scope, &origin, take(&mut component, "paths")) {
                self.leave(&origin, "a component needs paths");
                continue;
            }
            let statuses = Some(take(&mut component, "statuses")).filter(|own| !own.is_null());
            self.listed_statuses(&scope, &origin, statuses.unwrap_or_else(|| defaults.clone()));
            self.name_the_rest(&origin, &component);
        }
    }

    fn name_the_rest(&mut self, place: &str, rest: &Value) {
        match rest {
            Value::Null => {}
            Value::Object(table) => {
                for (key, value) in table {
                    self.name_the_rest(format!("{place}.{key}").trim_start_matches('.'), value);
                }
            }
            _ => self.left_behind.push(place.to_owned()),
        }
    }

    /// `informational` is for a whole scope, and the build's is for every scope. So a status that only informed is left
    /// out beside one that blocks, and is never made to block.
    fn set_gates(&mut self) {
        let gates = std::mem::take(&mut self.gates);
        let any_blocks = gates.values().flatten().any(|gate| !gate.informational);
        for (scope, gates) in gates {
            let blocks = if scope == Scope::Build { any_blocks } else { gates.iter().any(|gate| !gate.informational) };
            for Gate { origin, key, limit, informational } in gates {
                if informational && blocks {
                    self.leave(&origin, "it only informs, beside a gate that blocks");
                } else if self.table(&scope).is_some_and(|table| table.contains_key(key)) {
                    self.leave(&origin, &format!("another status already sets {key}"));
                } else {
                    self.set(&scope, key, if limit.fract() == 0.0 { json!(limit as u64) } else { json!(limit) });
                }
            }
            if !blocks {
                self.set(&scope, "informational", true.into());
            }
        }
    }

    fn finish(mut self) -> Result<Converted, String> {
        self.set_gates();
        if !self.carried.is_empty() {
            self.settings.insert("carryforward".to_owned(), json!(self.carried));
        }
        let settings = toml::to_string(&self.settings).map_err(|error| error.to_string())?;
        if let Some(mistake) = SettingsFile::read(&settings).mistakes.first() {
            return Err(format!("it cannot be converted: {}", mistake.problem));
        }
        let notes: String =
            self.left_behind.iter().map(|what| format!("# Not carried over: {}\n", one_line(what, 300))).collect();
        let gap = if notes.is_empty() { "" } else { "\n" };
        Ok(Converted { toml: format!("{notes}{gap}{settings}"), left_behind: self.left_behind })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converted(yaml: &str) -> (Value, Vec<String>) {
        let Converted { toml, left_behind } = convert(yaml).unwrap();
        (toml::from_str(&toml).unwrap(), left_behind)
    }

    #[test]
    fn statuses_become_the_gates_of_the_build_a_flag_or_a_component() {
        let (settings, left) = converted(
            "\u{feff}coverage:\r\n  range: 70..100\r\n  status:
    project:
      default: {target: auto, threshold: 0.5%}
      api: &strict {target: 90%, threshold: 1.1, paths: [api, '!api/gen'], if_ci_failed: error}
      unit: {target: 70, flags: unit, informational: yes}
      unused: off
    patch:
      default: {target: 80%}
      api: {<<: *strict, target: 100, threshold: 0}
comment: no
ignore: ['*.pb.go', 'gen/**/*', '^.*_mock\\.go$']
flags: {e2e: {carryforward: true}}",
        );
        let api = json!({"paths": ["/api", "!api/gen"], "min_total": 88.9, "min_patch": 100});
        let expected = json!({
            "max_drop": 0.5, "min_patch": 80, "comment": false, "ignore": ["/*.pb.go", "gen/**/*"], "carryforward": ["e2e"],
            "components": {"api": api}, "flags": {"unit": {"min_total": 70, "informational": true}},
        });
        assert_eq!(settings, expected);
        let named: Vec<_> = left.iter().filter_map(|what| what.split(' ').next()).collect();
        let if_ci_failed = ["project", "patch"].map(|kind| format!("coverage.status.{kind}.api.if_ci_failed"));
        assert_eq!(named, ["ignore:", &if_ci_failed[0], &if_ci_failed[1], "coverage.range"]);
    }

    #[test]
    fn a_status_that_only_informed_never_comes_to_block() {
        let status =
            |patch| format!("coverage: {{status: {{project: {{default: {{informational: true}}}}, patch: {patch}}}}}");
        assert_eq!(converted(&status("off")).0, json!({"max_drop": 0, "informational": true}));
        let (settings, left) = converted(&status("{default: {target: 80}}"));
        assert_eq!((settings, left.len()), (json!({"min_patch": 80}), 1));
    }

    #[test]
    fn keys_without_a_name_belong_to_the_default_status() {
        let statuses = |yaml| converted(&format!("coverage: {{status: {yaml}}}"));
        assert_eq!(statuses("{project: {target: 80%, threshold: 1%}}"), (json!({"min_total": 79}), Vec::new()));
        assert_eq!(statuses("{project: {informational: true}}").0, json!({"max_drop": 0, "informational": true}));
        assert_eq!(statuses("{patch: {enabled: yes, default: {target: 70}}}").0, json!({"min_patch": 70}));
    }

    #[test]
    fn no_status_is_dropped_or_changed_in_silence() {
        let statuses = |yaml| converted(&format!("coverage: {{status: {yaml}}}"));
        assert_eq!(statuses("{project: {default: {target: 90, paths: [], flags: []}}}").0, json!({"min_total": 90}));
        let (settings, left) =
            statuses("{project: {a: {target: 90, paths: [src]}}, patch: {a: {target: 70, paths: [lib]}}}");
        assert_eq!((settings, left.len()), (json!({"components": {"a": {"paths": ["/src"], "min_total": 90}}}), 1));
        let (settings, left) = statuses("{project: {default: {threshold: '0,5%'}}}");
        assert_eq!((settings, left.len()), (json!({}), 1));
    }

    #[test]
    fn two_stars_reach_into_folders_without_a_slash() {
        let (settings, _) = converted("ignore: ['**.pb.go', 'src/**_mock.py', 'gen/**']");
        assert_eq!(settings, json!({"ignore": ["**/*.pb.go", "src/**/*_mock.py", "gen/**"]}));
    }

    #[test]
    fn what_is_no_codecov_file_is_refused_and_an_empty_one_is_empty() {
        assert!(convert("coverage: [").is_err() && convert("just words").is_err());
        assert_eq!(converted("# Nothing yet\n"), (json!({}), Vec::new()));
    }
}
