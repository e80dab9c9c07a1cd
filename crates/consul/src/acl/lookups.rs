//! Data sources for ACL objects.

use anyhow::Result;
use palisade_model::{Model, Schema};
use palisade_plugin::{Context, DataSource};

use super::{AUTH_METHODS, AuthMethod, Identities, POLICIES, Policy, ROLES, Route, TOKENS, role};
use crate::values::settings_as_text;
use crate::{Consul, Scope};

const BY_NAME: &[&str] = &["id", "name", "namespace", "partition"];

/// Finds an ACL policy by its name.
#[derive(Model)]
pub struct PolicyLookup {
    #[field(flatten)]
    policy: Policy,
}

impl DataSource for PolicyLookup {
    type Client = Consul;
    const NAME: &str = "consul_acl_policy";

    fn table() -> Schema {
        let mut table = Self::schema().clone().into_lookup(BY_NAME);
        if let Some(field) = table.field_mut("datacenters") {
            field.list();
        }
        table
    }

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        Ok(self.updated_from(
            &POLICIES.find(Route::new(cx.client, &self.policy.scope), &self.policy.name)?,
        )?)
    }
}

#[derive(Model)]
#[model(pascal_case)]
struct Link {
    /// The UUID of the linked policy or role.
    #[field(api = "ID")]
    id: String,
    /// The current name of the linked policy or role.
    name: String,
}

/// Finds an ACL role by its name.
#[derive(Model)]
#[model(pascal_case)]
pub struct RoleLookup {
    /// The UUID that Consul gave the role. It stays the same over a rename.
    #[field(computed, api = "ID")]
    id: String,
    /// The name of the role to look up.
    #[field(required)]
    name: String,
    /// The note that is stored with the role.
    description: String,
    /// The policies whose rules every token with this role gains.
    policies: Vec<Link>,
    #[field(flatten, with = role::service_identities_as_sets)]
    identities: Identities,
    #[field(flatten)]
    scope: Scope,
}

impl DataSource for RoleLookup {
    type Client = Consul;
    const NAME: &str = "consul_acl_role";

    fn table() -> Schema {
        let mut table = Self::schema().clone().into_lookup(BY_NAME);
        if let Some(field) = table.field_mut("service_identities") {
            field.list();
        }
        table
    }

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        Ok(self.updated_from(&ROLES.find(Route::new(cx.client, &self.scope), &self.name)?)?)
    }
}

/// Finds an ACL token by its accessor. The secret is not part of it.
#[derive(Model)]
#[model(pascal_case)]
pub struct TokenLookup {
    /// The same as `accessor_id`: the UUID that names the token.
    #[field(computed, api = "AccessorID")]
    id: String,
    /// The accessor of the token to look up: the UUID that names it, not its secret.
    #[field(required, local)]
    accessor_id: String,
    /// The note that is stored with the token.
    description: String,
    /// The policies that are linked to the token itself, without those of its roles.
    policies: Vec<Link>,
    /// The roles whose policies and identities the token gains.
    roles: Vec<Link>,
    #[field(flatten)]
    identities: Identities,
    /// Whether it is valid in one datacenter only.
    local: bool,
    /// When Consul deletes it; empty for never.
    expiration_time: String,
    #[field(flatten)]
    scope: Scope,
}

impl DataSource for TokenLookup {
    type Client = Consul;
    const NAME: &str = "consul_acl_token";

    fn table() -> Schema {
        Self::schema().clone().into_lookup(&["id", "accessor_id", "namespace", "partition"])
    }

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        Ok(self
            .updated_from(&TOKENS.find(Route::new(cx.client, &self.scope), &self.accessor_id)?)?)
    }
}

/// Finds an auth method by its name. Its settings, secrets included, are stored in the state.
#[derive(Model)]
pub struct AuthMethodLookup {
    #[field(flatten)]
    method: AuthMethod,
}

impl DataSource for AuthMethodLookup {
    type Client = Consul;
    const NAME: &str = "consul_acl_auth_method";

    fn table() -> Schema {
        let mut table = Self::schema()
            .clone()
            .without(&["config_json_wo", "config_json_wo_version", "write_only_keys"])
            .into_lookup(BY_NAME);
        // Upstream does not mark the settings as sensitive here, and marking them would break
        // users' outputs.
        for field in &mut table.fields {
            field.sensitive = false;
        }
        if let Some(id) = table.field_mut("id") {
            id.description = "The same as `name`, since an auth method has no UUID.";
        }
        table
    }

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let answer =
            AUTH_METHODS.find(Route::new(cx.client, &self.method.scope), &self.method.name)?;
        let mut method = self.method.updated_from(&answer)?;
        let settings = method.settings();
        if settings.values().all(|value| !value.is_array() && !value.is_object()) {
            method.config = settings_as_text(&settings);
        }
        if method.max_token_ttl.is_empty() {
            method.max_token_ttl = "0s".into();
        }
        Ok(Self { method: AuthMethod { id: method.name.clone(), ..method } })
    }
}
