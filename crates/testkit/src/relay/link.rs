//! A relay that only delays and counts. It parses nothing, so it leaves the CPU to a benchmark.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

/// Listens until the process ends.
pub struct Link {
    url: String,
    counts: Arc<Counts>,
}

#[derive(Default)]
struct Counts {
    requests: AtomicUsize,
    connections: AtomicUsize,
}

impl Link {
    /// Delays each request to the plain HTTP server at `url`.
    pub fn start(url: &str, latency: Duration) -> Self {
        let server = url.trim_start_matches("http://").to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let link = Self { url, counts: Arc::default() };
        let counts = link.counts.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                counts.connections.fetch_add(1, SeqCst);
                let (server, counts) = (server.clone(), counts.clone());
                thread::spawn(move || {
                    join(&client, &TcpStream::connect(server)?, latency, &counts)
                });
            }
        });
        link
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// How many there were since this was last called.
    pub fn take_requests(&self) -> usize {
        self.counts.requests.swap(0, SeqCst)
    }

    /// How many there were since this was last called.
    pub fn take_connections(&self) -> usize {
        self.counts.connections.swap(0, SeqCst)
    }
}

/// In HTTP/1.1 the two sides take turns, so the first bytes after an answer begin a request.
fn join(
    client: &TcpStream,
    server: &TcpStream,
    latency: Duration,
    counts: &Counts,
) -> io::Result<()> {
    let answered = AtomicBool::new(true);
    thread::scope(|scope| {
        scope.spawn(|| pass(server, client, || answered.store(true, SeqCst)));
        pass(client, server, || {
            if answered.swap(false, SeqCst) {
                counts.requests.fetch_add(1, SeqCst);
                thread::sleep(latency);
            }
        })
    })
}

fn pass(mut from: &TcpStream, mut to: &TcpStream, before_each_write: impl Fn()) -> io::Result<()> {
    to.set_nodelay(true)?;
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        before_each_write();
        to.write_all(&buffer[..length])?;
    }
    to.shutdown(Shutdown::Both)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::{Reply, Request, Server, send};

    #[test]
    fn a_request_counts_once_whatever_its_size() {
        let server = Server::start(|request| Reply::bytes(200, request.body));
        let link = Link::start(server.url(), Duration::from_millis(5));
        for size in [0, 10, 1 << 20] {
            let request = Request::new("PUT", "/").with_body(vec![7; size]);
            assert_eq!(send(link.url(), &request).unwrap().body, request.body);
        }
        assert_eq!([link.take_requests(), link.take_requests()], [3, 0]);
    }
}
