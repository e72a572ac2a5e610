//! The one integration binary: a module for each feature, and a server with a fresh database for each test.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod access;
mod backups;
mod badge;
mod bases;
mod bodies;
mod browser;
mod bucket;
mod build_lists;
mod build_page;
mod codecov;
mod compatibility;
mod coveralls;
mod coveralls_reading;
mod crashes;
mod demo;
mod forges;
mod functions;
mod garbage;
mod insights;
mod life;
mod operations;
mod order;
mod pipelines;
mod queue;
mod raw;
mod releases;
mod repo_pages;
mod repo_settings;
mod retention;
mod servers;
mod source;
mod support;
mod throttling;
mod uploader;
mod verdicts;
