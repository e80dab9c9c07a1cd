//! The result of checking guardrails: a judgement on each, with its breaches.

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Exception, Guardrail, Presence, Selector};
use crate::Sample;
use crate::review::{Change, Review};

#[derive(Default, Serialize)]
pub struct Report {
    pub guardrails: Vec<Judgement>,
    /// Whether the estate was judged as a plan leaves it.
    pub has_plan: bool,
    /// The servers that were read.
    pub servers: Vec<String>,
    /// Whether some of the live estate was not read, or may not be the one that the plan is for.
    pub partial: bool,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Judgement {
    pub name: String,
    /// The guardrail's file and line.
    pub place: String,
    pub status: Status,
    /// The new ones first, and then the sure ones.
    pub breaches: Vec<Breach>,
    /// How many breaches are not listed. None of them is more serious than those that are.
    pub omitted: usize,
    pub gaps: Vec<Gap>,
    pub exceptions: Vec<Excuse>,
    /// What looks like a mistake, each with its file and line.
    pub warnings: Vec<String>,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Broken,
    Unproved,
    Holds,
}

/// Which breaches count against a report.
#[derive(Clone, Copy, PartialEq)]
pub enum Gate {
    Every,
    /// Only those that the plan brings in. A gap counts too, since it may hide one.
    New,
}

/// A call that breaks a guardrail, or may.
#[derive(Clone, Debug, Serialize)]
pub struct Breach {
    pub certainty: Certainty,
    /// Whether the plan brings it in.
    pub is_new: bool,
    pub source: String,
    pub destination: String,
    /// For a chain, the request of its last call.
    pub example: Option<Sample>,
    /// Whether the call is allowed, and by which rule. For a chain, this is about its last call.
    pub reason: String,
    /// Empty for a single call.
    pub chain: Vec<Hop>,
    /// The addresses of the resources that it rests on.
    pub resources: Vec<String>,
    /// Those of its parties that do not exist yet.
    pub future: Vec<String>,
    /// Some other pairs that break the guardrail for the same reason.
    pub likewise: Vec<String>,
    /// For an unsure breach, the statements that it depends on.
    pub depends_on: Vec<String>,
    /// Where it is, if a guardrail was judged on several servers.
    pub server: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    Sure,
    Unsure,
}

#[derive(Clone, Debug, Serialize)]
pub struct Hop {
    pub source: String,
    pub destination: String,
    pub reason: String,
}

/// Why a guardrail cannot be proved, though no breach may be known.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gap {
    pub cause: String,
    pub resources: Vec<String>,
}

/// An exception that has not expired, as a report shows it.
#[derive(Serialize)]
pub struct Excuse {
    pub reason: String,
    pub until: String,
    pub place: String,
    /// False if the guardrail is known not to need it.
    pub is_used: bool,
}

impl Gap {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), resources: Vec::new() }
    }
}

impl From<&Change> for Gap {
    fn from(unknown: &Change) -> Self {
        let cause = if unknown.names_a_path() {
            format!("{} => {} is {}", unknown.source, unknown.destination, unknown.after)
        } else {
            unknown.after.clone()
        };
        Self { cause, resources: unknown.resources.clone() }
    }
}

impl Judgement {
    fn holding<Member>(guardrail: &Guardrail<Member>) -> Self {
        let excuse = |it: &Exception<Member>| Excuse {
            reason: it.reason.clone(),
            until: it.until.clone(),
            place: it.place.clone(),
            is_used: false,
        };
        Self {
            name: guardrail.name.clone(),
            place: guardrail.place.clone(),
            status: Status::Holds,
            breaches: Vec::new(),
            omitted: 0,
            gaps: Vec::new(),
            exceptions: guardrail.exceptions.iter().map(excuse).collect(),
            warnings: Vec::new(),
        }
    }

