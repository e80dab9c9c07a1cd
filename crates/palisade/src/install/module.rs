//! What the files of one module say about providers and about other modules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Block, Body};
use serde_json::Value;

use super::{Provider, files, hcl, pin_file};

const TYPED_BLOCKS: [&str; 3] = ["resource", "data", "ephemeral"];

#[derive(Default)]
pub struct Module {
    /// By each provider's name in this module.
    pub required: BTreeMap<String, Required>,
    /// The name in each provider block, and its version constraint, if any.
    configured: Vec<(String, String)>,
    /// The names that the types of its resources imply.
    implied: BTreeSet<String>,
    /// The source of each module that it calls.
    pub calls: Vec<String>,
    /// It names HCP Terraform, where runs take place on another machine.
    pub is_hosted: bool,
    pub files: usize,
    pub unreadable: Vec<anyhow::Error>,
}

#[derive(Clone)]
pub struct Required {
    pub source: String,
    pub constraint: String,
}

impl Module {
    pub fn read(dir: &Path) -> Self {
        let mut module = Self::default();
        for path in files::children(dir).iter().filter(|path| is_configuration(path)) {
            module.files += 1;
            if let Err(error) = module.read_file(path) {
                module.unreadable.push(error);
            }
        }
        module
    }

    pub fn uses(&self, provider: Provider) -> bool {
        let configured = self.configured.iter().map(|(name, _)| name);
        let mut names = self.required.keys().chain(configured).chain(&self.implied);
        names.any(|name| self.means(name, provider))
    }

    /// Its entries for this provider in `required_providers`.
    pub fn requirements(&self, provider: Provider) -> impl Iterator<Item = (&String, &Required)> {
        self.required.iter().filter(move |(_, required)| provider.is_named_by(&required.source))
    }

    /// The constraints in its provider blocks, which an override file cannot replace.
    pub fn block_constraints(&self, provider: Provider) -> impl Iterator<Item = &str> {
        let own = self.configured.iter().filter(move |(name, _)| self.means(name, provider));
        own.map(|(_, constraint)| constraint.as_str())
    }

    fn means(&self, name: &str, provider: Provider) -> bool {
        provider.is_named_by(self.required.get(name).map_or(name, |it| &it.source))
    }

    fn read_file(&mut self, path: &Path) -> Result<()> {
        let text = hcl::read(path)?;
        if files::name(path).ends_with(".json") {
            self.read_json(
                &serde_json::from_str(&text).with_context(|| path.display().to_string())?,
            );
        } else {
            self.read_hcl(&hcl::parse(path, &text)?);
        }
        Ok(())
    }

    pub fn read_hcl(&mut self, body: &Body) {
        for settings in body.get_blocks("terraform").map(|block| &block.body) {
            self.is_hosted |= settings.has_blocks("cloud")
                || settings.get_blocks("backend").any(|backend| label(backend) == "remote");
            let lists = settings.get_blocks("required_providers");
            for provider in lists.flat_map(|list| list.body.attributes()) {
                let constraint = provider.value.as_str().or(member(&provider.value, "version"));
                self.require(provider.key.as_str(), member(&provider.value, "source"), constraint);
            }
        }
        for block in body.get_blocks("provider") {
            self.configure(label(block), hcl::string(&block.body, "version"));
        }
        for block in TYPED_BLOCKS.iter().flat_map(|kind| body.get_blocks(kind)) {
            self.imply(label(block));
        }
        let sources = body.get_blocks("module").map(|module| hcl::string(&module.body, "source"));
        self.calls.extend(sources.map(|source| source.unwrap_or_default().to_owned()));
    }

    fn read_json(&mut self, file: &Value) {
        for settings in blocks(&file["terraform"]) {
            self.is_hosted |= !settings["cloud"].is_null()
                || labelled(&settings["backend"]).any(|(kind, _)| kind == "remote");
            for (name, provider) in labelled(&settings["required_providers"]) {
                let constraint = provider.as_str().or(provider["version"].as_str());
                self.require(name, provider["source"].as_str(), constraint);
            }
        }
        for (name, block) in labelled(&file["provider"]) {
            self.configure(name, block["version"].as_str());
        }
        for (type_name, _) in TYPED_BLOCKS.iter().flat_map(|kind| labelled(&file[kind])) {
            self.imply(type_name);
        }
        let sources = labelled(&file["module"]).map(|(_, module)| module["source"].as_str());
        self.calls.extend(sources.map(|source| source.unwrap_or_default().to_owned()));
    }

    fn require(&mut self, name: &str, source: Option<&str>, constraint: Option<&str>) {
        // Skip a name that Terraform would refuse, since it is written into HCL again unquoted.
        if name.chars().all(|it| it.is_alphanumeric() || it == '-' || it == '_') {
            let (source, constraint) = (source.unwrap_or(name), constraint.unwrap_or_default());
            let required = Required { source: source.into(), constraint: constraint.into() };
            self.required.insert(name.into(), required);
        }
    }

    fn configure(&mut self, name: &str, constraint: Option<&str>) {
        self.configured.push((name.into(), constraint.unwrap_or_default().into()));
    }

    fn imply(&mut self, type_name: &str) {
        self.implied.extend(type_name.split('_').next().map(String::from));
    }
}

pub fn is_configuration(path: &Path) -> bool {
    let name = files::name(path);
    let stem = name.trim_end_matches(".json");
    let is_ignored = name.starts_with('.') || name == pin_file::NAME;
    !is_ignored && (stem.ends_with(".tf") || stem.ends_with(".tofu"))
}

fn label(block: &Block) -> &str {
    block.labels.first().map_or("", |label| label.as_str())
}

fn member<'a>(object: &'a Expression, name: &str) -> Option<&'a str> {
    let is_wanted = |key: &ObjectKey| match key {
        ObjectKey::Ident(key) => key.as_str() == name,
        ObjectKey::Expression(key) => key.as_str() == Some(name),
    };
    object.as_object()?.iter().find(|(key, _)| is_wanted(key))?.1.expr().as_str()
}

/// In Terraform's JSON syntax, a block is an object or a list of objects.
pub fn blocks(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

fn labelled(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let by_label = blocks(value).filter_map(Value::as_object).flatten();
    by_label.flat_map(|(label, body)| blocks(body).map(move |block| (label, block)))
}
