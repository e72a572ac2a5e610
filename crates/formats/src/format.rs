//! The formats that can be read.

use std::fmt;

macro_rules! formats {
    ($($format:ident: $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Format {
            $($format,)*
        }

        impl Format {
            pub const ALL: &[Self] = &[$(Self::$format,)*];
        }

        impl fmt::Display for Format {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(match self {
                    $(Self::$format => $name,)*
                })
            }
        }
    };
}

formats! {
    Clover: "Clover",
    Cobertura: "Cobertura",
    Codecov: "Codecov JSON",
    CoveragePy: "coverage.py JSON",
    Coveralls: "Coveralls JSON",
    Coverlet: "Coverlet JSON",
    DListing: "D listing",
    DotCover: "dotCover",
    Gcov: "gcov JSON",
    GcovText: "gcov text",
    Gcovr: "gcovr JSON",
    Go: "Go",
    Istanbul: "Istanbul JSON",
    Jacoco: "JaCoCo",
    Jest: "Jest JSON",
    Lcov: "LCOV",
    LlvmCov: "llvm-cov JSON",
    LlvmCovText: "llvm-cov text",
    LuaCov: "LuaCov",
    Microsoft: "Microsoft XML",
    NCover: "NCover",
    OpenCover: "OpenCover",
    Scoverage: "scoverage",
    SimpleCov: "SimpleCov result set",
    SimpleCovJson: "SimpleCov JSON",
    SonarQube: "SonarQube generic",
    VisualStudio: "Visual Studio XML",
    Xccov: "xccov JSON",
    XccovText: "xccov text",
}
