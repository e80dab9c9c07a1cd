use anyhow::{Context as _, Result, ensure};
use palisade_http::Proof;
use palisade_model::{Json, Model, text_of};
use palisade_output::{Draft, Readers};
use palisade_plugin::{Context, Origin, Resource};
use serde_json::json;
use uuid::Uuid;

use super::{Route, TOKENS, links, names};
use crate::{Consul, Refusal, Says, unconfirmed};

/// Bootstraps a new cluster's ACL system, which gives its first management token. The provider
/// needs no token for this.
///
/// Destroying the resource leaves the token in place. Consul allows one bootstrap, so if you delete
/// the token, remove the resource too. If Terraform is killed before it has stored a secret that
/// only the state would hold, the provider writes it to `consul-bootstrap-ACCESSOR.token`.
#[derive(Default, Model)]
#[access(unknown)]
pub struct Bootstrap {
    /// The same as `accessor_id`: the UUID that names the management token.
    #[field(computed)]
    id: String,
    /// The UUID that names the management token. It is no secret, and gives no rights.
    #[field(computed)]
    accessor_id: String,
    /// A UUID to use as the secret, on any version of Consul. It is used only when bootstrapping.
    #[field(write_only, format = names::uuid)]
    secret_id_wo: String,
    /// The secret, if `secret_id_wo` is not set. The state is then its only copy.
    #[field(computed, sensitive)]
    secret_id: String,
}

/// Asks for the first token, and returns it. `None` if the cluster has been bootstrapped before.
/// Servers before 1.15 ignore `secret` and choose their own.
pub fn bootstrap(route: Route, secret: &str) -> Result<Option<Json>> {
    let request =
        route.put("/v1/acl/bootstrap").json(&json!({"BootstrapSecret": secret})).secret(secret);
    let request = request.at_most_once().irreplaceable().proven_by(Proof::Member("SecretID"));
    let mut is_unsure = false;
    let outcome = route.consul.http.create_once(
        || request.fetch().inspect_err(|error| is_unsure |= error.may_have_landed),
        || route.with_token(secret).own_token(),
    );
    match outcome {
        Err(error) if error.says(Refusal::AlreadyBootstrapped) && is_unsure => {
            Err(error.context("the answer with the bootstrap token was lost; follow Consul's bootstrap reset procedure"))
        }
        Err(error) if error.says(Refusal::AlreadyBootstrapped) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Bootstrap {
    fn of(token: &Json, stored_secret: &str) -> Self {
        let accessor = text_of(token, "AccessorID");
        Self {
            id: accessor.into(),
            accessor_id: accessor.into(),
            secret_id: stored_secret.into(),
            ..Self::default()
        }
    }

    /// Replaces a token whose secret the server chose by one with the `chosen` secret.
    fn hand_over(self, chosen: &str, cx: &mut Context<Consul>) -> Result<Self> {
        // Save the server's secret first: until the new token exists, it is the only way in.
        cx.checkpoint(&self);
        let route = Route::from(cx.client);
        let (as_first, as_second) = (route.with_token(&self.secret_id), route.with_token(chosen));
        let second = match as_second.own_token()? {
            Some(second) => second,
            None => {
                let successor = json!({
                    "SecretID": chosen,
                    "Description": "Bootstrap Token (Global Management)",
                    "Policies": [{"Name": names::GLOBAL_MANAGEMENT}],
                });
                TOKENS.create(as_first, successor)?
            }
        };
        TOKENS.delete(as_second, &self.accessor_id)?;
        Ok(Self::of(&second, ""))
    }
}

fn is_management(token: &Json) -> bool {
    links::of(token, "Policies").iter().any(|link| links::points_to(link, names::GLOBAL_MANAGEMENT))
}

impl Resource for Bootstrap {
    type Client = Consul;
    const NAME: &str = "consul_acl_bootstrap";
    const ORIGIN: Origin = Origin::New;
    const IMPORT_ID: &str = "The accessor or the description of a management token";

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        let (route, chosen) = (Route::from(cx.client), self.secret_id_wo.as_str());
        let proposed =
            if chosen.is_empty() { Uuid::new_v4().to_string() } else { chosen.to_owned() };
        let mut outcome = bootstrap(route, &proposed);
        if chosen.is_empty() {
            let unconfirmed = Self { secret_id: proposed.clone(), ..Self::default() };
            outcome = unconfirmed::record(outcome, &unconfirmed, cx);
        }
        let Some(first) = outcome? else {
            let own = route.with_token(&proposed).own_token()?.filter(is_management);
            let advice = "the cluster has been bootstrapped before. Import its management token, or remove this resource";
            return Ok(Self::of(&own.context(advice)?, ""));
        };
        let given = text_of(&first, "SecretID");
        if chosen.is_empty() {
            return Ok(Self::of(&first, given));
        }
        if chosen == given {
            return Ok(Self::of(&first, ""));
        }
        Self::of(&first, given).hand_over(chosen, cx)
    }

    fn recover(self, _clue: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let token = Route::from(cx.client).with_token(&self.secret_id).own_token()?;
        Ok(token.map(|token| Self::of(&token, &self.secret_id)))
    }

    fn resume(self, found: Self, cx: &mut Context<Consul>) -> Result<Self> {
        match self.secret_id_wo.as_str() {
            "" => Ok(found),
            chosen => found.hand_over(chosen, cx),
        }
    }

    fn abandon(self, _: &mut Context<Consul>) -> Result<()> {
        if self.secret_id.is_empty() {
            return Ok(());
        }
        let path = format!("consul-bootstrap-{}.token", self.accessor_id);
        Draft::prepare(path.as_ref(), self.secret_id + "\n", Readers::OwnerOnly)?.commit()
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let route = Route::from(cx.client);
        if !self.secret_id.is_empty() {
            return Ok(route.with_token(&self.secret_id).own_token()?.map(|_| self));
        }
        // The provider of this resource often has no management token, and then cannot tell whether
        // the token still exists.
        let can_tell = route.own_token()?.is_some_and(|token| is_management(&token));
        let is_gone = can_tell && TOKENS.read(route, &self.id)?.is_none();
        Ok(if is_gone { None } else { Some(self) })
    }

    fn delete(self, _: &mut Context<Consul>) -> Result<()> {
        Ok(())
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let token = TOKENS.find(cx.client.into(), id)?;
        ensure!(is_management(&token), "that is not a management token");
        Ok(Self::of(&token, ""))
    }

    fn import_id(&self) -> String {
        self.id.clone()
    }

    fn destroy_warning(&self) -> Option<String> {
        let warning = "The state holds the only copy of the bootstrap secret. Keep it elsewhere first, or create another management token.";
        (!self.secret_id.is_empty()).then(|| warning.into())
    }
}
