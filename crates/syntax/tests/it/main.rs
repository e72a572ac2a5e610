mod languages;
mod limits;

use coverline_core::outline::{Language, Outline};

fn try_outline(name: &str, text: &str) -> Option<Outline> {
    coverline_syntax::outline(Language::of(name)?, text.as_bytes())
}

fn outline(name: &str, text: &str) -> Outline {
    try_outline(name, text).unwrap_or_else(|| panic!("{name} does not parse:\n{text}"))
}
