//! What a test run leaves for a tool to turn into a report.

#[derive(Debug, PartialEq, Eq)]
pub struct RawData {
    /// How its files' names end.
    endings: &'static [&'static str],
    /// How its files start, with U+FFFD for each byte that is not UTF-8.
    magic: &'static [&'static str],
    /// Of the source files that it measures.
    pub extensions: &'static [&'static str],
    /// It follows a colon.
    pub advice: &'static str,
}

pub(super) const V8: RawData = RawData {
    endings: &[],
    magic: &[],
    extensions: &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte"],
    advice: "it is V8's raw data; run `npx c8 report --reporter=lcovonly --temp-directory` with its folder",
};

const NYC: RawData = RawData { advice: "it is nyc's raw data; run `npx nyc report --reporter=lcovonly`", ..V8 };

const COVERAGE_PY: RawData = RawData {
    endings: &[],
    magic: &["SQLite format 3"],
    extensions: &["py"],
    advice: "it is a database; for coverage.py's, run `coverage xml` or `coverage lcov`, after `coverage combine` if \
             there are several, and with `--data-file` if it is in another folder",
};

const GO: RawData = RawData {
    endings: &[],
    magic: &["\0cvm", "\0cwm"],
    extensions: &["go"],
    advice: "it is Go's raw data; run `go tool covdata textfmt -o coverage.out -i` with its folder",
};

const OTHERS: [RawData; 5] = [
    RawData {
        endings: &[".gcda"],
        magic: &["adcg"],
        extensions: &["c", "cc", "cpp", "cxx", "h", "hpp", "m", "mm", "f", "f90", "adb", "rs"],
        advice: "it is gcov's raw data; run `gcovr --json coverage.json` or `lcov --capture --directory . \
                 --output-file lcov.info`, or for Rust `grcov . --source-dir . --output-types lcov --output-path \
                 lcov.info`",
    },
    RawData {
        endings: &[".profraw", ".profdata"],
        magic: &["\u{FFFD}rforpl", "\u{FFFD}lprofi"],
        extensions: &["c", "cc", "cpp", "cxx", "h", "hpp", "m", "mm", "rs", "swift"],
        advice: "it is LLVM's raw data; run `llvm-profdata merge *.profraw -o tests.profdata` and `llvm-cov export \
                 PROGRAM -instr-profile=tests.profdata -format=lcov > lcov.info`, or for Rust `cargo llvm-cov report \
                 --lcov --output-path lcov.info`",
    },
    RawData {
        endings: &[".exec", "coverage.ec"],
        magic: &["\u{1}\u{FFFD}\u{FFFD}"],
        extensions: &["java", "kt", "groovy", "scala"],
        advice: "it is JaCoCo's execution data; run `mvn jacoco:report`, or `./gradlew jacocoTestReport` with \
                 `xml.required = true`",
    },
    RawData {
        endings: &[".coverage"],
        magic: &[],
        extensions: &["cs", "fs", "vb", "cpp"],
        advice: "it is Microsoft's raw data; run `dotnet-coverage merge --output-format cobertura --output \
                 coverage.xml` with its name",
    },
    RawData {
        endings: &["luacov.stats.out"],
        magic: &[],
        extensions: &["lua"],
        advice: "it is LuaCov's raw data; run `luacov`",
    },
];

impl RawData {
    /// `folder` is the name of the folder that holds the file.
    pub fn named(folder: &str, file_name: &str) -> Option<&'static Self> {
        if folder == ".nyc_output" {
            return Some(&NYC);
        }
        if file_name == ".coverage" || file_name.starts_with(".coverage.") {
            return Some(&COVERAGE_PY);
        }
        let by_ending = OTHERS.iter().find(|data| data.endings.iter().any(|ending| file_name.ends_with(ending)));
        by_ending.or(file_name.starts_with("covcounters.").then_some(&GO))
    }

    pub(super) fn starting(head: &str) -> Option<&'static Self> {
        OTHERS.iter().chain([&COVERAGE_PY, &GO]).find(|data| data.magic.iter().any(|magic| head.starts_with(magic)))
    }
}
