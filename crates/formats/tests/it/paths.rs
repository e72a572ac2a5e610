use coverline_core::FileCoverage;
use coverline_formats::paths::Resolver;
use coverline_formats::{Format, Parsed};

/// A report in which each file can be recognised by its hits.
fn report(paths: &[&str]) -> Parsed {
    let report = (0..).zip(paths).map(|(hits, path)| (*path, FileCoverage::from_hits([Some(hits)]))).collect();
    Parsed::new(Format::Lcov, report)
}

/// The new names in the order of the old, and the warnings.
fn resolve(resolver: &Resolver, parsed: Parsed, location: Option<&str>) -> (Vec<String>, String) {
    let resolved = resolver.resolve(parsed, location);
    let mut files: Vec<_> = resolved.report.files.into_iter().collect();
    files.sort_by_key(|(_, file)| file.line_hits());
    (files.into_iter().map(|(path, _)| path).collect(), resolved.warnings.join("\n"))
}

fn monorepo() -> Resolver<'static> {
    Resolver::new([
        "config.h",
        "include/util.h",
        "main.c",
        "packages/a/src/index.ts",
        "packages/a/src/only_a.ts",
        "packages/b/src/index.ts",
        "packages/b/src/only_b.ts",
        "src/index.ts",
    ])
}

#[track_caller]
fn check(location: Option<&str>, paths: &[&str], expected: &[&str]) -> String {
    let (names, warnings) = resolve(&monorepo(), report(paths), location);
    assert_eq!(names, expected);
    warnings
}

#[test]
fn the_reports_location_says_which_package_is_meant() {
    let in_b = Some("packages/b/coverage/lcov.info");
    check(in_b, &["src/index.ts"], &["packages/b/src/index.ts"]);
    check(in_b, &["/app/src/index.ts"], &["packages/b/src/index.ts"]);
    check(in_b, &["../a/src/index.ts", "../../main.c"], &["packages/a/src/index.ts", "main.c"]);
    check(in_b, &["/ci/packages/a/src/index.ts"], &["packages/a/src/index.ts"]);
    check(in_b, &["packages/b/src/index.ts"], &["packages/b/src/index.ts"]);
    check(in_b, &["src/index.ts", "src/only_a.ts"], &["packages/b/src/index.ts", "packages/b/src/only_a.ts"]);
    check(Some("coverage/lcov.info"), &["src/index.ts"], &["src/index.ts"]);
    check(Some("../elsewhere/lcov.info"), &["src/index.ts"], &["src/index.ts"]);
}

#[test]
fn paths_of_other_machines_are_matched_by_their_ends() {
    for root in ["/home/runner/work/demo/demo", "D:/a/demo", "/_", "", "../..", "file:/ci"] {
        let paths = ["main.c", "packages/a/src/index.ts", "src/index.ts"];
        let moved = paths.map(|path| format!("{root}/{path}"));
        assert_eq!(check(None, &moved.each_ref().map(String::as_str), &paths), "", "{root}");
    }
}

#[test]
fn one_path_reveals_the_folder_of_the_others() {
    for folder in ["", "/app/"] {
        let paths = ["src/index.ts", "src/only_b.ts", "src/built.ts"].map(|path| format!("{folder}{path}"));
        let expected = ["packages/b/src/index.ts", "packages/b/src/only_b.ts", "packages/b/src/built.ts"];
        let warnings = check(None, &paths.each_ref().map(String::as_str), &expected);
        assert!(warnings.starts_with("1 path matches no file in the repository: packages/b/src/built.ts."));
    }
}

#[test]
fn a_report_merged_from_two_machines_has_two_roots() {
    let paths = ["/ci/demo/main.c", "/ci/demo/config.h", "D:/a/demo/include/util.h"];
    check(None, &paths, &["main.c", "config.h", "include/util.h"]);
}

#[test]
fn a_librarys_file_is_not_taken_for_its_namesake() {
    for foreign in ["/usr/include/x/config.h", "/opt/x/config.h", "/opt/x/include/util.h"] {
        check(None, &["/ci/main.c", "/ci/src/index.ts", foreign], &["main.c", "src/index.ts", foreign]);
        let (names, _) = resolve(&monorepo().root("/ci"), report(&["/ci/main.c", foreign]), None);
        assert_eq!(names, ["main.c", foreign]);
    }
    check(None, &["/ci/main.c", "/ci/node_modules/x/config.h"], &["main.c", "node_modules/x/config.h"]);
    check(None, &["/ci/main.c", "/ci/build/config.h"], &["main.c", "build/config.h"]);
    for alone in ["/usr/include/x/config.h", "node_modules/x/src/index.ts", "dist/only_a.ts"] {
        check(None, &[alone], &[alone]);
    }
}

