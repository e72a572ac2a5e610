//! Function symbols as people want to read them.

mod demangle;
mod fold;
mod shorten;

pub use demangle::demangle;
pub use fold::{FunctionGroup, Instance, fold, variant};
pub use shorten::shorten;
