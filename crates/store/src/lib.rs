//! Coverline's PostgreSQL storage, queue and managed database.

pub mod backup;
pub mod managed;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
