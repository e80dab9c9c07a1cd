//! Answers Terraform's calls for one provider.

mod apply;
pub mod custody;
pub mod identity;
mod plan;
mod state;
mod stateless;
mod unfinished;
mod validate;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use palisade_model::{Schema, Value};
use prost::Message;

use crate::catalog::AnyClient;
use crate::context::Call;
use crate::wire::messages::*;
use crate::wire::{self, diagnostics, value};
use crate::{Definition, Interrupt, ResourceType};

const DEFERRED_PROVIDER_CONFIG_UNKNOWN: i32 = 2;

pub struct Engine {
    definition: Definition,
    /// Empty until the provider is configured with settings that are all known.
    client: OnceLock<Box<AnyClient>>,
    interrupt: Interrupt,
    is_hung_up: AtomicBool,
    unfinished: unfinished::Unfinished,
    custody: Arc<custody::Custody>,
}

impl Engine {
    pub fn new(definition: Definition) -> Self {
        Self {
            definition,
            client: OnceLock::new(),
            interrupt: Interrupt::new(),
            is_hung_up: AtomicBool::default(),
            unfinished: Default::default(),
            custody: Arc::default(),
        }
    }

    /// The encoded responses to one call; `None` for a method that the engine does not have.
    pub fn answer(&self, method: &str, request: &[u8]) -> Option<Result<Vec<Vec<u8>>>> {
        let definition = &self.definition;
        Some(match method {
            "GetProviderSchema" => {
                unary(request, |_: Empty| Ok(wire::schema::provider(definition)))
            }
            "GetResourceIdentitySchemas" => {
                unary(request, |_: Empty| Ok(wire::schema::identities(definition)))
            }
            "GetFunctions" => unary(request, |_: Empty| Ok(wire::schema::functions(definition))),
            "ValidateProviderConfig" => unary(request, |it| self.validate_provider(it)),
            "ValidateResourceConfig" => unary(request, |it| self.validate_resource(it)),
            "ValidateDataResourceConfig" => unary(request, |it| self.validate_data_source(it)),
            "ValidateEphemeralResourceConfig" => unary(request, |it| self.validate_ephemeral(it)),
            "ConfigureProvider" => unary(request, |it| self.configure(it)),
            "UpgradeResourceState" => unary(request, |it| self.upgrade(it)),
            "UpgradeResourceIdentity" => unary(request, |it| self.upgrade_identity(it)),
            "MoveResourceState" => unary(request, |it| self.move_state(it)),
            "ReadResource" => unary(request, |it| self.read(it)),
            "ImportResourceState" => unary(request, |it| self.import(it)),
            "PlanResourceChange" => unary(request, |it| self.plan(it)),
            "ApplyResourceChange" => unary(request, |it| self.apply(it)),
            "ListResource" => stream(request, |it| self.list(it)),
            "ReadDataSource" => unary(request, |it| self.read_data_source(it)),
            "OpenEphemeralResource" => unary(request, |it| self.open(it)),
            "CloseEphemeralResource" => unary(request, |it| self.close(it)),
            "CallFunction" => unary(request, |it| self.call_function(it)),
            // Lists take no arguments, and no ephemeral resource asks to be renewed.
            "ValidateListResourceConfig" | "RenewEphemeralResource" => {
                unary(request, |_: Empty| Ok(Empty {}))
            }
            "StopProvider" => {
                self.interrupt.cancel();
                unary(request, |_: Empty| Ok(Empty {}))
            }
            _ => return None,
        })
    }

    /// Terraform is gone, and will hear no more answers.
    pub fn hang_up(&self) {
        self.is_hung_up.store(true, Ordering::SeqCst);
        self.interrupt.cancel();
    }

    pub fn disconnect(&self) {
        if let Some(client) = self.client() {
            self.abandon_leftovers(client);
            (self.definition.disconnect)(client);
        }
    }

