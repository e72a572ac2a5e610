//! Finds the reports that a test run left behind.

use std::fs::File;
use std::path::{Path, PathBuf};

use coverline_core::{FileCoverage, GitBlobId, Report, path};
use coverline_formats::{ErrorKind, Format, looks_like_report};

use crate::error::Error;
use crate::git::{FileList, Git, read_inside};
use crate::reports::{self, Matched, Matcher, Merged};
use crate::{console, walk};

/// Dependencies, caches, tools' working files and test inputs, apart by spaces.
const SKIPPED_FOLDERS: &str = ".git .hg .svn node_modules bower_components jspm_packages .yarn .pnpm-store .npm \
    vendor third_party third-party deps _deps Pods Carthage .bundle site-packages __pycache__ .tox .nox .venv .eggs \
    .gradle .m2 .ivy2 .cargo .rustup .nuget .pub-cache .cache .terraform .nyc_output .fingerprint incremental \
    fixtures __fixtures__ testdata test-classes";
/// A folder that holds one of these is another repository, a Python environment or a conda environment.
const FOREIGN_MARKS: [&str; 3] = [".git", "pyvenv.cfg", "conda-meta"];
const REPORT_EXTENSIONS: &str = "info lcov cov coverprofile out";
/// These count only if the path has one of [`REPORT_WORDS`].
const COMMON_EXTENSIONS: &str = "xml json txt dat";
const REPORT_WORDS: &str = "cov jacoco clover cobertura kover sonar resultset";
const FIXTURE_WORDS: &str = "test spec fixture sample example data snapshot golden";

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

fn mentions(words: &str, path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    words.split(' ').any(|word| path.contains(word))
}

/// The files below `folder` that are named as reports are and start as reports do.
pub fn candidates(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let enter = |inner: &Path| {
        !listed(SKIPPED_FOLDERS, &inner.file_name().unwrap_or_default().to_string_lossy())
            && !FOREIGN_MARKS.iter().any(|mark| inner.join(mark).exists())
    };
    let files = walk::files_below(folder, enter).map_err(Error::file(folder))?;
    let files = files.into_iter().map(|file| file.strip_prefix(".").map(Path::to_owned).unwrap_or(file));
    let is_report =
        |file: &PathBuf| has_report_name(&file.to_string_lossy()) && File::open(file).is_ok_and(looks_like_report);
    Ok(files.filter(is_report).collect())
}

fn has_report_name(file: &str) -> bool {
    let extension = path::extension(file.strip_suffix(".gz").unwrap_or(file)).unwrap_or_default().to_ascii_lowercase();
    listed(REPORT_EXTENSIONS, &extension) || (listed(COMMON_EXTENSIONS, &extension) && mentions(REPORT_WORDS, file))
}

/// Adds to `merged` the candidates that this run wrote, each measurement once.
pub fn add(
    candidates: Vec<PathBuf>,
    git: &Git,
    files: &FileList,
    matcher: &Matcher,
    merged: &mut Merged,
) -> Result<(), Error> {
    let mut found = Vec::new();
    for path in without_committed(candidates, git, files, matcher, merged)? {
        match reports::read(&path) {
            Ok(unmatched) => found.push(matcher.apply(unmatched)),
            // One package with no tests should not stop the others' upload.
            Err(Error::Report { source, .. })
                if matches!(source.kind(), ErrorKind::NoLineData | ErrorKind::NotAReport) =>
            {
                merged.warnings.push(format!("{} was skipped: {source}", path.display()));
            }
            Err(error) => return Err(error),
        }
    }
    without_repeats(found).into_iter().for_each(|matched| merged.add(matched));
    Ok(())
}

/// A committed report that has not changed is a fixture or out of date, unless there is no other.
fn without_committed(
    candidates: Vec<PathBuf>,
    git: &Git,
    files: &FileList,
    matcher: &Matcher,
    merged: &mut Merged,
) -> Result<Vec<PathBuf>, Error> {
    let tracked_at = |candidate: &PathBuf| files.get(&matcher.location(candidate)?);
    let tracked: Vec<_> = candidates.iter().filter_map(tracked_at).map(|file| file.path.as_str()).collect();
    let touched = git.touched_near(&tracked)?;
    let committed_at = |candidate: &PathBuf| {
        let file = tracked_at(candidate)?;
        let is_rewritten = || read_inside(git.root(), &file.path).map(|text| GitBlobId::of(&text)) != file.indexed;
        (!touched.contains(&file.path) || !is_rewritten()).then_some(&file.path)
    };
    let (mut committed, fresh): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|file| committed_at(file).is_some());
    if !fresh.is_empty() || !merged.inputs.is_empty() {
        return Ok(fresh);
    }
    committed.retain(|file| committed_at(file).is_some_and(|location| !mentions(FIXTURE_WORDS, location)));
    let doubt = |file: &PathBuf| format!("{} is committed and unchanged, so it may be out of date.", file.display());
    merged.warnings.extend(committed.iter().map(doubt));
    Ok(committed)
}

