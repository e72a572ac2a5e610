//! The styles, script and icon that go with this crate's markup.

/// The design system comes first, so that the rest can override it.
pub const STYLE: &str = concat!(
    include_str!("../static/base.css"),
    include_str!("../static/report.css"),
    include_str!("../static/source.css")
);
/// It neither imports nor exports, so it runs as a module or as a classic script.
pub const SOURCE_SCRIPT: &str = include_str!("../static/source.js");
pub const ICON: &str = include_str!("../static/icon.svg");
