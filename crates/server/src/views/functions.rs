//! The function table of a file or of a whole build, a page at a time.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Arc;

use coverline_core::blob::Address;
use coverline_core::compare::Details;
use coverline_core::life::Expiry;
pub use coverline_core::listing::SortOrder;
use coverline_core::named_functions::NamedFunctions;
use coverline_core::{FileCoverage, Totals};
use coverline_formats::symbols::{FunctionGroup, fold};
use coverline_html::functions::is_lost;
use coverline_store::builds::FullBuild;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::app::error::{Error, Result};
use crate::app::paging::{Paging, page_of};
use crate::content::{Content, Files};
use crate::views::file_detail::Counted;
use crate::views::part::{BuildPart, PathFilter, figures};
use crate::views::result;

const FILE_PAGE: usize = 500;
/// Smaller, since each entry may come from another chunk.
const BUILD_PAGE: usize = 100;

/// Ties are in order of file and line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FunctionSort {
    #[default]
    Hits,
    Name,
    Symbol,
    Line,
}

#[derive(Clone, Copy, Debug)]
pub struct FunctionPaging {
    pub sort: FunctionSort,
    pub order: SortOrder,
    pub page: Option<NonZeroUsize>,
}

pub struct FunctionTable {
    /// Of the file, or of all the files. Functions are counted by symbol.
    pub totals: Totals,
    pub rows: Vec<FunctionRow>,
    /// Its total counts folded entries.
    pub paging: Paging,
}

pub struct FunctionRow {
    pub path: String,
    pub group: FunctionGroup,
    /// It ran in the base, and now none of its symbols does.
    pub lost: bool,
}

/// An entry, as its file and its place among that file's folded functions.
type FunctionPosition = (Arc<str>, usize);

/// Gathers every entry's key. Only the sorted places are kept, because a build's names can outgrow any cache.
struct Ranking {
    sort: FunctionSort,
    paths: PathFilter,
    keyed: Vec<((u64, Box<str>), FunctionPosition)>,
}

impl Ranking {
    fn add(&mut self, files: Files) -> Result<()> {
        for (path, file) in files.iter().filter(|(path, _)| self.paths.keeps(path)) {
            let path = Arc::<str>::from(path.as_str());
            let groups = fold(file.functions());
            self.keyed.extend(groups.iter().enumerate().map(|(at, group)| (self.sort.key(group), (path.clone(), at))));
        }
        Ok(())
    }

    fn finish(mut self) -> Vec<FunctionPosition> {
        self.keyed.sort_by(|a, b| a.0.cmp(&b.0));
        let mut places: Vec<_> = self.keyed.into_iter().map(|(_, place)| place).collect();
        places.shrink_to_fit();
        places
    }
}

impl FunctionSort {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Hits => "hits",
            Self::Name => "name",
            Self::Symbol => "symbol",
            Self::Line => "line",
        }
    }

    fn key(self, group: &FunctionGroup) -> (u64, Box<str>) {
        match self {
            Self::Hits => (group.hits, Box::default()),
            Self::Name => (0, group.name.to_lowercase().into()),
            Self::Symbol => (0, group.instances.first().map_or("", |instance| &instance.symbol).into()),
            Self::Line => (0, Box::default()),
        }
    }
}

impl FunctionPaging {
    fn pick<T: Clone>(self, sorted: &[T], size: usize) -> (Vec<T>, Paging) {
        let (items, paging) = match self.order {
            SortOrder::Asc => page_of(sorted, self.page, size),
            SortOrder::Desc => page_of(sorted.iter().rev(), self.page, size),
        };
        (items.into_iter().cloned().collect(), paging)
    }
}

impl FunctionRow {
    fn new(path: &str, group: FunctionGroup, details: &Details) -> Self {
        let lost = is_lost(&group, details.file(path));
        Self { path: path.to_owned(), group, lost }
    }
}

