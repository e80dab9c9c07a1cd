//! The attributes of data sources: those of the resources, in the shapes that upstream gave them.

use std::borrow::Cow;

use palisade_model::{Attribute, Codec, Field, Json, Model, Schema, Type};

use crate::Href;
use crate::estate::{Binding, Cluster, ClusterProfile, Report};
use crate::fields::{HREF, ID, Link, REVISION, field_of, text};
use crate::policy::{Boundary, DenyRule, LabelType, Rule, RuleSet, Service, VirtualService};
use crate::settings::FirewallSettings;

/// A model's fields as outputs.
pub struct Table(pub Schema);

/// One member of a scope, as the API holds it.
#[derive(Model)]
struct ScopeMember {
    /// The `href`, `key` and `value` of a label.
    label: Link,
    /// The `href`, `key` and `name` of a label group.
    label_group: Link,
    /// Whether the scope leaves out the workloads with this label or group.
    exclusion: bool,
}

const fn decoding(decode: fn(Json) -> Json) -> Codec {
    Codec { encode: |json| json, decode }
}

impl Table {
    /// The model's table, in which sets stay sets.
    pub fn of<T: Model>() -> Self {
        Self(T::schema().clone().without(&[REVISION]).into_lookup(&[]))
    }

    /// The model's table, with every set turned into a list.
    pub fn listed<T: Model>() -> Self {
        fn relist(schema: &mut Schema) {
            for field in &mut schema.fields {
                if let Some(block) = field.list().ty.object_mut() {
                    relist(block);
                }
            }
        }
        let mut table = Self::of::<T>();
        relist(&mut table.0);
        table
    }

    fn change(mut self, paths: &[&str], change: impl Fn(&mut Field) -> &mut Field) -> Self {
        for path in paths {
            if let Some(field) = self.0.field_mut(path) {
                change(field);
            }
        }
        self
    }

    /// Shows the API's own value at each path as a `T`.
    fn retype<T: Attribute>(self, paths: &[&str]) -> Self {
        self.change(paths, |field| {
            (field.ty, field.single, field.codec) = (T::value_type(), false, None);
            field
        })
    }

    fn with_parent(self, name: &str) -> Self {
        self.change(&[name], |field| {
            field.api(HREF).codec(decoding(|own| Href::from(text(&own)).parent().as_str().into()))
        })
    }

    fn with_list(mut self, name: &'static str, description: &'static str, element: Self) -> Self {
        self.0.fields.push_mut(element.list_field(name, description)).api(name);
        self
    }

    pub fn list_field(self, name: &'static str, description: &'static str) -> Field {
        let mut field = Field::new(
            name,
            Type::List(Box::new(Type::Object(Cow::Owned(self.0.without(&[ID]))))),
            description,
        );
        field.output();
        field
    }

    fn without(self, names: &[&str]) -> Self {
        Self(self.0.without(names))
    }
}

pub fn cluster() -> Table {
    let id = decoding(|own| Href::from(text(&own)).id().into());
    Table::of::<Cluster>()
        .without(&["container_cluster_token"])
        .change(&["container_cluster_id"], |field| field.api(HREF).codec(id))
}

pub fn cluster_profile() -> Table {
    Table::listed::<ClusterProfile>()
        .without(&["pairing_key"])
        .with_parent("container_cluster_href")
}

/// Upstream declares `providers` as a block here.
pub fn boundary() -> Table {
    let members = ["actors", "label", "label_group", "ip_list", "workload"]
        .map(|name| format!("providers.{name}"));
    Table::listed::<Boundary>()
        .change(&["providers"], Field::optional)
        .change(&members.each_ref().map(String::as_str), Field::output)
}

/// Upstream spells one attribute differently here; both spellings work.
pub fn boundaries() -> Table {
    let mut table = Table::listed::<Boundary>();
    let services = table.0.field(field_of!(Boundary.ingress_services));
    let misspelt = services.map(|field| Field { name: "ingress_service", ..field.clone() });
    table.0.fields.extend(misspelt);
    table
}

pub fn firewall_settings() -> Table {
    Table::listed::<FirewallSettings>().retype::<Vec<Vec<ScopeMember>>>(&[
        "static_policy_scopes",
        "containers_inherit_host_policy_scopes",
        "loopback_interfaces_in_policy_scopes",
        "blocked_connection_reject_scopes",
    ])
}

/// Upstream takes `external_data_set` as an argument here, to no effect.
pub fn label_type() -> Table {
    Table::of::<LabelType>().change(&["external_data_set"], Field::optional)
}

pub fn rule() -> Table {
    let lists = ["ingress_services", "resolve_labels_as.providers", "resolve_labels_as.consumers"];
    Table::of::<Rule>().change(&lists, Field::list).with_parent("rule_set_href")
}

fn with_rules(rule_set: Table) -> Table {
    let deny_rule = Table::of::<DenyRule>().with_parent("rule_set_href");
    rule_set
        .with_list("rules", "The allow rules in the rule set, whoever manages them.", rule())
        .with_list(
            "deny_rules",
            "The deny rules in the rule set, whoever manages them. PCEs before 24.2 have none.",
            deny_rule,
        )
}

pub fn rule_set() -> Table {
    let bare = ["ip_tables_rules.actors.label_group", "ip_tables_rules.actors.workload"];
    with_rules(Table::of::<RuleSet>())
        .change(&["ip_tables_rules", "ip_tables_rules.statements"], Field::list)
        .retype::<Vec<String>>(&bare)
        .change(&bare, |field| {
            field.set().codec(decoding(|reference| serde_json::json!([reference["href"]])))
        })
}

pub fn rule_sets() -> Table {
    with_rules(Table::listed::<RuleSet>())
        .retype::<Vec<Vec<ScopeMember>>>(&["scopes"])
        .retype::<Link>(&[
            "ip_tables_rules.actors.label",
            "ip_tables_rules.actors.label_group",
            "ip_tables_rules.actors.workload",
        ])
}

pub fn service() -> Table {
    Table::listed::<Service>().change(&["windows_egress_services"], Field::set)
}

pub fn bindings() -> Table {
    Table::listed::<Binding>().retype::<Link>(&["virtual_service", "container_workload"])
}

pub fn virtual_service() -> Table {
    Table::listed::<VirtualService>().retype::<Link>(&["service_addresses.network"])
}

pub fn virtual_services() -> Table {
    virtual_service().retype::<i64>(&[
        "service_addresses.port",
        "service_ports.proto",
        "service_ports.port",
        "service_ports.to_port",
    ])
}

pub fn report() -> Table {
    Table::listed::<Report>().without(&["reference_id", "detected_vulnerabilities"])
}
