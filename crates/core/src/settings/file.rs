//! Reading a repository's settings file. A mistake costs only its own key.

use std::fmt;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue, ValueDeserializer};

use super::layer::checked;
use super::{COUNTED_IS_FOR_FLAGS, Layer, Rules};
use crate::gates::{Check, CheckState, Scope};
use crate::names::one_line;
use crate::wire::SETTINGS_FILE;
use crate::wrong_value::in_plain_words;

const MAX_MISTAKES: usize = 10;
/// The keys whose tables hold [`Rules`] by name.
const GROUPS: [&str; 3] = ["flags", "components", "teams"];

#[derive(Clone, Debug, Default)]
pub struct SettingsFile {
    /// `None` if the text is not TOML.
    pub layer: Option<Layer>,
    /// The first few, in order of line.
    pub mistakes: Vec<Mistake>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    pub line: usize,
    pub problem: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{SETTINGS_FILE}, line {}: {}", self.line, self.problem)
    }
}

impl SettingsFile {
    pub fn read(text: &str) -> Self {
        let mut reader = Reader::default();
        let layer = match DeTable::parse(text) {
            Ok(table) => Some(Layer(reader.keep(table.into_inner(), Reader::setting))),
            Err(error) => {
                reader.problems.push((error.span().map_or(0, |span| span.start), error.message().to_owned()));
                None
            }
        };
        reader.problems.sort();
        let mistake = |(offset, problem): (usize, String)| Mistake {
            line: 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count(),
            problem: one_line(&problem, 200),
        };
        Self { layer, mistakes: reader.problems.into_iter().take(MAX_MISTAKES).map(mistake).collect() }
    }

    /// The mistakes that `earlier` does not have, on whatever line.
    pub fn mistakes_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a Mistake> {
        self.mistakes.iter().filter(|new| earlier.mistakes.iter().all(|old| old.problem != new.problem))
    }

    /// The check that fails a change which brings a mistake into the file.
    pub fn check_since(&self, earlier: &Self, informational: bool) -> Option<Check> {
        self.mistakes_since(earlier).next().map(|mistake| Check {
            name: Check::SETTINGS.to_owned(),
            scope: Scope::Build,
            state: CheckState::Failed,
            summary: mistake.to_string(),
            informational,
        })
    }
}

#[derive(Default)]
struct Reader {
    /// Each with its offset in the text.
    problems: Vec<(usize, String)>,
}

impl Reader {
    /// The entries that `read` accepts. The others become problems.
    fn keep<'i>(
        &mut self,
        table: DeTable<'i>,
        read: impl Fn(&mut Self, &str, Spanned<DeValue<'i>>) -> Result<Value, String>,
    ) -> Map<String, Value> {
        let entry = |(key, value): (Spanned<DeString>, _)| match read(self, key.get_ref(), value) {
            Ok(value) => Some((key.get_ref().to_string(), value)),
            Err(problem) => {
                self.problems.push((key.span().start, problem));
                None
            }
        };
        table.into_iter().filter_map(entry).collect()
    }

    fn setting(&mut self, key: &str, value: Spanned<DeValue>) -> Result<Value, String> {
        let DeValue::Table(named) = value.get_ref() else { return checked(key, &plain(value)?) };
        if !GROUPS.contains(&key) {
            return checked(key, &plain(value)?);
        }
        let rules = |reader: &mut Self, name: &str, value: Spanned<DeValue>| {
            let rules = match value.get_ref() {
                DeValue::Table(rules) => {
                    reader.keep(rules.clone(), |_, rule, value| Self::rule(key, rule, value)).into()
                }
                _ => plain(value)?,
            };
            checked(key, &json!({ name: rules })).map(|_| rules)
        };
        Ok(self.keep(named.clone(), rules).into())
    }

    fn rule(group: &str, key: &str, value: Spanned<DeValue>) -> Result<Value, String> {
        let value = plain(value)?;
        let rules = Rules::deserialize(json!({ key: value })).map_err(|error| in_plain_words(&error.to_string()))?;
        rules.paths.check()?;
        if rules.counted || group == "flags" { Ok(value) } else { Err(COUNTED_IS_FOR_FLAGS.to_owned()) }
    }
}

fn plain(value: Spanned<DeValue>) -> Result<Value, String> {
    match value.get_ref() {
        // JSON would read it as null, which is no choice at all.
        DeValue::Float(number) if !number.as_str().parse().is_ok_and(f64::is_finite) => {
            Err(format!("{} is not a number", number.as_str()))
        }
        _ => Value::deserialize(ValueDeserializer::from(value)).map_err(|error| error.message().to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mistakes(file: &SettingsFile) -> Vec<String> {
        file.mistakes.iter().map(Mistake::to_string).collect()
    }

    #[test]
    fn a_misspelt_key_is_reported_by_line_and_the_rest_applies() {
        let file = SettingsFile::read(
            "\u{feff}min_patch = 80\r\nmin_totl = 5\r\n[components.api]\r\npaths = [\"api\"]\r\nmax_los = 0\r\n\
             min_total = 9\r\n[components.web]\r\nmax_lost = 0\r\n",
        );
        let kept = json!({"min_patch": 80.0, "components": {"api": {"paths": ["api"], "min_total": 9}}});
        assert_eq!(json!(file.layer), kept);
        let expected = [
            ".coverline.toml, line 2: unknown field `min_totl`",
            ".coverline.toml, line 5: unknown field `max_los`",
            ".coverline.toml, line 7: `web` needs `paths`",
        ];
        assert_eq!(mistakes(&file), expected);
    }

    #[test]
    fn broken_syntax_names_its_line() {
        let file = SettingsFile::read("min_total = 50\nignore = [");
        assert_eq!((file.layer, file.mistakes[0].line), (None, 2));
        assert_eq!(SettingsFile::read("min_total = nan").mistakes.len(), 1);
    }

    #[test]
    fn an_old_mistake_that_moved_is_not_the_changes() {
        let before = SettingsFile::read("min_totl = 5");
        assert_eq!(SettingsFile::read("max_lost = 0\nmin_totl = 5").check_since(&before, false), None);
        let check = SettingsFile::read("min_totl = 5\nmax_lost = -1").check_since(&before, false).unwrap();
        assert!(check.summary.starts_with(".coverline.toml, line 2: "), "{check:?}");
    }
}
