//! Policies, roles and tokens, with the field names of Ansible's `community.general` modules.

use std::collections::BTreeSet;

use palisade_consul::acl::{
    Identities, NodeIdentity, Policy, Role, ServiceIdentity, TemplatedPolicy, Token, Variables,
    names,
};
use palisade_model::format;

use super::reader::Fields;
use super::rules::{self, Dialect};
use super::yaml::{Content, Node};
use crate::desired::{Declared, WantedToken};

pub fn declared<T>(
    fields: &mut Fields<'_, '_>,
    datacenter: Option<String>,
    object: T,
) -> Declared<T> {
    Declared { place: fields.place(), is_absent: fields.is_absent(), datacenter, object }
}

pub fn name(fields: &mut Fields<'_, '_>, key: &'static str, check: format::Format) -> String {
    fields.checked(key, check);
    fields.required(key)
}

pub fn policy(fields: &mut Fields<'_, '_>) -> Declared<Policy> {
    let name = name(fields, "name", names::policy);
    if names::is_builtin_policy(&name) {
        fields.error(
            "name",
            format!("`{name}` is built into Consul"),
            "Link to it without declaring it.",
        );
    }
    let description = fields.text("description");
    let dialect = if fields.flag("allow_ignored_rules") == Some(true) {
        Dialect::Unchecked
    } else {
        Dialect::Current
    };
    let rules = fields
        .get("rules")
        .map(|node| rules::read(fields.reader, node, dialect))
        .unwrap_or_default();
    let policy = Policy {
        name,
        description,
        rules,
        datacenters: fields.texts("valid_datacenters"),
        ..Policy::default()
    };
    declared(fields, None, policy)
}

pub fn role(fields: &mut Fields<'_, '_>) -> Declared<Role> {
    let role = Role {
        name: name(fields, "name", names::role),
        description: fields.text("description"),
        policies: links(fields, "policies"),
        identities: identities(fields),
        ..Role::default()
    };
    declared(fields, None, role)
}

pub fn token(fields: &mut Fields<'_, '_>) -> Declared<WantedToken> {
    let (datacenter, local) = (fields.optional("datacenter"), fields.flag("local"));
    let wanted = WantedToken {
        token: Token {
            accessor_id: fields.checked("accessor_id", names::uuid).to_lowercase(),
            description: fields.text("description"),
            policies: links(fields, "policies"),
            roles: links(fields, "roles"),
            identities: identities(fields),
            local: local.unwrap_or(datacenter.is_some()),
            expiration_time: fields.checked("expiration_time", format::timestamp),
            ..Token::default()
        },
        secret: fields.token_secret("secret_id"),
        expiration_ttl: fields.checked("expiration_ttl", format::duration),
        is_replication: fields.flag("replication").unwrap_or_default(),
        ..rotation(fields)
    };
    let token = &wanted.token;
    if wanted.replaces.is_some() && !wanted.has_id() && fields.get("secret_id").is_none() {
        let problem = "a token with `replaces` is not matched by its description";
        fields.error("replaces", problem, "Give it a `secret_id` or an `accessor_id`.");
    }
    if ["accessor_id", "secret_id", "description"].into_iter().all(|key| is_blank(fields.get(key)))
    {
        let fix = "Give it an `accessor_id`, a `secret_id` or a unique `description`.";
        fields.error(
            "description",
            "nothing identifies this token, so each run would create another",
            fix,
        );
    }
    if !token.local && datacenter.is_some() {
        fields.error(
            "datacenter",
            "only a local token has a `datacenter`",
            "Remove it, or `local: false`.",
        );
    }
    if token.local && wanted.is_replication {
        fields.error(
            "replication",
            "the replication token cannot be local",
            "Remove `local` and `datacenter`.",
        );
    }
    if token.local
        && token.identities.service_identities.iter().any(|it| !it.datacenters.is_empty())
    {
        let problem = "the service identities of a local token cannot name datacenters";
        fields.error("service_identities", problem, "Remove their `datacenters`.");
    }
    if !token.expiration_time.is_empty() && !wanted.expiration_ttl.is_empty() {
        fields.error(
            "expiration_ttl",
            "`expiration_ttl` conflicts with `expiration_time`",
            "Keep one.",
        );
    }
    declared(fields, datacenter, wanted)
}

/// A token with only the fields that say what becomes of its old secret.
pub fn rotation(fields: &mut Fields<'_, '_>) -> WantedToken {
    let accessors: Vec<_> = fields.texts("replaces");
    if !accessors.iter().all(|it| names::is_uuid(it)) {
        fields.error(
            "replaces",
            "`replaces` takes accessors",
            "Give the old token's UUID, not its description.",
        );
    }
    WantedToken {
        replaces: fields
            .get("replaces")
            .map(|_| accessors.iter().map(|it| it.to_lowercase()).collect()),
        keeps_old_secret: fields.flag("keep_old_secret").unwrap_or_default(),
        ..WantedToken::default()
    }
}

fn is_blank(node: Option<&Node>) -> bool {
    node.is_none_or(|node| matches!(&node.content, Content::Scalar(text, _) if text.is_empty()))
}

/// Each link is a name, `{name: …}` or `{id: …}`.
fn links(fields: &mut Fields<'_, '_>, key: &'static str) -> BTreeSet<String> {
    let items = fields.get(key).map(Node::items).unwrap_or_default();
    let link = |item: &Node| match item.content {
        Content::Map(_) => {
            fields.reader.object(item, key, |link| match link.checked("id", names::uuid) {
                id if id.is_empty() => link.required("name"),
                id => link.optional("name").unwrap_or(id),
            })
        }
        _ => fields.reader.text(item, key),
    };
    items.iter().filter_map(link).collect()
}

fn identities(fields: &mut Fields<'_, '_>) -> Identities {
    let identity_name = |fields: &mut Fields<'_, '_>, key| {
        let has_alias = fields.get(key).is_none() && fields.get("name").is_some();
        if !has_alias && fields.get("name").is_some() {
            fields.error("name", format!("`name` is another word for `{key}`"), "Keep one.");
        }
        name(fields, if has_alias { "name" } else { key }, names::identity)
    };
    Identities {
        service_identities: fields.objects("service_identities", |fields| ServiceIdentity {
            service_name: identity_name(fields, "service_name"),
            datacenters: fields.texts("datacenters"),
        }),
        node_identities: fields.objects("node_identities", |fields| NodeIdentity {
            node_name: identity_name(fields, "node_name"),
            datacenter: fields.required("datacenter"),
        }),
        templated_policies: fields.objects("templated_policies", |fields| TemplatedPolicy {
            template_name: fields.required("template_name"),
            template_variables: variables(fields, "template_variables"),
            datacenters: fields.texts("datacenters"),
        }),
    }
    .merged()
}

pub fn variables(fields: &mut Fields<'_, '_>, key: &'static str) -> Option<Variables> {
    let node = fields.get(key)?;
    // Ansible passes these to the API as they are, so files have either spelling.
    let name = fields
        .reader
        .object(node, key, |fields| fields.optional("name").or(fields.optional("Name")))??;
    Some(Variables { name })
}
