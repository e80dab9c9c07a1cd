//! Checks request bodies against Illumio's published JSON Schemas, which are not part of this project.

use std::{error::Error, fs, path::Path};

use anyhow::{Context, Result, anyhow};
use boon::{Compiler, SchemaIndex, UrlLoader};
use serde_json::{Value, json};
use url::Url;

use crate::message::{Call, items, text};

pub(crate) struct Schemas {
    compiled: boon::Schemas,
    /// Method, path with `{placeholders}`, and the schema of the body.
    operations: Vec<(String, String, SchemaIndex)>,
}

impl Schemas {
    /// Reads `endpoints.json` in `folder`, and the schemas that it names.
    pub fn load(folder: &Path) -> Result<Self> {
        let index = folder.join("endpoints.json");
        let index = fs::read(&index).with_context(|| format!("cannot read {}", index.display()))?;
        let root = Url::from_directory_path(folder.canonicalize()?)
            .map_err(|()| anyhow!("not a folder"))?;
        let mut compiler = Compiler::new();
        compiler.use_loader(Box::new(Corrected));
        let mut schemas = Self { compiled: boon::Schemas::new(), operations: Vec::new() };
        for row in
            items(&serde_json::from_slice(&index)?).iter().filter(|row| row["request"].is_string())
        {
            let url = root.join(text(&row["request"]))?;
            let schema = compiler
                .compile(url.as_str(), &mut schemas.compiled)
                .map_err(|error| anyhow!("{error:#}"))?;
            schemas.operations.push((
                text(&row["method"]).to_owned(),
                text(&row["path"]).to_owned(),
                schema,
            ));
        }
        // `workloads/bulk_create` must win over `workloads/{workload_id}`.
        schemas.operations.sort_by_key(|(_, path, _)| path.matches('{').count());
        Ok(schemas)
    }

    pub fn check(&self, call: &Call) -> Result<(), String> {
        let fits = |pattern: &str| {
            pattern.split('/').count() == call.path.split('/').count()
                && pattern
                    .split('/')
                    .zip(call.path.split('/'))
                    .all(|(want, have)| want.starts_with('{') || want == have)
        };
        match self.operations.iter().find(|(method, path, _)| *method == call.method && fits(path))
        {
            Some((_, _, schema)) => {
                self.compiled.validate(&call.body, *schema).map_err(|error| format!("{error:#}"))
            }
            None => Ok(()),
        }
    }
}

/// Adds the keys that real PCEs take and the published files leave out.
struct Corrected;

impl UrlLoader for Corrected {
    fn load(&self, url: &str) -> Result<Value, Box<dyn Error>> {
        let path = Url::parse(url)?.to_file_path().map_err(|()| "not a file")?;
        let mut schema: Value = serde_json::from_slice(&fs::read(&path)?)?;
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        let omitted = [
            ("workloads_", "ignored_interface_names", "array"),
            ("sec_policy_services_p", "windows_egress_services", "array"),
            ("service_bindings_post", "container_workload", "object"),
        ];
        for (_, key, kind) in omitted.into_iter().filter(|(prefix, ..)| file.starts_with(prefix)) {
            for place in ["/properties", "/items/properties"] {
                if let Some(Value::Object(properties)) = schema.pointer_mut(place) {
                    properties.insert(key.to_owned(), json!({"type": kind}));
                }
            }
        }
        Ok(schema)
    }
}
