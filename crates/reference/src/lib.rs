//! Writes the reference pages from the field tables, in the Terraform Registry's layout.

mod fields;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use palisade_model::{Json, Schema};
use palisade_plugin::{Definition, FunctionType, ResourceType};

pub struct Provider<'a> {
    pub name: &'a str,
    pub definition: Definition,
    /// The folder that holds `providers/<name>/main.tf`, `resources/<type>/main.tf` and the like.
    /// A resource also has an `import.tf`, and may have more examples in a folder `more`.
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
            let import = self.import(it)?;
            pages.push(Page { deprecated: it.deprecated, body: page.body + &import, ..page });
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
        let mut texts = BTreeMap::from([("index.md".to_owned(), self.index(&pages)?)]);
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
        let folder = self.examples.join(page.folder).join(page.name);
        let deprecated = page.deprecated.map(|advice| format!("~> **Deprecated.** {advice}\n\n"));
        Ok(format!(
            "{}{}Tested against {}.\n\n## Example\n\n{}{}{}",
            heading(page.name, page.schema),
            deprecated.unwrap_or_default(),
            (self.tested_against)(page.name),
            code_block(&folder.join("main.tf"))?,
            page.body,
            more_examples(&folder.join("more"))?,
        ))
    }

    fn import(&self, resource: &ResourceType) -> Result<String> {
        if resource.import_id_forms.is_empty() {
            return Ok("\n## Import\n\nIt cannot be imported.\n".to_owned());
        }
        let file = self.examples.join("resources").join(resource.name).join("import.tf");
        let example = code_block(&file)?;
        let target = format!("to = {}.", resource.name);
        ensure!(example.contains(&target), "{} imports another type", file.display());
        let identity: Vec<_> =
            resource.identity().map(|field| format!("`{}`", field.name)).collect();
        let query =
            if resource.list.is_some() { " `terraform query` lists this type." } else { "" };
        Ok(format!(
            "\n## Import\n\n{example}\nBy id: {}.\n\nBy identity: {}.{query}\n",
            resource.import_id_forms.trim_end_matches('.'),
            identity.join(", "),
        ))
    }

    fn index(&self, pages: &[Page]) -> Result<String> {
        let schema = (self.definition.schema)();
        let example = code_block(&self.examples.join("providers").join(self.name).join("main.tf"))?;
        let mut text = heading(&format!("{} provider", self.name), schema);
        text += &format!("## Example\n\n{example}");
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
        Ok(text)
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

fn code_block(file: &Path) -> Result<String> {
    let code = fs::read_to_string(file).with_context(|| format!("write {}", file.display()))?;
    Ok(format!("```terraform\n{}```\n", code.replace("\r\n", "\n")))
}

/// Each under its file's name.
fn more_examples(folder: &Path) -> Result<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
    files.sort();
    let mut text = if files.is_empty() { String::new() } else { "\n## More examples\n".to_owned() };
    for file in files {
        let name = file.file_stem().unwrap_or_default().display();
        text += &format!("\n### {name}\n\n{}", code_block(&file)?);
    }
    Ok(text)
}

fn result(function: &FunctionType) -> String {
    let output = (function.output)();
    let members = output
        .object()
        .map(|schema| fields::table(schema, schema.fields.iter(), fields::Usage::ReadOnly));
    format!(
        "\n## Result\n\n{}",
        members.unwrap_or_else(|| format!("A {}.\n", fields::type_name(&output)))
    )
}
