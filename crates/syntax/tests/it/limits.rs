//! Texts that are broken, huge or made to hurt.

use coverline_core::outline::{Focus, Language};

use crate::{outline, try_outline};

const NAMES: [&str; 12] =
    ["a.py", "a.js", "a.ts", "a.go", "a.rs", "a.java", "a.kt", "a.c", "a.cc", "a.cs", "a.rb", "a.php"];

#[test]
fn a_text_that_does_not_parse_has_no_outline() {
    for name in NAMES {
        assert_eq!(try_outline(name, "<?php\nf(1, {\n]] def ("), None, "{name}");
        assert_eq!(outline(name, "").code, [false; 0], "{name}");
    }
}

#[test]
fn a_macro_that_the_grammar_cannot_read_does_not_cost_the_file() {
    let text = format!("int a() {{\n  EACH(int i, 3) b();\n}}\n{}", "int c() { return 1; }\n".repeat(30));
    assert_eq!(outline("a.c", &text).function_at(33), Some("c"));
}

#[test]
fn bytes_of_another_encoding_cost_nothing() {
    let outline = coverline_syntax::outline(Language::Python, b"# caf\xE9\na('\xE9')\n", &Focus::Whole);
    assert_eq!(outline.map(|outline| outline.code), Some(vec![false, true]));
}

#[test]
fn size_and_depth_are_limited() {
    assert_eq!(try_outline("a.py", &"a\n".repeat(coverline_syntax::MAX_BYTES)), None);
    assert_eq!(try_outline("a.js", &"a();".repeat(10_000)), None);
    let nested = |depth| format!("a = {}1{}", "[\n".repeat(depth), "]\n".repeat(depth));
    assert!(try_outline("a.js", &nested(500)).is_some());
    assert_eq!(try_outline("a.js", &nested(50_000)), None);
}

#[test]
fn what_would_crash_or_hang_a_scanner_is_refused() {
    let word = "A".repeat(300);
    assert_eq!(try_outline("a.rb", &format!("a = <<{word}\nb\n{word}\n")), None);
    assert_eq!(try_outline("a.rb", &format!("a({})\n", "<<ABC, ".repeat(200))), None);
    let indents: String = (0..600).map(|depth| format!("{}if 'a':\n", " ".repeat(depth))).collect();
    assert_eq!(try_outline("a.py", &indents), None);
    assert_eq!(try_outline("a.kt", "class A {\n  val a: Int\n  @B("), None);
}
