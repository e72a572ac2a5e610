//! The shop's owner, and its other repositories, each of which is one of the shop's folders.

use coverline_store::{demo, owners};
use serde_json::{Map, json};

use super::{FIRST_RUN, FORGE, backdate, find_or_create, history, upload};
use crate::accounts::Sender;
use crate::app::App;
use crate::manage::{self, OwnerChanges};

const OWNER: &str = "example";
const REPOS: [(&str, &str); 2] = [("example/catalogue", "src/catalog/"), ("example/payments", "src/payments/")];
/// The shop has chosen the same, so its verdicts stay as they are.
const LOCKED_GATE: &str = "max_lost";

pub async fn load(app: &App) -> anyhow::Result<()> {
    let owner = match owners::by_name(app.store.pool(), FORGE, OWNER).await? {
        Some(owner) => owner,
        None => manage::add_owner(app, FORGE, OWNER, "the demo").await?.0,
    };
    let settings = Map::from_iter([(LOCKED_GATE.to_owned(), json!(0)), ("min_total".to_owned(), json!(70))]);
    let changes = OwnerChanges { settings, locked: Some([LOCKED_GATE.to_owned()].into()) };
    manage::change_owner(app, &owner, changes, "the demo").await?;
    for (path, folder) in REPOS {
        let repo = find_or_create(app, path).await?;
        if demo::is_backdated(app.store.pool(), repo.id).await? {
            continue;
        }
        let (sender, mut dates) = (Sender::trusted(repo.clone()), Vec::new());
        for (run, commit) in (FIRST_RUN..).zip(history::commits_of_copy(path)) {
            dates.push((upload(app, &sender, &commit, run, folder).await?, repo.created_at - commit.age));
        }
        backdate(app, &repo, dates).await?;
    }
    Ok(())
}
