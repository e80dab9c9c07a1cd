//! As much of a Terragrunt unit as can be read without running Terragrunt.

use std::path::{Path, PathBuf};

use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use hcl_edit::template::Element;

use super::hcl;
use super::module::Module;

pub const FILE: &str = "terragrunt.hcl";
/// What a unit's `include` usually finds in a folder above it.
const PARENT_FILES: [&str; 2] = ["root.hcl", FILE];

pub struct Unit {
    pub source: Source,
    /// What its `generate` blocks write.
    pub generated: Module,
}

pub enum Source {
    OwnFolder,
    Local(PathBuf),
    Unseen,
}

/// `None` for a folder that is no unit.
pub fn read(dir: &Path) -> Option<Unit> {
    let path = dir.join(FILE);
    if !path.exists() {
        let is_in_json = dir.join("terragrunt.hcl.json").exists();
        return if is_in_json { Some(unseen()) } else { None };
    }
    let Some(body) = parse(&path) else { return Some(unseen()) };
    let includes = body.has_blocks("include");
    let mut generated = Module::default();
    if includes {
        let parents = dir.ancestors().skip(1).flat_map(|up| PARENT_FILES.map(|name| up.join(name)));
        for parent in parents.filter_map(|path| parse(&path)) {
            read_generated(&parent, &mut generated);
        }
    }
    read_generated(&body, &mut generated);

    let named = body.get_blocks("terraform").find_map(|block| block.body.get_attribute("source"));
    let has_own_files =
        super::files::children(dir).iter().any(|it| super::module::is_configuration(it));
    let source = match named {
        Some(source) => local_path(&source.value, dir).map_or(Source::Unseen, Source::Local),
        None if includes && !has_own_files => Source::Unseen,
        None => Source::OwnFolder,
    };
    Some(Unit { source, generated })
}

fn unseen() -> Unit {
    Unit { source: Source::Unseen, generated: Module::default() }
}

fn parse(path: &Path) -> Option<Body> {
    hcl::parse(path, &hcl::read(path).ok()?).ok()
}

fn read_generated(unit: &Body, generated: &mut Module) {
    for block in unit.get_blocks("generate") {
        let contents = block.body.get_attribute("contents");
        let text = contents.and_then(|contents| fill(&contents.value, |_| Some("unknown".into())));
        if let Some(Ok(body)) = text.map(|text| hcl::parse(Path::new(FILE), &text)) {
            generated.read_hcl(&body);
        }
    }
}

fn local_path(source: &Expression, dir: &Path) -> Option<PathBuf> {
    let repository = dir.ancestors().find(|up| up.join(".git").exists());
    let text = fill(source, |call| {
        let place = match call.as_func_call()?.name.name.as_str() {
            "get_terragrunt_dir" | "get_original_terragrunt_dir" => dir,
            "get_repo_root" | "get_path_to_repo_root" => repository?,
            _ => return None,
        };
        Some(place.to_str()?.to_owned())
    })?;
    Some(dir.join(text.replace("//", "/"))).filter(|path| path.is_dir())
}

/// The text of a string or a template, with `value_of` each interpolation.
fn fill(text: &Expression, value_of: impl Fn(&Expression) -> Option<String>) -> Option<String> {
    let elements: Vec<_> = match text {
        Expression::StringTemplate(template) => template.iter().collect(),
        Expression::HeredocTemplate(heredoc) => heredoc.template.iter().collect(),
        other => return other.as_str().map(String::from),
    };
    let part = |element: &Element| match element {
        Element::Literal(literal) => Some(literal.to_string()),
        Element::Interpolation(interpolation) => value_of(&interpolation.expr),
        Element::Directive(_) => Some(String::new()),
    };
    elements.into_iter().map(part).collect()
}
