//! Requests to HCP: projects, and waiting for operations.

use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use palisade_http::{Backoff, Client, Dialect, Method, NotFound, Proof, Request};
use palisade_model::{Attribute, Json, duration};
use palisade_plugin::Context;

use crate::location::Location;
use crate::login::Login;
use crate::phase::Phase;

const RESOURCE_MANAGER: &str = "/resource-manager/2019-12-10";
const OPERATIONS: Collection =
    Collection { service: "/operation/2020-05-05", name: "operations", member: "operation" };
/// How long HCP holds a request for an operation that is not done.
const LONG_POLL: Duration = Duration::from_secs(5);

/// Each change is answered with the operation that carries it out.
pub const OPERATION: Proof = Proof::Member("operation");

pub const DIALECT: Dialect = Dialect {
    // HCP's errors are gRPC's, as JSON.
    not_found: |answer| {
        let is_own = ["message", "details"].iter().all(|key| Proof::Member(key).is_met_by(answer));
        if is_own { NotFound::Absent } else { NotFound::Foreign }
    },
    ..Dialect::PLAIN
};

/// A kind of object within a project.
#[derive(Clone, Copy)]
pub struct Collection {
    pub service: &'static str,
    pub name: &'static str,
    /// What a request or an answer calls one of them.
    pub member: &'static str,
}

pub struct Hcp {
    http: Client,
    login: Login,
    default_project: Option<String>,
}

impl Hcp {
    pub fn new(http: Client, login: Login, default_project: Option<String>) -> Self {
        Self { http, login, default_project }
    }

