//! serde's complaints about a value, without Rust's names for types.

/// `` invalid type: integer `3`, expected a boolean `` becomes `3 is not true or false`. Other messages stay.
pub fn in_plain_words(problem: &str) -> String {
    let rest = problem.strip_prefix("invalid type: ").or(problem.strip_prefix("invalid value: "));
    let Some((found, expected)) = rest.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return problem.to_owned();
    };
    let found = match found {
        "sequence" => "a list",
        "map" => "an object",
        _ => found.strip_prefix("string ").or(found.split('`').nth(1)).unwrap_or(found),
    };
    format!("{found} is not {}", kind_of_value(expected))
}

/// What serde says that it expected.
pub fn kind_of_value(expected: &str) -> &str {
    match expected {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4 billion",
        "u64" | "usize" => "a whole number, 0 or more",
        "i16" | "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        _ if expected.starts_with("a nonzero") => "a whole number, 1 or more",
        _ if expected == "a map" || expected.starts_with("struct ") => "an object",
        _ => expected,
    }
}
