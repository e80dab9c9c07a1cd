//! The readers, on what real sidecars wrote.

use palisade_access::traffic::{Fate, Source};
use serde_json::json;

use super::names::Peer;
use super::paths::{PathTree, generalised};
use super::*;

fn log(text: &str, service: Option<&str>) -> anyhow::Result<Source> {
    read_log("log", text.as_bytes(), &LogOptions { service, since: None, names: &Names::default() })
}

fn calls(source: &Source) -> Vec<String> {
    let calls = source.calls.iter();
    calls
        .map(|it| format!("{}>{} {} {:?} {}", it.from, it.to, it.request(), it.result, it.count))
        .collect()
}

#[test]
fn a_callees_log_gives_callers_paths_and_refusals() {
    let api = log(include_str!("recorded/api.log"), None).unwrap();
    let expected = [
        "batch>api GET /v1/reports/daily Passed 1",
        "shop>api GET /v1/orders/{number} Passed 6",
        "shop>api GET /v1/users/{uuid}/cart Passed 1",
        "shop>api POST /v1/orders Passed 2",
    ];
    assert_eq!(calls(&api), expected);
    assert_eq!((api.notes.len(), Vec::from_iter(api.all_calls_to)), (0, vec!["api".into()]));

    let health_check = json!({"start_time": "2026-01-01T00:00:00Z", "caller": null,
        "callee": "spiffe://a.consul/ns/default/dc/dc1/svc/db", "upstream_cluster": "local_app"});
    assert_eq!(log(&health_check.to_string(), None).unwrap().notes, [""; 0]);

    let untidy =
        include_str!("recorded/db.log").replace("\n{", "\r\n\n[pod/db/envoy] {") + "{\"start_ti";
    let db = log(&untidy, None).unwrap();
    assert_eq!(calls(&db), ["api>db  Passed 3", "batch>db  Refused 1"]);
    assert_eq!(db.notes, ["1 line not understood."]);
    assert!(db.all_calls_to.is_empty(), "such a log proves no grant unused");
}

#[test]
fn the_default_format_needs_its_service_and_tells_no_refusal() {
    let text = include_str!("recorded/default-format.log");
    assert!(log(text, None).unwrap_err().to_string().contains("--service"));
    let shop = log(text, Some("shop")).unwrap();
    let expected = [
        "shop>api GET /admin Unknown 1",
        "shop>api GET /v1/orders/{number} Unknown 1",
        "shop>db  Unknown 2",
    ];
    assert_eq!(calls(&shop), expected);
    assert!(shop.all_calls_to.is_empty());

    let since = "2026-12-29T22:40:34Z".parse().ok();
    let options = LogOptions { service: Some("shop"), since, names: &Names::default() };
    let later = read_log("log", text.as_bytes(), &options).unwrap();
    assert_eq!((later.calls.len(), later.since.as_deref()), (2, Some("2026-12-29T22:40:34Z")));
    assert!(log("hello\n{\"level\":\"info\"}", None).is_err());
}

#[test]
fn only_a_gateways_forwarded_certificate_names_the_caller() {
    let (gateway, remote) =
        ("spiffe://a.consul/gateway/mesh/dc/dc1", "spiffe://b.consul/ns/default/dc/dc2/svc/web");
    let forwarded = format!("By=x;Hash=1;Subject=\"\";URI={remote},By=y;URI={gateway}");
    let peer = Peer { name: "west".into(), server_name: String::new(), datacenter: "dc2".into() };
    let known = Names { peers: vec![peer], ..Names::default() };
    for (caller, forwarded, names, expected) in [
        (gateway, Some(&forwarded), &known, Some("peer:west/web")),
        (gateway, Some(&forwarded), &Names::default(), Some("peer:b.consul/web")),
        (gateway, None, &known, None),
        ("spiffe://a.consul/ns/default/dc/dc1/svc/shop", Some(&forwarded), &known, Some("shop")),
    ] {
        let line = json!({"start_time": "2026-01-01T00:00:00Z", "caller": caller, "forwarded_cert": forwarded,
            "callee": "spiffe://a.consul/ns/default/dc/dc1/svc/api"});
        let options = LogOptions { service: None, since: None, names };
        let source = read_log("log", line.to_string().as_bytes(), &options).unwrap();
        assert_eq!(source.calls.first().map(|it| it.from.as_str()), expected);
    }
}

#[test]
fn a_cluster_is_named_by_its_service() {
    let names = Names { services: ["web.api".into()].into(), ..Names::default() };
    for (cluster, expected) in [
        ("v2.api.default.dc1.internal.t.consul", Some("api")),
        ("a1b2~v2.web.api.default.dc1.internal.t.consul", Some("web.api")),
        ("api.team.part.dc1.internal-v1.t.consul", Some("part/team/api")),
        ("api.default.west.external.t.consul", Some("peer:west/api")),
        ("geo.default.dc1.query.t.consul", None),
    ] {
        assert_eq!(names.of_cluster(cluster).as_deref(), expected, "{cluster}");
    }
}

#[test]
fn metrics_give_the_pairs_that_were_tried() {
    let source =
        read_metrics("m", include_bytes!("recorded/metrics.txt").as_slice(), &Names::default())
            .unwrap();
    let expected =
        ["api>db  Unknown 3", "batch>api  Unknown 1", "batch>db  Unknown 1", "shop>api  Unknown 9"];
    assert_eq!(calls(&source), expected);
    assert_eq!(source.all_calls_from.len(), 4);
    assert!(read_metrics("m", b"up 1".as_slice(), &Names::default()).is_err());
}

#[test]
fn no_id_query_or_name_of_a_user_stays_in_a_path() {
    for (path, expected) in [
        ("/", "/"),
        ("/v1/orders/42/?token=hush", "/v1/orders/{number}/"),
        ("/users/alice/cart", "/users/{id}/cart"),
        ("/mail/alice@example.com", "/mail/{id}"),
        ("/a/deadbeefcafe;session=1/ord_91Xk27", "/a/{id}/{id}"),
        ("/shop.v1.Orders/Get", "/shop.v1.Orders/Get"),
    ] {
        assert_eq!(generalised(path), expected);
    }
}

#[test]
fn endless_paths_take_bounded_room_and_none_is_lost() {
    let (mut random, mut slugs, mut noise) =
        (fastrand::Rng::with_seed(1), PathTree::default(), PathTree::default());
    for _ in 0..5000 {
        let mut word = |length| String::from_iter((0..length).map(|_| random.char('k'..='z')));
        slugs.add("GET", &format!("/articles/{}/text", word(6)), Fate::Passed);
        noise.add(
            "GET",
            &format!("/{}/{}/{}/{}", word(1), word(1), word(1), word(1)),
            Fate::Passed,
        );
    }
    assert_eq!(
        slugs.into_requests(),
        [("GET".into(), "/articles/{id}/text".into(), Fate::Passed, 5000)]
    );
    let noise = noise.into_requests();
    assert!(noise.len() <= 2000);
    assert_eq!(noise.iter().map(|it| it.3).sum::<u64>(), 5000);
}
