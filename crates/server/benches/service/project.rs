//! A generated project. Every line and count is a function of its position, so each run gets the same input.

use std::fmt::Write as _;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

pub const LINES_PER_FUNCTION: usize = 10;
/// The second commit adds a function to every file whose number is a multiple of this.
const EDIT_EVERY: usize = 40;

pub fn roll(position: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(position)
}

#[derive(Clone, Copy)]
pub struct File {
    pub number: usize,
    /// 0 or 1.
    pub commit: usize,
}

impl File {
    pub fn path(self) -> String {
        format!("part{}/src/area{}/unit{}.cpp", self.number % 8, self.number / 200, self.number)
    }

    pub fn is_edited(self) -> bool {
        self.commit == 1 && self.number.is_multiple_of(EDIT_EVERY)
    }

    fn functions(self) -> usize {
        1 + (roll(self.number) % 19) as usize + usize::from(self.is_edited())
    }

    pub fn lines(self) -> usize {
        self.functions() * LINES_PER_FUNCTION
    }

    fn text(self) -> String {
        let line =
            |at| format!("    total_{at} += weigh(items[{}], limit_{});\n", roll((self.number, at)) % 97, self.number);
        (0..self.lines()).map(line).collect()
    }

    /// A fifth of the functions never run, and a third of the files run a little more in the second commit.
    fn hits(self, job: usize) -> impl Iterator<Item = u64> {
        let drift = u64::from(self.commit == 1 && self.number.is_multiple_of(3));
        (0..self.lines()).map(move |at| {
            let function = roll((self.number, at / LINES_PER_FUNCTION));
            let never_runs = function.is_multiple_of(5) || roll((self.number, at)).is_multiple_of(12);
            if never_runs { 0 } else { 1 + roll((function, job)) % 400 + drift }
        })
    }

    fn write_lcov(self, job: usize, out: &mut String) -> std::fmt::Result {
        self.write_lcov_of(job, out, |_| true)
    }

    /// `has_line` takes a line's place, from 0.
    pub fn write_lcov_of(self, job: usize, out: &mut String, has_line: impl Fn(usize) -> bool) -> std::fmt::Result {
        writeln!(out, "SF:{}", self.path())?;
        for (at, hits) in self.hits(job).enumerate().filter(|(at, _)| has_line(*at)) {
            let line = at + 1;
            match at % LINES_PER_FUNCTION {
                0 => writeln!(out, "FN:{line},_ZN4Unit9step{at:05}Ev\nFNDA:{hits},_ZN4Unit9step{at:05}Ev")?,
                3 | 7 => writeln!(out, "BRDA:{line},0,0,{}\nBRDA:{line},0,1,{}", hits / 3, hits - hits / 3)?,
                _ => {}
            }
            writeln!(out, "DA:{line},{hits}")?;
        }
        writeln!(out, "end_of_record")
    }

    pub fn for_coveralls(self, job: usize) -> Value {
        json!({"name": self.path(), "source": self.text(), "coverage": self.hits(job).collect::<Vec<_>>()})
    }
}

pub struct Checkout {
    folder: tempfile::TempDir,
    files: usize,
}

impl Checkout {
    pub fn new(files: usize) -> Result<Self> {
        let checkout = Self { folder: tempfile::tempdir()?, files };
        checkout.git(&["init", "--quiet", "--initial-branch=main"])?;
        fs::write(checkout.path().join(".gitignore"), "*.info\n")?;
        Ok(checkout)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn files(&self, commit: usize) -> impl Iterator<Item = File> + use<> {
        (0..self.files).map(move |number| File { number, commit })
    }

    pub fn commit(&self, commit: usize) -> Result<()> {
        for file in self.files(commit).filter(|file| commit == 0 || file.number.is_multiple_of(EDIT_EVERY)) {
            let path = self.path().join(file.path());
            fs::create_dir_all(path.parent().unwrap_or(self.path()))?;
            fs::write(path, file.text())?;
        }
        self.git(&["add", "--all"])?;
        self.git(&[
            "-c",
            "user.name=Demo",
            "-c",
            "user.email=demo@example.com",
            "-c",
            "gc.auto=0",
            "commit",
            "-qm",
            "Change",
        ])
    }

    /// Writes the reports of `jobs` jobs, and has each file measured by two of them.
    pub fn reports(&self, commit: usize, jobs: usize) -> Result<Vec<PathBuf>> {
        let report = |job| {
            let mut lcov = String::new();
            for file in self.files(commit).filter(|file| file.number % jobs == job || (file.number + 1) % jobs == job) {
                file.write_lcov(job, &mut lcov)?;
            }
            let path = self.path().join(format!("job{job}.info"));
            fs::write(&path, lcov)?;
            Ok(path)
        };
        (0..jobs).map(report).collect()
    }

    fn git(&self, arguments: &[&str]) -> Result<()> {
        ensure!(
            Command::new("git").args(arguments).current_dir(self.path()).status()?.success(),
            "git {arguments:?} failed"
        );
        Ok(())
    }
}
