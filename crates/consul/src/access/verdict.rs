//! What a service's sidecar lets through.

use palisade_access::{
    Dimension, Example, Path, Policy, Reason, Requests, Sample, Secrets, TooComplex, TooManyPaths,
};

use super::entries::{Entry, Kind, Unread};
use super::http::{self, Normalisation};
use super::rule::{Effect, Rule};
use super::service::Origin;
use super::{Action, DestinationRules, HttpRequest, Mesh, Service, classes};

pub(super) const DEFAULT_ALLOWS: &str = "the default policy is allow";
/// A doubt. Consul ranks `* => db` above `web => *`, but the rules that it generates for Envoy do
/// not.
pub(super) const ENVOY_DECIDES: &str =
    "an Envoy sidecar decides, which lets a caller's own wildcard intention outrank the callee's";

/// An intention that may match a call.
pub(super) struct Step<'a> {
    /// `None` for one that may exist and was not read.
    pub rule: Option<&'a Rule>,
    /// Its source, as it would be written in the caller's own partition or peer.
    source: Service,
    applies: Requests,
    unread_effect: Option<Effect>,
    /// The requests that carry the JWT which its entry asks for.
    token: Requests,
}

/// A [`Step`] without the caller's own name, so that callers can be compared.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Treatment {
    /// The step's source. `None` if that is the caller itself.
    source: Option<Service>,
    /// The destination, the effect and whether it applies. `None` for an intention that was not read.
    intention: Option<(Service, Effect, Requests)>,
}

impl Policy for Mesh {
    type Party = Service;

    fn paths(versions: &[&Self]) -> Result<Vec<Path<Service>>, TooManyPaths> {
        classes::paths(versions)
    }

    fn allowed(&self, source: &Service, destination: &Service) -> Requests {
        if source.is_outsider() {
            return self.entries.is_permissive(destination).or(&self.entries.exposed(destination));
        }
        if self.is_not_exported(destination, source) {
            return Requests::none();
        }
        let steps = self.steps(source, destination);
        let under_deny = || self.exceptions(&steps, Action::Deny);
        let under_allow = || self.exceptions(&steps, Action::Allow).complement();
        match self.default_policy {
            Some(Action::Deny) => under_deny(),
            Some(Action::Allow) => under_allow(),
            None => Requests::unread(DEFAULT_ALLOWS).choose(&under_allow(), &under_deny()),
        }
    }

    fn explain(&self, source: &Service, destination: &Service, _: &Example) -> Reason {
        let kinds = [Kind::ServiceDefaults, Kind::ProxyDefaults];
        let defaults = kinds.iter().map(|kind| kind.of(destination).key());
        if source.is_outsider() {
            let text = match self.entries.is_permissive(destination) {
                it if it == Requests::all() => "let in by permissive mTLS, past every intention",
                _ if self.entries.exposed(destination) != Requests::none() => {
                    "let in on the paths that are exposed"
                }
                it if it == Requests::none() => "kept out by strict mTLS",
                _ => "left to an mTLS mode that was not read",
            };
            return Reason { text: text.into(), objects: defaults.collect() };
        }
        let mut objects = Vec::new();
        if source.origin() != destination.origin() {
            objects.push(Kind::Exports.of(destination).key());
        }
        objects.extend(
            self.groups.iter().map(|it| Kind::SamenessGroup.of(&destination.renamed(it)).key()),
        );
        if self.is_not_exported(destination, source) {
            return Reason { text: format!("not exported to {}", source.origin()), objects };
        }
        let rules = self.matching(source, destination);
        let Some(rule) = rules.first() else {
            let text = match self.default_policy {
                Some(Action::Allow) => "allowed by the default policy",
                Some(Action::Deny) => "denied by the default policy",
                None => "left to the default policy",
            };
            return Reason { text: text.into(), objects };
        };
        let by = format!("by {} => {}", rule.source, rule.destination);
        let mut text = match &rule.effect {
            Effect::Plain(Action::Allow) => format!("allowed {by}"),
            Effect::Plain(Action::Deny) => format!("denied {by}"),
            Effect::Unknown(_) => "not known until apply".into(),
            Effect::Http(clauses) => {
                let words: Vec<_> = clauses.iter().map(|it| it.words.as_str()).collect();
                format!("L7 {by}: {}", words.join("; "))
            }
        };
        objects.extend([rule.key(), token_key(&rule.destination)]);
        if self.asks_for_token(rule) {
            text += ", whose entry asks for a JWT";
            objects.extend(defaults);
        }
        for other in self.also_followed(source, destination) {
            text += &format!(", but Envoy also follows {other}");
            objects.push(other.key());
        }
        Reason { text, objects }
    }

