//! Checks ACL rights against guardrails.

mod members;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::Result;
use palisade_access::guardrails::{
    Breach, Certainty, Demand, Gap, Guardrail, Judgement, MAX_BREACHES, Report, Roster,
};
use palisade_access::review::{Causes, Part, Reading, Review, System};
use palisade_access::{Example, Policy, Requests, Secrets};
use palisade_rules::{Access, Resource, Right};

pub use members::Member;
use members::{Holders, Party};

use super::search::{Labels, sample_names};
use super::{Decision, Estate, Holder, RightsSystem};

/// One holder under one guardrail, now and perhaps before a plan.
struct Case<'a> {
    guardrail: &'a Guardrail<Member>,
    versions: &'a [Holders<'a>],
    holder: &'a Holder,
    causes: &'a Causes,
}

/// A right in a datacenter. `None` stands for one that no rule names.
type Question = (Right, Option<String>);

impl RightsSystem {
    /// Reads the ACLs of the cluster that `part` of a plan addresses, and checks them as they will
    /// be after the apply.
    pub fn verify(&self, guardrails: &[Guardrail<Member>], part: &Part) -> Result<Report> {
        let mut reading = Review::default();
        let is_about_rights = |type_name: &str| !crate::access::is_modelled(type_name);
        let mut gaps: Vec<_> = part.unknown_among(is_about_rights).map(Gap::from).collect();
        let Some(forecast) = self.forecast(&part.block, &part.resources, &mut reading)? else {
            if self.0.reading == Reading::Offline {
                return Ok(Report::unproved(guardrails, "Consul's ACLs were not read (--offline)"));
            }
            let estate = self.read(&part.block, &mut reading)?.estate;
            return Ok(Report::new(judge(&[&estate], guardrails, &Causes::new(), gaps)?, reading));
        };
        gaps.extend(reading.changes.iter().map(Gap::from));
        for (address, cause) in &forecast.unproved {
            gaps.push(Gap { cause: (*cause).into(), resources: vec![address.clone()] });
        }
        if forecast.alternative.is_some() {
            gaps.push(Gap::new("the plan does not say which Consul it is for"));
        }
        let judgements =
            judge(&[&forecast.after, &forecast.before], guardrails, &forecast.causes, gaps)?;
        Ok(Report::new(judgements, reading))
    }
}

/// `versions` are the estate to judge, and then the one before the plan.
pub(super) fn judge(
    versions: &[&Estate],
    guardrails: &[Guardrail<Member>],
    causes: &Causes,
    mut gaps: Vec<Gap>,
) -> Result<Vec<Judgement>> {
    let versions: Vec<_> = versions.iter().map(|it| Holders::of(it)).collect();
    let Some(now) = versions.first() else { return Ok(Vec::new()) };
    gaps.extend(
        now.estate.gap.iter().map(|it| Gap::new(format!("not every holder is known: {it}"))),
    );
    let mut judgements = Vec::new();
    for guardrail in guardrails {
        let mut judgement = Judgement::of(guardrail, |it| now.presence(&it.member))?;
        judgement.gaps.extend(gaps.iter().cloned());
        // A role stands for its future holders, but only where a guardrail names roles.
        let names_roles = guardrail.demand != Demand::Only
            && guardrail.from.iter().any(|it| matches!(it.member, Member::Role(_)));
        for holder in now.holdings.keys().filter(|it| names_roles || !matches!(it, Holder::Role(_)))
        {
            Case { guardrail, versions: &versions, holder, causes }.judge(&mut judgement);
        }
        judgement.update_status();
        judgements.push(judgement);
    }
    Ok(judgements)
}

