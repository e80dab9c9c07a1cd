//! Where in Consul an object lives.

use palisade_model::{Model, field};

/// The two arguments that most types share.
#[derive(Clone, Debug, Default, PartialEq, Model)]
pub struct Scope {
    /// The namespace (Consul Enterprise). Defaults to the provider's, else `CONSUL_NAMESPACE`, else
    /// the token's.
    #[field(local, replace, format = tenancy_name)]
    pub namespace: String,
    /// The admin partition (Consul Enterprise). Defaults to `CONSUL_PARTITION`, else the token's.
    #[field(local, replace, format = tenancy_name)]
    pub partition: String,
}

/// Where a request goes. An empty part means the provider's setting.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target<'a> {
    pub datacenter: &'a str,
    pub namespace: &'a str,
    pub partition: &'a str,
    pub token: &'a str,
}

impl Scope {
    /// The names of the two arguments.
    pub fn field_names(&self) -> [&'static str; 2] {
        [field!(self.namespace), field!(self.partition)]
    }

    pub fn target(&self) -> Target<'_> {
        Target { namespace: &self.namespace, partition: &self.partition, ..Target::default() }
    }

    /// Splits an import id of `parts` parts, optionally after `<partition>/<namespace>/`. The last
    /// part keeps any further slashes when no scope is given.
    pub fn split_import_id(id: &str, parts: usize) -> (Self, &str) {
        let mut pieces = id.splitn(3, '/');
        match (pieces.next(), pieces.next(), pieces.next()) {
            (Some(partition), Some(namespace), Some(rest)) if rest.split('/').count() == parts => {
                (Self { namespace: namespace.into(), partition: partition.into() }, rest)
            }
            _ => (Self::default(), id),
        }
    }

    /// The inverse of [`Self::split_import_id`].
    pub fn import_id(&self, id: &str) -> String {
        if *self == Self::default() {
            return id.to_owned();
        }
        format!("{}/{}/{id}", self.partition, self.namespace)
    }
}

/// Servers answer `default` for a namespace or partition that was left out.
pub fn tenancy_name(name: &str) -> Result<String, String> {
    Ok(if name == "default" { String::new() } else { name.to_owned() })
}
