//! `coverline import`
//!
//! The services list builds newest first, so new builds only push older ones to later pages. Going on from a page's
//! number can therefore read a build twice, but skips none.

mod codecov;
mod coveralls;
mod reader;

use std::path::Path;

use coverline_core::BranchName;
use coverline_core::import::{HistoryPage, PastBuild, Service};
use coverline_core::upload::is_real_date;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use url::Url;

use self::reader::Reader;
use crate::ci::{Ci, Env};
use crate::client::{Client, ServerArgs};
use crate::commit::given;
use crate::console::{self, counted};
use crate::error::Error;
use crate::git::Git;

#[derive(Clone, Copy, clap::ValueEnum)]
enum ServiceName {
    Coveralls,
    Codecov,
}

#[derive(clap::Args)]
pub struct ImportArgs {
    /// The service that has the history
    service: ServiceName,
    /// The repository's page there. For a private one, put that service's token in COVERLINE_IMPORT_TOKEN
    #[arg(long, value_name = "URL")]
    from: String,
    /// Import this branch alone [default: every branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Begin at the newest build, even if an earlier import was cut short
    #[arg(long)]
    restart: bool,
    #[command(flatten)]
    server: ServerArgs,
}

/// One page of a service's list.
struct Page {
    /// `None` for an entry that has no branch or no totals, or is a pull request's test merge.
    entries: Vec<Option<PastBuild>>,
    pages: u32,
}

#[derive(Default)]
struct Tally {
    added: u64,
    known: u64,
    left_out: u64,
}

impl ImportArgs {
    pub(crate) fn run(&self) -> Result<(), Error> {
        let env = Env::current();
        let (service, list) = self.source()?;
        let reader = Reader::new(service, list, &env, self.server.retries())?;
        let git = Git::open(Path::new(".")).ok();
        let client = self.server.client(&env, &Ci::detect(&env), git.as_ref(), None)?;
        let first = if self.restart { 1 } else { client.resume_import(&reader.source())?.page };
        if first > 1 {
            console::note(format_args!("Going on from page {first}, where the last import stopped."));
        }
        let mut tally = Tally::default();
        let outcome = self.copy(&reader, &client, first, &mut tally);
        let Tally { added, known, left_out } = tally;
        if outcome.is_ok() {
            console::print(format_args!(
                "Imported {} from {}. Already here: {known}. Left out, with no branch or no totals: {left_out}.",
                counted(added, "build"),
                reader.source().service.name()
            ));
        } else if added + known + left_out > 0 {
            console::note(format_args!("Imported {} so far. Run this again to go on.", counted(added, "build")));
        }
        outcome
    }

    /// The service, and the address of its list. No message repeats `--from`, which may hold a token.
    fn source(&self) -> Result<(Service, Url), Error> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let page = Url::parse(self.from.trim()).ok().filter(is_plain);
        let (service, list, example) = match self.service {
            ServiceName::Coveralls => (Service::Coveralls, page.as_ref().and_then(coveralls::list), coveralls::EXAMPLE),
            ServiceName::Codecov => (Service::Codecov, page.as_ref().and_then(codecov::list), codecov::EXAMPLE),
        };
        let mut list =
            list.ok_or_else(|| Error::Usage(format!("--from: give the repository's page, such as {example}")))?;
        list.set_fragment(None);
        if let Some(branch) = self.branch()? {
            list.query_pairs_mut().append_pair("branch", branch.as_str());
        }
        Ok((service, list))
    }

    fn branch(&self) -> Result<Option<BranchName>, Error> {
        let parse =
            |name| BranchName::parse(name).ok_or_else(|| Error::Usage(format!("--branch: {name:?} is no branch")));
        given(&self.branch).map(parse).transpose()
    }

    fn copy(&self, reader: &Reader, client: &Client, first: u32, tally: &mut Tally) -> Result<(), Error> {
        let template = "Importing {wide_bar} page {pos} of {len}, {eta} left";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let (progress, only, mut next) =
            (progress.with_position(first.saturating_sub(1).into()), self.branch()?, Some(first));
        while let Some(number) = next {
            let Page { entries, pages } = reader.page(number)?;
            next = (number < pages && !entries.is_empty()).then(|| number + 1);
            let listed = entries.len() as u64;
            let is_usable = |past: &PastBuild| past.coverage.is_possible() && is_real_date(&past.date);
            let mut builds: Vec<_> = entries.into_iter().flatten().filter(is_usable).collect();
            let left_out = listed - builds.len() as u64;
            builds.retain(|past| only.as_ref().is_none_or(|only| *only == past.branch));
            let sent = builds.len() as u64;
            let added = client.add_history(&HistoryPage { source: reader.source(), builds, next_page: next })?.added;
            tally.added += added;
            tally.known += sent.saturating_sub(added);
            tally.left_out += left_out;
            progress.set_length(pages.into());
            progress.inc(1);
        }
        Ok(())
    }
}
