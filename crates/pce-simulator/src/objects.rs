//! Creating, changing and deleting single objects.

use serde_json::{Value, json};

use crate::{
    bodies,
    kind::Kind,
    message::{Outcome, Reply, User, items, merge, text},
    shape::Shape,
    store::{
        Object, Store, Version, below, members, parent, references, remove_family, stamp, uuid,
    },
};

pub(crate) fn validate(shape: &Shape, body: &Value) -> Outcome<()> {
    shape.check(body, "").map_err(|details| Reply::invalid(&details))
}

impl Store {
    /// Returns the new object as the POST's reply shows it.
    pub fn create(
        &mut self,
        kind: Kind,
        collection: &str,
        body: &Value,
        user: User,
    ) -> Outcome<Value> {
        validate(&bodies::post(kind, self.profile), body)?;
        let id = match kind {
            Kind::UserGroup => text(&body["sid"]).to_owned(),
            _ => self.new_id(kind),
        };
        let href = format!("{collection}/{id}");
        let mut fields = self.admit(kind, &href, &kind.defaults(), body)?;
        let rules = fields.as_object_mut().and_then(|fields| fields.remove("rules"));
        self.insert(kind, &href, &fields, user);
        if let Some(rules) = rules {
            self.replace_rules(&href, &rules, user)
                .inspect_err(|_| remove_family(&mut self.objects, &href))?;
        }
        let mut created = self.render(self.find(&href)?, Version::Draft);
        match kind {
            Kind::Cluster => {
                created["container_cluster_token"] =
                    format!("1_{}", uuid().replace('-', "")).into();
                let default_profile = format!("{href}/container_workload_profiles/{}", uuid());
                let fields = json!({"name": "Default Profile", "managed": true});
                self.insert(Kind::ClusterProfile, &default_profile, &fields, user);
            }
            Kind::ClusterProfile if self.assumptions.container_profiles_have_keys => {
                created["pairing_key"] = uuid().into();
            }
            _ => {}
        }
        Ok(created)
    }

    pub fn update(&mut self, href: &str, body: &Value, user: User) -> Outcome {
        let Object { kind, body: old, .. } = self.find(href)?.clone();
        if old["deleted"] == true {
            return Err(Reply::empty(404));
        }
        match kind {
            Kind::Binding | Kind::ServiceBackend | Kind::Network => return Err(Reply::empty(405)),
            Kind::Workload if old["managed"] == true => {
                validate(&bodies::managed_workload(), body)?
            }
            _ => validate(&bodies::put(kind, self.profile), body)?,
        }
        let mut fields = self.admit(kind, href, &old, body)?;
        if let Some(rules) = fields.as_object_mut().and_then(|fields| fields.remove("rules")) {
            self.replace_rules(href, &rules, user)?;
        }
        self.replace(href, fields);
        self.touch(href, user);
        Ok(Reply::empty(204))
    }

    /// Creates or changes an object whose id the client chooses.
    pub fn upsert(&mut self, kind: Kind, href: &str, body: &Value, user: User) -> Outcome {
        if self.objects.contains_key(href) {
            return self.update(href, body, user);
        }
        validate(&bodies::put(kind, self.profile), body)?;
        let fields = self.admit(kind, href, &kind.defaults(), body)?;
        self.insert(kind, href, &fields, user);
        Ok(Reply::empty(204))
    }

