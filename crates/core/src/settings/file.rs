//! The repository's settings file, which wins over what is stored on the server.

use std::ops::Range;

use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeTable, Deserializer};

use super::Settings;
use crate::names::one_line;
use crate::wire::SETTINGS_FILE;

const MAX_PROBLEMS: usize = 10;

impl Settings {
    /// Applies each top-level key that is right, and describes the others by line. A mistake must not switch off the
    /// gates beside it.
    pub fn with_file(&self, text: &str) -> (Self, Vec<String>) {
        let describe = |span: Option<Range<usize>>, problem: &str| {
            let before = text.as_bytes().get(..span.map_or(0, |span| span.start)).unwrap_or_default();
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            let problem = problem.split(", expected one of").next().unwrap_or(problem);
            format!("{SETTINGS_FILE}, line {line}: {}", one_line(problem, 200))
        };
        let table = match DeTable::parse(text) {
            Ok(table) => table.into_inner(),
            Err(error) => return (self.clone(), vec![describe(error.span(), error.message())]),
        };
        let mut entries: Vec<_> = table.into_iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let (mut settings, mut problems) = (self.clone(), Vec::new());
        for (key, value) in entries {
            let span = key.span();
            let entry = Spanned::new(span.clone(), DeTable::from_iter([(key, value)]));
            // Reading it as settings first is what gives a nested mistake its own line.
            let patch = Self::deserialize(Deserializer::from(entry.clone()))
                .and_then(|_| Map::<String, Value>::deserialize(Deserializer::from(entry)));
            match patch.map(|patch| settings.patched(patch)) {
                Ok(Ok(patched)) => settings = patched,
                Ok(Err(error)) => problems.push(describe(Some(span), &error.to_string())),
                Err(error) => problems.push(describe(error.span().or(Some(span)), error.message())),
            }
        }
        problems.truncate(MAX_PROBLEMS);
        (settings, problems)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_key_is_reported_by_line_and_the_rest_applies() {
        let text =
            "\u{feff}min_patch = 80\r\nmin_totl = 5\r\n\r\n[components.api]\r\npaths = [\"api\"]\r\nmax_los = 0\r\n";
        let stored = Settings { max_lost: Some(3), ..Settings::default() };
        let (settings, problems) = stored.with_file(text);
        assert_eq!((settings.min_patch, settings.max_lost), (80.0.try_into().ok(), Some(3)));
        assert_eq!(
            problems,
            [".coverline.toml, line 2: unknown field `min_totl`", ".coverline.toml, line 6: unknown field `max_los`"]
        );
    }

    #[test]
    fn broken_syntax_names_its_line() {
        let (settings, problems) = Settings::default().with_file("min_total = 50\nignore = [");
        assert_eq!(settings, Settings::default());
        assert!(problems[0].starts_with(".coverline.toml, line 2: "), "{problems:?}");
    }
}
