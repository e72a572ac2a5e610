//! Cobertura XML, with a package for each folder and a class for each file.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use coverline_core::{Count, FileCoverage, Function, Line, Totals, path};
use quick_xml::escape::escape;

/// Branches are reduced to a count for each line; those on a line that is not itself relevant have no place.
pub fn cobertura<'a>(files: impl Iterator<Item = (&'a str, &'a FileCoverage)>, out: impl Write) -> io::Result<()> {
    let mut folders: BTreeMap<&str, Vec<(&str, &FileCoverage)>> = BTreeMap::new();
    for (path, file) in files {
        folders.entry(path.rsplit_once('/').map_or(".", |(folder, _)| folder)).or_default().push((path, file));
    }
    let out = &mut BufWriter::new(out);
    header(out, folders.values().flatten().map(|(_, file)| file.totals()).sum())?;
    for (folder, files) in folders {
        let rates = rates(files.iter().map(|(_, file)| file.totals()).sum());
        writeln!(out, r#"<package name="{}" {rates}><classes>"#, escape(folder))?;
        files.into_iter().try_for_each(|(path, file)| class(out, path, file))?;
        writeln!(out, "</classes></package>")?;
    }
    writeln!(out, "</packages>\n</coverage>")?;
    out.flush()
}

fn header(out: &mut impl Write, totals: Totals) -> io::Result<()> {
    let Totals { lines, branches, .. } = totals;
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    write!(out, r#"<coverage {} lines-covered="{}" lines-valid="{}""#, rates(totals), lines.covered, lines.total)?;
    write!(out, r#" branches-covered="{}" branches-valid="{}""#, branches.covered, branches.total)?;
    writeln!(out, r#" version="Coverline" timestamp="0">"#)?;
    writeln!(out, "<sources><source>.</source></sources>\n<packages>")
}

fn class(out: &mut impl Write, path: &str, file: &FileCoverage) -> io::Result<()> {
    let (name, rates) = (escape(path::file_name(path)), rates(file.totals()));
    writeln!(out, r#"<class name="{name}" filename="{}" {rates}><methods>"#, escape(path))?;
    file.functions().try_for_each(|function| method(out, function))?;
    writeln!(out, "</methods><lines>")?;
    file.lines().try_for_each(|found| line(out, found, file))?;
    writeln!(out, "</lines></class>")
}

fn method(out: &mut impl Write, function: Function<&str>) -> io::Result<()> {
    let Function { symbol, line, hits, .. } = function;
    let rate = u8::from(hits > 0);
    write!(
        out,
        r#"<method name="{}" signature="" line-rate="{rate}" branch-rate="1" complexity="0">"#,
        escape(symbol)
    )?;
    writeln!(out, r#"<lines><line number="{line}" hits="{hits}" branch="false"/></lines></method>"#)
}

fn line(out: &mut impl Write, line: Line, file: &FileCoverage) -> io::Result<()> {
    write!(out, r#"<line number="{}" hits="{}""#, line.number, { line.hits })?;
    let Count { covered, total } = file.branches_on(line.number);
    match (100 * covered).checked_div(total) {
        Some(percent) => writeln!(out, r#" branch="true" condition-coverage="{percent}% ({covered}/{total})"/>"#),
        None => writeln!(out, r#" branch="false"/>"#),
    }
}

fn rates(totals: Totals) -> String {
    // Rounded down, so that 1 means that nothing was missed.
    let rate = |count: Count| (10_000 * count.covered).checked_div(count.total).map_or(1.0, |rate| rate as f64 / 1e4);
    format!(r#"line-rate="{}" branch-rate="{}" complexity="0""#, rate(totals.lines), rate(totals.branches))
}
