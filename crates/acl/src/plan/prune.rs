//! Objects that the files do not name.

use std::collections::HashSet;

use palisade_consul::acl::{BINDING_RULES, BindType, Collection, POLICIES, ROLES, TOKENS, names};

use super::{Planner, Step, auth, tokens};
use crate::desired::Link;
use crate::live::Snapshot;
use crate::prune_scope::Maker;

type Needed = HashSet<(&'static str, String)>;

impl<'a> Planner<'a> {
    pub(super) fn unnamed(&mut self) {
        let needed = self.needed();
        let in_use = |links: [Link<'_>; 2]| {
            let is_needed = links.iter().any(|link| needed.contains(&link.key()));
            if is_needed { Some("the files or an object that stays link to it") } else { None }
        };
        let primary = &self.live.primary;
        for policy in primary.policies.iter().filter(|it| !primary.is_builtin(it)) {
            let reason = in_use([Link::Policy(&policy.name), Link::Policy(&policy.id)]);
            self.prune_or_count(
                &primary.name,
                Step::delete(&POLICIES, &policy.name, &policy.id),
                reason,
            );
        }
        for role in primary.roles.iter() {
            let reason = in_use([Link::Role(&role.name), Link::Role(&role.id)]);
            self.prune_or_count(&primary.name, Step::delete(&ROLES, &role.name, &role.id), reason);
        }
        for snapshot in self.live.managed() {
            self.unnamed_in(snapshot, &needed);
        }
    }

    fn unnamed_in(&mut self, snapshot: &'a Snapshot, needed: &Needed) {
        let (home, is_primary) = (snapshot.name.as_str(), snapshot.name == self.live.primary.name);
        for live in snapshot
            .tokens
            .iter()
            .filter(|it| it.auth_method.is_empty() && (is_primary || it.token.local))
        {
            let token = &live.token;
            if token.accessor_id != names::ANONYMOUS_TOKEN {
                let step = Step::delete(&TOKENS, &tokens::title(token), &token.accessor_id);
                let reason = if token.accessor_id == self.live.caller {
                    Some("it is running this command")
                } else if self.kept.contains(token.accessor_id.as_str()) {
                    Some("its rotation is under way")
                } else {
                    None
                };
                self.prune_or_count(
                    home,
                    if token.local { step.within(home) } else { step },
                    reason,
                );
            }
        }
        for rule in &snapshot.binding_rules {
            self.prune_or_count(
                home,
                Step::delete(&BINDING_RULES, &auth::title(rule), &rule.id).within(home),
                None,
            );
        }
        let logins: HashSet<_> =
            snapshot.tokens.iter().map(|it| it.auth_method.to_lowercase()).collect();
        for method in &snapshot.auth_methods {
            let reason = if logins.contains(&method.name.to_lowercase()) {
                Some("its login tokens would go with it")
            } else if needed.contains(&Link::AuthMethod(&method.name).key()) {
                Some("a binding rule that stays uses it")
            } else {
                None
            };
            self.prune_or_count(home, auth::method_deletion(&method.name).within(home), reason);
        }
    }

    /// Handles an object that the files may not name. With `--prune` it is deleted, unless it is
    /// out of scope or there is a reason to spare it. Otherwise it is counted as left alone.
    fn prune_or_count(&mut self, home: &str, deletion: Step, reason_to_spare: Option<&str>) {
        if self.named.contains(&(home, deletion.id.as_str())) {
            return;
        }
        match reason_to_spare {
            _ if !self.is_in_scope(deletion.kind, &deletion.name) => {}
            None if self.options.prune => {
                if *deletion.kind == TOKENS
                    && let Some(maker) = Maker::of(&deletion.name)
                {
                    let warning = format!(
                        "warning: this prunes tokens that look as if {0} made them. To keep them, add `prune_scope: {{except_made_by: [{0}]}}`",
                        maker.name()
                    );
                    if !self.plan.warnings.contains(&warning) {
                        self.plan.warnings.push(warning);
                    }
                }
                return self.plan.steps.push(deletion);
            }
            Some(reason) if self.options.prune => {
                self.plan.spared.push(format!("{}: {reason}", deletion.title()))
            }
            _ => {}
        }
        self.plan.unnamed += 1;
    }

    fn is_in_scope(&self, kind: &Collection, name: &str) -> bool {
        self.desired.prune_scope.admits(kind, name)
    }

    /// The objects that must not be pruned: those that the files link to, and those that give
    /// rights to a token, role or binding rule that stays.
    fn needed(&self) -> Needed {
        let primary = &self.live.primary;
        let is_named = |id: &str| self.named.contains(&(primary.name.as_str(), id));
        let mut needed: Needed = self.desired.links().map(|(_, link)| link.key()).collect();
        let lasting = [self.live.caller.as_str(), names::ANONYMOUS_TOKEN];
        for live in self.live.managed().flat_map(|it| &it.tokens) {
            let (token, accessor) = (&live.token, live.token.accessor_id.as_str());
            let stays = lasting.contains(&accessor)
                || self.kept.contains(accessor)
                || !live.auth_method.is_empty()
                || !self.is_in_scope(&TOKENS, &tokens::title(token));
            if stays && !is_named(accessor) {
                needed.extend(token.policies.iter().map(|name| Link::Policy(name).key()));
                needed.extend(token.roles.iter().map(|name| Link::Role(name).key()));
            }
        }
        for rule in self.live.managed().flat_map(|it| &it.binding_rules) {
            if !self.is_in_scope(&BINDING_RULES, &auth::title(rule)) {
                needed.insert(Link::AuthMethod(&rule.auth_method).key());
                let bound = match rule.bind_type {
                    BindType::Role => Link::Role(&rule.bind_name),
                    BindType::Policy => Link::Policy(&rule.bind_name),
                    _ => continue,
                };
                needed.insert(bound.key());
            }
        }
        for role in primary.roles.iter().filter(|it| !is_named(&it.id)) {
            let is_linked =
                [&role.name, &role.id].iter().any(|it| needed.contains(&Link::Role(it).key()));
            if is_linked || !self.is_in_scope(&ROLES, &role.name) {
                needed.extend(role.policies.iter().map(|name| Link::Policy(name).key()));
            }
        }
        needed
    }
}
