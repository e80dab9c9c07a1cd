//! The arguments by which lists are narrowed. Each becomes a query parameter.

use palisade_model::{Field, Type, format};

const BOOLEAN: &[&str] = &["true", "false"];

/// The field of the filter `name`.
pub fn field(name: &'static str) -> Field {
    let description = match name {
        "name"
        | "description"
        | "hostname"
        | "value"
        | "display_name"
        | "fqdn"
        | "namespace"
        | "os"
        | "os_id"
        | "ip_address"
        | "service_address_fqdn"
        | "service_address_ip" => "Keeps those in which this contains the text.",
        "labels" => {
            "Label hrefs as `jsonencode([[a, b], [c]])`, which keeps those with both a and b, or with c."
        }
        "assign_labels" | "container_clusters" => {
            "Keeps those with these hrefs, given as a JSON list."
        }
        "service" | "virtual_service" | "workload" | "ven" => {
            "Keeps those that refer to this href."
        }
        "include_deleted" => "Whether deleted ones are listed too.",
        "usage" => "Whether the PCE is asked where each is used.",
        "disconnected_before" => "Keeps those that have been disconnected since before this time.",
        _ if name.ends_with("_gte") => "Keeps those in which this is at least the value.",
        _ if name.ends_with("_lte") => "Keeps those in which this is at most the value.",
        _ => "Keeps those in which this has the value.",
    };
    let mut field = Field::new(name, Type::String, description);
    match name {
        "labels" => field.format(format::json),
        "include_deleted" | "usage" | "managed" | "online" | "linked" | "log_traffic"
        | "upgrade_pending" => field.one_of(BOOLEAN),
        _ => &mut field,
    };
    field
}

/// The query parameter of the filter `name`.
pub fn parameter(name: &str) -> String {
    let group = ["agent", "service_ports", "service_address", "vulnerability_summary"]
        .into_iter()
        .find_map(|group| Some((group, name.strip_prefix(group)?.strip_prefix('_')?)));
    let name = match group {
        Some((group, member)) if name != "agent_software_release" => format!("{group}.{member}"),
        _ => name.to_owned(),
    };
    match name.rsplit_once('_') {
        Some((name, bound @ ("gte" | "lte"))) => format!("{name}[{bound}]"),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_becomes_the_parameter_that_the_pce_takes() {
        for (name, expected) in [
            ("service_ports_port", "service_ports.port"),
            ("agent_software_release", "agent_software_release"),
            ("version_gte", "version[gte]"),
            ("vulnerability_summary_score_lte", "vulnerability_summary.score[lte]"),
        ] {
            assert_eq!(parameter(name), expected);
        }
    }
}
