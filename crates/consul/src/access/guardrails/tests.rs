use std::collections::BTreeMap;

use fastrand::Rng;
use palisade_access::guardrails::{
    Certainty, Demand, Exception, Excused, Extent, Gate, Selector, Status,
};
use palisade_access::{Outcome, Policy, Requests, glob_matches};
use palisade_model::Json;
use serde_json::json;

use super::*;
use crate::access::Action::{Allow, Deny};
use crate::access::tests::{defaults, intentions, mesh, permitting, service};
use crate::access::{HttpRequest, PathTest, with_methods};

fn selectors(texts: &[&str]) -> Vec<Selector<Member>> {
    let selector = |text: &&str| Selector {
        member: match text.strip_prefix('#') {
            Some(tag) => Member::Marked([Mark::Tag(tag.into())].into()),
            None => Member::parse(text).unwrap(),
        },
        text: (*text).into(),
        place: "file:1".into(),
        similar_group: None,
    };
    texts.iter().map(selector).collect()
}

fn guardrail(demand: Demand, from: &[&str], to: &[&str]) -> Guardrail<Member> {
    let (from, to) = (selectors(from), selectors(to));
    let (name, place) = Default::default();
    Guardrail { name, place, demand, from, to, requests: Requests::all(), exceptions: Vec::new() }
}

fn except(mut guardrail: Guardrail<Member>, excuses: Excused<Member>) -> Guardrail<Member> {
    let (reason, until, place) = Default::default();
    guardrail.exceptions.push(Exception { excuses, reason, until, place });
    guardrail
}

fn calls_from(callers: &[&str]) -> Excused<Member> {
    Excused::Calls { from: selectors(callers), to: Vec::new(), requests: Requests::all() }
}

fn scene(mesh: Mesh) -> Scene {
    let mut directory = Directory::new(service("*"), ["db", "till"].map(service).into());
    directory.marks.insert(service("till"), [(Mark::Tag("pci".into()), Extent::Narrowest)].into());
    Scene { mesh, directory }
}

