//! `coverline finish`

use coverline_core::Label;
use coverline_core::upload::{Carry, FinishFacts};
use coverline_core::wire::Finish;

use crate::checkout::{self, Checkout};
use crate::ci::{Ci, Env};
use crate::client::ServerArgs;
use crate::commit::{CommitArgs, Origin, Tested};
use crate::error::{Error, Status};
use crate::outcome::OutcomeArgs;
use crate::transfer::{self, Parcel};
use crate::{console, sources};

#[derive(clap::Args)]
pub struct FinishArgs {
    /// The run to close [default: from the CI system, else the commit's only open run]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Reuse the base's jobs for these flags if they did not run
    #[arg(long, value_name = "FLAG,...|all")]
    carryforward: Option<String>,
    /// This commit skipped its tests: complete its build and status without any job
    #[arg(long)]
    nothing_to_measure: bool,
    #[command(flatten)]
    commit: CommitArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    pub(crate) outcome: OutcomeArgs,
}

impl FinishArgs {
    pub(crate) fn run(&self) -> Result<Status, Error> {
        let env = Env::current();
        let ci = Ci::detect(&env);
        let facts = FinishFacts {
            run: self.run.as_deref().and_then(Label::parse).or_else(|| ci.run.clone()),
            carryforward: self.carryforward.as_deref().map(Carry::parse).unwrap_or_default(),
            nothing_to_measure: self.nothing_to_measure,
        };
        let (checkout, (git, Tested { facts: commit, warnings, .. })) = if facts.stands_in_for_jobs() {
            let (checkout, tested) = Checkout::inspect(&self.commit, &ci, Origin::MayAsk)?;
            let git = checkout.git.clone();
            (Some(checkout), (git, tested))
        } else {
            (None, checkout::open(&self.commit, &ci, Origin::MayAsk, Ok)?)
        };
        warnings.iter().for_each(console::warn);
        let pull = commit.pull_request.as_ref().map(|pull| pull.number);
        let client = self.server.client(&env, &ci, git.as_ref(), pull)?;
        let mut parcel = Parcel::default();
        let tree = checkout.as_ref().and_then(sources::tree).map(|tree| parcel.add_all(tree.encode()));
        let finish = Finish { commit, finish: facts, tree };
        let receipt = transfer::until_whole(|| {
            checkout.iter().try_for_each(|checkout| parcel.send_missing(&client, checkout))?;
            client.finish(&finish)
        })?;
        self.outcome.report(&client, receipt, &warnings)
    }
}
