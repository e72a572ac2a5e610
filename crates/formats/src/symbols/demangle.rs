//! C++ (Itanium and MSVC) and Rust symbols.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::thread;

use cpp_demangle::{DemangleOptions, Symbol};
use msvc_demangler::DemangleFlags;

const MAX_SYMBOL_BYTES: usize = 8 << 10;
/// Back-references let a short symbol stand for a name of any length.
const MAX_NAME_BYTES: usize = 32 << 10;
/// The MSVC demangler bounds neither its recursion nor its output, so it gets bounded input and a stack of its own.
const MAX_MSVC_SYMBOL_BYTES: usize = 1024;
const MSVC_STACK_BYTES: usize = 32 << 20;
const MAX_MSVC_GROWTH: usize = 2048;

/// The name in the source language, or the symbol itself if it is not mangled or cannot be understood.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    let bare = without_copy_number(without_file(symbol));
    let name = (bare.len() <= MAX_SYMBOL_BYTES).then(|| rust(bare).or_else(|| itanium(bare)).or_else(|| msvc(bare)));
    name.flatten().map_or(bare.into(), Cow::Owned)
}

/// Clang puts `file.cc:` or `file.cc;` before a function that is local to its file.
fn without_file(symbol: &str) -> &str {
    const EXTENSIONS: [&str; 11] = ["c", "cc", "cpp", "cxx", "c++", "C", "m", "mm", "cu", "h", "hpp"];
    let is_source = |file: &str| file.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension));
    match symbol.rsplit_once([':', ';']) {
        Some((file, name)) if is_source(file) && !name.is_empty() => name,
        _ => symbol,
    }
}

/// lcov adds `.2` to the second symbol that demangles to the same name.
fn without_copy_number(symbol: &str) -> &str {
    let is_cpp =
        |name: &str| name.starts_with("_Z") || (name.contains(')') && !name.ends_with(|c: char| c.is_ascii_digit()));
    match symbol.rsplit_once('.') {
        Some((name, number)) if number.parse::<u32>().is_ok() && is_cpp(name) => name,
        _ => symbol,
    }
}

fn rust(symbol: &str) -> Option<String> {
    // The legacy scheme looks like C++, but for the hash at its end.
    let legacy_hash = symbol.rsplit_once("17h").is_some_and(|(_, hash)| hash.as_bytes().get(16) == Some(&b'E'));
    let is_rust = symbol.starts_with('_') && (legacy_hash || symbol.trim_start_matches('_').starts_with('R'));
    let parsed = rustc_demangle::try_demangle(Some(symbol).filter(|_| is_rust)?).ok()?;
    bounded(|name| write!(name, "{parsed:#}"))
}

fn itanium(symbol: &str) -> Option<String> {
    // Without the prefix, a C function named `f` would be read as the type `float`.
    let mangled = Some(symbol).filter(|symbol| symbol.starts_with("_Z") || symbol.starts_with("__Z"))?;
    let parsed = Symbol::new(mangled).ok()?;
    bounded(|name| parsed.structured_demangle(name, &DemangleOptions::new()))
}

fn msvc(symbol: &str) -> Option<String> {
    let is_tame = symbol.is_ascii() && symbol.len() <= MAX_MSVC_SYMBOL_BYTES && growth(symbol) <= MAX_MSVC_GROWTH;
    let mangled = Some(symbol).filter(|symbol| symbol.starts_with('?') && is_tame)?;
    let flags = DemangleFlags::NO_ACCESS_SPECIFIERS
        | DemangleFlags::NO_FUNCTION_RETURNS
        | DemangleFlags::NO_MEMBER_TYPE
        | DemangleFlags::NO_MS_KEYWORDS
        | DemangleFlags::NO_CLASS_TYPE
        | DemangleFlags::SPACE_AFTER_COMMA
        | DemangleFlags::HUG_TYPE;
    let name = thread::scope(|scope| {
        let roomy = thread::Builder::new().stack_size(MSVC_STACK_BYTES);
        roomy.spawn_scoped(scope, || msvc_demangler::demangle(mangled, flags).ok()).ok()?.join().ok()?
    })?;
    bounded(|out| out.write_str(name.trim()))
}

/// At most how many times over back-references, which are digits, can repeat part of an MSVC symbol. They multiply
/// from one list of arguments to the next, and `$`, `6` and `8` start such lists.
fn growth(symbol: &str) -> usize {
    let lists = symbol.split_inclusive(['$', '6', '8']);
    lists.map(|list| 1 + list.bytes().filter(u8::is_ascii_digit).count()).fold(1, usize::saturating_mul)
}

fn bounded(write: impl FnOnce(&mut Bounded) -> fmt::Result) -> Option<String> {
    let mut name = Bounded(String::new());
    write(&mut name).ok().map(|()| name.0)
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}
