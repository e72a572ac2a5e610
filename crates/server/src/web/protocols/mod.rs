//! The upload protocols of other services. Each turns its client's requests into calls of [`crate::builds::intake`].

mod branch;
mod codecov;
mod coveralls;
mod loose;

use axum::Router;

use crate::app::App;

pub fn router() -> Router<App> {
    coveralls::router().merge(codecov::router())
}
