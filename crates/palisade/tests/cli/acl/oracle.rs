//! Palisade's decisions against Consul's own, on random tokens.

use fastrand::Rng;
use palisade_access::Outcome;
use palisade_consul::Connection;
use palisade_consul::rights::{Estate, Holder};
use palisade_rules::{Access, Resource, Right};
use palisade_testkit::server::send;
use palisade_testkit::{Consul, Request};
use serde_json::{Value, json};

/// The most that Consul takes in one request.
const QUESTIONS_PER_TOKEN: usize = 64;

#[test]
fn decisions_are_those_of_consul() {
    compare(25);
}

#[test]
#[ignore = "takes a minute"]
fn decisions_are_those_of_consul_on_100_000_questions() {
    compare(800);
}

fn compare(tokens: usize) {
    for (seed, default) in [(1, "deny"), (2, "allow")] {
        let consul = Consul::options().config(&json!({"acl": {"default_policy": default}})).start();
        let is_recent = consul.request("GET", "/v1/peerings", "").status == 200;
        let mut maker = Maker { consul: &consul, random: Rng::with_seed(seed), is_recent, made: 0 };
        let tokens: Vec<_> = (0..tokens).map(|_| maker.token()).collect();
        let estate = read(&consul);
        let mut allowed = 0;
        for token in &tokens {
            let rights: Vec<_> = (0..QUESTIONS_PER_TOKEN).map(|_| maker.right()).collect();
            let holder = Holder::Token(token["AccessorID"].as_str().unwrap().into());
            for (right, is_allowed) in rights.iter().zip(ask(&consul, token, &rights)) {
                let decision = estate.decide(&holder, right, Some("dc1"));
                let expected = if is_allowed { Outcome::Allowed } else { Outcome::Denied };
                assert_eq!(decision.outcome(), expected, "{right}: {}\n{token}", decision.basis);
                allowed += usize::from(is_allowed);
            }
        }
        let asked = tokens.len() * QUESTIONS_PER_TOKEN;
        println!("default {default}: {asked} questions, {allowed} allowed");
        assert!((asked / 5..asked * 4 / 5).contains(&allowed), "the questions are one-sided");
    }
}

fn read(consul: &Consul) -> Estate {
    let environment = consul.environment();
    let token =
        environment.iter().find(|(name, _)| *name == "CONSUL_HTTP_TOKEN").unwrap().1.clone();
    let connection = Connection { address: consul.url().into(), token, ..Connection::default() };
    Estate::read(&palisade_consul::Consul::connect(&connection, Default::default()).unwrap())
        .unwrap()
}

fn ask(consul: &Consul, token: &Value, rights: &[Right]) -> Vec<bool> {
    let question = |it: &Right| json!({"Resource": it.resource.noun(), "Segment": it.name, "Access": it.access.name()});
    let mut request = Request::new("POST", "/v1/internal/acl/authorize")
        .with_header("X-Consul-Token", token["SecretID"].as_str().unwrap());
    request.body = rights.iter().map(question).collect::<Value>().to_string().into();
    let answers = send(consul.url(), &request).unwrap().body_json();
    assert_eq!(answers.as_array().unwrap().len(), rights.len());
    answers.as_array().unwrap().iter().map(|it| it["Allow"].as_bool().unwrap()).collect()
}

struct Maker<'a> {
    consul: &'a Consul,
    random: Rng,
    /// It has `mesh`, `peering` and node identities.
    is_recent: bool,
    made: usize,
}

impl Maker<'_> {
    fn token(&mut self) -> Value {
        let mut token = self.links();
        token["Roles"] = self.some(2, |maker| {
            let mut role = maker.links();
            role["Name"] = maker.unique_name().into();
            json!({"ID": maker.consul.put("/v1/acl/role", &role)["ID"]})
        });
        self.consul.put("/v1/acl/token", &token)
    }

    fn links(&mut self) -> Value {
        let mut links = json!({
            "Policies": self.some(2, Self::policy),
            "ServiceIdentities": self.some(1, |it| json!({"ServiceName": it.pick(&["a", "ab"]), "Datacenters": it.datacenters()})),
        });
        if self.is_recent {
            links["NodeIdentities"] =
                self.some(1, |it| json!({"NodeName": it.pick(&["a", "b"]), "Datacenter": it.pick(&["dc1", "dc2"])}));
        }
        links
    }

    /// No two tokens share a policy: Consul's merge writes into its cached copy of one.
    fn policy(&mut self) -> Value {
        let mut rules = String::new();
        for resource in self.resources().into_iter().filter(|it| !it.has_names()) {
            if self.random.u8(..4) == 0 {
                rules += &format!("{} = {:?}\n", resource.name(), self.level(resource));
            }
        }
        let mut headings = std::collections::BTreeSet::new();
        for _ in 0..self.random.usize(..14) {
            let any = self.pick(&Resource::LABELLED);
            let resource = self.pick(&[any, Resource::Key, Resource::Service]);
            let heading =
                format!("{}{} {:?}", resource.name(), self.pick(&["", "_prefix"]), self.name());
            let mut body = format!("policy = {:?}", self.level(resource));
            if resource == Resource::Service && self.random.bool() {
                body += &format!(" intentions = {:?}", self.level(resource));
            }
            if headings.insert(heading.clone())
                || body == body.to_lowercase() && rules == rules.to_lowercase()
            {
                rules += &format!("{heading} {{ {body} }}\n");
            }
        }
        let policy =
            json!({"Name": self.unique_name(), "Rules": rules, "Datacenters": self.datacenters()});
        json!({"ID": self.consul.put("/v1/acl/policy", &policy)["ID"]})
    }

    fn right(&mut self) -> Right {
        let any = self.pick(&self.resources());
        let resource = self.pick(&[any, any, Resource::Key, Resource::Intentions]);
        let access = match self.pick(resource.accesses()) {
            Access::Write if resource == Resource::Key && self.random.bool() => Access::WritePrefix,
            access => access,
        };
        let name = match self.random.u8(..12) {
            _ if !resource.has_names() => String::new(),
            0 => "*".into(),
            1 => "a-sidecar-proxy".into(),
            _ => self.name() + self.pick(&["", "", "a", "z"]),
        };
        Right::new(access, resource, &name)
    }

    fn resources(&self) -> Vec<Resource> {
        let is_new = |it: &Resource| matches!(it, Resource::Mesh | Resource::Peering);
        Resource::all().filter(|it| self.is_recent || !is_new(it)).collect()
    }

    fn level(&mut self, resource: Resource) -> String {
        let level = self.pick(resource.levels()).name();
        if self.random.u8(..20) == 0 { level.to_uppercase() } else { level.into() }
    }

    fn name(&mut self) -> String {
        (0..self.random.usize(..3))
            .map(|_| self.pick(&['a', 'a', 'a', 'b', 'b', 'A', '/', 'é', '*']))
            .collect()
    }

    fn datacenters(&mut self) -> Value {
        json!(self.pick::<&[&str]>(&[&[], &[], &[], &["dc1"], &["dc2"], &["dc1", "dc2"]]))
    }

    fn unique_name(&mut self) -> String {
        self.made += 1;
        format!("object-{}", self.made)
    }

    fn some(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> Value) -> Value {
        (0..self.random.usize(..=most)).map(|_| make(self)).collect()
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }
}
