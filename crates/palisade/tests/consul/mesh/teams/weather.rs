//! What goes wrong during one team's runs.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use palisade_testkit::relay::Backend;
use palisade_testkit::terraform::{ProcessGroup, Running};
use palisade_testkit::{Relay, Reply, Request, Run};

use super::watch::Watch;

/// The shares of requests that go wrong.
const READ_FAULTS: f64 = 0.04;
const WRITE_FAULTS: f64 = 0.2;

#[derive(Debug, Default)]
pub struct Tally {
    pub runs: AtomicUsize,
    pub faults: AtomicUsize,
    pub outages: AtomicUsize,
    pub sigterms: AtomicUsize,
}

pub struct Weather {
    state: Mutex<State>,
    watch: Arc<Watch>,
    tally: Arc<Tally>,
}

struct State {
    random: Rng,
    /// The run that is under way, if it is to meet faults.
    run: Option<ProcessGroup>,
    /// How many more writes pass before each of these begins.
    until_sigterm: Option<usize>,
    until_outage: Option<usize>,
    is_down: bool,
}

impl Weather {
    pub fn over(relay: &Relay, random: Rng, watch: Arc<Watch>, tally: Arc<Tally>) -> Arc<Self> {
        let state =
            State { random, run: None, until_sigterm: None, until_outage: None, is_down: false };
        let weather = Arc::new(Self { state: state.into(), watch, tally });
        let shared = weather.clone();
        relay.script(move |request, backend| Some(shared.answer(request, backend)));
        weather
    }

    pub fn during(&self, is_faulty: bool, start: impl FnOnce() -> Running) -> Run {
        let mut state = self.state.lock().unwrap();
        let running = start();
        let mut one_run_in = |runs| (state.random.u8(..runs) == 0).then(|| state.random.usize(..5));
        (state.until_sigterm, state.until_outage) = (one_run_in(4), one_run_in(6));
        (state.run, state.is_down) = (is_faulty.then(|| running.group()), false);
        drop(state);
        self.tally.runs.fetch_add(1, Ordering::Relaxed);
        let run = running.wait();
        self.state.lock().unwrap().run = None;
        run
    }

    fn answer(&self, request: &Request, backend: &Backend) -> Reply {
        let is_write = request.method != "GET";
        let pass_on = || {
            let reply = backend.send(request);
            if is_write {
                self.watch.look();
            }
            reply
        };
        let Some((reaches_server, reply)) = self.choose_fault(is_write) else { return pass_on() };
        self.tally.faults.fetch_add(1, Ordering::Relaxed);
        match (reaches_server.then(pass_on), reply) {
            (_, Some(reply)) => reply,
            (Some(answer), None) => answer.cut(),
            (None, None) => Reply::reset(),
        }
    }

    /// Whether the request reaches the server, and the reply; none stands for a cut connection.
    fn choose_fault(&self, is_write: bool) -> Option<(bool, Option<Reply>)> {
        let mut state = self.state.lock().unwrap();
        let run = state.run?;
        let bad_gateway = Reply::text(502, "Bad Gateway");
        if state.is_down {
            return Some((false, Some(bad_gateway)));
        }
        if is_write && is_due(&mut state.until_sigterm) {
            self.tally.sigterms.fetch_add(1, Ordering::Relaxed);
            run.terminate();
        }
        if is_write && is_due(&mut state.until_outage) {
            self.tally.outages.fetch_add(1, Ordering::Relaxed);
            state.is_down = true;
            return Some((state.random.bool(), Some(bad_gateway)));
        }
        if state.random.f64() >= if is_write { WRITE_FAULTS } else { READ_FAULTS } {
            return None;
        }
        let replies = [
            Some(Reply::text(200, "<html>Down for maintenance</html>")),
            Some(Reply::text(404, "no route")),
            Some(Reply::text(500, "rpc error making call: something new")),
            Some(Reply::text(503, "upstream connect error")),
            Some(Reply::empty(504)),
            None,
        ];
        Some((state.random.bool(), state.random.choice(replies).flatten()))
    }
}

fn is_due(countdown: &mut Option<usize>) -> bool {
    let is_due = *countdown == Some(0);
    *countdown = countdown.and_then(|left| left.checked_sub(1));
    is_due
}
