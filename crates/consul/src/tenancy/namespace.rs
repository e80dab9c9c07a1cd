use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, List, Private, Resource, ensure_as_planned};

use super::tenant::Tenant;
use crate::{Consul, Target, holding, tenancy_name};

/// A namespace (Consul Enterprise). Destroying it deletes everything in it.
///
/// Where attachments add defaults to it, put `policy_defaults` and `role_defaults` in
/// `ignore_changes`: the namespace cannot tell an attachment from drift.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(unknown, inert(description, meta))]
pub struct Namespace {
    /// The same as `name`, since a namespace has no UUID.
    #[field(computed, api = "Name")]
    id: String,
    /// The name that other resources give as their `namespace`. It is unique within a partition.
    #[field(required, replace, identity, length = 1..=usize::MAX)]
    name: String,
    /// A note on what the namespace is for. Consul does not interpret it.
    description: String,
    /// The names of the policies that every token in the namespace has.
    #[field(
        api = "ACLs.PolicyDefaults",
        link = "Name",
        unordered,
        refers_to = "consul_acl_policy.name"
    )]
    policy_defaults: Vec<String>,
    /// The names of the roles that every token in the namespace has.
    #[field(
        api = "ACLs.RoleDefaults",
        link = "Name",
        unordered,
        refers_to = "consul_acl_role.name"
    )]
    role_defaults: Vec<String>,
    /// Keys and values to store with the namespace. Consul does not interpret them.
    meta: BTreeMap<String, String>,
    /// The admin partition that holds the namespace. Defaults to `CONSUL_PARTITION`, else the
    /// token's.
    #[field(local, replace, identity, format = tenancy_name)]
    partition: String,
}

impl Resource for Namespace {
    type Client = Consul;
    const NAME: &'static str = "consul_namespace";
    const IMPORT_ID: &'static str = "`<name>` or `<partition>/<name>`";
    const LIST: Option<List<Self>> = Some(|consul| Self::default().tenant(consul).list_as());

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        Ok(self.updated_from(&self.tenant(cx.client).create(&self, cx)?)?)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        Ok(self.tenant(cx.client).find()?.map(|answer| self.updated_from(&answer)).transpose()?)
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        // Defaults that the plan does not change are left to attachments.
        let keeps_policies = self.policy_defaults == prior.policy_defaults;
        let keeps_roles = self.role_defaults == prior.role_defaults;
        let with_defaults_of = |mut own: Self, other: &Self| {
            if keeps_policies {
                own.policy_defaults.clone_from(&other.policy_defaults);
            }
            if keeps_roles {
                own.role_defaults.clone_from(&other.role_defaults);
            }
            own
        };
        let answer = self.tenant(cx.client).update(|answer| {
            let live = prior.updated_from(&answer)?;
            let merged = with_defaults_of(self.clone(), &live);
            ensure_as_planned(&prior, &live, Some(&merged), |_| false)?;
            Ok(merged.written_over(answer))
        })?;
        Ok(with_defaults_of(self.updated_from(&answer)?, &self))
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.tenant(cx.client).delete()
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        let target = Target { partition: &self.partition, ..Target::default() };
        holding::named("namespace", &[&self.name], &holding::place(consul, target))
    }

    fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        let (partition, name) = id.split_once('/').unwrap_or(("", id));
        Ok(Self {
            id: name.into(),
            name: name.into(),
            partition: partition.into(),
            ..Self::default()
        })
    }

    fn import_id(&self) -> String {
        format!("{}/{}", self.partition, self.name).trim_start_matches('/').into()
    }
}

impl Namespace {
    fn tenant<'a>(&'a self, consul: &'a Consul) -> Tenant<'a> {
        Tenant::namespace(consul, &self.name, &self.partition)
    }
}
