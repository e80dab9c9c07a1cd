//! Which proxy the environment names for a server. The variables mean what they mean to Terraform.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

/// The proxy for `server`, if any. `variable` looks a name up in the environment.
pub(crate) fn for_server(
    server: &Url,
    variable: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let setting = |name: &str| {
        let spellings = [name.to_owned(), name.to_lowercase()];
        spellings.iter().filter_map(|name| variable(name)).find(|value| !value.is_empty())
    };
    let proxy = setting(if server.scheme() == "https" { "HTTPS_PROXY" } else { "HTTP_PROXY" })?;
    let (host, port) = (server.host()?, server.port_or_known_default()?);
    let exceptions = setting("NO_PROXY").unwrap_or_default().to_lowercase();
    let is_excepted = exceptions.split(',').any(|exception| covers(exception.trim(), &host, port));
    if is_excepted || is_loopback(&host) {
        return None;
    }
    Some(if proxy.contains("://") { proxy } else { format!("http://{proxy}") })
}

/// The host and port in a proxy's URL, for messages.
pub(crate) fn address(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let port = url.port_or_known_default().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}{port}", url.host_str()?))
}

fn is_loopback(host: &Host<&str>) -> bool {
    *host == Host::Domain("localhost") || address_of(host).is_some_and(|it| it.is_loopback())
}

fn address_of(host: &Host<&str>) -> Option<IpAddr> {
    match *host {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
        Host::Domain(_) => None,
    }
}

/// Whether one member of `NO_PROXY` covers this server.
fn covers(exception: &str, host: &Host<&str>, port: u16) -> bool {
    if exception == "*" {
        return true;
    }
    if let Ok(network) = exception.parse::<IpNet>() {
        return address_of(host).is_some_and(|address| network.contains(&address));
    }
    let (name, only_port) = match exception.rsplit_once(':') {
        Some(parts) if exception.parse::<IpAddr>().is_err() => parts,
        _ => (exception, ""),
    };
    if name.is_empty() || !(only_port.is_empty() || only_port == port.to_string()) {
        return false;
    }
    if let Ok(address) = name.trim_matches(['[', ']']).parse::<IpAddr>() {
        return address_of(host) == Some(address.to_canonical());
    }
    let Host::Domain(domain) = host else { return false };
    // `example.com` covers itself and its subdomains; `.example.com` and `*.example.com` only those.
    match name.strip_prefix("*.").or(name.strip_prefix('.')) {
        Some(parent) => domain.ends_with(&format!(".{parent}")),
        None => *domain == name || domain.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(server: &str, variables: &[(&str, &str)]) -> Option<String> {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
        for_server(&server.parse().unwrap(), variable)
    }

    #[test]
    fn each_scheme_has_its_own_variable() {
        let (plain, secure) = ("http://consul.test", "https://consul.test");
        assert_eq!(proxy(plain, &[("HTTP_PROXY", "a:1")]).unwrap(), "http://a:1");
        assert_eq!(proxy(secure, &[("https_proxy", "socks5://a:1")]).unwrap(), "socks5://a:1");
        assert_eq!(proxy(plain, &[("http_proxy", "b"), ("HTTP_PROXY", "a")]).unwrap(), "http://a");
        assert_eq!(proxy(plain, &[("http_proxy", "b"), ("HTTP_PROXY", "")]).unwrap(), "http://b");
        assert_eq!(proxy(secure, &[("HTTP_PROXY", "a")]), None);
        assert_eq!(proxy(plain, &[("HTTPS_PROXY", "a"), ("ALL_PROXY", "a")]), None);
    }

    #[test]
    fn exceptions_take_names_wildcards_addresses_and_ports() {
        for (server, exceptions, is_direct) in [
            ("localhost:8500", "", true),
            ("127.0.0.2", "", true),
            ("[::1]", "", true),
            ("a.test", "", false),
            ("a.test", "b.test, *", true),
            ("a.test", " A.Test ,", true),
            ("x.a.test", "a.test", true),
            ("xa.test", "a.test", false),
            ("x.a.test", ".a.test", true),
            ("a.test", ".a.test", false),
            ("y.x.a.test", "*.a.test", true),
            ("a.test", "*.a.test", false),
            ("a.test:8500", "a.test:8500", true),
            ("a.test:8501", "a.test:8500", false),
            ("x.a.test", "*.a.test:80", true),
            ("a.test:8500", ":8500", false),
            ("192.0.2.7:8500", "192.0.2.7", true),
            ("192.0.2.7:8500", "192.0.2.7:8500", true),
            ("192.0.2.7:8500", "192.0.2.7:80", false),
            ("192.0.2.7", "192.0.2.0/24", true),
            ("198.51.100.7", "192.0.2.0/24", false),
            ("192.0.2.7", ".2.7", false),
            ("[2001:db8::7]", "2001:db8::7", true),
            ("[2001:db8::7]:8500", "[2001:db8::7]:8500", true),
            ("[2001:db8::7]:8500", "2001:db8::/32", true),
        ] {
            let variables = [("HTTP_PROXY", "proxy.test"), ("no_proxy", exceptions)];
            let chosen = proxy(&format!("http://{server}"), &variables);
            assert_eq!(chosen.is_none(), is_direct, "{server} under {exceptions:?}");
        }
    }

    #[test]
    fn an_error_names_a_dead_proxy_without_its_password() {
        let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let settings = crate::Settings {
            proxy_url: Some(format!("http://user:hunter2@{closed}")),
            retry_for: Default::default(),
            ..crate::Settings::new("http://consul.test")
        };
        let client = crate::Client::new(settings, crate::Interrupt::new()).unwrap();
        let error = client.request(crate::Method::GET, "/").send().err().unwrap().to_string();
        assert!(error.ends_with(&format!("(through the proxy at {closed})")), "{error}");
        assert!(!error.contains("hunter2"), "{error}");
    }
}
