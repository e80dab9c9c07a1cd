//! The life of any [`Object`] as a Terraform resource.

use anyhow::{Context as _, Result, bail, ensure};
use palisade_model::equivalence::satisfies;
use palisade_model::{Json, Type};
use palisade_plugin::{Context, Plan, Successor, ensure_as_planned};

use crate::client::{Window, may_have_landed};
use crate::fields::text;
use crate::import::{import, import_forms, names};
use crate::object::{Written, bears_on_access, collection_of, recognises, text_of, with_text};
use crate::provisioning::drafts;
use crate::{Client, Object, href, kind};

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
                create(&self, cx)
            }
            fn read(self, cx: &mut Context<Client>) -> Result<Option<Self>> {
                read(&self, cx)
            }
            fn update(self, prior: Self, cx: &mut Context<Client>) -> Result<Self> {
                write(&self, Some(&prior), cx)
            }
            fn delete(self, cx: &mut Context<Client>) -> Result<()> {
                delete(&self, cx)
            }
            fn recover(self, clue: &Json, cx: &mut Context<Client>) -> Result<Option<Self>> {
                recover(&self, clue, cx)
            }
            fn abandon(self, cx: &mut Context<Client>) -> Result<()> {
                abandon(&self, cx)
            }
            fn holds(&self, _: Option<&Client>, _: Option<&palisade_plugin::Private>) -> Vec<String> {
                holds(self)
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
            fn plan_destroy(&self, draft: &mut Plan<Client>) -> Result<()> {
                plan_destroy(self, draft)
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

/// The object's href, and its name if no other object can have that. What is not yet known is empty.
fn holds<T: Object>(object: &T) -> Vec<String> {
    let mut held = Vec::new();
    let href = text_of(object, "id");
    if !href.is_empty() && !T::KIND.is_singleton {
        held.push(href);
    }
    held.extend(object.unique_name());
    held
}

fn plan<T: Object>(config: &T, prior: Option<&T>, plan: &mut Plan<Client>) -> Result<()> {
    config.plan(prior, plan)?;
    let Some(pce) = plan.client else { return Ok(()) };
    if T::KIND.is_versioned() {
        drafts::plan_write(config, prior, plan)?;
    }
    if plan.has_changes() {
        require_new_features(config, prior, pce)?;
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

/// What the PCE holds already, it has.
fn require_new_features<T: Object>(wanted: &T, prior: Option<&T>, pce: &Client) -> Result<()> {
    let (mut features, held) = (wanted.features(), prior.map(T::features).unwrap_or_default());
    features.retain(|feature| !held.contains(feature));
    pce.require(&features)
}

fn plan_destroy<T: Object>(state: &T, plan: &mut Plan<Client>) -> Result<()> {
    state.plan_destroy(plan);
    drafts::plan_deletion(state, plan)
}

/// Takes over the object that the destroy half of a replacement left, or else makes a new one.
fn create<T: Object>(wanted: &T, cx: &mut Context<Client>) -> Result<T> {
    drafts::begin_create(cx);
    let left = wanted.unique_name().and_then(|name| cx.client.handed_on.lock().remove(&name));
    let Some(prior) = left.map(T::from_value) else { return write(wanted, None, cx) };
    cx.checkpoint(&prior);
    let written = write(&with_text(wanted, "id", &own_href(&prior)?), Some(&prior), cx)?;
    cx.warn(format!(
        "The {} was kept. The plan showed it as replaced, but that would have lifted what it \
         blocks until the next provisioning, so it was updated in place.",
        T::KIND.noun
    ));
    Ok(written)
}

fn write<T: Object>(wanted: &T, prior: Option<&T>, cx: &mut Context<Client>) -> Result<T> {
    let pce = cx.client;
    require_new_features(wanted, prior, pce)?;
    // A draft that is only pending is planned as an update too.
    let changes =
        prior.is_none_or(|prior| !satisfies(T::schema(), &wanted.to_value(), &prior.to_value()));
    if let Some(problem) =
        wanted.vet(pce, prior, changes)?.into_iter().find(|problem| !problem.is_warning)
    {
        bail!(problem);
    }
    if let Some(prior) = prior {
        wanted.before_update(prior, cx)?;
    }
    if !T::KIND.is_versioned() {
        if let Some(prior) = prior
            && T::schema().fields.iter().any(bears_on_access)
        {
            pce.stop_reading_ahead();
            let live = prior.fetch(pce, &own_href(prior)?)?;
            ensure_unchanged(prior, live.as_ref(), Some(wanted), pce)?;
        }
        let (written, answer) = send(wanted, prior, cx, &mut false)?;
        return written.absorb(&answer);
    }
    let written = write_draft(wanted, prior, cx)?;
    cx.checkpoint(&written);
    if changes {
        drafts::note_author(&written, cx);
    }
    drafts::finish_write(&own_href(&written)?, cx)?;
    Ok(written)
}

fn write_draft<T: Object>(wanted: &T, prior: Option<&T>, cx: &mut Context<Client>) -> Result<T> {
    let pce = cx.client;
    let _turn = pce.begin_draft();
    let existing = prior.map(own_href).transpose()?;
    let existing = existing.or_else(|| T::KIND.is_singleton.then(|| collection_of(wanted, pce)));
    let known = prior.map(|prior| text_of(prior, "revision")).unwrap_or_default();
    let mut active = None;
    if let Some(href) = &existing {
        let draft = pce.fetch(href)?;
        active = pce.active_under_foreign_edit(href, draft.as_ref(), &known)?;
        if let Some(prior) = prior {
            ensure_unchanged(prior, draft.as_ref(), Some(wanted), pce)?;
        }
    }

    let mut may_be_written = false;
    let outcome = send(wanted, prior, cx, &mut may_be_written);
    if let Some(prior) = prior.filter(|_| outcome.is_err() && may_be_written && active.is_none()) {
        // The next plan may find nothing to change, so the draft has to be claimed all the same.
        // A refresh gives an object without a revision that of its draft.
        cx.checkpoint(&with_text(prior, "revision", ""));
        pce.claim_unread(&own_href(prior)?)?;
    }
    let (written, answer) = outcome?;
    let sent = prior.map(|prior| crate::object::changes(prior, wanted));
    let is_ours = |key: &str| match &sent {
        Some(sent) => sent.get(key).is_some(),
        None => {
            T::schema().field(key).is_some_and(|field| !field.computed || cx.is_configured(key))
        }
    };
    let revision = pce.claim_write(&text_of(&written, "id"), &answer, active.as_ref(), &is_ours)?;
    Ok(with_text(&written.absorb(&answer)?, "revision", &revision))
}

/// Fails if someone has changed, since the plan, what the object has to do with access.
fn ensure_unchanged<T: Object>(
    prior: &T,
    live: Option<&Json>,
    wanted: Option<&T>,
    pce: &Client,
) -> Result<()> {
    let is_deleted = |live: &Json| live["update_type"] == "delete" || live["deleted"] == true;
    let Some(live) = live.filter(|live| !is_deleted(live)) else { return Ok(()) };
    if pce.has_claimed(&own_href(prior)?) {
        return Ok(());
    }
    ensure_as_planned(prior, &prior.absorb(live)?, wanted, |field| !bears_on_access(field))
}

/// Returns `wanted` with its id, and what the PCE then holds.
fn send<T: Object>(
    wanted: &T,
    prior: Option<&T>,
    cx: &mut Context<Client>,
    may_be_written: &mut bool,
) -> Result<(T, Json)> {
    let pce = cx.client;
    let outcome = prior.map_or_else(|| wanted.create(pce), |prior| wanted.update(pce, prior));
    *may_be_written = outcome.as_ref().err().is_none_or(may_have_landed);
    if let Some(window) = outcome.as_ref().err().and_then(anyhow::Error::downcast_ref::<Window>) {
        cx.checkpoint_unconfirmed(wanted, window.to_clue());
    }
    let (href, answer) = match outcome? {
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
    Ok((written, answer))
}

fn recover<T: Object>(sent: &T, clue: &Json, cx: &mut Context<Client>) -> Result<Option<T>> {
    let (pce, window) = (cx.client, Window::from_clue(clue)?);
    let collection = collection_of(sent, pce);
    match pce.find_created(&collection, &sent.to_api(), || window, &recognises(sent))? {
        Some(found) => read(&with_text(sent, "id", text(&found["href"])), cx),
        None => Ok(None),
    }
}

/// Singletons and reports may have been there before, and what is active may be a deny.
fn abandon<T: Object>(state: &T, cx: &mut Context<Client>) -> Result<()> {
    let href = own_href(state)?;
    let is_active = T::KIND.is_versioned() && cx.client.fetch(&href::active(&href))?.is_some();
    if T::KIND.is_singleton || *T::KIND == kind::REPORT || is_active {
        return Ok(());
    }
    state.delete(&href, cx)
}

fn delete<T: Object>(state: &T, cx: &mut Context<Client>) -> Result<()> {
    let href = own_href(state)?;
    let access_can_drift = T::schema().fields.iter().any(|it| bears_on_access(it) && !it.replace);
    if access_can_drift && !state.outlives_destroy() {
        ensure_unchanged(state, cx.client.fetch(&href)?.as_ref(), None, cx.client)?;
    }
    // The PCE frees a name only once its deletion is active, which would leave a gap in the denies.
    if T::KIND.may_hold_denies()
        && let Some(name) = state.unique_name()
        && cx.successor(&name) == Successor::Planned
    {
        cx.client.handed_on.lock().insert(name, state.to_value());
        return Ok(());
    }
    drafts::prepare_deletion(T::KIND, &href, cx)?;
    state.delete(&href, cx).inspect_err(|_| {
        if href::is_rule(&href) {
            cx.checkpoint(&with_text(state, "update_type", "delete"));
        }
    })
}

/// A rule whose draft we deleted stays in the state for as long as it is in force.
fn is_half_deleted<T: Object>(state: &T, href: &str, pce: &Client) -> Result<bool> {
    Ok(href::is_rule(href)
        && text_of(state, "update_type") == "delete"
        && pce.fetch(href)?.is_none_or(|draft| draft["update_type"] == "delete")
        && pce.fetch(&href::active(href))?.is_some())
}

fn read<T: Object>(state: &T, cx: &mut Context<Client>) -> Result<Option<T>> {
    let (pce, href) = (cx.client, own_href(state)?);
    if is_half_deleted(state, &href, pce)? {
        return Ok(Some(state.clone()));
    }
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
    stored.after_read(cx);
    if !T::KIND.is_versioned() {
        return Ok(Some(stored));
    }
    // An import starts from an id alone. An edit that is pending then is someone else's.
    let known = text_of(state, "revision");
    let is_foreign = known.is_empty()
        && text_of(state, "created_at").is_empty()
        && answer["update_type"] == "update";
    let active = if is_foreign { pce.fetch(&href::active(&href))? } else { None };
    let revision = pce.revision(&known, &href, active.as_ref().unwrap_or(&answer));
    drafts::refresh(&revision, &answer, cx)?;
    Ok(Some(with_text(&stored, "revision", &revision)))
}

pub(crate) fn marked_for_deletion(href: &str, draft: &Json) -> String {
    format!(
        "A draft is marked for deletion. {} deleted {href}, which keeps its name until that is provisioned. \
         Revert the deletion to keep the object, or provision it and Terraform creates the object again.",
        draft["updated_by"]["href"].as_str().unwrap_or("Someone")
    )
}
