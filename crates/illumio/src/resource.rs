//! The life of any [`Object`] as a Terraform resource.

use anyhow::{Context as _, Result, bail, ensure};
use palisade_model::{Json, Problem, Type};
use palisade_plugin::{Context, Plan};

use crate::fields::text;
use crate::kind::{self, Kind};
use crate::object::{Written, collection_of, members, text_of, with_text};
use crate::{Client, Object, href};

/// Implements `Resource` for each object, and defines `register`, which adds them all to a catalog.
macro_rules! resources {
    ($($object:ty),* $(,)?) => {
        pub(crate) fn register(catalog: &mut palisade_plugin::Catalog<Client>) {
            $(catalog.resource::<$object>();)*
        }

        $(impl palisade_plugin::Resource for $object {
            type Client = Client;

            const NAME: &str = <Self as Object>::TYPE;
            const VERSION: i64 = Self::SCHEMA_VERSION;
            const ORIGIN: palisade_plugin::Origin =
                if Self::INHERITED { palisade_plugin::Origin::Inherited } else { palisade_plugin::Origin::New };
            const IMPORT_ID: &str = import_forms(Self::KIND, Self::IMPORTABLE);
            const LIST: Option<palisade_plugin::List<Self>> =
                if Self::KIND.is_singleton { None } else { Some(manageable) };

            fn create(self, cx: &mut Context<Client>) -> Result<Self> {
                write(&self, None, cx)
            }
            fn read(self, cx: &mut Context<Client>) -> Result<Option<Self>> {
                read(&self, cx)
            }
            fn update(self, prior: Self, cx: &mut Context<Client>) -> Result<Self> {
                write(&self, Some(&prior), cx)
            }
            fn delete(self, cx: &mut Context<Client>) -> Result<()> {
                Object::delete(&self, cx.client, &own_href(&self)?)
            }
            fn import(id: &str, cx: &mut Context<Client>) -> Result<Self> {
                import(cx.client, id)
            }
            fn import_id(&self) -> String {
                text_of(self, "id")
            }
            fn display_name(&self) -> String {
                let fields = palisade_model::Attribute::to_value(self).to_json();
                names(Self::KIND, &fields).into_iter().next().unwrap_or_else(|| self.import_id())
            }
            fn validate(&self, check: &mut palisade_model::Check) {
                Object::validate(self, check);
            }
            fn plan(&self, prior: Option<&Self>, draft: &mut Plan<Client>) -> Result<()> {
                plan(self, prior, draft)
            }
            fn destroy_warning(&self) -> Option<String> {
                Object::destroy_warning(self)
            }
            fn upgrade(_version: i64, state: &mut Json) {
                <Self as Object>::upgrade(state);
            }
        })*
    };
}

resources! {
    crate::estate::Binding,
    crate::estate::Cluster,
    crate::estate::ClusterProfile,
    crate::estate::ManagedWorkload,
    crate::estate::PairingKeys,
    crate::estate::PairingProfile,
    crate::estate::Report,
    crate::estate::Ven,
    crate::estate::Vulnerabilities,
    crate::estate::Workload,
    crate::policy::Boundary,
    crate::policy::DenyRule,
    crate::policy::IpList,
    crate::policy::Label,
    crate::policy::LabelGroup,
    crate::policy::LabelType,
    crate::policy::Rule,
    crate::policy::RuleSet,
    crate::policy::Service,
    crate::policy::VirtualService,
    crate::settings::EventSettings,
    crate::settings::FirewallSettings,
    crate::settings::SyslogDestination,
    crate::settings::TrafficFilter,
    crate::settings::WorkloadSettings,
}

fn manageable<T: Object>(pce: &Client) -> Result<Vec<T>> {
    Ok(crate::list::<T>(pce, "draft")?.into_iter().filter(|object| !object.is_built_in()).collect())
}

fn own_href<T: Object>(object: &T) -> Result<String> {
    T::KIND
        .parse(&text_of(object, "id"))
        .map_err(|fault| anyhow::anyhow!("the id in the state {fault}"))
}

fn plan<T: Object>(config: &T, prior: Option<&T>, plan: &mut Plan<Client>) -> Result<()> {
    if let Some(prior) = prior {
        config.plan(prior, plan);
    }
    let Some(pce) = plan.client else { return Ok(()) };
    if plan.has_changes() {
        pce.require(&config.features())?;
    }
    // A flag that is not yet known would be taken for false.
    if T::schema()
        .fields
        .iter()
        .any(|field| matches!(field.ty, Type::Bool) && !plan.known(field.name))
    {
        return Ok(());
    }
    for problem in config.vet(pce, prior, plan.has_changes()).unwrap_or_default() {
        ensure!(problem.is_warning, problem);
        plan.warn(&problem.path, problem.message);
    }
    Ok(())
}

