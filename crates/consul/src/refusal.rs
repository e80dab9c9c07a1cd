//! What Consul's errors mean. This is the one place that reads their words.
//!
//! Consul answers 500 for most faults, transient or not, and each agent that forwards a message
//! wraps it again. So a phrase is looked for anywhere in the body.

use palisade_http::{Call, Dialect, NotFound, Response, Retry, Signature};
use palisade_rules::{Access, Right};

use crate::needs;

/// A reason for which Consul refuses a request, having changed nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// Either the object or the caller's own token is unknown.
    AclNotFound,
    AclsDisabled,
    PermissionDenied,
    AlreadyBootstrapped,
    /// An ACL object of that name or accessor exists.
    NameTaken,
    /// A link names a policy or role that this datacenter does not have.
    UnknownLink,
    /// Consul expected an id, and was given a name.
    NotAUuid,
    UnknownServiceOrCheck,
    UnknownQuery,
    UnknownEntryKind,
    DuplicateIntention,
    UnknownIntention,
    /// The destination has been written as a config entry, so the older API by id no longer works
    /// for it.
    LegacyIntentionsClosed,
    LegacyMetaPresent,
    NeedsEnterprise,
    PeeringDisabled,
    /// The peering token was used before, or a newer one replaced it. Consul has still stored the
    /// peering.
    PeeringTokenSpent,
    GossipUnencrypted,
    BadFilter,
}

/// The phrases that show each refusal, in lower case.
const PHRASES: &[(Refusal, &[&str])] = &[
    (Refusal::AclNotFound, &["acl not found"]),
    (Refusal::AclsDisabled, &["acl support disabled"]),
    (Refusal::PermissionDenied, &["permission denied", "denied by acls"]),
    (Refusal::AlreadyBootstrapped, &["bootstrap no longer allowed"]),
    (Refusal::NameTaken, &["already exists", "accessorid is already in use"]),
    (Refusal::UnknownLink, &["no such acl"]),
    (Refusal::NotAUuid, &["uuid must be", "invalid uuid", "not a valid uuid"]),
    (Refusal::UnknownServiceOrCheck, &["unknown service", "unknown check"]),
    (Refusal::UnknownQuery, &["non-existent prepared query", "query not found"]),
    (Refusal::UnknownEntryKind, &["invalid config entry kind"]),
    (Refusal::DuplicateIntention, &["duplicate intention", "more than once"]),
    (Refusal::UnknownIntention, &["non-existent intention", "intention not found"]),
    (Refusal::LegacyIntentionsClosed, &["cannot use legacy intention api"]),
    (Refusal::LegacyMetaPresent, &["legacymeta must be omitted"]),
    (Refusal::NeedsEnterprise, &["enterprise"]),
    (Refusal::PeeringDisabled, &["peering must be enabled"]),
    (Refusal::PeeringTokenSpent, &["a new peering token must be generated"]),
    (Refusal::GossipUnencrypted, &["encryption not enabled"]),
    (Refusal::BadFilter, &["expression", "no match found"]),
];

/// The request did not reach a leader, so it changed nothing and a retry may succeed.
const TRANSIENT: &[&str] = &[
    "no cluster leader",
    "the acl system is currently in legacy mode",
    "rpc error getting client",
    "no known consul servers",
    "not ready to serve consistent reads",
    "raft leader not found",
    "remote dc has no server currently reachable",
    "intentions are read only while being upgraded",
    "node is not the leader",
    "leadership transfer in progress",
    "rate limit exceeded",
];

/// A dial did not reach the other cluster. Consul has stored a pending peering, which cuts nothing.
const PEER_UNREACHABLE: &[&str] = &["failed to exchange peering secret", "failed to dial peer"];

/// The link between two agents, or Raft, broke while the request was under way.
const BROKEN_OFF: &[&str] = &[
    "leadership lost",
    "raft is already shutdown",
    "timed out enqueuing operation",
    "session shutdown",
    "stream closed",
    "connection reset",
    "connection is shut down",
    "connection write timeout",
    "keepalive timeout",
    "closed network connection",
    "broken pipe",
    "call: eof",
    "call: unexpected eof",
    "i/o deadline reached",
    "i/o timeout",
    // What a proxy says, and Consul never does.
    "internal server error",
    "<html",
];

