//! The steps that every resource type is put through.

use serde_json::Value;

use crate::json::without_keys;
use crate::{Action, Project, assert_includes};

/// Keys that servers move on every write.
const BOOKKEEPING: [&str; 5] = ["CreateIndex", "ModifyIndex", "Hash", "updated_at", "updated_by"];

type Observe<'a> = dyn Fn(&Value) -> Option<Value> + 'a;

/// Follows one resource through its life, and holds each step against the server itself.
///
/// Each step runs at once. Closures get the resource's attributes in the state.
///
/// ```no_run
/// # use palisade_testkit::{Consul, Lifecycle, example};
/// # use serde_json::json;
/// let consul = Consul::start();
/// let project = consul.project();
/// Lifecycle::new(&project, "consul_node.db", |_| consul.find("/v1/catalog/node/db"))
///     .create(&example("resources/consul_node"), &json!({"Node": {"Address": "10.0.0.1"}}))
///     .import("db")
///     .outside_delete(|_| consul.put("/v1/catalog/deregister", &json!({"Node": "db"})))
///     .destroy();
/// ```
pub struct Lifecycle<'a> {
    project: &'a Project,
    address: String,
    observe: Box<Observe<'a>>,
    expected: Value,
    ignored: Vec<&'a str>,
}

impl<'a> Lifecycle<'a> {
    /// `observe` fetches the object from the server, not through the provider.
    pub fn new(
        project: &'a Project,
        address: &str,
        observe: impl Fn(&Value) -> Option<Value> + 'a,
    ) -> Self {
        Self {
            project,
            address: address.into(),
            observe: Box::new(observe),
            expected: Value::Null,
            ignored: BOOKKEEPING.into(),
        }
    }

    /// More keys of the server's object that may differ once an outside change is undone.
    pub fn ignoring(mut self, keys: &[&'a str]) -> Self {
        self.ignored.extend(keys);
        self
    }

    /// Applies `hcl`. The server's object then includes `expected`, and the plan is empty.
    #[track_caller]
    pub fn create(self, hcl: &str, expected: &Value) -> Self {
        self.converge(Action::Create, hcl, expected)
    }

    /// Like [`Lifecycle::create`], for a change in place.
    #[track_caller]
    pub fn update(self, hcl: &str, expected: &Value) -> Self {
        self.converge(Action::Update, hcl, expected)
    }

    /// Like [`Lifecycle::create`], for a change that needs a new object.
    #[track_caller]
    pub fn replace(self, hcl: &str, expected: &Value) -> Self {
        self.converge(Action::Replace, hcl, expected)
    }

    /// An import by this id into the current configuration plans no change.
    #[track_caller]
    pub fn import(self, id: &str) -> Self {
        self.project
            .plan_import(&self.address, id)
            .assert_changes(&[(&self.address, Action::Import)]);
        self
    }

    /// [`Lifecycle::import`] by the resource's `id` attribute.
    #[track_caller]
    pub fn import_by_id(self) -> Self {
        let attributes = self.attributes();
        self.import(attributes["id"].as_str().expect("the resource has an id"))
    }

    /// [`Lifecycle::import`] by the resource's identity.
    #[track_caller]
    pub fn import_by_identity(self) -> Self {
        let plan = self.project.plan_import_by_identity(&self.address);
        plan.assert_changes(&[(&self.address, Action::Import)]);
        self
    }

    /// `change` edits the object behind Terraform's back. The next apply restores all of it.
    #[track_caller]
    pub fn outside_change<T>(self, change: impl FnOnce(&Value) -> T) -> Self {
        let before = self.content();
        change(&self.attributes());
        assert_ne!(self.content(), before, "the outside change changed nothing");
        let apply = self.project.apply();
        let action = apply.action(&self.address);
        assert!(matches!(action, Some(Action::Update | Action::Replace)), "not seen:\n{apply}");
        assert_eq!(self.content(), before, "the outside change was not undone");
        self
    }

    /// `delete` removes the object behind Terraform's back. The next apply creates it again.
    #[track_caller]
    pub fn outside_delete<T>(self, delete: impl FnOnce(&Value) -> T) -> Self {
        let attributes = self.attributes();
        delete(&attributes);
        assert_eq!((self.observe)(&attributes), None, "the outside delete left the object");
        self.apply(Action::Create);
        self
    }

    /// Any further assertion on the state at this point.
    pub fn check(self, check: impl FnOnce(&Value)) -> Self {
        check(&self.attributes());
        self
    }

    /// Destroys the project. The object is then gone.
    #[track_caller]
    pub fn destroy(self) {
        assert_eq!(self.destroy_and_observe(), None, "the object outlived its resource");
    }

    /// Destroys the project. The object, a setting that cannot be deleted, stays as it is.
    #[track_caller]
    pub fn destroy_keeping_object(self) {
        assert_includes(&self.destroy_and_observe().unwrap_or_default(), &self.expected);
    }

    #[track_caller]
    fn converge(mut self, action: Action, hcl: &str, expected: &Value) -> Self {
        self.expected = expected.clone();
        self.project.config(hcl);
        self.apply(action);
        self.project.assert_no_changes();
        self
    }

    #[track_caller]
    fn apply(&self, action: Action) {
        let apply = self.project.apply();
        assert_eq!(apply.action(&self.address), Some(action), "{apply}");
        assert_includes(&self.object(), &self.expected);
    }

    #[track_caller]
    fn destroy_and_observe(&self) -> Option<Value> {
        let attributes = self.attributes();
        self.project.destroy();
        assert!(!self.project.addresses().contains(&self.address));
        (self.observe)(&attributes)
    }

    #[track_caller]
    fn attributes(&self) -> Value {
        self.project.attributes(&self.address)
    }

    #[track_caller]
    fn object(&self) -> Value {
        (self.observe)(&self.attributes()).expect("the server has the object")
    }

    #[track_caller]
    fn content(&self) -> Value {
        without_keys(&self.object(), &self.ignored)
    }
}