fn write<T: Object>(wanted: &T, prior: Option<&T>, cx: &mut Context<Client>) -> Result<T> {
    let pce = cx.client;
    pce.require(&wanted.features())?;
    if let Some(problem) =
        wanted.vet(pce, prior, true)?.into_iter().find(|problem| !problem.is_warning)
    {
        bail!(problem);
    }
    let _turn = T::KIND.is_versioned().then(|| pce.begin_draft());
    let active = match prior {
        _ if !T::KIND.is_versioned() => None,
        Some(prior) => {
            pce.active_under_foreign_edit(&own_href(prior)?, &text_of(prior, "revision"))?
        }
        None if T::KIND.is_singleton => {
            pce.active_under_foreign_edit(&collection_of(wanted, pce), "")?
        }
        None => None,
    };
    let (href, answer) =
        match prior.map_or_else(|| wanted.create(pce), |prior| wanted.update(pce, prior))? {
            Written::Whole(answer) => (text(&answer["href"]).to_owned(), Some(answer)),
            Written::At(href) => (href, None),
        };
    let written = with_text(wanted, "id", &href);
    if prior.is_none() {
        cx.checkpoint(&written);
    }
    let answer = match answer {
        Some(answer) => answer,
        None => written
            .fetch(pce, &href)?
            .with_context(|| format!("{href} is gone, just after it was written"))?,
    };
    let stored = written.absorb(&answer)?;
    if !T::KIND.is_versioned() {
        return Ok(stored);
    }
    let is_ours = |key: &str| {
        T::schema().field(key).is_some_and(|field| !field.computed || cx.is_configured(key))
    };
    Ok(with_text(&stored, "revision", &pce.claim_write(&href, &answer, active.as_ref(), &is_ours)?))
}

fn read<T: Object>(state: &T, cx: &mut Context<Client>) -> Result<Option<T>> {
    let (pce, href) = (cx.client, own_href(state)?);
    let Some(answer) = state.fetch(pce, &href)?.filter(|answer| answer["deleted"] != true) else {
        return Ok(None);
    };
    if answer["update_type"] == "delete" {
        // A rule holds no name, so it can be made again at once, unless its rule set is going too.
        if href::is_rule(&href)
            && pce
                .read(href::parent(&href))?
                .is_some_and(|parent| parent["update_type"] != "delete")
        {
            return Ok(None);
        }
        cx.warn(marked_for_deletion(&href, &answer));
    }
    let stored = state.absorb(&answer)?;
    if !T::KIND.is_versioned() {
        return Ok(Some(stored));
    }
    Ok(Some(with_text(
        &stored,
        "revision",
        &pce.revision(&text_of(state, "revision"), &href, &answer),
    )))
}

pub(crate) fn marked_for_deletion(href: &str, draft: &Json) -> String {
    format!(
        "A draft is marked for deletion. {} deleted {href}, which keeps its name until that is provisioned. \
         Revert the deletion to keep the object, or provision it and Terraform creates the object again.",
        draft["updated_by"]["href"].as_str().unwrap_or("Someone")
    )
}

const fn import_forms(kind: &Kind, importable: bool) -> &'static str {
    match kind.names.len() {
        _ if !importable => "",
        0 => "The href.",
        1 => {
            "The href, or the exact name (of a label type, its key; of a workload or VEN, also its hostname)."
        }
        _ => "The href, or `key:value`.",
    }
}

/// The names by which an import finds this object.
fn names(kind: &Kind, object: &Json) -> Vec<String> {
    let name = kind.names.iter().map(|key| text(&object[key])).collect::<Vec<_>>().join(":");
    [name, text(&object["hostname"]).to_owned()]
        .into_iter()
        .filter(|name| !name.is_empty())
        .collect()
}

fn import<T: Object>(pce: &Client, id: &str) -> Result<T> {
    ensure!(
        T::IMPORTABLE,
        "the PCE does not give back what {} holds, so it cannot be imported",
        T::TYPE
    );
    let href = if id.trim().starts_with("/orgs/") || T::KIND.names.is_empty() {
        T::KIND
            .parse(id.trim())
            .map_err(|fault| Problem::error("", format!("the import id {fault}")))?
    } else {
        find_by_name(pce, T::KIND, id, T::covers)?
    };
    if *T::KIND == kind::WORKLOAD && pce.read(&href)?.is_some_and(|workload| !T::covers(&workload))
    {
        bail!(
            "a workload with a VEN is an illumio-core_managed_workload, and any other an illumio-core_unmanaged_workload"
        );
    }
    Ok(with_text(&T::default(), "id", &href))
}

fn find_by_name(
    pce: &Client,
    kind: &'static Kind,
    name: &str,
    covers: fn(&Json) -> bool,
) -> Result<String> {
    let all = pce.directory.get_or_try_insert(kind.collection, || {
        members(pce, kind, "draft").map(std::sync::Arc::new)
    })?;
    let named = all
        .iter()
        .filter(|object| covers(object) && names(kind, object).iter().any(|it| it == name));
    match named.map(|object| text(&object["href"])).collect::<Vec<_>>().as_slice() {
        [href] => Ok((*href).to_owned()),
        [] => bail!(
            "no {} is named {name:?}. Give its exact {}, or its href",
            kind.noun,
            kind.names.join(":")
        ),
        several => bail!(
            "more than one {} is named {name:?}; import one of these hrefs: {}",
            kind.noun,
            several.join(", ")
        ),
    }
}
