//! Which files are tests, and which are the source that tests should reach.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use crate::outline::Language;
use crate::path;
use crate::settings::{Globs, Settings};

static USUAL_TESTS: LazyLock<Globs> = LazyLock::new(|| {
    patterns(
        "test/ tests/ Tests/ __tests__/ __mocks__/ testdata/ androidTest/ *.Tests/ *.Test/ *.UnitTests/
         *.IntegrationTests/ **/src/*Test/** **/spec/**/*.rb
         test_*.py *_test.py conftest.py tests.py *_test.go tests.rs *_test.rs *_tests.rs *_spec.rb *_test.rb test_*.rb
         *.test.* *.spec.* *.test-d.ts *.cy.* test.js test.ts
         test_*.{c,cc,cpp} *_test.{c,cc,cpp,cxx} *_tests.{c,cc,cpp} *_unittest.{c,cc,cpp}
         *Test.{java,kt,php} *Tests.{java,kt,cs} !**/src/main/**/*.{java,kt}",
    )
});

/// Code that is beside the product and not of it. A singular `example` is often part of a Java package's name.
static AUXILIARY: LazyLock<Globs> = LazyLock::new(|| {
    let scripts = "scripts/ script/ bin/ /tools/ /hack/ /ci/ /build/ /xtask/ .* setup.py manage.py noxfile.py /tasks.py
                   fabfile.py build.rs gulpfile.* Gruntfile.* magefile.go";
    let examples = "examples/ /example/ samples/ /sample/ /demo/ demos/ playground/ playgrounds/ *.stories.* fixtures/
                    docs/ doc/ /website/ e2e/ cypress/ mocks/";
    let benchmarks = "bench/ benches/ benchmark/ benchmarks/ *.bench.* *_bench.* *_benchmark.* bench_*.* fuzz/";
    let migrations = "migrations/ Migrations/ **/db/migrate/ alembic/";
    let configuration = "config/ *.config.* *.conf.* conf.py settings.py **/settings/*.py wsgi.py asgi.py";
    let generated = "generated/ __generated__/ gen/ dist/ obj/ vendor/ third_party/ node_modules/ *.generated.* *.gen.*
                     *_generated.* *_gen.* zz_generated* *.pb.* *_pb2*.py *_pb.* *.g.cs *.Designer.cs *.min.js *.d.ts";
    let platforms = "{windows,win32,win,darwin,macos,osx,linux,unix,freebsd,netbsd,openbsd,solaris,plan9,wasm,wasi}";
    let go_targets = "{android,ios,aix,js,dragonfly,illumos,386,amd64,arm,arm64,ppc64,ppc64le,riscv64,s390x,mips}";
    let of_platforms = format!("{platforms}/ {platforms}.* *_{platforms}.* *.{platforms}.* *_{go_targets}.go");
    patterns(&[scripts, examples, benchmarks, migrations, configuration, generated, &of_platforms].join(" "))
});

fn patterns(words: &str) -> Globs {
    words.split_whitespace().map(str::to_owned).collect::<Vec<_>>().into()
}

impl Settings {
    pub fn is_test(&self, path: &str) -> bool {
        self.tests.as_ref().unwrap_or(&USUAL_TESTS).matches(path)
    }

    /// Whether tests that live in a source file, as Rust's do, count as tests.
    pub(crate) fn has_inline_tests(&self) -> bool {
        self.tests.as_ref().is_none_or(|tests| !tests.is_empty())
    }

    /// As far as the settings alone can tell.
    pub fn may_be_source(&self, path: &str) -> bool {
        self.sources.as_ref().is_none_or(|sources| sources.matches(path))
            && !self.ignore.matches(path)
            && !self.is_test(path)
    }
}

/// What the base had of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InBase {
    Measured,
    Unmeasured,
    Absent,
}

/// Files of a language that is not known go by their extension.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum FileType<'a> {
    Known(Language),
    Extension(&'a str),
}

impl<'a> FileType<'a> {
    fn of(path: &'a str) -> Option<Self> {
        Language::of(path).map(Self::Known).or_else(|| path::extension(path).map(Self::Extension))
    }
}

/// Where the product's measured files are.
struct Measured<'a> {
    types: HashSet<FileType<'a>>,
    folders: HashSet<(&'a str, FileType<'a>)>,
}

