//! Which rules match a flow: the `allow` and `policy_check` endpoints.

use std::{collections::BTreeMap, net::IpAddr};

use ipnet::IpNet;
use serde_json::{Value, json};

use crate::{
    admission::label_or_group,
    kind::Kind,
    message::{Call, Outcome, Reply, items, text},
    store::{Object, Objects, Store, Version, parent},
};

/// One end of a flow.
struct End<'a> {
    /// Null for an address outside the estate.
    workload: &'a Value,
    addresses: Vec<IpAddr>,
}

struct Policy<'a> {
    store: &'a Store,
    objects: &'a Objects,
}

impl Store {
    pub fn policy_check(&self, version: Version, call: &Call) -> Outcome<Value> {
        let (source, destination) = (self.end("src", call)?, self.end("dst", call)?);
        let number = |name| call.parameter(name).and_then(|number| number.parse().ok());
        let (Some(port), Some(protocol)) = (number("port"), number("protocol")) else {
            return Err(Reply::invalid("port and protocol are required"));
        };
        let policy = Policy { store: self, objects: self.version(version) };
        let matching = |kind: Kind, overrides: bool| -> Value {
            let rules = policy
                .objects
                .values()
                .filter(|rule| rule.kind == kind && (rule.body["override"] == true) == overrides);
            rules
                .filter(|rule| {
                    policy.covers_port(rule, port, protocol)
                        && policy.joins(rule, &source, &destination)
                })
                .map(|rule| self.render(rule, version))
                .collect()
        };
        Ok(json!({
            "sec_rules": matching(Kind::Rule, false),
            "deny_rules": matching(Kind::DenyRule, false),
            "override_deny_rules": matching(Kind::DenyRule, true),
        }))
    }

    fn end(&self, side: &str, call: &Call) -> Outcome<End<'_>> {
        if let Some(href) = call.parameter(&format!("{side}_workload")) {
            let workload = &self.find(href).map_err(|_| Reply::invalid_uri(href))?.body;
            let addresses = items(&workload["interfaces"])
                .iter()
                .filter_map(|i| text(&i["address"]).parse().ok());
            return Ok(End { workload, addresses: addresses.collect() });
        }
        let address =
            call.parameter(&format!("{side}_external_ip")).and_then(|address| address.parse().ok());
        let address = address.ok_or_else(|| {
            Reply::invalid(&format!("{side}_workload or {side}_external_ip is required"))
        })?;
        Ok(End { workload: &Value::Null, addresses: vec![address] })
    }
}

