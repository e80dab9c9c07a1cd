//! The trait that a managed resource implements. The engine does the rest.

use anyhow::Result;
use palisade_model::equivalence::satisfies;
use palisade_model::{Check, Json, Model};

use crate::{Context, Plan, Private};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// Upstream has this type. Its states hold zero values for unset arguments, and can only be
    /// taken over under the protocol's `legacy_type_system` flag.
    Inherited,
    New,
}

/// Finds every object of a type, each as [`Resource::read`] would give it.
pub type List<R> = fn(&<R as Resource>::Client) -> Result<Vec<R>>;

/// Methods return what the server holds. The engine keeps the user's spelling where the meaning is
/// the same, and fails an apply whose result is not what was configured.
pub trait Resource: Model + 'static {
    type Client: 'static;

    const NAME: &'static str;
    const ORIGIN: Origin = Origin::Inherited;
    const VERSION: i64 = 0;
    /// The forms of the import id, for the reference page.
    const IMPORT_ID: &'static str;
    const DEPRECATED: Option<&'static str> = None;
    /// Feeds `terraform query` and `palisade export`.
    const LIST: Option<List<Self>> = None;

    fn create(self, cx: &mut Context<Self::Client>) -> Result<Self>;

    /// `None` only when the object is proven gone.
    fn read(self, cx: &mut Context<Self::Client>) -> Result<Option<Self>>;

    /// The default sends nothing, which suits a type whose other fields all force a replacement.
    fn update(self, _prior: Self, cx: &mut Context<Self::Client>) -> Result<Self> {
        self.read(cx)?.ok_or_else(|| anyhow::anyhow!("it no longer exists; plan again"))
    }

    /// Succeeds when the object is already gone.
    fn delete(self, cx: &mut Context<Self::Client>) -> Result<()>;

    /// Finds what an [unconfirmed](Context::checkpoint_unconfirmed) create made, if anything. An
    /// object with other content is someone else's.
    fn recover(self, _clue: &Json, cx: &mut Context<Self::Client>) -> Result<Option<Self>> {
        let sent = self.to_value();
        Ok(self.read(cx)?.filter(|found| satisfies(Self::schema(), &sent, &found.to_value())))
    }

    /// Finishes a create that failed in an earlier run. `found` is what that run left on the
    /// server.
    fn resume(self, found: Self, cx: &mut Context<Self::Client>) -> Result<Self> {
        self.update(found, cx)
    }

    /// Called when the object was created, but Terraform ended before it could store it. Delete the
    /// object if the next create could not take it over, unless deleting would open access or
    /// destroy something that was there before.
    fn abandon(self, _cx: &mut Context<Self::Client>) -> Result<()> {
        Ok(())
    }

    /// Names the objects that this resource keeps on the server, such as `the key a/b`. Every type
    /// that can hold an object must use the same words for it.
    ///
    /// The engine refuses a plan that moves one of them to another resource, and skips a delete if
    /// this run has written them all again. Any other delete should ask [`Context::successor`].
    ///
    /// `self` is a state, with its `private`, or a configuration, without. The configuration of an
    /// update has the `id` of the state.
    fn holds(&self, _client: Option<&Self::Client>, _private: Option<&Private>) -> Vec<String> {
        Vec::new()
    }

    /// Turns an import id into an object with enough fields for [`Resource::read`], which follows.
    fn import(id: &str, cx: &mut Context<Self::Client>) -> Result<Self>;

    /// An id that [`Resource::import`] takes, made from the `identity` fields alone (or from `id`).
    /// It also fills an empty `id`.
    fn import_id(&self) -> String;

    fn display_name(&self) -> String {
        self.import_id()
    }

    /// Checks beyond the field table's. `self` is the configuration.
    fn validate(&self, _check: &mut Check) {}

    /// Adjusts the plan of a create or update. `self` is the configuration.
    fn plan(&self, _prior: Option<&Self>, _plan: &mut Plan<Self::Client>) -> Result<()> {
        Ok(())
    }

    /// Called for a plan that destroys this object. Private state that it sets reaches the delete.
    fn plan_destroy(&self, _plan: &mut Plan<Self::Client>) -> Result<()> {
        Ok(())
    }

    /// A warning for a plan that destroys this object.
    fn destroy_warning(&self) -> Option<String> {
        None
    }

    /// Rewrites the attributes that an older [`Resource::VERSION`] stored.
    fn upgrade(_version: i64, _state: &mut Json) {}

    /// Converts another type's state for a `moved` block; `None` for a type that cannot move here.
    fn moved_from(_type_name: &str, _state: &Json) -> Result<Option<Self>> {
        Ok(None)
    }
}
