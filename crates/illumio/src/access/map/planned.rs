//! The map of a PCE as a plan leaves it, once that is provisioned.

use anyhow::Result;
use palisade_access::Secrets;
use palisade_access::map::{Map, Mark};
use palisade_access::review::{Part, Review, System};

use super::{Drawing, draw};
use crate::access::{Estate, IllumioSystem, PolicyVersion};

impl IllumioSystem {
    /// Marks the paths that the plan changes.
    pub fn draw(&self, part: &Part, secrets: Secrets) -> Result<Map> {
        let mut gaps = Review { changes: part.unknown.clone(), ..Review::default() };
        let forecast = self.forecast(&part.block, &part.resources, &mut gaps)?;
        let mut map = match &forecast {
            Some(forecast) => {
                let mut drawing =
                    Drawing::of(&[&forecast.before, &forecast.after], &forecast.after)?;
                let mut marks = Vec::new();
                for (path, changes) in forecast.changes_among(drawing.paths.clone(), secrets) {
                    let ends = [&path.source, &path.destination].map(|it| drawing.nodes.place(it));
                    let mark = |it| Mark::from(it).between([ends[0]], [ends[1]]);
                    marks.extend(changes.into_iter().map(mark));
                }
                Map { marks, ..drawing.finish(PolicyVersion::Active, Vec::new()) }
            }
            None => {
                let active = Estate::load(&self.connect(&part.block)?, PolicyVersion::Active)?;
                draw(&active, PolicyVersion::Active)?
            }
        };
        map.note_plan(forecast.as_ref(), gaps, secrets);
        Ok(map)
    }
}
