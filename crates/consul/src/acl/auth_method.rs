use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_model::{Check, Json, Model, field, format};
use palisade_plugin::{Context, List, Plan, Private, Resource};

use super::guard::Stored;
use super::{AUTH_METHODS, Collection, Route, names, set_member};
use crate::unconfirmed;
use crate::values::settings_as_text;
use crate::write_only_keys::WriteOnlyKeys;
use crate::{Consul, Scope, holding};

type Settings = serde_json::Map<String, Json>;

/// An auth method, through which workloads and people log in for a token.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(unknown, inert(description, display_name))]
pub struct AuthMethod {
    /// The method's name after a fixed prefix, as `auth-method-<name>`.
    #[field(computed, local)]
    pub id: String,
    /// The unique name by which logins and binding rules refer to the method.
    #[field(required, replace, identity, format = names::auth_method)]
    pub name: String,
    /// The kind of proof that a login brings: `kubernetes`, `jwt`, `aws-iam`, or in Consul
    /// Enterprise `oidc`. It decides which settings the method takes.
    #[field(required, replace)]
    pub r#type: String,
    /// A note on what the method is for. It has no effect on logins.
    pub description: String,
    /// The name that Consul's UI shows in place of `name`.
    pub display_name: String,
    /// How long the token of a login is valid, as a duration of at least `1m`. Older releases
    /// refuse more than `24h`. By default it never expires, but an `oidc` method must set it. Needs
    /// Consul 1.8.
    #[field(default = "0s", api = "MaxTokenTTL", format = format::duration)]
    pub max_token_ttl: String,
    /// Whether the token of a login is valid in this datacenter only (`local`, the default) or in
    /// all (`global`). Needs Consul 1.8.
    pub token_locality: TokenLocality,
    /// The settings of its type, if they are all text.
    #[field(local, sensitive, conflicts = &["config_json"], deprecated = "Use `config_json`.")]
    pub config: BTreeMap<String, String>,
    /// The settings of its type, as a JSON object.
    #[field(api = "Config", sensitive, format = settings_format, codec = JSON_TEXT)]
    pub config_json: String,
    /// More settings, such as `ServiceAccountJWT` or `OIDCClientSecret`, as a JSON object. Their
    /// values are never stored, so an outside change to them is not seen.
    #[field(local, write_only, format = settings_format)]
    pub config_json_wo: Option<String>,
    /// Change it to send `config_json_wo` again.
    #[field(local)]
    pub config_json_wo_version: Option<i64>,
    /// The keys of `config_json_wo`, which a refresh leaves out.
    #[field(local, computed)]
    pub write_only_keys: BTreeSet<String>,
    /// Chooses the namespace of a token; the first match wins. Enterprise only.
    #[field(api = "NamespaceRules")]
    pub namespace_rule: Vec<NamespaceRule>,
    #[field(flatten, identity)]
    pub scope: Scope,
}

#[derive(Clone, Debug, Default, Model)]
#[model(pascal_case)]
pub struct NamespaceRule {
    /// An expression over the login's attributes. The default matches all.
    pub selector: String,
    /// The namespace, which may interpolate those attributes.
    #[field(required)]
    pub bind_namespace: String,
}

const JSON_TEXT: palisade_model::Codec = palisade_model::Codec {
    encode: |text| text.as_str().and_then(|text| parse_settings(text).ok()).into(),
    decode: |settings| settings.to_string().into(),
};

/// Whether this key of an auth method's configuration holds a secret.
pub fn is_secret_setting(key: &str) -> bool {
    ["ServiceAccountJWT", "OIDCClientSecret", "OIDCClientAssertion"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(key))
}

fn parse_settings(text: &str) -> Result<Settings, String> {
    match format::parse_json(text)? {
        Json::Object(settings) => Ok(settings),
        _ => Err("must be a JSON object".into()),
    }
}

fn settings_format(text: &str) -> Result<String, String> {
    let settings = parse_settings(text)?;
    Ok(if settings.is_empty() { String::new() } else { Json::from(settings).to_string() })
}

/// Where the tokens of a login are valid.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Model)]
pub enum TokenLocality {
    Local,
    Global,
    Other(String),
}

impl AuthMethod {
    /// The settings in `config_json`, or else in `config`.
    pub fn settings(&self) -> Settings {
        let from_map = |_| {
            self.config.iter().map(|(key, value)| (key.clone(), value.as_str().into())).collect()
        };
        parse_settings(&self.config_json).unwrap_or_else(from_map)
    }

    pub fn body_with(&self, settings: Settings) -> Json {
        let mut body = self.to_api();
        set_member(&mut body, "Config", settings);
        body
    }

