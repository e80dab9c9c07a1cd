use anyhow::{Result, ensure};
use palisade_model::{Attribute, Check, Model, field};
use palisade_plugin::{Context, Plan};

use super::{SCOPES, Scope, void};
use crate::fields::{
    Deletion, DraftFields, External, FieldOptions, History, Pending, check_one_of,
};
use crate::kind::{self, Kind};
use crate::references::{LabelGroupRef, LabelRef, WorkloadRef};
use crate::row::Row;
use crate::{Feature, Href, Object, Session};

/// The scopes within which a group of rules applies.
///
/// Its rules are resources of their own. Destroying it fails while it holds a rule that the run has
/// not destroyed, such as another team's.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(enabled, scopes), inert(name, description), unknown(ip_tables_rules))]
pub struct RuleSet {
    /// The rule set's name, unique among rule sets.
    #[field(required, short)]
    pub name: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// When it is false, none of its rules allows or blocks anything.
    #[field(default = true)]
    pub enabled: bool,
    /// The rules apply within each scope separately. An empty block is every workload.
    #[field(required, unordered, codec = SCOPES)]
    pub scopes: Vec<Scope>,
    /// A custom iptables rule for Linux workloads.
    #[field(set)]
    pub ip_tables_rules: Vec<IpTablesRule>,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: DraftFields,
}

#[derive(Clone, Debug, Default, Model)]
pub struct IpTablesRule {
    /// A rule that is not enabled stays in the rule set, and no workload runs it.
    #[field(required, always)]
    pub enabled: bool,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// Whether the statements are for IPv4 (`4`) or IPv6 (`6`).
    #[field(required, one_of = &["4", "6"])]
    pub ip_version: String,
    /// Who runs the statements. One actor to a block.
    #[field(required, set)]
    pub actors: Vec<IpTablesActor>,
    /// An iptables rule that the actors add to their firewalls.
    #[field(required, set)]
    pub statements: Vec<IpTablesStatement>,
    /// The path by which the PCE refers to this iptables rule.
    #[field(volatile)]
    pub href: Href,
    /// The change that waits to be provisioned: `create`, `update`, `delete` or none.
    #[field(volatile)]
    pub update_type: Pending,
    #[field(flatten, volatile)]
    pub history: History,
    #[field(flatten)]
    pub deletion: Deletion,
}

#[derive(Clone, Debug, Default, Model)]
pub struct IpTablesActor {
    /// `ams` stands for all workloads in the rule set's scopes.
    #[field(one_of = &["ams"])]
    pub actors: String,
    /// The workloads with this label.
    #[field(set)]
    pub label: Option<LabelRef>,
    /// The workloads with any label of this group.
    #[field(set)]
    pub label_group: Option<LabelGroupRef>,
    /// A single workload, whatever its labels.
    #[field(set)]
    pub workload: Option<WorkloadRef>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct IpTablesStatement {
    /// The iptables table that gets the rule, as after `-t`.
    #[field(required, one_of = &["nat", "mangle", "filter"])]
    pub table_name: String,
    /// The chain of that table that gets the rule, as after `-A`.
    #[field(required, one_of = &["PREROUTING", "INPUT", "OUTPUT", "FORWARD", "POSTROUTING"])]
    pub chain_name: String,
    /// The rest of the iptables rule, such as `-p tcp --dport 80 -j ACCEPT`.
    #[field(required)]
    pub parameters: String,
}

impl Object for RuleSet {
    const TYPE: &str = "illumio-core_rule_set";
    const KIND: &Kind = &kind::RULE_SET;

    fn validate(&self, check: &mut Check) {
        for (index, scope) in self.scopes.iter().enumerate() {
            scope.validate(check, &format!("scopes.{index}"));
        }
        for (index, rule) in self.ip_tables_rules.iter().enumerate() {
            for (place, actor) in rule.actors.iter().enumerate() {
                let choices = [
                    (field!(actor.actors), !actor.actors.is_empty()),
                    (field!(actor.label), actor.label.is_some()),
                    (field!(actor.label_group), actor.label_group.is_some()),
                    (field!(actor.workload), actor.workload.is_some()),
                ];
                check_one_of(check, &format!("ip_tables_rules.{index}.actors.{place}"), &choices);
            }
        }
    }

    fn features(&self) -> Vec<Feature> {
        Feature::used([(self.scopes.iter().any(Scope::excludes), Feature::EXCLUSION)])
    }

    /// The PCE deletes a rule set's rules with it. Terraform has destroyed its own rules by now, so
    /// any that remain are someone else's.
    fn delete(&self, href: &Href, cx: &mut Context<Session>) -> Result<()> {
        let draft = cx.client.pce.fetch(href)?.unwrap_or_default();
        let mut remaining = Vec::new();
        for rule in draft.rules() {
            if !rule.is_marked_for_deletion() && !draft.is_marked_for_deletion() {
                remaining.push(format!("{} (last written by {})", rule.href(), rule.author()));
            }
        }
        ensure!(
            remaining.is_empty(),
            "the rule set {:?} was not deleted, because it holds rules that this run has not \
             destroyed:\n\n  {}\n\nHave their owners move or delete them, or import them so that \
             the plan shows them. A rule of this configuration must take its `rule_set_href` from \
             this resource.",
            self.name,
            remaining.join("\n  ")
        );
        cx.client.provisioner.delete_draft(href)
    }

    /// Records the planned scopes, since the rules in this rule set are planned next and are
    /// checked against them.
    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        let (Some(prior), Some(session)) = (prior, plan.client) else { return Ok(()) };
        if !plan.changes(field!(self.scopes)) {
            return Ok(());
        }
        let href = &prior.draft.identity.href;
        let planned = if plan.known(field!(self.scopes)) { Some(self.to_value()) } else { None };
        session.rule_sets.insert(href, planned);
        for problem in void::check_scopes(session, href, &self.scopes).unwrap_or_default() {
            plan.warn(&problem.path, problem.message);
        }
        Ok(())
    }
}
