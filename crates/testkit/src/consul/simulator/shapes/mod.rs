//! The fields that each release of Consul knows in each kind of config entry.

mod defaults;
mod gateways;
mod intentions;
mod sharing;
mod traffic;

use Shape::{Any, Map, Object, Text};
pub(super) use intentions::{INTENTION, SOURCE};

use super::Release::{self, Enterprise, Newest, V1_10, V1_16};

pub(super) enum Shape {
    Text,
    Bool,
    Int,
    Float,
    /// A duration that is answered as text.
    Duration,
    /// A duration that is answered as a number.
    Nanoseconds,
    /// Taken as text or as a list of numbers, and answered in base64.
    Bytes,
    /// Free JSON.
    Any,
    List(&'static Shape),
    Map(&'static Shape),
    Object(&'static [Field]),
    /// A value whose zero differs from its absence.
    Optional(&'static Shape),
}

pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    /// Whether answers show the field even when it is zero.
    pub(super) always: bool,
    /// The first release that knows it.
    pub(super) since: Release,
    /// A key that is taken besides its name and the snake case of that.
    pub(super) alias: Option<&'static str>,
}

const fn field(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, always: false, since: V1_10, alias: None }
}

const fn always(name: &'static str, shape: Shape) -> Field {
    Field { always: true, ..field(name, shape) }
}

impl Field {
    const fn since(self, since: Release) -> Self {
        Self { since, ..self }
    }

    const fn alias(self, alias: &'static str) -> Self {
        Self { alias: Some(alias), ..self }
    }
}

pub(super) fn of_kind(kind: &str, release: Release) -> Option<&'static Shape> {
    let (shape, since) = match kind {
        "service-defaults" => (&defaults::SERVICE_DEFAULTS, V1_10),
        "proxy-defaults" => (&defaults::PROXY_DEFAULTS, V1_10),
        "mesh" => (&defaults::MESH, V1_10),
        "service-router" => (&traffic::ROUTER, V1_10),
        "service-splitter" => (&traffic::SPLITTER, V1_10),
        "service-resolver" => (&traffic::RESOLVER, V1_10),
        "ingress-gateway" => (&gateways::INGRESS, V1_10),
        "terminating-gateway" => (&gateways::TERMINATING, V1_10),
        "service-intentions" => (&intentions::INTENTIONS, V1_10),
        "api-gateway" => (&gateways::API_GATEWAY, V1_16),
        "http-route" => (&gateways::HTTP_ROUTE, V1_16),
        "tcp-route" => (&gateways::TCP_ROUTE, V1_16),
        "inline-certificate" => (&gateways::CERTIFICATE, V1_16),
        "jwt-provider" => (&intentions::JWT_PROVIDER, V1_16),
        "exported-services" => (&sharing::EXPORTED_SERVICES, V1_16),
        "sameness-group" => (&sharing::SAMENESS_GROUP, V1_16),
        "file-system-certificate" => (&gateways::CERTIFICATE, Newest),
        "control-plane-request-limit" => (&defaults::REQUEST_LIMIT, Enterprise),
        "rate-limit" => (&defaults::RATE_LIMIT, Enterprise),
        _ => return None,
    };
    (release >= since).then_some(shape)
}

const KIND: Field = always("Kind", Text);
const NAME: Field = always("Name", Text);
const META: Field = field("Meta", Map(&Text));
const NAMESPACE: Field = field("Namespace", Text).since(Enterprise);
const PARTITION: Field = field("Partition", Text).since(Enterprise);
const PEER: Field = field("Peer", Text).since(V1_16);
const SAMENESS_GROUP: Field = field("SamenessGroup", Text).since(V1_16);

const HEADER: Shape = Object(&[
    NAME,
    field("Present", Shape::Bool),
    field("Exact", Text),
    field("Prefix", Text),
    field("Suffix", Text),
    field("Regex", Text),
    field("Invert", Shape::Bool),
    field("Contains", Text).since(Newest),
    field("IgnoreCase", Shape::Bool).since(Newest),
]);

/// A block of a release after 1.16, whose members no recording shows. It is kept as it is given.
const fn unchecked(name: &'static str) -> Field {
    field(name, Map(&Any)).since(Newest)
}
