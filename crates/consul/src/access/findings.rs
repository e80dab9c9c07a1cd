//! What is probably a mistake in a mesh's intentions.

use std::collections::{BTreeSet, HashMap};

use palisade_access::map::FindingKind;
use palisade_access::{Path, Policy, Requests, Secrets, Value};

use super::http::TARGET;
use super::rule::{Clause, Effect, Rule};
use super::service::Origin;
use super::{Action, Catalog, HttpRequest, Mesh, Service};

pub(super) struct Fault {
    pub kind: FindingKind,
    pub text: String,
    /// The service to look at.
    pub service: Option<Service>,
    /// With `service`, the path to look at.
    pub caller: Option<Service>,
}

pub(super) fn all(mesh: &Mesh, catalog: &Catalog, paths: &[Path<Service>]) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut add =
        |caller: Option<&Service>, service: Option<&Service>, found: Vec<(FindingKind, String)>| {
            faults.extend(found.into_iter().map(|(kind, text)| Fault {
                kind,
                text,
                service: service.cloned(),
                caller: caller.cloned(),
            }));
        };
    let mut of_permissions = HashMap::new();
    for rule in mesh.rules() {
        add(Some(&rule.source), Some(&rule.destination), of_rule(mesh, rule));
        let found: &Vec<_> =
            of_permissions.entry(&rule.effect).or_insert_with(|| of_clauses(mesh, rule));
        let in_rule = found.iter().map(|(kind, text)| (*kind, format!("In {rule}, {text}.")));
        add(Some(&rule.source), Some(&rule.destination), in_rule.collect());
    }
    for path in paths {
        add(Some(&path.pair.0), Some(&path.pair.1), of_path(mesh, path));
    }
    let grants = mesh.rules().filter(|it| it.effect != Effect::Plain(Action::Deny));
    let granted: BTreeSet<_> = grants.flat_map(|it| [&it.source, &it.destination]).collect();
    for service in granted.into_iter().filter(|it| catalog.lacks(it)) {
        let text =
            format!("{service} has grants, but is not in the catalog of {}.", catalog.datacenter);
        add(None, Some(service), vec![(FindingKind::MissingService, text)]);
    }
    if mesh.default_policy == Some(Action::Allow) {
        let text = "The default policy allows every call that no intention denies.";
        add(None, None, vec![(FindingKind::AllowAll, text.into())]);
    }
    faults
}

fn of_rule(mesh: &Mesh, rule: &Rule) -> Vec<(FindingKind, String)> {
    let mut faults = Vec::new();
    let Rule { source, destination, effect, .. } = rule;
    if *effect == Effect::Plain(Action::Allow)
        && (source.is_wildcard() || destination.is_wildcard())
    {
        let party =
            |it: &Service| if it.is_wildcard() { "any service".to_owned() } else { it.to_string() };
        faults.push((
            FindingKind::AllowAll,
            format!("{rule} lets {} call {}.", party(source), party(destination)),
        ));
    }
    let denying: Vec<_> = effect.clauses().iter().filter(|it| it.action == Action::Deny).collect();
    let denies = *effect == Effect::Plain(Action::Deny) || !denying.is_empty();
    let condition = match mesh.default_policy {
        _ if !denies => return faults,
        Some(Action::Deny) => return faults,
        Some(Action::Allow) => "since the default policy is allow",
        None => "if the default policy is allow",
    };
    let may_be_http = destination.is_wildcard()
        || !denying.is_empty()
        || mesh.entries.is_http(destination) != Requests::none();
    let entry_asks_for_token = mesh.asks_for_token(rule) && may_be_http;
    let deny_asks_for_token = denying.iter().any(|it| it.token != Requests::all());
    if entry_asks_for_token || deny_asks_for_token {
        let text = format!(
            "{rule} can be got around by sending no JWT, {condition}: it denies only requests with a valid one."
        );
        faults.push((FindingKind::Bypass, text));
    }
    let is_local_wildcard = source.is_wildcard() && source.origin() == destination.origin();
    if is_local_wildcard && mesh.release.may_have_peers() {
        let consumers = mesh.entries.consumers(destination);
        let is_unchecked =
            |origin: &&Origin| mesh.matching(&source.moved_to(origin), destination).is_empty();
        let mut places: Vec<_> =
            consumers.iter().filter(is_unchecked).map(ToString::to_string).collect();
        if consumers.is_empty() {
            places.push("any peer to which the service is exported".into());
        }
        if !places.is_empty() {
            let text = format!(
                "{rule} can be got around by calling from {}, {condition}: a local * matches no service of a peer.",
                places.join(" or ")
            );
            faults.push((FindingKind::Bypass, text));
        }
    }
    faults
}

