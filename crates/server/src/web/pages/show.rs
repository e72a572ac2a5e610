//! How values are worded on pages. `parts.html` holds the markup around them.

use std::borrow::Borrow;

use chrono::Utc;
use coverline_core::Time;
use coverline_core::explain::plural;
use coverline_core::names::one_line;
pub use coverline_html::figures::{level, percent};
use coverline_store::builds::Build;

/// `3 hours ago` or `in 5 minutes`, or the date once that says more.
pub fn when(time: impl Borrow<Time>) -> String {
    let time = time.borrow();
    let age = (Utc::now() - *time).num_minutes();
    let span = match age.unsigned_abs() {
        0 => return "just now".to_owned(),
        minutes @ ..60 => plural(minutes, "minute"),
        minutes @ ..1440 => plural(minutes / 60, "hour"),
        minutes @ ..43_200 => plural(minutes / 1440, "day"),
        _ => return time.date_naive().to_string(),
    };
    if age < 0 { format!("in {span}") } else { format!("{span} ago") }
}

/// The first line of its commit's message, or else its name.
pub fn subject(build: &Build) -> String {
    let line = build.message.as_deref().map(|message| one_line(message, 120)).filter(|line| !line.is_empty());
    line.unwrap_or_else(|| build_name(build))
}

/// `Build 512`, by its CI's number. Outside CI that is the commit, which is cut short.
pub fn build_name(build: &Build) -> String {
    match (&build.number, &build.sha) {
        (None, Some(sha)) if build.imported_from.is_some() => format!("Imported build {}", sha.short()),
        (Some(number), Some(sha)) if number.as_str() == sha.as_str() => format!("Build {}", sha.short()),
        (Some(number), _) => format!("Build {number}"),
        (None, Some(sha)) => format!("Build {}", sha.short()),
        (None, None) => format!("Build {}", build.id),
    }
}
