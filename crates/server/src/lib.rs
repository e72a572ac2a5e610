//! The Coverline server. Each module imports only those listed before it, which scripts/lint checks.
#![cfg(feature = "server")]

// The blank lines keep rustfmt from sorting them.
mod app;

mod content;

mod forges;

mod accounts;

mod builds;

mod views;

mod notify;

mod manage;

mod web;

mod run;

pub use self::app::config::{self, Role};
pub use self::run::{Command, MIGRATIONS, Options, Server};
