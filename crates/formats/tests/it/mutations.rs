//! Whatever is done to a report or a symbol, the answer is a result or an error.

use coverline_core::{Function, ReportLimits, path};
use coverline_formats::paths::Resolver;
use coverline_formats::{Format, codecov, read_as, symbols, write};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::{dialects, listings, real_reports, try_read};

const SPLINTERS: [&str; 24] = [
    "",
    "0",
    "-1",
    "99999",
    "18446744073709551615",
    "1e999",
    "null",
    "\n",
    ",",
    "\"",
    "<",
    ">",
    "(",
    ")",
    "[",
    "}",
    "/",
    "../",
    "é",
    "\0",
    "?$",
    "@",
    "operator",
    "::",
];

const SYMBOLS: [&str; 5] = [
    "main.cpp:_ZZ4mainENK3$_0clEii",
    "_ZN4shop4pickISt6vectorIiSaIiEEEET_S4_S4_",
    "_RINvNtCs1234_4shop4cart3addhEB4_",
    "??$pick@V?$vector@HV?$allocator@H@std@@@std@@@shop@@YAHAEBV0@P6AHH@Z@Z",
    "bool shop::Box<int>::operator<(shop::Box<int> const&) const::{lambda(int)#1}::operator()(int) const.2",
];

fn mutated(originals: Vec<String>) -> impl Strategy<Value = Vec<u8>> {
    let edit = (any::<Index>(), 0..6_usize, select(&SPLINTERS[..]));
    (select(originals), prop::collection::vec(edit, 1..4)).prop_map(|(original, edits)| {
        let mut bytes = original.into_bytes();
        for (place, removed, added) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..(start + removed).min(bytes.len()), added.bytes());
        }
        bytes
    })
}

fn reports() -> Vec<String> {
    real_reports().into_values().chain(dialects::ALL.into_iter().chain(listings::ALL).map(String::from)).collect()
}

const PAYLOADS: [&str; 2] = [
    r#"{"report_fixes": {"value": {"a.c": {"lines": [2], "eof": 3}}}, "network_files": ["a.c", ""],
        "coverage_files": [{"filename": "lcov.info", "data": "eJwLdrNK1EvmcnG0MtQx5ErNS4nPT4svSk3OL0rhAgBxDgh6"}]}"#,
    "A=1\n<<<<<< ENV\na.c\n<<<<<< network\n# path=lcov.info\nSF:a.c\nDA:1,1\nend_of_record\n<<<<<< EOF\n",
];

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_mutated_report_is_refused_or_survives_resolving_and_writing(bytes in mutated(reports())) {
        if let Ok(parsed) = try_read(bytes) {
            let resolver = Resolver::new(["a/main.cpp", "b/main.cpp", "fare.js"]).root("/ci/demo/js");
            let report = resolver.resolve(parsed, Some("a/report")).report;
            let mut written = Vec::new();
            write::lcov(report.files.iter().map(|(path, file)| (path.as_str(), file)), &mut written)?;
            prop_assert_eq!(try_read(written)?.report.totals().lines, report.totals().lines);
        }
    }

    #[test]
    fn a_mutated_codecov_payload_is_refused_or_has_its_one_file(bytes in mutated(PAYLOADS.map(String::from).into())) {
        if let Ok(read) = codecov::read_payload(bytes.as_slice(), &ReportLimits::default()) {
            prop_assert!(read.report.files.len() <= 1);
        }
    }

    #[test]
    fn any_reader_refuses_or_reads_any_mutated_report(bytes in mutated(reports()), format in select(Format::ALL)) {
        if let Ok(parsed) = read_as(format, bytes.as_slice(), &ReportLimits::default()) {
            prop_assert!(parsed.report.files.keys().all(|name| path::is_clean(name)));
        }
    }

    #[test]
    fn a_mutated_symbol_gets_a_short_name(bytes in mutated(SYMBOLS.map(String::from).into()), copies in 1..3_usize) {
        let symbol = String::from_utf8_lossy(&bytes).repeat(copies);
        let groups = symbols::fold([Function::new(symbol, 1, 1).borrowed()]);
        prop_assert!(groups[0].name.chars().count() <= 120);
    }
}
