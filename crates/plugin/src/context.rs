//! What resource code is handed during a call.

use std::collections::BTreeSet;
use std::sync::Arc;

use palisade_model::equivalence::{field_satisfies, satisfies};
use palisade_model::{Attribute, Json, Problem, Schema, Value};

use crate::engine::custody::{Custody, Successor};

/// Private state: Terraform stores it beside the state and never shows it. It must hold no secret.
pub type Private = serde_json::Map<String, Json>;

/// What a call leaves behind, whether or not it succeeds.
#[derive(Default)]
pub(crate) struct Call {
    pub config: Value,
    pub private: Private,
    pub problems: Vec<Problem>,
    pub checkpoint: Option<Value>,
    /// Set while the checkpoint is of an object that may not exist at all.
    pub clue: Option<Json>,
    pub custody: Arc<Custody>,
}

pub struct Context<'a, C> {
    pub client: &'a C,
    pub(crate) call: &'a mut Call,
}

impl<C> Context<'_, C> {
    pub fn private(&mut self) -> &mut Private {
        &mut self.call.private
    }

    /// The first sentence becomes the warning's title.
    pub fn warn(&mut self, message: impl Into<String>) {
        self.call.problems.push(Problem::warning("", message));
    }

    /// Records what exists by now. If the call then fails, this is what reaches the state,
    /// and the next run [resumes](crate::Resource::resume) a create.
    pub fn checkpoint(&mut self, object: &impl Attribute) {
        self.call.checkpoint = Some(object.to_value());
        self.call.clue = None;
    }

    /// A checkpoint for a write whose outcome is unknown. If that write is the first of a create,
    /// the next run calls [`crate::Resource::recover`] with `clue` to find out. The clue is stored,
    /// so it must hold no secret.
    pub fn checkpoint_unconfirmed(&mut self, object: &impl Attribute, clue: Json) {
        let exists_in_part = self.call.checkpoint.is_some() && self.call.clue.is_none();
        self.checkpoint(object);
        if !exists_in_part {
            self.call.clue = Some(clue);
        }
    }

    /// Says whether another resource takes this object over. Ask before removing anything that the
    /// resource [holds](crate::Resource::holds).
    pub fn successor(&self, name: &str) -> Successor {
        self.call.custody.of(name).successor()
    }

    /// In a create, whether a destroy of this run has left this object for it.
    pub fn inherits(&self, name: &str) -> bool {
        self.call.custody.of(name).is_handed_on
    }

    /// In a create or update, whether the configuration mentions this top-level field.
    pub fn is_configured(&self, field: &str) -> bool {
        let value = self.call.config.get(field);
        !value.is_null() && *value != Value::List(Vec::new())
    }
}

/// A resource's adjustments to the plan that its field table gives.
pub(crate) struct Draft<'a> {
    pub schema: &'static Schema,
    pub prior: &'a Value,
    pub call: Call,
    pub overrides: Vec<(&'static str, Value)>,
    pub replace: Vec<(&'static str, bool)>,
    pub forgotten: BTreeSet<String>,
}

impl<'a> Draft<'a> {
    pub fn new(schema: &'static Schema, prior: &'a Value, call: Call) -> Self {
        Self {
            schema,
            prior,
            call,
            overrides: Vec::new(),
            replace: Vec::new(),
            forgotten: BTreeSet::new(),
        }
    }
}

/// Fields are named as at the top level of the configuration.
pub struct Plan<'a, 'b, C> {
    /// `None` while the provider's settings are unknown. Checks that use it are best-effort.
    pub client: Option<&'a C>,
    pub(crate) draft: &'a mut Draft<'b>,
}

impl<C> Plan<'_, '_, C> {
    /// Whether the configured value is known yet. The hook sees an unknown value as a zero value.
    pub fn known(&self, path: &str) -> bool {
        self.draft.call.config.at(path).is_known()
    }

    /// Whether the object is created, or any argument changes.
    pub fn has_changes(&self) -> bool {
        let Draft { schema, prior, call, .. } = &*self.draft;
        prior.is_null() || !satisfies(schema, &call.config, prior)
    }

    pub fn changes(&self, field: &str) -> bool {
        let Draft { schema, prior, call, .. } = &*self.draft;
        let field = schema.field(field);
        field.is_some_and(|it| !field_satisfies(it, call.config.get(it.name), prior.get(it.name)))
    }

    pub fn private(&mut self) -> &mut Private {
        &mut self.draft.call.private
    }

    pub fn warn(&mut self, path: &str, message: impl Into<String>) {
        self.draft.call.problems.push(Problem::warning(path, message));
    }

    /// Whether a resource of this state [holds](crate::Resource::holds) this object. A create that
    /// finds it on the server is then a replacement, or a hand-over that the engine refuses.
    pub fn is_in_state(&self, name: &str) -> bool {
        self.draft.call.custody.of(name).is_in_state
    }

    /// Declares that the update drops this object from the state, and leaves it on the server.
    pub fn forget(&mut self, name: String) {
        self.draft.forgotten.insert(name);
    }

    /// Plans no change for this field, as the configured value means the same as the prior one.
    pub fn keep(&mut self, field: &str) {
        self.draft.call.config.set(field, self.draft.prior.get(field).clone());
    }

    /// Plans this value for an output.
    pub fn set(&mut self, field: &'static str, value: &impl Attribute) {
        self.draft.overrides.push((field, value.to_value()));
    }

    /// Marks an output as known only after apply. That makes the plan an update at least.
    pub fn recompute(&mut self, field: &'static str) {
        self.draft.overrides.push((field, Value::Unknown));
    }

    /// Replaces the object on account of a changed argument, or of any output.
    pub fn replace(&mut self, field: &'static str) {
        if self.draft.schema.field(field).is_some_and(|it| it.is_output()) {
            self.recompute(field);
        }
        self.draft.replace.push((field, true));
    }

    /// This change of a `replace` field can be made in place.
    pub fn update_in_place(&mut self, field: &'static str) {
        self.draft.replace.push((field, false));
    }
}
