//! Running the service: the command line, the server, its workers, cleaning and the demo.

mod cleaning;
mod cli;
mod demo;
mod prospects;
mod server;
mod worker;

pub use self::cli::Command;
pub use self::server::{MIGRATIONS, Options, Server};
