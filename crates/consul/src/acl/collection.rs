//! The five kinds of ACL object, and how to read them.

use anyhow::{Context, Result, bail};
use palisade_http::{Proof, Request};
use palisade_model::{Json, Model, text_of};
use serde_json::value::RawValue;

use super::{Route, names};
use crate::{Consul, Refusal, Says, Scope};

#[derive(Debug, PartialEq)]
pub struct Collection {
    pub noun: &'static str,
    pub(super) path: &'static str,
    list_path: &'static str,
    id_key: &'static str,
    pub(super) home: Home,
}

/// Which datacenter's copy is the original. A secondary's copy of the primary's lags behind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Home {
    Primary,
    Local,
    /// Each object says.
    Either,
}

pub const POLICIES: Collection = Collection {
    noun: "policy",
    path: "/v1/acl/policy",
    list_path: "/v1/acl/policies",
    id_key: "ID",
    home: Home::Primary,
};
pub const ROLES: Collection = Collection {
    noun: "role",
    path: "/v1/acl/role",
    list_path: "/v1/acl/roles",
    id_key: "ID",
    home: Home::Primary,
};
pub const TOKENS: Collection = Collection {
    noun: "token",
    path: "/v1/acl/token",
    list_path: "/v1/acl/tokens",
    id_key: "AccessorID",
    home: Home::Either,
};
pub(super) const LOCAL_TOKENS: Collection = Collection { home: Home::Local, ..TOKENS };
pub const AUTH_METHODS: Collection = Collection {
    noun: "auth method",
    path: "/v1/acl/auth-method",
    list_path: "/v1/acl/auth-methods",
    id_key: "Name",
    home: Home::Local,
};
pub const BINDING_RULES: Collection = Collection {
    noun: "binding rule",
    path: "/v1/acl/binding-rule",
    list_path: "/v1/acl/binding-rules",
    id_key: "ID",
    home: Home::Local,
};

pub(super) fn is_local(token: &Json) -> bool {
    token.get("Local") == Some(&Json::Bool(true))
}

