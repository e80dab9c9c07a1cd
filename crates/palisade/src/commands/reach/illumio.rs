//! `palisade reach illumio`.

use anyhow::{Result, ensure};
use clap::Args;
use palisade_access::reach::Answer;
use palisade_illumio::Client;
use palisade_illumio::access::{Estate, Flow, Network, PolicyVersion, Question, parse_protocol};

use super::Output;
use palisade_output::reading;

#[derive(Args)]
#[command(
    after_help = "The PCE is named by the ILLUMIO_* variables. The exit code is 0 if the flow is allowed, \
                  1 if it is blocked, 2 on an error, and 3 if it depends on more than addresses and ports. \
                  With labels or a * at an end, it is 0 if any of the flows is allowed, and 1 if all are blocked."
)]
pub struct Arguments {
    /// Who opens the connection: a workload's name, hostname or href, an IP address, a domain name of an
    /// IP list, labels such as app=shop,env=prod, or a name in which * matches any text
    source: String,
    /// Who accepts the connection, in any of the forms of SOURCE
    destination: String,
    /// The destination port, which TCP and UDP need
    #[arg(long)]
    port: Option<u16>,
    /// tcp, udp, icmp, icmpv6, or an IANA protocol number
    #[arg(long, default_value = "tcp", value_parser = parse_protocol)]
    protocol: u8,
    /// The ICMP type [default: any]
    #[arg(long, value_name = "TYPE")]
    icmp_type: Option<u8>,
    /// The ICMP code [default: any]
    #[arg(long, value_name = "CODE", requires = "icmp_type")]
    icmp_code: Option<u8>,
    /// Ask about a flow off the corporate network
    #[arg(long)]
    non_corporate: bool,
    /// Ask the draft policy, with everyone's pending changes, in place of the active one
    #[arg(long)]
    draft: bool,
    #[command(flatten)]
    pub(super) output: Output,
}

impl Arguments {
    pub fn answer(&self) -> Result<Answer> {
        let Self { protocol, port, icmp_type, icmp_code, .. } = *self;
        let network = if self.non_corporate { Network::NonCorporate } else { Network::Corporate };
        let flow = Flow { protocol, port, icmp_type, icmp_code, network };
        ensure!(port.is_some() || !flow.has_ports(), "TCP and UDP need --port");
        ensure!(
            icmp_type.is_none() || flow.is_icmp(),
            "--icmp-type needs --protocol icmp or icmpv6"
        );
        let version = if self.draft { PolicyVersion::Draft } else { PolicyVersion::Active };
        let pce = Client::from_environment()?;
        reading("the policy and the workloads");
        let (source, destination) = (self.source.clone(), self.destination.clone());
        Question { source, destination, flow, version, denials: self.output.denials() }
            .ask(&Estate::load(&pce, version)?)
    }
}