/// Many tools write one run in several formats.
fn without_repeats(mut found: Vec<Matched>) -> Vec<Matched> {
    found.sort_by_key(|matched| preference(matched.format));
    let mut kept: Vec<Matched> = Vec::new();
    for matched in found {
        match kept.iter().find(|earlier| is_same_run(earlier, &matched)) {
            Some(earlier) => console::note(format_args!(
                "Skipped {}: it holds the same run as {}.",
                matched.path.display(),
                earlier.path.display()
            )),
            None => kept.push(matched),
        }
    }
    kept
}

/// Formats that keep functions and single branches come first. The order is fixed, because a build that read another
/// format than its base did would seem to have other lines.
fn preference(format: Format) -> u8 {
    use Format::*;
    match format {
        Lcov => 0,
        CoveragePy | Gcov | Gcovr | Go | Istanbul | Jacoco | LlvmCov | OpenCover | Scoverage | SimpleCov => 1,
        Cobertura => 2,
        Clover | Coveralls | SonarQube => 3,
    }
}

/// Formats differ in which lines they list and how they count hits, but not in whether a line ran.
fn is_same_run(a: &Matched, b: &Matched) -> bool {
    if a.format == b.format {
        return a.report == b.report;
    }
    let agree = |a: &FileCoverage, b: &FileCoverage| {
        a.lines().all(|line| b.hits(line.number).is_none_or(|hits| (hits > 0) == (line.hits > 0)))
    };
    with_lines(&a.report).map(|(path, _)| path).eq(with_lines(&b.report).map(|(path, _)| path))
        && with_lines(&a.report).zip(with_lines(&b.report)).all(|((_, a), (_, b))| agree(a, b))
}

fn with_lines(report: &Report) -> impl Iterator<Item = (&String, &FileCoverage)> {
    report.files.iter().filter(|(_, file)| file.has_lines())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;
    use crate::reports::PathArgs;

    const LCOV: &str = "SF:a.go\nFN:1,main\nFNDA:1,main\nDA:1,1\nDA:2,0\nend_of_record\n";

    fn discovered(repo: &Scratch) -> Vec<String> {
        let files = repo.open().files().unwrap();
        let matcher = Matcher::new(repo.path(), &files.paths().collect::<Vec<_>>(), &PathArgs::default());
        let mut merged = Merged::default();
        add(candidates(repo.path()).unwrap(), &repo.open(), &files, &matcher, &mut merged).unwrap();
        merged.inputs.iter().map(|input| walk::relative(input, repo.path()).unwrap()).collect()
    }

    fn project() -> Scratch {
        let repo = Scratch::new();
        repo.write(".gitignore", "coverage/\n").write("a.go", "a\nb\n").write("tests/lcov.info", LCOV).commit("Start");
        repo
    }

    #[test]
    fn ignored_folders_are_searched_but_not_dependencies_or_fixtures() {
        let repo = project();
        repo.write("node_modules/pad/coverage/lcov.info", LCOV)
            .write("env/pyvenv.cfg", "")
            .write("env/lcov.info", LCOV);
        repo.write("manual.info", "This is the manual.\n");
        assert_eq!(discovered(&repo), [""; 0]);
        repo.write("coverage/lcov.info", LCOV);
        assert_eq!(discovered(&repo), ["coverage/lcov.info"]);
    }

    #[test]
    fn a_committed_report_is_the_last_resort() {
        let repo = project();
        repo.write("old.info", LCOV).commit("Keep a report");
        assert_eq!(discovered(&repo), ["old.info"]);
        repo.write("new.info", &LCOV.replace("DA:2,0", "DA:2,1"));
        assert_eq!(discovered(&repo), ["new.info"]);
    }

    #[test]
    fn one_run_in_two_formats_counts_once_and_two_runs_add_up() {
        let repo = project();
        repo.write("coverage/lcov.info", LCOV).write("coverage/copy/lcov.info", LCOV);
        repo.write("coverage/c.out", "mode: set\na.go:1.1,1.9 1 1\na.go:2.1,2.9 1 0\n");
        assert_eq!(discovered(&repo), ["coverage/copy/lcov.info"]);
        repo.write("coverage/c.out", "mode: set\na.go:1.1,1.9 1 0\na.go:2.1,2.9 1 1\n");
        assert_eq!(discovered(&repo), ["coverage/copy/lcov.info", "coverage/c.out"]);
    }
}
