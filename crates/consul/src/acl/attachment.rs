//! Resources that each own one link of a token or role.

use anyhow::{Context as _, Result, ensure};
use palisade_model::{Json, Model, format, text_of};
use palisade_plugin::{Context, List, Private, Resource};
use serde_json::json;

use super::{Collection, ROLES, Route, TOKENS, links, set_member};
use crate::Consul;
use crate::unconfirmed;

/// One policy of a role that is managed elsewhere.
///
/// If the role is a `consul_acl_role`, give it `lifecycle { ignore_changes = [policies] }`.
#[derive(Default, Model)]
#[access(modelled(role_id, policy))]
pub struct RolePolicy {
    /// The role's UUID and the policy's name, as `ROLE_ID:POLICY`.
    #[field(computed)]
    id: String,
    /// The UUID of the role that gets the policy. Its other policies are left alone.
    #[field(required, replace)]
    role_id: String,
    /// The name of the policy to attach. Every token with the role gains its rules.
    #[field(required, replace, format = format::any_case)]
    policy: String,
}

/// One policy of a token that is managed elsewhere, such as the anonymous token.
///
/// If the token is a `consul_acl_token`, give it `lifecycle { ignore_changes = [policies] }`.
#[derive(Default, Model)]
#[access(modelled(token_id, policy))]
pub struct TokenPolicy {
    /// The token's accessor and the policy's name, as `ACCESSOR:POLICY`.
    #[field(computed)]
    id: String,
    /// The accessor, not the secret, of the token that gets the policy. Its other policies are left
    /// alone.
    #[field(required, replace)]
    token_id: String,
    /// The name of the policy whose rules the token gains.
    #[field(required, replace, format = format::any_case)]
    policy: String,
}

/// One role of a token that is managed elsewhere.
///
/// If the token is a `consul_acl_token`, give it `lifecycle { ignore_changes = [roles] }`.
#[derive(Default, Model)]
#[access(modelled(token_id, role))]
pub struct TokenRole {
    /// The token's accessor and the role's name, as `ACCESSOR:ROLE`.
    #[field(computed)]
    id: String,
    /// The accessor, not the secret, of the token that gets the role. Its other roles are left
    /// alone.
    #[field(required, replace)]
    token_id: String,
    /// The name of the role whose policies and identities the token gains.
    #[field(required, replace, format = format::any_case)]
    role: String,
}

/// One list of links: which objects have it, and under which key.
struct Links {
    kind: &'static Collection,
    key: &'static str,
}

impl Links {
    fn attach(&self, route: Route, parent: &str, name: &str) -> Result<()> {
        let Self { kind, key } = *self;
        let written = links::edit(kind, route, parent, |object| {
            ensure!(
                !self.has(object, name),
                "{name:?} is already attached. To manage that link, import it as \"{parent}:{name}\""
            );
            let all: Json =
                links::of(object, key).iter().cloned().chain([json!({"Name": name})]).collect();
            set_member(object, key, all);
            Ok(())
        })?;
        let written = written.with_context(|| format!("there is no {} {parent}", kind.noun))?;
        ensure!(self.has(&written, name), "Consul took the write, but has not attached {name:?}");
        Ok(())
    }

    fn detach(&self, route: Route, parent: &str, name: &str) -> Result<()> {
        let Self { kind, key } = *self;
        let written = links::edit(kind, route, parent, |object| {
            if let Some(Json::Array(all)) = object.get_mut(key) {
                all.retain(|link| !links::points_to(link, name));
            }
            Ok(())
        })?;
        let is_left = written.is_some_and(|it| self.has(&it, name));
        ensure!(!is_left, "Consul took the write, but {name:?} is still attached");
        Ok(())
    }

    fn exists(&self, route: Route, parent: &str, name: &str) -> Result<bool> {
        Ok(self.kind.refresh(route, parent)?.is_some_and(|object| self.has(&object, name)))
    }

    fn holding(&self, parent: &str, name: &str) -> String {
        let Self { kind, key } = *self;
        format!("{name:?} among the {key} of the {} {parent}", kind.noun).to_lowercase()
    }

    fn has(&self, object: &Json, name: &str) -> bool {
        links::of(object, self.key).iter().any(|link| links::points_to(link, name))
    }

    /// Splits the import id `PARENT:NAME`, and looks up the parent's id.
    fn resolve(&self, route: Route, id: &str) -> Result<(String, String)> {
        let (parent, name) = id
            .rsplit_once(':')
            .with_context(|| format!("write the id as {}:NAME", self.kind.noun.to_uppercase()))?;
        Ok((self.kind.id_of(&self.kind.find(route, parent)?).into(), name.into()))
    }

    fn list(&self, route: Route) -> Result<Vec<(String, String)>> {
        let parents = self.kind.list(route)?;
        let pairs =
            parents.iter().filter(|it| text_of(it, "AuthMethod").is_empty()).flat_map(|parent| {
                links::of(parent, self.key)
                    .iter()
                    .map(|link| (self.kind.id_of(parent).into(), text_of(link, "Name").into()))
            });
        Ok(pairs.collect())
    }
}

macro_rules! attachment {
    ($type:ty, $name:literal, $parent:ident, $child:ident, $links:expr, $import:literal) => {
        impl $type {
            fn new(($parent, $child): (String, String)) -> Self {
                Self { id: format!("{}:{}", $parent, $child), $parent, $child }
            }
        }

        impl Resource for $type {
            type Client = Consul;
            const NAME: &str = $name;
            const IMPORT_ID: &str = $import;
            const LIST: Option<List<Self>> =
                Some(|consul| Ok($links.list(consul.into())?.into_iter().map(Self::new).collect()));

            fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
                let attached = $links.attach(cx.client.into(), &self.$parent, &self.$child);
                let link = Self::new((self.$parent, self.$child));
                unconfirmed::record(attached, &link, cx).map(|()| link)
            }

            fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
                Ok($links.exists(cx.client.into(), &self.$parent, &self.$child)?.then_some(self))
            }

            fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
                $links.detach(cx.client.into(), &self.$parent, &self.$child)
            }

            fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
                self.delete(cx)
            }

            fn holds(&self, _: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
                vec![$links.holding(&self.$parent, &self.$child)]
            }

            fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
                $links.resolve(cx.client.into(), id).map(Self::new)
            }

            fn import_id(&self) -> String {
                self.id.clone()
            }
        }
    };
}

attachment!(
    RolePolicy,
    "consul_acl_role_policy_attachment",
    role_id,
    policy,
    Links { kind: &ROLES, key: "Policies" },
    "`ROLE:POLICY`, with the role's name or id"
);
attachment!(
    TokenPolicy,
    "consul_acl_token_policy_attachment",
    token_id,
    policy,
    Links { kind: &TOKENS, key: "Policies" },
    "`TOKEN:POLICY`, with the token's accessor or description"
);
attachment!(
    TokenRole,
    "consul_acl_token_role_attachment",
    token_id,
    role,
    Links { kind: &TOKENS, key: "Roles" },
    "`TOKEN:ROLE`, with the token's accessor or description"
);