    pub fn request(&self, method: Method, kind: Collection, at: &Location) -> Result<Request<'_>> {
        let organization = self.authorized(method, kind.service)?.segment("organizations");
        let project = organization.segment(&at.organization_id).segment("projects");
        Ok(project.segment(&at.project_id).segment(kind.name))
    }

    /// Reads an object. `None` if it does not exist, or HCP shows it as deleted.
    pub fn find(&self, kind: Collection, at: &Location, id: &str) -> Result<Option<Json>> {
        let read = self.request(Method::GET, kind, at)?.segment(id);
        let answer: Option<Json> = read.proven_by(Proof::Member(kind.member)).find()?;
        let object = answer.and_then(|mut it| it.get_mut(kind.member).map(Json::take));
        Ok(object.filter(|it| phase_of(it) != Phase::Deleted))
    }

    /// Creates an object exactly once, and waits for it. As soon as it may exist, `resource` is
    /// saved to the state.
    pub fn create(
        cx: &mut Context<Self>,
        resource: &impl Attribute,
        kind: Collection,
        at: &Location,
        body: &Json,
        limit: Duration,
    ) -> Result<()> {
        let (hcp, id) = (cx.client, text(body, "/id")?);
        let post = hcp.request(Method::POST, kind, at)?.proven_by(OPERATION);
        let post = post.json(&serde_json::json!({kind.member: body}));
        let answer = hcp
            .http
            .create_once(|| post.fetch().map(Some), || Ok(hcp.find(kind, at, id)?.map(|_| None)))
            .inspect_err(|error| {
                if error.downcast_ref::<palisade_http::Error>().is_some_and(|it| it.may_have_landed)
                {
                    cx.checkpoint_unconfirmed(resource, Json::Null);
                }
            })?;
        cx.checkpoint(resource);
        match answer {
            Some(answer) => hcp.wait(at, &answer, limit),
            None => hcp.await_built(kind, at, id, limit),
        }
    }

    /// Polls the object itself, for when the answer that named its operation was lost.
    pub fn await_built(
        &self,
        kind: Collection,
        at: &Location,
        id: &str,
        limit: Duration,
    ) -> Result<()> {
        let mut pauses = Backoff::new(Duration::from_millis(100), LONG_POLL, limit);
        loop {
            let object = self.find(kind, at, id)?.with_context(|| format!("{id} is gone"))?;
            match phase_of(&object) {
                Phase::Building => {}
                Phase::Failed => bail!("HCP failed to build {id}"),
                Phase::Built | Phase::Deleting | Phase::Deleted => return Ok(()),
            }
            let late = || format!("{id} is still being built; allow more in `timeouts`");
            self.http.pause(pauses.next().with_context(late)?, "for HCP to build it")?;
        }
    }

    pub fn delete(&self, kind: Collection, at: &Location, id: &str, limit: Duration) -> Result<()> {
        match self.request(Method::DELETE, kind, at)?.segment(id).proven_by(OPERATION).find()? {
            Some(answer) => self.wait(at, &answer, limit),
            None => Ok(()),
        }
    }

    /// Waits for the operation that `answer` announces.
    pub fn wait(&self, at: &Location, answer: &Json, limit: Duration) -> Result<()> {
        let id = text(answer, "/operation/id")?;
        let mut pauses = Backoff::new(Duration::from_millis(100), LONG_POLL, limit);
        loop {
            let request = self.request(Method::GET, OPERATIONS, at)?.segment(id).segment("wait");
            let seconds = LONG_POLL.min(pauses.left()).as_secs().max(1);
            let progress: Json =
                request.query("timeout", format!("{seconds}s")).proven_by(OPERATION).fetch()?;
            let operation = &progress["operation"];
            match (operation["state"].as_str(), &operation["error"]) {
                (Some("DONE"), Json::Null) => return Ok(()),
                (Some("DONE"), error) => bail!("HCP's operation {id} failed: {}", error["message"]),
                _ => {}
            }
            let Some(pause) = pauses.next() else {
                let limit = duration::display(limit.as_nanos().try_into().unwrap_or(i64::MAX));
                bail!("HCP's operation {id} is not done after {limit}; allow more in `timeouts`");
            };
            self.http.pause(pause, "for HCP's operation")?;
        }
    }

    /// Completes `known` from the provider's settings and from HCP.
    pub fn locate(&self, known: &Location) -> Result<Location> {
        if !known.organization_id.is_empty() && !known.project_id.is_empty() {
            return Ok(known.clone());
        }
        let project_id = match (known.project_id.as_str(), &self.default_project) {
            ("", Some(default)) => default.clone(),
            ("", None) => {
                let organization =
                    self.only_id(self.resource_manager("organizations")?, "organizations")?;
                let projects =
                    self.resource_manager("projects")?.query("scope.type", "ORGANIZATION");
                self.only_id(projects.query("scope.id", organization), "projects")?
            }
            (chosen, _) => chosen.to_owned(),
        };
        let project = self.resource_manager("projects")?.segment(&project_id).fetch()?;
        Ok(Location { organization_id: text(&project, "/project/parent/id")?.into(), project_id })
    }

    /// The id of the single organization or project in a list.
    fn only_id(&self, list: Request, key: &str) -> Result<String> {
        let answer: Json = list.fetch()?;
        match answer[key].as_array().map_or(&[][..], Vec::as_slice) {
            [only] => Ok(text(only, "/id")?.to_owned()),
            all => bail!("the service principal sees {} {key}; set `project_id`", all.len()),
        }
    }

    fn resource_manager(&self, collection: &str) -> Result<Request<'_>> {
        Ok(self.authorized(Method::GET, RESOURCE_MANAGER)?.segment(collection))
    }

    fn authorized(&self, method: Method, path: &str) -> Result<Request<'_>> {
        let token = self.login.token()?;
        let request = self.http.request(method, path).secret(&token);
        Ok(request.header("authorization", &format!("Bearer {token}")))
    }
}

fn phase_of(object: &Json) -> Phase {
    Phase::of(object["state"].as_str().unwrap_or_default())
}

pub fn text<'a>(answer: &'a Json, pointer: &str) -> Result<&'a str> {
    let found = answer.pointer(pointer).and_then(Json::as_str);
    found.with_context(|| format!("HCP's answer lacks {pointer}"))
}
