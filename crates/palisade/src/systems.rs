//! The systems whose plans can be reviewed, one row for each.

use anyhow::Result;
use palisade_access::review::{Product, Reading};
use palisade_consul::rights::RightsSystem;
use palisade_illumio::access::IllumioSystem;

use crate::commands::MeshFlags;
use crate::providers::PROVIDERS;

/// A provider without a row is judged by the declarations of its fields alone.
pub fn products(reading: Reading, consul: &MeshFlags) -> Result<Vec<Product<'static>>> {
    let mut products = Vec::new();
    for (provider, define) in PROVIDERS {
        let types = define().types.resources.into_iter();
        let product =
            Product::new(provider, types.map(|(name, it)| (name, (it.schema)())).collect());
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