    fn requests(&self) -> Requests {
        match self.normalisations(&Service::at("", "", "*")).as_slice() {
            [only] => only.normalised_requests(),
            _ => Requests::all(),
        }
    }

    fn ordinary_requests(&self) -> Vec<Requests> {
        http::ordinary_requests()
    }

    fn sample(&self, example: &Example, secrets: Secrets) -> Sample {
        http::sample(example, secrets)
    }
}

impl Mesh {
    /// The known intentions that match, strongest first: an exact destination outranks an exact source.
    pub(super) fn matching(&self, source: &Service, destination: &Service) -> Vec<&Rule> {
        self.steps(source, destination).iter().filter_map(|step| step.rule).collect()
    }

    /// How the entries that cover `destination` treat `caller`. Two callers of one namespace are
    /// treated alike if this is equal for both.
    pub(super) fn treatment(&self, caller: &Service, destination: &Service) -> Vec<Treatment> {
        let treatment = |step: Step| Treatment {
            source: (step.source != *caller).then_some(step.source),
            intention: step
                .rule
                .map(|it| (it.destination.clone(), it.effect.clone(), step.applies)),
        };
        self.steps(caller, destination).into_iter().map(treatment).collect()
    }

    /// The intentions that lose by precedence and that Envoy follows all the same.
    pub(super) fn also_followed(&self, source: &Service, destination: &Service) -> Vec<&Rule> {
        let steps: Vec<_> =
            self.steps(source, destination).into_iter().filter(|it| it.rule.is_some()).collect();
        let Some(winner) = steps.first().and_then(|it| it.rule) else { return Vec::new() };
        let mut also_followed = Vec::new();
        for (place, step) in steps.iter().enumerate().skip(1) {
            let Some(rule) = step.rule else { continue };
            let differs = |default| {
                let own =
                    rule.effect.exceptions(default).without(&winner.effect.exceptions(default));
                self.default_policy.is_none_or(|it| it == default) && own != Requests::none()
            };
            let counts = self.counts_despite(step, steps.iter().take(place)) != Requests::none();
            if counts && (differs(Action::Deny) || differs(Action::Allow)) {
                also_followed.push(rule);
            }
        }
        also_followed
    }

    pub(super) fn asks_for_token(&self, rule: &Rule) -> bool {
        self.destinations.get(&rule.destination.folded()).is_some_and(|it| it.token.is_some())
    }

    /// Fills `request` into `set`, after normalising it as the destination's sidecar does.
    pub(super) fn narrow(
        &self,
        set: &Requests,
        request: &HttpRequest,
        destination: &Service,
    ) -> Result<Requests, TooComplex> {
        let mut readings =
            self.normalisations(destination).into_iter().map(|it| request.narrow(set, &it));
        let first = readings.next().unwrap_or(Err(TooComplex))?;
        let Some(second) = readings.next() else { return Ok(first) };
        Ok(Requests::doubt("the sidecar normalises paths").choose(&first, &second?))
    }

    /// How the sidecars normalise a request. If that is not known, both possibilities: the default
    /// way, and not at all.
    fn normalisations(&self, place: &Service) -> Vec<Normalisation> {
        match (self.release.normalises_paths(), self.entries.get(&Kind::Mesh.of(place))) {
            (Some(false), _) => vec![Normalisation::none()],
            (_, Ok(Some(Entry::Mesh(set)))) if *set != Normalisation::default() => {
                vec![set.clone()]
            }
            (Some(true), Ok(_)) => vec![Normalisation::default()],
            _ => vec![Normalisation::default(), Normalisation::none()],
        }
    }

    /// Whether a caller in another peer or partition is kept out because the service is not
    /// exported to it. A missing export counts only if the plan under review adds or removes it, or
    /// if `heeds_exports` is set and no intention matches.
    fn is_not_exported(&self, destination: &Service, source: &Service) -> bool {
        let origin = source.origin();
        if origin == destination.origin() || self.entries.consumers(destination).contains(&origin) {
            return false;
        }
        let is_changed =
            self.counterpart.as_ref().is_some_and(|it| it.consumers(destination).contains(&origin));
        let are_exports_known = self.entries.get(&Kind::Exports.of(destination)).is_ok();
        is_changed
            || (self.heeds_exports
                && are_exports_known
                && self.matching(source, destination).is_empty())
    }

    /// The requests that get the opposite of the default policy.
    fn exceptions(&self, steps: &[Step], default: Action) -> Requests {
        let of_step = |(place, step): (usize, &Step)| {
            let effect = step.rule.map(|it| &it.effect).or(step.unread_effect.as_ref());
            let own = effect.map_or_else(Requests::none, |it| it.exceptions(default));
            Requests::intersection_of([
                self.counts_despite(step, steps.iter().take(place)),
                own,
                step.token.clone(),
            ])
        };
        Requests::union_of(steps.iter().enumerate().map(of_step))
    }

