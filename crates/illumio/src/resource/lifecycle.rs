//! The plan, write, refresh and delete that all objects share.

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use palisade_model::equivalence::satisfies;
use palisade_model::{Choice, Json, Type};
use palisade_plugin::{Context, Plan, Successor, ensure_as_planned};

use super::drafts;
use crate::client::{CreateWindow, may_have_landed};
use crate::fields::{CREATED_AT, ID, Pending, REVISION, UPDATE_TYPE};
use crate::object::{
    bears_on_access, changes, collection_of, id_of, recognises, text_of, with_text,
};
use crate::provisioning::claims::Claim;
use crate::provisioning::marked_for_deletion;
use crate::provisioning::revision::without_foreign_edit;
use crate::row::Row;
use crate::{Client, Href, Object, Operation, Saved, Session, kind};

/// The objects of a type that Terraform could manage: all but the built-in ones.
pub fn manageable<T: Object>(session: &Session) -> Result<Vec<T>> {
    let mut objects = crate::list::<T>(&session.pce, "draft")?;
    objects.retain(|object| !object.is_built_in());
    Ok(objects)
}

/// The object's href, and its name if no other object can have that.
pub fn holds<T: Object>(object: &T) -> Vec<String> {
    let mut held = Vec::new();
    let href = id_of(object);
    if !href.is_empty() && !T::KIND.is_singleton {
        held.push(href.into());
    }
    held.extend(object.unique_name());
    held
}

pub fn plan<T: Object>(config: &T, prior: Option<&T>, plan: &mut Plan<Session>) -> Result<()> {
    config.plan(prior, plan)?;
    let Some(session) = plan.client else { return Ok(()) };
    if T::KIND.is_versioned() {
        drafts::plan_write(config, prior, plan)?;
    }
    let operation = match prior {
        None => Operation::Create,
        Some(_) if plan.has_changes() => Operation::Update,
        Some(_) => Operation::Keep,
    };
    if operation != Operation::Keep {
        require_new_features(config, prior, &session.pce)?;
    }
    // The preflight checks would read an unknown flag as false, so in that case they wait until
    // apply.
    let fields = &T::schema().fields;
    if fields.iter().any(|field| matches!(field.ty, Type::Bool) && !plan.known(field.name)) {
        return Ok(());
    }
    for problem in config.preflight(session, operation).unwrap_or_default() {
        ensure!(problem.is_warning, problem);
        plan.warn(&problem.path, problem.message);
    }
    Ok(())
}

pub fn plan_destroy<T: Object>(state: &T, plan: &mut Plan<Session>) -> Result<()> {
    state.plan_destroy(plan);
    drafts::plan_deletion(state, plan)
}

/// Creates the object. If the destroy half of a replacement left the old one in place (see
/// [`delete`]), updates that one instead.
pub fn create<T: Object>(wanted: &T, cx: &mut Context<Session>) -> Result<T> {
    drafts::begin_create(cx);
    let left = wanted.unique_name().and_then(|name| cx.client.handed_on.lock().remove(&name));
    let Some(prior) = left.map(T::from_value) else { return write(wanted, None, cx) };
    cx.checkpoint(&prior);
    let written = write(&with_text(wanted, ID, &own_href(&prior)?), Some(&prior), cx)?;
    cx.warn(format!(
        "The {} was kept. The plan showed it as replaced, but that would have lifted what it \
         blocks until the next provisioning, so it was updated in place.",
        T::KIND.noun
    ));
    Ok(written)
}

pub fn write<T: Object>(wanted: &T, prior: Option<&T>, cx: &mut Context<Session>) -> Result<T> {
    require_new_features(wanted, prior, &cx.client.pce)?;
    let operation = match prior {
        None => Operation::Create,
        // Terraform updates an unchanged object whose draft is still pending.
        Some(prior) if satisfies(T::schema(), &wanted.to_value(), &prior.to_value()) => {
            Operation::Keep
        }
        Some(_) => Operation::Update,
    };
    for problem in wanted.preflight(cx.client, operation)? {
        if !problem.is_warning {
            bail!(problem);
        }
    }
    wanted.before_write(prior, cx)?;
    if !T::KIND.is_versioned() {
        return write_unversioned(wanted, prior, cx);
    }
    let written = write_draft(wanted, prior, cx)?;
    cx.checkpoint(&written);
    if operation != Operation::Keep {
        drafts::note_author(&written, cx);
    }
    drafts::finish_write(&own_href(&written)?, cx)?;
    Ok(written)
}

