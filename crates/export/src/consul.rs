//! What to export of Consul. Several types can manage one object, so one view of each is chosen.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use palisade_consul::acl::{AuthMethod, BindingRule, Replication, Route, TOKENS, Token};
use palisade_consul::mesh::entry::INTENTIONS;
use palisade_consul::mesh::intentions::{
    GrantAction, Intention, ServiceIntention, SourceIntentions,
};
use palisade_consul::mesh::managed::ConfigEntry;
use palisade_consul::{Consul, ConsulProvider, is_missing_feature};
use palisade_model::{Attribute, Json, Value, text_of};
use palisade_plugin::{Definition, Listed, Resource, ResourceType};

use super::keys::Sorted;
use super::{Estate, Filter, list};

const PROVIDER: (&str, &str) = ("consul", "hashicorp/consul");
const PREFIX: &str = "consul_key_prefix";
const KEYS: &str = "consul_keys";
const FILTERED: &str = "Consul left out those that the token may not read";
/// Types that manage the same objects as another type, and cluster-wide settings. They are exported
/// only when `--type` names them.
const ON_REQUEST: [&str; 8] = [
    "consul_config_entry_",
    "consul_intention",
    "consul_source_intentions",
    "_attachment",
    "consul_catalog_entry",
    "consul_agent_service",
    "consul_certificate_authority",
    "consul_autopilot_config",
];
/// Which file a type goes to, by a word in its name. The first match counts.
const AREAS: [(&str, &str); 8] = [
    ("_acl_", "acl"),
    ("intention", "intentions"),
    ("config_entry", "config_entries"),
    ("_key", "kv"),
    ("peering", "peering"),
    ("_node", "catalog"),
    ("_service", "catalog"),
    ("_query", "catalog"),
];

pub struct Options {
    pub kv: bool,
    /// Plain allows become one `consul_source_intentions` per caller.
    pub by_source: bool,
}

/// `progress` is told each type before it is read.
pub fn read(
    consul: &Consul,
    filter: &Filter,
    options: &Options,
    progress: &dyn Fn(&str),
) -> Result<Estate> {
    let provider = Definition::of::<ConsulProvider>();
    let kinds = filter.choose(&provider, |name| match name {
        PREFIX | KEYS => options.kv,
        _ => !ON_REQUEST.iter().any(|it| name.contains(it)),
    })?;
    let mut reader = Reader {
        consul,
        provider: &provider,
        filter,
        options,
        datacenter: Value::from(consul.datacenter("")?),
        whole_destinations: None,
        estate: Estate::new(PROVIDER),
    };
    let datacenter = consul.datacenter("")?;
    let token_primary = reader.choose_copies(&datacenter)?;
    for kind in kinds {
        progress(kind.name);
        if let Some(primary) = &token_primary
            && !reader.can_read_through(primary, kind, &datacenter)
        {
            continue;
        }
        match reader.read(kind) {
            // A cluster without the feature has no such objects, so nothing is missed.
            Err(error) if is_missing_feature(&error) => {}
            Err(error) => reader.estate.add(kind, "", Err(error), filter),
            Ok(()) if consul.http.take_saw_filtered() => {
                reader.estate.unread.push((kind.name, FILTERED.into()))
            }
            Ok(()) => {}
        }
    }
    Ok(reader.estate)
}

struct Reader<'a> {
    consul: &'a Consul,
    provider: &'a Definition,
    filter: &'a Filter,
    options: &'a Options,
    datacenter: Value,
    /// The destinations whose intentions are exported as one config entry. `None` until they are
    /// added.
    whole_destinations: Option<BTreeSet<String>>,
    estate: Estate,
}

