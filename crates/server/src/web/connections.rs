//! Accepting connections. `axum::serve` would do, except that it waits for a slow client for ever.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::Request;
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::TaskTracker;

use super::pace::PacedStream;
use super::visit;
use crate::app::App;

/// Once the server is stopping it takes no new connection, and ends when the requests in flight have.
pub async fn serve(app: App, mut listener: TcpListener, routes: Router) {
    let connections = TaskTracker::new();
    while let Some((stream, peer)) = app.stopping.run_until_cancelled(Listener::accept(&mut listener)).await {
        connections.spawn(converse(app.clone(), stream, peer.ip(), routes.clone()));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn converse(app: App, stream: TcpStream, peer: IpAddr, routes: Router) {
    stream.set_nodelay(true).ok();
    let service = service_fn(|request: Request<Incoming>| {
        let (app, routes) = (app.clone(), routes.clone());
        async move { Ok::<_, Infallible>(visit::answer(&app, peer, request.map(Body::new), routes).await) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(Duration::from_secs(app.config.limits.slow_head_seconds.get().into()));
    let mut connection =
        pin!(http.serve_connection(TokioIo::new(PacedStream::new(stream, &app.config.limits)), service));
    let outcome = match app.stopping.run_until_cancelled(connection.as_mut()).await {
        Some(outcome) => outcome,
        None => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%error, %peer, "a connection ended badly");
    }
}
