//! Coverline's coverage model and rules, with no I/O.
