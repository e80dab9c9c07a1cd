//! One team's configuration, and the seeded ways in which it changes.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::json;

const SINGLE: &str = "consul_service_intention";
const BY_ID: &str = "consul_intention";
const BY_SOURCE: &str = "consul_source_intentions";
const WHOLE: &str = "consul_config_entry";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Grant {
    pub source: String,
    pub destination: String,
    pub action: String,
    pub description: String,
}

#[derive(Default)]
pub struct HandOver {
    /// The `moved`, `removed` and `import` blocks that it takes.
    pub blocks: String,
    pub replace: Vec<String>,
}

pub struct Estate {
    seed: u64,
    team: usize,
    /// By type and label.
    resources: BTreeMap<(&'static str, &'static str), Vec<Grant>>,
    forgotten: Vec<String>,
}

impl Estate {
    /// All teams share three destinations. The first has the whole entry of one, with its `Meta`.
    pub fn new(seed: u64, team: usize, random: &mut Rng) -> Self {
        let mut estate = Self { seed, team, resources: BTreeMap::new(), forgotten: Vec::new() };
        let mut anywhere = || random.choice(["ledger", "stock", "old"]).unwrap();
        let own = if team == 0 { "ledger".into() } else { format!("own{team}") };
        let grant = |source, destination: &str, action| estate.grant(source, destination, action);
        estate.resources = [
            ((SINGLE, "guard"), vec![grant("guard", anywhere(), "deny")]),
            ((BY_ID, "old"), vec![grant("old", "old", "deny")]),
            (
                (BY_SOURCE, "app"),
                vec![grant("app", "ledger", "allow"), grant("app", "old", "allow")],
            ),
            ((WHOLE, "entry"), vec![grant("barred", &own, "deny"), grant("guest", &own, "allow")]),
        ]
        .into();
        estate
    }

    pub fn change(&mut self, random: &mut Rng) {
        let added = self.grant("app", "stock", "allow");
        let app = self.of(BY_SOURCE, "app");
        if random.bool() {
            app.remove(random.usize(..2));
        }
        app.push(added);
        let entry = self.of(WHOLE, "entry");
        let source = format!("{}2", entry[1].source);
        match random.u8(..3) {
            0 => entry[1].action = "deny".into(),
            1 => entry[1].source = source,
            _ => entry.push(Grant { source, ..entry[0].clone() }),
        }
        for grants in self.resources.values_mut().filter(|_| random.bool()) {
            for grant in grants {
                grant.description = "changed".into();
            }
        }
    }

    pub fn hand_over(&mut self, random: &mut Rng) -> HandOver {
        let blocks = match random.u8(..5) {
            0 => self.move_to((SINGLE, "guard"), "renamed"),
            1 => self.move_to((BY_ID, "old"), "moved"),
            2 => {
                let grant = self.of(BY_SOURCE, "app").pop().unwrap();
                self.forgotten.push(grant.destination.clone());
                self.import("split", grant)
            }
            3 if self.team != 0 => {
                let grants = self.resources.remove(&(WHOLE, "entry")).unwrap();
                let imports = ["first", "second", "third"].into_iter().zip(grants);
                let imports: String = imports.map(|(label, it)| self.import(label, it)).collect();
                format!(
                    "removed {{\nfrom = {WHOLE}.entry\nlifecycle {{ destroy = false }}\n}}\n{imports}"
                )
            }
            _ => {
                let all = self.resources.keys();
                let replace = all.map(|(kind, label)| format!("-replace={kind}.{label}")).collect();
                return HandOver { replace, ..HandOver::default() };
            }
        };
        HandOver { blocks, ..HandOver::default() }
    }

    /// Only the first team's `Meta` stays.
    pub fn leave(&mut self) {
        self.resources.clear();
        if self.team == 0 {
            self.resources.insert((WHOLE, "entry"), Vec::new());
        }
    }

    pub fn source_prefix(&self) -> String {
        format!("s{}-t{}-", self.seed, self.team)
    }

    pub fn grants(&self) -> BTreeSet<Grant> {
        self.resources.values().flatten().cloned().collect()
    }

    pub fn hcl(&self) -> String {
        let block = |((kind, label), grants): (&(&str, &str), &Vec<Grant>)| {
            format!("resource \"{kind}\" \"{label}\" {{\n{}\n}}\n", self.arguments(kind, grants))
        };
        self.resources.iter().map(block).collect()
    }

    fn arguments(&self, kind: &str, grants: &[Grant]) -> String {
        let arguments = match kind {
            WHOLE => {
                let source = |it: &Grant| json!({"Name": it.source, "Action": it.action, "Description": it.description});
                let is_shared = self.team == 0;
                let entry = json!({
                    "Sources": grants.iter().map(source).collect::<Vec<_>>(),
                    "Meta": is_shared.then(|| json!({"owner": "first"})),
                });
                let name =
                    grants.first().map_or(self.destination("ledger"), |it| it.destination.clone());
                json!({"kind": "service-intentions", "name": name, "config_json": entry.to_string(),
                    "unmanaged_sources": is_shared.then_some("keep")})
            }
            BY_SOURCE => {
                json!({"source_name": grants[0].source, "description": grants[0].description,
                "destinations": grants.iter().map(|it| &it.destination).collect::<Vec<_>>(),
                "forget": self.forgotten})
            }
            _ => json!({"source_name": grants[0].source, "destination_name": grants[0].destination,
                "action": grants[0].action, "description": grants[0].description}),
        };
        let lines =
            arguments.as_object().unwrap().iter().map(|(name, it)| format!("{name} = {it}\n"));
        lines.collect()
    }

    fn grant(&self, source: &str, destination: &str, action: &str) -> Grant {
        Grant {
            source: self.source_prefix() + source,
            destination: self.destination(destination),
            action: action.into(),
            description: String::new(),
        }
    }

    fn destination(&self, name: &str) -> String {
        format!("s{}-{name}", self.seed)
    }

    fn of(&mut self, kind: &'static str, label: &'static str) -> &mut Vec<Grant> {
        self.resources.get_mut(&(kind, label)).unwrap()
    }

    fn move_to(&mut self, from: (&'static str, &'static str), label: &'static str) -> String {
        let grants = self.resources.remove(&from).unwrap();
        self.resources.insert((SINGLE, label), grants);
        format!("moved {{\nfrom = {}.{}\nto = {SINGLE}.{label}\n}}\n", from.0, from.1)
    }

    fn import(&mut self, label: &'static str, grant: Grant) -> String {
        let id = format!("{}:{}", grant.source, grant.destination);
        self.resources.insert((SINGLE, label), vec![grant]);
        format!("import {{\nto = {SINGLE}.{label}\nid = \"{id}\"\n}}\n")
    }
}