/// Each breach, as its chain and its example.
fn breaches(mesh: Mesh, guardrail: Guardrail<Member>) -> String {
    let judgement = scene(mesh).verify(&[guardrail], Secrets::Hidden).unwrap().remove(0);
    let line = |it: &palisade_access::guardrails::Breach| {
        let relays: String = it.chain.iter().skip(1).map(|it| format!("{} ", it.source)).collect();
        let doubt = if it.certainty == Certainty::Sure { "" } else { "?" };
        format!(
            "{} {relays}{} {}{doubt}",
            it.source,
            it.destination,
            it.example.as_ref().unwrap().text
        )
    };
    judgement.breaches.iter().map(line).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_guardrail_covers_the_services_that_do_not_exist_yet() {
    use Demand::{Always, Never, NeverByChain, Only};
    let dmz = || guardrail(Never, &["dmz-*"], &["db"]);
    let chain = || guardrail(NeverByChain, &["edge"], &["db"]);
    let ways = ["edge a allow", "a b allow", "b db allow", "edge c allow", "c db allow"];
    for (default, lines, guardrail, expected) in [
        (Deny, &["web db allow"][..], dmz(), ""),
        (Deny, &["* db allow", "dmz-a db deny"], dmz(), "dmz-new db GET /"),
        (Deny, &["dmz-a * allow"], dmz(), "dmz-a db GET /"),
        (Deny, &["dmz-a * allow", "* db deny"], dmz(), "dmz-a db GET /?"),
        (Deny, &["d.z.a db allow"], dmz(), "dmz-a db GET /"),
        (Deny, &[".+a db allow"], dmz(), "dmz-a db GET /"),
        (Deny, &["peer:west/dmz-a DB allow"], dmz(), "peer:west/dmz-a DB GET /"),
        (Allow, &["* db deny", "peer:west/web api allow"], dmz(), ""),
        (
            Deny,
            &["dmz-old db allow", "dmz-a db allow"],
            except(dmz(), calls_from(&["dmz-o*"])),
            "dmz-a db GET /",
        ),
        (
            Deny,
            &["web db allow", "peer:west/web db allow"],
            guardrail(Only, &["web"], &["db"]),
            "peer:west/web db GET /",
        ),
        (Deny, &["web * allow"], guardrail(Only, &["api"], &["pay-*"]), "web pay-new GET /"),
        (Deny, &["web db allow"], guardrail(Always, &["web"], &["db"]), ""),
        (Deny, &["web db allow"], guardrail(Always, &["web*"], &["db"]), "webnew db GET /"),
        (Deny, &["till db allow"], guardrail(Never, &["#pci"], &["db"]), "till db GET /"),
        (
            Deny,
            &["till db deny", "* db allow"],
            guardrail(Never, &["#pci"], &["db"]),
            "new-service-pci db GET /",
        ),
        (Deny, &["till db allow"], guardrail(Always, &["#pci"], &["db"]), ""),
        (Deny, &ways, chain(), "edge c db GET /"),
        (Deny, &ways, except(chain(), Excused::Relays(selectors(&["c"]))), "edge a b db GET /"),
    ] {
        let found = breaches(mesh(default, &intentions(lines)), guardrail);
        // A callee that is spelt in two ways is found in both.
        assert_eq!(found.replace("; peer:west/dmz-a db GET /", ""), expected, "{lines:?}");
    }
}

#[test]
fn a_way_past_the_intentions_is_a_breach() {
    let path = PathTest::Prefix("/admin".into());
    let admin =
        |requests: Requests| Guardrail { requests, ..guardrail(Demand::Never, &["web"], &["db"]) };
    let (literal, any_spelling) =
        (path.literally().unwrap(), path.literally().unwrap().or(&path.respelt()));
    let under = |prefix: &str| json!({"PathPrefix": prefix});
    let deny_list = permitting(&[("deny", under("/admin")), ("allow", under("/"))]);
    let merging = json!({"Kind": "mesh", "Name": "mesh", "HTTP": {"Incoming": {"RequestNormalization": {"MergeSlashes": true}}}});
    let exposing = defaults(json!({"Expose": {"Paths": [{"Path": "/admin/stats"}]}}));
    for (version, entries, requests, expected) in [
        ("1.16.4", vec![deny_list.clone()], &literal, ""),
        ("1.16.4", vec![deny_list.clone()], &any_spelling, "web db GET //admin?"),
        (
            "1.16.4",
            vec![permitting(&[("allow", under("/shop/"))])],
            &any_spelling,
            "web db GET /shop/../admin?",
        ),
        ("1.20.1", vec![permitting(&[("allow", under("/shop/"))])], &any_spelling, ""),
        ("1.20.1", vec![deny_list, merging], &any_spelling, ""),
        (
            "1.16.4",
            vec![defaults(json!({"MutualTLSMode": "permissive"}))],
            &literal,
            "* (without mTLS) db GET /admin",
        ),
        ("1.16.4", vec![exposing], &literal, "* (without mTLS) db GET /admin/stats"),
    ] {
        let release = crate::access::Release::parse(version).unwrap();
        assert_eq!(
            breaches(Mesh { release, ..mesh(Deny, &entries) }, admin(requests.clone())),
            expected,
            "{entries:?}"
        );
    }
}

#[test]
fn a_name_that_matches_nothing_is_reported_and_a_slip_proves_nothing() {
    let verify = |guardrail| {
        scene(mesh(Deny, &[])).verify(&[guardrail], Secrets::Hidden).map(|mut it| it.remove(0))
    };
    let ahead = verify(guardrail(Demand::Never, &["dmz-*"], &["db"])).unwrap();
    assert_eq!(
        (ahead.status, ahead.warnings.concat().as_str()),
        (Status::Holds, "file:1: `dmz-*` matches nothing that exists.")
    );
    let slip = verify(guardrail(Demand::Never, &["*"], &["tlil"])).unwrap();
    assert_eq!(slip.status, Status::Unproved);
    assert!(slip.warnings.concat().ends_with("Did you mean `till`?"));
    let mut group = guardrail(Demand::Never, &["dzm"], &["db"]);
    group.from[0].similar_group = Some("dmz".into());
    assert!(
        verify(group).is_err_and(|it| it.to_string().contains("Did you mean the group `dmz`?"))
    );
}

/// One name for each way in which the sources and globs below can match.
const NAMES: [&str; 10] = ["a", "b", "ab", "a.", ".b", "az", "zb", "zz", "azz", "azb"];

fn random_entries(random: &mut Rng) -> Vec<Json> {
    let mut entry = |_| {
        let source =
            random.choice(["a", "b", "ab", "a.", ".b", "*", "peer:p/a", "peer:p/*"]).unwrap();
        let destination = random.choice(["a", "b", "ab", "*"]).unwrap();
        let action = random.choice(["allow", "allow", "deny"]).unwrap();
        let mut entry = intentions(&[&format!("{source} {destination} {action}")]).remove(0);
        if destination != "*" && random.u8(..3) == 0 {
            let tests = [
                json!({"Methods": ["POST"]}),
                json!({"PathPrefix": "/admin"}),
                json!({"PathPrefix": "/"}),
            ];
            let mut permission = |_| json!({"Action": random.choice(["allow", "deny"]), "HTTP": random.choice(&tests)});
            entry["Sources"][0]["Permissions"] = (0..2).map(&mut permission).collect();
        }
        entry
    };
    (0..5).map(&mut entry).collect()
}

/// What becomes of every request of every pair.
struct Trial(BTreeMap<(Service, Service), Vec<Requests>>);

const REQUESTS: [(&str, &str); 4] =
    [("POST", "/admin"), ("POST", "/"), ("GET", "/admin"), ("GET", "/")];

impl Trial {
    fn of(mesh: &Mesh) -> Self {
        let (mesh, mut verdicts) = (Mesh { heeds_exports: true, ..mesh.clone() }, BTreeMap::new());
        let names = || NAMES.into_iter().chain(["zzb"]);
        for source in names().flat_map(|it| [service(it), service(&format!("peer:p/{it}"))]) {
            for destination in names().map(service) {
                let allowed = mesh.allowed(&source, &destination);
                let of_request = |(method, path): (&str, &str)| {
                    let request = HttpRequest {
                        method: Some(method.into()),
                        path: Some(path.into()),
                        headers: Vec::new(),
                    };
                    mesh.narrow(&allowed, &request, &destination).unwrap()
                };
                verdicts
                    .insert((source.clone(), destination.clone()), REQUESTS.map(of_request).into());
            }
        }
        Self(verdicts)
    }

    /// The number of calls in the shortest chain from one of `reached` that ends in a wanted call.
    fn shortest<'a>(
        &'a self,
        mut reached: BTreeSet<&'a Service>,
        passes: impl Fn(&Requests) -> bool,
        is_last: impl Fn(&Service, &[Requests]) -> bool,
    ) -> Option<usize> {
        for length in 1..=NAMES.len() + 2 {
            let calls: Vec<_> =
                self.0.iter().filter(|((source, _), _)| reached.contains(source)).collect();
            if calls.iter().any(|((_, destination), verdicts)| is_last(destination, verdicts)) {
                return Some(length);
            }
            let onward = calls.iter().filter(|(_, verdicts)| verdicts.iter().any(&passes));
            let count = reached.len();
            reached = reached
                .iter()
                .copied()
                .chain(onward.map(|((_, destination), _)| destination))
                .collect();
            if reached.len() == count {
                break;
            }
        }
        None
    }
}

