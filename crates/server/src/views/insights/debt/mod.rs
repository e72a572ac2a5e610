//! Debt: the lines that a branch has gained since a date, and that no test runs.
//!
//! The branch's latest build is judged against its last one before the date, as if all between were one change.

mod additions;
mod functions;
mod waivers;
mod window;

use std::collections::BTreeMap;
use std::str::FromStr;

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};
use coverline_core::codeowners::CodeOwners;
use coverline_core::settings::Settings;
use coverline_core::{BuildId, Count, Team, Time};
use coverline_store::builds::FullBuild;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use self::additions::Additions;
pub use self::additions::UntestedLines;
pub use self::functions::RiskyFunction;
pub use self::waivers::GivenWaiver;
use super::OnBranch;
use crate::accounts::Viewer;
use crate::app::error::Result;
use crate::app::query::blank_as_none;
use crate::views::part::BuildPart;

const USUAL_DAYS: i64 = 90;
/// The most days in each age but the last.
pub const AGES: [i64; 3] = [7, 30, 90];

#[derive(Clone, Copy)]
pub struct Since(Time);

impl FromStr for Since {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let day = text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN).and_utc());
        let time = day.or_else(|_| text.parse()).map_err(|_| "use a date such as 2026-01-31")?;
        Ok(Self(time.max(DateTime::UNIX_EPOCH)))
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct DebtQuery {
    /// A day in UTC, such as `2026-01-31`, or a time. By default 90 days ago.
    #[serde(deserialize_with = "blank_as_none")]
    #[param(value_type = Option<String>)]
    since: Option<Since>,
    /// Keep the files of this team.
    #[serde(deserialize_with = "blank_as_none")]
    pub team: Option<Team>,
    /// The `next` of the previous page.
    pub after: usize,
}

impl DebtQuery {
    pub fn since(&self) -> Time {
        let usual = || (Utc::now() - TimeDelta::days(USUAL_DAYS)).date_naive().and_time(NaiveTime::MIN).and_utc();
        self.since.map_or_else(usual, |Since(time)| time)
    }
}

#[derive(Default, Serialize, ToSchema)]
pub struct Debt {
    /// The branch's latest build, whose lines these are.
    pub build_id: Option<BuildId>,
    /// The build that it is compared with. Null if the history began after the date, so that every line is new.
    pub base_id: Option<BuildId>,
    /// True if no build from before the date has its lines, so that the count starts later, at `base_id`.
    pub partial: bool,
    /// Files that are left out because their text is unknown.
    pub unknown_files: u64,
    #[serde(flatten)]
    pub share: DebtShare,
    /// Those that have new lines, whichever team is asked for.
    pub teams: BTreeMap<Team, DebtShare>,
    /// The same for the files of no team.
    pub unowned: DebtShare,
    /// By path and line.
    pub findings: Vec<UntestedLines>,
    /// Pass it as `after` for the next page of findings. Null on the last.
    pub next: Option<usize>,
    /// The last 100 that were given since the date, newest first.
    pub waivers: Vec<GivenWaiver>,
    /// The first 20, by missed lines times changes since the date.
    pub functions: Vec<RiskyFunction>,
}

#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub struct DebtShare {
    /// Those added or edited since the date, without what the gates excuse.
    pub lines: Count,
    /// The missed ones that are up to 7, 30 and 90 days old, and the older ones with those of unknown age.
    #[schema(value_type = Vec<u64>)]
    pub missed_by_age: [u64; AGES.len() + 1],
}

impl DebtShare {
    fn add(&mut self, other: &Self) {
        self.lines += other.lines;
        self.missed_by_age.iter_mut().zip(other.missed_by_age).for_each(|(sum, more)| *sum += more);
    }
}

impl OnBranch<'_> {
    pub async fn debt(&self, latest: &FullBuild, viewer: &Viewer, query: &DebtQuery, page_size: usize) -> Result<Debt> {
        let (content, since) = (self.app.content(self.repo.id), query.since());
        let Some(window) = self.window(latest, since).await? else { return Ok(Debt::default()) };
        let paths = BuildPart { team: query.team.clone(), ..BuildPart::default() }.path_filter(content, latest).await?;
        let additions = self.additions(&window, viewer).await?;
        let frame = Debt {
            build_id: Some(latest.build.id),
            base_id: window.base.as_ref().map(|base| base.build.id),
            partial: window.is_partial,
            unknown_files: additions.unknown_files,
            waivers: self.waivers(since, query.team.as_ref().map(|team| (team, &paths))).await?,
            functions: self.risky_functions(&window, &paths).await?,
            ..Debt::default()
        };
        let (codeowners, settings, after) =
            (content.codeowners(latest).await?, latest.status.settings.clone(), query.after);
        let summing = move || {
            let mut debt = frame;
            for (path, share) in shares_by_path(&additions, Utc::now()) {
                debt.add_to_teams(path, &share, &codeowners, &settings);
                if paths.keeps(path) {
                    debt.share.add(&share);
                }
            }
            let files = additions.untested.chunk_by(|a, b| a.finding.path == b.finding.path);
            let mut kept = files.filter(|file| paths.keeps(&file[0].finding.path)).flatten().skip(after);
            debt.findings = kept.by_ref().take(page_size).cloned().collect();
            debt.next = kept.next().map(|_| after + page_size);
            debt
        };
        Ok(self.app.cpu.run_for_reader(summing).await)
    }
}

impl Debt {
    fn add_to_teams(&mut self, path: &str, share: &DebtShare, codeowners: &CodeOwners, settings: &Settings) {
        let teams = codeowners.teams_counting(settings, path);
        if teams.is_empty() {
            self.unowned.add(share);
        }
        teams.into_iter().for_each(|team| self.teams.entry(team.clone()).or_default().add(share));
    }
}

fn shares_by_path(additions: &Additions, now: Time) -> BTreeMap<&str, DebtShare> {
    let of_file = |lines: &Count| DebtShare { lines: *lines, ..DebtShare::default() };
    let mut shares: BTreeMap<_, _> =
        additions.files.iter().map(|(path, lines)| (path.as_str(), of_file(lines))).collect();
    for UntestedLines { finding, added_at, .. } in &additions.untested {
        let age = added_at.and_then(|date| AGES.iter().position(|&days| now - date <= TimeDelta::days(days)));
        shares.entry(finding.path.as_str()).or_default().missed_by_age[age.unwrap_or(AGES.len())] += finding.lines();
    }
    shares
}