    fn write_only_settings(&self) -> Settings {
        self.config_json_wo
            .as_deref()
            .and_then(|text| parse_settings(text).ok())
            .unwrap_or_default()
    }

    /// The request body, with the write-only settings. Their keys are recorded in
    /// `write_only_keys`.
    fn body(&mut self) -> Json {
        let hidden = self.write_only_settings();
        self.write_only_keys = hidden.keys().cloned().collect();
        self.body_with(self.settings().into_iter().chain(hidden).collect())
    }

    /// Takes in Consul's answer. The settings go into `config`, `config_json` or both, whichever
    /// `self` uses, and write-only settings are left out.
    fn with_answer(&self, answer: &Json) -> Result<Self> {
        let mut fresh = self.updated_from(answer)?;
        let mut settings = fresh.settings();
        settings.retain(|key, _| !self.write_only_keys.contains(key));
        if !self.config.is_empty() {
            fresh.config = settings_as_text(&settings);
        }
        let uses_json =
            !self.config_json.is_empty() || (self.config.is_empty() && !settings.is_empty());
        fresh.config_json =
            if uses_json { Json::from(settings).to_string() } else { String::new() };
        Ok(fresh.with_id())
    }

    fn with_id(self) -> Self {
        Self { id: format!("auth-method-{}", self.name), ..self }
    }
}

impl Stored for AuthMethod {
    fn collection(&self) -> &'static Collection {
        &AUTH_METHODS
    }

    fn key(&self) -> &str {
        &self.name
    }

    fn as_held(&self, answer: &Json) -> Result<Self> {
        self.with_answer(answer)
    }
}

impl Resource for AuthMethod {
    type Client = Consul;
    const NAME: &str = "consul_acl_auth_method";
    const IMPORT_ID: &str = "The name";
    const LIST: Option<List<Self>> = Some(|consul| {
        Ok(AUTH_METHODS.list_whole(consul)?.into_iter().map(Self::with_id).collect())
    });

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        let body = self.body();
        let created = AUTH_METHODS.create(Route::new(cx.client, &self.scope), body);
        self.with_answer(&unconfirmed::record(created, &self, cx)?)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let answer = AUTH_METHODS.read(Route::new(cx.client, &self.scope), &self.name)?;
        answer.map(|answer| self.with_answer(&answer)).transpose()
    }

    fn update(mut self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let body = self.body();
        self.with_answer(&prior.update_to(&self, &body, Route::new(cx.client, &self.scope))?)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.remove(Route::new(cx.client, &self.scope))
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.delete(cx)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named("auth method", &[&self.name], &holding::place(consul, self.scope.target()))
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (scope, answer) = AUTH_METHODS.import(cx.client, id)?;
        Ok(Self { scope, ..Self::from_api(&answer)? }.with_id())
    }

    fn import_id(&self) -> String {
        self.scope.import_id(&self.name)
    }

    fn display_name(&self) -> String {
        self.name.clone()
    }

    fn validate(&self, check: &mut Check) {
        let is_known = [field!(self.config), field!(self.config_json), field!(self.config_json_wo)]
            .iter()
            .all(|field| check.known(field));
        if is_known
            && self.config.is_empty()
            && self.config_json.is_empty()
            && self.config_json_wo.is_none()
        {
            check.error(
                field!(self.config_json),
                "An auth method needs settings. Set `config_json` or `config_json_wo`.",
            );
        }
        let open = self.settings();
        for key in self.write_only_settings().keys().filter(|key| open.contains_key(*key)) {
            check.error(
                field!(self.config_json_wo),
                format!("`{key}` is set twice. Keep it in `config_json_wo` only."),
            );
        }
    }

    /// Plans no change if the settings are the same in another form. Upstream's states hold them in
    /// both `config` and `config_json`, and an import only in `config_json`.
    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        WriteOnlyKeys {
            argument: field!(self.config_json_wo),
            attribute: field!(self.write_only_keys),
            configured: self.write_only_settings().keys().cloned().collect(),
            prior: prior.map(|it| &it.write_only_keys),
        }
        .plan(plan);
        let is_known = plan.known(field!(self.config)) && plan.known(field!(self.config_json));
        let is_same = |prior: &Self| {
            if self.config.is_empty() {
                self.settings() == prior.settings()
            } else {
                self.config == settings_as_text(&prior.settings())
            }
        };
        if is_known && prior.is_some_and(is_same) {
            plan.keep(field!(self.config));
            plan.keep(field!(self.config_json));
        }
        Ok(())
    }
}
