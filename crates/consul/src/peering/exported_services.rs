use anyhow::{Context as _, Error, Result, bail};
use palisade_http::{Method, Proof, Request};
use palisade_model::{Json, Model, Schema, format};
use palisade_plugin::{Context, DataSource, Plan, Private, Resource, ensure_as_planned};
use serde_json::json;

use crate::client::text_at;
use crate::existing::Upserted;
use crate::feature::{DONE, needs};
use crate::{Consul, Routed, Target, holding, tenancy_name, unconfirmed};

const NAME: &str = "consul_config_entry_v2_exported_services";
const SERVER: &str = "Consul 1.18 or 1.19 with the experiment `resource-apis`";

/// Exports services through Consul's experimental v2 resource API. For other servers, use a
/// `consul_config_entry` of the kind `exported-services`.
#[derive(Default, Model)]
#[access(unknown)]
pub struct ExportedServices {
    /// The kind, partition, namespace and name, joined. For the data source, the object's uid.
    #[field(local, computed)]
    id: String,
    /// A name of your choice for this set of exports, unique within its namespace.
    #[field(local, required, replace, identity)]
    name: String,
    /// `ExportedServices`, `NamespaceExportedServices` or `PartitionExportedServices`.
    #[field(local, required, replace, identity, format = format::any_case)]
    kind: String,
    /// The admin partition whose services are exported.
    #[field(local, required, replace, identity)]
    partition: String,
    /// The namespace whose services are exported (Consul Enterprise).
    #[field(local, replace, identity, format = tenancy_name)]
    namespace: String,
    /// The names of the services that the consumers may discover. Intentions still decide who may
    /// call them.
    #[field(api = "data.services", unordered)]
    services: Vec<String>,
    /// The names of the cluster peers to which the services are exported.
    #[field(local, unordered)]
    peer_consumers: Vec<String>,
    /// The names of the admin partitions to which the services are exported.
    #[field(local, unordered)]
    partition_consumers: Vec<String>,
    /// The names of the sameness groups to whose members the services are exported.
    #[field(local, unordered)]
    sameness_group_consumers: Vec<String>,
}

impl Resource for ExportedServices {
    type Client = Consul;
    const NAME: &'static str = NAME;
    const IMPORT_ID: &'static str =
        "`<partition>/<kind>/<name>` or `<partition>/<namespace>/<kind>/<name>`";

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        self.ensure_no_conflict(cx.client)?;
        let written = self.write(cx.client);
        unconfirmed::record(written, &self, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.find(cx.client)?.map(|answer| self.refreshed(&answer)).transpose()
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        prior.ensure_as_planned(Some(&self), cx.client)?;
        self.write(cx.client)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.ensure_as_planned(None, cx.client)?;
        match self
            .request(cx.client, Method::DELETE)
            .proven_by(Proof::Judged(|it| it.status == 204 || DONE.is_met_by(it)))
            .send()
        {
            Err(error) if !error.is_not_found() => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named(
            &self.kind.to_lowercase(),
            &[&self.name],
            &holding::place(consul, self.target()),
        )
    }

    fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        let [partition, namespace, kind, name] = match *id.split('/').collect::<Vec<_>>() {
            [partition, kind, name] => [partition, "", kind, name],
            [partition, namespace, kind, name] => [partition, namespace, kind, name],
            _ => bail!("the import id is {}", Self::IMPORT_ID),
        }
        .map(Into::into);
        Ok(Self { partition, namespace, kind, name, ..Self::default() })
    }

    fn import_id(&self) -> String {
        format!("{}/{}/{}/{}", self.partition, self.namespace, self.kind, self.name)
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        self.plan_no_conflict(prior, plan)
    }
}

impl Upserted for ExportedServices {
    fn conflicting(&self, consul: &Consul) -> Result<Option<Self>> {
        Ok(self.unless_same(self.find(consul)?.map(|it| self.refreshed(&it)).transpose()?))
    }
}

impl DataSource for ExportedServices {
    type Client = Consul;
    const NAME: &'static str = NAME;

    fn table() -> Schema {
        let mut table = Self::schema().clone();
        table.description = "Reads exported services from Consul's experimental v2 resource API.";
        for field in
            table.fields.iter_mut().filter(|field| field.unordered || field.name == "partition")
        {
            field.optional().computed();
        }
        table
    }

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let answer = self.find(cx.client)?;
        let answer =
            answer.with_context(|| format!("there is no {} named {:?}", self.kind, self.name))?;
        Ok(Self { id: text_at(&answer, "/id/uid").into(), ..self.refreshed(&answer)? })
    }
}

impl ExportedServices {
    fn write(&self, consul: &Consul) -> Result<Self> {
        let lists = [
            ("peer", &self.peer_consumers),
            ("partition", &self.partition_consumers),
            ("sameness_group", &self.sameness_group_consumers),
        ];
        let consumers: Vec<_> = lists
            .iter()
            .flat_map(|(key, names)| names.iter().map(move |name| json!({*key: name})))
            .collect();
        let body = self.written_over(json!({"data": {"consumers": consumers}}));
        let answer =
            self.request(consul, Method::PUT).json(&body).proven_by(Proof::Member("id")).fetch();
        self.refreshed(&answer.map_err(Error::from).map_err(needs(SERVER))?)
    }

    /// `planned` is `None` for a destroy.
    fn ensure_as_planned(&self, planned: Option<&Self>, consul: &Consul) -> Result<()> {
        let Some(live) = self.find(consul)? else { return Ok(()) };
        ensure_as_planned(self, &self.refreshed(&live)?, planned, |field| field.computed)
    }

    fn target(&self) -> Target<'_> {
        Target { namespace: &self.namespace, partition: &self.partition, ..Target::default() }
    }

    fn request<'a>(&self, consul: &'a Consul, method: Method) -> Request<'a> {
        let request = consul.request(method, "/api/multicluster/v2").unsigned();
        request
            .segment(&self.kind.to_lowercase())
            .segment(&self.name.to_lowercase())
            .to(self.target())
    }

    fn find(&self, consul: &Consul) -> Result<Option<Json>> {
        Ok(self.request(consul, Method::GET).proven_by(Proof::Member("id")).find()?)
    }

    fn refreshed(&self, answer: &Json) -> Result<Self> {
        let consumers = |keys: &[&str]| {
            let all =
                answer.pointer("/data/consumers").and_then(Json::as_array).into_iter().flatten();
            all.filter_map(|it| keys.iter().find_map(|key| it.get(key)?.as_str()))
                .map(Into::into)
                .collect()
        };
        let parts = ["/id/type/kind", "/id/tenancy/partition", "/id/tenancy/namespace", "/id/name"];
        Ok(Self {
            id: parts.map(|part| text_at(answer, part)).concat(),
            peer_consumers: consumers(&["peer"]),
            partition_consumers: consumers(&["partition"]),
            sameness_group_consumers: consumers(&["samenessGroup", "sameness_group"]),
            ..self.updated_from(answer)?
        })
    }
}
