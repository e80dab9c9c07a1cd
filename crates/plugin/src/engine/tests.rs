use palisade_model::{Json, Model};
use serde_json::json;

use super::*;
use crate::{Catalog, Context, Origin, Provider, Resource};

#[derive(Model)]
struct Fake {
    address: String,
}

impl Provider for Fake {
    type Client = ();

    fn register(catalog: &mut Catalog<()>) {
        catalog.resource::<Thing>();
    }

    fn connect(self, _: Interrupt) -> Result<()> {
        Ok(())
    }
}

/// Its name says how its create goes.
#[derive(Default, Model)]
struct Thing {
    #[field(computed)]
    id: String,
    #[field(required, replace)]
    name: String,
    #[field(default = 3)]
    size: i64,
    #[field(volatile)]
    revision: String,
    #[field(write_only)]
    secret: String,
}

impl Resource for Thing {
    type Client = ();
    const NAME: &str = "thing";
    const ORIGIN: Origin = Origin::New;
    const VERSION: i64 = 1;
    const IMPORT_ID: &str = "`<name>`";

    fn create(self, cx: &mut Context<()>) -> Result<Self> {
        match self.name.as_str() {
            "panics" => {
                cx.checkpoint(&self);
                panic!("out of bounds")
            }
            "shrinks" => Ok(Self { size: 1, ..self }),
            _ => Ok(Self { revision: self.secret.len().to_string(), ..self }),
        }
    }

    fn read(self, _: &mut Context<()>) -> Result<Option<Self>> {
        anyhow::bail!("the server is down")
    }

    fn delete(self, _: &mut Context<()>) -> Result<()> {
        Ok(())
    }

    fn import(_: &str, _: &mut Context<()>) -> Result<Self> {
        Ok(Self::default())
    }

    fn import_id(&self) -> String {
        self.name.clone()
    }

    fn upgrade(_: i64, state: &mut Json) {
        state["size"] = state["old_size"].take();
    }
}

fn engine(address: Value) -> Engine {
    let engine = Engine::new(Definition::of::<Fake>());
    let config = Some(value::encode(Value::Map([("address".into(), address)].into())));
    engine.configure(ConfigureRequest { config }).unwrap();
    engine
}

fn packed(json: &Json) -> Option<DynamicValue> {
    Some(value::encode_object(Thing::schema(), json.clone().into()))
}

fn unpacked(state: Option<&DynamicValue>) -> Value {
    value::decode_object(Thing::schema(), state).unwrap()
}

fn plan(prior: &Json, config: &Json) -> PlanResponse {
    let request =
        PlanRequest { prior: packed(prior), config: packed(config), ..Default::default() };
    engine(Value::Null).plan(PlanRequest { type_name: "thing".into(), ..request }).unwrap()
}

fn apply(prior: &Json, config: &Json) -> (Json, String) {
    let (planned, prior, config) = (plan(prior, config).planned, packed(prior), packed(config));
    let request =
        ApplyRequest { type_name: "thing".into(), prior, planned, config, private: vec![] };
    let response = engine(Value::Null).apply(request).unwrap();
    let details = response.diagnostics.iter().map(|it| it.detail.as_str()).collect();
    (unpacked(response.state.as_ref()).to_json(), details)
}

#[test]
fn a_write_only_value_reaches_the_resource_but_not_the_state() {
    let (state, errors) = apply(&Json::Null, &json!({"name": "a", "secret": "four"}));
    assert_eq!(errors, "");
    assert_eq!(state, json!({"id": "a", "name": "a", "size": 3, "revision": "4", "secret": null}));
}

#[test]
fn only_a_change_makes_volatile_outputs_unknown() {
    let prior = json!({"id": "a", "name": "a", "size": 3, "revision": "1", "secret": null});
    assert_eq!(unpacked(plan(&prior, &json!({"name": "a"})).planned.as_ref()).to_json(), prior);
    let renamed = plan(&prior, &json!({"name": "b"}));
    assert_eq!(*unpacked(renamed.planned.as_ref()).get("revision"), Value::Unknown);
    assert_eq!(renamed.replace, [diagnostics::path(Thing::schema(), "name").unwrap()]);
}

#[test]
fn a_panic_is_a_diagnostic_and_keeps_the_checkpoint() {
    let (state, errors) = apply(&Json::Null, &json!({"name": "panics"}));
    assert!(errors.contains("a bug of its own (out of bounds)"), "{errors}");
    assert_eq!(state["id"], "panics");
}

#[test]
fn a_result_that_is_not_what_was_configured_is_an_error() {
    let (state, errors) = apply(&Json::Null, &json!({"name": "shrinks"}));
    assert!(errors.contains("`size` is not what is configured"), "{errors}");
    assert_eq!(state["size"], 1);
}

#[test]
fn a_failed_update_keeps_the_prior_state() {
    let prior = json!({"id": "a", "name": "a", "size": 3, "revision": "1", "secret": null});
    assert_eq!(
        apply(&prior, &json!({"name": "a", "size": 4})),
        (prior, "The server is down".into())
    );
}

#[test]
fn unknown_provider_settings_keep_the_state_and_defer_where_allowed() {
    let state = packed(&json!({"id": "a", "name": "a"}));
    for deferral_allowed in [false, true] {
        let capabilities = Some(ClientCapabilities { deferral_allowed, ..Default::default() });
        let request = ReadRequest {
            type_name: "thing".into(),
            state: state.clone(),
            private: vec![],
            capabilities,
        };
        let response = engine(Value::Unknown).read(request).unwrap();
        assert_eq!((&response.state, response.deferred.is_some()), (&state, deferral_allowed));
        assert_eq!(response.diagnostics, []);
    }
}

#[test]
fn an_older_state_is_upgraded_and_a_newer_one_refused() {
    let upgrade = |version| {
        let raw = Some(RawState { json: br#"{"name": "a", "old_size": 9}"#.to_vec() });
        engine(Value::Null)
            .upgrade(UpgradeRequest { type_name: "thing".into(), version, raw })
            .unwrap()
    };
    assert_eq!(*unpacked(upgrade(0).state.as_ref()).get("size"), Value::Integer(9));
    assert_eq!((upgrade(2).state, upgrade(2).diagnostics.len()), (None, 1));
}
