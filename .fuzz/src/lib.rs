//! What the targets share. Each one writes its seeds, made from the project's fixtures, into its corpus when it starts.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use coverline_core::blob::Address;
use coverline_core::mutants::Mutants;
use coverline_core::test_results::TestResults;
use coverline_core::{Report, ReportLimits, chunk, line_tests, path};
use coverline_formats::outcomes::{self, OutcomeFormat, Outcomes};
use coverline_formats::paths::Resolver;
use coverline_formats::{Parsed, write};

/// Low enough for the fuzzer to reach each of them.
pub const LIMITS: ReportLimits = ReportLimits {
    expanded_bytes: 1 << 20,
    files: 100,
    records: 100_000,
    line_number: 100_000,
    path_bytes: 200,
    nesting: 20,
};

pub fn project_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn sow(target: &str, seeds: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let corpus = project_root().join(".fuzz/corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for seed in seeds {
        fs::write(corpus.join(format!("seed-{}", Address::of(seed.as_ref()))), seed).unwrap();
    }
}

/// At least one in each format.
pub fn reports() -> Vec<Vec<u8>> {
    let fixtures = project_root().join("crates/formats/tests/fixtures");
    let files =
        ["reports", "dialects", "listings"].into_iter().flat_map(|folder| fixtures.join(folder).read_dir().unwrap());
    let with_tests =
        ["whole.json", "functions.json", "door.info"].map(|name| fixtures.join("named_tests/reports").join(name));
    files.map(|file| file.unwrap().path()).chain(with_tests).map(|path| fs::read(path).unwrap()).collect()
}

pub fn parsed_reports() -> Vec<Parsed> {
    reports().iter().map(|report| coverline_formats::read(report.as_slice(), &LIMITS).unwrap()).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn check_parsed(parsed: Parsed) {
    check_report(&parsed.report);
    let resolver = Resolver::new(["a/main.cpp", "b/main.cpp", "fare.js"]).root("/ci/demo/js");
    check_report(&resolver.resolve(parsed, Some("a/report")).report);
}

/// Whatever a reader gives must be something that the server takes, stores unchanged and can export.
pub fn check_report(report: &Report) {
    assert!(report.files.keys().all(|name| path::is_clean(name)), "{:?}", report.files.keys());
    let chunks = chunk::encode(report);
    let stored: Report = chunks.iter().flat_map(|chunk| chunk.decode().unwrap()).collect();
    assert_eq!(&stored, report);
    line_tests::check(&line_tests::encode(report).unwrap()).unwrap();
    let files = || report.files.iter().map(|(path, file)| (path.as_str(), file));
    write::lcov(files(), std::io::sink()).unwrap();
    write::cobertura(files(), std::io::sink()).unwrap();
}

/// The test results and mutation reports whose names end in this way.
pub fn outcome_reports(ending: &str) -> Vec<Vec<u8>> {
    let fixtures = project_root().join("crates/formats/tests/fixtures/outcomes");
    let files = fixtures.join("reports").read_dir().unwrap().map(|file| file.unwrap().path());
    let files = files.chain([fixtures.join("pit.xml")]).filter(|file| file.to_string_lossy().ends_with(ending));
    files.map(|file| fs::read(file).unwrap()).collect()
}

/// Whatever these readers give must be something that the server stores unchanged.
pub fn check_outcomes(format: OutcomeFormat, input: &[u8]) {
    match outcomes::read(format, input, &LIMITS) {
        Ok(Outcomes::Tests(results)) if !results.is_empty() => {
            assert_eq!(TestResults::decode(&results.encode()).unwrap(), results);
            assert!(results.summary().is_some());
            for (suite, name, _) in results.iter().take(10) {
                results.outcome_of(&format!("{suite}::{name}"));
            }
        }
        Ok(Outcomes::Mutants(report)) => {
            let resolver = Resolver::new(["a/src/lib.rs", "b/src/lib.rs", "tariff.js", "src/shop/Tariff.java"]);
            let (mutants, _) = report.resolve(&resolver.root("/ci/demo/js"), Some("a/report"));
            assert!(mutants.files.keys().all(|name| path::is_clean(name)), "{:?}", mutants.files.keys());
            assert_eq!(Mutants::decode(&mutants.encode()).unwrap(), mutants);
        }
        _ => {}
    }
}
