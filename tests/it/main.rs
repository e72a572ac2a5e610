//! Integration tests.

mod uploader;
