//! The least rules that keep the seen flows working in full enforcement.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use palisade_access::guardrails::Guardrail;
use palisade_access::traffic::{
    Access, Advice, Declared, Evidence, Located, Need, Observed, Traffic, may_hold_any,
};
use palisade_access::{Policy, Requests};

use super::flow_of;
use crate::access::estate::Item;
use crate::access::hosts::{Identity, Party};
use crate::access::statements::Effect;
use crate::access::{Census, Estate, Member, Network, Rulebook};

const APPLICATION: &str = "app";

#[derive(Debug)]
pub struct SuggestedRule {
    /// The value of the provider's `app` label, or for an outside provider the consumer's.
    pub application: Option<String>,
    pub consumers: Actors,
    pub providers: Actors,
    pub services: BTreeSet<Ingress>,
}

/// One side of a rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actors {
    /// The workloads that have all of these labels. Each is its `key=value` and its href.
    Labels(BTreeMap<String, String>),
    Workload {
        name: String,
        href: String,
    },
    Addresses(BTreeSet<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ingress {
    Port { protocol: u8, port: u16 },
    Protocol { protocol: u8, icmp_type: Option<u8> },
}

struct RuleWriter<'a> {
    estate: &'a Estate,
    rules: &'a Rulebook,
    census: &'a Census<'a>,
    guardrails: &'a [Guardrail<Member>],
    /// For each pair of sides tried so far, the requests that a rule between them must not allow.
    off_limits: BTreeMap<[Actors; 2], Requests>,
}

impl Estate {
    pub fn suggest(
        &self,
        evidence: &Evidence,
        guardrails: &[Guardrail<Member>],
        declared: Declared,
        advice: &mut Advice,
    ) -> Vec<SuggestedRule> {
        let [rules] = Rulebook::of_versions([self], Vec::new());
        let (traffic, census) = (Traffic::of(&rules, evidence), Census::new(self, &rules));
        advice.weigh(&rules, &traffic, (0..rules.roles.len()).map(|it| rules.hosts.party(it)));
        advice.notes.extend(self.caveats());
        let access = |at: &Located<Party>| Access {
            today: rules.allowed(&at.source, &at.destination),
            under_default_deny: rules.allowed_in_full(&at.source, &at.destination),
        };
        let kept = advice.sort_out(&traffic, access, guardrails, &census, declared);

        let mut writer = RuleWriter {
            estate: self,
            rules: &rules,
            census: &census,
            guardrails,
            off_limits: BTreeMap::new(),
        };
        // An outside end is `None` in the key, so that all its addresses end up in one IP list.
        let mut by_service = BTreeMap::<_, BTreeSet<String>>::new();
        for call in kept.iter().filter(|it| it.need == Need::Grant).map(|it| it.call) {
            match writer.rule_for(call) {
                Ok((sides, service)) => {
                    let reason =
                        format!("allow {} to {}", sides[0].describe(), sides[1].describe());
                    advice.granted.push(traffic.report(call, reason));
                    let mut addresses = BTreeSet::new();
                    let sides = sides.map(|side| match side {
                        Actors::Addresses(own) => {
                            addresses.extend(own);
                            None
                        }
                        inside => Some(inside),
                    });
                    let key = (writer.application(&call.at), sides, service);
                    by_service.entry(key).or_default().extend(addresses);
                }
                Err(reason) => advice.set_aside.push(traffic.report(call, reason)),
            }
        }
        let mut by_sides = BTreeMap::<_, BTreeSet<_>>::new();
        for ((application, sides, service), addresses) in by_service {
            let sides = sides.map(|it| it.unwrap_or_else(|| Actors::Addresses(addresses.clone())));
            by_sides.entry((application, sides)).or_default().insert(service);
        }
        let rule = |((application, [consumers, providers]), services): ((_, [Actors; 2]), _)| {
            SuggestedRule { application, consumers, providers, services }
        };
        by_sides.into_iter().map(rule).collect()
    }

    /// The names of its rule sets, IP lists and services, which new ones should not reuse.
    pub fn names_in_use(&self) -> BTreeSet<String> {
        let name = |(_, item): (_, &Item)| match item {
            Item::RuleSet(it) => Some(it.name.clone()),
            Item::IpList(it) => Some(it.name.clone()),
            Item::Service(it) => Some(it.name.clone()),
            _ => None,
        };
        self.all().filter_map(name).collect()
    }
}

