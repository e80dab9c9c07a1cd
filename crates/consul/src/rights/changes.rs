//! Rights as a [`Policy`]: a path leads from a holder to a right on one region of names.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use palisade_access::{
    Class, Example, Outcome, Path, Policy, Reason, Requests, Sample, Secrets, TooManyPaths,
};
use palisade_rules::Right;

use super::comparison::Comparison;
use super::holding::Holding;
use super::{Basis, Edition, Estate, Holder, Key, Login, consequence};

/// The most pairs of selectors that are tried together.
const MAX_JOINT_LOGINS: usize = 50_000;

#[derive(Clone)]
pub enum Party {
    Holder {
        holder: Holder,
        title: String,
    },
    /// A right on the names of one region, for which `right` has an example.
    Region {
        right: Right,
        datacenter: Option<String>,
        title: String,
    },
    /// All the rights that come from rules which are unknown or not modelled.
    Unmodelled,
}

impl Policy for Estate {
    type Party = Party;

    /// Only the paths that differ between the first version and the last.
    fn paths(versions: &[&Self]) -> Result<Vec<Path<Party>>, TooManyPaths> {
        let (Some(&before), Some(&after)) = (versions.first(), versions.last()) else {
            return Ok(Vec::new());
        };
        let mut holders = before.changed_holders(after);
        holders.extend(joint_logins([before, after], &holders)?);
        let mut paths = Vec::new();
        for members in alike([before, after], holders) {
            let Some(first) = members.first() else { continue };
            let rights = Comparison::of([before, after], first).changed_rights();
            let party = |holder: &Holder| {
                let title = after.title(holder).or_else(|| before.title(holder));
                Party::Holder { holder: holder.clone(), title: title.unwrap_or_default() }
            };
            let source = Class::of(members.iter().map(party).collect());
            for right in rights {
                paths.extend(Path::between(&source, &Class::of(vec![right])));
            }
        }
        Ok(paths)
    }

    fn allowed(&self, source: &Party, destination: &Party) -> Requests {
        let Party::Holder { holder, .. } = source else { return Requests::none() };
        match destination {
            Party::Region { right, datacenter, .. } => {
                self.decide(holder, right, datacenter.as_deref()).allowed
            }
            Party::Unmodelled => match self.holding(holder, "") {
                Some(holding) => Requests::doubt(self.unmodelled(&holding).statement()),
                None => Requests::none(),
            },
            Party::Holder { .. } => Requests::none(),
        }
    }

    fn explain(&self, source: &Party, destination: &Party, _: &Example) -> Reason {
        let Party::Holder { holder, .. } = source else { return Reason::default() };
        let Party::Region { right, datacenter, .. } = destination else {
            let holding = self.holding(holder, "").unwrap_or_default();
            let Unmodelled { parts, objects } = self.unmodelled(&holding);
            let parts = Vec::from_iter(parts);
            let text = if parts.is_empty() { "none".into() } else { parts.join("; ") };
            return Reason { text, objects: objects.into_iter().collect() };
        };
        let decision = self.decide(holder, right, datacenter.as_deref());
        let mut text = match decision.outcome() {
            Outcome::Allowed => format!("allowed: {}", decision.basis),
            Outcome::Denied => format!("denied: {}", decision.basis),
            Outcome::Unknown | Outcome::Partial => format!("as far as known: {}", decision.basis),
        };
        if decision.allowed.as_read() == Requests::all()
            && let Some(sentence) = consequence(right.access, right.resource)
        {
            text = format!("{text}. {sentence}");
        }
        let objects = match (decision.basis, holder) {
            (Basis::Rule(citation), _) => citation.objects.into_iter().collect(),
            (Basis::NoSuchHolder, Holder::Token(key)) => vec![key.clone()],
            _ => Vec::new(),
        };
        Reason { text, objects }
    }

    fn sample(&self, _: &Example, _: Secrets) -> Sample {
        Sample { text: "any call that needs the right".into(), request: BTreeMap::new() }
    }

    fn sample_to(&self, destination: &Party, example: &Example, secrets: Secrets) -> Sample {
        let Party::Region { right, .. } = destination else { return self.sample(example, secrets) };
        let parts = [
            ("access", right.access.name()),
            ("resource", right.resource.noun()),
            ("name", &right.name),
        ];
        let request = parts.map(|(part, value)| (part.to_owned(), value.to_owned())).into();
        Sample { text: right.to_string(), request }
    }
}

