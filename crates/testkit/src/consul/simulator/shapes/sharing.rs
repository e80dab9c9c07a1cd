//! Entries that share services with peers and partitions.

use super::Shape::{Bool, List, Object, Text};
use super::{KIND, META, NAME, NAMESPACE, PARTITION, PEER, Shape, field};

pub(super) const EXPORTED_SERVICES: Shape =
    Object(&[KIND, NAME, META, NAMESPACE, PARTITION, field("Services", List(&EXPORTED))]);
const EXPORTED: Shape =
    Object(&[NAME, field("Namespace", Text), field("Consumers", List(&CONSUMER))]);
const CONSUMER: Shape =
    Object(&[field("Partition", Text), PEER.alias("peer_name"), super::SAMENESS_GROUP]);

pub(super) const SAMENESS_GROUP: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    field("DefaultForFailover", Bool),
    field("IncludeLocal", Bool),
    field("Members", List(&Object(&[field("Partition", Text), PEER]))),
]);
