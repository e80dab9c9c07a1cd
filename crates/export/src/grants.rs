//! Suggested grants as HCL: a file for each caller in Consul, and for each application in Illumio.

use std::collections::{BTreeMap, BTreeSet};

use palisade_consul::access::{PathMatch, SuggestedIntention};
use palisade_illumio::access::{Actors, Ingress, SuggestedRule};

use crate::hcl::{Body, quoted};
use crate::names::identifier;

const PROVIDERS: &str = "providers";
/// The PCE allows 255 characters. This leaves room for a number that makes the name unique.
const LONGEST_NAME: usize = 240;

#[derive(Default)]
pub struct GrantFiles {
    /// The blocks of each file, by its name without `.tf`.
    blocks: BTreeMap<String, Vec<String>>,
    labels: BTreeSet<String>,
    /// The source address of each provider, by its local name.
    providers: BTreeMap<&'static str, &'static str>,
}

impl GrantFiles {
    pub fn add_intentions(&mut self, intentions: &[SuggestedIntention]) {
        for own in intentions.chunk_by(|a, b| a.source == b.source) {
            self.providers.insert("consul", "hashicorp/consul");
            let file = self.new_file(&own[0].source.to_string());
            for intention in own {
                let name = format!("{} to {}", intention.source, intention.destination);
                self.add(&file, "consul_service_intention", &name, &intention_body(intention));
            }
        }
    }

    /// `taken` are the names that objects on the PCE have.
    pub fn add_rules(&mut self, rules: &[SuggestedRule], mut taken: BTreeSet<String>) {
        for own in rules.chunk_by(|a, b| a.application == b.application) {
            self.providers.insert("illumio-core", "illumio/illumio-core");
            let application = own[0].application.as_deref().unwrap_or("no application");
            let file = self.new_file(application);
            let mut rule_set = named(&format!("Seen flows of {application}"), &mut taken);
            rule_set.block("scopes", &Body::default());
            let rule_set = self.add(&file, "illumio-core_rule_set", application, &rule_set);
            for rule in own {
                self.add_rule(&file, &rule_set, rule, &mut taken);
            }
        }
    }

    /// The text of each file, by its name.
    pub fn files(&self) -> BTreeMap<String, String> {
        self.blocks.iter().map(|(name, blocks)| (format!("{name}.tf"), blocks.join("\n"))).collect()
    }

    /// The file that makes an empty folder a project.
    pub fn requirements(&self) -> (String, String) {
        let (mut required, mut terraform) = (Body::default(), Body::default());
        for (name, source) in &self.providers {
            required.attribute(name, body_with("source", quoted(source)).braced());
        }
        terraform.block("required_providers", &required);
        (format!("{PROVIDERS}.tf"), format!("terraform {}\n", terraform.braced()))
    }

    fn add_rule(
        &mut self,
        file: &str,
        rule_set: &str,
        rule: &SuggestedRule,
        taken: &mut BTreeSet<String>,
    ) {
        let title = format!("{} to {}", rule.consumers.describe(), rule.providers.describe());
        let mut body = body_with("rule_set_href", format!("{rule_set}.href"));
        body.attribute("enabled", "true".into());
        body.attribute("description", quoted(&shortened(&title)));
        for (side, actors) in [("consumers", &rule.consumers), ("providers", &rule.providers)] {
            let links: Vec<_> = match actors {
                Actors::Labels(labels) => labels.values().map(|it| ("label", quoted(it))).collect(),
                Actors::Workload { href, .. } => vec![("workload", quoted(href))],
                Actors::Addresses(addresses) => {
                    let mut list = named(&format!("Seen {side}: {title}"), taken);
                    for address in addresses {
                        list.block("ip_ranges", &body_with("from_ip", quoted(address)));
                    }
                    vec![(
                        "ip_list",
                        self.add(file, "illumio-core_ip_list", &title, &list) + ".href",
                    )]
                }
            };
            for (kind, href) in links {
                let mut actor = Body::default();
                actor.block(kind, &body_with("href", href));
                body.block(side, &actor);
            }
        }
        for service in &rule.services {
            body.block("ingress_services", &self.ingress(file, *service, taken));
        }
        let mut resolution = body_with("consumers", list(["workloads"]));
        resolution.attribute("providers", list(["workloads"]));
        body.block("resolve_labels_as", &resolution);
        self.add(file, "illumio-core_security_rule", &title, &body);
    }

