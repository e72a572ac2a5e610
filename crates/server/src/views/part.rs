//! The part of a build that a reader has narrowed its files to: a flag or a job, and a component or a team.

use std::sync::Arc;

use coverline_core::blob::Address;
use coverline_core::codeowners::CodeOwners;
use coverline_core::figures::Figures;
use coverline_core::life::Expiry;
use coverline_core::listing::Listing;
use coverline_core::settings::{Globs, Rules};
use coverline_core::{JobId, Label, Team};
use coverline_store::builds::FullBuild;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::file_detail::Counted;
use super::jobs;
use crate::app::error::{Error, Result};
use crate::app::links::{self, Link};
use crate::app::query::blank_as_none;
use crate::content::Content;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct BuildPart {
    /// Count only the jobs with this flag.
    #[serde(deserialize_with = "blank_as_none")]
    pub flag: Option<Label>,
    /// Keep the lines that this flag ran and no counted job did. It takes the place of `flag` and `job`.
    #[serde(deserialize_with = "blank_as_none")]
    pub only: Option<Label>,
    /// Count only this job.
    pub job: Option<JobId>,
    /// Keep the files of this component.
    #[serde(deserialize_with = "blank_as_none")]
    pub component: Option<Label>,
    /// Keep the files of this team.
    #[serde(deserialize_with = "blank_as_none")]
    pub team: Option<Team>,
}

impl BuildPart {
    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    pub fn counted(&self) -> Result<Counted> {
        match &self.only {
            Some(flag) => Ok(Counted::OnlyFlag(flag.clone())),
            None => Counted::from_query(self.flag.clone(), self.job),
        }
    }

    /// Makes a link to the source, a line or the functions stay in this part.
    pub fn keep(&self, link: Link) -> Link {
        link.with_some("flag", self.flag.as_ref())
            .with_some("only", self.only.as_ref())
            .with_some("job", self.job)
            .with_some("component", self.component.as_ref())
            .with_some("team", self.team.as_ref())
    }

    /// The page that lists this part's files in `folder`, which ends with a slash or is empty for the root.
    pub fn files_link(&self, full: &FullBuild, folder: &str) -> Link {
        let page = self.job.map_or("files".to_owned(), |job| format!("jobs/{job}"));
        Self { job: None, ..self.clone() }.keep(links::build_page(full.build.id, &page).with("folder", folder))
    }

    pub async fn path_filter(&self, content: Content<'_>, full: &FullBuild) -> Result<PathFilter> {
        let settings = &full.status.settings;
        let of_flag = self.only.as_ref().or(self.flag.as_ref()).and_then(|flag| settings.flags.get(flag));
        let of_component =
            self.component.as_ref().map(|name| settings.components.get(name).ok_or(Error::NotFound("component")));
        let of_team = self.team.as_ref().and_then(|team| settings.teams.get(team));
        let rules = of_flag.into_iter().chain(of_component.transpose()?).chain(of_team).cloned().collect();
        let team = match self.team.clone() {
            Some(team) => Some(TeamFilter {
                team,
                files: full.codeowners().to_vec(),
                codeowners: content.codeowners(full).await?,
            }),
            None => None,
        };
        Ok(PathFilter { ignore: settings.ignore.clone(), rules, team })
    }
}

/// Which files count towards a part of a build.
#[derive(Clone, Serialize)]
pub struct PathFilter {
    ignore: Globs,
    rules: Vec<Rules>,
    team: Option<TeamFilter>,
}

#[derive(Clone, Serialize)]
struct TeamFilter {
    team: Team,
    /// Stands for `codeowners` where the filter is a cache's key.
    files: Vec<Address>,
    #[serde(skip)]
    codeowners: Arc<CodeOwners>,
}

impl PathFilter {
    pub fn keeps(&self, path: &str) -> bool {
        !self.ignore.matches(path)
            && self.rules.iter().all(|rules| rules.covers(path))
            && self.team.as_ref().is_none_or(|filter| filter.codeowners.owns(&filter.team, path))
    }
}

impl Content<'_> {
    /// The report still holds the files that do not count.
    pub async fn counted_report(self, full: &FullBuild, counted: &Counted) -> Result<Address> {
        match counted {
            Counted::All => Ok(figures(full)?.report),
            Counted::Flag(flag) | Counted::OnlyFlag(flag) => {
                let part = figures(full)?.all_parts().find(|part| part.flag.as_ref() == Some(flag));
                Ok(part.ok_or(Error::NotFound("flag in this build"))?.report)
            }
            Counted::Job(id) => {
                Error::if_expired(&full.build, Expiry::Jobs)?;
                Ok(jobs::one(self.app, full, *id).await?.job.report)
            }
        }
    }

    /// The totals of each file that counts towards the part.
    pub async fn part_listing(self, full: &FullBuild, part: &BuildPart) -> Result<Arc<Listing>> {
        let (filter, ignore) = (part.path_filter(self, full).await?, &full.status.settings.ignore);
        let listing = match (part.counted()?, &full.figures) {
            (Counted::All | Counted::Flag(_) | Counted::OnlyFlag(_), None) => {
                return Ok(Arc::new(Listing::new(Vec::new())));
            }
            (Counted::All, Some(figures)) => self.listing(figures.listing).await?,
            (only @ Counted::OnlyFlag(_), Some(figures)) => {
                self.listing_beyond(self.counted_report(full, &only).await?, figures.report, ignore).await?
            }
            (counted, _) => self.listing_of_report(self.counted_report(full, &counted).await?, ignore).await?,
        };
        if filter.rules.is_empty() && filter.team.is_none() {
            return Ok(listing);
        }
        let narrow = move || listing.files().iter().filter(|file| filter.keeps(&file.path)).cloned().collect();
        Ok(Arc::new(Listing::new(self.app.cpu.run_for_reader(narrow).await)))
    }
}

pub(super) fn figures(full: &FullBuild) -> Result<&Figures> {
    full.figures.as_ref().ok_or(Error::NotFound("file in this build"))
}
