//! The embedded style sheet, script and icon. An address carries its content's hash, so browsers keep it for good.

use std::sync::LazyLock;

use axum::http::Uri;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use coverline_core::blob::Address;
use coverline_html::assets as shared;

use crate::app::error::{Error, Result};
use crate::web::input::Path;

/// Joins files of `web/static`.
macro_rules! embed {
    ($($file:literal),+ $(,)?) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/web/static/", $file))),+)
    };
}

/// The design system comes first, so that the others can override it.
static STYLE: LazyLock<String> = LazyLock::new(|| [shared::STYLE, embed!("build.css", "repo.css")].concat());

struct Asset {
    name: &'static str,
    media_type: &'static str,
    content: &'static str,
    href: String,
}

static ASSETS: LazyLock<[Asset; 4]> = LazyLock::new(|| {
    [
        ("app.css", "text/css; charset=utf-8", STYLE.as_str()),
        ("app.js", "text/javascript; charset=utf-8", embed!("app.js")),
        ("source.js", "text/javascript; charset=utf-8", shared::SOURCE_SCRIPT),
        ("icon.svg", "image/svg+xml", shared::ICON),
    ]
    .map(|(name, media_type, content)| {
        let href = format!("/-/static/{name}?v={:.16}", Address::of(content.as_bytes()).to_string());
        Asset { name, media_type, content, href }
    })
});

fn named(name: &str) -> Option<&'static Asset> {
    ASSETS.iter().find(|asset| asset.name == name)
}

pub fn href(name: &str) -> &'static str {
    named(name).map_or("", |asset| &asset.href)
}

pub async fn serve(Path(name): Path<String>, address: Uri) -> Result<impl IntoResponse> {
    let asset = named(&name).ok_or(Error::NotFound("file"))?;
    // During an upgrade, a page from one version may ask a server of the other.
    let is_current = address.path_and_query().is_some_and(|asked| *asked == *asset.href);
    let caching = if is_current { "public, max-age=31536000, immutable" } else { "no-cache" };
    Ok(([(CONTENT_TYPE, asset.media_type), (CACHE_CONTROL, caching)], asset.content))
}
