//! Ports for programs that must be told where to listen.

use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::{AtomicU32, Ordering};

/// These lie below the ports that the system gives out by itself, on Linux and on macOS.
const FIRST_PORT: u32 = 20_000;
const PORTS: u32 = 10_000;

/// A free address on loopback. Unlike one from port 0, it is not given to another test while the program starts.
pub fn spare_address() -> SocketAddr {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    // So that test processes which run side by side try different ones.
    let start = std::process::id() % PORTS * 16;
    let free = (0..PORTS).find_map(|_| {
        let port = FIRST_PORT + (start + TRIED.fetch_add(1, Ordering::Relaxed)) % PORTS;
        TcpListener::bind(format!("127.0.0.1:{port}")).ok()
    });
    free.expect("no port is free").local_addr().unwrap()
}
