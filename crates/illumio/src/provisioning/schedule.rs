//! The order of one run: drafts, then provisioning, then full enforcement. Nothing here does I/O.
//!
//! A provider cannot see Terraform's graph. But Terraform plans and applies a resource only after
//! all that it depends on. So if something arrives too early or too late, a `depends_on` is
//! missing.

use anyhow::{Result, bail};
use parking_lot::Mutex;

use super::ProvisioningMode;

/// How far the provisioning resource has come in this process.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Stage {
    #[default]
    Unseen,
    /// It was planned, with nothing to do.
    Idle,
    /// It was planned, and will provision.
    Due,
    /// It has provisioned, or is destroyed.
    Over,
}

/// What a planned change of the policy may do to a host in full enforcement.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DraftEffect {
    pub may_grant: bool,
    pub may_revoke: bool,
}

/// A planned change of a host.
#[derive(Clone, Copy, Debug)]
pub(crate) enum HostChange {
    /// It enters full enforcement, or gets other labels while in it. Its rules must be active
    /// first.
    NeedsRules,
    LeavesFull,
}

/// A planned change that, together with the two others, could leave a deny out of the active policy
/// for a while.
#[derive(Clone, Copy, Debug)]
pub(crate) enum DenyStep {
    /// A deny rule or a boundary is created, or changed in what it blocks.
    Written,
    /// A deny rule or a boundary is removed.
    Removed,
    /// A deletion that provisions drafts at once, without waiting for the provisioning resource.
    ProvisionsEarly,
}

pub(crate) struct Schedule {
    mode: ProvisioningMode,
    seen: Mutex<Seen>,
}

/// What has been planned so far. Each text names the first such object, for messages.
#[derive(Default)]
struct Seen {
    stage: Stage,
    has_drafts: bool,
    grant: Option<String>,
    revocation: Option<String>,
    host_needing_rules: Option<String>,
    host_leaving_full: Option<String>,
    written_deny: Option<String>,
    removed_deny: Option<String>,
    early_deletion: Option<String>,
}

impl Schedule {
    pub fn new(mode: ProvisioningMode) -> Self {
        Self { mode, seen: Mutex::default() }
    }

    /// Plans a create or update of the policy object `name`.
    pub fn plan_draft(&self, name: &str, effect: DraftEffect) -> Result<()> {
        let mut seen = self.seen.lock();
        if seen.stage == Stage::Idle {
            bail!(
                "{name} would stay a draft, because the provisioning resource does not wait for it. \
                 Add this resource, or its module, to the `depends_on` of \
                 `illumio-core_provisioning`. Use one of those for each provider."
            );
        }
        seen.has_drafts = true;
        if effect.may_grant {
            if let Some(host) = &seen.host_needing_rules {
                bail!(self.host_before_rules(host, name));
            }
            seen.grant.get_or_insert_with(|| name.to_owned());
        }
        if effect.may_revoke { self.note_revocation(&mut seen, name) } else { Ok(()) }
    }

    /// Plans the removal of an allow rule or a rule set.
    pub fn plan_revocation(&self, name: &str) -> Result<()> {
        self.note_revocation(&mut self.seen.lock(), name)
    }

    /// Refuses a run in which an old deny could leave the active policy before the new one is in it.
    pub fn plan_deny_step(&self, name: &str, step: DenyStep) -> Result<()> {
        if self.mode == ProvisioningMode::File {
            return Ok(());
        }
        let mut seen = self.seen.lock();
        let first = match step {
            DenyStep::Written => &mut seen.written_deny,
            DenyStep::Removed => &mut seen.removed_deny,
            DenyStep::ProvisionsEarly => &mut seen.early_deletion,
        };
        first.get_or_insert_with(|| name.to_owned());
        if let (Some(written), Some(removed), Some(deletion)) =
            (&seen.written_deny, &seen.removed_deny, &seen.early_deletion)
        {
            bail!(
                "this run removes {removed} and writes {written}. Deleting {deletion} can provision \
                 the removal first, and for a while neither would block anything. Keep {deletion} \
                 in this run, and delete it in the next. To rename a resource, add a `moved` block."
            );
        }
        Ok(())
    }

    /// Notes a draft that is planned or written, and tells whether it is too late for the
    /// provisioning resource to take it.
    pub fn misses_provisioning(&self) -> bool {
        let mut seen = self.seen.lock();
        seen.has_drafts = true;
        matches!(seen.stage, Stage::Idle | Stage::Over)
    }

    pub fn has_drafts(&self) -> bool {
        self.seen.lock().has_drafts
    }

    /// Plans the provisioning resource to run.
    pub fn plan_provisioning(&self) {
        self.seen.lock().stage = Stage::Due;
    }

    /// Plans the provisioning resource to run only if drafts were planned. Returns whether it runs.
    pub fn plan_provisioning_for_drafts(&self) -> bool {
        let mut seen = self.seen.lock();
        if seen.has_drafts {
            seen.stage = Stage::Due;
        } else if seen.stage == Stage::Unseen {
            seen.stage = Stage::Idle;
        }
        seen.has_drafts
    }

    pub fn is_provisioning_due(&self) -> bool {
        self.seen.lock().stage == Stage::Due
    }

    /// Call before the provisioning resource gathers the drafts. A draft that is written after this
    /// provisions itself.
    pub fn close(&self) {
        self.seen.lock().stage = Stage::Over;
    }

