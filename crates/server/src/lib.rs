//! The Coverline server: its commands, routes, pages and workers.
#![cfg(feature = "server")]

mod accounts;
mod api;
mod app;
mod badge;
mod browse;
mod changes;
mod cleaning;
pub mod cli;
mod compute;
pub mod config;
mod content;
mod cpu;
mod demo;
mod error;
mod forges;
mod http;
mod insights;
mod intake;
mod jobs;
mod lanes;
mod manage;
mod monitoring;
mod pages;
mod paging;
mod protocols;
mod secrets;
mod server;
mod settings_file;
mod worker;

pub use self::server::{MIGRATIONS, Options, Role, Server};