impl Collection {
    pub fn id_of<'a>(&self, object: &'a Json) -> &'a str {
        text_of(object, self.id_key)
    }

    /// A read or a write is answered with the object.
    pub(super) fn proof(&self) -> Proof {
        Proof::Member(self.id_key)
    }

    pub fn list_request<'a>(&self, route: Route<'a>) -> Request<'a> {
        route.get(self.list_path)
    }

    /// The datacenter's own copies. Those of policies lack the rules, and those of auth methods the settings.
    pub fn list(&self, route: Route) -> Result<Vec<Json>> {
        Ok(self.list_request(route).fetch::<Option<_>>()?.unwrap_or_default())
    }

    /// Visits the listed objects one at a time, which takes a fraction of the memory of all at once.
    /// Our locks are left out.
    pub fn visit(&self, route: Route, mut visit: impl FnMut(Json) -> Result<()>) -> Result<()> {
        let objects: Option<Vec<Box<RawValue>>> = self.list_request(route).fetch()?;
        for raw in objects.into_iter().flatten() {
            let object = serde_json::from_str(raw.get())?;
            if !text_of(&object, "Name").starts_with(names::LOCK_PREFIX) {
                visit(object)?;
            }
        }
        Ok(())
    }

    /// The datacenter's own copy.
    pub fn read_copy(&self, route: Route, id: &str) -> Result<Option<Json>> {
        route.fetch_or_prove_absent(&route.get(self.path).segment(id).proven_by(self.proof()))
    }

    /// The original; `None` only when it is proven gone.
    pub(super) fn read(&self, route: Route, id: &str) -> Result<Option<Json>> {
        self.at_home(route, |home| self.read_original(route, home, id))
    }

    /// [`Self::read`], from one list of all once a run proves large.
    pub(super) fn refresh(&self, route: Route, id: &str) -> Result<Option<Json>> {
        self.refresh_from_stub(route, id, Some)
    }

    /// [`Self::refresh`], where the list gives only a part of each object. `complete` adds the rest,
    /// or gives `None` to have the object read singly.
    pub(super) fn refresh_from_stub(
        &self,
        route: Route,
        id: &str,
        complete: impl Fn(Json) -> Option<Json>,
    ) -> Result<Option<Json>> {
        self.at_home(route, |home| {
            let list = self.list_request(route.in_datacenter(home));
            match route.consul.listed(&list, self.id_key, id).and_then(&complete) {
                Some(object) => Ok(Some(object)),
                None => self.read_original(route, home, id),
            }
        })
    }

    /// Calls `read` with [`Self::home_datacenter`].
    fn at_home<T>(&self, route: Route, read: impl Fn(&str) -> Result<T>) -> Result<T> {
        if self.home == Home::Local { read("") } else { route.consul.read_in_primary(read) }
    }

    fn read_original(&self, route: Route, home: &str, id: &str) -> Result<Option<Json>> {
        if self.home == Home::Either
            && !home.is_empty()
            && let Some(token) = self.read_copy(route, id)?.filter(is_local)
        {
            return Ok(Some(token));
        }
        self.read_copy(route.in_datacenter(home), id)
    }

    /// The whole objects for a list that gives only parts of them.
    pub(super) fn list_whole<T: Model>(&self, consul: &Consul) -> Result<Vec<T>> {
        let stubs = self.list(consul.into())?;
        let ids =
            stubs.iter().filter(|stub| !names::is_reserved(stub)).map(|stub| self.id_of(stub));
        let answers = ids.filter_map(|id| self.read_copy(consul.into(), id).transpose());
        answers.map(|answer| Ok(T::from_api(&answer?)?)).collect()
    }

    /// Empty when requests go there anyway.
    pub(super) fn home_datacenter(&self, route: Route) -> Result<String> {
        if self.home == Home::Local { Ok(String::new()) } else { route.consul.primary_datacenter() }
    }

    /// The object with this id, or with this name or whatever else a person knows it by. While the
    /// primary datacenter cannot answer, a secondary's copy does.
    pub(super) fn find(&self, route: Route, key: &str) -> Result<Json> {
        let home = self.home_datacenter(route)?;
        let found = match self.find_copy(route.in_datacenter(&home), key) {
            Err(error) if !home.is_empty() => {
                Some(self.find_copy(route, key).ok().flatten().ok_or(error)?)
            }
            Ok(None) if !home.is_empty() && self.home == Home::Either => {
                self.find_copy(route, key)?.filter(is_local)
            }
            outcome => outcome?,
        };
        found.with_context(|| format!("there is no {} {key:?}", self.noun))
    }

    pub(super) fn find_copy(&self, route: Route, key: &str) -> Result<Option<Json>> {
        if (names::is_uuid(key) || *self == AUTH_METHODS)
            && let Some(found) = self.read_copy(route, key)?
        {
            return Ok(Some(found));
        }
        if self.home == Home::Primary {
            let by_name = route.get(self.path).segment("name").segments(key);
            match route.fetch_or_prove_absent(&by_name.proven_by(self.proof())) {
                // Before 1.8 there is no such endpoint for policies, and the name is taken for an id.
                Err(error) if error.says(Refusal::NotAUuid) => {}
                outcome => return outcome,
            }
        }
        let mut matches = self.list(route)?;
        matches.retain(|object| self.is_known_as(object, key));
        match matches.as_slice() {
            [] => Ok(None),
            [only] => self.read_copy(route, self.id_of(only)),
            [first, second, ..] => bail!(
                "{key:?} fits several, such as {} and {}; give the id",
                self.id_of(first),
                self.id_of(second)
            ),
        }
    }

    fn is_known_as(&self, object: &Json, key: &str) -> bool {
        let text = |name| text_of(object, name);
        match *self {
            AUTH_METHODS => key.strip_prefix("auth-method-") == Some(text("Name")),
            BINDING_RULES
                if key.split_once(':') == Some((text("AuthMethod"), text("BindName"))) =>
            {
                true
            }
            POLICIES | ROLES => text("Name").eq_ignore_ascii_case(key),
            _ => !key.is_empty() && text("Description") == key,
        }
    }

    /// The object for an import id, which may start with `<partition>/<namespace>/`.
    pub(super) fn import(&self, consul: &Consul, id: &str) -> Result<(Scope, Json)> {
        let (scope, key) = Scope::split_import_id(id, 1);
        match self.find(Route::new(consul, &scope), key) {
            // The slashes may be those of a description.
            Err(error) if key != id => {
                Ok((Scope::default(), self.find(consul.into(), id).map_err(|_| error)?))
            }
            outcome => Ok((scope, outcome?)),
        }
    }
}
