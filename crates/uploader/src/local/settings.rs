//! The settings that judge the working tree. As for a pull request they are the base's, so a change cannot loosen them.

use coverline_core::Sha;
use coverline_core::gates::Check;
use coverline_core::settings::{Inherited, Layer, Settings, SettingsFile};
use coverline_core::wire::SETTINGS_FILE;

use super::WorkingTree;
use crate::git::read_inside;

/// What has a say besides the base's file.
#[derive(Default)]
pub struct Choices {
    /// Wins over everything.
    pub command_line: Layer,
    /// Takes the place of the base's file.
    pub file: Option<Layer>,
    pub server: ServerSettings,
}

/// Every file wins over these, except for the keys that an owner has locked.
#[derive(Default)]
pub struct ServerSettings {
    pub own: Layer,
    pub inherited: Inherited,
}

pub struct LocalSettings {
    pub settings: Settings,
    /// Set if the change brings a mistake into the file.
    pub check: Option<Check>,
    pub warnings: Vec<String>,
}

impl WorkingTree {
    pub fn settings(&self, choices: &Choices) -> LocalSettings {
        let read =
            |text: &Option<Vec<u8>>| SettingsFile::read(&String::from_utf8_lossy(text.as_deref().unwrap_or_default()));
        let at = |commit: &Sha| read(&self.git.text_at(commit, SETTINGS_FILE));
        let (of_base, own) = (at(&self.base_tip), read(&read_inside(&self.checkout.root, SETTINGS_FILE)));
        let last_that_parsed =
            || self.git.commits_changing(&self.base_tip, SETTINGS_FILE).iter().find_map(|commit| at(commit).layer);
        let file = choices.file.clone().or_else(|| of_base.layer.clone()).or_else(last_that_parsed).unwrap_or_default();
        let layers = choices.server.inherited.layers([&file, &choices.server.own]);
        let settings = Settings::resolve([&choices.command_line].into_iter().chain(&layers));

        let inherited = of_base.mistakes.iter().filter(|_| choices.file.is_none());
        let mut warnings: Vec<_> =
            inherited.map(|mistake| format!("A setting was not applied. {mistake} (in the base)")).collect();
        warnings.extend(choices.server.inherited.overruled(&file));
        let is_same = |other: &SettingsFile| own.layer == other.layer && own.mistakes_since(other).next().is_none();
        let is_edited = !is_same(&of_base) && !is_same(&at(&self.merge_base));
        if is_edited && choices.file.is_none() {
            warnings.push(format!(
                "The edits to {SETTINGS_FILE} apply once they are in the base. To try them, pass --config {SETTINGS_FILE}."
            ));
        }
        let check = own.check_since(&of_base, settings.informational).filter(|_| is_edited);
        LocalSettings { settings, check, warnings }
    }
}
