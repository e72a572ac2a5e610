//! The waivers that were given since a date.

use coverline_core::figures::Waiver;
use coverline_core::gates::{CheckState, Scope};
use coverline_core::{BuildId, PullNumber, Team, Time};
use coverline_store::{builds, waivers};
use serde::Serialize;
use utoipa::ToSchema;

use crate::app::error::Result;
use crate::views::insights::OnBranch;
use crate::views::part::PathFilter;
use crate::views::result;

const LISTED: u32 = 100;

#[derive(Serialize, ToSchema)]
pub struct GivenWaiver {
    pub build_id: BuildId,
    pub pull_request: Option<PullNumber>,
    #[serde(flatten)]
    pub waiver: Waiver,
}

impl OnBranch<'_> {
    /// With a team, those that let through a failed check of its own or a finding in its files.
    pub(super) async fn waivers(&self, since: Time, team: Option<(&Team, &PathFilter)>) -> Result<Vec<GivenWaiver>> {
        let mut given = Vec::new();
        for (build_id, pull_request, waiver) in
            waivers::since(self.app.store.pool(), self.repo.id, since, LISTED).await?
        {
            if let Some((team, paths)) = team
                && !self.concerns(build_id, team, paths).await?
            {
                continue;
            }
            given.push(GivenWaiver { build_id, pull_request, waiver });
        }
        Ok(given)
    }

    async fn concerns(&self, build: BuildId, team: &Team, paths: &PathFilter) -> Result<bool> {
        let Some(full) = builds::by_id(self.app.store.pool(), build).await? else { return Ok(false) };
        let own = Scope::Team(team.clone());
        if full.checks().iter().any(|check| check.scope == own && check.state == CheckState::Failed) {
            return Ok(true);
        }
        let judgement = result::judgement(self.app, &full).await?;
        Ok(judgement.findings.chunk_by(|a, b| a.path == b.path).any(|file| paths.keeps(&file[0].path)))
    }
}
