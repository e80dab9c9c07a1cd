//! Settings of the organization.

mod events;
mod firewall;
mod syslog;
mod traffic;
mod workloads;

pub use events::EventSettings;
pub use firewall::FirewallSettings;
pub use syslog::SyslogDestination;
pub use traffic::TrafficFilter;
pub use workloads::WorkloadSettings;
