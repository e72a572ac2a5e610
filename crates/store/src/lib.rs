//! Coverline's PostgreSQL storage, queue and managed database.
