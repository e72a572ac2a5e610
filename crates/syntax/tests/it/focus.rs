//! An outline of some lines says the same of them as the whole text's.

use coverline_core::outline::{Focus, Language, Outline};

use crate::outline;

const C: &str = r#"#include "cart.h"
static const char *BRACE = "}";
/* int gone(void) {
} */
int total(int *prices, int count)
{
    int sum = 0; // }
    for (int at = 0;
         at < count;
         at++) {
        sum += prices[at];
    }
    if (sum > '{')
        sum -= 1;
    else
        sum += 1;
    do {
        sum--;
    }
    while (sum > 9);
#ifdef LOUD
    shout(sum);
#endif
    switch (sum) {
    case 1:
        one();
        break;
    default:
        other(1,
              2);
    }
    return sum;
}
struct line {
    int price;
}
first;
int last(void) { return 0; }
"#;

const JAVA: &str = r#"package shop;
class Cart {
    enum Size {
        SMALL, LARGE;
        int weight() { return 1; }
    }
    @Override
    public String toString() {
        Runnable log = () -> {
            print("{");
            print('"');
        };
        try {
            log.run();
        }
        catch (Exception error) {
            return null;
        }
        return "";
    }
    int[] sizes = {
        1,
    };
}
"#;

const C_SHARP: &str = r#"using System;
namespace Shop;
class Cart
{
    int Count => 1;
    int Total { get; set; }
    string Name()
    {
        var name = $"{Count}";
        return name;
    }
}
"#;

const GO: &str = r#"package shop

type Cart struct {
	Total int `json:"total"`
}

func (cart Cart) Sum() int {
	if cart.Total > 1 {
		return 1
	}
	defer func() {
		done()
	}()
	return 2
}

func Empty() Cart {
	return Cart{
		Total: 0,
	}
}
"#;

const RUST: &str = r#"use std::fmt;
fn first<'a>(text: &'a str) -> &'a str {
    let quote = '\'';
    let size = match text.len() {
        0 => {
            empty();
            0
        }
        size => size,
    }
    .min(3);
    &text[..size]
}
fn second() {
    table! {
        one;
        two;
    }
}
#[cfg(test)]
mod tests {
    fn helper() {
        third();
    }
}
"#;

fn focused(name: &str, text: &str, statement: Option<u32>, function: Option<u32>) -> Outline {
    let focus = Focus::Part { statements: statement.into_iter().collect(), functions: function.into_iter().collect() };
    let outline = Language::of(name).and_then(|language| coverline_syntax::outline(language, text.as_bytes(), &focus));
    outline.unwrap_or_else(|| panic!("{name} does not parse"))
}

#[test]
fn each_line_is_described_as_in_the_whole_text() {
    for (name, text) in [("a.c", C), ("a.cpp", C), ("A.java", JAVA), ("A.cs", C_SHARP), ("a.go", GO), ("a.rs", RUST)] {
        let whole = outline(name, text);
        let mut shortened = 0;
        for line in 1..=text.lines().count() as u32 {
            let view = |outline: &Outline| {
                let own = outline.statements.iter().filter(|statement| statement.lines.contains(&line));
                let own: Vec<_> = own.map(|found| (found.lines.clone(), found.role, found.fingerprint)).collect();
                (own, outline.function_at(line).map(str::to_owned), outline.code.clone(), outline.regions.clone())
            };
            let part = focused(name, text, Some(line), None);
            assert_eq!(view(&part), view(&whole), "{name}:{line}");
            assert_eq!(
                focused(name, text, None, Some(line)).function_at(line),
                whole.function_at(line),
                "{name}:{line}"
            );
            shortened += usize::from(part.statements.len() < whole.statements.len());
        }
        assert!(shortened > text.lines().count() / 2, "{name}: {shortened}");
    }
}

#[test]
fn a_text_with_a_raw_string_is_outlined_whole() {
    let text = "void a() {\n    b(R\"(\n}\nvoid c() {\n)\");\n}\nvoid d() {\n    e();\n}\n";
    assert_eq!(focused("a.cpp", text, Some(8), None), outline("a.cpp", text));
}