    /// The requests for which `step` still counts, given the steps that outrank it.
    fn counts_despite<'a>(
        &self,
        step: &Step,
        stronger: impl Iterator<Item = &'a Step<'a>>,
    ) -> Requests {
        let mut counted = step.applies.clone();
        for other in stronger {
            let (own, others) = (step.source.wildcards(), other.source.wildcards());
            if others < own || other.source == step.source {
                counted = counted.without(&other.applies);
            } else if others > own {
                let by_envoy = Requests::when(self.release.may_leave_intentions_to_envoy());
                counted = counted.without(
                    &other.applies.without(&by_envoy.and(&Requests::doubt(ENVOY_DECIDES))),
                );
            }
        }
        counted
    }

    /// Every intention that may match the call, highest precedence first.
    pub(super) fn steps(&self, source: &Service, destination: &Service) -> Vec<Step<'_>> {
        static NO_ENTRY: std::sync::LazyLock<DestinationRules> =
            std::sync::LazyLock::new(DestinationRules::default);
        let (mut steps, patterns) = (Vec::new(), source.patterns());
        for place in destination.folded().patterns() {
            let entry = self.destinations.get(&place).unwrap_or(&NO_ENTRY);
            let is_whole = !self.is_partial || entry.is_whole;
            if is_whole && entry.rules.is_empty() {
                continue;
            }
            let token = self.token_at(entry, &place, destination);
            let step = |rule, source: &Service, applies| Step {
                rule,
                source: source.clone(),
                applies,
                unread_effect: None,
                token: token.clone(),
            };
            let unread = |source: &Service| {
                let name = format!("an intention {source} => {place} that was not read");
                let effect = Effect::Unknown(Requests::unread(format!("{name} allows it")));
                Step {
                    unread_effect: Some(effect),
                    ..step(None, source, Requests::unread(format!("there is {name}")))
                }
            };
            if !is_whole && source.is_wildcard() {
                steps.push(unread(&source.renamed("(one caller)")));
            }
            for pattern in &patterns {
                match entry.rule(pattern) {
                    Some(rule) => steps.push(step(Some(rule), pattern, Requests::all())),
                    None if is_whole || entry.rules.contains_key(pattern) => {}
                    None => steps.push(unread(pattern)),
                }
                let through_groups =
                    self.groups.iter().map(|it| pattern.moved_to(&Origin::Group(it.clone())));
                let lookalikes = entry.loose_sources.iter().filter(|it| {
                    !pattern.is_wildcard()
                        && it.id().namespace == pattern.id().namespace
                        && it.id().name != pattern.id().name
                        && it.resembles(pattern)
                });
                for other in through_groups.chain(lookalikes.cloned()).filter(|it| it != pattern) {
                    let Some(rule) = entry.rule(&other) else { continue };
                    let applies = self.stands_for(&other, pattern, destination);
                    if applies != Requests::none() {
                        steps.push(step(Some(rule), &pattern.renamed(&other.id().name), applies));
                    }
                }
            }
        }
        steps
    }

    /// Whether a source in a sameness group, or one whose name resembles the caller's, covers the caller.
    fn stands_for(&self, source: &Service, caller: &Service, destination: &Service) -> Requests {
        let by_place = match (source.origin(), caller.origin()) {
            (own, callers) if own == callers => Requests::all(),
            (Origin::Group(group), callers) => match self.entries.members(&group, destination) {
                Ok(members) => Requests::when(members.contains(&&callers)),
                Err(Unread) => {
                    Requests::unread(format!("{callers} is in the sameness group {group}"))
                }
            },
            _ => Requests::none(),
        };
        if source.id().name == caller.id().name {
            return by_place;
        }
        by_place.and(&self.release.takes_names_for_patterns())
    }

    /// The requests that meet the entry's JWT requirement. A TCP service ignores it.
    fn token_at(
        &self,
        entry: &DestinationRules,
        place: &Service,
        destination: &Service,
    ) -> Requests {
        let is_known = !self.is_partial || entry.is_whole || entry.is_token_known;
        let token = match &entry.token {
            Some(token) => token.clone(),
            None if is_known => return Requests::all(),
            None => {
                let asks = Requests::unread(format!("the entry of {place} asks for a JWT"));
                Dimension::flag(format!("the JWT of {place}")).raised().or(&asks.complement())
            }
        };
        token.or(&self.entries.is_http(destination).complement())
    }
}

/// The key under which a review records which resources changed an entry's JWT.
pub(super) fn token_key(destination: &Service) -> String {
    format!("jwt/{}", destination.folded())
}