impl Content<'_> {
    /// Of all the part's files if there is no path.
    pub async fn function_table(
        self,
        full: &FullBuild,
        part: &BuildPart,
        path: Option<&str>,
        paging: FunctionPaging,
    ) -> Result<FunctionTable> {
        Error::if_expired(&full.build, Expiry::Lines)?;
        let counted = part.counted()?;
        // The comparison is of whole builds.
        let details = match (&counted, full.figures.as_ref().and_then(|figures| figures.comparison.as_ref())) {
            (Counted::All, Some(comparison)) => self.details(comparison.details).await?,
            _ => Arc::default(),
        };
        if let Some(path) = path {
            let file = self.counted_coverage(full, path, &counted).await?;
            return self.functions_of_file(full, path, file, details, paging).await;
        }
        let totals = match part.is_whole() {
            true => full.build.summary.as_ref().map(|summary| summary.totals).unwrap_or_default(),
            false => self.part_listing(full, part).await?.folder("").totals,
        };
        if totals.functions.total == 0 {
            let (rows, paging) = page_of([], None, BUILD_PAGE);
            return Ok(FunctionTable { totals, rows, paging });
        }
        let report = self.counted_report(full, &counted).await?;
        let ranked = self.ranked(report, &part.path_filter(self, full).await?, paging.sort).await?;
        let (places, paging) = paging.pick(&ranked, BUILD_PAGE);
        Ok(FunctionTable { totals, rows: self.rows_at(report, places, details).await?, paging })
    }

    /// `details` say which of them ran in the base.
    pub(super) async fn functions_of_file(
        self,
        full: &FullBuild,
        path: &str,
        file: FileCoverage,
        details: Arc<Details>,
        paging: FunctionPaging,
    ) -> Result<FunctionTable> {
        let (named, path) = (self.named_functions(full, path, &file).await?, path.to_owned());
        Ok(self.app.cpu.run_for_reader(move || file_table(&path, &file, &named, paging, &details)).await)
    }

    /// Empty if the build has the file and these jobs did not measure it.
    async fn counted_coverage(self, full: &FullBuild, path: &str, counted: &Counted) -> Result<FileCoverage> {
        let found = match self.file(self.counted_report(full, counted).await?, path).await? {
            Some(own) => Some(own),
            None => {
                let is_in_build = self.file(figures(full)?.report, path).await?.is_some()
                    || result::judgement(self.app, full).await?.unreported_texts.contains_key(path);
                is_in_build.then(FileCoverage::default)
            }
        };
        found.filter(|_| !full.status.settings.ignore.matches(path)).ok_or(Error::NotFound("file in this build"))
    }

    async fn ranked(
        self,
        report: Address,
        paths: &PathFilter,
        sort: FunctionSort,
    ) -> Result<Arc<Vec<FunctionPosition>>> {
        let rank = async {
            let ranking = Ranking { sort, paths: paths.clone(), keyed: Vec::new() };
            let ranking = self.fold_report(report, ranking, Ranking::add).await?;
            let ranked = self.app.cpu.run_for_reader(move || ranking.finish()).await;
            // Twice the places, to allow for the paths that they share.
            let bytes = 2 * size_of_val(&ranked[..]);
            Ok((ranked, bytes))
        };
        self.derived((report, paths, sort.as_str()), rank).await
    }

    async fn rows_at(
        self,
        report: Address,
        places: Vec<FunctionPosition>,
        details: Arc<Details>,
    ) -> Result<Vec<FunctionRow>> {
        let mut folded = BTreeMap::new();
        for (path, _) in &places {
            if !folded.contains_key(path) {
                let file = self.file(report, path).await?.unwrap_or_default();
                folded.insert(path.clone(), self.app.cpu.run_for_reader(move || fold(file.functions())).await);
            }
        }
        let row =
            |(path, at): &FunctionPosition| Some(FunctionRow::new(path, folded.get(path)?.get(*at)?.clone(), &details));
        Ok(places.iter().filter_map(row).collect())
    }
}

fn file_table(
    path: &str,
    file: &FileCoverage,
    named: &NamedFunctions,
    paging: FunctionPaging,
    details: &Details,
) -> FunctionTable {
    let mut groups = fold(named.all(file));
    for group in &mut groups {
        if let Some(name) = group.instances.first().and_then(|first| named.name(&first.symbol, group.line)) {
            group.name = name;
        }
    }
    groups.sort_by_cached_key(|group| paging.sort.key(group));
    let (groups, paging) = paging.pick(&groups, FILE_PAGE);
    let rows = groups.into_iter().map(|group| FunctionRow::new(path, group, details));
    FunctionTable { totals: file.totals(), rows: rows.collect(), paging }
}
