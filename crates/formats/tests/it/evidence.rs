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
    let installed = |names: &[&str]| {
        names.iter().map(|name| section(&format!("/opt/site-packages/yaml/{name}.py"), 1)).collect::<String>()
    };
    let example = ["examples/yaml/a.py", "examples/yaml/b.py"];
    none_matches(&checkout(&example, &[]), &installed(&["a", "b"]));
    none_matches(&checkout(&["tools/yaml/a.py"], &[]), &installed(&["a"]));
    none_matches(&checkout(&["src/yaml/a.py"], &[]), &installed(&["a", "b", "c"]));
    all_match(&["backend/yaml/a.py", "backend/yaml/b.py"], &installed(&["a", "b"]));
    let packaged = checkout(&["examples/yaml/a.py", "examples/setup.py"], &[]);
    assert_eq!(outcome(&packaged, "", &installed(&["a"])).0, "examples/yaml/a.py=1");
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
    let (files, warnings) = joined(&[("main", 0), ("main", 1)]);
    assert_eq!(files, "section-1/lib/main.dart=0 section-2/lib/main.dart=1");
    assert!(warnings.contains("kept apart"), "{warnings}");
    assert!(joined(&[("main", 0), ("app", 1), ("main", 1)]).0.ends_with(&files));
}

#[test]
fn a_joined_report_may_have_many_packages() {
    let files: Vec<String> =
        (0..100).flat_map(|n| [format!("p{n}/src/index.ts"), format!("p{n}/src/own{n}.ts")]).collect();
    let sections = (0..100).map(|n| section("src/index.ts", n) + &section(&format!("src/own{n}.ts"), 1));
    let resolved = Resolver::new(files.iter().map(String::as_str)).resolve(read(sections.collect::<String>()), None);
    assert_eq!(resolved.warnings, [""; 0]);
    assert!((0..100).all(|n| resolved.report.files[&format!("p{n}/src/index.ts")].line_hits() == n));
}

#[test]
fn a_joined_report_may_repeat_a_path_that_only_one_package_tracks() {
    let resolver = checkout(&["a/lib/api.dart", "a/lib/x.dart", "b/lib/z.dart"], &[]);
    let (a, b) = (section("lib/api.dart", 0) + &lcov(&["lib/x.dart"]), lcov(&["lib/api.dart", "lib/z.dart"]));
    let (files, warnings) = outcome(&resolver, "", &format!("{a}{b}"));
    assert_eq!(files, "a/lib/api.dart=0 a/lib/x.dart=1 b/lib/api.dart=1 b/lib/z.dart=1");
    assert!(warnings.starts_with("1 path matches no file in the repository: b/lib/api.dart."), "{warnings}");
    let shards = [a.clone(), lcov(&["lib/z.dart"]), a, lcov(&["lib/z.dart"])].concat();
    assert_eq!(
        outcome(&resolver, "", &shards),
        ("a/lib/api.dart=0 a/lib/x.dart=1 b/lib/z.dart=1".into(), String::new())
    );
}

