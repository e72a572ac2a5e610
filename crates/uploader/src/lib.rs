//! Coverline's command-line uploader.
