//! One file's tests by line as JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{LineTests, TestName, TestsOfJobs};
use crate::Label;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct FileTests {
    /// Those that name tests for the file.
    pub jobs: Vec<JobTests>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct JobTests {
    pub flags: Vec<Label>,
    /// In order. Some may have run only other files.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub names: Vec<TestName>,
    pub groups: Vec<LinesOfTests>,
}

/// Lines that the same tests ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct LinesOfTests {
    pub lines: Vec<u32>,
    /// Places in `names`, from 0.
    pub tests: Vec<u32>,
}

impl From<TestsOfJobs> for FileTests {
    fn from(TestsOfJobs(jobs): TestsOfJobs) -> Self {
        let job = |(flags, tests): (Vec<Label>, LineTests)| {
            let mut by_set = BTreeMap::<u32, Vec<u32>>::new();
            tests.lines.iter().for_each(|&(line, set)| by_set.entry(set).or_default().push(line));
            let groups =
                by_set.into_iter().map(|(set, lines)| LinesOfTests { lines, tests: tests.places_in(set).to_vec() });
            JobTests { flags, names: tests.names.to_vec(), groups: groups.collect() }
        };
        Self { jobs: jobs.into_iter().map(job).collect() }
    }
}

impl From<FileTests> for TestsOfJobs {
    fn from(FileTests { jobs }: FileTests) -> Self {
        let job = |JobTests { flags, names, groups }| {
            let mut runs = Vec::new();
            for LinesOfTests { lines, tests } in groups {
                tests.iter().for_each(|test| runs.extend(lines.iter().map(|line| (*line, *test))));
            }
            Some((flags, LineTests::new(&names, runs)?))
        };
        Self(jobs.into_iter().filter_map(job).collect())
    }
}
