use std::io::Read;

use coverline_core::ReportLimits;
use coverline_formats::{ErrorKind, recognise};

use crate::{gzip, real_reports, try_read};

#[test]
fn what_is_no_report_is_refused_and_not_discovered() {
    for (content, cause) in [
        (" \n", "it is empty"),
        ("<html><body>Not found</body></html>", "no known format"),
        ("<testsuites><testsuite/></testsuites>", "results of tests"),
        (r#"{"scripts": {"coverage": "nyc"}, "files": ["dist"]}"#, "no known format"),
        ("mode: fast\n", "no known format"),
        ("TN: 5\nFN:3\n       | x\n", "no known format"),
        (r#"{"total": {"lines": {"pct": 80}}}"#, "only totals"),
        (r#"<Root CoveredStatements="1" ReportType="Xml"><Assembly/></Root>"#, "only totals"),
        (r#"{"source_files": [{"name": "a.js", "coverage": "[1,0]"}]}"#, "another service"),
        (r#"{"source_files": ["a.c"]}"#, "no known format"),
        (r#"{"result": [{"scriptId": "1"}]}"#, "c8 report"),
        ("adcg*22B", "gcovr --json"),
        ("SQLite format 3\0", "coverage xml"),
    ] {
        let error = try_read(content).unwrap_err();
        assert!(error.kind() == ErrorKind::NotAReport && error.to_string().contains(cause), "{content}: {error}");
        assert!(recognise(content.as_bytes()).is_err());
    }
}

#[test]
fn a_report_without_lines_is_never_zero_percent() {
    for report in [
        "TN:\nSF:a.c\nFN:1,f\nend_of_record\n",
        "mode: set\n",
        r#"<coverage line-rate="0"/>"#,
        r#"<report><package name=""><sourcefile name="a.c"><line nr="1"/></sourcefile></package></report>"#,
    ] {
        assert_eq!(try_read(report).unwrap_err().kind(), ErrorKind::NoLineData, "{report}");
    }
}

#[test]
fn damage_is_named_with_its_position() {
    for (report, start) in [
        ("SF:a\r\n\r\nDA:1\r\nend_of_record", "line 3: the report is damaged: expected `DA:line,hits`"),
        ("SF:a\nDA:1,1\n", "line 2: the report is cut short"),
        ("SF:a\nDA:1,1\nSF:b\nDA:1,1\nend_of_record", "line 3: the report is cut short"),
        ("DA:1,1\nend_of_record\nSF:b\nDA:1,1\nend_of_record", "line 1: the report is damaged: `DA` has no `SF`"),
        ("TN:\nDA:1,1\n", "line 2: the report is damaged: `DA` has no `SF`"),
        ("<coverage>\n<packages>\n  <class/>", "line 3, column 3: the report is damaged: <class> has no `filename`"),
        ("{\"source_files\":\n 5}", "line 2, column 3: the report is damaged: invalid type: number"),
    ] {
        let error = try_read(report).unwrap_err();
        assert!(error.kind() == ErrorKind::Damaged && error.to_string().starts_with(start), "{error}");
    }
}

#[test]
fn each_limit_applies_to_each_syntax() {
    let reports = real_reports();
    let all = ["lcov.info", "gcovr-cobertura.xml", "gcovr.json"];
    let default = ReportLimits::default();
    for (limits, setting, names) in [
        (ReportLimits { expanded_bytes: 100, ..default }, "expanded_bytes", &all[..]),
        (ReportLimits { files: 1, ..default }, "files", &all),
        (ReportLimits { line_number: 5, ..default }, "line_number", &all),
        (ReportLimits { path_bytes: 7, ..default }, "path_bytes", &all),
        (ReportLimits { nesting: 3, ..default }, "nesting", &all[1..]),
    ] {
        for name in names {
            let error = coverline_formats::read(&gzip(&reports[*name])[..], &limits).unwrap_err();
            assert!(error.kind() == ErrorKind::PastLimit && error.to_string().contains(setting), "{name}: {error}");
        }
    }
}

#[test]
fn a_few_bytes_cannot_stand_for_millions_of_records() {
    for report in [
        "mode: set\na.go:1.1,9000000.1 1 1\n",
        r#"<coverage><packages><class filename="a"><line number="1" condition-coverage="0% (1/4000000000)"/>"#,
        r#"{"data": [{"files": [{"filename": "a", "segments": [[1,1,1,true,true], [9000000,1,0,false,false]]}]}]}"#,
    ] {
        assert_eq!(try_read(report).unwrap_err().kind(), ErrorKind::PastLimit, "{report}");
    }
}

#[test]
fn an_endless_record_is_refused() {
    for start in ["SF:", "<scoverage><a b=\"", "{\"source_files\": ["] {
        let endless = || start.as_bytes().chain(std::io::repeat(b' '));
        let error = coverline_formats::read(endless(), &ReportLimits::default()).unwrap_err();
        assert!(error.to_string().contains("one record"), "{start}: {error}");
        assert!(recognise(endless()).is_ok());
    }
}
