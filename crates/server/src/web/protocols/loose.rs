//! JSON from clients that disagree on types: any field may be missing, null, empty, a number or a string.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Loose(pub Value);

impl Loose {
    /// The value at the first of these JSON pointers that has one that parses.
    pub fn first<T>(&self, places: &[&str], parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        places.iter().find_map(|at| parse(&self.text(at)?))
    }

    pub fn text(&self, at: &str) -> Option<String> {
        match self.0.pointer(at)? {
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }
}