fn write_unversioned<T: Object>(
    wanted: &T,
    prior: Option<&T>,
    cx: &mut Context<Session>,
) -> Result<T> {
    let pce = &cx.client.pce;
    if let Some(prior) = prior
        && T::schema().fields.iter().any(bears_on_access)
    {
        pce.stop_reading_ahead();
        if let Some(live) = prior.fetch(pce, &own_href(prior)?)? {
            ensure_unchanged(prior, &live, Some(wanted), cx.client)?;
        }
    }
    let saved = send(wanted, prior, cx)?;
    let (written, answer) = read_back(wanted, prior, saved, cx)?;
    written.with_answer(&answer)
}

fn write_draft<T: Object>(wanted: &T, prior: Option<&T>, cx: &mut Context<Session>) -> Result<T> {
    let provisioner = &cx.client.provisioner;
    let _turn = provisioner.begin_draft();
    let active_under_foreign_edit = inspect_draft(wanted, prior, cx.client)?;

    let saved = send(wanted, prior, cx);
    let may_be_written = saved.as_ref().err().is_none_or(may_have_landed);
    let outcome = saved.and_then(|saved| read_back(wanted, prior, saved, cx));
    let failed_but_may_have_landed = outcome.is_err() && may_be_written;
    if let Some(prior) = prior
        && failed_but_may_have_landed
        && active_under_foreign_edit.is_none()
    {
        // The next plan may find nothing to change, so claim the draft all the same. Clear the
        // revision, so that the next refresh takes it from the draft.
        cx.checkpoint(&with_text(prior, REVISION, ""));
        provisioner.claim(&own_href(prior)?, Claim::Unread)?;
    }
    let (written, answer) = outcome?;

    let href = id_of(&written);
    let revision = match &active_under_foreign_edit {
        None => provisioner.claim_content(&href, &answer)?,
        Some(active) => {
            let sent = prior.map(|prior| changes(prior, wanted));
            let is_ours = |key: &str| match &sent {
                Some(sent) => sent.get(key).is_some(),
                None => {
                    T::schema().field(key).is_some_and(|it| !it.computed || cx.is_configured(key))
                }
            };
            provisioner.claim_content(&href, &without_foreign_edit(&answer, active, is_ours))?
        }
    };
    Ok(with_text(&written.with_answer(&answer)?, REVISION, &revision.to_string()))
}

/// Checks the draft that is about to be overwritten against the plan. If it holds someone else's
/// edit, returns its active copy.
fn inspect_draft<T: Object>(
    wanted: &T,
    prior: Option<&T>,
    session: &Session,
) -> Result<Option<Json>> {
    let (href, revision) = match prior {
        Some(prior) => (own_href(prior)?, text_of(prior, REVISION)),
        None if T::KIND.is_singleton => (collection_of(wanted, &session.pce), String::new()),
        None => return Ok(None),
    };
    let Some(draft) = session.pce.fetch(&href)? else { return Ok(None) };
    let active = session.provisioner.active_under_foreign_edit(&href, &draft, &revision)?;
    if let Some(prior) = prior {
        ensure_unchanged(prior, &draft, Some(wanted), session)?;
    }
    Ok(active)
}

fn send<T: Object>(wanted: &T, prior: Option<&T>, cx: &mut Context<Session>) -> Result<Saved> {
    let outcome = match prior {
        None => wanted.create(&cx.client.pce),
        Some(prior) => wanted.update(&cx.client.pce, prior),
    };
    if let Err(error) = &outcome
        && let Some(window) = error.downcast_ref::<CreateWindow>()
    {
        cx.checkpoint_unconfirmed(wanted, window.to_clue());
    }
    outcome
}

/// Returns `wanted` with its id, and what the PCE now holds.
fn read_back<T: Object>(
    wanted: &T,
    prior: Option<&T>,
    saved: Saved,
    cx: &mut Context<Session>,
) -> Result<(T, Json)> {
    let href = match &saved {
        Saved::Whole(answer) => answer.href(),
        Saved::At(href) => href.clone(),
    };
    let written = with_text(wanted, ID, &href);
    if prior.is_none() {
        cx.checkpoint(&written);
    }
    let answer = match saved {
        Saved::Whole(answer) => answer,
        Saved::At(_) => written
            .fetch(&cx.client.pce, &href)?
            .with_context(|| format!("{href} is gone, just after it was written"))?,
    };
    Ok((written, answer))
}

