mod focus;
mod languages;
mod limits;

use coverline_core::outline::{Focus, Language, Outline};

fn try_outline(name: &str, text: &str) -> Option<Outline> {
    coverline_syntax::outline(Language::of(name)?, text.as_bytes(), &Focus::Whole)
}

fn outline(name: &str, text: &str) -> Outline {
    try_outline(name, text).unwrap_or_else(|| panic!("{name} does not parse:\n{text}"))
}
