//! Auth methods and binding rules, which each datacenter keeps for itself.

use palisade_consul::acl::{
    AUTH_METHODS, AuthMethod, BINDING_RULES, BindingRule, is_secret_setting,
};
use palisade_model::Model;

use super::{Planner, Stage, Step, details};
use crate::desired::WantedRule;
use crate::live::Snapshot;

impl<'a> Planner<'a> {
    pub(super) fn auth_methods(&mut self, snapshot: &'a Snapshot) {
        for declared in self.at(snapshot, &self.desired.auth_methods) {
            let (method, config) = (&declared.object.method, &declared.object.config);
            let current =
                snapshot.auth_methods.iter().find(|it| it.name.eq_ignore_ascii_case(&method.name));
            let id = current.map(|it| it.name.as_str());
            self.named.extend(id.map(|id| (snapshot.name.as_str(), id)));
            if declared.is_absent {
                self.plan.steps.extend(id.map(|name| method_deletion(name).within(&snapshot.name)));
                continue;
            }
            if let Some(current) = current.filter(|it| it.r#type != method.r#type) {
                let problem = format!(
                    "auth method `{}` has the type {}, which Consul cannot change",
                    method.name, current.r#type
                );
                self.problems.error(&declared.place, problem, "Give the new one another name.");
            }
            let before = current.map(AuthMethod::settings).unwrap_or_default();
            let mut after: serde_json::Map<_, _> =
                config.iter().map(|(key, it)| (key.clone(), it.value.clone())).collect();
            // Keep the secret settings that the files leave out, so that applying an export without
            // secrets does not erase them.
            for (key, value) in before.iter().filter(|(key, _)| is_secret_setting(key)) {
                if !config.keys().any(|wanted| wanted.eq_ignore_ascii_case(key)) {
                    after.insert(key.clone(), value.clone());
                }
            }
            let method = AuthMethod { name: id.unwrap_or(&method.name).into(), ..method.clone() };
            let mut details = details::between(current, &method);
            details.extend(details::settings(&before, &after, |key| {
                is_secret_setting(key)
                    || config
                        .iter()
                        .any(|(name, it)| it.is_secret && name.eq_ignore_ascii_case(key))
            }));
            if current.is_none() || !details.is_empty() {
                let step = Step::write(
                    Stage::AuthMethods,
                    &AUTH_METHODS,
                    &method.name,
                    id,
                    details,
                    method.body_with(after),
                );
                self.plan.steps.push(step.within(&snapshot.name));
            }
        }
    }

    pub(super) fn binding_rules(&mut self, snapshot: &'a Snapshot) {
        let declared = self.at(snapshot, &self.desired.binding_rules);
        let mut matches: Vec<Option<&BindingRule>> = vec![None; declared.len()];
        // Match identical rules first, so that a rule matched only by name cannot take their place.
        for is_match in [is_same, has_same_name] {
            for (declared, slot) in
                declared.iter().zip(&mut matches).filter(|(_, slot)| slot.is_none())
            {
                *slot = (snapshot.binding_rules.iter())
                    .filter(|rule| {
                        rule.auth_method.eq_ignore_ascii_case(&declared.object.rule.auth_method)
                    })
                    .filter(|rule| {
                        !self.named.contains(&(snapshot.name.as_str(), rule.id.as_str()))
                    })
                    .find(|rule| is_match(&declared.object, rule));
                self.named.extend(slot.map(|rule| (snapshot.name.as_str(), rule.id.as_str())));
            }
        }
        for (declared, current) in declared.into_iter().zip(matches) {
            let mut rule = declared.object.rule.clone();
            rule.auth_method = current.map_or(rule.auth_method, |it| it.auth_method.clone());
            let (id, details) =
                (current.map(|rule| rule.id.as_str()), details::between(current, &rule));
            let step = match id {
                Some(id) if declared.is_absent => Step::delete(&BINDING_RULES, &title(&rule), id),
                _ if declared.is_absent || details.is_empty() => continue,
                _ => Step::write(
                    Stage::BindingRules,
                    &BINDING_RULES,
                    &title(&rule),
                    id,
                    details,
                    rule.to_api(),
                ),
            };
            self.plan.steps.push(step.within(&snapshot.name));
        }
    }
}

pub fn method_deletion(name: &str) -> Step {
    Step { stage: Stage::AuthMethodDeletions, ..Step::delete(&AUTH_METHODS, name, name) }
}

fn is_same(wanted: &WantedRule, current: &BindingRule) -> bool {
    wanted.rule.description == current.description
        && details::between(Some(current), &wanted.rule).is_empty()
}

fn has_same_name(wanted: &WantedRule, current: &BindingRule) -> bool {
    match &wanted.name {
        Some(name) => current
            .description
            .strip_prefix(name.as_str())
            .is_some_and(|rest| rest == ":" || rest.starts_with(": ")),
        None => !current.description.is_empty() && current.description == wanted.rule.description,
    }
}

pub fn title(rule: &BindingRule) -> String {
    let name = rule.description.trim_end_matches([':', ' ']);
    format!("{}/{}", rule.auth_method, if name.is_empty() { &rule.bind_name } else { name })
}
