//! Which namespace and partition a request, an entry or a part of one is in.

use serde_json::Value;

use super::values::{fill, has, items_mut, text};
use super::{Call, Refusal, Release};

/// The kinds of which a partition has one set, kept in its default namespace.
const PARTITION_WIDE: [&str; 7] = [
    "proxy-defaults",
    "mesh",
    "exported-services",
    "sameness-group",
    "jwt-provider",
    "control-plane-request-limit",
    "rate-limit",
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) partition: String,
    pub(super) namespace: String,
}

impl Default for Place {
    fn default() -> Self {
        Self { partition: "default".into(), namespace: "default".into() }
    }
}

impl Place {
    /// The place that the object's own fields name.
    pub(super) fn of(object: &Value) -> Self {
        Self::default().overruled_by(object)
    }

    pub(super) fn overruled_by(&self, object: &Value) -> Self {
        let part = |field, fallback: &str| match text(object, field) {
            "" => fallback.to_owned(),
            name => name.to_owned(),
        };
        Self {
            partition: part("Partition", &self.partition),
            namespace: part("Namespace", &self.namespace),
        }
    }

    pub(super) fn includes(&self, other: &Self) -> bool {
        self.partition == other.partition
            && (self.namespace == "*" || self.namespace == other.namespace)
    }

    pub(super) fn for_kind(&self, kind: &str) -> Self {
        let namespace = if PARTITION_WIDE.contains(&kind) { "default" } else { &self.namespace };
        Self { partition: self.partition.clone(), namespace: namespace.into() }
    }

    /// Gives `object` the parts of this place that it leaves out.
    pub(super) fn fill(&self, object: &mut Value) {
        fill(object, "Partition", self.partition.as_str());
        fill(object, "Namespace", self.namespace.as_str());
    }
}

impl Call<'_> {
    /// Each part is the query's, else the header's, else the token's.
    pub(super) fn place(&self) -> Result<Place, Refusal> {
        if self.release != Release::Enterprise {
            self.refuse_tenancy()?;
            return Ok(Place::default());
        }
        let given = |name, header| self.param(name).or(self.request.header(header).map(Into::into));
        let home = self.home();
        Ok(Place {
            partition: given("partition", "x-consul-partition").unwrap_or(home.partition),
            namespace: given("ns", "x-consul-namespace").unwrap_or(home.namespace),
        })
    }

    /// The community edition refuses even `default`. Before 1.11 it ignores `partition`.
    pub(super) fn refuse_tenancy(&self) -> Result<(), Refusal> {
        let (name, feature) = if self.param("ns").is_some() {
            ("ns", "Namespaces")
        } else if self.param("partition").is_some() && self.release >= Release::V1_16 {
            ("partition", "Partitions")
        } else {
            return Ok(());
        };
        Err(self.bad_request(&format!(
            "Invalid query parameter: {name:?} - {feature} are a Consul Enterprise feature"
        )))
    }
}

/// Fills in every namespace and partition that an entry leaves out, as Enterprise does.
pub(super) fn fill_places(entry: &mut Value, request: &Place) {
    let kind = text(entry, "Kind").to_owned();
    let mut place = request.overruled_by(entry).for_kind(&kind);
    if kind == "exported-services" {
        place.partition = text(entry, "Name").into();
    }
    (entry["Partition"], entry["Namespace"]) = (Value::Null, Value::Null);
    place.fill(entry);
    match kind.as_str() {
        "service-intentions" => {
            if place.namespace == "*" {
                place.namespace = "default".into();
            }
            for source in items_mut(entry, "/Sources") {
                if has(source, "Peer") || has(source, "SamenessGroup") {
                    fill(source, "Namespace", "default");
                } else {
                    place.fill(source);
                }
            }
        }
        "exported-services" => {
            for service in items_mut(entry, "/Services") {
                fill(service, "Namespace", "default");
            }
        }
        "service-defaults" => fill_along(entry, "UpstreamConfig/Overrides", &place),
        "service-router" => fill_along(entry, "Routes/Destination", &place),
        "ingress-gateway" => fill_along(entry, "Listeners/Services", &place),
        "api-gateway" => fill_along(entry, "Listeners/TLS/Certificates", &place),
        "terminating-gateway" | "tcp-route" | "http-route" => {
            for path in ["Parents", "Services", "Rules/Services"] {
                fill_along(entry, path, &place);
            }
        }
        _ => {}
    }
}

/// Fills each object at the end of `path`, passing through any lists on the way.
fn fill_along(value: &mut Value, path: &str, place: &Place) {
    if let Value::Array(list) = value {
        for item in list {
            fill_along(item, path, place);
        }
    } else if value.is_object() && path.is_empty() {
        place.fill(value);
    } else {
        let (key, rest) = path.split_once('/').unwrap_or((path, ""));
        if let Some(inner) = value.get_mut(key) {
            fill_along(inner, rest, place);
        }
    }
}
