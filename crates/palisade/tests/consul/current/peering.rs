use palisade_testkit::{
    Action, Consul, Fault, Lifecycle, Project, assert_includes, example, wait_until,
};
use serde_json::{Value, json};

const DIALER: &str = "consul_peering.eu";
const ACCEPTOR: &str = "consul_peering_token.us";

/// As in the examples, `us` dials `eu`.
struct Clusters {
    us: Consul,
    eu: Consul,
}

impl Clusters {
    fn start() -> Self {
        let [us, eu] =
            ["us", "eu"].map(|name| Consul::options().current().datacenter(name).start());
        Self { us, eu }
    }

    fn token(&self) -> String {
        let answer = self.eu.post("/v1/peering/token", &json!({"PeerName": "us"}));
        answer["PeeringToken"].as_str().unwrap().into()
    }

    fn dial(&self, token: &Value) {
        self.us.post("/v1/peering/establish", &json!({"PeerName": "eu", "PeeringToken": token}));
        self.active_ids();
    }

    /// Each side's id, once both are active.
    fn active_ids(&self) -> [Value; 2] {
        [(&self.us, "eu"), (&self.eu, "us")].map(|(cluster, peer)| {
            cluster.await_peering(peer, "ACTIVE");
            cluster.get(&format!("/v1/peering/{peer}"))["ID"].take()
        })
    }
}

fn dialing(token: &str, region: &str) -> String {
    let config = example("resources/consul_peering").replace("eu-west", region);
    config.replace("sensitive   = true", &format!("sensitive = true\ndefault = \"{token}\""))
}

fn end(cluster: &Consul, peer: &str) {
    let path = format!("/v1/peering/{peer}");
    cluster.delete(&path);
    wait_until("the peering is gone", || cluster.find(&path).is_none());
}

fn apply_with(project: &Project, flag: &str) -> palisade_testkit::Run {
    project.run(&["apply", "-auto-approve", flag])
}

#[test]
fn peering_lifecycle() {
    let clusters = Clusters::start();
    let (project, relay) = clusters.us.relayed_project();
    relay.fail_next(1, "POST", "/v1/peering/establish", Fault::ResetAfter);
    let first = clusters.token();
    let life = Lifecycle::new(&project, DIALER, |_| clusters.us.find("/v1/peering/eu"))
        .create(&dialing(&first, "eu-west"), &json!({"Meta": {"region": "eu-west"}}))
        .import("eu");
    let ids = clusters.active_ids();
    let life = life
        .update(&dialing(&first, "eu-north"), &json!({"Meta": {"region": "eu-north"}}))
        .update(&dialing(&clusters.token(), "eu-south"), &json!({"Meta": {"region": "eu-south"}}))
        .check(|state| assert_includes(state, &json!({"id": "eu", "peer_id": ids[1]})));
    assert_eq!(clusters.active_ids(), ids);

    end(&clusters.eu, "us");
    clusters.us.await_peering("eu", "TERMINATED");
    project
        .plan()
        .assert_changes(&[(DIALER, Action::Update)])
        .assert_says("other cluster has ended");
    let life = life.update(&dialing(&clusters.token(), "eu-west"), &json!({"Name": "eu"}));
    assert_ne!(clusters.active_ids(), ids);
    life.destroy();
}

#[test]
fn a_refused_dial_leaves_no_new_peering_and_keeps_a_live_one_as_it_was() {
    let clusters = Clusters::start();
    let project = clusters.us.project();
    let (void, good) = (clusters.token(), clusters.token());
    project.config(&dialing(&void, "eu-west")).apply_fails().assert_says("new peering token");
    assert_eq!((clusters.us.find("/v1/peering/eu"), project.addresses().len()), (None, 0));

    project.config(&dialing(&good, "eu-west")).apply();
    let ids = clusters.active_ids();
    let other = clusters.eu.post("/v1/peering/token", &json!({"PeerName": "other"}));
    project.config(&dialing(other["PeeringToken"].as_str().unwrap(), "eu-north"));
    project.apply_fails().assert_says("is for another peering");
    apply_with(&project, &format!("-replace={DIALER}")).expect_failure();
    let held = json!({"PeerID": ids[1], "Meta": {"region": "eu-west"}});
    assert_includes(&clusters.us.get("/v1/peering/eu"), &held);

    let second = clusters.us.project();
    second.config(&dialing(&clusters.token(), "eu-west")).apply_fails().assert_says("import {");
    assert_eq!((clusters.active_ids(), second.addresses().len()), (ids, 0));
}

#[test]
fn a_peering_that_never_connected_shows_in_the_plan() {
    let clusters = Clusters::start();
    let (void, good) = (clusters.token(), clusters.token());
    let dial = json!({"PeerName": "eu", "PeeringToken": void, "Meta": {"region": "eu-west"}});
    assert_eq!(clusters.us.request("POST", "/v1/peering/establish", dial.to_string()).status, 403);

    let project = clusters.us.project();
    project.config(&dialing(&good, "eu-west")).run(&["import", DIALER, "eu"]).expect_success();
    project.plan().assert_changes(&[(DIALER, Action::Update)]).assert_says("never connected");
    project.apply();
    clusters.active_ids();
}

#[test]
fn peering_token_lifecycle() {
    let clusters = Clusters::start();
    let (project, config) = (clusters.eu.project(), example("resources/consul_peering_token"));
    let token = || project.attributes(ACCEPTOR)["peering_token"].take();
    let moved = config.replace("us-east", "us-west");
    let life = Lifecycle::new(&project, ACCEPTOR, |_| clusters.eu.find("/v1/peering/us"))
        .create(&config, &json!({"Meta": {"region": "us-east"}}))
        .import("us")
        .outside_delete(|_| end(&clusters.eu, "us"))
        .update(&moved, &json!({"Meta": {"region": "us-west"}}));
    let first = token();
    clusters.dial(&first);
    let ids = clusters.active_ids();

    project.config(&config).apply_fails().assert_says("cannot change the `meta`");
    project.config(&config.replace("\"us\" {", "\"renamed\" {")).plan_fails().assert_says("moved");
    apply_with(project.config(&moved), &format!("-replace={ACCEPTOR}")).expect_success();
    assert_ne!(token(), first);
    let second = clusters.eu.project();
    second.config(&config).apply_fails().assert_says("import {");
    assert_eq!((clusters.active_ids(), second.addresses().len()), (ids, 0));

    end(&clusters.us, "eu");
    clusters.eu.await_peering("us", "TERMINATED");
    life.update(&moved, &json!({"State": "PENDING"})).check(|_| clusters.dial(&token())).destroy();
}

#[test]
fn data_sources_and_queries_read_peerings() {
    let clusters = Clusters::start();
    clusters.dial(&clusters.token().into());
    let [own, other] = clusters.active_ids();
    let project = clusters.us.project();
    let lookups =
        ["peering", "peerings"].map(|name| example(&format!("data-sources/consul_{name}")));
    project.config(&lookups.concat()).apply();
    let expected = json!({"id": own, "peer_id": other, "state": "ACTIVE", "deleted_at": ""});
    assert_includes(&project.attributes("data.consul_peering.eu"), &expected);
    assert_includes(&project.attributes("data.consul_peerings.all"), &json!({"peers": [expected]}));
    project.write("all.tfquery.hcl", "list \"consul_peering\" \"all\" {\n  provider = consul\n}\n");
    project.config("provider \"consul\" {}").run(&["query"]).expect_success().assert_says("=eu");
}
