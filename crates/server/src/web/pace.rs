//! How slowly a client may send a body or read a reply.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

use crate::app::config::Limits;

/// A client that keeps up this pace never runs out of time.
const SLOWEST_BYTES_PER_SECOND: f64 = 1024.0;

/// Spent by waiting for the client, never by the server's own delays, and earned back by each byte.
pub struct Patience {
    pub left: Duration,
    most: Duration,
}

impl Patience {
    pub fn new(limits: &Limits) -> Self {
        let most = Duration::from_secs(limits.slow_body_seconds.into());
        Self { left: most, most }
    }

    pub fn note(&mut self, waited: Duration, bytes: usize) {
        let earned = Duration::from_secs_f64(bytes as f64 / SLOWEST_BYTES_PER_SECOND);
        self.left = (self.left.saturating_sub(waited) + earned).min(self.most);
    }
}

/// A connection whose writes fail once the client has fallen too far behind in reading.
pub struct PacedStream {
    stream: TcpStream,
    patience: Patience,
    /// Since when a write has been waiting, and the timer that ends the wait.
    blocked: Option<(Instant, Pin<Box<Sleep>>)>,
}

impl PacedStream {
    pub fn new(stream: TcpStream, limits: &Limits) -> Self {
        Self { stream, patience: Patience::new(limits), blocked: None }
    }
}

impl AsyncWrite for PacedStream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, patience, blocked } = self.get_mut();
        if let Poll::Ready(written) = Pin::new(&mut *stream).poll_write_vectored(context, pieces)? {
            patience.note(blocked.take().map_or(Duration::ZERO, |(since, _)| since.elapsed()), written);
            return Poll::Ready(Ok(written));
        }
        let (_, timer) = blocked.get_or_insert_with(|| (Instant::now(), Box::pin(sleep(patience.left))));
        ready!(timer.as_mut().poll(context));
        // Otherwise the kernel would go on holding what is unsent.
        stream.set_zero_linger()?;
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl AsyncRead for PacedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}
