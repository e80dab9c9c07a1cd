//! Whether a service covers the protocol and port of a flow.

use super::{Estate, Flow};
use crate::estate::Binding;
use crate::policy::{IngressService, VirtualService};

/// `None` if it does not; otherwise what it requires besides, if anything.
type Coverage = Option<Option<&'static str>>;

const PROCESS: &str = "the process that the service names is the one that listens";

impl Estate {
    pub(super) fn covers(&self, service: &IngressService, flow: &Flow) -> Coverage {
        if service.href.is_empty() {
            return spans(
                &service.proto,
                &service.port,
                &service.to_port,
                flow.protocol,
                flow.port,
            )
            .then_some(None);
        }
        self.named_service_covers(&service.href, flow.protocol, flow.port)
    }

    /// A binding may move the virtual service's ports.
    pub(super) fn offers(
        &self,
        service: &VirtualService,
        binding: &Binding,
        flow: &Flow,
    ) -> Coverage {
        let own = |port: u16| match &service.service {
            Some(named) => self.named_service_covers(&named.href, flow.protocol, port),
            None => service
                .service_ports
                .iter()
                .any(|it| spans(&it.proto, &it.port, &it.to_port, flow.protocol, port))
                .then_some(None),
        };
        let port = i64::from(flow.port);
        let overrides = binding
            .port_overrides
            .iter()
            .filter(|it| [0, flow.protocol.into()].contains(&it.proto));
        if let Some(moved) = overrides
            .clone()
            .find(|it| (it.new_port..=it.new_to_port.max(it.new_port)).contains(&port))
        {
            return if moved.port == 0 { Some(None) } else { own(moved.port.try_into().ok()?) };
        }
        own(flow.port).filter(|_| !overrides.clone().any(|it| [0, port].contains(&it.port)))
    }

    fn named_service_covers(&self, href: &str, protocol: u8, port: u16) -> Coverage {
        let service = self.find(&self.objects().services, href)?;
        let plain = service
            .service_ports
            .iter()
            .filter(|it| spans(&it.proto, &it.detail.port, &it.detail.to_port, protocol, port));
        let windows = service
            .windows_services
            .iter()
            .filter(|it| spans(&it.proto, &it.detail.port, &it.detail.to_port, protocol, port));
        let plain = plain.map(|it| {
            (!it.detail.icmp_type.is_empty())
                .then_some("the ICMP type is one that the service names")
        });
        let windows = windows.map(|it| {
            (!it.program.process_name.is_empty() || !it.program.service_name.is_empty())
                .then_some(PROCESS)
        });
        plain.chain(windows).min()
    }
}

/// An empty or negative number stands for any.
fn spans(proto: &str, first: &str, last: &str, protocol: u8, port: u16) -> bool {
    proto.parse::<u8>().ok().is_none_or(|proto| proto == protocol)
        && first
            .parse::<u16>()
            .ok()
            .is_none_or(|first| (first..=last.parse().unwrap_or(first)).contains(&port))
}
