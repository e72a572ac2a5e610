//! Reports of the programs in `fixtures/`, against figures worked out from their source.

use coverline_formats::codecov::read_payload;
use coverline_formats::paths::Resolver;
use coverline_formats::{ErrorKind, Format, recognise};

use crate::{dialects, fraction, functions, gzip, lines, listings, read, real_reports, try_read};

const NONE: (u64, u64) = (0, 0);

#[test]
fn each_report_has_its_programs_figures() {
    // Lines, branches and functions.
    let expected = [
        // Its branches are regions.
        ("cargo-llvm-cov.json", Format::Codecov, [(6, 9), (4, 5), NONE]),
        ("gcov.json", Format::Gcov, [(6, 10), (2, 4), (3, 4)]),
        ("gcovr-cobertura.xml", Format::Cobertura, [(6, 10), (2, 4), (3, 4)]),
        ("gcovr-coveralls.json", Format::Coveralls, [(6, 10), (2, 4), NONE]),
        ("gcovr-sonar.xml", Format::SonarQube, [(6, 10), (2, 4), NONE]),
        ("gcovr.json", Format::Gcovr, [(6, 10), (2, 4), (3, 4)]),
        ("go.out", Format::Go, [(3, 5), NONE, NONE]),
        ("gradle.xml", Format::Jacoco, [(2, 4), (1, 2), (1, 2)]),
        ("jest.json", Format::Jest, [(4, 6), (1, 2), (1, 2)]),
        ("lcov.info", Format::Lcov, [(6, 10), (2, 4), (3, 4)]),
        // Its LCOV lists the template's branch once for each instance; its JSON lets the two be added.
        ("llvm.info", Format::Lcov, [(8, 13), (3, 6), (3, 4)]),
        ("llvm.json", Format::LlvmCov, [(8, 13), (2, 4), (3, 4)]),
        ("nyc-clover.xml", Format::Clover, [(4, 6), (1, 2), NONE]),
        ("nyc-cobertura.xml", Format::Cobertura, [(4, 6), (1, 2), (1, 2)]),
        ("nyc.info", Format::Lcov, [(4, 6), (1, 2), (1, 2)]),
        ("nyc.json", Format::Istanbul, [(4, 6), (1, 2), (1, 2)]),
        ("python-cobertura.xml", Format::Cobertura, [(5, 7), (1, 2), NONE]),
        ("python.info", Format::Lcov, [(5, 7), (1, 2), (1, 2)]),
        ("python.json", Format::CoveragePy, [(5, 7), (1, 2), (1, 2)]),
    ];
    let reports = real_reports();
    assert_eq!(reports.len(), expected.len());
    for (name, format, figures) in expected {
        let parsed = read(&reports[name]);
        let totals = parsed.report.totals();
        assert_eq!(
            (parsed.format, [totals.lines, totals.branches, totals.functions].map(fraction)),
            (format, figures),
            "{name}"
        );
        assert!(parsed.warnings.is_empty() && recognise(reports[name].as_bytes()) == Ok(format), "{name}");
    }
}

fn resolver() -> Resolver<'static> {
    Resolver::new([
        "cpp/main.cpp",
        "cpp/pick.hpp",
        "go/fare.go",
        "js/fare.js",
        "python/fare.py",
        "java/src/main/java/shop/Fare.java",
        "rust/src/lib.rs",
    ])
}

#[test]
fn every_path_is_found_in_a_checkout_somewhere_else() {
    for (name, report) in real_reports() {
        assert_eq!(resolver().resolve(read(report), None).warnings, [""; 0], "{name}");
    }
}

#[test]
fn a_tools_formats_agree_on_each_line_and_function() {
    let reports = real_reports();
    for (first, second) in [("llvm.json", "llvm.info"), ("gcov.json", "lcov.info"), ("nyc.json", "nyc.info")] {
        let [first, second] = [first, second].map(|name| resolver().resolve(read(&reports[name]), None).report);
        for (path, file) in &first.files {
            assert_eq!(lines(file), lines(&second.files[path]), "{path}");
            assert_eq!(functions(file), functions(&second.files[path]), "{path}");
        }
    }
}

#[test]
fn how_a_report_was_saved_changes_nothing() {
    for (name, report) in real_reports() {
        let (start, end) = report.as_bytes().split_at(report.len() / 2);
        let saved = [
            report.replace('\n', "\r\n").into_bytes(),
            report.replace('\n', "\r").into_bytes(),
            format!("\u{FEFF}\n{}", report.replace('\n', " \n\n")).into_bytes(),
            report.trim_end().into(),
            format!("\u{FEFF}{report}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [gzip(start), gzip(end)].concat(),
        ];
        for (way, saved) in saved.iter().enumerate() {
            assert_eq!(read(saved), read(&report), "{name}, way {way}");
        }
    }
}

#[test]
fn every_format_is_read_from_a_codecov_payload() {
    let others = dialects::ALL.into_iter().chain(listings::ALL).map(String::from);
    let mut formats = Vec::new();
    for report in real_reports().into_values().chain(others) {
        let payload = format!("<<<<<< network\n# path=report\n{report}\n<<<<<< EOF\n");
        let (sent, alone) = (read_payload(payload.as_bytes(), &Default::default()).unwrap(), read(report));
        assert_eq!(sent.report, alone.report, "{}", alone.format);
        formats.push(alone.format);
    }
    assert_eq!(Format::ALL.iter().find(|format| !formats.contains(format)), None);
}

#[test]
fn jacoco_names_a_method_by_its_class_and_signature() {
    let file = &read(&real_reports()["gradle.xml"]).report.files["shop/Fare.java"];
    assert_eq!(lines(file), [(5, 1), (6, 0), (8, 1), (12, 0)]);
    assert_eq!(functions(file), [("Fare.fare(I)I", 5, 1), ("Fare.refund()I", 12, 0)]);
}

#[test]
fn jests_coverage_is_found_after_long_results() {
    let jest = &real_reports()["jest.json"];
    let long = jest.replace("an adult pays in full", &"a".repeat(100_000));
    assert_eq!(read(&long), read(jest));
    for results in [jest, &long] {
        let error = try_read(results.replace("coverageMap", "other")).unwrap_err();
        assert!(error.to_string().contains("results of tests"), "{error}");
    }
}

#[test]
fn a_warning_before_a_report_is_skipped_and_named() {
    for (name, report) in real_reports() {
        let parsed = read(format!("warning: 7 functions have mismatched data\n{{not json\n\n{report}"));
        assert_eq!(parsed.report, read(&report).report, "{name}");
        assert!(parsed.warnings[0].ends_with("It starts: warning: 7 functions have mismatched data"), "{name}");
    }
}

#[test]
fn a_report_that_was_cut_short_is_refused() {
    for (name, report) in real_reports() {
        let cut = &report[..report.trim_end().len() - 3];
        let error = try_read(cut).unwrap_err();
        assert!(error.kind() == ErrorKind::Damaged && error.position.is_some(), "{name}: {error}");
        let gzipped = gzip(&report);
        assert_eq!(try_read(&gzipped[..gzipped.len() - 9]).unwrap_err().kind(), ErrorKind::Damaged, "{name}");
    }
}
