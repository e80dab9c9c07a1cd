//! The parts of an HTTP request as dimensions, and how an example request is put into words.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use palisade_access::{Dimension, Example, Pattern, Requests, Sample, Secrets, Text, Value};

const HEADER: &str = "header:";
const PRESENCE: &str = "has-header:";
const TOKEN: &str = "jwt:";
const CLAIM: &str = "claim:";
const WITHOUT_MTLS: &str = "without-mtls";

/// Envoy adds these where the caller left them out.
const ALWAYS_PRESENT: [&str; 4] =
    ["x-forwarded-proto", "x-request-id", "x-forwarded-client-cert", ":scheme"];
/// Envoy removes these, and most that begin with `x-envoy-`, before it applies the permissions.
const HOP_BY_HOP: [&str; 6] =
    ["connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];
const NEVER_SECRET: [&str; 3] = ["host", "x-forwarded-proto", ":scheme"];

pub(super) static METHOD: LazyLock<Dimension> =
    LazyLock::new(|| Dimension::text("method", &Pattern::fixed("[A-Z][A-Z-]*")));
/// The path with its query. Envoy answers 400 to a fragment.
pub(in crate::access) static TARGET: LazyLock<Dimension> =
    LazyLock::new(|| Dimension::text("path", &Pattern::fixed(r##"/[!"$-~\x{80}-\x{10FFFF}]*"##)));
static HOSTS: LazyLock<Pattern> =
    LazyLock::new(|| Pattern::fixed(r"[0-9A-Za-z._~!$&()*+,;=%@:\[\]-]*"));
/// The possible values of a header. Envoy trims white space from both ends.
static VALUES: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::fixed(r"([^\x00-\x20\x7F]([^\x00-\x08\x0A-\x1F\x7F]*[^\x00-\x20\x7F])?)?")
});
static CLAIMS: LazyLock<Pattern> = LazyLock::new(|| Pattern::fixed("(?s:.*)"));

pub(super) struct Header {
    name: String,
    pub value: Dimension,
    /// `None` for a header that every request has.
    pub is_sent: Option<Dimension>,
}

impl Header {
    pub fn named(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        let ordinary = || Dimension::text(format!("{HEADER}{name}"), &VALUES);
        let (value, is_sent) = match name.as_str() {
            ":method" => (METHOD.clone(), None),
            ":path" => (TARGET.clone(), None),
            "host" | ":authority" => (Dimension::text(format!("{HEADER}host"), &HOSTS), None),
            name if ALWAYS_PRESENT.contains(&name) => (ordinary(), None),
            name => (ordinary(), Some(Dimension::flag(format!("{PRESENCE}{name}")))),
        };
        Self { name, value, is_sent }
    }

    pub fn is_presence(dimension: &Dimension) -> bool {
        dimension.name().starts_with(PRESENCE)
    }

    /// The requests that still have it when Envoy applies the permissions.
    pub fn presence(&self) -> Requests {
        let Some(is_sent) = &self.is_sent else { return Requests::all() };
        if self.name.starts_with("x-envoy-") || HOP_BY_HOP.contains(&self.name.as_str()) {
            return is_sent
                .raised()
                .and(&Requests::doubt(format!("Envoy keeps the header {}", self.name)));
        }
        is_sent.raised()
    }

    pub fn with_values(&self, values: &Requests) -> Requests {
        self.presence().and(values)
    }

    /// Envoy writes these itself, whatever the caller sent.
    pub fn is_envoys_own(&self) -> bool {
        [":scheme", "x-forwarded-client-cert"].contains(&self.name.as_str())
    }
}

pub(super) fn token_of(provider: &str) -> Requests {
    Dimension::flag(format!("{TOKEN}{provider}")).raised()
}

pub(super) fn claim(provider: &str, path: &[String]) -> Dimension {
    Dimension::text(format!("{CLAIM}{provider}:{path:?}"), &CLAIMS)
}

/// The connections that present no mesh certificate.
pub(in crate::access) fn without_mtls() -> Requests {
    Dimension::flag(WITHOUT_MTLS).raised()
}

/// The requests to prefer as examples: those with common methods. Over HTTP/1, Envoy refuses
/// methods that it does not know.
pub(in crate::access) fn ordinary_requests() -> Vec<Requests> {
    static METHODS: LazyLock<[Requests; 2]> = LazyLock::new(|| {
        ["GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|TRACE", "PURGE|PROPFIND|SEARCH"]
            .map(|methods| METHOD.holding(Text::Matching(Pattern::fixed(methods))))
    });
    METHODS.to_vec()
}

pub(in crate::access) fn sample(example: &Example, secrets: Secrets) -> Sample {
    let text_of = |dimension: &Dimension, otherwise: &str| match example.get(dimension) {
        Some(Value::Text(text)) => text.clone(),
        _ => otherwise.to_owned(),
    };
    let shown = |dimension: &Dimension, is_secret: bool| {
        if is_secret && secrets == Secrets::Hidden && example.quotes_a_rule(dimension) {
            return "(hidden)".to_owned();
        }
        text_of(dimension, "a")
    };
    let (method, path) = (text_of(&METHOD, "GET"), text_of(&TARGET, "/"));
    let mut words = vec![format!("{method} {path}")];
    let mut request = BTreeMap::from([("method".into(), method), ("path".into(), path)]);
    for (dimension, value) in example.values() {
        let (name, is_raised) = (dimension.name(), *value == Value::Flag(true));
        let header = name.strip_prefix(HEADER).or(name.strip_prefix(PRESENCE)).map(Header::named);
        if let Some(header) = header {
            let stands_for_header =
                header.is_sent.as_ref().is_none_or(|it| it == dimension && is_raised);
            if stands_for_header {
                let value = shown(&header.value, !NEVER_SECRET.contains(&header.name.as_str()));
                words.push(format!("with {}: {value}", header.name));
                request.insert(header.value.name().to_owned(), value);
            }
        } else if let Some(provider) = name.strip_prefix(TOKEN) {
            words.push(format!(
                "{} a valid JWT of {provider}",
                if is_raised { "with" } else { "without" }
            ));
            request.insert(name.to_owned(), if is_raised { "valid" } else { "none" }.into());
        } else if let Some(claim) = name.strip_prefix(CLAIM) {
            words.push(format!("with the claim {claim} = {}", text_of(dimension, "")));
            request.insert(name.to_owned(), text_of(dimension, ""));
        }
    }
    Sample { text: words.join(", "), request }
}