impl Policy<'_> {
    fn body(&self, reference: &Value) -> &Value {
        self.objects.get(text(&reference["href"])).map_or(&Value::Null, |object| &object.body)
    }

    fn covers_port(&self, rule: &Object, port: i64, protocol: i64) -> bool {
        let covers = |range: &Value| {
            let from = range["port"].as_i64().filter(|from| *from >= 0);
            let in_range = from.is_none_or(|from| {
                (from..=range["to_port"].as_i64().unwrap_or(from)).contains(&port)
            });
            range["proto"] == -1 || (range["proto"] == protocol && in_range)
        };
        let mut services = items(&rule.body["ingress_services"]).iter();
        services.any(|service| {
            covers(service) || items(&self.body(service)["service_ports"]).iter().any(covers)
        })
    }

    fn joins(&self, rule: &Object, source: &End, destination: &End) -> bool {
        let Some(rule_set) = self.objects.get(parent(rule.href())) else { return false };
        if ![rule, rule_set].iter().all(|object| object.is_live() && object.body["enabled"] == true)
        {
            return false;
        }
        let is_extra_scope = rule.body["unscoped_consumers"] == true;
        items(&rule_set.body["scopes"]).iter().flat_map(|scope| self.expand(items(scope))).any(
            |scope| {
                let consumer_scope = if is_extra_scope { &[] } else { scope.as_slice() };
                self.selects(&rule.body["providers"], &scope, destination)
                    && self.selects(&rule.body["consumers"], consumer_scope, source)
            },
        )
    }

    /// A label group in a scope stands for one scope per member.
    fn expand(&self, scope: &[Value]) -> Vec<Vec<Value>> {
        scope.iter().fold(vec![Vec::new()], |scopes, member| {
            let choices = match member["exclusion"] == true {
                true => vec![member.clone()],
                false => self
                    .labels(member)
                    .into_iter()
                    .map(|href| json!({"label": {"href": href}}))
                    .collect(),
            };
            scopes
                .iter()
                .flat_map(|scope| {
                    choices.iter().map(|choice| [scope.clone(), vec![choice.clone()]].concat())
                })
                .collect()
        })
    }

    /// The labels that an actor stands for, through any depth of subgroups.
    fn labels(&self, actor: &Value) -> Vec<Value> {
        let mut labels: Vec<_> =
            actor.get("label").map(|label| label["href"].clone()).into_iter().collect();
        let mut groups = vec![&actor["label_group"]];
        let mut next = 0;
        while let Some(group) = groups.get(next).map(|group| self.body(group)) {
            labels.extend(items(&group["labels"]).iter().map(|label| label["href"].clone()));
            let unseen: Vec<_> =
                items(&group["sub_groups"]).iter().filter(|sub| !groups.contains(sub)).collect();
            groups.extend(unseen);
            next += 1;
        }
        labels
    }

    fn by_key<'a>(&'a self, actors: &'a [Value]) -> BTreeMap<&'a str, Vec<&'a Value>> {
        let mut keys = BTreeMap::<_, Vec<_>>::new();
        for actor in actors.iter().filter(|actor| !label_or_group(actor).is_null()) {
            keys.entry(self.store.key_of(label_or_group(actor))).or_default().push(actor);
        }
        keys
    }

    fn carries(&self, workload: &Value, actors: &[Value]) -> bool {
        self.by_key(actors).into_iter().all(|(key, actors)| {
            let Some(own) =
                items(&workload["labels"]).iter().find(|label| self.store.key_of(label) == key)
            else {
                return false;
            };
            let (excluded, included): (Vec<&Value>, Vec<&Value>) =
                actors.into_iter().partition(|a| a["exclusion"] == true);
            let among = |actors: &[&Value]| {
                actors.iter().any(|actor| self.labels(actor).contains(&own["href"]))
            };
            !among(&excluded) && (included.is_empty() || among(&included))
        })
    }

    fn selects(&self, actors: &Value, scope: &[Value], end: &End) -> bool {
        let actors = items(actors);
        let (keys, fixed) = (self.by_key(actors), self.by_key(scope));
        // The PCE accepts a rule that uses a key which its scope fixes, and ignores it.
        if keys.keys().any(|key| {
            fixed.get(key).is_some_and(|members| members.iter().any(|m| m["exclusion"] != true))
        }) {
            return false;
        }
        let is_listed = |actor: &Value| {
            end.addresses.iter().any(|address| lists(self.body(&actor["ip_list"]), *address))
        };
        if actors.iter().any(is_listed) {
            return true;
        }
        let is_named = |actor: &Value| {
            actor["actors"] == "ams" || actor["workload"]["href"] == end.workload["href"]
        };
        !end.workload.is_null()
            && self.carries(end.workload, scope)
            && (actors.iter().any(is_named)
                || (!keys.is_empty() && self.carries(end.workload, actors)))
    }
}

fn lists(ip_list: &Value, address: IpAddr) -> bool {
    let holds = |range: &&Value| {
        let from = text(&range["from_ip"]);
        match (from.parse::<IpNet>(), from.parse::<IpAddr>()) {
            (Ok(net), _) => net.contains(&address),
            (_, Ok(from)) => {
                (from..=text(&range["to_ip"]).parse().unwrap_or(from)).contains(&address)
            }
            _ => false,
        }
    };
    let holding: Vec<_> = items(&ip_list["ip_ranges"]).iter().filter(holds).collect();
    !holding.is_empty() && holding.iter().all(|range| range["exclusion"] != true)
}
