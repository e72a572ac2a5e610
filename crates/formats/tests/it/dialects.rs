//! Formats and spellings for which `fixtures/reports` has no real tool's report.

use crate::{branches, functions, lines, read};

const LCOV_2: &str = include_str!("../fixtures/dialects/lcov-2.info");
const OPENCLOVER: &str = include_str!("../fixtures/dialects/openclover.xml");
const OPENCOVER: &str = include_str!("../fixtures/dialects/opencover.xml");
const SCOVERAGE: &str = include_str!("../fixtures/dialects/scoverage.xml");
const SIMPLECOV: &str = include_str!("../fixtures/dialects/simplecov.json");
const CODECOV: &str = include_str!("../fixtures/dialects/codecov.json");
const SIMPLECOV_FORMATTER: &str = include_str!("../fixtures/dialects/simplecov-formatter.json");
const SIMPLECOV_GEM: &str = include_str!("../fixtures/dialects/simplecov-gem.json");
const COVERLET: &str = include_str!("../fixtures/dialects/coverlet.json");
const DOTCOVER: &str = include_str!("../fixtures/dialects/dotcover.xml");
const MICROSOFT: &str = include_str!("../fixtures/dialects/microsoft.xml");
const VISUAL_STUDIO: &str = include_str!("../fixtures/dialects/visual-studio.xml");
const NCOVER: &str = include_str!("../fixtures/dialects/ncover.xml");
const XCCOV_JSON: &str = include_str!("../fixtures/dialects/xccov.json");
const XCCOV_TEXT: &str = include_str!("../fixtures/dialects/xccov.txt");

pub const ALL: [&str; 15] = [
    COVERLET,
    LCOV_2,
    OPENCLOVER,
    OPENCOVER,
    SCOVERAGE,
    SIMPLECOV,
    CODECOV,
    SIMPLECOV_FORMATTER,
    SIMPLECOV_GEM,
    DOTCOVER,
    MICROSOFT,
    VISUAL_STUDIO,
    NCOVER,
    XCCOV_JSON,
    XCCOV_TEXT,
];

#[test]
fn lcov_2() {
    let file = &read(LCOV_2).report.files["a.cpp"];
    assert_eq!(functions(file), [("f(int, int)", 3, 2), ("g<1, 2>()", 11, 1), ("g<3, 4>()", 11, 0)]);
    assert_eq!((lines(file), branches(file)), (vec![(4, 2)], vec![(4, 2), (4, 0), (5, 7)]));
}

#[test]
fn lcov_branch_ids_agree_between_reports() {
    let report = |rows| read(format!("SF:a\nDA:1,1\n{rows}end_of_record")).report;
    let mut merged = report("BRDA:1,0,exit,1\nBRDA:1,0,jump,0\nBRDA:2,e0,1,1\n");
    merged.merge(report("BRDA:1,0,jump,1\nBRDA:1,0,exit,0\nBRDA:2,0,1,1\n"));
    assert_eq!(branches(&merged.files["a"]), [(1, 1), (1, 1), (2, 2)]);
}

#[test]
fn lcov_calls_find_their_functions_in_any_order() {
    let rows = "FNDA:7,late\nFN:1,b\nFN:2,a\nFN:3,a\nFN:4,late\nFNDA:1,a\nFNDA:2,b\nFNDA:3,a\nFNDA:2,b\nFNDA:9,lone";
    let file = &read(format!("SF:a\n{rows}\nDA:1,1\nend_of_record")).report.files["a"];
    assert_eq!(functions(file), [("a", 2, 1), ("a", 3, 3), ("b", 1, 4), ("late", 4, 7), ("lone", 0, 9)]);
}

#[test]
fn lcov_calls_find_a_function_whose_name_has_a_control_character() {
    let rows = "FN:1,a\tb\nFN:2,c\u{85}d\nFNDA:3,a\tb\nFNDA:4,c\u{85}d";
    let file = &read(format!("SF:a\n{rows}\nDA:1,1\nend_of_record")).report.files["a"];
    assert_eq!(functions(file), [("a b", 1, 3), ("c d", 2, 4)]);
}

#[test]
fn repeats_add_up_across_sections_and_joined_reports() {
    let section = "\u{FEFF}SF:.\\src\\a.c\nDA:2,1\nDA:1,0\nDA:2,1\nend_of_record";
    assert_eq!(lines(&read(section.repeat(5000)).report.files["src/a.c"]), [(1, 0), (2, 10_000)]);
    let profile = "mode: count\nm/a b.go:1.2,2.3 1 1\nm/c.go:1.1,1.2 1 0\nm/a b.go:2.3,3.1 1 0\n";
    assert_eq!(lines(&read(profile.repeat(2)).report.files["m/a b.go"]), [(1, 2), (2, 2), (3, 0)]);
}

