//! What a source may do: the part of an intention that is the same in every resource.

use palisade_model::{Model, format};

use crate::mesh::typed::HeaderMatch;

/// What an intention or a permission does with what it matches.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Model)]
pub enum GrantAction {
    Allow,
    Deny,
    Other(String),
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(action, permissions), inert(description))]
pub struct Grant {
    /// `allow` or `deny`, for all connections. Give this or `permissions`.
    pub action: GrantAction,
    /// A rule for HTTP requests; the first that matches decides. Needs Consul 1.9, and a
    /// destination whose protocol is HTTP.
    pub permissions: Vec<Permission>,
    /// A note on why the intention exists, of at most 512 bytes. It has no effect on traffic.
    pub description: String,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(action, http, jwt))]
pub struct Permission {
    /// Whether to `allow` or `deny` a request that matches. Later permissions are then not tried.
    #[field(required)]
    pub action: GrantAction,
    /// The requests that this permission is for. All of its conditions must hold.
    #[field(required, set, unbounded, api = "HTTP")]
    pub http: Option<HttpPermission>,
    /// A JSON Web Token that the request must carry (Consul 1.16).
    #[field(set, unbounded, api = "JWT")]
    pub jwt: Option<Jwt>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(path_exact, path_prefix, path_regex, methods, headers))]
pub struct HttpPermission {
    /// Matches a request whose whole path is this. It must start with a slash.
    #[field(conflicts = &["path_prefix", "path_regex"])]
    pub path_exact: String,
    /// Matches a request whose path starts with this text, so `/api` also matches `/apis`. It must
    /// start with a slash.
    #[field(conflicts = &["path_regex"])]
    pub path_prefix: String,
    /// Matches a request whose whole path matches this RE2 expression.
    pub path_regex: String,
    /// Matches a request with any of these HTTP methods, such as `GET`. By default all methods
    /// match.
    #[field(format = format::any_case)]
    pub methods: Vec<String>,
    /// A condition on a request header. With several, all must hold.
    #[field(api = "Header", may_hold_secret = crate::secrecy::in_headers)]
    pub headers: Vec<HeaderMatch>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(providers))]
pub struct Jwt {
    /// An issuer whose tokens are accepted.
    pub providers: Vec<JwtProvider>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(name, verify_claims))]
pub struct JwtProvider {
    /// The name of a jwt-provider entry.
    pub name: String,
    /// A claim that the token must have.
    pub verify_claims: Vec<Claim>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(path, value))]
pub struct Claim {
    /// The keys that lead to the claim in the token's payload, outermost first.
    pub path: Vec<String>,
    /// The value that the claim must have for the token to be accepted.
    pub value: String,
}
