//! Leaving out the parts of a long name that say least.

const MAX_NAME_CHARS: usize = 120;

/// Drops detail until the name fits: the parameters of enclosing functions and lambdas, then template arguments and
/// its own parameters, then the outermost scopes.
pub fn shorten(name: &str) -> String {
    let fits = |name: &str| name.chars().count() <= MAX_NAME_CHARS;
    let steps: [fn(&str) -> String; 3] = [
        |name| elide(name, PARAMETERS, is_enclosing),
        without_template_arguments,
        |name| elide(name, PARAMETERS, |_| true),
    ];
    let mut name = name.to_owned();
    for step in steps {
        if !fits(&name) {
            name = step(&name);
        }
    }
    if fits(&name) {
        return name;
    }
    let start = name.char_indices().rev().nth(MAX_NAME_CHARS - 2).map_or(0, |(at, _)| at);
    let tail = &name[start..];
    format!("…{}", tail.find("::").map_or(tail, |scope| &tail[scope..]))
}

pub fn without_template_arguments(name: &str) -> String {
    elide(name, ('<', '>'), |_| true)
}

const PARAMETERS: (char, char) = ('(', ')');

/// Whether a parameter list that is followed by `after` belongs to something around the function itself.
fn is_enclosing(after: &str) -> bool {
    after.contains("::")
}

/// Replaces what is inside each outermost pair of brackets for which `wanted`, given the text after it, is true.
fn elide(name: &str, (open, close): (char, char), wanted: impl Fn(&str) -> bool) -> String {
    let mut short = String::new();
    let (mut depth, mut inside, mut copied) = (0_usize, 0, 0);
    for (at, bracket) in name.char_indices() {
        let before = &name[..at];
        if bracket == open && !is_operator(before, open) && (depth > 0 || !opens_a_qualifier(before)) {
            inside = if depth == 0 { at + 1 } else { inside };
            depth += 1;
        } else if bracket == close && depth > 0 && !before.ends_with('-') {
            depth -= 1;
            if depth == 0 && at > inside && wanted(&name[at..]) {
                short.extend([&name[copied..inside], "…"]);
                copied = at;
            }
        }
    }
    short + &name[copied..]
}

/// As in `operator<`, `operator<<` and `operator()`.
fn is_operator(before: &str, bracket: char) -> bool {
    before.strip_suffix(bracket).unwrap_or(before).ends_with("operator")
}

/// Brackets that follow no name are part of one: `<T as Trait>::f`, `Cart.<init>`, `(anonymous namespace)`.
fn opens_a_qualifier(before: &str) -> bool {
    before.is_empty() || before.ends_with(['.', '/'])
}