pub fn read<T: Object>(state: &T, cx: &mut Context<Session>) -> Result<Option<T>> {
    let (pce, href) = (&cx.client.pce, own_href(state)?);
    if is_half_deleted(state, &href, pce)? {
        return Ok(Some(state.clone()));
    }
    let Some(answer) = state.fetch(pce, &href)?.filter(|answer| !answer.is_soft_deleted()) else {
        return Ok(None);
    };
    if answer.is_marked_for_deletion() {
        // A rule has no name to clash with, so it can be created again at once, unless its rule set
        // is being deleted too.
        if href.is_rule()
            && pce.read(&href.parent())?.is_some_and(|it| !it.is_marked_for_deletion())
        {
            return Ok(None);
        }
        cx.warn(marked_for_deletion(&href, &answer));
    }
    let stored = state.with_answer(&answer)?;
    stored.after_read(cx);
    if !T::KIND.is_versioned() {
        return Ok(Some(stored));
    }
    // An import starts from an id alone. An edit that is pending then is someone else's, so the
    // revision is taken from the active copy.
    let known = text_of(state, REVISION);
    let is_import = known.is_empty() && text_of(state, CREATED_AT).is_empty();
    let has_foreign_edit = is_import && answer.pending() == Some(Pending::Update);
    let active = if has_foreign_edit { pce.fetch(&href.active())? } else { None };
    let revision =
        cx.client.provisioner.revision(&known, &href, active.as_ref().unwrap_or(&answer));
    drafts::refresh(&revision, &answer, cx)?;
    Ok(Some(with_text(&stored, REVISION, &revision)))
}

/// Whether this is a rule whose draft Terraform has deleted, and whose active copy is still in
/// force. It stays in the state until that is gone too.
fn is_half_deleted<T: Object>(state: &T, href: &Href, pce: &Client) -> Result<bool> {
    Ok(href.is_rule()
        && Pending::from_word(&text_of(state, UPDATE_TYPE)) == Pending::Delete
        && pce.fetch(href)?.is_none_or(|draft| draft.is_marked_for_deletion())
        && pce.fetch(&href.active())?.is_some())
}

pub fn delete<T: Object>(state: &T, cx: &mut Context<Session>) -> Result<()> {
    let (session, href) = (cx.client, own_href(state)?);
    let access_can_drift = T::schema().fields.iter().any(|it| bears_on_access(it) && !it.replace);
    if access_can_drift
        && !state.outlives_destroy()
        && let Some(live) = session.pce.fetch(&href)?
    {
        ensure_unchanged(state, &live, None, session)?;
    }
    // A replacement under the same name needs the deletion to be provisioned first, which would
    // lift the object's denies for a while. So keep the object, and let the create update it.
    if T::KIND.may_hold_denies()
        && let Some(name) = state.unique_name()
        && cx.successor(&name) == Successor::Planned
    {
        session.handed_on.lock().insert(name, state.to_value());
        return Ok(());
    }
    drafts::prepare_deletion(T::KIND, &href, cx)?;
    let outcome = state.delete(&href, cx);
    if outcome.is_err() && href.is_rule() {
        cx.checkpoint(&with_text(state, UPDATE_TYPE, Pending::Delete.word()));
    }
    outcome
}

pub fn recover<T: Object>(sent: &T, clue: &Json, cx: &mut Context<Session>) -> Result<Option<T>> {
    let (pce, window) = (&cx.client.pce, CreateWindow::from_clue(clue)?);
    let collection = collection_of(sent, pce);
    match pce.find_created(&collection, &sent.to_api(), || window, &recognises(sent))? {
        Some(found) => read(&with_text(sent, ID, &found.href()), cx),
        None => Ok(None),
    }
}

/// Deletes an object that was created but never reached the state. Singletons and reports are kept,
/// since they may have existed before. So is anything active, since it may be a deny.
pub fn abandon<T: Object>(state: &T, cx: &mut Context<Session>) -> Result<()> {
    let href = own_href(state)?;
    let is_active = T::KIND.is_versioned() && cx.client.pce.fetch(&href.active())?.is_some();
    if T::KIND.is_singleton || *T::KIND == kind::REPORT || is_active {
        return Ok(());
    }
    state.delete(&href, cx)
}

fn own_href<T: Object>(object: &T) -> Result<Href> {
    T::KIND.parse(&id_of(object)).map_err(|fault| anyhow!("the id in the state {fault}"))
}

/// Fails if the PCE is too old for a feature that `wanted` adds. One that `prior` already uses is
/// not checked: the PCE has it, whatever version it reports.
fn require_new_features<T: Object>(wanted: &T, prior: Option<&T>, pce: &Client) -> Result<()> {
    let (mut features, held) = (wanted.features(), prior.map(T::features).unwrap_or_default());
    features.retain(|feature| !held.contains(feature));
    pce.require(&features)
}

/// Fails if someone has changed, since the plan, a field that bears on access.
fn ensure_unchanged<T: Object>(
    prior: &T,
    live: &Json,
    wanted: Option<&T>,
    session: &Session,
) -> Result<()> {
    let is_gone = live.is_marked_for_deletion() || live.is_soft_deleted();
    if is_gone || session.provisioner.has_claimed(&own_href(prior)?) {
        return Ok(());
    }
    ensure_as_planned(prior, &prior.with_answer(live)?, wanted, |field| !bears_on_access(field))
}
