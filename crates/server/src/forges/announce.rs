//! Marking a build's statuses, comment and check run as out of date. `notify` sends them when their turn comes.

use coverline_core::life::BuildState;
use coverline_forge::Forge;
use coverline_store::Locked;
use coverline_store::builds::{Build, FullBuild};
use coverline_store::forges::deliveries::{self, DeliveryKind, Destination};

use crate::app::App;
use crate::app::error::Result;

/// In the transaction that gives the build its `state`, so that no result goes unannounced.
pub async fn announce(app: &App, tx: &mut Locked, full: &FullBuild, state: BuildState) -> Result<()> {
    let Some(forge) = app.forges.get(&full.repo.forge) else { return Ok(()) };
    let mut destinations = destinations(forge.as_ref(), &full.build);
    destinations.retain(|place| state.is_settled() || place.kind == DeliveryKind::Status);
    Ok(deliveries::ask(tx, full.build.id, &destinations, false).await?)
}

/// Where the build may show. An imported one was never judged, so it shows nowhere.
pub fn destinations(forge: &dyn Forge, build: &Build) -> Vec<Destination> {
    if build.imported_from.is_some() {
        return Vec::new();
    }
    let (head, pull) = (build.head().map(ToString::to_string), build.pull_request.map(|number| number.to_string()));
    let annotated = head.clone().filter(|_| pull.is_some() && forge.has_check_runs());
    let subjects = [(DeliveryKind::Status, head), (DeliveryKind::Comment, pull), (DeliveryKind::CheckRun, annotated)];
    subjects.into_iter().filter_map(|(kind, subject)| Some(Destination { kind, subject: subject? })).collect()
}
