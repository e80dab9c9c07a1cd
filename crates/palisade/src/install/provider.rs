//! The providers that Palisade stands in for, and the registries that their addresses name.

use std::fmt;

use clap::ValueEnum;

use super::Version;

/// The host and namespace of Palisade's own provider addresses. No public registry can have them.
pub const OWN_NAMESPACE: &str = "palisade.internal/palisade";

/// Terraform and OpenTofu assume different registries, and each is part of a provider's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Cli {
    Terraform,
    Tofu,
}

impl Cli {
    pub const BOTH: [Self; 2] = [Self::Terraform, Self::Tofu];

    pub fn name(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::Tofu => "tofu",
        }
    }

    pub fn host(self) -> &'static str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::Tofu => "registry.opentofu.org",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Provider {
    Consul,
    IllumioCore,
    /// Only its Consul and network types; a project that uses others must keep upstream
    Hcp,
}

impl Provider {
    pub const ALL: [Self; 3] = [Self::Consul, Self::IllumioCore, Self::Hcp];
    /// Those of which Palisade has every type.
    pub const COMPLETE: [Self; 2] = [Self::Consul, Self::IllumioCore];

    pub fn name(self) -> &'static str {
        match self {
            Self::Consul => "consul",
            Self::IllumioCore => "illumio-core",
            Self::Hcp => "hcp",
        }
    }

    /// The upstream release whose schema Palisade has.
    pub fn version(self) -> Version {
        match self {
            Self::Consul => Version::new(2, 23, 0),
            Self::IllumioCore => Version::new(1, 1, 6),
            Self::Hcp => Version::new(0, 114, 0),
        }
    }

    /// Upstream's full address, which is also its path in a mirror or a cache.
    pub fn address(self, cli: Cli) -> String {
        format!("{}/{self}", cli.host())
    }

    pub fn own_address(self) -> String {
        format!("{OWN_NAMESPACE}/{}", self.name())
    }

    /// Whether a `source`, with or without a public registry's host, names upstream.
    pub fn is_named_by(self, source: &str) -> bool {
        let source = source.to_lowercase();
        source == self.to_string()
            || format!("hashicorp/{source}") == self.to_string()
            || Cli::BOTH.iter().any(|cli| source == self.address(*cli))
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let namespace = if *self == Self::IllumioCore { "illumio" } else { "hashicorp" };
        write!(formatter, "{namespace}/{}", self.name())
    }
}
