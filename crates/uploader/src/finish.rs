//! `coverline finish`

use coverline_core::upload::{Carry, FinishFacts};
use coverline_core::wire::Finish;
use coverline_core::{Label, Report};

use crate::checkout::Checkout;
use crate::ci::{Ci, Env};
use crate::client::ServerArgs;
use crate::commit::{CommitArgs, Origin, Tested};
use crate::error::{Error, Status};
use crate::outcome::OutcomeArgs;
use crate::transfer::Parcel;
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
        let (checkout, Tested { facts: commit, warnings, .. }) = Checkout::inspect(&self.commit, &ci, Origin::MayAsk)?;
        warnings.iter().for_each(console::warn);
        let pull = commit.pull_request.as_ref().map(|pull| pull.number);
        let client = self.server.client(&env, &ci, checkout.git.as_ref(), pull)?;
        let facts = FinishFacts {
            run: self.run.as_deref().and_then(Label::parse).or(ci.run),
            carryforward: self.carryforward.as_deref().map(Carry::parse).unwrap_or_default(),
            nothing_to_measure: self.nothing_to_measure,
        };
        let mut parcel = Parcel::default();
        let mut tree = None;
        if facts.nothing_to_measure || facts.carryforward != Carry::Nothing {
            let files = sources::identify(&checkout, &mut Report::default(), &[], |_, sources| sources.tree)?;
            tree = files.map(|files| files.encode().into_iter().map(|chunk| parcel.add(chunk)).collect());
        }
        let finish = Finish { commit, finish: facts, tree };
        let receipt = parcel.deliver(&client, &checkout, || client.finish(&finish))?;
        self.outcome.report(&client, receipt, &warnings)
    }
}
