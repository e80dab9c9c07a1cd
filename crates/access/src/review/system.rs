//! Passes each resource of a plan to its system, and reports as unknown what no system models.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_model::{Bearing, Field, Schema, Value};
use palisade_output::counted;

use super::differ::{Causes, Differ};
use super::{Change, Kind, Review};
use crate::plan::{Plan, ProviderBlock, Resource};
use crate::{Policy, Secrets};

/// A product whose policy can be read, and have a plan laid over it.
pub trait System {
    type Policy: Policy;

    /// The arguments of the provider block that say which server it addresses.
    const SERVER_ARGUMENTS: &[&str];

    /// The policy before and after the plan, or `None` if the plan does not change it. `resources`
    /// are all those that address one server, unchanged ones included. What could not be read or
    /// modelled goes into `gaps`.
    fn forecast(
        &self,
        block: &ProviderBlock,
        resources: &[Written],
        gaps: &mut Review,
    ) -> Result<Option<Forecast<Self::Policy>>>;
}

/// Which servers a review may read.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// The servers that the plan names. One that only the environment names is read too, but
    /// nothing is called safe on the strength of it.
    AsPlanned,
    /// The user vouches that the plan was made in this environment.
    TrustingEnvironment,
    Offline,
}

pub struct Forecast<P> {
    pub before: P,
    pub after: P,
    /// A second pair of versions that may be the real ones, with the statement under which they
    /// are. A path that only they open is reported as unknown.
    pub alternative: Option<([P; 2], String)>,
    pub causes: Causes,
    /// The resources that cannot be proved safe, each with the cause. Those that are not already
    /// blamed for opening a path are reported as unknown.
    pub unproved: BTreeMap<String, &'static str>,
}

/// A resource of the plan, with the table of its type.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub plan: &'a Plan<'a>,
    pub resource: &'a Resource<'a>,
    pub schema: &'static Schema,
}

/// The resources of a plan that address one server, those that it leaves alone included.
pub struct Part<'a> {
    pub block: ProviderBlock,
    pub resources: Vec<Written<'a>>,
    /// The writes that are unknown whatever the server holds, because their fields are not
    /// modelled.
    pub unknown: Vec<Change>,
}

type Judge<'a> = Box<dyn Fn(&[Written], Secrets) -> Result<Review> + 'a>;

/// One provider, as a review sees it.
pub struct Product<'a> {
    provider: &'static str,
    schemas: BTreeMap<&'static str, &'static Schema>,
    /// The systems that judge its resources. Without any, only the fields' `#[access]` declarations
    /// count.
    judges: Vec<Judge<'a>>,
}

impl<'a> Product<'a> {
    pub fn new(provider: &'static str, schemas: BTreeMap<&'static str, &'static Schema>) -> Self {
        Self { provider, schemas, judges: Vec::new() }
    }

    pub fn judged_by(mut self, system: impl System + 'a) -> Self {
        let judge =
            move |resources: &[Written], secrets| judge_by_server(&system, resources, secrets);
        self.judges.push(Box::new(judge));
        self
    }

    /// Splits the plan into one part for each server that it writes to. There is always at least
    /// one. Servers are told apart by [`System::SERVER_ARGUMENTS`].
    pub fn parts<'p>(&self, plan: &'p Plan<'p>, arguments: &[&str]) -> Result<Vec<Part<'p>>> {
        let (known, of_new_types) = self.resources(plan);
        let mut servers = by_server(&known, arguments);
        let is_written =
            |resources: &[Written]| resources.iter().any(|it| it.resource.is_written());
        if is_written(&known) {
            servers.retain(|(_, resources)| is_written(resources));
        }
        let mut parts = Vec::new();
        for (block, resources) in servers {
            parts.push(Part { block, unknown: unmodelled_among(&resources)?, resources });
        }
        if parts.is_empty() {
            parts.push(Part::of_environment());
        }
        parts[0].unknown.extend(of_new_types);
        Ok(parts)
    }

    /// The provider's resources of known types, and an unknown change for each write to any other
    /// type.
    fn resources<'p>(&self, plan: &'p Plan<'p>) -> (Vec<Written<'p>>, Vec<Change>) {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for resource in plan.resources().filter(|it| it.is_of(self.provider)) {
            match self.schemas.get(resource.type_name.as_str()) {
                Some(schema) => known.push(Written { plan, resource, schema }),
                None if resource.is_written() => {
                    let cause = "this version of Palisade does not know its type";
                    unknown.push(Change::unknown(&resource.address, cause));
                }
                None => {}
            }
        }
        (known, unknown)
    }
}

impl Part<'_> {
    /// No plan, and the server that the environment names.
    pub fn of_environment() -> Self {
        Self { block: ProviderBlock::empty(), resources: Vec::new(), unknown: Vec::new() }
    }

    /// Its unknown writes, except those to known types that `is_wanted` rejects.
    pub fn unknown_among(&self, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Change> {
        let unwanted = self.resources.iter().filter(|it| !is_wanted(&it.resource.type_name));
        let unwanted: BTreeSet<_> = unwanted.map(|it| &it.resource.address).collect();
        self.unknown.iter().filter(move |it| !it.resources.iter().any(|it| unwanted.contains(it)))
    }
}