    pub fn delete(&mut self, href: &str, user: User) -> Outcome {
        let object = self.find(href)?;
        let kind = object.kind;
        match kind {
            _ if object.body["deleted"] == true => {
                // The real token is known only for labels. Clients match on its ending.
                let noun = if kind == Kind::Label { "label" } else { "object" };
                return Err(Reply::refusal(&format!("{noun}_already_deleted"), "Already deleted"));
            }
            Kind::Ven | Kind::FirewallSettings | Kind::EventSettings | Kind::WorkloadSettings => {
                return Err(Reply::empty(405));
            }
            Kind::Workload if object.body["managed"] == true => {
                return Err(Reply::refusal(
                    "method_not_allowed_error",
                    "A workload with a VEN must be unpaired",
                ));
            }
            _ => self.check_unused(object)?,
        }
        self.leave_groups(href, user);
        if kind.is_rule() {
            self.touch(parent(href), user);
        }
        let mut marks = stamp("deleted", user);
        merge(&mut marks, &stamp("updated", user));
        if kind.is_soft_deleted() {
            marks["deleted"] = true.into();
        } else if self.active.contains_key(href) {
            marks["update_type"] = "delete".into();
            let rules: Vec<_> =
                below(&self.objects, href).map(|rule| rule.href().to_owned()).collect();
            rules.iter().for_each(|rule| self.patch(rule, &marks));
        } else {
            remove_family(&mut self.objects, href);
            self.pairing_keys.remove(href);
        }
        self.patch(href, &marks);
        Ok(Reply::empty(204))
    }

    fn replace_rules(&mut self, rule_set: &str, rules: &Value, user: User) -> Outcome<()> {
        let collection = format!("{rule_set}/sec_rules");
        let old: Vec<_> =
            members(&self.objects, &collection).iter().map(|rule| rule.href().to_owned()).collect();
        old.iter().try_for_each(|rule| self.delete(rule, user).map(drop))?;
        items(rules)
            .iter()
            .try_for_each(|rule| self.create(Kind::Rule, &collection, rule, user).map(drop))
    }

    /// The label groups that hold `href` as a subgroup.
    pub fn groups_holding(&self, href: &str) -> Vec<&Object> {
        let holds = |group: &&Object| {
            items(&group.body["sub_groups"]).iter().any(|member| member["href"] == href)
        };
        members(&self.objects, &format!("{}/sec_policy/draft/label_groups", self.org))
            .into_iter()
            .filter(holds)
            .collect()
    }

    /// A deleted subgroup leaves its parents, which turns them pending.
    fn leave_groups(&mut self, href: &str, user: User) {
        for group in self.groups_holding(href).into_iter().cloned().collect::<Vec<_>>() {
            let rest: Vec<_> = items(&group.body["sub_groups"])
                .iter()
                .filter(|member| member["href"] != href)
                .collect();
            self.patch(group.href(), &json!({"sub_groups": rest}));
            self.touch(group.href(), user);
        }
    }

    /// Refuses to delete an object in use. For one that is not versioned, a use in the active
    /// policy counts too.
    fn check_unused(&self, object: &Object) -> Outcome<()> {
        if object.kind.is_rule() {
            return Ok(());
        }
        let active = self.active.values().filter(|_| !object.kind.is_versioned());
        let holds = |user: &&Object| match (object.kind, user.kind) {
            (Kind::LabelType, Kind::Label) => user.body["key"] == object.body["key"],
            (Kind::LabelGroup, Kind::LabelGroup) | (_, Kind::Report | Kind::Ven) => false,
            _ => references(&user.body).iter().any(|href| href == object.href()),
        };
        let Some(user) =
            self.objects.values().chain(active).filter(|user| user.is_live()).find(holds)
        else {
            return Ok(());
        };
        let token = match (object.kind, user.kind) {
            (Kind::Label, Kind::LabelGroup) => "label_referenced_by_label_group",
            (Kind::Label, Kind::Workload) => "label_still_has_associated_agent_info",
            (Kind::Label, Kind::RuleSet | Kind::Rule | Kind::DenyRule) => {
                "label_still_has_associated_rule_set"
            }
            (Kind::IpList, _) => "ip_list_referenced",
            (Kind::Service, _) => "service_referenced",
            // The real tokens of the other cases are not known.
            _ => "object_referenced",
        };
        Err(Reply::refusal(token, "The object cannot be deleted while it is in use"))
    }
}