impl<'a> Measured<'a> {
    fn of(settings: &Settings, paths: impl Iterator<Item = &'a str>) -> Self {
        let mut places = HashSet::new();
        for path in paths {
            let place = folders(path).next().zip(FileType::of(path)).filter(|place| !places.contains(place));
            // A `conftest.py` or `jest.config.js` at the root must not make source of all that is below it.
            let is_product =
                |_: &_| !settings.ignore.matches(path) && !settings.is_test(path) && !AUXILIARY.matches(path);
            places.extend(place.filter(is_product));
        }
        Self { types: places.iter().map(|(_, file_type)| *file_type).collect(), folders: places }
    }
}

/// Tells whether a file that no job measures is one that tests should reach.
pub struct SourceRule<'a> {
    settings: &'a Settings,
    /// Most changes only edit measured files, and never need it.
    measured: LazyCell<Measured<'a>, Box<dyn FnOnce() -> Measured<'a> + 'a>>,
}

impl<'a> SourceRule<'a> {
    /// `measured` are the paths in the build's report and in its base's.
    pub fn new(settings: &'a Settings, measured: impl IntoIterator<Item = &'a str> + 'a) -> Self {
        Self { settings, measured: LazyCell::new(Box::new(|| Measured::of(settings, measured.into_iter()))) }
    }

    pub fn is_source(&self, path: &str, in_base: InBase) -> bool {
        let Some(file_type) = FileType::of(path).filter(|_| self.settings.may_be_source(path)) else { return false };
        match in_base {
            InBase::Measured => true,
            // A pattern such as `src/` also matches the notes and data in that folder.
            _ if self.settings.sources.is_some() => {
                matches!(file_type, FileType::Known(_)) || self.measured.types.contains(&file_type)
            }
            InBase::Unmeasured => false,
            InBase::Absent => {
                folders(path).any(|folder| self.measured.folders.contains(&(folder, file_type)))
                    && !AUXILIARY.matches(path)
            }
        }
    }
}

/// A file's folder, and each above it. The root is empty, and holds no absolute path.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(slash, _)| &path[..=slash]).chain((!path.starts_with('/')).then_some(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_have_their_languages_usual_names() {
        let settings = Settings::default();
        for path in "tests/util.py pkg/test_cart.py a_test.go web/a.spec.tsx spec/cart.rb app/src/test/java/A.java
                     lib/src/commonTest/kotlin/A.kt Shop.Tests/A.cs CartTest.php src/cart/tests.rs cart_test.cc"
            .split_whitespace()
        {
            assert!(settings.is_test(path), "{path}");
        }
        for path in
            ["src/click/testing.py", "contest.py", "api/spec/schema.ts", "src/main/java/ABTest.java", "latest.go"]
        {
            assert!(!settings.is_test(path), "{path}");
        }
        assert!(!Settings { tests: Some(Globs::default()), ..settings }.is_test("tests/util.py"));
    }

    #[test]
    fn a_new_file_is_source_beside_or_below_measured_files_of_its_language() {
        let settings = Settings::default();
        let measured = ["shop/cart.py", "main.go", "web/menu.ts", "jest.config.js", "com/example/A.java", "/usr/a.h"];
        let rule = SourceRule::new(&settings, measured);
        for path in ["shop/tax.py", "shop/eu/vat.py", "shop/tasks.py", "pkg/a.go", "web/Menu.tsx", "com/example/B.java"]
        {
            assert!(rule.is_source(path, InBase::Absent), "{path}");
            assert!(!rule.is_source(path, InBase::Unmeasured), "{path}");
        }
        for path in "tax.py shopping/a.py shop/a.js a.h shop/test_tax.py shop/migrations/0001.py shop/a_pb2.py
                     examples/a.go a_windows.go web/vite.config.ts web/playground/a.ts .github/a.go shop/notes.md"
            .split_whitespace()
        {
            assert!(!rule.is_source(path, InBase::Absent), "{path}");
        }
        assert!(rule.is_source("scripts/release.py", InBase::Measured));
    }

    #[test]
    fn the_setting_replaces_the_guess() {
        let named = Settings { sources: Some(patterns("scripts/")), ..Settings::default() };
        let rule = SourceRule::new(&named, ["shop/cart.py"]);
        assert!(rule.is_source("scripts/release.js", InBase::Unmeasured));
        assert!(
            !rule.is_source("scripts/README.md", InBase::Absent) && !rule.is_source("shop/cart.py", InBase::Measured)
        );
    }
}
