//! Warns of Terraform and OpenTofu settings that get in the way of a project's own providers.

use std::env;
use std::path::PathBuf;

use hcl_edit::structure::Body;

use super::hcl;

const CACHE_ADVICE: &str = "so `init` will put Palisade there in place of the upstream provider \
     of the same version, which other projects share. Give this project a cache of its own \
     with TF_PLUGIN_CACHE_DIR.";

pub fn warnings() -> Vec<String> {
    let mut warnings = Vec::new();
    let cache_is_set = env::var_os("TF_PLUGIN_CACHE_DIR").is_some_and(|dir| !dir.is_empty());
    if cache_is_set {
        warnings.push(format!("TF_PLUGIN_CACHE_DIR names a plugin cache, {CACHE_ADVICE}"));
    }
    for path in files() {
        // Terraform reports a broken file itself.
        let Ok(settings) = hcl::read(&path).and_then(|text| hcl::parse(&path, &text)) else {
            continue;
        };
        if hides_project_providers(&settings) {
            warnings.push(format!(
                "{} has a provider_installation block, so `init` will not look in the project. \
                 Put this first in that block:\n  \
                 filesystem_mirror {{ path = \"terraform.d/plugins\" }}",
                path.display()
            ));
        }
        if settings.has_attribute("plugin_cache_dir") && !cache_is_set {
            warnings.push(format!("{} names a plugin cache, {CACHE_ADVICE}", path.display()));
        }
    }
    warnings
}

fn hides_project_providers(settings: &Body) -> bool {
    settings.get_blocks("provider_installation").any(|installation| {
        let mirrors = installation.body.get_blocks("filesystem_mirror");
        let mut paths = mirrors.filter_map(|mirror| hcl::string(&mirror.body, "path"));
        !paths.any(|path| path.ends_with("terraform.d/plugins") && !path.contains(".terraform.d"))
    })
}

fn files() -> Vec<PathBuf> {
    if let Some(named) = env::var_os("TF_CLI_CONFIG_FILE").filter(|path| !path.is_empty()) {
        return vec![named.into()];
    }
    let (home, names) = if cfg!(windows) {
        (env::var_os("APPDATA").map(PathBuf::from), ["terraform.rc", "tofu.rc"])
    } else {
        (env::home_dir(), [".terraformrc", ".tofurc"])
    };
    home.iter().flat_map(|home| names.map(|name| home.join(name))).collect()
}