#[test]
fn two_candidates_are_never_guessed_between() {
    let resolver = Resolver::new(["a/src/index.ts", "b/src/index.ts"]);
    for path in ["src/index.ts", "/app/src/index.ts"] {
        let (names, warnings) = resolve(&resolver, report(&[path]), None);
        assert_eq!(names, [path]);
        assert!(warnings.contains("(a/src/index.ts or b/src/index.ts)") && warnings.contains("--add-prefix"));
    }
    let paths = ["src/index.ts", "src/only_a.ts", "src/only_b.ts"];
    let warnings = check(None, &paths, &["src/index.ts", "packages/a/src/only_a.ts", "packages/b/src/only_b.ts"]);
    assert!(warnings.starts_with("1 path matches more than one file"), "{warnings}");
}

#[test]
fn source_roots_are_tried_against_the_files() {
    for resolver in [monorepo(), monorepo().root("/ci")] {
        let source_roots = vec!["/ci/packages/a/src".into(), "/ci/packages/b/src".into()];
        let parsed = Parsed { source_roots, ..report(&["only_a.ts", "only_b.ts", "index.ts"]) };
        let (names, warnings) = resolve(&resolver, parsed, None);
        assert_eq!(names, ["packages/a/src/only_a.ts", "packages/b/src/only_b.ts", "index.ts"]);
        assert!(warnings.contains("index.ts (packages/a/src/index.ts or packages/b/src/index.ts)"), "{warnings}");
        let parsed = Parsed { source_roots: vec!["/ci/nowhere".into()], ..report(&["main.c"]) };
        assert_eq!(resolve(&resolver, parsed, None).0, ["main.c"]);
    }
}

#[test]
fn packages_are_found_in_their_modules() {
    let files = ["app/src/main/java/shop/Main.java", "app/src/main/java/shop/Util.java", "lib/src/shop/Util.java"];
    let jacoco = |paths| Parsed { format: Format::Jacoco, ..report(paths) };
    let resolver = Resolver::new(files);
    assert_eq!(resolve(&resolver, jacoco(&["shop/Main.java", "shop/Util.java"]), None).0, files[..2]);
    assert_eq!(resolve(&resolver, jacoco(&["shop/Util.java"]), Some("lib/build/jacoco.xml")).0, files[2..]);
    let kotlin = Resolver::new(["src/main/kotlin/cart/Cart.kt"]);
    assert_eq!(resolve(&kotlin, jacoco(&["com/shop/cart/Cart.kt"]), None).0, ["src/main/kotlin/cart/Cart.kt"]);
}

#[test]
fn the_longest_go_module_wins() {
    let resolver = Resolver::new(["a.go", "next/a.go"]).go_module("x.org/m", ".").go_module("x.org/m/v2", "next");
    let parsed = Parsed { format: Format::Go, ..report(&["x.org/m/a.go", "x.org/m/v2/a.go"]) };
    assert_eq!(resolve(&resolver, parsed, None).0, ["a.go", "next/a.go"]);
}

#[test]
fn prefixes_apply_with_or_without_a_file_list() {
    for resolver in [monorepo(), Resolver::default()] {
        let resolver = resolver.strip_prefix(r"C:\App\").add_prefix("packages/a/");
        let (names, _) = resolve(&resolver, report(&["c:/app/src/index.ts", "C:/Apple/x.ts"]), Some("packages/b/r"));
        assert_eq!(names, ["packages/a/src/index.ts", "C:/Apple/x.ts"]);
    }
}

#[test]
fn the_warning_stays_short() {
    let paths: Vec<String> = (0..2000).map(|number| format!("built/{number}.c")).collect();
    let (names, warnings) = resolve(&monorepo(), report(&paths.iter().map(String::as_str).collect::<Vec<_>>()), None);
    assert_eq!(names, paths);
    assert!(warnings.starts_with("2000 paths match no file") && warnings.contains(" and 1995 more. "), "{warnings}");
}
