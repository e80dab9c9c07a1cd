//! Providers, and the kinds of type that keep no state.

use anyhow::Result;
use palisade_model::{Attribute, Check, Model, Schema};

use crate::{Catalog, Context, Interrupt};

/// The model is the `provider` block.
pub trait Provider: Model + 'static {
    type Client: Send + Sync + 'static;

    fn register(catalog: &mut Catalog<Self::Client>);

    /// Not called while any setting is unknown. `interrupt` fires on Ctrl-C.
    fn connect(self, interrupt: Interrupt) -> Result<Self::Client>;

    /// Called once, before the process exits.
    fn disconnect(_client: &Self::Client) {}

    fn validate(&self, _check: &mut Check) {}
}

pub trait DataSource: Model + 'static {
    type Client: 'static;

    const NAME: &'static str;
    const VERSION: i64 = 0;
    const DEPRECATED: Option<&'static str> = None;

    /// Override with [`Schema::into_lookup`] to serve a resource's own struct as a data source.
    fn table() -> Schema {
        Self::schema().clone()
    }

    fn look_up(self, cx: &mut Context<Self::Client>) -> Result<Self>;

    fn validate(&self, _check: &mut Check) {}
}

pub trait Ephemeral: Model + 'static {
    type Client: 'static;

    const NAME: &'static str;

    /// As [`DataSource::table`].
    fn table() -> Schema {
        Self::schema().clone()
    }

    fn open(self, cx: &mut Context<Self::Client>) -> Result<Self>;

    /// Has only what `open` put in private state.
    fn close(_cx: &mut Context<Self::Client>) -> Result<()> {
        Ok(())
    }

    fn validate(&self, _check: &mut Check) {}
}

/// The model's fields are the parameters, in order.
pub trait Function: Model + 'static {
    type Output: Attribute;

    const NAME: &'static str;

    fn call(self) -> Result<Self::Output>;
}
