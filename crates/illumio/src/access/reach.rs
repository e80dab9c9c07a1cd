//! Whether one host can reach another, or which can, and why.

use std::collections::BTreeSet;
use std::net::IpAddr;

use anyhow::{Result, bail, ensure};
use palisade_access::reach::{Answer, Denials, Entry};
use palisade_access::{Outcome, Policy, Reason, Verdict, glob_matches};
use palisade_model::closest;
use serde_json::json;

use super::classes::{self, Grain};
use super::hosts::{Host, Identity, Party};
use super::machine::{Machine, Mode};
use super::statements::Effect;
use super::trace::{Decision, Match};
use super::{Estate, Flow, PolicyVersion, Rulebook};

pub struct Question {
    /// A workload, an address or a domain name; or labels or a glob, which stand for many.
    pub source: String,
    pub destination: String,
    pub flow: Flow,
    pub version: PolicyVersion,
    pub denials: Denials,
}

enum End {
    One(Host),
    /// For each label key, the labels (such as `app=shop`) of which a workload must have one.
    Labels(Vec<BTreeSet<String>>),
    Glob(String),
}

impl Question {
    pub fn ask(&self, estate: &Estate) -> Result<Answer> {
        let (mut asked, mut ends) = (Vec::new(), Vec::new());
        for text in [&self.source, &self.destination] {
            ends.push(match End::parse(text, estate)? {
                End::One(host) => {
                    asked.push(host);
                    None
                }
                many => Some(many),
            });
        }
        let asked_count = asked.len();
        let [rules] = Rulebook::of_versions([estate], asked);
        // The hosts that the question names come last, in the order in which they were parsed.
        let known = rules.hosts.all.len() - asked_count;
        let mut next_asked = known..;
        let [sources, destinations] = [0, 1].map(|end| -> Vec<_> {
            match &ends[end] {
                Some(many) => {
                    (0..known).filter(|it| many.includes(&rules.hosts.all[*it], estate)).collect()
                }
                None => next_asked.next().into_iter().collect(),
            }
        });
        let mut answer = match asked_count {
            2 => self.judge(&rules, &rules.hosts.party(known), &rules.hosts.party(known + 1)),
            _ => self.list(&rules, [&sources, &destinations])?,
        };
        answer.notes.extend(estate.caveats());
        Ok(answer)
    }

    fn list(&self, rules: &Rulebook, among: [&[usize]; 2]) -> Result<Answer> {
        for (text, hosts) in [&self.source, &self.destination].into_iter().zip(among) {
            ensure!(!hosts.is_empty(), "no workload matches {text:?}");
        }
        let (asked, mut entries) = (self.flow.requests(), Vec::new());
        for path in classes::paths(&[rules], among, Grain::ByRole)? {
            let (source, destination) = &path.pair;
            let allowed = rules.allowed(source, destination);
            let reason = Reason {
                text: rules.trace(source, destination, &asked).describe(),
                objects: Vec::new(),
            };
            let verdict = Verdict { outcome: Outcome::of(&allowed, &asked), allowed, reason };
            entries.push(Entry::between(&path.source, &path.destination, verdict));
        }
        let mut answer = Answer::listing(&self.source, &self.destination, entries, self.denials);
        answer.subject +=
            &format!(" on {}, by the {} policy", self.flow.describe(), self.version.word());
        (answer.word, answer.json["outcome"]) = (word(answer.outcome), key(answer.outcome).into());
        Ok(answer)
    }

    fn judge(&self, rules: &Rulebook, source: &Party, destination: &Party) -> Answer {
        let asked = self.flow.requests();
        let outcome = Outcome::of(&rules.allowed(source, destination), &asked);
        let trace = rules.trace(source, destination, &asked);
        let mut lines = vec![String::new()];
        for end in [&trace.source, &trace.destination] {
            lines.push(format!("  {:?} {}", end.name, describe_decision(end, &trace.matches)));
        }
        let heading = if trace.matches.is_empty() {
            "No rule describes this flow."
        } else {
            "Rules that describe this flow, strongest first:"
        };
        lines.extend([String::new(), heading.into()]);
        for rule in &trace.matches {
            let description = if rule.description.is_empty() {
                String::new()
            } else {
                format!(" {:?}", rule.description)
            };
            let condition =
                rule.condition.as_ref().map(|it| format!(", only if {it}")).unwrap_or_default();
            lines.extend([
                format!("  {}{description}{condition}", title(rule)),
                format!("    {}", rule.href),
            ]);
        }
        if !trace.assumptions.is_empty() {
            lines.push(String::new());
        }
        lines.extend(trace.assumptions.iter().map(|it| format!("This assumes that {it}.")));
        let mut json = json!(trace);
        json["outcome"] = key(outcome).into();
        let (flow, version) = (self.flow.describe(), self.version.word());
        let subject = format!(
            "{:?} to {:?} on {flow}, by the {version} policy.",
            trace.source.name, trace.destination.name
        );
        Answer { outcome, word: word(outcome), subject, lines, json, notes: Vec::new() }
    }
}