/// The rules of a holding that decisions cannot take into account.
#[derive(Default)]
pub(super) struct Unmodelled {
    pub parts: BTreeSet<String>,
    objects: BTreeSet<Key>,
}

impl Unmodelled {
    fn statement(&self) -> String {
        if self.parts.is_empty() {
            return "the rules that it loses denied something".into();
        }
        format!("these allow more: {}", Vec::from_iter(self.parts.iter().cloned()).join("; "))
    }
}

impl Estate {
    /// The holders whose rules differ in `after`.
    pub fn changed_holders(&self, after: &Self) -> Vec<Holder> {
        let mut holders: BTreeSet<_> = self.holders().into_iter().chain(after.holders()).collect();
        if after.gap.is_some() {
            for estate in [self, after] {
                let roles = estate.roles.iter().map(|(key, _)| Holder::Role(key.clone()));
                let policies = estate.policies.iter().map(|(key, _)| Holder::Policy(key.clone()));
                holders.extend(roles.chain(policies).map(|it| Holder::Unread(it.into())));
            }
        }
        holders.into_iter().filter(|it| self.holding(it, "") != after.holding(it, "")).collect()
    }

    pub(super) fn unmodelled(&self, holding: &Holding) -> Unmodelled {
        let mut found = Unmodelled::default();
        for (what, objects) in &holding.unknown {
            found.parts.insert(what.clone());
            found.objects.extend(objects.iter().cloned());
        }
        for source in &holding.sources {
            let mut parts: Vec<_> = source.rules.opaque().map(String::from).collect();
            if self.edition != Edition::Community {
                let scoped = source.rules.iter().filter(|(it, _)| it.scope != Default::default());
                parts.extend(scoped.map(|(target, grant)| target.rule(*grant)));
            }
            if !parts.is_empty() {
                let places: String =
                    source.datacenters.iter().map(|it| format!(" in {it}")).collect();
                found.parts.extend(parts.into_iter().map(|part| part + &places));
                found.objects.extend(source.chain.objects.iter().cloned());
            }
        }
        found
    }
}

/// Logins that match two selectors at once. A login gets what all its matching binding rules give,
/// so a deny from one can cancel a grant from another. Pairs are enough to show every change,
/// because one rule decides before the plan and one after.
fn joint_logins(versions: [&Estate; 2], changed: &[Holder]) -> Result<Vec<Holder>, TooManyPaths> {
    let all: BTreeSet<Login> = versions.iter().flat_map(|it| it.logins()).collect();
    let mut pairs = BTreeSet::new();
    for holder in changed {
        let Holder::Login(login) = holder else { continue };
        // A new login needs no pair: it denied nothing before, and all that it grants shows on its
        // own.
        if versions[0].holding(holder, "").is_none() {
            continue;
        }
        for other in all.iter().filter(|it| it.adds_to(login) && login.adds_to(it)) {
            pairs.insert([login.min(other).clone(), login.max(other).clone()]);
        }
        if pairs.len() > MAX_JOINT_LOGINS {
            return Err(TooManyPaths);
        }
    }
    Ok(pairs.into_iter().map(|pair| Holder::Logins(pair.into())).collect())
}

/// Groups the tokens that the plan does not touch and that have the same links. Every other holder
/// is a group of its own.
fn alike(versions: [&Estate; 2], holders: Vec<Holder>) -> impl Iterator<Item = Vec<Holder>> {
    let mut classes = BTreeMap::<String, Vec<Holder>>::new();
    for holder in holders {
        let mut signature = format!("{holder:?}");
        if let Holder::Token(key) = &holder
            && let [Some(before), Some(after)] = versions.map(|it| it.tokens.get(key))
            && Arc::ptr_eq(before, after)
        {
            let has_expired = after.expires.is_some_and(|end| end < versions[1].now);
            signature = format!("{:?}", (&after.links, &after.home, has_expired));
        }
        classes.entry(signature).or_default().push(holder);
    }
    classes.into_values()
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Holder { title, .. } | Self::Region { title, .. } => f.write_str(title),
            Self::Unmodelled => f.write_str("rights that are not known"),
        }
    }
}
