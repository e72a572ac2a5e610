//! The commands that need the database.

mod database;
mod serve;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Run the service
    Serve(serve::Serve),
}

impl Command {
    pub fn run(self) -> ExitCode {
        let work = async {
            match self {
                Self::Serve(serve) => serve.run().await,
            }
        };
        match tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(work)) {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                eprintln!("error: {error:#}");
                ExitCode::from(2)
            }
        }
    }
}
