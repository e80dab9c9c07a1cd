//! What a source may do: the part of an intention that is the same in every resource.

use palisade_model::{Model, format};

use crate::mesh::typed::HeaderMatch;

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(action, permissions), inert(description))]
pub struct Grant {
    /// `allow` or `deny`, for all connections. Give this or `permissions`.
    #[field(one_of = &["allow", "deny"])]
    pub action: String,
    /// A rule for HTTP requests; the first that matches decides. Needs Consul 1.9, and a
    /// destination whose protocol is HTTP.
    pub permissions: Vec<Permission>,
    /// Free text of at most 512 bytes.
    pub description: String,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(modelled(action, http, jwt))]
pub struct Permission {
    /// `allow` or `deny`.
    #[field(required, one_of = &["allow", "deny"])]
    pub action: String,
    /// Conditions that must all hold.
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
    /// Matches this whole path.
    #[field(conflicts = &["path_prefix", "path_regex"])]
    pub path_exact: String,
    /// Matches paths that start so.
    #[field(conflicts = &["path_regex"])]
    pub path_prefix: String,
    /// Matches paths by this RE2 expression.
    pub path_regex: String,
    /// Matches any of these methods.
    #[field(format = format::any_case)]
    pub methods: Vec<String>,
    /// A condition on a header.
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
    /// The keys that lead to the claim.
    pub path: Vec<String>,
    /// The value that it must have.
    pub value: String,
}
