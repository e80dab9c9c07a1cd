//! The two resources that add one default to a namespace that they do not own.

use anyhow::{Context as _, Result, ensure};
use palisade_model::{Json, Model, text_of};
use palisade_plugin::{Context, List, Private, Resource};
use serde_json::json;

use super::tenant::Tenant;
use crate::values::set_member;
use crate::{Consul, unconfirmed};

/// Gives every token in a namespace one more policy (Consul Enterprise).
#[derive(Model)]
#[access(unknown)]
pub struct PolicyAttachment {
    /// The two names, as `<namespace>:<policy>`.
    #[field(computed)]
    id: String,
    /// The namespace whose tokens all gain the policy. Its other defaults are left alone.
    #[field(required, replace, identity, refers_to = "consul_namespace.name")]
    namespace: String,
    /// The name of the policy to add to the namespace's defaults.
    #[field(required, replace, identity, refers_to = "consul_acl_policy.name")]
    policy: String,
}

/// Gives every token in a namespace one more role (Consul Enterprise).
#[derive(Model)]
#[access(unknown)]
pub struct RoleAttachment {
    /// The two names, as `<namespace>:<role>`.
    #[field(computed)]
    id: String,
    /// The namespace whose tokens all gain the role. Its other defaults are left alone.
    #[field(required, replace, identity, refers_to = "consul_namespace.name")]
    namespace: String,
    /// The name of the role to add to the namespace's defaults.
    #[field(required, replace, identity, refers_to = "consul_acl_role.name")]
    role: String,
}

macro_rules! attachment {
    ($model:ident, $field:ident, $list:literal) => {
        impl $model {
            fn new(namespace: &str, name: &str) -> Self {
                Self {
                    id: format!("{namespace}:{name}"),
                    namespace: namespace.into(),
                    $field: name.into(),
                }
            }

            fn link<'a>(&'a self, consul: &'a Consul) -> Link<'a> {
                Link {
                    namespace: namespace(consul, &self.namespace),
                    list: $list,
                    name: &self.$field,
                }
            }
        }

        impl Resource for $model {
            type Client = Consul;
            const NAME: &'static str =
                concat!("consul_namespace_", stringify!($field), "_attachment");
            const IMPORT_ID: &'static str =
                concat!("`<namespace>:<", stringify!($field), " name>`");
            const LIST: Option<List<Self>> = Some(|consul| list(consul, $list, Self::new));

            fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
                let added = self.link(cx.client).add(Self::NAME, &self.import_id());
                unconfirmed::record(added, &self, cx).map(|()| self)
            }

            fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
                Ok(self.link(cx.client).exists()?.then_some(self))
            }

            fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
                self.link(cx.client).remove()
            }

            fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
                self.delete(cx)
            }

            fn holds(&self, _: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
                vec![format!(
                    "{:?} among the {} of the namespace {}",
                    self.$field, $list, self.namespace
                )]
            }

            fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
                let form = || format!("the import id is {}", Self::IMPORT_ID);
                id.split_once(':')
                    .map(|(namespace, name)| Self::new(namespace, name))
                    .with_context(form)
            }

            fn import_id(&self) -> String {
                format!("{}:{}", self.namespace, self.$field)
            }
        }
    };
}

attachment!(PolicyAttachment, policy, "PolicyDefaults");
attachment!(RoleAttachment, role, "RoleDefaults");

/// One name in one of a namespace's two lists of defaults.
struct Link<'a> {
    namespace: Tenant<'a>,
    list: &'static str,
    name: &'a str,
}

impl Link<'_> {
    fn exists(&self) -> Result<bool> {
        Ok(self.namespace.find()?.is_some_and(|namespace| self.is_in(&namespace)))
    }

    fn add(&self, resource: &str, import_id: &str) -> Result<()> {
        let written = self.namespace.edit(|namespace| {
            ensure!(
                !self.is_in(&namespace),
                palisade_plugin::already_exists("This attachment", resource, import_id)
            );
            Ok(Some(self.with_links(namespace, |links| links.push(json!({"Name": self.name})))))
        })?;
        let written =
            written.with_context(|| format!("there is no namespace {:?}", self.namespace.name))?;
        ensure!(self.is_in(&written), "Consul did not attach {:?}; does it exist?", self.name);
        Ok(())
    }

    fn remove(&self) -> Result<()> {
        let without = |links: &mut Vec<Json>| links.retain(|link| name_of(link) != self.name);
        let written = self.namespace.edit(|namespace| {
            Ok(self.is_in(&namespace).then(|| self.with_links(namespace, without)))
        })?;
        ensure!(
            !written.is_some_and(|it| self.is_in(&it)),
            "Consul did not detach {:?}",
            self.name
        );
        Ok(())
    }

    fn is_in(&self, namespace: &Json) -> bool {
        links(namespace, self.list).any(|link| name_of(link) == self.name)
    }

    fn with_links(&self, mut namespace: Json, edit: impl FnOnce(&mut Vec<Json>)) -> Json {
        let mut edited = links(&namespace, self.list).cloned().collect();
        edit(&mut edited);
        let mut acls = namespace.get("ACLs").and_then(Json::as_object).cloned().unwrap_or_default();
        acls.insert(self.list.into(), edited.into());
        set_member(&mut namespace, "ACLs", acls);
        namespace
    }
}

fn list<A>(consul: &Consul, list: &str, new: fn(&str, &str) -> A) -> Result<Vec<A>> {
    let namespaces = namespace(consul, "").list()?;
    let of_namespace = |it| links(it, list).map(move |link| new(name_of(it), name_of(link)));
    Ok(namespaces.iter().flat_map(of_namespace).collect())
}

fn namespace<'a>(consul: &'a Consul, name: &'a str) -> Tenant<'a> {
    Tenant::namespace(consul, name, "")
}

fn links<'a>(namespace: &'a Json, list: &str) -> impl Iterator<Item = &'a Json> + use<'a> {
    namespace.get("ACLs").and_then(|acls| acls.get(list)?.as_array()).into_iter().flatten()
}

fn name_of(object: &Json) -> &str {
    text_of(object, "Name")
}