impl Written<'_> {
    /// Call for a type that the system has no code for. Returns an unknown change if the type
    /// declares fields as modelled all the same.
    pub fn lacking_a_model(&self) -> Option<Change> {
        let needs_code =
            |it: &Field| matches!(it.bearing, Some(Bearing::Modelled | Bearing::ByKeys));
        let cause = "its type is declared as modelled, but the review has no model of it";
        if !self.schema.fields.iter().any(needs_code) {
            return None;
        }
        Some(Change::unknown(&self.resource.address, cause))
    }

    /// Equal for the resources of one provider block.
    pub fn provider_key(&self) -> Option<&str> {
        self.plan.provider_key(self.resource)
    }

    pub fn provider_block(&self) -> ProviderBlock {
        self.plan.provider_block(self.provider_key())
    }

    pub fn before(&self) -> Result<Value> {
        self.resource.before()
    }

    /// As [`Self::before`], but without what the refresh found changed.
    pub fn stored(&self) -> Result<Value> {
        self.plan.stored(self.resource)
    }

    /// The object after the plan. Values that are left to the server stay as they were, although
    /// the plan calls them unknown.
    pub fn after(&self) -> Result<Value> {
        self.plan.after(self.resource, self.schema)
    }
}

impl Review {
    pub fn of<'a>(plan: &'a Plan<'a>, products: &[Product], secrets: Secrets) -> Result<Self> {
        let mut review = Self::default();
        for product in products {
            let (known, of_new_types) = product.resources(plan);
            review.changes.extend(of_new_types);
            review.changes.extend(unmodelled_among(&known)?);
            for judge in &product.judges {
                review.extend(judge(&known, secrets)?);
            }
        }
        let is_foreign =
            |it: &&Resource| !products.iter().any(|product| it.is_of(product.provider));
        let foreign = plan.resources().filter(|it| it.is_written()).filter(is_foreign).count();
        if foreign > 0 {
            let changes = counted(foreign, "change");
            review.notes.push(format!("Not reviewed: {changes} to resources of other providers."));
        }
        review.changes.sort();
        Ok(review)
    }

    pub fn of_forecast<P: Policy>(forecast: &Forecast<P>, secrets: Secrets) -> Self {
        let Forecast { before, after, alternative, causes, unproved } = forecast;
        let mut review =
            Differ { versions: [before, after], causes, secrets }.review(&BTreeSet::new());
        if let Some(([before, after], statement)) = alternative {
            review
                .add_as_unknown(&Differ { versions: [before, after], causes, secrets }, statement);
        }
        let opening = review.changes.iter().filter(|it| it.kind.may_open());
        let blamed: BTreeSet<_> = opening.flat_map(|it| it.resources.iter().cloned()).collect();
        for (address, cause) in unproved.iter().filter(|(address, _)| !blamed.contains(*address)) {
            review.changes.push(Change::unknown(address, *cause));
        }
        review
    }

    /// Adds, as unknown, the paths that only `other` may open.
    fn add_as_unknown<P: Policy>(&mut self, other: &Differ<P>, statement: &str) {
        let ends = |it: &Change| (it.source.clone(), it.destination.clone());
        let opening = self.changes.iter().filter(|it| it.kind.may_open());
        let reported: BTreeSet<_> = opening.map(ends).collect();
        let other = other.review(&reported);
        for change in other.changes {
            if change.kind.may_open() && !reported.contains(&ends(&change)) {
                let depends_on = vec![statement.to_owned()];
                self.changes.push(Change {
                    kind: Kind::Unknown,
                    example: None,
                    depends_on,
                    ..change
                });
            }
        }
        self.classes.extend(other.classes);
    }
}

fn unmodelled_among(resources: &[Written]) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for written in resources.iter().filter(|it| it.resource.is_written()) {
        changes.extend(unmodelled(written)?);
    }
    Ok(changes)
}

/// The part of a write that its type declares neither as modelled nor as inert.
fn unmodelled(written: &Written) -> Result<Option<Change>> {
    let Written { resource, schema, .. } = written;
    if schema.bearing == Some(Bearing::Unknown) && (resource.is_created() || resource.is_deleted())
    {
        let verb = if resource.is_created() { "creates" } else { "deletes" };
        let cause =
            format!("it {verb} a {}, whose effect on access is not modelled", resource.type_name);
        return Ok(Some(Change::unknown(&resource.address, cause)));
    }
    let fields = schema.unmodelled_changes(&written.before()?, &written.after()?);
    if fields.is_empty() {
        return Ok(None);
    }
    Ok(Some(Change::unmodelled(&resource.address, &fields)))
}

/// Groups resources by server. Provider aliases for one server go together, since their changes add
/// up.
fn by_server<'a>(
    resources: &[Written<'a>],
    arguments: &[&str],
) -> Vec<(ProviderBlock, Vec<Written<'a>>)> {
    let mut blocks = BTreeMap::new();
    let mut servers = BTreeMap::<_, (ProviderBlock, Vec<Written>)>::new();
    for written in resources {
        let (server, block) = blocks.entry(written.provider_key()).or_insert_with(|| {
            let block = written.provider_block();
            (block.identity(arguments), block)
        });
        let group = servers.entry(server.clone()).or_insert_with(|| (block.clone(), Vec::new()));
        group.1.push(*written);
    }
    servers.into_values().collect()
}

fn judge_by_server<S: System>(
    system: &S,
    resources: &[Written],
    secrets: Secrets,
) -> Result<Review> {
    let servers = by_server(resources, S::SERVER_ARGUMENTS);
    let (mut review, are_several) = (Review::default(), servers.len() > 1);
    for (block, resources) in servers {
        let mut part = Review::default();
        if let Some(forecast) = system.forecast(&block, &resources, &mut part)? {
            part.extend(Review::of_forecast(&forecast, secrets));
        }
        if are_several {
            for change in &mut part.changes {
                change.provider.clone_from(&block.name);
            }
        }
        review.extend(part);
    }
    Ok(review)
}
