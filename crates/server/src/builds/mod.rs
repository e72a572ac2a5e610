//! The way from an upload to a verdict: taking jobs in, and computing their build.

pub mod compute;
pub mod events;
pub mod intake;
pub mod waivers;
