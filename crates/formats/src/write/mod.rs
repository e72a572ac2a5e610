//! Writing coverage for other tools. The writers buffer their output and flush it.

mod cobertura;
mod lcov;

pub use cobertura::cobertura;
pub use lcov::lcov;
