//! What a repository's settings file does to its stored settings.

use coverline_core::settings;
use serde::Serialize;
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
    pub fn read(text: Option<String>) -> Option<Self> {
        let text = text.filter(|text| !text.trim().is_empty())?;
        let settings::SettingsFile { layer, mistakes } = settings::SettingsFile::read(&text);
        let overrides = layer.unwrap_or_default().keys().map(str::to_owned).collect();
        Some(Self { text, overrides, problems: mistakes.iter().map(ToString::to_string).collect() })
    }
}
