//! The one integration binary: a module for each feature, and a server with a fresh database for each test.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod backups;
mod badge;
mod bases;
mod build_lists;
mod build_page;
mod demo;
mod life;
mod order;
mod support;
mod uploader;
mod verdicts;
