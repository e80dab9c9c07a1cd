//! Several teams' states at once, through faults and SIGTERM, while every deny is watched.
//!
//! `PALISADE_TEST_SEEDS` says which seeds to run: a count, or a range such as `50..100`.

mod estate;
mod watch;
mod weather;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use palisade_testkit::{Consul, Project, Relay, Run};
use serde_json::{Value, json};

use estate::{Estate, HandOver};
use watch::Watch;
use weather::{Tally, Weather};

const TEAMS: usize = 3;
/// A seed spends much of its time waiting to retry.
const SEEDS_AT_ONCE: usize = 2;
/// After these, a rerun meets no more faults.
const FAULTY_RUNS: usize = 2;

#[test]
fn several_teams_lose_nothing_through_faults() {
    let (consul, seeds, tally) = (Consul::modern(), seeds(), Arc::new(Tally::default()));
    let next = AtomicU64::new(seeds.start);
    thread::scope(|scope| {
        for _ in 0..SEEDS_AT_ONCE {
            scope.spawn(|| {
                while let seed = next.fetch_add(1, Ordering::Relaxed)
                    && seeds.contains(&seed)
                {
                    run_seed(&consul, seed, &tally);
                    eprintln!("seed {seed} held; so far {tally:?}");
                }
            });
        }
    });
    assert!(tally.faults.load(Ordering::Relaxed) > 0);
}

fn seeds() -> Range<u64> {
    let text = env::var("PALISADE_TEST_SEEDS").unwrap_or("2".into());
    let (start, end) = text.split_once("..").unwrap_or(("0", &text));
    start.parse().unwrap()..end.parse().unwrap()
}

fn run_seed(consul: &Consul, seed: u64, tally: &Arc<Tally>) {
    let (watch, is_over) = (Arc::new(Watch::new(consul.url())), AtomicBool::new(false));
    let mut teams: Vec<_> =
        (0..TEAMS).map(|team| Team::new(consul, seed, team, &watch, tally)).collect();
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                watch.look();
                thread::sleep(Duration::from_millis(200));
            }
        });
        let lives: Vec<_> = teams.iter_mut().map(|team| scope.spawn(|| team.live())).collect();
        let failures = lives.into_iter().filter_map(|life| life.join().err()).count();
        is_over.store(true, Ordering::Relaxed);
        assert_eq!(failures, 0, "seed {seed}");
    });
    assert_eq!(watch.gaps(), [""; 0], "seed {seed}");

    // Every caller has left. The first team still has the shared entry's `Meta`.
    let entries = || {
        let mut all = consul.get("/v1/config/service-intentions").as_array().unwrap().clone();
        all.retain(|entry| entry["Name"].as_str().unwrap().starts_with(&format!("s{seed}-")));
        // An older Consul takes two steps to delete an entry, and a run may stop between them.
        let is_leftover = |entry: &Value| {
            let sources = entry["Sources"].as_array().unwrap();
            entry["Hash"].is_null()
                && entry["Meta"].is_null()
                && sources.iter().all(|it| it["Name"] == "palisade.placeholder.invalid")
        };
        all.retain(|entry| !is_leftover(entry));
        all.iter().map(|entry| entry["Meta"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(entries(), [json!({"owner": "first"})], "seed {seed}");
    teams[0].converge("", &[]);
    assert_eq!(entries().len(), 0, "seed {seed}");
}

struct Team {
    project: Project,
    _relay: Relay,
    weather: Arc<Weather>,
    watch: Arc<Watch>,
    estate: Estate,
    random: Rng,
}

impl Team {
    fn new(
        consul: &Consul,
        seed: u64,
        team: usize,
        watch: &Arc<Watch>,
        tally: &Arc<Tally>,
    ) -> Self {
        let mut random = Rng::with_seed(seed * 100 + team as u64);
        let (project, relay) = consul.relayed_project();
        Self {
            project: project.env("PALISADE_RETRY_TIMEOUT", "1s").env("TF_DISABLE_PLUGIN_TLS", "1"),
            weather: Weather::over(&relay, random.fork(), watch.clone(), tally.clone()),
            _relay: relay,
            watch: watch.clone(),
            estate: Estate::new(seed, team, &mut random),
            random,
        }
    }

    fn live(&mut self) {
        self.apply("", &[]);
        self.estate.change(&mut self.random);
        self.apply("", &[]);
        let HandOver { blocks, replace } = self.estate.hand_over(&mut self.random);
        if !blocks.is_empty() && self.random.u8(..3) == 0 {
            self.project.config(&self.estate.hcl());
            self.run(&[], false).expect_failure().assert_says("import {");
        }
        self.apply(&blocks, &replace);
        self.estate.leave();
        self.apply("", &[]);
    }

    fn apply(&mut self, blocks: &str, options: &[String]) {
        let (grants, prefix) = (self.estate.grants(), self.estate.source_prefix());
        self.watch.expect(&prefix, &grants);
        self.converge(&(self.estate.hcl() + blocks), options);
        assert_eq!(self.watch.grants_of(&prefix), grants, "{}", self.estate.hcl());
    }

    /// Reruns as a person would: the same configuration, and nothing else.
    fn converge(&mut self, hcl: &str, mut options: &[String]) {
        self.project.config(hcl);
        let mut history = String::new();
        for run in 0..=FAULTY_RUNS {
            let outcome = self.run(options, run < FAULTY_RUNS);
            outcome.assert_never_says("panicked");
            if outcome.succeeded() {
                return;
            }
            history += &format!("{outcome}\n");
            options = &[];
        }
        panic!("{}: a rerun without faults failed:\n{history}", self.estate.source_prefix());
    }

    fn run(&self, options: &[String], is_faulty: bool) -> Run {
        let mut arguments = vec!["apply", "-auto-approve"];
        arguments.extend(options.iter().map(String::as_str));
        self.weather.during(is_faulty, || self.project.spawn(&arguments))
    }
}