/// The findings about an intention's permissions. Each text completes the sentence "In this
/// intention, ...".
fn of_clauses(mesh: &Mesh, rule: &Rule) -> Vec<(FindingKind, String)> {
    let (mut faults, clauses) = (Vec::new(), rule.effect.clauses());
    let allowed = match mesh.default_policy {
        Some(Action::Deny) => rule.effect.exceptions(Action::Deny),
        Some(Action::Allow) | None => rule.effect.exceptions(Action::Allow).complement(),
    };
    for (place, clause) in clauses.iter().enumerate() {
        let (number, earlier) =
            (place + 1, clauses.iter().take(place).map(|it| it.matches.clone()));
        let reached = clause.matches.without(&Requests::union_of(earlier.clone()));
        if reached.is_empty() == Ok(true) {
            let takes_all = |other: Requests| clause.matches.without(&other).is_empty() == Ok(true);
            let cause = match earlier.into_iter().position(takes_all) {
                _ if clause.matches.is_empty() == Ok(true) => "no request matches it".into(),
                Some(other) => format!("permission {} matches first", other + 1),
                None => "earlier permissions match first".into(),
            };
            faults.push((FindingKind::Void, format!("permission {number} never decides: {cause}")));
        } else if clause.action == Action::Deny {
            let tricks = respellings_that_pass(mesh, rule, clause, &reached, &allowed);
            if !tricks.is_empty() {
                let text = format!(
                    "permission {number} can be got around by respelling the path, as in {}",
                    tricks.join(" or ")
                );
                faults.push((FindingKind::Bypass, text));
            }
        }
    }
    faults
}

/// Example paths that get around a deny: the sidecar lets them through, but most applications read
/// them as a path that the permission refuses.
fn respellings_that_pass(
    mesh: &Mesh,
    rule: &Rule,
    clause: &Clause,
    reached: &Requests,
    allowed: &Requests,
) -> Vec<String> {
    if !clause.matches.dimensions().contains(&*TARGET) {
        return Vec::new();
    }
    let Ok(Some(refused)) = reached.and(&mesh.requests()).example() else { return Vec::new() };
    let Some(path) = mesh.sample(&refused, Secrets::Hidden).request.remove("path") else {
        return Vec::new();
    };
    let Ok(still_refused) = reached.given(&TARGET, &Value::Text(path.clone())) else {
        return Vec::new();
    };

    let passes = |path: &String| {
        let request = HttpRequest { path: Some(path.clone()), ..HttpRequest::default() };
        let allowed = mesh.narrow(allowed, &request, &rule.destination);
        allowed.and_then(|it| it.and(&still_refused).is_empty()) == Ok(false)
    };
    let slashes = path.match_indices('/').map(|(at, _)| at);
    let doubled = slashes.clone().map(|at| format!("{}/{}", &path[..at], &path[at..]));
    let escaped = slashes.clone().filter_map(|at| {
        let letter = path.as_bytes().get(at + 1).filter(|it| it.is_ascii_alphanumeric())?;
        Some(format!("{}/%{letter:02X}{}", &path[..at], &path[at + 2..]))
    });
    // Also try starting from an allowed path and climbing out of it with `..`.
    let open = allowed
        .example()
        .ok()
        .flatten()
        .and_then(|it| mesh.sample(&it, Secrets::Hidden).request.remove("path"));
    let from_open =
        open.map(|open| format!("{open}x{}{path}", "/..".repeat(open.matches('/').count())));
    let detours = slashes.map(|at| format!("{}/x/..{}", &path[..at], &path[at..])).chain(from_open);
    let families: [Vec<String>; 3] = [doubled.collect(), escaped.collect(), detours.collect()];
    families.into_iter().filter_map(|family| family.into_iter().take(16).find(passes)).collect()
}

fn of_path(mesh: &Mesh, path: &Path<Service>) -> Vec<(FindingKind, String)> {
    let ((source, destination), mut faults) = (&path.pair, Vec::new());
    let (callers, callees) = (path.source.name(), path.destination.name());
    if source.is_outsider() {
        if mesh.allowed(source, destination) == Requests::all() {
            let text = format!(
                "Every deny at {callees} can be got around by connecting without mTLS, since the mode is permissive."
            );
            faults.push((FindingKind::Bypass, text));
        }
        return faults;
    }
    let rules = mesh.matching(source, destination);
    let Some((winner, losers)) = rules.split_first() else { return faults };
    let also_followed = mesh.also_followed(source, destination);
    let is_one_pair = path.source.members.len() == 1 && path.destination.members.len() == 1;
    let likewise = if is_one_pair {
        String::new()
    } else {
        format!(" The same holds from {callers} to {callees}.")
    };
    for loser in losers {
        let is_also_followed = loser.is_among(&also_followed);
        // `* => db` outranks `web => *`, which surprises most people.
        let is_outranked = winner.source.is_wildcard()
            && !loser.source.is_wildcard()
            && winner.effect != loser.effect;
        if is_also_followed && mesh.default_policy != Some(Action::Allow) {
            let text = format!(
                "{winner} can be got around by {source}: an Envoy sidecar also follows {loser}.{likewise}"
            );
            faults.push((FindingKind::Bypass, text));
        }
        if is_outranked {
            let caveat =
                if is_also_followed { " An Envoy sidecar follows it all the same." } else { "" };
            let text = format!(
                "{loser} has no effect at {destination}, where {winner} outranks it.{caveat}{likewise}"
            );
            faults.push((FindingKind::Shadowed, text));
        }
    }
    let is_lookalike = !winner.source.is_wildcard() && winner.source.id().name != source.id().name;
    if is_lookalike && winner.effect != Effect::Plain(Action::Deny) {
        let text = format!(
            "{winner} also lets {source} in: Envoy reads the source's name as a regular expression."
        );
        faults.push((FindingKind::AllowAll, text));
    }
    faults
}
