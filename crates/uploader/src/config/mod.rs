//! `coverline config`

mod codecov;

use std::fs;
use std::path::{Path, PathBuf};

use coverline_core::settings::{Layer, SettingsFile};
use coverline_core::wire::SETTINGS_FILE;

use crate::console;
use crate::error::Error;
use crate::git::Git;

/// Where Codecov looks.
const CODECOV_FOLDERS: [&str; 3] = ["", ".github", "dev"];
const CODECOV_NAMES: [&str; 4] = ["codecov.yml", ".codecov.yml", "codecov.yaml", ".codecov.yaml"];

#[derive(clap::Subcommand)]
pub enum ConfigCommand {
    /// Find the mistakes in a settings file
    Check {
        /// [default: .coverline.toml at the root of the checkout]
        file: Option<PathBuf>,
    },
    /// Print a .coverline.toml with the settings of a Codecov file
    FromCodecov {
        /// [default: codecov.yml, wherever Codecov would find it]
        file: Option<PathBuf>,
    },
}

impl ConfigCommand {
    pub(crate) fn run(self) -> Result<(), Error> {
        match self {
            Self::Check { file } => {
                let file = file.unwrap_or_else(|| root().join(SETTINGS_FILE));
                read(&file).map(|_| console::print(format_args!("{} has no mistake.", file.display())))
            }
            Self::FromCodecov { file } => {
                let file = file.map_or_else(find_codecov_file, Ok)?;
                let converted = codecov::convert(&text_of(&file)?);
                let converted = converted.map_err(|problem| Error::Usage(format!("{}: {problem}", file.display())))?;
                converted.left_behind.iter().for_each(|what| console::warn(format_args!("not carried over: {what}")));
                console::print_exactly(converted.toml.as_bytes());
                Ok(())
            }
        }
    }
}

/// A settings file that has no mistake.
pub fn read(path: &Path) -> Result<Layer, Error> {
    let SettingsFile { layer, mistakes } = SettingsFile::read(&text_of(path)?);
    layer.filter(|_| mistakes.is_empty()).ok_or_else(|| {
        let lines =
            mistakes.iter().map(|mistake| format!("\n{}:{}: {}", path.display(), mistake.line, mistake.problem));
        Error::Usage(format!(
            "the settings have {}{}",
            console::counted(mistakes.len() as u64, "mistake"),
            lines.collect::<String>()
        ))
    })
}

fn text_of(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(Error::file(path))
}

fn root() -> PathBuf {
    let here = Path::new(".").canonicalize().ok();
    let root = Git::open(Path::new(".")).ok().map(|git| git.root().to_owned());
    root.filter(|root| root.canonicalize().ok() != here).unwrap_or_default()
}

fn find_codecov_file() -> Result<PathBuf, Error> {
    let root = root();
    let mut places = CODECOV_FOLDERS.iter().flat_map(|folder| CODECOV_NAMES.map(|name| root.join(folder).join(name)));
    let missing =
        || Error::Usage("no codecov.yml was found in the checkout's root, .github or dev; name the file".to_owned());
    places.find(|place| place.is_file()).ok_or_else(missing)
}
