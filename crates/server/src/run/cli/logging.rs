//! The server's log, on standard error.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum LogFormat {
    /// For people
    #[default]
    Text,
    /// One object on each line
    Json,
}

pub fn start(format: LogFormat) {
    let filter = EnvFilter::try_from_env("COVERLINE_LOG").unwrap_or_else(|_| EnvFilter::new("info,sqlx=warn"));
    // Reporting that the log cannot be written would panic, and a full disk must not end the server.
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).log_internal_errors(false);
    match format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(tracing::field::display);
        tracing::error!(place, cause = panic.payload_as_str(), "panicked; this is a bug in Coverline");
    }));
}