    /// A judgement without breaches yet, which notes the names that match nothing. Fails if such a
    /// name looks like a misspelt group.
    pub fn of<Member>(
        guardrail: &Guardrail<Member>,
        mut presence: impl FnMut(&Selector<Member>) -> Presence,
    ) -> Result<Self> {
        let mut judgement = Self::holding(guardrail);
        for (selector, _) in guardrail.selectors() {
            let Presence::Absent(nearest) = presence(selector) else { continue };
            let Selector { text, place, .. } = selector;
            if let Some(group) = &selector.similar_group {
                bail!(
                    "{place}: `{text}` is no group, and matches nothing. Did you mean the group `{group}`?"
                );
            }
            let hint = nearest.map(|it| format!(" Did you mean `{it}`?")).unwrap_or_default();
            judgement
                .warnings
                .push(format!("{place}: `{text}` matches nothing that exists.{hint}"));
        }
        // A guardrail may name services that do not exist yet. But a name that is close to an
        // existing one is more likely a typo, so the guardrail is then not proved.
        for (key, end) in [("from", &guardrail.from), ("to", &guardrail.to)] {
            let presences: Vec<_> = end.iter().map(&mut presence).collect();
            let is_near_miss = presences.iter().any(|it| matches!(it, Presence::Absent(Some(_))));
            if is_near_miss && !presences.contains(&Presence::Present) {
                judgement
                    .gaps
                    .push(Gap::new(format!("its `{key}` matches nothing, and looks misspelt")));
            }
        }
        Ok(judgement)
    }

    /// Puts the breaches in order, and sets the status from them and the gaps.
    pub fn update_status(&mut self) {
        self.breaches.sort_by_key(|it| (!it.is_new, it.certainty, it.chain.len()));
        self.status = self.status_under(Gate::Every);
    }

    pub fn status_under(&self, gate: Gate) -> Status {
        let counted = self.breaches.iter().filter(|it| it.is_new || gate == Gate::Every);
        match counted.map(|it| it.certainty).min() {
            Some(Certainty::Sure) => Status::Broken,
            None if self.gaps.is_empty() => Status::Holds,
            _ => Status::Unproved,
        }
    }

    /// Whether to list another breach. Past the limit, only the first of each kind is listed, which
    /// keeps the status right.
    pub fn has_room_for(&self, (is_new, certainty): (bool, Certainty), limit: usize) -> bool {
        self.breaches.len() < limit
            || !self
                .breaches
                .iter()
                .rev()
                .any(|it| (it.is_new, it.certainty) == (is_new, certainty))
    }

    /// Adds the judgement of the same guardrail on another server.
    fn merge(&mut self, other: Self) {
        self.breaches.extend(other.breaches);
        self.omitted += other.omitted;
        self.gaps.extend(other.gaps);
        for (own, other) in self.exceptions.iter_mut().zip(other.exceptions) {
            own.is_used |= other.is_used;
        }
        self.warnings.retain(|it| other.warnings.contains(it));
        self.update_status();
    }
}

impl Report {
    /// `reading` tells what was read, and what could not be.
    pub fn new(guardrails: Vec<Judgement>, reading: Review) -> Self {
        let Review { servers, partial, notes, .. } = reading;
        Self { guardrails, has_plan: false, servers, partial, notes }
    }

    /// For guardrails whose estate was not read at all.
    pub fn unproved<Member>(guardrails: &[Guardrail<Member>], cause: &str) -> Self {
        let unproved = |guardrail| {
            let mut judgement = Judgement::holding(guardrail);
            judgement.gaps.push(Gap::new(cause));
            judgement.exceptions.clear();
            judgement.update_status();
            judgement
        };
        Self {
            guardrails: guardrails.iter().map(unproved).collect(),
            partial: true,
            ..Self::default()
        }
    }

    pub fn status(&self, gate: Gate) -> Status {
        self.guardrails.iter().map(|it| it.status_under(gate)).min().unwrap_or(Status::Holds)
    }

    /// Joins the reports on the same guardrails from several servers.
    pub fn across_servers(mut reports: Vec<Self>) -> Self {
        if reports.len() > 1 {
            for report in &mut reports {
                for breach in report.guardrails.iter_mut().flat_map(|it| &mut it.breaches) {
                    breach.server = report.servers.first().cloned();
                }
            }
        }
        let mut reports = reports.into_iter();
        let mut joined = reports.next().unwrap_or_default();
        for mut other in reports {
            for (own, other) in joined.guardrails.iter_mut().zip(other.guardrails.drain(..)) {
                own.merge(other);
            }
            joined.extend(other);
        }
        joined
    }

    /// Adds a report on other guardrails.
    pub fn extend(&mut self, other: Self) {
        self.guardrails.extend(other.guardrails);
        self.partial |= other.partial;
        for (own, others) in [(&mut self.servers, other.servers), (&mut self.notes, other.notes)] {
            for line in others {
                if !own.contains(&line) {
                    own.push(line);
                }
            }
        }
    }
}
