//! Makes a Terraform resource of each [`Object`].

mod drafts;
mod import;
mod lifecycle;
mod provisioning;
#[cfg(test)]
mod tests;

use anyhow::Result;
use palisade_model::Json;
use palisade_plugin::{Context, Plan};

pub use self::provisioning::Provisioning;
use crate::object::id_of;
use crate::{Object, Session};

/// Implements `Resource` for each object, and defines `register`, which adds them all to a catalog.
macro_rules! resources {
    ($($object:ty),* $(,)?) => {
        pub(crate) fn register(catalog: &mut palisade_plugin::Catalog<Session>) {
            $(catalog.resource::<$object>();)*
        }

        #[cfg(test)]
        fn tables() -> Vec<(&'static crate::kind::Kind, &'static palisade_model::Schema)> {
            vec![$((<$object>::KIND, <$object as palisade_model::Model>::schema())),*]
        }

        $(impl palisade_plugin::Resource for $object {
            type Client = Session;

            const NAME: &str = <Self as Object>::TYPE;
            const VERSION: i64 = Self::SCHEMA_VERSION;
            const ORIGIN: palisade_plugin::Origin =
                if Self::INHERITED { palisade_plugin::Origin::Inherited } else { palisade_plugin::Origin::New };
            const IMPORT_ID: &str = import::forms::<Self>();
            const LIST: Option<palisade_plugin::List<Self>> =
                if Self::KIND.is_singleton { None } else { Some(lifecycle::manageable) };

            fn create(self, cx: &mut Context<Session>) -> Result<Self> {
                lifecycle::create(&self, cx)
            }
            fn read(self, cx: &mut Context<Session>) -> Result<Option<Self>> {
                lifecycle::read(&self, cx)
            }
            fn update(self, prior: Self, cx: &mut Context<Session>) -> Result<Self> {
                lifecycle::write(&self, Some(&prior), cx)
            }
            fn delete(self, cx: &mut Context<Session>) -> Result<()> {
                lifecycle::delete(&self, cx)
            }
            fn recover(self, clue: &Json, cx: &mut Context<Session>) -> Result<Option<Self>> {
                lifecycle::recover(&self, clue, cx)
            }
            fn abandon(self, cx: &mut Context<Session>) -> Result<()> {
                lifecycle::abandon(&self, cx)
            }
            fn holds(&self, _: Option<&Session>, _: Option<&palisade_plugin::Private>) -> Vec<String> {
                lifecycle::holds(self)
            }
            fn import(id: &str, cx: &mut Context<Session>) -> Result<Self> {
                import::import(cx.client, id)
            }
            fn import_id(&self) -> String {
                id_of(self).into()
            }
            fn display_name(&self) -> String {
                let fields = palisade_model::Attribute::to_value(self).to_json();
                import::names(Self::KIND, &fields).into_iter().next().unwrap_or_else(|| self.import_id())
            }
            fn validate(&self, check: &mut palisade_model::Check) {
                Object::validate(self, check);
            }
            fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
                lifecycle::plan(self, prior, plan)
            }
            fn plan_destroy(&self, plan: &mut Plan<Session>) -> Result<()> {
                lifecycle::plan_destroy(self, plan)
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
