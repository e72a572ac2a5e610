//! Which tests ran each line.

use coverline_core::ReportLimits;
use coverline_core::line_tests::TestsOfJobs;
use coverline_formats::Parsed;
use serde_json::json;

use crate::read;

fn tests(parsed: &Parsed, path: &str, line: u32) -> Vec<String> {
    TestsOfJobs::in_report(parsed.report.files.get(path), None)
        .on(&[line], None)
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_context_of_pytest_cov_loses_its_phase() {
    let parsed = read(include_str!("../fixtures/named_tests/reports/whole.json"));
    assert_eq!(tests(&parsed, "basket.py", 4), [""; 0]);
    assert_eq!(tests(&parsed, "basket.py", 5), ["test_basket.py::test_refund", "test_basket.py::test_total"]);
    assert_eq!(tests(&parsed, "basket.py", 18), ["test_basket.py::TestCharges::test_heavy"]);
}

#[test]
fn the_label_of_a_whole_run_is_no_test() {
    let parsed = read(include_str!("../fixtures/named_tests/reports/functions.json"));
    assert_eq!(tests(&parsed, "basket.py", 4), [""; 0]);
    assert_eq!(tests(&parsed, "basket.py", 13), ["test_basket.TestCharges.test_tax"]);
    for (context, expected) in [("linux", vec![]), ("t.py::a[x|y]|setup", vec!["t.py::a[x|y]"])] {
        let file = json!({"executed_lines": [1], "contexts": {"1": [context], "2": [context], "x": [context]}});
        let parsed = read(json!({"files": {"a.py": file}}).to_string());
        assert_eq!(tests(&parsed, "a.py", 1), expected);
        assert_eq!(tests(&parsed, "a.py", 2), [""; 0]);
    }
}

#[test]
fn lcov_names_the_tests_that_were_added_up() {
    let parsed = read(include_str!("../fixtures/named_tests/reports/door.info"));
    let on = |line| tests(&parsed, "/ci/demo/door.c", line).join(" ");
    assert_eq!([2, 3, 4].map(on), ["closes opens", "opens", "closes"]);
}

#[test]
fn a_name_holds_until_the_next_and_one_alone_is_no_test() {
    let section = |path, line| format!("SF:{path}\r\nDA:{line},1\r\nDA:9,0\r\nend_of_record\r\n");
    let first = format!("\u{feff}TN:one\r\n{}{}{}", section("a.c", 1), section("b.c", 1), section("a.c", 2));
    for alone in
        [first.clone(), format!("{first}TN:one\n{}", section("c.c", 1)), format!("{first}TN:\n{}", section("c.c", 1))]
    {
        assert_eq!(read(alone).report.tests().count(), 0);
    }
    let parsed = read(format!("{first}TN:\n{}TN:two\n{}", section("a.c", 3), section("b.c", 1)));
    let places = [("a.c", 1), ("a.c", 2), ("a.c", 3), ("a.c", 9), ("b.c", 1)];
    assert_eq!(places.map(|(path, line)| tests(&parsed, path, line).join(" ")), ["one", "one", "", "", "one two"]);
}

#[test]
fn past_the_limit_only_the_tests_are_left_out() {
    let report: String = (0..20).map(|test| format!("TN:t{test}\nSF:a.c\nDA:1,1\nend_of_record\n")).collect();
    let parsed =
        coverline_formats::read(report.as_bytes(), &ReportLimits { records: 10, ..ReportLimits::default() }).unwrap();
    assert_eq!((parsed.report.files["a.c"].hits(1), parsed.report.tests().count()), (Some(20), 0));
    assert!(parsed.warnings[0].contains("limits.records"));
}