impl Reader<'_> {
    /// In a secondary, switches to reading its own copies, as the primary may be down or may have
    /// lost its data. Returns the primary's name if the secondary does not replicate tokens.
    fn choose_copies(&mut self, datacenter: &str) -> Result<Option<String>> {
        let Some(primary) = self.consul.read_own_copies()? else {
            self.estate.notes.push(format!("Read the datacenter {datacenter}."));
            return Ok(None);
        };
        self.estate.notes.push(format!("Read the datacenter {datacenter}, with its own copy of what {primary} replicates to it."));
        let lacks_tokens = Replication::read(self.consul.into()).is_ok_and(|it| !it.copies_tokens);
        if lacks_tokens {
            self.consul.learn_scope_without_primary();
        }
        Ok(if lacks_tokens { Some(primary) } else { None })
    }

    /// Whether a type can be read in a secondary that does not replicate tokens. Such a secondary
    /// has no auth methods or binding rules, and has to ask `primary` for tokens.
    fn can_read_through(&mut self, primary: &str, kind: &ResourceType, datacenter: &str) -> bool {
        if !kind.name.starts_with(Token::NAME) {
            return ![AuthMethod::NAME, BindingRule::NAME].contains(&kind.name);
        }
        let cause = format!("{datacenter} does not replicate tokens");
        let is_up = Replication::read(Route::from(self.consul).in_datacenter(primary)).is_ok();
        if is_up {
            self.estate
                .notes
                .push(format!("{cause}, so each {} is one that {primary} has now.", kind.name));
        } else {
            self.estate
                .unread
                .push((kind.name, format!("{cause}, and {primary} cannot be reached")));
        }
        is_up
    }

    fn read(&mut self, kind: &ResourceType) -> Result<()> {
        let mut objects = list(kind, self.consul)?;
        match kind.name {
            ConfigEntry::NAME => {
                objects.retain(|it| it.object.get("kind").as_str() != Some(INTENTIONS));
            }
            Token::NAME => self.drop_own_token(&mut objects)?,
            "consul_node" => self.drop_agents_own(&mut objects, kind, "name")?,
            "consul_service" => self.drop_agents_own(&mut objects, kind, "node")?,
            PREFIX | KEYS => return self.add_keys(kind, objects),
            ServiceIntention::NAME | Intention::NAME => {
                let whole = self.add_whole_destinations()?;
                if kind.name == ServiceIntention::NAME && self.options.by_source {
                    self.add(SourceIntentions::NAME, take_plain_allows(&mut objects, &whole))?;
                }
                objects.retain(|it| {
                    !it.object.get("destination_name").has_text(&|name| whole.contains(name))
                });
            }
            SourceIntentions::NAME => return self.add_callers(objects),
            _ => {}
        }
        self.add(kind.name, objects)
    }

    fn add(&mut self, type_name: &str, mut objects: Vec<Listed>) -> Result<()> {
        let kind = self.provider.types.resources.get(type_name).context("there is no such type")?;
        let area =
            AREAS.iter().find(|(word, _)| type_name.contains(word)).map_or("cluster", |it| it.1);
        for listed in
            objects.iter_mut().filter(|it| *it.object.get("datacenter") == self.datacenter)
        {
            listed.object.set("datacenter", Value::Null);
        }
        self.estate.add(kind, area, Ok(objects), self.filter);
        Ok(())
    }

    fn add_keys(&mut self, kind: &ResourceType, objects: Vec<Listed>) -> Result<()> {
        let mut sorted = Sorted::default();
        for listed in objects.into_iter().filter(|it| self.filter.admits(it)) {
            if kind.name == PREFIX {
                sorted.add_prefix(listed)
            } else {
                sorted.add_key_set(&listed)
            }
        }
        for (path, reason) in sorted.left_out {
            self.estate.leave_out(&format!("the key {path:?}"), reason);
        }
        self.add(PREFIX, sorted.prefixes)?;
        self.add(KEYS, sorted.key_sets)
    }

    /// Exports as whole config entries the destinations that have a JWT requirement or `Meta`, and
    /// returns their names. A JWT is a condition of every grant in the entry, which a single
    /// intention cannot express.
    fn add_whole_destinations(&mut self) -> Result<BTreeSet<String>> {
        if let Some(names) = &self.whole_destinations {
            return Ok(names.clone());
        }
        let mut entries = ConfigEntry::all_of_kind(self.consul, INTENTIONS)?;
        entries.retain(|it| {
            let entry = it.entry().unwrap_or_default();
            entry.as_object().is_some_and(|members| members.keys().any(|key| key != "Sources"))
        });
        let names: BTreeSet<_> = entries.iter().map(|it| it.name.clone()).collect();
        for name in &names {
            self.estate.notes.push(format!(
                "The intentions to {name:?} are one consul_config_entry, which keeps the entry's JWT and Meta."
            ));
        }
        self.add(ConfigEntry::NAME, entries.iter().map(Listed::of).collect())?;
        Ok(self.whole_destinations.insert(names).clone())
    }

    fn add_callers(&mut self, mut callers: Vec<Listed>) -> Result<()> {
        let whole = self.add_whole_destinations()?;
        let reaches_whole =
            |it: &mut Listed| it.object.get("destinations").has_text(&|name| whole.contains(name));
        for caller in callers.extract_if(.., reaches_whole) {
            let what = format!("{} {:?}", SourceIntentions::NAME, caller.display_name);
            self.estate
                .leave_out(&what, "it would also own a source of a whole entry; use --by-source");
        }
        self.add(SourceIntentions::NAME, callers)
    }

    /// Leaves out the token in use. A destroy that deleted it would lock Terraform out halfway.
    fn drop_own_token(&mut self, tokens: &mut Vec<Listed>) -> Result<()> {
        if self.consul.token.is_empty() {
            return Ok(());
        }
        let own = Route::from(self.consul).own_token()?.unwrap_or_default();
        let is_own = |it: &mut Listed| it.object.get("id").as_str() == Some(TOKENS.id_of(&own));
        for token in tokens.extract_if(.., is_own) {
            let what = format!("{} {:?}", Token::NAME, token.display_name);
            self.estate.leave_out(&what, "this export ran with it");
        }
        Ok(())
    }

    /// An agent keeps its node and services in the catalog itself, and would undo Terraform's changes.
    fn drop_agents_own(
        &mut self,
        objects: &mut Vec<Listed>,
        kind: &ResourceType,
        node_field: &str,
    ) -> Result<()> {
        let request =
            self.consul.get("/v1/health/state/any").query("filter", "CheckID == serfHealth");
        let checks: Vec<Json> = request.fetch()?;
        let agents: BTreeSet<_> = checks.iter().map(|check| text_of(check, "Node")).collect();
        let is_agents = |it: &mut Listed| {
            it.object.get(node_field).as_str().is_some_and(|it| agents.contains(it))
        };
        let dropped = objects.extract_if(.., is_agents).filter(|it| self.filter.admits(it));
        let names: Vec<_> = dropped.map(|it| format!("{:?}", it.display_name)).collect();
        if !names.is_empty() {
            self.estate.leave_out(
                &format!("{} {}", kind.name, names.join(", ")),
                "an agent registers each itself",
            );
        }
        Ok(())
    }
}

