//! Checks a PCE's active policy against guardrails.

mod future;
mod members;
#[cfg(test)]
pub(super) mod tests;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use palisade_access::guardrails::{
    self, Blind, Existence, Gap, Gate, Guardrail, Judgement, Report, Status, Survey, Version,
};
use palisade_access::review::{Causes, Part, Reading, Review};
use palisade_access::{Class, Secrets};
use palisade_model::Attribute;

pub use members::{Census, Member};

use super::classes::{self, Grain};
use super::estate::draft_key;
use super::hosts::Party;
use super::planned::Edits;
use super::review::{OTHERS_DRAFT, describe};
use super::{Estate, IllumioSystem, PolicyVersion, Rulebook};
use crate::Object;
use crate::fields::{HREF, field_of};
use crate::policy::Label;

impl Estate {
    /// The breaches of one version of the policy. It does no I/O.
    pub fn verify(&self, guardrails: &[Guardrail<Member>]) -> Result<Vec<Judgement>> {
        judge([self.clone()], guardrails, &Causes::new(), Vec::new())
    }
}

impl IllumioSystem {
    /// Reads the PCE that `part` addresses, and judges its active policy once `part` is provisioned.
    pub fn verify(&self, guardrails: &[Guardrail<Member>], part: &Part) -> Result<Report> {
        if self.reading == Reading::Offline {
            return Ok(Report::unproved(guardrails, "the PCE was not read (--offline)"));
        }
        let pce = self.connect(&part.block)?;
        let active = Estate::load(&pce, PolicyVersion::Active)?;
        let mut reading = Review { servers: vec![describe(&pce)], ..Review::default() };
        let edits = Edits::of(&part.resources)?;
        let mut gaps: Vec<_> = part.unknown.iter().chain(&edits.unknown).map(Gap::from).collect();
        if !part.resources.iter().any(|it| it.resource.is_written()) {
            return Ok(Report::new(judge([active], guardrails, &Causes::new(), gaps)?, reading));
        }

        let draft = Estate::load_policy(&pce, PolicyVersion::Draft)?;
        let (mut planned, mut causes) =
            (edits.apply(&active, &draft, &BTreeSet::new()), edits.causes.clone());
        rename_labels(part, &mut planned, &mut causes, &mut gaps)?;
        gaps.extend(edits.dangling(&planned).iter().map(Gap::from));
        for address in &edits.inferred {
            let cause = "the plan does not say for certain which new object it refers to".into();
            gaps.push(Gap { cause, resources: vec![address.clone()] });
        }
        if !self.is_sure_of(&pce, &part.block, &part.resources)? {
            reading.partial = true;
            gaps.push(Gap::new(
                "the plan does not say which PCE and organization it is for; set `pce_host` and `org_id` \
                 in the provider block, or give --trust-environment",
            ));
        }
        let drafts = edits.drafts_in_the_way(&planned, &draft);
        let mut judgements = judge([planned, active.clone()], guardrails, &causes, gaps)?;
        if !drafts.is_empty() {
            let with_drafts = judge(
                [edits.apply(&active, &draft, &drafts), active],
                guardrails,
                &causes,
                Vec::new(),
            )?;
            for (own, with_drafts) in judgements.iter_mut().zip(with_drafts) {
                let holds_alone = own.status_under(Gate::New) == Status::Holds;
                if holds_alone && with_drafts.status_under(Gate::New) != Status::Holds {
                    own.gaps.push(Gap::new(format!("it is broken if {OTHERS_DRAFT}")));
                    own.update_status();
                }
            }
        }
        Ok(Report::new(judgements, reading))
    }
}

/// Applies the plan's changes of label values. They do not change access, so [`Edits`] skips them,
/// but guardrails name labels by value.
fn rename_labels(
    part: &Part,
    planned: &mut Estate,
    causes: &mut Causes,
    gaps: &mut Vec<Gap>,
) -> Result<()> {
    let labels = part.resources.iter().filter(|it| it.resource.type_name == Label::TYPE);
    for written in labels.filter(|it| it.resource.is_written()) {
        let (old, new, address) = (written.before()?, written.after()?, &written.resource.address);
        if !new.get(field_of!(Label.value)).is_known() {
            let cause = "the label's value is not known until apply".into();
            gaps.push(Gap { cause, resources: vec![address.clone()] });
        } else if let Some(own) = old.get(HREF).as_str().map(draft_key)
            && !written.resource.is_deleted()
        {
            causes.entry(own.clone()).or_default().insert(address.clone());
            planned.items.insert(own, Arc::new(Label::from_value(new).into()));
        }
    }
    Ok(())
}

/// `versions` holds the estate to judge and then, if there is a plan, the estate before it.
fn judge<const N: usize>(
    mut versions: [Estate; N],
    guardrails: &[Guardrail<Member>],
    causes: &Causes,
    mut gaps: Vec<Gap>,
) -> Result<Vec<Judgement>> {
    gaps.extend(versions.iter().take(1).flat_map(Estate::caveats).map(Gap::new));
    let domains = future::add_parties(&mut versions, guardrails, &mut gaps);
    let rulebooks = Rulebook::of_versions(versions.each_ref(), domains);
    let censuses: Vec<_> =
        versions.iter().zip(&rulebooks).map(|(it, rules)| Census::new(it, rules)).collect();
    let mut versions =
        rulebooks.iter().zip(&censuses).map(|(policy, roster)| Version { policy, roster });
    let Some(now) = versions.next() else { return Ok(Vec::new()) };
    let blinds: Vec<_> = gaps.into_iter().map(|gap| Blind { gap, callee: None }).collect();
    let estate = guardrails::Estate {
        survey: &survey(now.policy, &rulebooks.each_ref())?,
        now,
        before: versions.next(),
        causes,
        owners: &Causes::new(),
        blinds: &blinds,
        secrets: Secrets::Hidden,
    };
    estate.verify(guardrails)
}

fn survey(now: &Rulebook, versions: &[&Rulebook]) -> Result<Survey<Party>> {
    let (mut survey, hosts) = (Survey::default(), &now.hosts);
    for (place, host) in hosts.all.iter().enumerate() {
        let existence =
            if future::is_future(host) { Existence::Future } else { Existence::Present };
        survey.add_party(hosts.party(place), existence);
    }
    let everyone: Vec<_> = (0..hosts.all.len()).collect();
    let paths = classes::paths_with_breadth(versions, [&everyone, &everyone], Grain::ByRole)?;
    let mut ids = HashMap::new();
    for (path, breadth) in &paths {
        let [sources, destinations] =
            [&path.source, &path.destination].map(|class: &Arc<Class<Party>>| {
                let add = || survey.add_class(class.members.iter().map(|it| it.place).collect());
                *ids.entry(Arc::as_ptr(class)).or_insert_with(add)
            });
        survey.add_block(sources, destinations, *breadth);
    }
    Ok(survey)
}
