//! Outlining source text. The first byte chooses the language and the focus.
#![no_main]

use coverline_core::outline::{Focus, Language};
use coverline_fuzz::{project_root, sow};

const EXTENSIONS: [&str; 12] = ["c", "cpp", "cs", "go", "java", "js", "kt", "php", "py", "rb", "rs", "ts"];

fn seeds() -> Vec<Vec<u8>> {
    let programs = project_root().join("tests/changes").read_dir().unwrap();
    let files = programs.filter_map(|folder| folder.unwrap().path().join("after").read_dir().ok()).flatten();
    let seed = |path: std::path::PathBuf| {
        let choice = EXTENSIONS.iter().position(|known| path.extension().is_some_and(|it| it == *known))?;
        Some([vec![choice as u8], std::fs::read(path).unwrap()].concat())
    };
    files.filter_map(|file| seed(file.unwrap().path())).collect()
}

libfuzzer_sys::fuzz_target!(init: sow("source", seeds()), |input: &[u8]| {
    let Some((choice, text)) = input.split_first() else { return };
    let language = Language::of(&format!("a.{}", EXTENSIONS[usize::from(*choice) % EXTENSIONS.len()])).unwrap();
    let focus = match u32::from(*choice) / EXTENSIONS.len() as u32 {
        0 => Focus::Whole,
        line => Focus::Part { statements: [line].into_iter().collect(), functions: [2 * line].into_iter().collect() },
    };
    let Some(outline) = coverline_syntax::outline(language, text, &focus) else { return };
    assert!(outline.statements.is_sorted_by_key(|statement| statement.span.first));
    assert!(outline.functions.is_sorted_by_key(|function| function.span.first));
    for statement in &outline.statements {
        assert!(statement.lines.iter().all(|&line| statement.span.contains(line)), "{statement:?}");
        assert!(statement.lines.last() <= Some(&(outline.code.len() as u32)), "{statement:?}");
    }
});
