//! The build that a reader who came from Compare has put in place of the base. A file's pages all keep it.

use coverline_store::builds::Build;
use serde::Deserialize;

use crate::app::App;
use crate::app::error::Result;
use crate::app::links::Link;
use crate::views::changes::Pair;
use crate::views::measured_file::MeasuredFile;
use crate::views::part::BuildPart;
use crate::web::access::VisibleBuild;

#[derive(Deserialize)]
pub struct BaseQuery {
    /// Named as Compare names it.
    base: Option<String>,
}

impl BaseQuery {
    /// Only whole builds are compared.
    pub async fn pair(&self, app: &App, build: &VisibleBuild, part: &BuildPart) -> Result<Option<Pair>> {
        let Some(name) = self.base.as_ref().filter(|_| part.is_whole()) else { return Ok(None) };
        Pair::with_base(app, &build.item, name).await.map(Some)
    }

    /// The file with its marks, and the chosen base if they are against that.
    pub async fn file(
        &self,
        app: &App,
        build: &VisibleBuild,
        part: &BuildPart,
        path: &str,
    ) -> Result<(MeasuredFile, Option<Build>)> {
        let Some(pair) = self.pair(app, build, part).await? else {
            let content = app.content(build.item.repo.id);
            return Ok((content.counted_file(&build.item, path, &part.counted()?).await?, None));
        };
        let file = pair.changes(app, &build.viewer).await?.file(path).await?;
        Ok((file, Some(pair.base.build)))
    }
}

pub fn keep(base: Option<&Build>, link: Link) -> Link {
    link.with_some("base", base.map(|base| format!("builds/{}", base.id)))
}
