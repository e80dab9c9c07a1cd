use anyhow::{Context as _, Error, Result};
use palisade_http::{Method, Proof, Request};
use palisade_model::{Json, Model, field};
use palisade_plugin::{Context, Plan, Resource};

use crate::Consul;
use crate::feature::{DONE, GO_TIME, needs};
use crate::site::{self, Site};

/// The licence of a Consul Enterprise datacenter before 1.10. Destroying it resets the licence.
///
/// Consul never gives a licence's text back, so the first apply after an import writes it again.
#[derive(Default, Model)]
#[access(inert)]
pub struct License {
    /// The same as `license_id`, which HashiCorp gave the licence.
    #[field(volatile, api = "License.license_id")]
    id: String,
    /// The signed licence, as the text of the file that HashiCorp issued.
    #[field(local, required, sensitive)]
    license: String,
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(local, replace, identity)]
    datacenter: String,
    /// Whether Consul accepts the licence at present.
    #[field(volatile, api = "Valid")]
    valid: bool,
    /// The id that HashiCorp gave the licence when it was issued.
    #[field(volatile, api = "License.license_id")]
    license_id: String,
    /// The id of the customer to whom the licence was issued.
    #[field(volatile, api = "License.customer_id")]
    customer_id: String,
    /// The installation to which the licence is bound, or `*` for any.
    #[field(volatile, api = "License.installation_id")]
    installation_id: String,
    /// The date and time at which the licence was issued.
    #[field(volatile, api = "License.issue_time", codec = GO_TIME)]
    issue_time: String,
    /// The date and time from which the licence is valid.
    #[field(volatile, api = "License.start_time", codec = GO_TIME)]
    start_time: String,
    /// The date and time at which the licence expires.
    #[field(volatile, api = "License.expiration_time", codec = GO_TIME)]
    expiration_time: String,
    /// The HashiCorp product that the licence is for, such as `consul`.
    #[field(volatile, api = "License.product")]
    product: String,
    /// The names of the Enterprise features that the licence turns on.
    #[field(volatile, api = "License.features")]
    features: Vec<String>,
    /// Consul's warnings about the licence, such as that it expires soon.
    #[field(volatile, api = "Warnings")]
    warnings: Vec<String>,
}

impl Resource for License {
    type Client = Consul;
    const NAME: &'static str = "consul_license";
    const IMPORT_ID: &'static str = "any text, optionally followed by `?dc=<datacenter>`";
    const DEPRECATED: Option<&'static str> =
        Some("From Consul 1.10, agents load their licence from a file.");

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        let write =
            self.request(cx.client, Method::PUT).body(self.license.clone()).secret(&self.license);
        write
            .proven_by(Proof::Member("License"))
            .send()
            .map_err(Error::from)
            .map_err(needs("Consul Enterprise before 1.10"))?;
        Self { license_id: String::new(), ..self }.read(cx)?.context("Consul has no licence")
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let Some(answer) = self.request(cx.client, Method::GET).find::<Json>()? else {
            return Ok(None);
        };
        let mut fresh = self.updated_from(&answer)?;
        // Someone else installed another licence, whose text Consul does not reveal. Clear ours, so
        // that the plan shows a change.
        if !self.license_id.is_empty() && fresh.license_id != self.license_id {
            fresh.license.clear();
        }
        Ok(Some(fresh))
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.create(cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        let reset =
            Proof::Judged(|it| Proof::Member("License").is_met_by(it) || DONE.is_met_by(it));
        Ok(self.request(cx.client, Method::DELETE).proven_by(reset).send().map(drop)?)
    }

    fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self { datacenter: Site::split_import_id(id).0.datacenter, ..Self::default() })
    }

    fn import_id(&self) -> String {
        site::import_id(
            "license",
            crate::Target { datacenter: &self.datacenter, ..Default::default() },
        )
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        if let Some(prior) = prior {
            site::keep_same_datacenter(
                field!(self.datacenter),
                &self.datacenter,
                &prior.datacenter,
                plan,
            );
        }
        Ok(())
    }
}

impl License {
    fn request<'a>(&self, consul: &'a Consul, method: Method) -> Request<'a> {
        consul.request(method, "/v1/operator/license").query_if_set("dc", &self.datacenter)
    }
}
