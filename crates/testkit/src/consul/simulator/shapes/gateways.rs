//! Gateways, their routes and their certificates.

use super::Shape::{Any, Bool, Int, List, Map, Object, Optional, Text};
use super::{
    Field, KIND, META, NAME, NAMESPACE, Newest, PARTITION, Shape, always, field, unchecked,
};

pub(super) const INGRESS: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    always("TLS", Object(&[always("Enabled", Bool)])),
    always("Listeners", List(&LISTENER)),
]);
const LISTENER: Shape = Object(&[
    always("Port", Int),
    always("Protocol", Text),
    always("Services", List(&INGRESS_SERVICE)),
]);
const INGRESS_SERVICE: Shape =
    Object(&[NAME, META, NAMESPACE, PARTITION, always("Hosts", List(&Text))]);

pub(super) const TERMINATING: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    always("Services", List(&LINKED_SERVICE)),
    unchecked("CredentialInjection"),
]);
const LINKED_SERVICE: Shape = Object(&[
    field("Name", Text),
    field("CAFile", Text),
    field("CertFile", Text),
    field("KeyFile", Text),
    field("SNI", Text),
    NAMESPACE,
    PARTITION,
    unchecked("Credential"),
]);

/// A write may send it back, and the server keeps its own.
const STATUS: Field = field("Status", Any);
const REFERENCE: Shape = Object(&[KIND, NAME, always("SectionName", Text), NAMESPACE, PARTITION]);

pub(super) const API_GATEWAY: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    STATUS,
    always("Listeners", List(&API_LISTENER)),
    unchecked("TLS"),
    unchecked("FrontendTLS"),
    unchecked("Defaults"),
    unchecked("ExtAuthz"),
]);
const API_LISTENER: Shape = Object(&[
    NAME,
    always("Hostname", Text),
    always("Port", Int),
    always("Protocol", Text),
    always("TLS", LISTENER_TLS),
    field("MaxRequestHeadersKB", Int).since(Newest),
]);
const LISTENER_TLS: Shape = Object(&[
    always("Certificates", List(&REFERENCE)),
    always("MaxVersion", Text),
    always("MinVersion", Text),
    always("CipherSuites", List(&Text)),
    unchecked("SDS"),
]);

pub(super) const CERTIFICATE: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    always("Certificate", Text),
    always("PrivateKey", Text),
]);

const PARENTS: Field = always("Parents", List(&REFERENCE));
pub(super) const TCP_ROUTE: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    STATUS,
    PARENTS,
    always("Services", List(&Object(&[NAME, NAMESPACE, PARTITION]))),
]);
pub(super) const HTTP_ROUTE: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    STATUS,
    PARENTS,
    always("Rules", List(&RULE)),
    always("Hostnames", List(&Text)),
]);
const RULE: Shape = Object(&[
    FILTERS,
    always("Matches", List(&RULE_MATCH)),
    always(
        "Services",
        List(&Object(&[NAME, always("Weight", Int), FILTERS, NAMESPACE, PARTITION])),
    ),
]);
const RULE_MATCH: Shape = Object(&[
    always("Headers", NAMED_MATCHES),
    always("Method", Text),
    always("Path", Object(&[always("Match", Text), always("Value", Text)])),
    always("Query", NAMED_MATCHES),
]);
const NAMED_MATCHES: Shape = List(&Object(&[always("Match", Text), NAME, always("Value", Text)]));
const FILTERS: Field = always(
    "Filters",
    Object(&[always("Headers", List(&HEADER_FILTER)), always("URLRewrite", REWRITE)]),
);
const HEADER_FILTER: Shape =
    Object(&[always("Add", Map(&Text)), always("Remove", List(&Text)), always("Set", Map(&Text))]);
const REWRITE: Shape = Optional(&Object(&[always("Path", Text)]));
