//! Writes the reference pages from the field tables, in the Terraform Registry's layout.

mod fields;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use palisade_model::{Json, Schema};
use palisade_plugin::{Definition, FunctionType, ResourceType};

pub struct Provider<'a> {
    pub name: &'a str,
    pub definition: Definition,
    /// The folder that holds `resources/<type>/main.tf` and the like.
    pub examples: &'a Path,
    /// What a type's tests run against.
    pub tested_against: fn(&str) -> &'static str,
}

struct Page<'a> {
    folder: &'a str,
    name: &'a str,
    schema: &'a Schema,
    deprecated: Option<&'a str>,
    body: String,
}

impl Provider<'_> {
    /// Each page's text, by its path below the provider's folder.
    pub fn pages(&self) -> Result<BTreeMap<String, String>> {
        let types = &self.definition.types;
        let mut pages = Vec::new();
        for (name, it) in &types.resources {
            let page = Page::new("resources", name, (it.schema)());
            pages.push(Page { deprecated: it.deprecated, body: page.body + &import(it), ..page });
        }
        for (name, it) in &types.data_sources {
            pages.push(Page {
                deprecated: it.deprecated,
                ..Page::new("data-sources", name, &it.schema)
            });
        }
        for (name, it) in &types.ephemerals {
            pages.push(Page::new("ephemeral-resources", name, &it.schema));
        }
        for (name, it) in &types.functions {
            let page = Page::new("functions", name, (it.parameters)());
            pages.push(Page { body: page.body + &result(it), ..page });
        }
        let mut texts = BTreeMap::from([("index.md".to_owned(), self.index(&pages))]);
        for page in &pages {
            texts.insert(self.path(page), self.render(page)?);
        }
        Ok(texts)
    }

    fn path(&self, page: &Page) -> String {
        let short = page.name.strip_prefix(self.name).and_then(|rest| rest.strip_prefix('_'));
        format!("{}/{}.md", page.folder, short.unwrap_or(page.name))
    }

    fn render(&self, page: &Page) -> Result<String> {
        let file = self.examples.join(page.folder).join(page.name).join("main.tf");
        let example =
            fs::read_to_string(&file).with_context(|| format!("write {}", file.display()))?;
        let deprecated = page.deprecated.map(|advice| format!("~> **Deprecated.** {advice}\n\n"));
        Ok(format!(
            "{}{}Tested against {}.\n\n## Example\n\n```terraform\n{}```\n{}",
            heading(page.name, page.schema),
            deprecated.unwrap_or_default(),
            (self.tested_against)(page.name),
            example.replace("\r\n", "\n"),
            page.body,
        ))
    }

    fn index(&self, pages: &[Page]) -> String {
        let schema = (self.definition.schema)();
        let mut text =
            heading(&format!("{} provider", self.name), schema).trim_end().to_owned() + "\n";
        text += &fields::tables(schema);
        for group in pages.chunk_by(|one, next| one.folder == next.folder) {
            let title = group.first().map_or("", |page| page.folder).replace('-', " ");
            text += &format!("\n## All {title}\n\n");
            for page in group {
                text += &format!(
                    "- [`{}`]({}): {}\n",
                    page.name,
                    self.path(page),
                    summary(page.schema)
                );
            }
        }
        text
    }
}

impl<'a> Page<'a> {
    fn new(folder: &'a str, name: &'a str, schema: &'a Schema) -> Self {
        Self { folder, name, schema, deprecated: None, body: fields::tables(schema) }
    }
}

fn heading(title: &str, schema: &Schema) -> String {
    format!(
        "---\n# Written by `cargo xtask docs`.\npage_title: {}\ndescription: {}\n---\n\n# {title}\n\n{}\n\n",
        Json::from(title),
        Json::from(summary(schema)),
        schema.description,
    )
}

fn summary(schema: &Schema) -> String {
    schema.description.split("\n\n").next().unwrap_or_default().replace('\n', " ")
}

fn import(resource: &ResourceType) -> String {
    if resource.import_id_forms.is_empty() {
        return "\n## Import\n\nIt cannot be imported.\n".to_owned();
    }
    let identity: Vec<_> = resource.identity().map(|field| format!("`{}`", field.name)).collect();
    let query = if resource.list.is_some() { " `terraform query` lists this type." } else { "" };
    format!(
        "\n## Import\n\nBy id: {}.\n\nBy identity: {}.{query}\n",
        resource.import_id_forms.trim_end_matches('.'),
        identity.join(", "),
    )
}

fn result(function: &FunctionType) -> String {
    let output = (function.output)();
    let members = output.object().map(|schema| fields::table(schema.fields.iter(), false));
    format!(
        "\n## Result\n\n{}",
        members.unwrap_or_else(|| format!("A {}.\n", fields::type_name(&output)))
    )
}