/// Takes plain allows out of `intentions`, and returns them as one `consul_source_intentions` for
/// each caller.
///
/// That resource has one description, and imports all of its caller's allows. So a caller keeps
/// single intentions if their descriptions differ, or if one is in an entry that is exported
/// `whole`.
fn take_plain_allows(intentions: &mut Vec<Listed>, whole: &BTreeSet<String>) -> Vec<Listed> {
    let model = |it: &Listed| ServiceIntention::from_value(it.object.clone());
    let caller = |it: &ServiceIntention| (it.caller.id(), it.place.display(""));
    let mut descriptions: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    let mut excluded = BTreeSet::new();
    for allow in intentions.iter().map(model).filter(|it| it.grant.action == GrantAction::Allow) {
        if whole.contains(&allow.destination_name) {
            excluded.insert(caller(&allow));
        }
        descriptions.entry(caller(&allow)).or_default().insert(allow.grant.description);
    }
    let is_uniform = |it: ServiceIntention| {
        it.grant.action == GrantAction::Allow
            && !excluded.contains(&caller(&it))
            && descriptions.get(&caller(&it)).is_some_and(|all| all.len() == 1)
    };
    let allows =
        intentions.extract_if(.., |it| is_uniform(model(it))).map(|it| model(&it)).collect();
    SourceIntentions::all_among(allows).iter().map(Listed::of).collect()
}