/// Phrases that show an absent object in a 404 without an `X-Consul-` header. Consul before 1.9 and
/// the v2 API answer so.
const ABSENT: &[&str] = &[
    "config entry not found",
    "intention not found",
    "query not found",
    "resource not found",
    "unknown service id",
    "\" is unknown",
];

/// Something that Consul requires of config entries together, and checks on each write and delete.
#[derive(Clone, Copy)]
pub(crate) enum Requirement {
    Protocol,
    Subset,
    JwtProvider,
    PermissiveMtls,
    ExportedService,
    GatewayName,
    SamenessGroup,
    ExternalSni,
    NoCircle,
}

/// What Consul says when one is not met, in its exact case.
const UNMET: &[(&str, Requirement)] = &[
    ("incompatible with L7 intentions", Requirement::Protocol),
    ("does not permit advanced routing", Requirement::Protocol),
    ("does not match defined listener protocol", Requirement::Protocol),
    ("inconsistent protocols", Requirement::Protocol),
    ("does not have a subset named", Requirement::Subset),
    ("JWT Provider does not exist", Requirement::JwtProvider),
    ("referenced by an intention", Requirement::JwtProvider),
    ("AllowEnablingPermissiveMutualTLS=false", Requirement::PermissiveMtls),
    ("peer exported service", Requirement::ExportedService),
    ("config entry with that name already exists", Requirement::GatewayName),
    ("sameness group missing", Requirement::SamenessGroup),
    ("single sameness group", Requirement::SamenessGroup),
    ("has an external SNI set", Requirement::ExternalSni),
    ("detected circular", Requirement::NoCircle),
];

/// The requirement on other config entries for which Consul refused a write, if that was the reason.
pub(crate) fn unmet_requirement(error: &palisade_http::Error) -> Option<Requirement> {
    UNMET.iter().find(|(phrase, _)| error.text().contains(phrase)).map(|(_, unmet)| *unmet)
}

/// Whether Consul refused a write because it knows no policy or role with this id.
pub(crate) fn is_unknown_link_to(error: &anyhow::Error, id: &str) -> bool {
    error
        .downcast_ref::<palisade_http::Error>()
        .is_some_and(|it| it.says(Refusal::UnknownLink) && it.text().contains(id))
}

/// Whether one operation of a transaction failed only because its object does not exist.
pub fn is_absent_in_transaction(failure: &str) -> bool {
    failure.contains("doesn't exist")
}

pub trait Says {
    /// Whether this is Consul's refusal for that reason.
    fn says(&self, reason: Refusal) -> bool;
}

impl Says for palisade_http::Error {
    fn says(&self, reason: Refusal) -> bool {
        states_reason(self.text(), reason)
    }
}

impl Says for anyhow::Error {
    fn says(&self, reason: Refusal) -> bool {
        self.downcast_ref::<palisade_http::Error>().is_some_and(|error| error.says(reason))
    }
}

const FILTERED_HEADER: &str = "x-consul-results-filtered-by-acls";

/// Whether Consul says that it left out results which the token may not read.
pub(crate) fn is_filtered(answer: &Response) -> bool {
    answer.header(FILTERED_HEADER) == Some("true")
}

pub(crate) const DIALECT: Dialect = Dialect {
    judge,
    not_found,
    advise,
    filtered: Some(FILTERED_HEADER),
    signature: Some(Signature {
        header: "x-consul-default-acl-policy",
        probe_path: "/v1/status/leader",
        is_probe_answer: |answer| answer.status == 200 && answer.json::<String>().is_ok(),
    }),
};

