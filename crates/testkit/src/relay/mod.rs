//! A server in front of another one that records, delays, scripts and breaks its traffic.

mod faults;
mod link;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{mem, thread};

use parking_lot::Mutex;

pub use faults::Fault;
use faults::SeededFaults;
pub use link::Link;

use crate::server::{self, Reply, Request, Server, Transport};

type Script = dyn Fn(&Request, &Backend) -> Option<Reply> + Send + Sync;

/// The server behind a relay.
#[derive(Clone)]
pub struct Backend {
    url: String,
}

impl Backend {
    pub fn new(url: &str) -> Self {
        Self { url: url.into() }
    }

    /// Passes a request on. A backend that does not answer shows as a reset.
    pub fn send(&self, request: &Request) -> Reply {
        server::send(&self.url, request).unwrap_or_else(|_| Reply::reset())
    }
}

pub struct Relay {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    latency: Duration,
    scripts: Vec<Arc<Script>>,
    faults: Option<SeededFaults>,
    injected: Vec<Fault>,
}

impl Relay {
    /// Starts a relay to the plain HTTP server at `url`.
    pub fn start(url: &str) -> Self {
        Self::start_on(&Transport::Plain, url)
    }

    /// Also gives a plain server TLS or a Unix socket.
    pub fn start_on(transport: &Transport, url: &str) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let (shared, backend) = (state.clone(), Backend::new(url));
        let server = Server::start_on(transport, move |request| relay(&shared, &backend, &request));
        Self { server, state }
    }

    pub fn url(&self) -> &str {
        self.server.url()
    }

    /// How many connections were accepted so far.
    pub fn connections(&self) -> usize {
        self.server.connections()
    }

    /// The requests since the start or the last [`Relay::take_requests`], in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().requests.clone()
    }

    pub fn take_requests(&self) -> Vec<Request> {
        mem::take(&mut self.state.lock().requests)
    }

    /// Delays every request.
    pub fn set_latency(&self, latency: Duration) {
        self.state.lock().latency = latency;
    }

    /// Lets `script` answer requests; `None` passes one on. The latest script is asked first.
    pub fn script(
        &self,
        script: impl Fn(&Request, &Backend) -> Option<Reply> + Send + Sync + 'static,
    ) {
        self.state.lock().scripts.push(Arc::new(script));
    }

    /// Breaks the next `times` requests that have this method and path prefix.
    pub fn fail_next(&self, times: usize, method: &str, prefix: &str, fault: Fault) {
        let (method, prefix) = (method.to_owned(), prefix.to_owned());
        let matched = AtomicUsize::new(0);
        self.script(move |request, backend| {
            (request.is(&method, &prefix) && matched.fetch_add(1, Ordering::Relaxed) < times)
                .then(|| fault.reply(|| backend.send(request)))
        });
    }

    /// Breaks the share `rate` of all requests, each with one of `faults`.
    pub fn inject(&self, seed: u64, rate: f64, faults: &[Fault]) {
        self.state.lock().faults = Some(SeededFaults::new(seed, rate, faults));
    }

    /// The faults that [`Relay::inject`] has caused.
    pub fn injected(&self) -> Vec<Fault> {
        self.state.lock().injected.clone()
    }

    /// Removes latency, scripts and faults.
    pub fn heal(&self) {
        let mut state = self.state.lock();
        state.latency = Duration::ZERO;
        state.scripts.clear();
        state.faults = None;
    }
}

fn relay(state: &Mutex<State>, backend: &Backend, request: &Request) -> Reply {
    let (latency, scripts, fault) = {
        let mut state = state.lock();
        state.requests.push(request.clone());
        let fault = state.faults.as_mut().and_then(|faults| faults.pick(request));
        state.injected.extend(fault);
        (state.latency, state.scripts.clone(), fault)
    };
    thread::sleep(latency);
    let handle = || {
        let scripted = scripts.iter().rev().find_map(|script| script(request, backend));
        scripted.unwrap_or_else(|| backend.send(request))
    };
    match fault {
        Some(fault) => fault.reply(handle),
        None => handle(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_late_faults_reach_the_server() {
        let handled = Arc::new(AtomicUsize::new(0));
        let counter = handled.clone();
        let server = Server::start(move |_| {
            counter.fetch_add(1, Ordering::Relaxed);
            Reply::text(200, "a whole answer")
        });
        let relay = Relay::start(server.url());
        let put = || server::send(relay.url(), &Request::new("PUT", "/a")).ok().map(|r| r.status);
        let expected =
            [(Some(429), 0), (Some(503), 0), (Some(500), 0), (None, 0), (None, 1), (None, 1)];
        for (fault, expected) in Fault::PASSING.into_iter().zip(expected) {
            relay.fail_next(1, "PUT", "/a", fault);
            assert_eq!((put(), handled.swap(0, Ordering::Relaxed)), expected, "{fault:?}");
        }
        assert_eq!(put(), Some(200));
        assert_eq!(relay.requests().len(), 7);
    }

    #[test]
    fn a_seed_gives_the_same_faults_in_any_order_and_for_any_ids() {
        let picks = |order: Vec<usize>| {
            let mut faults = SeededFaults::new(7, 0.1, &Fault::PASSING);
            let request = |n| Request::new("GET", &format!("/{n}/{}", uuid::Uuid::new_v4()));
            let mut picks: Vec<_> =
                order.into_iter().filter_map(|n| Some((n, faults.pick(&request(n))?))).collect();
            picks.sort_by_key(|(n, _)| *n);
            picks
        };
        let forward = picks((0..1000).collect());
        assert_eq!(forward, picks((0..1000).rev().collect()));
        assert!((60..140).contains(&forward.len()), "{}", forward.len());
    }
}
