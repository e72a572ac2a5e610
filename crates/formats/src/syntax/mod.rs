//! Streaming over the three kinds of text that reports are written in.

pub mod json;
pub mod rows;
pub mod xml;
