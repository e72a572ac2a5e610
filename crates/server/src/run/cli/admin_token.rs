//! The administrator's token on its way into and out of `coverline serve`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::ensure;
use tempfile::NamedTempFile;

use super::say;

const FEWEST_CHARS: usize = 20;

/// The operator's own choice, if there is one.
pub fn from_environment() -> anyhow::Result<Option<String>> {
    let token = std::env::var("COVERLINE_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty());
    ensure!(
        token.as_ref().is_none_or(|token| token.trim().chars().count() >= FEWEST_CHARS),
        "COVERLINE_ADMIN_TOKEN has fewer than {FEWEST_CHARS} characters, so it could be guessed. Make one with \
         `openssl rand -hex 24`, or unset it to have one made"
    );
    Ok(token)
}

/// Output that is no terminal may well be a journal that others read, so the token then goes to a private file.
pub fn hand_over(token: &str, data_dir: &Path) {
    if io::stdout().is_terminal() {
        return say(format_args!("The administrator's token, which is shown only this once: {token}"));
    }
    let file = file_in(data_dir);
    match save(token, data_dir) {
        Ok(()) => {
            say(format_args!("The administrator's token is in {}. Copy it, and delete the file.", file.display()))
        }
        Err(error) => say(format_args!(
            "The administrator's token could not be saved in {}: {error}. Get one with `coverline reset-admin-token`.",
            file.display()
        )),
    }
}

pub fn file_in(data_dir: &Path) -> PathBuf {
    data_dir.join("admin-token")
}

/// A temporary file is made for its owner alone, and replaces whatever was there.
fn save(token: &str, data_dir: &Path) -> io::Result<()> {
    std::fs::create_dir_all(data_dir)?;
    let mut file = NamedTempFile::new_in(data_dir)?;
    writeln!(file, "{token}")?;
    file.persist(file_in(data_dir))?.sync_all()
}