#[test]
fn each_verdict_is_that_of_trying_every_pair_and_request() {
    let (mut random, mut seen) = (Rng::with_seed(1), BTreeMap::<_, usize>::new());
    let outcome = |set: &Requests| Outcome::of(set, &Requests::all());
    for round in 0..60 {
        let (default, entries) =
            (if round % 4 == 0 { Allow } else { Deny }, random_entries(&mut random));
        let [before, after] = [&entries[..4], &entries[1..]].map(|it| mesh(default, it));
        let [old, new] = [&before, &after].map(Trial::of);
        for demand in [Demand::Never, Demand::Only, Demand::Always, Demand::NeverByChain].repeat(3)
        {
            // Two patterns mostly have a direct call between them, which leaves no chain to find.
            let ends = &["a", "b", "ab", "a*", "*b", "*"]
                [..if demand == Demand::NeverByChain { 4 } else { 6 }];
            let [from, to, excused] = [(); 3].map(|()| *random.choice(ends).unwrap());
            let (count, has_exception) = (random.choice([1, 2, 4]).unwrap(), random.u8(..3) == 0);
            let mut rule = guardrail(demand, &[from], &[to]);
            let post = with_methods(&["POST".into()]);
            let admin = PathTest::Prefix("/admin".into()).literally().unwrap();
            rule.requests = Requests::intersection_of(
                [(post, 2), (admin, 1)].into_iter().filter(|it| count <= it.1).map(|it| it.0),
            );
            if has_exception {
                rule = except(rule, calls_from(&[excused]));
            }
            let planned = Planned { before: Some(scene(before.clone())), ..Planned::default() };
            let mut judgement = scene(after.clone())
                .verify_after(planned, &[rule], Secrets::Hidden)
                .unwrap()
                .remove(0);
            judgement.gaps.clear();

            let is_local = |glob: &str, it: &Service| {
                it.id().peer.is_empty() && glob_matches(glob, &it.id().name)
            };
            let is_caller = |it: &Service| {
                let is_judged = match demand {
                    Demand::Only => !is_local(from, it),
                    Demand::Always => is_local(from, it),
                    _ => {
                        is_local(from, it)
                            || (from.contains('*') && glob_matches(from, &it.id().name))
                    }
                };
                is_judged && !(has_exception && is_local(excused, it))
            };
            let unwanted = |set: &Requests| {
                if demand == Demand::Always { set.complement() } else { set.clone() }
            };
            let (mut worst, mut has_new) = (Outcome::Denied, false);
            for (pair, verdicts) in new
                .0
                .iter()
                .filter(|((source, callee), _)| is_caller(source) && is_local(to, callee))
            {
                for (now, before) in verdicts.iter().zip(&old.0[pair]).take(count) {
                    worst = worst.min(outcome(&unwanted(now)));
                    has_new |=
                        outcome(&unwanted(now).without(&unwanted(before))) != Outcome::Denied;
                }
            }
            let case = format!(
                "{demand:?} {from} {to} but {excused} ({has_exception}), {count} requests, {default:?}, {}",
                json!(entries)
            );
            if demand == Demand::NeverByChain {
                let sources: BTreeSet<_> =
                    new.0.keys().map(|(it, _)| it).filter(|it| is_caller(it)).collect();
                let shortest = |least: Outcome| {
                    let passes = |it: &Requests| outcome(it) <= least;
                    new.shortest(sources.clone(), passes, |callee, it| {
                        is_local(to, callee) && it[..count].iter().any(passes)
                    })
                };
                let sure = judgement.breaches.iter().filter(|it| it.certainty == Certainty::Sure);
                assert_eq!(
                    sure.map(|it| it.chain.len().max(1)).min(),
                    shortest(Outcome::Allowed),
                    "{case}"
                );
                assert_eq!(
                    judgement.breaches.is_empty(),
                    shortest(Outcome::Unknown).is_none(),
                    "{case}"
                );
                *seen.entry(format!("chain of {:?}", shortest(Outcome::Allowed))).or_default() += 1;
                continue;
            }
            let expected = match worst {
                Outcome::Allowed => Status::Broken,
                Outcome::Denied => Status::Holds,
                _ => Status::Unproved,
            };
            assert_eq!(judgement.status_under(Gate::Every), expected, "{case}");
            assert_eq!(judgement.status_under(Gate::New) != Status::Holds, has_new, "{case}");
            *seen.entry(format!("{expected:?}, new: {has_new}")).or_default() += 1;
        }
    }
    for kind in ["Holds, new: false", "Broken, new: false", "Broken, new: true", "chain of Some(2)"]
    {
        assert!(seen.get(kind) > Some(&3), "{seen:?}");
    }
}