impl Case<'_> {
    /// Adds at most two breaches for the holder: the most certain one that the plan brings, and the
    /// most certain one that was there before.
    fn judge(&self, judgement: &mut Judgement) {
        let (holder, now) = (Party::Holder(self.holder.clone()), &self.versions[0]);
        let judged: Vec<_> = self
            .versions
            .iter()
            .map(|it| self.guardrail.judges(it, &holder, &Party::Rights))
            .collect();
        let exceptions = self.guardrail.exceptions_for(now, &holder, &Party::Rights);
        if judged[0] == Requests::none() && exceptions.is_empty() {
            return;
        }
        let mut found = Vec::new();
        for question in self.questions() {
            let unwanted: Vec<_> =
                self.versions.iter().map(|it| self.unwanted(it, &question)).collect();
            for place in &exceptions {
                judgement.exceptions[*place].is_used |= unwanted[0] != Requests::none();
            }
            let mut wrongs =
                unwanted.iter().zip(&judged).map(|(unwanted, judged)| unwanted.and(judged));
            let Some(wrong) = wrongs.next().filter(|it| it.is_empty() != Ok(true)) else {
                continue;
            };
            let is_new =
                wrongs.next().is_some_and(|before| wrong.without(&before).is_empty() != Ok(true));
            let is_sure = wrong.complement().is_empty() == Ok(true);
            found.push((
                is_new,
                if is_sure { Certainty::Sure } else { Certainty::Unsure },
                question,
                wrong,
            ));
        }
        found.sort_by_key(|(is_new, certainty, ..)| (!is_new, *certainty));
        found.dedup_by_key(|(is_new, ..)| *is_new);
        for (is_new, certainty, question, wrong) in found {
            if judgement.has_room_for((is_new, certainty), MAX_BREACHES) {
                let depends_on = wrong.doubts().into_iter().map(String::from).collect();
                judgement.breaches.push(Breach {
                    is_new,
                    depends_on,
                    ..self.breach(question, certainty)
                });
            } else {
                judgement.omitted += 1;
            }
        }
    }

    /// The rights to test: one for each region of names and each datacenter that the rules of any
    /// version treat differently.
    fn questions(&self) -> Vec<Question> {
        let holdings = || self.versions.iter().filter_map(|it| it.holdings.get(self.holder));
        let identity = self.holder.identity_globs().pop();
        let mut rights = Vec::new();
        for selector in &self.guardrail.to {
            let Member::Rights { access, resource, glob } = &selector.member else { continue };
            let mut names = BTreeSet::from([String::new()]);
            if resource.has_names() {
                names = sample_names(&Labels::of(holdings(), *resource), glob, identity.as_deref());
            }
            rights.extend(names.iter().map(|name| Right::new(*access, *resource, name)));
        }
        if self.guardrail.demand != Demand::Always && !rights.contains(&writing_acls()) {
            rights.push(writing_acls());
        }
        let datacenters = self.versions[0].estate.datacenters(self.holder, holdings());
        let everywhere =
            |right: Right| datacenters.iter().map(move |it| (right.clone(), it.clone()));
        rights.into_iter().flat_map(everywhere).collect()
    }

    fn decide(&self, version: &Holders, (right, datacenter): &Question) -> Decision {
        let holding = version.holdings.get(self.holder);
        version.estate.decide_reusing(self.holder, holding, right, datacenter.as_deref())
    }

    fn unwanted(&self, version: &Holders, question: &Question) -> Requests {
        let allowed = self.decide(version, question).allowed;
        match self.guardrail.demand {
            Demand::Always => allowed
                .complement()
                .and(&Requests::when(version.holdings.contains_key(self.holder))),
            _ => allowed,
        }
    }

    fn breach(&self, (right, datacenter): Question, certainty: Certainty) -> Breach {
        let now = self.versions[0].estate;
        let title = now.title(self.holder).unwrap_or_default();
        let place = datacenter.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
        let source = super::Party::Holder { holder: self.holder.clone(), title: title.clone() };
        let destination = format!("{right}{place}");
        let region = super::Party::Region { right, datacenter, title: destination.clone() };
        let explain = |estate: &Estate| estate.explain(&source, &region, &Example::default());
        let mut objects: Vec<_> =
            self.versions.iter().flat_map(|it| explain(it.estate).objects).collect();
        if let Holder::Token(key) = self.holder {
            objects.push(key.clone());
        }
        let resources: BTreeSet<_> =
            objects.iter().filter_map(|it| self.causes.get(it)).flatten().collect();
        let is_future = matches!(self.holder, Holder::Role(_));
        let source_name = if is_future { format!("a token with the {title}") } else { title };
        Breach {
            certainty,
            is_new: false,
            future: if is_future { vec![source_name.clone()] } else { Vec::new() },
            source: source_name,
            destination,
            example: Some(now.sample_to(&region, &Example::default(), Secrets::Hidden)),
            reason: explain(now).text,
            chain: Vec::new(),
            resources: resources.into_iter().cloned().collect(),
            likewise: Vec::new(),
            depends_on: Vec::new(),
            server: None,
        }
    }
}

/// Whoever has this can give itself any other right.
fn writing_acls() -> Right {
    Right::new(Access::Write, Resource::Acl, "")
}