impl End {
    fn parse(text: &str, estate: &Estate) -> Result<Self> {
        let address = text.parse::<IpAddr>().ok();
        let is_meant = |it: &&Machine| match address {
            Some(address) => it.addresses().any(|it| it == address),
            None => it.names().any(|name| name == text),
        };
        let found: Vec<_> = estate.workloads.values().map(AsRef::as_ref).filter(is_meant).collect();
        let domain = text.to_lowercase();
        let is_domain = || {
            estate
                .ip_lists()
                .flat_map(|it| &it.fqdns)
                .any(|it| glob_matches(&it.fqdn.to_lowercase(), &domain))
        };
        Ok(match (found.as_slice(), address) {
            ([machine], _) => {
                let addresses =
                    address.map_or_else(|| machine.addresses().collect(), |it| vec![it]);
                Self::One(Host::new(
                    machine.title(),
                    Identity::Workload(machine.href.clone()),
                    addresses,
                ))
            }
            ([], Some(address)) => Self::One(Host::new(text, Identity::Address, vec![address])),
            ([], None) if text.contains('=') => Self::labels(text, estate)?,
            ([], None) if text.contains('*') => Self::Glob(text.to_owned()),
            ([], None) if is_domain() => {
                Self::One(Host::new(&domain, Identity::Domain, Vec::new()))
            }
            ([], None) => {
                let known = estate.workloads.values().flat_map(|it| it.names());
                bail!(
                    "{text:?} is neither an IP address nor the name, hostname or href of a workload{}",
                    did_you_mean(text, known)
                )
            }
            (several, _) => {
                let hrefs: Vec<_> = several.iter().map(|it| it.href.as_str()).collect();
                bail!(
                    "{text:?} is more than one workload; give one of these hrefs: {}",
                    hrefs.join(", ")
                )
            }
        })
    }

    /// Reads `key=value` labels that are separated by commas or spaces.
    fn labels(text: &str, estate: &Estate) -> Result<Self> {
        let known: BTreeSet<_> =
            estate.all().filter_map(|(href, _)| estate.label_text(href)).collect();
        let mut keys = std::collections::BTreeMap::<_, BTreeSet<_>>::new();
        for part in text.split(',').map(str::trim).filter(|it| !it.is_empty()) {
            // A label's value may hold a space.
            let labels =
                if known.contains(part) { vec![part] } else { part.split_whitespace().collect() };
            for label in labels {
                ensure!(
                    known.contains(label),
                    "there is no label {label:?}{}",
                    did_you_mean(label, known.iter().map(String::as_str))
                );
                keys.entry(label.split('=').next()).or_default().insert(label.to_owned());
            }
        }
        Ok(Self::Labels(keys.into_values().collect()))
    }

    fn includes(&self, host: &Host, estate: &Estate) -> bool {
        match self {
            Self::One(_) => false,
            Self::Labels(keys) => {
                !host.is_outside() && keys.iter().all(|it| !it.is_disjoint(&host.tags))
            }
            Self::Glob(glob) => match host.machine(estate) {
                Some(machine) => {
                    [&machine.name, &machine.hostname].iter().any(|it| glob_matches(glob, it))
                }
                None => {
                    glob == "*"
                        || (host.identity == Identity::Domain && glob_matches(glob, &host.name))
                }
            },
        }
    }
}

fn did_you_mean<'a>(text: &str, known: impl Iterator<Item = &'a str>) -> String {
    closest(text, known).map(|guess| format!("; did you mean {guess:?}?")).unwrap_or_default()
}

fn word(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Allowed => "Allowed",
        Outcome::Partial | Outcome::Unknown => "It depends",
        Outcome::Denied => "Blocked",
    }
}

fn key(outcome: Outcome) -> &'static str {
    if outcome == Outcome::Denied { "blocked" } else { outcome.key() }
}

fn describe_decision(end: &Decision, matches: &[Match]) -> String {
    let Some(mode) = end.mode else { return "has no VEN at work, and enforces nothing.".into() };
    let verb = if end.blocks { "blocks" } else { "passes" };
    let action = match (matches.iter().find(|rule| Some(&rule.href) == end.rule.as_ref()), mode) {
        (Some(rule), _) => format!("{verb} it by the {}", title(rule)),
        (None, Mode::Full) => "blocks it, since none of its rules allows it".into(),
        (None, Mode::Selective) => "passes it, since none of its rules blocks it".into(),
        (None, Mode::Idle | Mode::VisibilityOnly) => "blocks nothing".into(),
    };
    format!("({}) {action}.", mode.word())
}

fn title(rule: &Match) -> String {
    let kind = match rule.effect {
        Effect::OverrideDeny => "override deny rule in",
        Effect::Allow => "allow rule in",
        Effect::Deny => "deny rule in",
        Effect::Boundary => "enforcement boundary",
    };
    format!("{kind} {:?}", rule.name)
}