impl RuleWriter<'_> {
    /// The sides and the service of a rule that allows this call. The sides are labels, unless that
    /// would also allow a call between other hosts that a deny rule or a guardrail forbids.
    fn rule_for(&mut self, call: &Observed<Party>) -> Result<([Actors; 2], Ingress), &'static str> {
        let (Located { source, destination, names, requests }, flow) =
            (&call.at, flow_of(&call.seen.call)?);
        if flow.network == Network::NonCorporate {
            return Err("it is off the corporate network; write its rule by hand");
        }
        if may_hold_any(&requests.and(&self.denied(source, destination))) {
            return Err("a deny rule or an enforcement boundary covers it");
        }
        let service = match flow.port {
            Some(port) if flow.has_ports() => Ingress::Port { protocol: flow.protocol, port },
            _ => Ingress::Protocol { protocol: flow.protocol, icmp_type: flow.icmp_type },
        };
        let ends = [(source, &names[0]), (destination, &names[1])];
        let wide = ends
            .map(|(party, name)| self.by_labels(party).unwrap_or_else(|| self.alone(party, name)));
        if !self.off_limits.contains_key(&wide) {
            let barred =
                self.barred([self.members(&wide[0], source), self.members(&wide[1], destination)]);
            self.off_limits.insert(wide.clone(), barred);
        }
        if self.off_limits.get(&wide).is_some_and(|it| may_hold_any(&requests.and(it))) {
            return Ok((ends.map(|(party, name)| self.alone(party, name)), service));
        }
        Ok((wide, service))
    }

    fn denied(&self, source: &Party, destination: &Party) -> Requests {
        let clauses = self.rules.between(source, destination).into_iter();
        let denies = clauses.filter(|it| self.rules.rules[it.rule].effect != Effect::Allow);
        Requests::union_of(denies.map(|it| it.requests.clone()))
    }

    /// The requests that a deny rule or a guardrail forbids between any of the callers and callees.
    fn barred(&self, [callers, callees]: [Vec<Party>; 2]) -> Requests {
        let one_of_each_class = |parties: &[Party]| -> Vec<Party> {
            let groups = |it: &Party| {
                let roles = &self.rules.roles[it.place];
                ((&roles.consumer_in, &roles.provider_in), it.clone())
            };
            parties.iter().map(groups).collect::<BTreeMap<_, _>>().into_values().collect()
        };
        let (mut sets, sample_callees) = (Vec::new(), one_of_each_class(&callees));
        for caller in one_of_each_class(&callers) {
            sets.extend(sample_callees.iter().map(|callee| self.denied(&caller, callee)));
        }
        for guardrail in self.guardrails {
            let mut forbidden = HashSet::new();
            for caller in &callers {
                for callee in callees.iter().filter(|it| it.place != caller.place) {
                    forbidden.insert(guardrail.forbids(self.census, caller, callee));
                }
            }
            sets.extend(forbidden);
        }
        Requests::union_of(sets)
    }

    /// A side that selects the workload by all its labels. `None` if it has no `app` label, since
    /// the other labels alone would select too many workloads.
    fn by_labels(&self, party: &Party) -> Option<Actors> {
        self.application_of(party)?;
        let labels = &self.rules.hosts.all[party.place].machine(self.estate)?.labels;
        let labels =
            labels.iter().map(|it| Some((self.estate.label_text(&it.href)?, it.href.clone())));
        Some(Actors::Labels(labels.collect::<Option<_>>()?))
    }

    fn alone(&self, party: &Party, name: &str) -> Actors {
        match &self.rules.hosts.all[party.place].identity {
            Identity::Workload(href) => Actors::Workload { name: name.into(), href: href.clone() },
            _ => Actors::Addresses([name.to_owned()].into()),
        }
    }

    fn members(&self, side: &Actors, own: &Party) -> Vec<Party> {
        let Actors::Labels(labels) = side else { return vec![own.clone()] };
        let hosts = self.rules.hosts.all.iter().enumerate();
        let labelled = hosts.filter(|(_, it)| {
            !it.is_outside() && labels.keys().all(|label| it.tags.contains(label))
        });
        labelled.map(|(place, _)| self.rules.hosts.party(place)).collect()
    }

    fn application(&self, at: &Located<Party>) -> Option<String> {
        let is_outbound = self.rules.hosts.all[at.destination.place].is_outside();
        self.application_of(if is_outbound { &at.source } else { &at.destination })
    }

    fn application_of(&self, party: &Party) -> Option<String> {
        let host = &self.rules.hosts.all[party.place];
        let mut labels = host.labels().filter_map(|it| it.split_once('='));
        labels.find(|(key, _)| *key == APPLICATION).map(|(_, value)| value.to_owned())
    }
}

impl Actors {
    pub fn describe(&self) -> String {
        match self {
            Self::Labels(labels) => labels.keys().cloned().collect::<Vec<_>>().join(" "),
            Self::Workload { name, .. } => name.clone(),
            Self::Addresses(addresses) => palisade_access::listed(addresses.iter()),
        }
    }
}