#[test]
fn odd_numbers_warn_and_keep_the_rest() {
    let rows = "DA:1,-3\nDA:2,0.5\nDA:3,1e30\nDA:4,NaN\nDA:5,1e3\nDA:6,18446744073709551615\nDA:6,1\nDA:undefined,0";
    let parsed = read(format!("SF:a\n{rows}\nend_of_record\nSF:empty\nend_of_record"));
    assert_eq!(parsed.report.files.len(), 1);
    assert_eq!(lines(&parsed.report.files["a"]), [(1, 0), (2, 1), (3, u64::MAX), (4, 0), (5, 1000), (6, u64::MAX)]);
    assert!(parsed.warnings[0].ends_with("(4 in all, first in a)."), "{:?}", parsed.warnings);
    assert_eq!(parsed.warnings[1], "Records without a valid line number were skipped (1 in all, first in a).");
}

#[test]
fn cobertura_keeps_the_better_of_repeated_branch_counts_and_expands_no_entity() {
    let parsed = read(
        r#"<?xml version="1.0" encoding="utf-16"?><!DOCTYPE coverage [<!ENTITY x "expanded">]><coverage line-rate="0,5">
        <sources><source> C:\r &amp; d\ </source></sources><packages><class filename="a & &x;.cs"><lines>
        <line number="1" hits="1" condition-coverage="50% (1/2)"/><line number="1" hits="2" condition-coverage="50% (1/2)"/>
        </lines></class></packages></coverage>"#,
    );
    let file = &parsed.report.files["a & &x;.cs"];
    assert_eq!(parsed.source_roots, ["C:/r & d"]);
    assert_eq!((lines(file), crate::fraction(file.totals().branches)), (vec![(1, 3)], (1, 2)));
}

#[test]
fn openclover() {
    let files = read(OPENCLOVER).report.files;
    let file = &files["C:/src/A.java"];
    assert_eq!((lines(file), branches(file)), (vec![(3, 3)], vec![(3, 3), (3, 0), (3, 1), (3, 2)]));
    assert_eq!((functions(file), files.len()), (vec![("run() : void", 2, 3)], 1));
}

#[test]
fn opencover() {
    let files = read(OPENCOVER).report.files;
    let file = &files["/_/A.cs"];
    assert_eq!((lines(file), branches(file)), (vec![(5, 2), (6, 0)], vec![(5, 0), (5, 2)]));
    assert_eq!(functions(file), [("A::Run<T>()", 5, 2)]);
    assert_eq!(lines(&files["/_/A.Part.cs"]), [(9, 2)]);
}

#[test]
fn scoverage() {
    let file = &read(SCOVERAGE).report.files["Cart.scala"];
    assert_eq!((lines(file), branches(file)), (vec![(4, 2)], vec![(4, 2), (4, 0)]));
    assert_eq!(functions(file), [("shop.Cart.add", 4, 1)]);
}

#[test]
fn simplecov_old_and_new() {
    let file = &read(SIMPLECOV).report.files["/app/a.rb"];
    assert_eq!((lines(file), branches(file)), (vec![(1, 3), (3, 5)], vec![(1, 1), (1, 0)]));
}

#[test]
fn simplecovs_suites_may_number_a_condition_differently() {
    let suite = |id: u32, hits: [u64; 2]| {
        let arms = format!(
            r#""[:then, {}, 1, 0, 1, 3]": {}, "[:else, {}, 1, 4, 1, 9]": {}"#,
            id + 1,
            hits[0],
            id + 2,
            hits[1]
        );
        let file = format!(r#"{{"lines": [1], "branches": {{"[:if, {id}, 1, 0, 1, 9]": {{{arms}}}}}}}"#);
        format!(r#""suite {id}": {{"coverage": {{"a.rb": {file}}}}}"#)
    };
    let parsed = read(format!("{{{}, {}}}", suite(0, [2, 0]), suite(8, [0, 3])));
    assert_eq!(branches(&parsed.report.files["a.rb"]), [(1, 2), (1, 3)]);
}

#[test]
fn each_gcov_document_has_its_own_folder() {
    let document = |folder| {
        let files = r#"[{"file": "../a.c", "lines": [{"line_number": 1, "count": 1}]}]"#;
        format!(r#"{{"gcc_version": "14", "files": {files}, "current_working_directory": "{folder}"}}"#)
    };
    let files = read(["/x/build", "/y/build"].map(document).join("\n")).report.files;
    assert!(files.keys().eq(["/x/a.c", "/y/a.c"]));
}

#[test]
fn what_a_tool_excluded_does_not_count() {
    let gcovr = r#"{"gcovr/format_version": "0.6", "files": [{"file": "a", "lines":
        [{"line_number": 1, "count": 1}, {"line_number": 2, "count": 0, "gcovr/excluded": true}]}]}"#;
    let python = r#"{"files": {"a": {"executed_lines": [1, 2], "missing_lines": [], "excluded_lines": [2]}}}"#;
    for report in [gcovr, python] {
        assert_eq!(lines(&read(report).report.files["a"]), [(1, 1)]);
    }
}

