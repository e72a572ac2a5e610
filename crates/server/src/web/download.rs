//! The server's own executable, for CI on the same platform.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, anyhow};
use aws_lc_rs::digest;
use axum::Router;
use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;
use futures_util::{Stream, TryStreamExt, stream};
use tokio::sync::OnceCell;

use crate::app::App;
use crate::app::error::Result;

pub const EXECUTABLE_ROUTE: &str = "/-/download/coverline";
/// A stalled reader holds a few such pieces.
const PIECE_BYTES: usize = 64 << 10;

/// It stays open, so that the bytes still match the digest after an upgrade has replaced the file.
static EXECUTABLE: LazyLock<io::Result<Arc<File>>> =
    LazyLock::new(|| std::env::current_exe().and_then(File::open).map(Arc::new));
static DIGEST: OnceCell<String> = OnceCell::const_new();

pub fn router() -> Router<App> {
    LazyLock::force(&EXECUTABLE);
    Router::new().route(EXECUTABLE_ROUTE, get(download)).route("/-/download/coverline.sha256", get(checksum))
}

fn executable() -> anyhow::Result<Arc<File>> {
    EXECUTABLE.as_ref().map(Arc::clone).map_err(|error| anyhow!("the server cannot open its own executable: {error}"))
}

async fn download() -> Result<impl IntoResponse> {
    let file = executable()?;
    let length = file.metadata().context("reading the executable's size")?.len();
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".to_owned()),
        (CONTENT_DISPOSITION, "attachment; filename=\"coverline\"".to_owned()),
        (CONTENT_LENGTH, length.to_string()),
    ];
    Ok((headers, Body::from_stream(pieces(file))))
}

/// In the form that `sha256sum --check` reads.
async fn checksum() -> Result<String> {
    let line = DIGEST.get_or_try_init(|| async {
        let add = |mut sum: digest::Context, piece: Vec<u8>| {
            sum.update(&piece);
            std::future::ready(Ok(sum))
        };
        let sum = pieces(executable()?).try_fold(digest::Context::new(&digest::SHA256), add).await?;
        anyhow::Ok(format!("{}  coverline\n", hex::encode(sum.finish())))
    });
    Ok(line.await?.clone())
}

fn pieces(file: Arc<File>) -> impl Stream<Item = io::Result<Vec<u8>>> {
    stream::try_unfold(0, move |offset: u64| {
        let file = file.clone();
        let read = move || {
            let mut piece = vec![0; PIECE_BYTES];
            let length = file.read_at(&mut piece, offset)?;
            piece.truncate(length);
            io::Result::Ok((length > 0).then_some((piece, offset + length as u64)))
        };
        async move { tokio::task::spawn_blocking(read).await.map_err(io::Error::other).and_then(|piece| piece) }
    })
}