#[test]
fn a_joined_cobertura_report_is_taken_apart_but_not_a_files_classes() {
    let class = |file: &str, name: &str, line: u32, hits: u32| {
        format!(r#"<class name="{name}" filename="src/{file}"><line number="{line}" hits="{hits}"/></class>"#)
    };
    let report = |roots: &str, packages: &[&[String]]| {
        let packages: Vec<_> = packages.iter().map(|all| ["<package>", &all.concat(), "</package>"].concat()).collect();
        format!("<coverage><sources>{roots}</sources>{}</coverage>", packages.concat())
    };
    let resolver = checkout(&["a/src/App.cs", "a/src/X.cs", "b/src/App.cs", "b/src/Z.cs"], &[]);
    let a = [class("App.cs", "App", 1, 1), class("App.cs", "App/Inner", 2, 1), class("X.cs", "X", 1, 1)];
    let b = [class("App.cs", "App", 1, 0), class("Z.cs", "Z", 1, 1), class("App.cs", "App/Inner", 2, 1)];
    let apart = ("a/src/App.cs=2 a/src/X.cs=1 b/src/App.cs=1 b/src/Z.cs=1".to_owned(), String::new());
    for roots in ["", "<source>/ci/a</source><source>/ci/b</source>"] {
        assert_eq!(outcome(&resolver, "", &report(roots, &[&a, &b])), apart);
        assert_eq!(outcome(&resolver, "", &report(roots, &[&[a.clone(), b.clone()].concat()])), apart);
    }
    let one_project = ("a/src/App.cs=2 a/src/X.cs=1".to_owned(), String::new());
    assert_eq!(outcome(&resolver, "", &report("", &[&a])), one_project);
    assert_eq!(outcome(&resolver, "", &report("<source>/ci/a</source>", &[&a, &b[..1]])), one_project);
}

#[test]
fn a_class_that_only_one_group_tracks_gets_no_hits_from_the_other() {
    let resolver = checkout(&["cart/src/x/App.java", "stock/src/x/Stock.java"], &[]);
    let in_groups = |first: &str, second: &str, classes: &str| {
        let own = package("x/App.java", 0);
        let groups = format!(r#"<group name="{first}">{own}</group><group name="{second}">{classes}</group>"#);
        outcome(&resolver, "", &format!("<report>{groups}</report>"))
    };
    let (app, stock) = (package("x/App.java", 1), package("x/Stock.java", 1));
    for other in ["stock", "cart-api"] {
        let (files, warnings) = in_groups("cart", other, &app);
        assert!(
            files.contains("cart/src/x/App.java=0") && warnings.contains(&format!("{other}/x/App.java")),
            "{files}"
        );
    }
    let by_neighbour = in_groups("one", "two", &format!("{app}{stock}")).0;
    assert_eq!(by_neighbour, "cart/src/x/App.java=0 stock/src/x/Stock.java=1 two/x/App.java=1");
    assert_eq!(in_groups("one", "two", &app.replace('3', "2")).0, "one/x/App.java=0 two/x/App.java=1");
}

#[test]
fn case_is_passed_over_only_where_the_system_is_blind_to_it() {
    let files = ["src/Cart.c", "src/main.c"];
    for root in ["d:/a/", "/Users/dev/shop/"] {
        all_match(&files, &lcov(&[&format!("{root}src/cart.c"), &format!("{root}src/main.c")]));
    }
    all_match(&files, &lcov(&[r"src\cart.c", r"src\main.c"]));
    all_match(&["Src/Cart.c", "Src/Main.c"], &lcov(&["src/cart.c", "src/main.c"]));
    for root in ["", "/ci/", "/app/"] {
        let report = section(&format!("{root}src/Cart.c"), 0) + &section(&format!("{root}src/cart.c"), 1);
        assert_eq!(outcome(&checkout(&files, &[]), "", &report).0, "src/Cart.c=0 src/cart.c=1");
    }
    let on_disk = |text| checkout(&files, &[("src/Cart.c", "a\nb\nc\n"), ("src/cart.c", text)]);
    none_matches(&on_disk("x\ny\nz\n"), &lcov(&[r"src\cart.c"]));
    assert_eq!(outcome(&on_disk("a\nb\nc\n"), "", &lcov(&["src/cart.c"])).0, "src/Cart.c=1");
}

#[test]
fn a_listing_that_stops_before_its_file_does_is_refused() {
    let check = |source: &str, listing: &str| {
        let checked = checkout(&["src/a.c"], &[("src/a.c", source)]).check_listing(&read(listing), None);
        checked.map_err(|error| error.to_string())
    };
    let gcov = "-:0:Source:src/a.c\n1:1:one\n-:2:two\n";
    for listing in [gcov, "/ci/src/a.c:\n1|1|one\n2||tw", "/ci/src/a.c:\n1: 1\n2: *\n"] {
        assert_eq!(check("one\r\ntwo\r\n\r\n", listing), Ok(()));
        assert!(check("one\ntwo\nthree\n", listing).unwrap_err().contains("line 2 of src/a.c, which has 3"));
    }
    assert_eq!(check("one\ntwo\nthree\n", &gcov.replace("two", "/*EOF*/")), Ok(()));
    assert_eq!(check("one\ntwo\nthree\n", &gcov.replace("1:1:one\n-", "1")), Ok(()));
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

#[test]
fn past_the_limit_on_repeats_only_an_ambiguous_path_is_left_out() {
    let files = ["a/only_a.ts", "a/index.ts", "b/only_b.ts", "b/index.ts"];
    let bulky = format!("SF:only_b.ts\nFN:1,{}\nDA:3,1\nend_of_record\n", "f".repeat(1 << 20));
    let joined = |repeats| lcov(&["index.ts", "only_a.ts"]) + &bulky.repeat(repeats) + &section("index.ts", 0);
    let resolve = |repeats| checkout(&files, &[]).resolve(read(joined(repeats)), None);

    let within = resolve(2);
    let hits = files.map(|path| within.report.files[path].hits(3));
    assert_eq!((hits, within.warnings), ([1, 1, 2, 0].map(Some), Vec::new()));
    let headers = bulky.replace("only_b.ts", "/usr/include/a.h").repeat(20);
    let beside_others = checkout(&files, &[]).resolve(read(joined(2) + &headers), None).report;
    assert_eq!(files.map(|path| beside_others.files[path].hits(3)), hits);
    assert_eq!(beside_others.files["/usr/include/a.h"].hits(3), Some(20));
    let past = resolve(20);
    assert_eq!(past.report.files.keys().collect::<Vec<_>>(), ["a/only_a.ts", "b/only_b.ts"]);
    assert_eq!(past.report.files["b/only_b.ts"].hits(3), Some(20));
    assert!(past.warnings.concat().contains("repeats too much"), "{:?}", past.warnings);
}