#[test]
fn a_path_that_names_only_a_parent_folder_is_left_out() {
    let parsed = read("SF:a/../..\nDA:1,1\nend_of_record\nSF:a.c\nDA:1,1\nend_of_record\n");
    assert!(parsed.report.files.keys().eq(["a.c"]));
    assert_eq!(parsed.warnings.len(), 1);
}

#[test]
fn codecov_json() {
    let files = read(CODECOV).report.files;
    assert_eq!(lines(&files["src/lib.rs"]), [(1, 1), (2, 1), (3, 7), (5, 0), (6, 1), (8, 2)]);
    assert_eq!(branches(&files["src/lib.rs"]), [(2, 1), (2, 0), (2, 0)]);
    assert_eq!(lines(&files["lib/cart.ex"]), [(1, 2), (3, 0)]);
}

#[test]
fn simplecovs_formatter_and_the_gem() {
    let file = &read(SIMPLECOV_FORMATTER).report.files["/app/a.rb"];
    assert_eq!((lines(file), branches(file)), (vec![(1, 1), (4, 0)], vec![(1, 1), (1, 0)]));
    let files = read(SIMPLECOV_GEM).report.files;
    let file = &files["/app/a.rb"];
    assert_eq!((lines(file), branches(file)), (vec![(1, 1), (3, 0)], vec![(1, 1), (1, 0)]));
    assert_eq!(lines(&files["/app/b.rb"]), [(2, 4)]);
}

#[test]
fn coverlets_json() {
    let file = &read(COVERLET).report.files["C:/src/Cart.cs"];
    assert_eq!((lines(file), branches(file)), (vec![(3, 2), (4, 2), (10, 0), (12, 0)], vec![(4, 0), (4, 2)]));
    let calls: Vec<_> = functions(file).into_iter().map(|(_, line, hits)| (line, hits)).collect();
    assert_eq!(calls, [(12, 0), (3, 2)]);
}

#[test]
fn the_reports_of_dotnet() {
    let cart = |report| read(report).report.files["C:/src/Cart.cs"].clone();
    assert_eq!(lines(&cart(DOTCOVER)), [(3, 0), (5, 1), (9, 0)]);
    assert_eq!(functions(&cart(DOTCOVER)), [("Cart.Add():void", 3, 1), ("Cart.Cart()", 9, 0)]);
    assert_eq!((lines(&cart(NCOVER)), functions(&cart(NCOVER))), (vec![(3, 2), (5, 0)], vec![("Cart.Add", 3, 2)]));
    for report in [MICROSOFT, VISUAL_STUDIO] {
        assert_eq!(lines(&cart(report)), [(3, 1), (4, 1), (5, 0)]);
        assert_eq!(functions(&cart(report)), [("Cart.Add()", 3, 1)]);
    }
    assert_eq!(lines(&read(MICROSOFT).report.files["C:/src/Stock.cs"]), [(2, 0)]);
}

#[test]
fn xccovs_archive() {
    for report in [XCCOV_JSON, XCCOV_TEXT] {
        assert_eq!(lines(&read(report).report.files["/ci/Shop/Cart.swift"]), [(2, 3), (3, 0)]);
    }
}

#[test]
fn a_go_profile_needs_no_mode_and_an_empty_block_does_not_count() {
    assert_eq!(lines(&read("m/a.go:1.1,1.9 1 1\nm/a.go:3.1,4.2 0 0\n").report.files["m/a.go"]), [(1, 1)]);
}

#[test]
fn istanbuls_wrapped_and_skipped_entries() {
    let parsed = read(
        r#"{"a.js": {"data": {"statementMap": {"0": {"start": {"line": 1}}, "1": {"start": {"line": 2}, "skip": true}},
        "s": {"0": 1, "1": 0}, "fnMap": {"0": {"name": "old", "line": 2, "skip": true}}, "f": {"0": 0},
        "branchMap": {"0": {"line": 1, "locations": [{}, {"skip": true}]}}, "b": {"0": [1, 0]}}}, "b.js": {"x": 1}}"#,
    );
    let file = &parsed.report.files["a.js"];
    assert_eq!((lines(file), branches(file), functions(file)), (vec![(1, 1)], vec![(1, 1)], vec![]));
    assert!(parsed.warnings[0].ends_with("(1 in all, first in b.js)."), "{:?}", parsed.warnings);
}

