//! Each team's sum over an owner's repositories.

use std::collections::BTreeMap;

use coverline_core::series::Series;
use coverline_core::{Count, Team, Totals};

use super::owner::{OwnerStanding, RepoStanding};

#[derive(Clone, Copy, Default)]
pub struct TeamStanding {
    /// How many have the team.
    pub repos: u64,
    pub totals: Totals,
    /// The sum of what each repository's percentage counts.
    pub coverage: Count,
}

impl OwnerStanding {
    pub fn teams(&self) -> BTreeMap<&Team, TeamStanding> {
        let mut teams = BTreeMap::<_, TeamStanding>::new();
        for summary in self.repos.iter().filter_map(RepoStanding::summary) {
            for (team, &totals) in &summary.teams {
                let sum = teams.entry(team).or_default();
                sum.repos += 1;
                sum.totals += totals;
                sum.coverage += totals.headline(summary.measure);
            }
        }
        teams
    }

    /// Of the repositories that have the figure. `None` if none has.
    pub fn count(&self, series: &Series) -> Option<Count> {
        self.repos.iter().filter_map(|repo| series.count(repo.summary()?)).reduce(|sum, count| sum + count)
    }
}
