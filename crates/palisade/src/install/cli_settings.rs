//! What this user's Terraform and OpenTofu settings say about providers.
//!
//! They are in HCL 1, which our parser does not read, so the three settings are found by pattern.

use std::env;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::{Provider, files, hcl};

/// Each settings file, and its text without comments.
pub struct CliSettings(Vec<(PathBuf, String)>);

impl CliSettings {
    pub fn read() -> Self {
        let comment = Regex::new(r"(?m)^\s*(?:#|//).*$|^\s*/\*(?s:.*?)\*/").ok();
        let read = |path: PathBuf| {
            let text = comment.as_ref()?.replace_all(&hcl::read(&path).ok()?, "").into_owned();
            Some((path, text))
        };
        Self(paths().into_iter().filter_map(read).collect())
    }

    pub fn plugin_caches(&self) -> Vec<PathBuf> {
        let home = env::home_dir().unwrap_or_default().display().to_string();
        let named = self.find(r#"plugin_cache_dir\s*=\s*"([^"]*)""#).into_iter();
        let named =
            named.map(|(_, dir)| dir.replace("${HOME}", &home).replace("$HOME", &home).into());
        named.chain(variable("TF_PLUGIN_CACHE_DIR")).collect()
    }

    /// The file whose `provider_installation` block keeps `init` from looking in a project.
    pub fn hiding_project_mirror(&self) -> Option<&PathBuf> {
        if !self.find(r#"path\s*=\s*"(?:\./)?(terraform\.d/plugins)/?""#).is_empty() {
            return None;
        }
        self.find(r"\b(provider_installation)\s*\{").first().map(|(path, _)| *path)
    }

    pub fn advice_on_hiding(file: &Path) -> String {
        format!(
            "the provider_installation block in {} keeps `init` from looking in terraform.d. For \
             this project, point TF_CLI_CONFIG_FILE at a file without that block, or serve \
             Palisade with `palisade mirror`",
            file.display()
        )
    }

    /// The file whose `dev_overrides` block names this provider, and the folder that it gives.
    pub fn override_of(&self, provider: Provider) -> Option<(&PathBuf, PathBuf)> {
        let pattern =
            format!(r#"(?i)dev_overrides\s*\{{[^}}]*"(?:[^"/]+/)?{provider}"\s*=\s*"([^"]*)""#);
        self.find(&pattern).first().map(|(path, dir)| (*path, dir.into()))
    }

    /// The first group of the first match in each file.
    fn find(&self, pattern: &str) -> Vec<(&PathBuf, &str)> {
        let Ok(pattern) = Regex::new(pattern) else { return Vec::new() };
        let files = self.0.iter();
        files
            .filter_map(|(path, text)| Some((path, pattern.captures(text)?.get(1)?.as_str())))
            .collect()
    }
}

fn paths() -> Vec<PathBuf> {
    if let Some(named) = variable("TF_CLI_CONFIG_FILE") {
        return vec![named];
    }
    let (home, names, folder) = if cfg!(windows) {
        (variable("APPDATA"), ["terraform.rc", "tofu.rc"], "terraform.d")
    } else {
        (env::home_dir(), [".terraformrc", ".tofurc"], ".terraform.d")
    };
    let Some(home) = home else { return Vec::new() };
    let mut paths = files::children(&home.join(folder));
    paths.retain(|path| files::name(path).ends_with(".tfrc"));
    paths.extend(names.map(|name| home.join(name)));
    paths.extend(variable("XDG_CONFIG_HOME").map(|dir| dir.join("opentofu/tofurc")));
    paths
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
