//! Paths that are matched by more than their folders: their spelling, the report's place and groups, and the texts.

use std::collections::BTreeMap;

use coverline_core::settings::Globs;
use coverline_formats::paths::{Resolver, WorkTree};

use crate::{fraction, read};

/// Texts by path, and where some paths really lead.
#[derive(Default)]
struct Disk {
    texts: BTreeMap<String, String>,
    links: BTreeMap<&'static str, &'static str>,
}

impl WorkTree for Disk {
    fn text(&self, path: &str) -> Option<Vec<u8>> {
        self.texts.get(path).map(|text| text.clone().into())
    }

    fn real_path(&self, path: &str) -> Option<String> {
        self.links.get(path).map(|target| (*target).to_owned())
    }
}

/// Each file has three lines of its own, unless `texts` gives it others.
fn checkout(files: &[&'static str], texts: &[(&str, &str)]) -> Resolver<'static> {
    let own = files.iter().map(|file| ((*file).to_owned(), format!("{file}\n").repeat(3)));
    let texts = own.chain(texts.iter().map(|&(path, text)| (path.to_owned(), text.to_owned()))).collect();
    Resolver::new(files.iter().copied()).root("/ci").work_tree(Disk { texts, ..Disk::default() }, Vec::new())
}

fn section(path: &str, hits: u64) -> String {
    format!("SF:{path}\nDA:3,{hits}\nend_of_record\n")
}

fn lcov(paths: &[&str]) -> String {
    paths.iter().map(|path| section(path, 1)).collect()
}

fn package(path: &str, hits: u64) -> String {
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    format!(r#"<package name="{folder}"><sourcefile name="{name}"><line nr="3" ci="{hits}"/></sourcefile></package>"#)
}

fn jacoco(paths: &[&str]) -> String {
    format!("<report>{}</report>", paths.iter().map(|path| package(path, 1)).collect::<String>())
}

/// Each file's name and covered lines, as `a.c=1 b.c=0`, and then the warnings.
fn outcome(resolver: &Resolver, location: &str, report: &str) -> (String, String) {
    let resolved = resolver.resolve(read(report), Some(location));
    let files = resolved.report.files.iter().map(|(path, file)| format!("{path}={}", fraction(file.totals().lines).0));
    (files.collect::<Vec<_>>().join(" "), resolved.warnings.join("\n"))
}

/// The report's files are just the repository's, and nothing is in doubt.
#[track_caller]
fn all_match(files: &[&'static str], report: &str) {
    let resolved = checkout(files, &[]).resolve(read(report), None);
    let mut expected = files.to_vec();
    expected.sort_unstable();
    assert_eq!(resolved.report.files.keys().collect::<Vec<_>>(), expected, "{report}");
    assert_eq!(resolved.warnings, [""; 0]);
}

#[track_caller]
fn none_matches(resolver: &Resolver, report: &str) {
    let paths = read(report).report.files.len();
    let (files, warnings) = outcome(resolver, "", report);
    assert!(warnings.starts_with(&format!("{paths} path")), "{files}: {warnings}");
}

#[test]
fn an_installed_package_is_its_source() {
    let files = ["src/shop/__init__.py", "src/shop/cart.py"];
    for site in
        [".tox/py312/lib/site-packages", "/ci/.venv/Lib/site-packages", "/usr/lib/python3/dist-packages", "build/lib"]
    {
        all_match(&files, &lcov(&[&format!("{site}/shop/__init__.py"), &format!("{site}/shop/cart.py")]));
    }
    all_match(&["src/shop/cart.py"], &lcov(&["/opt/site-packages/shop-1.0-py3.12.egg/shop/cart.py"]));
    let class = r#"<class filename="cart.py"><line number="3" hits="1"/></class>"#;
    let report = format!("<coverage><sources><source>/opt/site-packages/shop</source></sources>{class}</coverage>");
    let resolver = checkout(&["src/shop/cart.py", "old/cart.py"], &[]);
    assert_eq!(outcome(&resolver, "", &report).0, "src/shop/cart.py=1");
}

#[test]
fn a_library_is_not_the_source_that_ends_like_it() {
    let resolver = checkout(&["utils.py", "shop/__init__.py", "shop/yaml/core.py", "src/util.c", "src/a.c"], &[]);
    for path in ["requests/utils.py", "yaml/core.py", "other/yaml/core.py"] {
        none_matches(&resolver, &lcov(&[&format!(".tox/py/site-packages/{path}")]));
    }
    let (files, _) = outcome(&resolver, "", &lcov(&["src/a.c", "external/z/src/util.c", "external/z/src/zip.c"]));
    assert_eq!(files, "external/z/src/util.c=1 external/z/src/zip.c=1 src/a.c=1");
}

#[test]
fn a_copy_on_disk_is_judged_by_its_text() {
    let with_copy = |text| checkout(&["src/shop/a.js"], &[("src/shop/a.js", "a\nb\nc\n"), ("dist/shop/a.js", text)]);
    assert_eq!(outcome(&with_copy("a\r\nb\r\nc"), "", &lcov(&["dist/shop/a.js"])).0, "src/shop/a.js=1");
    none_matches(&with_copy("compiled\nb\nc\n"), &lcov(&["dist/shop/a.js"]));
}

#[test]
fn a_kotlin_file_need_not_be_in_its_packages_folder() {
    all_match(
        &["core/src/Utils.kt", "cli/src/Utils.kt"],
        &jacoco(&["com/acme/core/Utils.kt", "com/acme/cli/Utils.kt"]),
    );
    all_match(&["src/com/acme/A.kt", "src/com/acme/B.kt"], &jacoco(&["com/acme/A.kt", "com/acme/internal/B.kt"]));
    all_match(
        &["src/com.acme/A.java", "src/com.acme.web/A.java"],
        &jacoco(&["com/acme/A.java", "com/acme/web/A.java"]),
    );
    let declared =
        checkout(&["a/A.kt", "b/A.kt"], &[("a/A.kt", "package x.two\n\nf"), ("b/A.kt", "package x.one\n\nf")]);
    assert_eq!(outcome(&declared, "", &jacoco(&["x/one/A.kt"])).0, "b/A.kt=1");
    none_matches(&declared, &jacoco(&["x/three/A.kt"]));
    none_matches(&checkout(&["src/A.kt"], &[]), &jacoco(&["x/one/A.kt", "x/two/A.kt"]));
    none_matches(&checkout(&["src/com/other/Config.java"], &[]), &jacoco(&["com/acme/Config.java"]));
}

#[test]
fn one_class_in_two_groups_is_two_files() {
    let report = |first: &str, second: &str| {
        let group = |name, hits| format!(r#"<group name="{name}">{}</group>"#, package("x/App.java", hits));
        format!("<report>{}{}</report>", group(first, 1), group(second, 0))
    };
    let modules = checkout(&["cart/src/x/App.java", "cart-api/src/x/App.java", "report/src/x/App.java"], &[]);
    let in_report = |first, second| outcome(&modules, "report/target/jacoco.xml", &report(first, second));
    assert_eq!(in_report("shop-cart", "shop-cart-api").0, "cart-api/src/x/App.java=0 cart/src/x/App.java=1");
    let (files, warnings) = in_report("one", "two");
    assert!(files == "one/x/App.java=1 two/x/App.java=0" && warnings.contains("more than one file"), "{files}");
    assert_eq!(outcome(&Resolver::default(), "", &report("one", "two")).0, "one/x/App.java=1 two/x/App.java=0");
    assert_eq!(in_report("one", "one").0, "one-2/x/App.java=0 one/x/App.java=1");
    all_match(&["src/x/App.java"], &report("unit", "integration"));
}

#[test]
fn a_joined_report_is_taken_apart_by_its_neighbours() {
    let resolver = checkout(&["lib/main.dart", "lib/app.dart", "demo/lib/main.dart", "demo/lib/demo.dart"], &[]);
    let joined = |sections: &[(&str, u64)]| {
        let sections = sections.iter().map(|(name, hits)| section(&format!("lib/{name}.dart"), *hits));
        outcome(&resolver, "lcov.info", &sections.collect::<String>())
    };
    let apart = "demo/lib/demo.dart=1 demo/lib/main.dart=1 lib/main.dart=0";
    assert_eq!(joined(&[("main", 0), ("main", 1), ("demo", 1)]), (apart.to_owned(), String::new()));
    let apart = "demo/lib/demo.dart=1 demo/lib/main.dart=0 lib/app.dart=1 lib/main.dart=1";
    assert_eq!(joined(&[("app", 1), ("main", 1), ("demo", 1), ("main", 0)]).0, apart);
    let shards = joined(&[("app", 1), ("main", 0), ("app", 0), ("main", 1)]);
    assert_eq!(shards, ("lib/app.dart=1 lib/main.dart=1".to_owned(), String::new()));
    assert!(joined(&[("main", 0), ("main", 1)]).1.contains("more than one section"));
}

#[test]
fn a_reports_path_may_mirror_its_project() {
    let resolver = checkout(&["apps/shop/src/main.ts", "apps/admin/src/main.ts", "src/main.ts"], &[]);
    assert_eq!(
        outcome(&resolver, "coverage/apps/shop/lcov.info", &lcov(&["src/main.ts"])).0,
        "apps/shop/src/main.ts=1"
    );
    let resolver = checkout(&["apps/shop/src/main.ts", "apps/coverage/src/main.ts"], &[]);
    assert_eq!(outcome(&resolver, "coverage/shop.info", &lcov(&["src/main.ts"])).0, "apps/shop/src/main.ts=1");
    assert!(outcome(&resolver, "coverage/lcov.info", &lcov(&["src/main.ts"])).1.contains("more than one file"));
}

#[test]
fn other_spellings_of_a_name() {
    all_match(&["Source/Cart.cpp", "Source/main.cpp"], &lcov(&[r"d:\a\source\cart.cpp", r"d:\a\source\main.cpp"]));
    all_match(&["Shop/Café.swift", "Shop/a.swift"], &lcov(&["/ci/Shop/Cafe\u{301}.swift", "/ci/Shop/a.swift"]));
    for spelling in [
        "src/ui/Menu.vue?vue&type=script&src=/a/b",
        "vue-loader!./src/ui/Menu.vue",
        "/ci/src/ui/src/ui/Menu.vue",
        "src/ui/ui/Menu.vue",
        "file:///ci/src/ui/Menu.vue",
        "webpack://shop/./src/ui/Menu.vue?1a2b",
        "src/ui/webpack:/src/ui/M%65nu.vue",
    ] {
        all_match(&["src/main.js", "src/ui/Menu.vue"], &lcov(&["src/main.js", spelling]));
    }
    all_match(&["src/main.js", "src/ui/Menu.vue"], &lcov(&["/app/src/main.js", "/app/src/ui/src/ui/Menu.vue"]));
    none_matches(&checkout(&["src/Cart.c", "src/CART.c"], &[]), &lcov(&["src/cart.c"]));
}

#[test]
fn a_virtual_include_is_a_header_of_its_package() {
    let header = |package| lcov(&[&format!("bazel-out/k8-fastbuild/bin/{package}/_virtual_includes/t/shop/cart.h")]);
    let resolver = checkout(&["cart/include/cart.h", "stock/include/shop/cart.h"], &[]);
    assert_eq!(outcome(&resolver, "", &header("cart")).0, "cart/include/cart.h=1");
    none_matches(&resolver, &header("external/zlib"));
}

#[test]
fn symlinks_lead_to_the_tracked_file() {
    let links = [("link.h", "src/cart.h"), ("src/shop/cart.h", "src/cart.h")].into();
    let resolver = Resolver::new(["link.h", "src/cart.h"]);
    let resolver = resolver.work_tree(Disk { links, ..Disk::default() }, vec!["link.h".to_owned()]);
    for other in ["link.h", "src/shop/cart.h"] {
        let report = section("src/cart.h", 0) + &section(other, 1);
        assert_eq!(outcome(&resolver, "", &report), ("src/cart.h=1".to_owned(), String::new()));
    }
}

#[test]
fn a_tie_goes_to_the_only_file_that_is_long_enough() {
    let resolver = checkout(&["a/src/index.ts", "b/src/index.ts"], &[("a/src/index.ts", "short\n")]);
    assert_eq!(outcome(&resolver, "", &lcov(&["src/index.ts"])).0, "b/src/index.ts=1");
}

#[test]
fn an_ignored_path_stays_but_gets_no_warning() {
    let resolver = checkout(&["a.c"], &[]).ignore(Globs::from(vec!["gen/".to_owned()]));
    let expected = ("a.c=1 gen/b.c=1".to_owned(), String::new());
    assert_eq!(outcome(&resolver, "", &lcov(&["/ci/a.c", "/ci/gen/b.c"])), expected);
}
