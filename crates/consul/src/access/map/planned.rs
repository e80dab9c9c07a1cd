//! The map of a mesh as a plan leaves it.

use anyhow::Result;
use palisade_access::map::{Map, Mark};
use palisade_access::review::{Part, Review, System};
use palisade_access::{Class, Policy, Secrets};

use super::{draw, draw_with};
use crate::access::{Catalog, ConsulSystem, Mesh, Service};

impl ConsulSystem {
    /// Marks the paths that the plan changes.
    pub fn draw(&self, part: &Part, secrets: Secrets) -> Result<Map> {
        let consul = self.connect_to_mesh(&part.block)?;
        let home = Service::home(&consul)?;
        let mut gaps = Review { changes: part.unknown.clone(), ..Review::default() };
        let forecast = self.forecast(&part.block, &part.resources, &mut gaps)?;
        let mut map = match &forecast {
            Some(forecast) => {
                let paths = Mesh::paths(&[&forecast.before, &forecast.after])?;
                let changed = forecast.changes_among(paths, secrets);
                let ends = changed.iter().flat_map(|(path, _)| [&path.source, &path.destination]);
                let catalog = Catalog::read(&consul, &home, &forecast.after)?;
                let (mut map, places) =
                    draw_with(&forecast.after, &catalog, ends.flat_map(|it| &it.members))?;
                let nodes = |class: &Class<Service>| -> Vec<_> {
                    class.members.iter().filter_map(|it| places.get(it).copied()).collect()
                };
                for (path, changes) in changed {
                    let mark =
                        |it| Mark::from(it).between(nodes(&path.source), nodes(&path.destination));
                    map.marks.extend(changes.into_iter().map(mark));
                }
                map
            }
            None => {
                let mut mesh = Mesh::load(&consul, std::slice::from_ref(&home))?;
                mesh.default_policy = self.default_policy.or(mesh.default_policy);
                draw(&mesh, &Catalog::read(&consul, &home, &mesh)?)?
            }
        };
        let mut written = part.resources.iter().filter(|it| it.resource.is_written());
        if written.any(|it| crate::rights::is_modelled(&it.resource.type_name)) {
            let note = "The plan also changes ACLs, which only `palisade review` shows.";
            gaps.notes.push(note.into());
        }
        map.note_plan(forecast.as_ref(), gaps, secrets);
        Ok(map)
    }
}
