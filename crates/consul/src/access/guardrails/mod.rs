//! Checks a mesh against guardrails.

mod marks;
mod members;
mod parties;
mod survey;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use palisade_access::Secrets;
use palisade_access::guardrails::{Blind, Estate, Gap, Guardrail, Judgement, Report, Version};
use palisade_access::review::{Causes, Part, Reading, Review};

pub use members::{Directory, Mark, Member};

use super::entries::Kind;
use super::planned::{Edit, apply, is_modelled, owners};
use super::review::{Live, report_unmodelled};
use super::{Action, Catalog, ConsulSystem, Mesh, Service};

/// A mesh, with the directory of its services.
#[derive(Clone)]
pub struct Scene {
    pub mesh: Mesh,
    pub directory: Directory,
}

/// What a plan does, as far as guardrails care.
#[derive(Default)]
struct Planned {
    before: Option<Scene>,
    causes: Causes,
    owners: Causes,
    blinds: Vec<Blind<Service>>,
}

impl Scene {
    /// The breaches of a live mesh. It does no I/O.
    pub fn verify(
        &self,
        guardrails: &[Guardrail<Member>],
        secrets: Secrets,
    ) -> Result<Vec<Judgement>> {
        self.clone().verify_after(Planned::default(), guardrails, secrets)
    }

    fn verify_after(
        mut self,
        planned: Planned,
        guardrails: &[Guardrail<Member>],
        secrets: Secrets,
    ) -> Result<Vec<Judgement>> {
        let Planned { mut before, causes, owners, mut blinds } = planned;
        for scene in [&mut self].into_iter().chain(&mut before) {
            scene.mesh.heeds_exports = true;
        }
        if let Some(before) = &before {
            self.directory.learn_of(&before.mesh);
        }
        self.directory.learn_of(&self.mesh);
        let may_let_peers_in = self.mesh.default_policy != Some(Action::Deny);
        if may_let_peers_in
            && self.mesh.entries.get(&Kind::Exports.of(self.directory.home())).is_err()
        {
            let cause =
                "the exported services were not read, and no local * denies a peer's service";
            blinds.push(Blind { gap: Gap::new(cause), callee: None });
        }
        let versions: Vec<_> = [&self].into_iter().chain(&before).map(|it| &it.mesh).collect();
        let parties = parties::all(&versions, &self.directory, guardrails)?;
        let estate = Estate {
            now: self.version(),
            before: before.as_ref().map(Self::version),
            survey: &survey::of(&versions, self.directory.home(), parties)?,
            causes: &causes,
            owners: &owners,
            blinds: &blinds,
            secrets,
        };
        let mut judgements = estate.verify(guardrails)?;
        for (guardrail, judgement) in guardrails.iter().zip(&mut judgements) {
            if marks::named_by(guardrail).next().is_some() {
                judgement.gaps.extend(self.directory.gaps.iter().cloned());
                judgement.update_status();
            }
        }
        Ok(judgements)
    }

    fn version(&self) -> Version<'_, Mesh, Directory> {
        Version { policy: &self.mesh, roster: &self.directory }
    }
}

impl ConsulSystem {
    /// Reads the cluster that `part` of a plan addresses, and checks it as it will be after the
    /// apply.
    pub fn verify(
        &self,
        guardrails: &[Guardrail<Member>],
        part: &Part,
        secrets: Secrets,
    ) -> Result<Report> {
        let mut reading = Review::default();
        report_unmodelled(&part.resources, &mut reading)?;
        let (mut scene, edits) = self.read_scene(guardrails, part, &mut reading)?;
        if scene.mesh.default_policy.is_none() {
            reading.lacks("Consul's default policy is not known; give --default-policy.");
        }
        reading.changes.extend(edits.iter().flat_map(Edit::unnamed_paths));

        let mut planned = Planned { owners: owners(&edits), ..Planned::default() };
        let (mesh, causes) = apply(&edits, &mut scene.mesh);
        let mut after = Scene { mesh, directory: scene.directory.clone() };
        planned.causes = causes;
        marks::apply(&part.resources, &mut after.directory, &mut planned.causes)?;
        // ACLs decide who may change the mesh, and not who may call.
        let is_about_mesh = |type_name: &str| !type_name.starts_with("consul_acl_");
        let by_address: HashMap<_, _> = edits.iter().map(|it| (it.address(), it)).collect();
        for change in part.unknown_among(is_about_mesh).chain(&reading.changes) {
            let edit = change.resources.first().and_then(|it| by_address.get(it.as_str())).copied();
            planned
                .blinds
                .push(Blind { gap: change.into(), callee: edit.and_then(Edit::sole_callee) });
        }
        let is_written = !planned.causes.is_empty() || !planned.blinds.is_empty();
        if is_written && self.reading != Reading::Offline && !self.is_sure_of(&part.block) {
            reading.partial = true;
            let cause = "the plan does not say which Consul it is for; set `address` in the provider \
                         block, or give --http-addr or --trust-environment";
            planned.blinds.push(Blind { gap: Gap::new(cause), callee: None });
        }
        planned.before = is_written.then_some(scene);
        Ok(Report::new(after.verify_after(planned, guardrails, secrets)?, reading))
    }

    fn read_scene<'a>(
        &self,
        guardrails: &[Guardrail<Member>],
        part: &Part<'a>,
        reading: &mut Review,
    ) -> Result<(Scene, Vec<Edit<'a>>)> {
        let modelled = part.resources.iter().filter(|it| is_modelled(&it.resource.type_name));
        let resources: Vec<_> = modelled.copied().collect();
        if self.reading == Reading::Offline {
            reading
                .lacks("Consul was not read, so what other states own is not counted (--offline).");
            let mut directory = Directory::new(self.home(), BTreeSet::new());
            directory.gaps.push(Gap::new("the catalog was not read"));
            let edits = self.edits(&resources, directory.home())?;
            return Ok((Scene { mesh: self.unread(), directory }, edits));
        }
        let consul = self.connect_to_mesh(&part.block)?;
        let Live { mut mesh, edits } = self.read_from(&consul, &resources, reading)?;
        if mesh.is_partial() {
            let home = Service::home(&consul)?;
            let callees =
                guardrails.iter().flat_map(|it| &it.to).filter_map(|it| it.member.service(&home));
            mesh.complete_at_each(&consul, &callees.collect());
        }
        let directory = Directory::read(&consul, &mesh, guardrails)?;
        Ok((Scene { mesh, directory }, edits))
    }
}

impl Directory {
    /// Reads the catalog, with the tags and metadata that `guardrails` ask about.
    pub fn read(
        consul: &crate::Consul,
        mesh: &Mesh,
        guardrails: &[Guardrail<Member>],
    ) -> Result<Self> {
        let home = Service::home(consul)?;
        let catalog = Catalog::read(consul, &home, mesh)?;
        let mut directory = Self::new(home, catalog.services.clone());
        let wanted: BTreeSet<_> = guardrails.iter().flat_map(marks::named_by).collect();
        let saw_all_marks = wanted.is_empty()
            || (marks::read(consul, &catalog, &wanted, &mut directory)? && !mesh.is_partial());
        if !saw_all_marks {
            directory.gaps.push(Gap::new(
                "the token may not read the whole catalog, so some tags and metadata are not known",
            ));
        }
        directory.learn_of(mesh);
        Ok(directory)
    }
}
