//! Time and memory of `palisade traffic consul` on long access logs.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use palisade_access::traffic::Evidence;
use palisade_testkit::Project;

use super::acl::measure;

const SERVICES: usize = 500;
const CALLEES_EACH: usize = 4;
const TRUST_DOMAIN: &str = "11111111-2222-3333-4444-555555555555.consul";
/// The keys of Consul's default format that say nothing of who called whom.
const OTHER_KEYS: &str = r#""authority":"api","bytes_received":0,"bytes_sent":28,"connection_termination_details":null,"downstream_local_address":"127.0.0.1:58971","downstream_remote_address":"127.0.0.1:38242","duration":2,"protocol":"HTTP/1.1","request_id":"3c1eac1d-7785-4d8b-8aae-93c648cedb95","requested_server_name":null,"response_flags":"-","route_name":null,"upstream_host":"127.0.0.1:42731","upstream_local_address":"127.0.0.1:56366","upstream_service_time":"2","upstream_transport_failure_reason":null,"user_agent":null,"x_forwarded_for":null"#;

#[derive(Args)]
pub struct Traffic {
    /// How many lines each log has
    #[arg(long, default_value_t = 1_000_000)]
    lines: usize,
}

#[derive(Clone, Copy)]
enum Format {
    Default,
    Recommended,
}

impl Traffic {
    pub fn run(self, binary: &Path) -> Result<()> {
        let project = Project::bare();
        println!("{} lines, each with a path of its own.\n", self.lines);
        println!("| Format | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|");
        for (name, format) in
            [("Consul's default", Format::Default), ("The guide's", Format::Recommended)]
        {
            let mut log = BufWriter::new(File::create(project.dir().join("access.log"))?);
            for number in 0..self.lines {
                writeln!(log, "{}", line(number, format))?;
            }
            log.flush()?;
            let command = "traffic consul --offline --service shop --access-log access.log --out traffic.json";
            measure(name, &project, binary, &command.split(' ').collect::<Vec<_>>())?;
            let evidence = Evidence::parse(&project.read("traffic.json"))?;
            let calls: u64 =
                evidence.sources.iter().flat_map(|it| &it.calls).map(|it| it.count).sum();
            ensure!(calls == self.lines as u64, "{calls} calls were counted");
        }
        Ok(())
    }
}

fn line(number: usize, format: Format) -> String {
    let (caller, round) = (number % SERVICES, number / SERVICES);
    let callee = (caller + 1 + round % CALLEES_EACH) % SERVICES;
    let path = match round % 3 {
        0 => format!("/v1/orders/{number}?page=2"),
        1 => format!("/v1/carts/{number:08x}-7785-4d8b-8aae-93c648cedb95/items"),
        _ => {
            let letter = |digit: u8| char::from(digit - b'0' + b'k');
            format!("/v1/articles/{}", number.to_string().bytes().map(letter).collect::<String>())
        }
    };
    let identity =
        |service| format!("spiffe://{TRUST_DOMAIN}/ns/default/dc/dc1/svc/service-{service}");
    let ends = match format {
        Format::Default => format!(
            r#"{OTHER_KEYS},"upstream_cluster":"service-{callee}.default.dc1.internal.{TRUST_DOMAIN}""#
        ),
        Format::Recommended => format!(
            r#""caller":"{}","callee":"{}","forwarded_cert":null,"connection_termination_details":null,"upstream_cluster":"local_app""#,
            identity(caller),
            identity(callee)
        ),
    };
    format!(
        r#"{{{ends},"method":"GET","path":"{path}","response_code":200,"response_code_details":"via_upstream","start_time":"2026-01-31T12:00:00.000Z"}}"#
    )
}
