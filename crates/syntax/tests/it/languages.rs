//! What each language's table makes of a text.

use coverline_core::outline::{RegionKind, Role};

use crate::outline;

/// One function in each language. A line that ends in the comment `A` starts an action inside `total`, and one that
/// ends in `N` has no code.
const PROGRAMS: [(&str, &str, &str); 13] = [
    (
        "a.py",
        "Cart.total",
        "class Cart:\n  @cached\n  def total(self):\n    '''Sums.''' # N\n    if self.a: # A\n      send( # A\n        1,\n      ) # N\n    else:\n      return 2 # A\n",
    ),
    (
        "a.js",
        "Cart.total",
        "class Cart {\n  total() {\n    if (a) // A\n      send( // A\n        1,\n      ); // N\n    else {\n      const b = 2 // A\n    } // N\n  } // N\n}\n",
    ),
    ("a.ts", "total", "export const total = (\n  a: number,\n): number =>\n  <number>a + 1; // A\n"),
    ("a.tsx", "total", "function total(a: Props) {\n  return ( // A\n    <b>{a.sum}</b>\n  ); // N\n}\n"),
    (
        "a.go",
        "Cart.total",
        "package a\nfunc (c *Cart[T]) total() int {\n\t// N\n\tswitch c.a { // A\n\tcase 1:\n\t\tb := 1 // A\n\t} // N\n\treturn 2 // A\n}\n",
    ),
    (
        "a.rs",
        "Cart::total",
        "impl<T> Sum for Cart<T> {\n  #[inline]\n  fn total(&self) -> u8 {\n    let a = self // A\n      .a;\n    match a { // A\n      1 => 2, // A\n    } // N\n  }\n}\n",
    ),
    (
        "A.java",
        "Cart.total",
        "class Cart {\n  @Override\n  int total() {\n    try { // A\n      int a = 1; // A\n    } catch (E e) {\n      return 2; // A\n    } // N\n  }\n}\n",
    ),
    (
        "A.kt",
        "Cart.total",
        "class Cart {\n  fun total(): Int {\n    val a = 1 // A\n    items.forEach { // A\n      send(it) // A\n    } // N\n    return a // A\n  }\n}\n",
    ),
    ("a.c", "total", "static char *total(struct cart *c)\n{ // N\n  int a = 1; // A\n  return c // A\n    ->a;\n}\n"),
    (
        "a.cc",
        "Cart::total",
        "namespace shop {\nint &Cart::total() const {\n  for (auto a : b) // A\n    send(a); // A\n} // N\n}\n",
    ),
    (
        "A.cs",
        "Cart.total",
        "namespace Shop;\nclass Cart {\n  int total()\n  { // N\n    var a = 1; // A\n    return a; // A\n  }\n}\n",
    ),
    (
        "a.rb",
        "Cart.total",
        "class Cart\n  def total\n    items.each do |a| # A\n      send(a) # A\n    end # N\n    2 # A\n  end # N\nend\n",
    ),
    (
        "a.php",
        "Cart::total",
        "<?php\nclass Cart {\n  function total() {\n    if ($a) { // A\n      return 1; // A\n    } // N\n  }\n}\n",
    ),
];

#[test]
fn each_language_has_statements_functions_and_lines_without_code() {
    for (name, function, text) in PROGRAMS {
        let marked = |mark| (1..).zip(text.lines()).filter(|(_, l)| l.ends_with(mark)).map(|(n, _)| n).collect();
        let (actions, blanks): (Vec<u32>, Vec<u32>) = (marked(" A"), marked(" N"));
        for text in [text.to_owned(), format!("\u{FEFF}{}", text.trim_end().replace('\n', "\r\n"))] {
            let outline = outline(name, &text);
            let found = outline.statements.iter().filter(|s| s.role == Role::Action && s.function.is_some());
            assert_eq!(found.map(|statement| statement.span.first).collect::<Vec<_>>(), actions, "{name}");
            assert!(actions.iter().all(|&line| outline.has_code(line)), "{name}");
            assert!(actions.iter().all(|&line| outline.function_at(line) == Some(function)), "{name}: {outline:?}");
            assert!(!blanks.iter().any(|&line| outline.has_code(line)), "{name}");
            assert_eq!(outline.comments.len(), actions.len() + blanks.len(), "{name}");
        }
    }
}

fn fingerprints(name: &str, text: &str) -> Vec<u64> {
    outline(name, text).statements.iter().map(|statement| statement.fingerprint).collect()
}

#[test]
fn a_formatter_changes_no_fingerprint() {
    for (name, before, after) in [
        ("a.py", "send(a, b='it\\'s')", "send(\n    a,  # why\n    b=\"it's\",\n)"),
        ("a.py", "x = a + b\nreturn a, b", "x = (\n    a\n    + b\n)\nreturn (\n    a,\n    b,\n)"),
        ("a.py", "from a import b, c\nx = a \\\n  + b", "from a import (\n    b,\n    c,\n)\nx = a + b"),
        ("a.js", "if (a) send(x => 'b')", "if (a) {\n  send((x) => \"b\");\n}"),
        ("a.ts", "const a = {b: 1}; f(x => x)", "const a = {\n  b: 1,\n};\nf((x) => x);"),
        ("a.tsx", "const a = <b>one two</b>", "const a = (\n  <b>\n    one\n    two\n  </b>\n);"),
        ("a.go", "package a\nfunc f() { g(1, 2) }", "package a\n\nfunc f() {\n\tg(\n\t\t1,\n\t\t2,\n\t)\n}"),
        ("a.rs", "fn f() { g!(1, 2); }", "fn f() {\n    g!(\n        1,\n        2,\n    );\n}"),
        ("a.c", "int f() { if (a) b(); else c(); }", "int f()\n{\n  if (a) {\n    b();\n  }\n  else {\n c(); }\n}"),
        ("a.rb", "send 'a', 1", "send(\n  \"a\",\n  1,\n)"),
        ("a.php", "<?php send('a');", "<?php\nsend(\n  \"a\",\n);"),
    ] {
        assert_eq!(fingerprints(name, before), fingerprints(name, after), "{after}");
    }
}

