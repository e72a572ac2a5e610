//! One reader for each format.

mod clover;
mod cobertura;
mod codecov;
mod coverage_py;
pub mod coveralls;
mod coverlet;
pub mod d_listing;
mod dotcover;
mod gcov;
pub mod gcov_text;
pub mod go;
mod istanbul;
mod jacoco;
mod lcov;
pub mod listing;
mod llvm;
pub mod llvm_text;
pub mod luacov;
mod microsoft;
mod ncover;
mod opencover;
mod scoverage;
mod simplecov;
mod simplecov_json;
mod sonar;
mod statements;
mod visual_studio;
mod xccov;
pub mod xccov_text;

use crate::builder::Builder;
use crate::input::Input;
use crate::{Format, ReadError};

pub(crate) fn read(format: Format, input: Input, builder: &mut Builder) -> Result<(), ReadError> {
    let read = match format {
        Format::Clover => clover::read,
        Format::Cobertura => cobertura::read,
        Format::Codecov => codecov::read,
        Format::CoveragePy => coverage_py::read,
        Format::Coveralls => coveralls::read,
        Format::Coverlet => coverlet::read,
        Format::DListing => d_listing::read,
        Format::DotCover => dotcover::read,
        Format::Gcov | Format::Gcovr => gcov::read,
        Format::GcovText => gcov_text::read,
        Format::Go => go::read,
        Format::Istanbul => istanbul::read,
        Format::Jacoco => jacoco::read,
        Format::Jest => istanbul::read_jest_results,
        Format::Lcov => lcov::read,
        Format::LlvmCov => llvm::read,
        Format::LlvmCovText => llvm_text::read,
        Format::LuaCov => luacov::read,
        Format::Microsoft => microsoft::read,
        Format::NCover => ncover::read,
        Format::OpenCover => opencover::read,
        Format::Scoverage => scoverage::read,
        Format::SimpleCov => simplecov::read,
        Format::SimpleCovJson => simplecov_json::read,
        Format::SonarQube => sonar::read,
        Format::VisualStudio => visual_studio::read,
        Format::Xccov => xccov::read,
        Format::XccovText => xccov_text::read,
    };
    read(input, builder)
}
