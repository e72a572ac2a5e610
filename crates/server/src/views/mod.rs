//! What the pages and the API both show, read from stored results.

pub mod browse;
pub mod build_names;
pub mod build_view;
pub mod changes;
pub mod file_detail;
mod file_edits;
pub mod functions;
pub mod highlight;
pub mod inherited;
pub mod insights;
pub mod jobs;
mod line_tests;
pub mod measured_file;
pub mod owner;
pub mod owner_teams;
pub mod owner_trend;
pub mod part;
pub mod result;
pub mod settings_file;
pub mod storage;
pub mod webhooks;
