use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, ensure};
use palisade_http::Proof;
use palisade_model::{Check, Json, Model, Problem, field, format};
use palisade_plugin::{Context, List, Plan, Resource};
use serde_json::json;

use crate::Consul;
use crate::values::settings_as_text;
use crate::write_only_keys::WriteOnlyKeys;

const ID: &str = "consul-ca";
const PATH: &str = "/v1/connect/ca/configuration";

/// A longer setting may be a key or a token, so it is redacted from logs and errors.
const LONGEST_PLAIN_SETTING: usize = 16;

type Settings = serde_json::Map<String, Json>;

/// The service mesh's certificate authority. Destroying the resource leaves it as it is.
///
/// An import reads all settings into the state, also those that are then given in `config_json_wo`.
#[derive(Default, Model)]
#[access(unknown)]
pub struct CertificateAuthority {
    /// Always `consul-ca`, since a datacenter has one CA configuration.
    #[field(computed)]
    id: String,
    /// The kind of authority, such as `consul`, `vault` or `aws-pca`.
    #[field(required)]
    connect_provider: String,
    /// Its settings, as a JSON object. After an import, leaving them out keeps them as they are.
    #[field(sensitive, format = format::json, conflicts = &["config"])]
    config_json: String,
    /// Its settings, when all of them are plain values.
    #[field(sensitive, deprecated = "Use `config_json`.")]
    config: BTreeMap<String, String>,
    /// More settings, such as `PrivateKey` or `Token`, as a JSON object that stays out of plans and
    /// state. A refresh notices when one is removed, but not when its value changes.
    #[field(write_only, format = format::json)]
    config_json_wo: String,
    /// Change it to write `config_json_wo` again. Any other change writes it too.
    config_json_wo_version: Option<i64>,
    /// The keys of `config_json_wo`. The state keeps these names, and never their values.
    #[field(computed)]
    write_only_keys: BTreeSet<String>,
}

impl Resource for CertificateAuthority {
    type Client = Consul;
    const NAME: &'static str = "consul_certificate_authority";
    const IMPORT_ID: &'static str = "`consul-ca`";
    const LIST: Option<List<Self>> = Some(|consul| Ok(vec![Self::default().refreshed(consul)?]));

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.write_only_keys = self.secret_keys();
        let settings: Settings =
            self.settings().into_iter().chain(parse(&self.config_json_wo)).collect();
        let mut write = cx
            .client
            .put(PATH)
            .proven_by(Proof::Empty(200))
            .json(&json!({"Provider": self.connect_provider, "Config": settings}));
        for text in settings.values().filter_map(Json::as_str) {
            if text.len() > LONGEST_PLAIN_SETTING {
                write = write.secret(text);
            }
        }
        write.send()?;
        self.refreshed(cx.client)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.refreshed(cx.client).map(Some)
    }

    fn update(self, mut prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        // Save the write-only keys first. If the write takes effect but reports a failure, the next
        // refresh must know which values to keep out of the state.
        prior.write_only_keys.extend(self.secret_keys());
        cx.checkpoint(&prior);
        self.create(cx)
    }

    fn delete(self, _cx: &mut Context<Consul>) -> Result<()> {
        Ok(())
    }

    fn import(_id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self::default())
    }

    fn import_id(&self) -> String {
        ID.into()
    }

    fn validate(&self, check: &mut Check) {
        let documents = [
            (field!(self.config_json), &self.config_json),
            (field!(self.config_json_wo), &self.config_json_wo),
        ];
        for (field, text) in documents {
            if format::parse_json(text).is_ok_and(|json| !json.is_object()) {
                check.error(field, format!("`{field}` must be a JSON object."));
            }
        }
        let (settings, secret) = (self.settings(), self.secret_keys());
        if let Some(key) = secret.iter().find(|key| settings.contains_key(*key)) {
            check.error(
                field!(self.config_json_wo),
                format!("The setting {key:?} is given twice; keep one."),
            );
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        WriteOnlyKeys {
            argument: field!(self.config_json_wo),
            attribute: field!(self.write_only_keys),
            configured: self.secret_keys(),
            prior: prior.map(|it| &it.write_only_keys),
        }
        .plan(plan);
        if !plan.known(field!(self.config)) || !plan.known(field!(self.config_json)) {
            return Ok(());
        }
        // Generated configuration leaves sensitive arguments out.
        let is_unset = self.config.is_empty()
            && self.config_json.is_empty()
            && self.config_json_wo.is_empty()
            && plan.known(field!(self.config_json_wo));
        let is_same_authority = prior.is_some_and(|it| {
            it.connect_provider == self.connect_provider && it.write_only_keys.is_empty()
        });
        ensure!(
            !is_unset || is_same_authority,
            Problem::error(
                field!(self.config_json),
                "Give the authority's settings in `config_json`."
            )
        );
        // The same settings in another form are no change. Upstream's states hold both `config` and
        // `config_json`, and an import cannot know which one the configuration uses.
        if is_unset
            || prior.is_some_and(|prior| {
                settings_as_text(&prior.settings()) == settings_as_text(&self.settings())
            })
        {
            plan.keep(field!(self.config));
            plan.keep(field!(self.config_json));
        }
        Ok(())
    }
}

impl CertificateAuthority {
    fn settings(&self) -> Settings {
        match self.config_json.as_str() {
            "" => self.config.iter().map(|(key, value)| (key.clone(), json!(value))).collect(),
            text => parse(text),
        }
    }

    fn secret_keys(&self) -> BTreeSet<String> {
        parse(&self.config_json_wo).into_iter().map(|(key, _)| key).collect()
    }

    fn refreshed(mut self, consul: &Consul) -> Result<Self> {
        let answer: Json = consul.get(PATH).fetch()?;
        let provider = answer.get("Provider").and_then(Json::as_str);
        self.connect_provider = provider.context("Consul names no certificate authority")?.into();
        let mut live = answer.get("Config").and_then(Json::as_object).cloned().unwrap_or_default();
        self.write_only_keys.retain(|key| live.remove(key).is_some());
        if !self.config_json.is_empty() || (self.config.is_empty() && !live.is_empty()) {
            self.config_json = json!(live).to_string();
        }
        if !self.config.is_empty() {
            self.config = settings_as_text(&live);
        }
        Ok(Self { id: ID.into(), ..self })
    }
}

fn parse(text: &str) -> Settings {
    match format::parse_json(text) {
        Ok(Json::Object(settings)) => settings,
        _ => Settings::new(),
    }
}
