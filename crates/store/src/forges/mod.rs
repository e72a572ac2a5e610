//! What the forges have told, and what they are to be told.

pub mod deliveries;
pub mod files;
pub mod given_up;
pub mod lookups;
pub mod pulls;
pub mod repos;