    pub fn plan_host(&self, host: &str, change: HostChange) -> Result<()> {
        let mut seen = self.seen.lock();
        match change {
            HostChange::NeedsRules => {
                if let (Some(grant), Stage::Unseen) = (&seen.grant, seen.stage) {
                    bail!(self.host_before_rules(host, grant));
                }
                seen.host_needing_rules.get_or_insert_with(|| host.to_owned());
            }
            HostChange::LeavesFull => {
                if let Some(revocation) = &seen.revocation {
                    bail!(rules_go_before_host(host, revocation));
                }
                seen.host_leaving_full.get_or_insert_with(|| host.to_owned());
            }
        }
        Ok(())
    }

    /// Checks the order again at apply, since the plan may have had the right one only by chance.
    pub fn ensure_provisioned_before(&self, host: &str) -> Result<()> {
        match self.seen.lock().stage {
            Stage::Idle | Stage::Over => Ok(()),
            Stage::Unseen | Stage::Due => bail!(self.host_before_rules(host, "the policy")),
        }
    }

    /// Refuses a plan that both revokes access and takes a host out of full enforcement. That is
    /// safe in `file` mode, where provisioning comes after the whole apply.
    fn note_revocation(&self, seen: &mut Seen, name: &str) -> Result<()> {
        if self.mode == ProvisioningMode::File {
            return Ok(());
        }
        if let Some(host) = &seen.host_leaving_full {
            bail!(rules_go_before_host(host, name));
        }
        seen.revocation.get_or_insert_with(|| name.to_owned());
        Ok(())
    }

    fn host_before_rules(&self, host: &str, draft: &str) -> String {
        let advice = match self.mode {
            ProvisioningMode::Resource => {
                "Give the host's resource `depends_on = [illumio-core_provisioning.NAME]`, and have \
                 that depend on the policy. If a rule refers to the host's resource, change the \
                 host in a later run."
            }
            ProvisioningMode::File => {
                "Apply and provision the policy first, and change the mode in a later run. Or set \
                 `provisioning = \"resource\"`, and give the host's resource `depends_on = \
                 [illumio-core_provisioning.NAME]`."
            }
        };
        format!(
            "{host} could be in full enforcement while this run's change of {draft} is still a \
             draft, and block what that allows. {advice}"
        )
    }
}

fn rules_go_before_host(host: &str, revocation: &str) -> String {
    format!(
        "this run takes {host} out of full enforcement, and changes or removes {revocation}. \
         Terraform may provision first, and the host would then block what that allowed. Apply the \
         host's `enforcement_mode` in one run, and change the policy in the next."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plans the steps in this order, and gives the first refusal.
    fn refusal(mode: ProvisioningMode, steps: &str) -> Option<String> {
        let schedule = Schedule::new(mode);
        let plan = |step| match step {
            "grant" => {
                schedule.plan_draft("it", DraftEffect { may_grant: true, may_revoke: false })
            }
            "deny" => schedule.plan_draft("it", DraftEffect::default()),
            "revoke" => schedule.plan_revocation("it"),
            "new_deny" => schedule.plan_deny_step("it", DenyStep::Written),
            "old_deny" => schedule.plan_deny_step("it", DenyStep::Removed),
            "delete" => schedule.plan_deny_step("it", DenyStep::ProvisionsEarly),
            "raise" => schedule.plan_host("host", HostChange::NeedsRules),
            "lower" => schedule.plan_host("host", HostChange::LeavesFull),
            _ => {
                schedule.plan_provisioning_for_drafts();
                Ok(())
            }
        };
        steps.split(' ').try_for_each(plan).err().map(|error| error.to_string())
    }

    #[test]
    fn only_an_order_that_could_cut_a_host_off_or_leave_a_draft_is_refused() {
        for (mode, steps, words) in [
            (ProvisioningMode::Resource, "grant provision raise", None),
            (ProvisioningMode::Resource, "grant provision deny", None),
            (ProvisioningMode::Resource, "raise deny provision", None),
            (ProvisioningMode::Resource, "lower grant provision", None),
            (ProvisioningMode::Resource, "provision deny", Some("would stay a draft")),
            (ProvisioningMode::Resource, "raise grant", Some("depends_on")),
            (ProvisioningMode::Resource, "grant raise", Some("depends_on")),
            (ProvisioningMode::Resource, "grant provision raise grant", Some("depends_on")),
            (ProvisioningMode::Resource, "revoke provision lower", Some("in the next")),
            (ProvisioningMode::Resource, "lower revoke", Some("in the next")),
            (ProvisioningMode::Resource, "old_deny new_deny provision", None),
            (ProvisioningMode::Resource, "old_deny delete provision", None),
            (ProvisioningMode::Resource, "old_deny delete new_deny", Some("neither would block")),
            (ProvisioningMode::Resource, "new_deny old_deny delete", Some("neither would block")),
            (ProvisioningMode::File, "new_deny old_deny delete", None),
            (ProvisioningMode::File, "grant raise", Some("provision the policy first")),
            (ProvisioningMode::File, "revoke lower revoke", None),
        ] {
            match (refusal(mode, steps), words) {
                (Some(refusal), Some(words)) => assert!(refusal.contains(words), "{refusal}"),
                (refusal, words) => assert_eq!(refusal.as_deref(), words, "{steps}"),
            }
        }
    }

    #[test]
    fn a_draft_is_either_taken_by_the_provisioning_resource_or_told_that_it_is_not() {
        let schedule = Schedule::new(ProvisioningMode::Resource);
        assert!(!schedule.misses_provisioning());
        assert!(schedule.plan_provisioning_for_drafts());
        assert!(!schedule.misses_provisioning());
        assert!(schedule.ensure_provisioned_before("host").is_err());
        schedule.close();
        assert!(schedule.misses_provisioning());
        assert!(schedule.ensure_provisioned_before("host").is_ok());
    }
}
