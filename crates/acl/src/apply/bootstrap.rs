//! Getting a management token from a cluster that has none, without ever losing it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use palisade_consul::acl::{TOKENS, bootstrap};
use palisade_http::signals;
use palisade_model::text_of;
use palisade_output::read_text;
use uuid::Uuid;

use super::{Event, Operator};
use crate::cluster::Cluster;
use crate::private_file;

/// Switches the cluster to the token of an earlier or a new bootstrap, and returns its accessor.
pub fn obtain_token(cluster: &mut Cluster, file: &Path, operator: &dyn Operator) -> Result<String> {
    // Never overwrite an earlier file: it may hold the only copy of another cluster's secret.
    let mut path = file.to_owned();
    for number in 1.. {
        if !path.exists() {
            break;
        }
        cluster.use_token(
            read_text(&path).with_context(|| format!("cannot read {}", path.display()))?.trim(),
        );
        if let Some(caller) = cluster.caller()? {
            operator.tell(Event::Warning(format!(
                "warning: Consul does not know the token given; using the one in {}",
                path.display()
            )));
            return Ok(caller);
        }
        path = numbered(file, number);
    }
    ensure!(
        operator.approves("Consul does not know the token in use, or there is none. Try to bootstrap its ACL system?")?,
        "nothing was applied"
    );
    ensure!(
        cluster.agents().contains(&cluster.primary),
        "Consul does not know the token in use. To bootstrap, go through an agent in {}",
        cluster.primary
    );
    cluster.use_token("");
    let _stop_in_order = signals::defer();
    let (accessor, secret) = bootstrap_into(cluster, &path)?;
    operator.tell(Event::Bootstrapped(&std::path::absolute(&path).unwrap_or(path)));
    cluster.use_token(&secret);
    Ok(accessor)
}

fn numbered(file: &Path, number: u32) -> PathBuf {
    file.with_added_extension(number.to_string())
}

/// Bootstraps, and returns the token's accessor and secret. The file is written first, with a
/// secret that we propose. That proves that it can be written, and from 1.15 on Consul uses that
/// secret.
fn bootstrap_into(cluster: &Cluster, path: &Path) -> Result<(String, String)> {
    let (route, proposed) = (cluster.route(&cluster.primary)?, Uuid::new_v4().to_string());
    let mut file = private_file::create(path)
        .and_then(|mut file| private_file::overwrite(&mut file, &proposed).map(|()| file))
        .with_context(|| format!("not bootstrapping, because the secret could not be kept in {}; choose another --bootstrap-file", path.display()))?;
    let Some(token) = bootstrap(route, &proposed)? else {
        drop(file);
        fs::remove_file(path)?;
        bail!(
            "Consul does not know the token in use, or there is none, and the cluster is already bootstrapped. Give a token with `acl = \"write\"`"
        );
    };
    let secret = text_of(&token, "SecretID");
    // If the file cannot be written, print the secret. Losing it is worse, as there is no second
    // bootstrap.
    private_file::overwrite(&mut file, secret).with_context(|| {
        format!("cannot write {}; keep this bootstrap secret yourself: {secret}", path.display())
    })?;
    Ok((TOKENS.id_of(&token).into(), secret.into()))
}