#[test]
fn a_cobertura_class_without_lines_has_those_of_its_methods() {
    let method =
        r#"<method name="f"><lines><line number="5" hits="1" condition-coverage="50% (1/2)"/></lines></method>"#;
    let report = format!(r#"<coverage><packages><class filename="a">{method}<lines/></class></packages></coverage>"#);
    let file = &read(report).report.files["a"];
    assert_eq!((lines(file), branches(file)), (vec![(5, 1)], vec![(5, 1), (5, 0)]));
}

#[test]
fn a_cobertura_line_counts_once_whether_a_method_or_its_class_lists_it() {
    let with_signature = |signature: &str| {
        let own = r#"<line number="1" hits="2"/>"#;
        let method = format!(r#"<method hits="2" signature="{signature}">{own}<line number="5" hits="0"/></method>"#);
        let report = format!(r#"<coverage><packages><class filename="a">{method}{own}</class></packages></coverage>"#);
        lines(&read(report).report.files["a"])
    };
    assert_eq!(with_signature("(int)"), [(1, 2), (5, 0)]);
    assert_eq!(with_signature("()V"), [(1, 2)]);
}

#[test]
fn an_opencover_branch_without_a_line_is_on_its_statements() {
    let points = r#"<SequencePoint vc="1" offset="0" sl="3"/><SequencePoint vc="1" offset="6" sl="4"/>
        <BranchPoint vc="1" offset="4" path="0"/><BranchPoint vc="0" offset="9" path="1"/>"#;
    let method = format!(r#"<File uid="1" fullPath="A.cs"/><Method><FileRef uid="1"/>{points}</Method>"#);
    let file = &read(format!("<CoverageSession>{method}</CoverageSession>")).report.files["A.cs"];
    assert_eq!(branches(file), [(3, 1), (4, 0)]);
}

#[test]
fn what_is_left_out_is_named() {
    let long = "x".repeat(2000);
    for (section, cause) in [
        (format!("SF:data:text/plain,{long}\nDA:1,1"), "`data:` address"),
        (format!("SF:{long}\nDA:1,1"), "limits.path_bytes"),
        ("SF:b.js\nLF:21\nLH:0".to_owned(), "no record of their lines were skipped (1 in all, first in b.js)"),
    ] {
        let parsed = read(format!("SF:a.js\nDA:1,1\nLF:1\nend_of_record\n{section}\nend_of_record"));
        assert!(parsed.report.files.keys().eq(["a.js"]));
        assert!(matches!(&parsed.warnings[..], [only] if only.contains(cause) && only.len() < 250), "{cause}");
    }
}

#[test]
fn joined_shards_may_number_branches_and_anonymous_functions_differently() {
    let shard = |n, first, second| {
        let function = format!("FN:1,(anonymous_{n})\nFNDA:{first},(anonymous_{n})");
        format!("SF:a\n{function}\nDA:1,1\nBRDA:1,{n},0,{first}\nBRDA:1,{n},1,{second}\nend_of_record\n")
    };
    let file = &read(shard(0, 1, 0) + &shard(3, 0, 1)).report.files["a"];
    assert_eq!((branches(file), functions(file)), (vec![(1, 1), (1, 1)], vec![("(anonymous_0)", 1, 1)]));
}

#[test]
fn a_warning_before_a_report_may_start_like_a_document() {
    for warning in ["<unknown>:0: warning: no profile", r#"{"level": "warn"}"#] {
        let parsed = read(format!("{warning}\nSF:a.c\nDA:1,1\nend_of_record\n"));
        assert_eq!(lines(&parsed.report.files["a.c"]), [(1, 1)]);
        assert!(parsed.warnings[0].ends_with(warning));
    }
    assert!(crate::try_read(format!("<wrapper>\n{NCOVER}\n</wrapper>")).is_err());
}

#[test]
fn source_files_without_a_list_of_hits_are_another_services() {
    for hits in [r#""[1,0]""#, "50.0", r#"{"1": 1}"#] {
        let json = format!(r#"{{"source_files": [{{"name": "a.js", "coverage": {hits}}}]}}"#);
        assert_eq!(coverline_formats::recognise(json.as_bytes()), Err(coverline_formats::NoReport::OtherService));
    }
}
