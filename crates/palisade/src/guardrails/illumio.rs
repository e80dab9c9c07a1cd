//! The keys of a guardrail on Illumio's policy.

use std::ops::RangeInclusive;

use anyhow::Result;
use palisade_access::Requests;
use palisade_access::guardrails::{Demand, Role};
use palisade_acl::yaml::Fields;
use palisade_illumio::access::{Member, Network, connections, parse_protocol};

use super::file::{Vocabulary, unknown_form, words_of};
use super::groups::Form;

pub struct Illumio(Requests);

impl Vocabulary for Illumio {
    type Member = Member;
    const HAS_CALLS: bool = true;

    fn read(fields: &mut Fields, demand: Option<Demand>) -> Self {
        let ports: Option<Vec<_>> =
            words_of(fields, "port").iter().map(|it| port_range(it)).collect();
        let ports = ports.unwrap_or_else(|| {
            fields.error(
                "port",
                "`port` is not a port or a range",
                "Write such as 443, or [22, 8000-8999].",
            );
            Vec::new()
        });
        let mut names = words_of(fields, "protocol");
        if names.is_empty() && !ports.is_empty() {
            // A port without a protocol means TCP and UDP in a prohibition, and only TCP anywhere
            // else.
            let forbids = matches!(demand, Some(Demand::Never | Demand::Only));
            names = if forbids { vec!["tcp".into(), "udp".into()] } else { vec!["tcp".into()] };
        }
        let protocols: Result<Vec<_>, _> = names.iter().map(|it| parse_protocol(it)).collect();
        let requests = protocols.and_then(|it| connections(&it, &ports)).unwrap_or_else(|fix| {
            fields.error("protocol", "`protocol` is not valid", format!("Please {fix}."));
            Requests::all()
        });
        Self(if demand == Some(Demand::Always) {
            requests.and(&Network::Corporate.requests())
        } else {
            requests
        })
    }

    fn requests(&self) -> Requests {
        self.0.clone()
    }

    fn member(&self, form: &Form, _: Role) -> Result<Member> {
        match form {
            Form::Plain(text) => Member::parse(text),
            Form::Keyed { key, value } if key == "workload" => Ok(Member::Name(value.clone())),
            Form::Pairs { key, pairs } if key == "labels" => Member::labels(pairs.clone()),
            _ => Err(unknown_form(
                form,
                &["labels", "workload"],
                "a name, an address, `KEY=VALUE` or `{labels: {KEY: VALUE}}`",
            )),
        }
    }
}

fn port_range(text: &str) -> Option<RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|it| !it.is_empty())
}