    fn configure(&self, request: ConfigureRequest) -> Result<Diagnostics> {
        let schema = (self.definition.schema)();
        let config = value::decode_object(schema, request.config.as_ref())?;
        let mut report = Report::new(schema, "configure", "the provider");
        if config.is_known() {
            let connect =
                || (self.definition.connect)(with_defaults(schema, config), self.interrupt.clone());
            if let Some(client) = report.attempt(connect) {
                self.client.get_or_init(|| client);
            }
        }
        Ok(Diagnostics { diagnostics: report.diagnostics })
    }

    fn client(&self) -> Option<&AnyClient> {
        self.client.get().map(Box::as_ref)
    }

    fn required_client(&self) -> Result<&AnyClient> {
        self.client().context(
            "the provider's settings are not known until apply, so no request was sent. Give this \
             block a `depends_on` that names what the settings come from, or apply that first \
             with `-target`.",
        )
    }

    fn deferral(&self, capabilities: Option<ClientCapabilities>) -> Option<Deferred> {
        let deferred = self.client().is_none() && capabilities?.deferral_allowed;
        deferred.then_some(Deferred { reason: DEFERRED_PROVIDER_CONFIG_UNKNOWN })
    }

    fn resource(&self, name: &str) -> Result<(&ResourceType, &'static Schema)> {
        let resource = find(&self.definition.types.resources, name)?;
        Ok((resource, (resource.schema)()))
    }
}

fn find<'a, T>(types: &'a BTreeMap<&str, T>, name: &str) -> Result<&'a T> {
    types.get(name).with_context(|| format!("this provider has no `{name}`"))
}

fn unary<In: Message + Default, Out: Message>(
    request: &[u8],
    handle: impl FnOnce(In) -> Result<Out>,
) -> Result<Vec<Vec<u8>>> {
    Ok(vec![handle(In::decode(request)?)?.encode_to_vec()])
}

fn stream<In: Message + Default, Out: Message>(
    request: &[u8],
    handle: impl FnOnce(In) -> Result<Vec<Out>>,
) -> Result<Vec<Vec<u8>>> {
    Ok(handle(In::decode(request)?)?.iter().map(Message::encode_to_vec).collect())
}

/// Fills in the defaults, as resource code expects.
fn with_defaults(schema: &Schema, mut value: Value) -> Value {
    schema.fill_defaults(&mut value);
    value
}

/// Runs a type's own code, and turns a panic in it into an error.
fn guarded<T>(code: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(code)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(anyhow!("Palisade hit a bug of its own ({text}). Please report it."))
    })
}

/// The diagnostics of one call.
struct Report<'a> {
    schema: &'a Schema,
    verb: &'a str,
    subject: &'a str,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Report<'a> {
    fn new(schema: &'a Schema, verb: &'a str, subject: &'a str) -> Self {
        Self { schema, verb, subject, diagnostics: Vec::new() }
    }

    fn attempt<T>(&mut self, code: impl FnOnce() -> Result<T>) -> Option<T> {
        let report = |error| {
            let summary = format!("Cannot {} {}", self.verb, self.subject);
            self.diagnostics.push(diagnostics::from_error(Some(self.schema), summary, &error));
        };
        guarded(code).map_err(report).ok()
    }

    /// The diagnostics, with the call's warnings, and its private state.
    fn finish(mut self, call: Call) -> (Vec<Diagnostic>, Vec<u8>) {
        self.diagnostics.extend(diagnostics::from_problems(self.schema, call.problems));
        let private = Some(call.private).filter(|private| !private.is_empty());
        (self.diagnostics, private.and_then(|it| serde_json::to_vec(&it).ok()).unwrap_or_default())
    }
}

impl Call {
    /// The Go SDK stores `null`, which reads as empty.
    fn with_private(private: &[u8]) -> Self {
        Self { private: serde_json::from_slice(private).unwrap_or_default(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests;