#[test]
fn an_edit_changes_the_fingerprint() {
    for (name, before, after) in [
        ("a.py", "x = (a + b) * c", "x = a + b * c"),
        ("a.py", "f(a)(b)", "f(a(b))"),
        ("a.py", "f('a b')", "f('ab')"),
        ("a.js", "f(/a b/)", "f(/ab/)"),
        ("a.rs", "fn f() { g!(a, -b) }", "fn f() { g!(a - b) }"),
        ("a.rb", "f(<<~A)\n  one\nA", "f(<<~A)\n  two\nA"),
        ("a.php", "<?php f('$a');", "<?php f(\"$a\");"),
    ] {
        assert_ne!(fingerprints(name, before), fingerprints(name, after), "{after}");
    }
}

#[test]
fn a_statement_does_not_own_the_statements_inside_it() {
    let [before, after] = ["a()", "b()"].map(|call| outline("a.js", &format!("later(() => {{\n  {call};\n}},\n5);")));
    assert_eq!(before.statements[0], after.statements[0]);
    assert_eq!((before.statements[0].span.lines(), &before.statements[0].lines), (1..=4, &vec![1, 4]));
    assert_ne!(before.statements[1].fingerprint, after.statements[1].fingerprint);
}

#[test]
fn an_ampersand_in_jsx_is_text() {
    for name in ["a.jsx", "a.tsx"] {
        let text = "function Footer() {\n  return a && <a href=\"?b=1&c=2\">Terms & Conditions, Q&A</a>;\n}";
        assert_eq!(outline(name, text).function_at(2), Some("Footer"));
        assert_ne!(fingerprints(name, "f(a & b)"), fingerprints(name, "f(a | b)"));
    }
}

#[test]
fn a_string_is_code_whatever_it_holds() {
    assert_eq!(outline("a.py", "a = '''\n\n# b\n)\n'''\n\n").code, [true, true, true, true, true, false]);
}

#[test]
fn a_closure_has_the_name_that_it_is_given() {
    let text =
        "const a = () => 1;\nb.c = function () {};\nd({ 'e': () => {} });\nfunction f() {\n  g(() => {\n h() });\n}";
    let outline = outline("a.js", text);
    let names: Vec<_> = outline.functions.iter().map(|function| function.name.as_deref()).collect();
    assert_eq!(names, [Some("a"), Some("b.c"), Some("e"), Some("f"), None]);
    assert_eq!((outline.function_at(6), outline.function_at(8)), (Some("f"), None));
}

#[test]
fn stubs_are_told_from_bodies() {
    for (name, text) in [
        ("a.py", "def a():\n  '''Doc.'''\n  ...\ndef b():\n  raise NotImplementedError()\ndef c():\n  passes()"),
        ("a.rs", "fn a() {}\nfn b() { todo!() }\nfn c() { d(); todo!() }"),
        ("A.kt", "fun a() {}\nfun b(): Int = TODO()\nfun c() = 1"),
        ("A.cs", "class A { int a { get; } }\nclass B { int c() => 1; }"),
    ] {
        let stubs: Vec<_> = outline(name, text).functions.iter().map(|function| function.is_stub).collect();
        assert_eq!(stubs[1..], [true, false], "{name}");
    }
}

#[test]
fn regions_are_what_the_language_sets_apart() {
    use RegionKind::{Conditional, Excluded, Template, Test};
    for (name, text, expected) in [
        ("a.rs", "fn a() {}\n#[cfg(test)]\n// Why.\n#[allow(x)]\nmod tests {\n}\nfn b() {}", vec![(Test, 2..=6)]),
        ("a.rs", "#[cfg(all(unix, test))]\nmod tests {\n}", vec![(Test, 1..=3)]),
        ("a.rs", "#[cfg(all(unix, any(docs, test)))]\nmod a {\n}", vec![(Conditional, 1..=3)]),
        ("a.rs", "#![cfg(windows)]\nfn a() {}", vec![(Conditional, 1..=2)]),
        ("a.rs", "#[cfg(not(test))]\nfn a<T>() {}", vec![(Conditional, 1..=2), (Template, 1..=2)]),
        ("a.rs", "fn a() -> A {\n  A { #[cfg(test)] b: 1 }\n}", vec![]),
        ("a.go", "//go:build windows\n\npackage a", vec![(Conditional, 1..=3)]),
        ("a.h", "#ifndef A_H\n#define A_H\n#ifdef _WIN32\nint a;\n#endif\n#endif", vec![(Conditional, 3..=5)]),
        ("a.cc", "template <class T>\nT a() {\n}\nconstexpr int b() {}", vec![(Template, 1..=3), (Template, 4..=4)]),
        (
            "A.cs",
            "class A {\n[ExcludeFromCodeCoverage]\nvoid B() {}\n#if DEBUG\nvoid C() {}\n#endif\n}",
            vec![(Excluded, 2..=3), (Conditional, 4..=6)],
        ),
        ("A.java", "class A {\n@Generated\nvoid b() {}\n}", vec![(Excluded, 2..=3)]),
        ("a.py", "if TYPE_CHECKING:\n  import a\nb()", vec![(Conditional, 1..=2)]),
    ] {
        let regions = outline(name, text).regions.into_iter().map(|region| (region.kind, region.span.lines()));
        assert_eq!(regions.collect::<Vec<_>>(), expected, "{text}");
    }
}
