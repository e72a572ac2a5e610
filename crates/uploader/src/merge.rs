//! `coverline merge`

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use coverline_core::judge::BaseCoverage;
use coverline_core::{Count, Report, Totals, percent};
use coverline_formats::write;
use coverline_html::site::JudgedChange;

use crate::error::Error;
use crate::local::{Choices, LocalResult, WorkingTree};
use crate::measure::Inputs;
use crate::reports::{self, Matcher, Merged, PathArgs};
use crate::{console, site, walk};

#[derive(clap::Args)]
pub struct MergeArgs {
    /// Reports in any known format, gzipped or not
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Match the reports' paths to the files below this folder [default for html: the current folder]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Output::Summary)]
    format: Output,
    /// Write to this file instead of the standard output, or html to this folder [default: coverline-html]
    #[arg(long, short, value_name = "FILE|DIR")]
    output: Option<PathBuf>,
    /// For html: mark the lines that are new since HEAD left this branch or commit, and lead with the findings
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// A report of the merge base, so that lost lines are marked too
    #[arg(long, value_name = "FILE", requires = "base")]
    base_report: Vec<PathBuf>,
    #[command(flatten)]
    paths: PathArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    /// A table of files
    Summary,
    /// The counts of each file, and the totals
    Json,
    /// An LCOV tracefile
    Lcov,
    /// Cobertura XML
    Cobertura,
    /// A site that opens from disk
    Html,
}

impl MergeArgs {
    pub(crate) fn run(&self) -> Result<(), Error> {
        if matches!(self.format, Output::Html) {
            return self.write_site();
        }
        if self.base.is_some() {
            return Err(Error::Usage(
                "--base goes with --format html; for a verdict as text, use `coverline check`".into(),
            ));
        }
        let merged = match &self.root {
            None => Matcher::without_tree(&self.paths).read_all(&self.reports)?.finish(),
            Some(root) => self.merge_below(root)?.1,
        };
        merged.warnings.iter().for_each(console::warn);
        let written = self.deliver(&merged);
        // The process is about to end, and freeing a large report takes a while.
        std::mem::forget(merged);
        match written {
            Err(Error::File { source, .. }) if source.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }

    fn write_site(&self) -> Result<(), Error> {
        let root = self.root.as_deref().unwrap_or(Path::new("."));
        let folder = self.output.as_deref().unwrap_or(Path::new(site::DEFAULT_FOLDER));
        if let Some(base) = &self.base {
            return self.write_judged_site(folder, &WorkingTree::open(root, Some(base))?);
        }
        let (root, merged) = self.merge_below(root)?;
        merged.warnings.iter().for_each(console::warn);
        site::write(folder, &merged, &root, None)
    }

    /// Judges as `check` does with no server.
    fn write_judged_site(&self, folder: &Path, tree: &WorkingTree) -> Result<(), Error> {
        let (baseline, base_coverage) = match &self.base_report[..] {
            [] => (None, BaseCoverage::Assumed),
            reports => (Some(tree.baseline_from_reports(reports, &self.paths)?), BaseCoverage::Measured),
        };
        let mut settings = tree.settings(&Choices::default());
        let ignore = &settings.settings.ignore;
        let mut merged =
            Inputs::open(&self.reports).except(&self.base_report).measure(&tree.checkout, &self.paths, ignore)?;
        merged.report.files.retain(|path, _| !ignore.matches(path));
        settings.warnings.append(&mut merged.warnings);
        let LocalResult { result, judgement, changes } = tree.judge(&merged, None, settings, baseline)?;
        result.warnings.iter().for_each(console::warn);
        let change = JudgedChange { result: &result, judgement: &judgement, files: &changes, base_coverage };
        site::write(folder, &merged, &tree.checkout.root, Some(change))
    }

    /// Also gives the canonical root.
    fn merge_below(&self, root: &Path) -> Result<(PathBuf, Merged), Error> {
        let (root, files) = list_tree(root).map_err(Error::file(root))?;
        let files: Vec<_> = files.iter().map(String::as_str).collect();
        let (matcher, mut merged) = (Matcher::new(&root, &files, &[], &self.paths), Merged::default());
        for path in &self.reports {
            merged.add(matcher.apply_current(reports::read(path)?)?);
        }
        Ok((root, merged.finish()))
    }

    fn deliver(&self, merged: &Merged) -> Result<(), Error> {
        let Some(path) = &self.output else {
            return self.format.write(merged, io::stdout().lock()).map_err(Error::file(Path::new("standard output")));
        };
        let written = match (
            path.canonicalize().ok().filter(|output| reports::is_one_of(output, &self.reports)),
            self.format,
        ) {
            (None, format) => File::create(path).and_then(|file| format.write(merged, file)),
            (Some(input), Output::Lcov | Output::Cobertura) => replace(&input, |file| self.format.write(merged, file)),
            (Some(_), _) => {
                let path = path.display();
                return Err(Error::Usage(format!(
                    "--output would replace the report {path} with its totals; name another file, or use --format lcov"
                )));
            }
        };
        written.map_err(Error::file(path))
    }
}

fn list_tree(root: &Path) -> io::Result<(PathBuf, Vec<String>)> {
    let root = root.canonicalize()?;
    let files = walk::files_below(&root, |folder| !folder.ends_with(".git") && !folder.ends_with("node_modules"))?;
    let files = files.iter().filter_map(|file| walk::relative(file, &root)).collect();
    Ok((root, files))
}

/// Keeps the old content until the new is whole.
fn replace(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    write(draft.as_file())?;
    draft.as_file().set_permissions(fs::metadata(path)?.permissions())?;
    draft.persist(path).map(drop).map_err(io::Error::from)
}

impl Output {
    fn write(self, merged: &Merged, out: impl Write) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        let files = merged.report.files.iter().map(|(path, file)| (path.as_str(), file));
        match self {
            Self::Summary => write_table(&merged.report, &mut out)?,
            Self::Json => write_json(&merged.report, &merged.warnings, &mut out)?,
            Self::Lcov => write::lcov(files, &mut out)?,
            Self::Cobertura => write::cobertura(files, &mut out)?,
            Self::Html => return Err(io::Error::other("a site needs a folder")),
        }
        out.flush()
    }
}

pub fn write_json(report: &Report, warnings: &[String], mut out: impl Write) -> io::Result<()> {
    #[derive(serde::Serialize)]
    struct Counts<'a> {
        #[serde(flatten)]
        totals: Totals,
        files: BTreeMap<&'a String, Totals>,
        warnings: &'a [String],
    }
    let files: BTreeMap<_, _> = report.files.iter().map(|(path, file)| (path, file.totals())).collect();
    let counts = Counts { totals: files.values().copied().sum(), files, warnings };
    serde_json::to_writer(&mut out, &counts)?;
    writeln!(out)
}

pub fn write_table(report: &Report, mut out: impl Write) -> io::Result<()> {
    let cell = |count: Count| match count.total {
        0 => percent::text(count),
        total => format!("{}/{total} {:>6}", count.covered, percent::text(count)),
    };
    let row = |name: &str, totals: Totals| {
        [console::harmless(name), cell(totals.lines), cell(totals.branches), cell(totals.functions)]
    };
    let mut rows = vec![["File", "Lines", "Branches", "Functions"].map(str::to_owned)];
    rows.extend(report.files.iter().map(|(path, file)| row(path, file.totals())));
    rows.push(row("Total", report.totals()));
    let [a, b, c, d] = [0, 1, 2, 3].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|[name, lines, branches, functions]| {
        writeln!(out, "{name:a$}   {lines:>b$}   {branches:>c$}   {functions:>d$}")
    })
}
