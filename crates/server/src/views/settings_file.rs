//! What a repository's settings file does to its stored settings.

use coverline_core::settings::Settings;
use serde::Serialize;
use serde_json::{Map, json};
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct SettingsFile {
    pub text: String,
    /// The keys of the settings that it replaces.
    pub overrides: Vec<String>,
    /// Its mistakes, by line. A key with a mistake is not applied.
    pub problems: Vec<String>,
}

impl SettingsFile {
    /// `None` if there is no text.
    pub fn read(text: Option<String>, stored: &Settings) -> Option<Self> {
        let text = text.filter(|text| !text.trim().is_empty())?;
        let entries = text.parse::<toml::Table>().unwrap_or_default().into_iter();
        let applied =
            entries.filter(|(key, value)| stored.patched(Map::from_iter([(key.clone(), json!(value))])).is_ok());
        Some(Self { overrides: applied.map(|(key, _)| key).collect(), problems: stored.with_file(&text).1, text })
    }
}