    /// A rule can spell out only TCP and UDP. Any other protocol needs a service.
    fn ingress(&mut self, file: &str, ingress: Ingress, taken: &mut BTreeSet<String>) -> Body {
        match ingress {
            Ingress::Port { protocol, port } => {
                let mut body = body_with("proto", protocol.to_string());
                body.attribute("port", port.to_string());
                body
            }
            Ingress::Protocol { protocol, icmp_type } => {
                let name = format!("Seen protocol {protocol}");
                let (mut service, mut ports) =
                    (named(&name, taken), body_with("proto", protocol.to_string()));
                if let Some(icmp_type) = icmp_type {
                    ports.attribute("icmp_type", icmp_type.to_string());
                }
                service.block("service_ports", &ports);
                body_with("href", self.add(file, "illumio-core_service", &name, &service) + ".href")
            }
        }
    }

    /// Starts a file with an unused name. The name must not end in `override`, which would make it
    /// an override file for Terraform.
    fn new_file(&mut self, name: &str) -> String {
        let is_free = |it: &str| {
            it != PROVIDERS && !it.ends_with("override") && !self.blocks.contains_key(it)
        };
        let file = first_free(&identifier(name), "_", is_free);
        self.blocks.insert(file.clone(), Vec::new());
        file
    }

    /// Returns the resource's address.
    fn add(&mut self, file: &str, type_name: &str, name: &str, body: &Body) -> String {
        let label = first_free(&identifier(name), "_", |it| {
            !self.labels.contains(&format!("{type_name}.{it}"))
        });
        let block = format!("resource \"{type_name}\" \"{label}\" {}\n", body.braced());
        self.blocks.entry(file.to_owned()).or_default().push(block);
        let address = format!("{type_name}.{label}");
        self.labels.insert(address.clone());
        address
    }
}

fn intention_body(intention: &SuggestedIntention) -> Body {
    let SuggestedIntention { source, destination, permissions, denies_the_rest } = intention;
    let mut body = Body::default();
    for (name, value) in [
        ("source_name", &source.name),
        ("source_namespace", &source.namespace),
        ("source_partition", &source.partition),
        ("source_peer", &source.peer),
        ("destination_name", &destination.name),
        ("destination_namespace", &destination.namespace),
        ("destination_partition", &destination.partition),
    ] {
        // A source's namespace and partition default to the destination's, so `default` may need to
        // be explicit.
        let needs_explicit_default = (name == "source_namespace"
            && !destination.namespace.is_empty())
            || (name == "source_partition"
                && !destination.partition.is_empty()
                && source.peer.is_empty());
        if !value.is_empty() {
            body.attribute(name, quoted(value));
        } else if needs_explicit_default {
            body.attribute(name, quoted("default"));
        }
    }
    if permissions.is_empty() {
        body.attribute("action", quoted("allow"));
    }
    for (path, methods) in permissions {
        body.block("permissions", &permission("allow", path, methods));
    }
    if *denies_the_rest {
        body.block(
            "permissions",
            &permission("deny", &PathMatch::Prefix("/".into()), &BTreeSet::new()),
        );
    }
    body
}

fn permission(action: &str, path: &PathMatch, methods: &BTreeSet<String>) -> Body {
    let mut http = match path {
        PathMatch::Exact(path) => body_with("path_exact", quoted(path)),
        PathMatch::Prefix(prefix) => body_with("path_prefix", quoted(prefix)),
        PathMatch::Regex(expression) => body_with("path_regex", quoted(expression)),
    };
    if !methods.is_empty() {
        http.attribute("methods", list(methods.iter().map(String::as_str)));
    }
    let mut body = body_with("action", quoted(action));
    body.block("http", &http);
    body
}

/// A body with one attribute.
fn body_with(name: &str, expression: String) -> Body {
    let mut body = Body::default();
    body.attribute(name, expression);
    body
}

fn list<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", items.into_iter().map(quoted).collect::<Vec<_>>().join(", "))
}

fn named(name: &str, taken: &mut BTreeSet<String>) -> Body {
    let name = first_free(&shortened(name), " ", |it| !taken.contains(it));
    let body = body_with("name", quoted(&name));
    taken.insert(name);
    body
}

fn shortened(text: &str) -> String {
    text.chars().take(LONGEST_NAME).collect()
}

fn first_free(stem: &str, separator: &str, is_free: impl Fn(&str) -> bool) -> String {
    let (mut name, mut number) = (stem.to_owned(), 1_usize);
    while !is_free(&name) {
        number += 1;
        name = format!("{stem}{separator}{number}");
    }
    name
}
