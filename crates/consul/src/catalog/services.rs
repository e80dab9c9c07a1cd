use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_http::Request;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, DataSource};

use super::query_options::{self, QueryOptions};
use crate::{Consul, Refusal, Says};

type TagsByService = BTreeMap<String, BTreeSet<String>>;

/// Lists the services in the catalog that the token may see.
#[derive(Model)]
pub struct Services {
    /// The datacenter after a fixed prefix, as `catalog-services-<datacenter>`.
    #[field(computed)]
    id: String,
    /// A filter expression that an instance must match, such as `"public" in ServiceTags`. Before
    /// Consul 1.14 it costs one request for each service.
    filter: String,
    /// Options of the query, such as the datacenter to ask. By default the provider's settings
    /// apply.
    #[field(set)]
    query_options: Vec<QueryOptions>,
    /// The datacenter whose catalog was read.
    #[field(computed)]
    datacenter: String,
    /// The names of the services that the token may read, sorted.
    #[field(computed)]
    names: Vec<String>,
    /// For each service, its tags with spaces between them.
    #[field(computed)]
    services: BTreeMap<String, String>,
    /// For each tag, its services with spaces between them.
    #[field(computed)]
    tags: BTreeMap<String, String>,
}

impl DataSource for Services {
    type Client = Consul;
    const NAME: &'static str = "consul_services";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let datacenter =
            cx.client.datacenter(query_options::datacenter(&self.query_options, ""))?;
        let found = self.matching(cx.client)?;
        let mut by_tag = TagsByService::new();
        for (name, tag) in
            found.iter().flat_map(|(name, tags)| tags.iter().map(move |tag| (name, tag)))
        {
            by_tag.entry(tag.clone()).or_default().insert(name.clone());
        }
        Ok(Self {
            id: format!("catalog-services-{datacenter}"),
            names: found.keys().cloned().collect(),
            services: joined(found),
            tags: joined(by_tag),
            datacenter,
            ..self
        })
    }
}

impl Services {
    fn matching(&self, consul: &Consul) -> Result<TagsByService> {
        let list = self.request(consul, "/v1/catalog/services", &self.filter);
        let listed: BTreeMap<String, Option<_>> = list.fetch()?;
        if self.filter.is_empty() || self.server_filters(consul)? {
            return Ok(listed
                .into_iter()
                .map(|(name, tags)| (name, tags.unwrap_or_default()))
                .collect());
        }
        let mut found = TagsByService::new();
        for name in listed.into_keys() {
            let instances =
                self.request(consul, "/v1/catalog/service", &self.filter).segments(&name);
            for instance in instances.without_query("index").fetch::<Vec<Json>>()? {
                let tags =
                    instance.get("ServiceTags").and_then(Json::as_array).into_iter().flatten();
                found
                    .entry(name.clone())
                    .or_default()
                    .extend(tags.filter_map(Json::as_str).map(Into::into));
            }
        }
        Ok(found)
    }

    /// Whether the server filters this list itself. It is sent a malformed filter: Consul before
    /// 1.14 ignores filters here, and so accepts it.
    fn server_filters(&self, consul: &Consul) -> Result<bool> {
        match self.request(consul, "/v1/catalog/services", "(").without_query("index").send() {
            Err(error) if error.says(Refusal::BadFilter) => Ok(true),
            outcome => Ok(outcome.map(|_| false)?),
        }
    }

    fn request<'a>(&self, consul: &'a Consul, path: &str, filter: &str) -> Request<'a> {
        query_options::apply(&self.query_options, consul.get(path)).query_if_set("filter", filter)
    }
}

fn joined(lists: TagsByService) -> BTreeMap<String, String> {
    lists.into_iter().map(|(key, list)| (key, Vec::from_iter(list).join(" "))).collect()
}
