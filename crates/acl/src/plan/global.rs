//! Policies and roles, which are matched by name.

use std::collections::HashMap;

use palisade_consul::acl::{Collection, POLICIES, ROLES, Role};
use palisade_model::Model;

use super::{Planner, Stage, Step, details};

impl<'a> Planner<'a> {
    pub(super) fn policies(&mut self) {
        let live = index(&self.live.primary.policies, |policy| &policy.name);
        for declared in &self.desired.policies {
            let policy = &declared.object;
            let current = live.get(&policy.name.to_lowercase()).map(|it| (it.id.as_str(), *it));
            let wanted = if declared.is_absent { None } else { Some(policy) };
            self.plan_object(Stage::Policies, &POLICIES, &policy.name, wanted, current);
            let may_be_scoped =
                policy.rules.contains("namespace") || policy.rules.contains("partition");
            if may_be_scoped
                && !self.live.primary.is_enterprise
                && palisade_rules::parse(&policy.rules).rules.needs_enterprise()
            {
                let problem = "this server ignores rules inside `namespace` and `partition` blocks";
                self.problems.warning(&declared.place, problem, "They need Consul Enterprise.");
            }
        }
    }

    pub(super) fn roles(&mut self) {
        let live = index(&self.live.primary.roles, |role| &role.name);
        for declared in &self.desired.roles {
            let role = Role {
                policies: self.by_name(&declared.object.policies),
                ..declared.object.clone()
            };
            let current = live.get(&role.name.to_lowercase()).map(|it| (it.id.as_str(), *it));
            let wanted = if declared.is_absent { None } else { Some(&role) };
            self.plan_object(Stage::Roles, &ROLES, &role.name, wanted, current);
        }
    }

    /// Adds the step, if any, that turns `current` into `wanted`. `None` stands for no object.
    fn plan_object<T: Model>(
        &mut self,
        stage: Stage,
        kind: &'static Collection,
        name: &str,
        wanted: Option<&T>,
        current: Option<(&'a str, &T)>,
    ) {
        let (id, current) = current.unzip();
        self.named.extend(id.map(|id| (self.live.primary.name.as_str(), id)));
        let Some(wanted) = wanted else {
            return self.plan.steps.extend(id.map(|id| Step::delete(kind, name, id)));
        };
        let details = details::between(current, wanted);
        if current.is_none() || !details.is_empty() {
            self.plan.steps.push(Step::write(stage, kind, name, id, details, wanted.to_api()));
        }
    }
}

fn index<T>(objects: &[T], name: fn(&T) -> &String) -> HashMap<String, &T> {
    objects.iter().map(|it| (name(it).to_lowercase(), it)).collect()
}
