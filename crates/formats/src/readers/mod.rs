//! One reader for each format.

mod go;
mod lcov;

use crate::builder::Builder;
use crate::input::Input;
use crate::{Format, ReadError};

pub(crate) fn read(format: Format, input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    match format {
        Format::Go => go::read(input, builder),
        Format::Lcov => lcov::read(input, builder),
    }
}
