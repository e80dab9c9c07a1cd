//! The systems whose plans can be reviewed, one row for each.

use anyhow::Result;
use palisade_access::review::{Product, Reading};
use palisade_consul::rights::RightsSystem;
use palisade_illumio::access::IllumioSystem;
use palisade_plugin::Definition;

use crate::commands::MeshFlags;
use crate::providers::PROVIDERS;

/// A provider without a row is judged by the declarations of its fields alone.
pub fn products(reading: Reading, consul: &MeshFlags) -> Result<Vec<Product<'static>>> {
    let mut products = Vec::new();
    for (provider, define) in PROVIDERS {
        let product = of_types(provider, &define());
        products.push(match *provider {
            "consul" => {
                let mesh = consul.system(reading)?;
                product.judged_by(mesh.clone()).judged_by(RightsSystem(mesh))
            }
            "illumio-core" => product.judged_by(IllumioSystem { reading }),
            _ => product,
        });
    }
    Ok(products)
}

/// One provider, with no system to judge it.
pub fn product(name: &str) -> Option<Product<'static>> {
    let (provider, define) = PROVIDERS.iter().find(|(provider, _)| *provider == name)?;
    Some(of_types(provider, &define()))
}

fn of_types(provider: &'static str, definition: &Definition) -> Product<'static> {
    let types = definition.types.resources.iter();
    Product::new(provider, types.map(|(name, it)| (*name, (it.schema)())).collect())
}