fn judge(status: u16, text: &str) -> Retry {
    let may_work_later = mentions(text, TRANSIENT) || mentions(text, PEER_UNREACHABLE);
    if matches!(status, 500 | 503) && may_work_later {
        return Retry::Refused;
    }
    if status != 500 {
        return Retry::of_status(status);
    }
    if text.is_empty() || mentions(text, BROKEN_OFF) {
        Retry::Unsure
    } else if PHRASES.iter().any(|(_, phrases)| mentions(text, phrases)) {
        Retry::Final
    } else {
        Retry::Unexplained
    }
}

/// Names the datacenter that could not be reached, or the rules that would allow a denied call.
pub(crate) fn advise(call: Call, text: &str) -> Option<String> {
    if mentions(text, TRANSIENT) || mentions(text, &["no path to datacenter"]) {
        let (_, datacenter) = call.query.iter().find(|(name, _)| name == "dc")?;
        return Some(format!(
            "The request was for the datacenter {datacenter}. Config entries, intentions and \
             global ACL objects are read and written in the primary datacenter."
        ));
    }
    if !states_reason(text, Refusal::PermissionDenied) {
        return None;
    }
    let lacked = lacked_right(text).map_or_else(|| needs::of_call(call), |it| vec![(&it).into()]);
    (!lacked.is_empty()).then(|| needs::advice(lacked))
}

/// Newer servers say `lacks permission 'key:write' on "app/config"`.
fn lacked_right(text: &str) -> Option<Right> {
    let (permission, rest) = text.split_once("lacks permission '")?.1.split_once('\'')?;
    let (resource, access) = permission.split_once(':')?;
    let name = rest.strip_prefix(" on \"").and_then(|it| it.rsplit_once('"')).map(|(name, _)| name);
    // Only a plain name makes a rule. A refused `list` is about a prefix, Enterprise appends a
    // namespace, and text such as `all services` stands for many names.
    let is_plain = name.is_none_or(|it| !it.contains('"') && !it.starts_with("all "));
    Right::parse(access, resource, name).ok().filter(|it| is_plain && it.access != Access::List)
}

fn states_reason(text: &str, reason: Refusal) -> bool {
    PHRASES.iter().any(|(it, phrases)| *it == reason && mentions(text, phrases))
}

fn not_found(answer: &Response) -> NotFound {
    let text = answer.text();
    if answer.header("x-consul-index").is_some() || mentions(&text, ABSENT) {
        NotFound::Absent
    } else if mentions(&text, &["invalid url path"]) {
        NotFound::NoEndpoint
    } else if !text.is_empty() {
        NotFound::Foreign
    } else if answer.header("vary").is_some() {
        // Every Consul endpoint sets `Vary`, because it may compress its answer. So the endpoint
        // exists.
        NotFound::PerhapsAbsent
    } else {
        NotFound::PerhapsNoEndpoint
    }
}

fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_means_the_same_however_it_is_wrapped() {
        let meanings = [
            (500, "No cluster leader", Retry::Refused),
            (503, "rate limit exceeded for operation", Retry::Refused),
            (500, "session shutdown", Retry::Unsure),
            (503, "the backend closed the connection", Retry::Unsure),
            (408, "", Retry::Unsure),
            (503, "failed to exchange peering secret through address", Retry::Refused),
            (500, "A Role with Name \"a\" already exists", Retry::Final),
            (403, "ACL not found", Retry::Final),
            (500, "words of a later version", Retry::Unexplained),
        ];
        for (status, text, verdict) in meanings {
            for hops in 0..3 {
                let wrapped = "rpc error making call: ".repeat(hops) + text;
                assert_eq!(judge(status, &wrapped), verdict, "{wrapped}");
            }
        }
    }

    #[test]
    fn an_outage_names_the_datacenter_that_was_asked() {
        let query = [("dc".to_owned(), "dc1".to_owned())];
        let call = Call { is_write: false, path: "/v1/config", query: &query, body: &[] };
        let outage = "rpc error getting client: connection refused";
        assert!(advise(call, outage).unwrap().contains("the datacenter dc1."));
        assert_eq!(advise(Call { query: &[], ..call }, outage), None);
    }
}
