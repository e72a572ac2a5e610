//! The commands that run where the tests ran: `check`, `upload`, `finish`, `merge`, `config` and `import`.

mod check;
mod checkout;
mod ci;
mod client;
mod codeowners;
mod commit;
mod config;
mod console;
mod discover;
mod error;
mod finish;
mod git;
mod github;
mod import;
mod local;
mod measure;
mod merge;
mod outcome;
mod reports;
mod site;
mod sources;
mod test_run;
mod threads;
mod transfer;
mod upload;
mod walk;
mod work_tree;

use std::process::ExitCode;

pub use check::CheckArgs;
pub use config::ConfigCommand;
pub use finish::FinishArgs;
pub use import::ImportArgs;
pub use merge::MergeArgs;
pub use upload::UploadArgs;

use error::Status;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Judge the working tree as the server would judge its pull request; exit with 1 if a gate fails
    Check(CheckArgs),
    /// Send coverage reports for the checked-out commit
    Upload(UploadArgs),
    /// Close a run whose jobs were uploaded with --parallel
    Finish(FinishArgs),
    /// Merge coverage reports on this machine, with no server
    Merge(MergeArgs),
    /// Check .coverline.toml, or write one from a codecov.yml
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Copy a repository's past totals from Coveralls or Codecov, for its trend
    Import(ImportArgs),
}

impl Command {
    /// Blocks, so it must not be called from an async runtime.
    pub fn run(self) -> ExitCode {
        let result = match self {
            Self::Check(args) => args.run(),
            Self::Config(command) => command.run().map(|()| Status::Done),
            Self::Upload(args) => args.outcome.soften(args.run()),
            Self::Finish(args) => args.outcome.soften(args.run()),
            Self::Import(args) => args.run().map(|()| Status::Done),
            Self::Merge(args) => args.run().map(|()| Status::Done),
        };
        let status = result.unwrap_or_else(|error| {
            console::note(format_args!("error: {error}"));
            error.status()
        });
        ExitCode::from(status as u8)
    }
}
