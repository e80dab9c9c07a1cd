//! Ports and protocols. Upstream's schema has them as text, which is empty while unset or unknown.

use crate::fields::text_attribute;

/// A TCP or UDP port.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Port(String);

/// An IANA protocol number.
#[derive(Clone, Debug, Default)]
pub struct Protocol(String);

text_attribute!(Port);
text_attribute!(Protocol);

impl Port {
    pub fn is_set(&self) -> bool {
        !self.0.is_empty()
    }

    /// As written, where -1 stands for any port.
    pub fn written(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// `None` for any port.
    pub fn number(&self) -> Option<u16> {
        self.0.parse().ok()
    }
}

impl Protocol {
    pub const ICMP: u8 = 1;
    pub const TCP: u8 = 6;
    pub const UDP: u8 = 17;
    pub const ICMPV6: u8 = 58;

    pub fn is_set(&self) -> bool {
        !self.0.is_empty()
    }

    /// `None` for any protocol.
    pub fn number(&self) -> Option<u8> {
        self.0.parse().ok()
    }

    pub fn has_ports(&self) -> bool {
        matches!(self.number(), Some(Self::TCP | Self::UDP))
    }

    pub fn is_icmp(&self) -> bool {
        matches!(self.number(), Some(Self::ICMP | Self::ICMPV6))
    }
}
