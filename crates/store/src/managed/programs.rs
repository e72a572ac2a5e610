//! Finds the installed PostgreSQL programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::ClusterError;

const OLDEST_MAJOR: u32 = 15;

/// Folders with one entry per installed version, and how those entries' names begin.
const VERSIONED_FOLDERS: [(&str, &str); 6] = [
    ("/usr/lib/postgresql", ""),                      // Debian, Ubuntu
    ("/usr", "pgsql-"),                               // postgresql.org's RPMs
    ("/usr/lib", "postgresql"),                       // openSUSE
    ("/opt/homebrew/opt", "postgresql"),              // Homebrew on Apple silicon
    ("/usr/local/opt", "postgresql"),                 // Homebrew on Intel
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql"), // Homebrew on Linux
];

const INSTALL_LINES: [(&str, &str); 6] = [
    ("apt-get", "sudo apt-get install postgresql"),
    ("dnf", "sudo dnf install postgresql-server"),
    ("zypper", "sudo zypper install postgresql-server"),
    ("pacman", "sudo pacman -S postgresql"),
    ("apk", "sudo apk add postgresql"),
    ("brew", "brew install postgresql@17"),
];

#[derive(Debug, PartialEq)]
pub(super) struct Programs {
    folder: PathBuf,
    major: u32,
}

impl Programs {
    /// The version that wrote the data, or the newest if there is no data yet.
    pub fn find(data_version: Option<u32>) -> Result<Self, ClusterError> {
        choose(candidate_folders().filter_map(Self::in_folder).collect(), data_version)
    }

    pub fn path(&self, program: &str) -> PathBuf {
        self.folder.join(program)
    }

    fn in_folder(folder: PathBuf) -> Option<Self> {
        if !folder.is_absolute() || !folder.join("initdb").is_file() {
            return None;
        }
        let output = Command::new(folder.join("postgres")).arg("--version").output().ok()?;
        Some(Self { folder, major: major_version(&String::from_utf8_lossy(&output.stdout))? })
    }
}

fn choose(mut found: Vec<Programs>, data_version: Option<u32>) -> Result<Programs, ClusterError> {
    found.retain(|programs| programs.major >= OLDEST_MAJOR);
    found.sort_by_key(|programs| std::cmp::Reverse(programs.major));
    found.dedup_by_key(|programs| programs.major);
    let installed = found.iter().map(|programs| programs.major).collect();
    let chosen = found.into_iter().find(|programs| data_version.is_none_or(|needed| programs.major == needed));
    chosen.ok_or_else(|| match data_version {
        Some(needed) => ClusterError::WrongVersion { needed, installed },
        None => ClusterError::NotInstalled { install: install_line() },
    })
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

fn candidate_folders() -> impl Iterator<Item = PathBuf> {
    let versioned = VERSIONED_FOLDERS.into_iter().flat_map(|(parent, prefix)| {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(prefix))
    });
    search_path().into_iter().chain([Path::new("/usr/bin").to_owned()]).chain(versioned.map(|at| at.path().join("bin")))
}

/// Reads "postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)".
fn major_version(banner: &str) -> Option<u32> {
    banner.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

fn install_line() -> &'static str {
    let folders = search_path();
    let available = |manager: &str| folders.iter().any(|folder| folder.join(manager).is_file());
    INSTALL_LINES.into_iter().find(|(manager, _)| available(manager)).unwrap_or(INSTALL_LINES[0]).1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(installed: &[u32], data_version: Option<u32>) -> Result<u32, String> {
        let found = installed.iter().map(|&major| Programs { folder: PathBuf::new(), major }).collect();
        choose(found, data_version).map(|programs| programs.major).map_err(|error| error.to_string())
    }

    #[test]
    fn new_data_gets_the_newest_version_and_old_data_its_own() {
        assert_eq!(chosen(&[15, 17, 14], None), Ok(17));
        assert_eq!(chosen(&[15, 17, 14], Some(15)), Ok(15));
    }

    #[test]
    fn a_missing_version_comes_with_a_remedy() {
        assert!(chosen(&[14], None).unwrap_err().contains("Install its programs with `"));
        assert!(chosen(&[17], Some(16)).unwrap_err().contains("Install version 16"));
    }

    #[test]
    fn reads_release_and_prerelease_banners() {
        assert_eq!(major_version("postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)"), Some(15));
        assert_eq!(major_version("postgres (PostgreSQL) 19beta1"), Some(19));
        assert_eq!(major_version(""), None);
    }
}
