//! A simulated PCE with a Terraform project that points at it.

use palisade_pce_simulator::{Call, Pce, Profile, User};
use palisade_testkit::server::Transport;
use palisade_testkit::{Project, Provider, Server, example};
use serde_json::Value;

pub const AES_KEY: &str = "000102030405060708090a0b0c0d0e0f1011121314151617";

pub struct Lab {
    pub pce: Pce,
    pub project: Project,
    pub server: Server,
}

impl Lab {
    pub fn new() -> Self {
        Self::on(Profile::V25_2)
    }

    pub fn on(profile: Profile) -> Self {
        let pce = Pce::new(profile).unwrap();
        let server = pce.serve(&Transport::Plain, 0).unwrap();
        let mut project = Project::new(Provider::ILLUMIO).env("ILLUMIO_AES_GCM_KEY", AES_KEY);
        pce.variables(server.url()).iter().for_each(|(name, value)| project.set_env(name, value));
        Self { pce, project, server }
    }

    /// With `provisioning = "resource"`.
    pub fn provisioning(self) -> Self {
        Self { project: self.project.env("ILLUMIO_PROVISIONING", "resource"), ..self }
    }

    /// The object, unless it is absent or deleted.
    pub fn find(&self, target: &str) -> Option<Value> {
        let reply = self.pce.call(User::Colleague, "GET", target, Value::Null);
        Some(reply.body).filter(|body| reply.status == 200 && body["deleted"] != true)
    }

    #[track_caller]
    pub fn get(&self, target: &str) -> Value {
        self.find(target).unwrap_or_else(|| panic!("the PCE has no {target}"))
    }

    pub fn count(&self, collection: &str) -> usize {
        self.get(collection).as_array().unwrap().len()
    }

    /// A write by another administrator. Returns the href in the reply, if any.
    #[track_caller]
    pub fn colleague(&self, method: &str, target: &str, body: Value) -> String {
        let reply = self.pce.call(User::Colleague, method, target, body);
        assert!(reply.status < 300, "{method} {target}: {} {}", reply.status, reply.body);
        reply.body["href"].as_str().unwrap_or_default().to_owned()
    }

    /// The id of a resource, such as `label.web`.
    #[track_caller]
    pub fn href(&self, resource: &str) -> String {
        self.project.attributes(&format!("illumio-core_{resource}"))["id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The provisioned copy of a resource.
    pub fn active(&self, resource: &str) -> Option<Value> {
        self.find(&self.href(resource).replace("/draft/", "/active/"))
    }

    /// The hrefs of all pending drafts.
    pub fn pending(&self) -> Vec<String> {
        let kinds = self.get("sec_policy/pending");
        let rows = kinds
            .as_object()
            .unwrap()
            .values()
            .flat_map(|rows| rows.as_array().cloned().unwrap_or(vec![rows.clone()]));
        rows.map(|row| row["href"].as_str().unwrap().to_owned()).collect()
    }

    /// The calls with this method whose path contains `path`, since calls were last taken.
    pub fn calls(&self, method: &str, path: &str) -> Vec<Call> {
        let calls = self.pce.take_calls().into_iter().map(|(call, _)| call);
        calls.filter(|call| call.method == method && call.path.contains(path)).collect()
    }

    /// How many policy versions there are beyond the first.
    pub fn versions(&self) -> usize {
        self.count("sec_policy") - 1
    }
}

/// The example of a resource type, such as `label`.
pub fn resource(name: &str) -> String {
    example(&format!("resources/illumio-core_{name}"))
}

/// `hcl` with `old` replaced. Runs of spaces count as one.
#[track_caller]
pub fn edit(hcl: &str, old: &str, new: &str) -> String {
    let squeezed: Vec<_> =
        hcl.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let hcl = squeezed.join("\n") + "\n";
    assert!(hcl.contains(old), "no {old:?} in\n{hcl}");
    hcl.replace(old, new)
}

/// `hcl` without the resource at an address such as `label.web`.
#[track_caller]
pub fn without(hcl: &str, resource: &str) -> String {
    let (kind, name) = resource.split_once('.').unwrap();
    let (before, rest) =
        hcl.split_once(&format!("resource \"illumio-core_{kind}\" \"{name}\"")).unwrap();
    format!("{before}{}", rest.split_once("\n}\n").unwrap().1)
}
