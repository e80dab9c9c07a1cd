//! The tags and metadata of services, as the catalog has them and as a plan leaves them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_access::guardrails::{Extent, Gap, Guardrail};
use palisade_access::review::{Causes, Written};
use palisade_model::Value;
use palisade_plugin::Resource;
use serde::Deserialize;

use super::members::{Directory, Mark, Member, marks_key};
use crate::access::contribution::{id, is_unknown};
use crate::access::live::at;
use crate::access::{Catalog, Service};
use crate::catalog::Registry;
use crate::refusal::is_filtered;
use crate::{Consul, catalog, parallel};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Instance {
    service_meta: Option<BTreeMap<String, String>>,
}

pub(super) fn named_by(guardrail: &Guardrail<Member>) -> impl Iterator<Item = &Mark> {
    let marked = guardrail.selectors().into_iter().filter_map(|(it, _)| match &it.member {
        Member::Marked(marks) => Some(marks),
        _ => None,
    });
    marked.flatten()
}

/// Adds the `wanted` marks to `directory`. A service has a mark if any of its instances does.
/// Returns false if the token may not see all instances.
pub(super) fn read(
    consul: &Consul,
    catalog: &Catalog,
    wanted: &BTreeSet<&Mark>,
    directory: &mut Directory,
) -> Result<bool> {
    let mut is_whole = true;
    let mut add = |service: &Service, mark: Mark| {
        if wanted.contains(&mark) && catalog.services.contains(service) {
            directory.marks.entry(service.folded()).or_default().insert(mark, Extent::Narrowest);
        }
    };
    for namespace in &catalog.namespaces {
        let answer = at(consul, consul.get("/v1/catalog/services"), namespace)?.send()?;
        is_whole &= !is_filtered(&answer);
        for (name, tags) in answer.json::<BTreeMap<String, Option<Vec<String>>>>()? {
            for tag in tags.unwrap_or_default() {
                add(&namespace.renamed(&name), Mark::Tag(tag));
            }
        }
    }
    if !wanted.iter().any(|it| matches!(it, Mark::Meta { .. })) {
        return Ok(is_whole);
    }
    // Older servers ignore a filter on the list of services, so each service is asked for.
    let services: Vec<_> = catalog.services.iter().collect();
    let answers = parallel::map(&services, |service| {
        Registry { consul, target: service.target() }.instances::<Instance>(&service.id().name)
    })?;
    for (service, instances) in services.into_iter().zip(answers) {
        is_whole &= !instances.is_filtered && !instances.visible.is_empty();
        for (key, value) in instances.visible.into_iter().filter_map(|it| it.service_meta).flatten()
        {
            add(service, Mark::Meta { key, value });
        }
    }
    Ok(is_whole)
}

/// Applies a plan's changes of tags and metadata. A mark that the plan removes from one instance
/// may stay on another, so it becomes uncertain and is not removed.
pub(super) fn apply(
    resources: &[Written],
    directory: &mut Directory,
    causes: &mut Causes,
) -> Result<()> {
    let (mut lost, mut gained) = (Vec::new(), Vec::new());
    for written in resources.iter().filter(|it| it.resource.is_written()) {
        let address = &written.resource.address;
        let of =
            |object: &Value| registrations(&written.resource.type_name, object, directory.home());
        let (Some(old), Some(new)) = (of(&written.before()?), of(&written.after()?)) else {
            let cause = "a service's name, tags or metadata are not known until apply".into();
            directory.gaps.push(Gap { cause, resources: vec![address.clone()] });
            continue;
        };
        for (service, _) in old.symmetric_difference(&new) {
            causes.entry(marks_key(service)).or_default().insert(address.clone());
        }
        lost.extend(old.difference(&new).cloned());
        gained.extend(new);
    }
    for (service, mark) in lost {
        if let Some(extent) =
            directory.marks.get_mut(&service.folded()).and_then(|it| it.get_mut(&mark))
        {
            *extent = Extent::Widest;
        }
    }
    for (service, mark) in gained {
        directory.marks.entry(service.folded()).or_default().insert(mark, Extent::Narrowest);
        directory.services.insert(service);
    }
    Ok(())
}

/// The marks that a resource gives. `None` if some are not known.
fn registrations(
    type_name: &str,
    object: &Value,
    home: &Service,
) -> Option<BTreeSet<(Service, Mark)>> {
    let instances = match type_name {
        catalog::Service::NAME | catalog::AgentService::NAME => std::slice::from_ref(object),
        catalog::CatalogEntry::NAME if *object.get("service") == Value::Unknown => return None,
        catalog::CatalogEntry::NAME => object.get("service").items(),
        _ => &[],
    };
    let mut marks = BTreeSet::new();
    for instance in instances.iter().filter(|it| !it.is_null()) {
        let service = Service::beside(id(instance, ""), home);
        let (tags, meta) = (instance.get("tags"), instance.get("meta"));
        if is_unknown(&service) || !tags.is_known() || !meta.is_known() {
            return None;
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        marks.extend(tags.items().iter().map(|it| (service.clone(), Mark::Tag(text(it)))));
        for (key, value) in meta.clone().into_fields() {
            marks.insert((service.clone(), Mark::Meta { key, value: text(&value) }));
        }
    }
    Some(marks)
}
