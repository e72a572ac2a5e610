//! A repository's settings file, and each of its lines as a path pattern.
#![no_main]

use coverline_core::settings::{Globs, Settings, SettingsFile};
use coverline_fuzz::sow;

/// The manual's examples.
fn seeds() -> impl Iterator<Item = &'static str> {
    let examples = include_str!("../../docs/settings.md").split("```toml\n").skip(1);
    examples.filter_map(|rest| rest.split("```").next()).chain(["vendor/**\n*.{pb,gen}.go\n/gen/[a-z]?"])
}

libfuzzer_sys::fuzz_target!(init: sow("settings", seeds()), |text: &str| {
    let settings = Settings::resolve(&SettingsFile::read(text).layer);
    // A build stores its settings as JSON, and is lost if they cannot be read back.
    assert_eq!(serde_json::from_value::<Settings>(serde_json::json!(settings)).unwrap(), settings);
    assert!(settings.timeout().num_seconds() >= 0 && settings.max_carried_age().num_seconds() >= 0);
    Globs::from(text.lines().take(2).map(str::to_owned).collect::<Vec<_>>()).matches(text);
});
