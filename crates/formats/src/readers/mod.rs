//! One reader for each format.

mod clover;
mod cobertura;
mod coverage_py;
pub mod coveralls;
mod gcov;
mod go;
mod istanbul;
mod jacoco;
mod lcov;
mod llvm;
mod opencover;
mod scoverage;
mod simplecov;
mod sonar;

use crate::builder::Builder;
use crate::input::Input;
use crate::{Format, ReadError};

pub(crate) fn read(format: Format, input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let read = match format {
        Format::Clover => clover::read,
        Format::Cobertura => cobertura::read,
        Format::CoveragePy => coverage_py::read,
        Format::Coveralls => coveralls::read,
        Format::Gcov | Format::Gcovr => gcov::read,
        Format::Go => go::read,
        Format::Istanbul => istanbul::read,
        Format::Jacoco => jacoco::read,
        Format::Lcov => lcov::read,
        Format::LlvmCov => llvm::read,
        Format::OpenCover => opencover::read,
        Format::Scoverage => scoverage::read,
        Format::SimpleCov => simplecov::read,
        Format::SonarQube => sonar::read,
    };
    read(input, builder)
}
