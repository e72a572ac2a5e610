//! Test results and mutation reports, against what the programs in `fixtures/outcomes` do.

use coverline_core::ReportLimits;
use coverline_core::mutants::{MutantOutcome, Mutants};
use coverline_core::test_results::TestOutcome::{Failed, Passed, Skipped};
use coverline_core::test_results::{MAX_TESTS, TestOutcome, TestResults};
use coverline_formats::outcomes::{self, MutationReport, Outcomes};
use coverline_formats::paths::Resolver;
use coverline_formats::{ErrorKind, NoReport, ReadError, recognise};

fn fixture(name: &str) -> String {
    let path = format!("{}/tests/fixtures/outcomes/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).expect("the fixture exists")
}

#[track_caller]
fn try_read(report: impl AsRef<[u8]>) -> Result<Outcomes, ReadError> {
    let Err(NoReport::Outcomes(format)) = recognise(report.as_ref()) else { panic!("it is not recognised") };
    outcomes::read(format, report.as_ref(), &ReportLimits::default())
}

#[track_caller]
fn tests(report: impl AsRef<[u8]>) -> TestResults {
    let Ok(Outcomes::Tests(results)) = try_read(report) else { panic!("it has no test results") };
    results
}

#[track_caller]
fn mutation_report(report: impl AsRef<[u8]>) -> MutationReport {
    let Ok(Outcomes::Mutants(report)) = try_read(report) else { panic!("it is no mutation report") };
    report
}

fn listed(results: &TestResults) -> Vec<(&str, &str, TestOutcome)> {
    results.iter().map(|(suite, name, result)| (suite, name, result.outcome)).collect()
}

/// Path, line and replacement.
fn with(mutants: &Mutants, wanted: MutantOutcome) -> Vec<(&str, u32, &str)> {
    let all = mutants.files.iter().flat_map(|(path, mutants)| mutants.iter().map(move |mutant| (path, mutant)));
    let chosen = all.filter(|(_, (_, outcome))| **outcome == wanted);
    chosen.map(|(path, (mutant, _))| (path.as_str(), mutant.first, mutant.replacement.as_str())).collect()
}

#[test]
fn each_runner_gives_each_test_once_with_its_last_outcome_and_no_output() {
    let check = |runner: &str, expected: &[(&str, &str, TestOutcome)]| {
        let report = fixture(&format!("reports/{runner}.xml"));
        let results = tests(&report);
        assert_eq!(listed(&results), expected, "{runner}");
        let blobs = results.encode();
        assert!(report.contains("hunter2") && !String::from_utf8_lossy(blobs[0].bytes()).contains("hunter2"));
        assert_eq!(TestResults::decode(&blobs).unwrap(), results);
    };
    let (module, class) = ("test_tariff", "test_tariff.TestFare");
    let pytest = [
        ("", "test_unloadable", Failed),
        (module, "test_passes_on_retry", Passed),
        (module, "test_zone[a.1]", Passed),
        (module, "test_zone[b/2]", Failed),
        (class, "test_adult", Passed),
        (class, "test_senior", Skipped),
    ];
    check("pytest", &pytest);
    let jest = [
        ("", "fare of a <child> & a dog", Failed),
        ("", "fare of a senior", Skipped),
        ("", "fare of an adult", Passed),
        ("Test suite failed to run", "unloadable.test.js", Failed),
    ];
    check("jest", &jest);
    let vitest = [
        ("", "unloadable.test.js", Failed),
        ("tariff.test.js", "fare > of a <child> & a dog", Failed),
        ("tariff.test.js", "fare > of a senior", Skipped),
        ("tariff.test.js", "fare > of an adult", Passed),
    ];
    check("vitest", &vitest);
    let in_suite = |suite, names: [&'static str; 4]| -> Vec<_> {
        names.into_iter().zip([Passed, Failed, Passed, Skipped]).map(|(name, outcome)| (suite, name, outcome)).collect()
    };
    check("gotestsum", &in_suite("example.com/tariff", ["TestAdult", "TestChild", "TestPassesOnRetry", "TestSenior"]));
    check("surefire", &in_suite("shop.TariffTest", ["adult", "child", "passesOnRetry", "senior"]));
    check("nextest", &in_suite("tariff", ["tests::adult", "tests::child", "tests::passes_on_retry", ""])[..3]);
}

#[test]
fn a_test_is_found_by_the_name_that_coverage_gives_it() {
    let results = tests(fixture("reports/pytest.xml"));
    for (name, outcome) in [
        ("test_tariff.py::test_zone[b/2]", Some(Failed)),
        ("test_tariff.py::test_zone[a.1]", Some(Passed)),
        ("test_tariff.py::TestFare::test_senior", Some(Skipped)),
        ("test_tariff.TestFare.test_adult", Some(Passed)),
        ("test_adult", Some(Passed)),
        ("test_unloadable.py::test_anything", Some(Failed)),
        ("test_tariff.py::test_removed", None),
    ] {
        assert_eq!(results.outcome_of(name), outcome, "{name}");
    }
}

#[test]
fn a_failure_in_any_job_stands_until_a_retry_runs_the_test_again() {
    let passing = tests(
        r#"<testsuite><testcase classname="test_tariff" name="test_zone[b/2]"/>
           <testcase classname="test_unloadable.TestA" name="test_a"/></testsuite>"#,
    );
    let (mut matrix, mut retried) = (tests(fixture("reports/pytest.xml")), tests(fixture("reports/pytest.xml")));
    matrix.merge(passing.clone());
    retried.merge_retry(passing);
    let sentences = [matrix, retried].map(|results| results.summary().unwrap().counts.sentence());
    assert_eq!(sentences, ["2 of 7 tests failed, 1 skipped", "5 tests passed, 1 skipped"]);
}

#[test]
fn odd_names_and_durations() {
    let results = tests(format!(
        r#"<testsuites><testsuite name="outer"><testsuite name="inner">
           <testcase name="two&#10;  rows" time="1,234.5"/></testsuite><testcase name="off" status="notrun" time="NaN"/>
           <testcase name="" classname="shop.Setup" time="-1"><error/></testcase><testcase time="0"/>
           <testcase name="{}"/></testsuite></testsuites>"#,
        "x".repeat(1000)
    ));
    let long = "x".repeat(400);
    let expected = [
        ("", "shop.Setup", Failed),
        ("inner", "two rows", Passed),
        ("outer", "off", Skipped),
        ("outer", &long, Passed),
    ];
    assert_eq!(listed(&results), expected);
    assert_eq!(results.iter().map(|(.., result)| result.milliseconds).collect::<Vec<_>>(), [0, 1_234_500, 0, 0]);
}

#[test]
fn a_refusal_of_test_results_quotes_nothing() {
    let refusal = try_read(r#"<testsuite><testcase name="a"><failure><hunter2></failure>"#).unwrap_err();
    assert!(refusal.kind() == ErrorKind::Damaged && !refusal.to_string().contains("hunter2"), "{refusal}");
    let too_many = format!("<testsuite>{}", r#"<testcase name="a"/>"#.repeat(MAX_TESTS + 1));
    assert_eq!(try_read(too_many).unwrap_err().kind(), ErrorKind::PastLimit);
}

#[test]
fn each_mutation_tool_names_its_survivor_in_the_repositorys_file() {
    let files = [
        "api/src/lib.rs",
        "cli/src/lib.rs",
        "js/tariff.js",
        "web/tariff.js",
        "jvm/src/main/java/shop/Tariff.java",
        "jvm/src/main/java/rail/Tariff.java",
    ];
    let resolver = Resolver::new(files).root("/ci/demo");
    for (name, location, survivor, count) in [
        ("reports/stryker.json", "mutation.json", (files[2], 2, "age <= 16"), 8),
        ("reports/cargo-mutants.json", "cli/mutants.out/outcomes.json", (files[1], 2, "replace < with <= in fare"), 7),
        ("pit.xml", "jvm/target/pit-reports/mutations.xml", (files[4], 5, "changed conditional boundary"), 3),
    ] {
        let (mutants, warnings) = mutation_report(fixture(name)).resolve(&resolver, Some(location));
        assert_eq!((with(&mutants, MutantOutcome::Survived), mutants.count()), (vec![survivor], count), "{name}");
        assert_eq!(warnings, [""; 0]);
        assert_eq!(Mutants::decode(&mutants.encode()).unwrap(), mutants);
    }
    let unreached = ("shop/Tariff.java", 13, "replaced return value with \"\" for shop/Tariff$Zone::label");
    assert_eq!(with(&mutation_report(fixture("pit.xml")).mutants, MutantOutcome::Unreached), [unreached]);
    let (_, warnings) = mutation_report(fixture("pit.xml")).resolve(&Resolver::new(["a.rs"]), None);
    assert!(warnings[0].starts_with("1 path matches no file in the repository: shop/Tariff.java"), "{warnings:?}");
}

#[test]
fn a_run_that_tried_nothing_is_no_report() {
    let failed_baseline = r#"{"outcomes": [{"scenario": "Baseline", "summary": "Failure"}]}"#;
    for report in [failed_baseline, r#"{"thresholds": {"high": 80}, "files": ["src/**"]}"#] {
        assert_eq!(try_read(report).unwrap_err().kind(), ErrorKind::NoLineData);
    }
    assert_eq!(
        mutation_report(r#"{"files": {}, "schemaVersion": "1.0", "thresholds": {"high": 80}}"#).mutants.count(),
        0
    );
}
