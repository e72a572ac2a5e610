//! Coverage as HTML, for both the server's pages and the static site. Callers supply the links. No I/O.

pub mod assets;
pub mod figures;
pub mod files;
pub mod functions;
pub mod site;
pub mod sorting;
pub mod source;
