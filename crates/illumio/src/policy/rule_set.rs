use anyhow::{Result, ensure};
use palisade_model::{Check, Model};
use palisade_plugin::{Context, Plan};

use super::{SCOPES, Scope, void};
use crate::fields::{Deletion, Draft, External, History, Options, check_one_of, items, text};
use crate::kind::{self, Kind};
use crate::references::{LabelGroupRef, LabelRef, WorkloadRef};
use crate::{Client, Feature, Object};

/// The scopes within which a group of rules applies.
///
/// Its rules are resources of their own. Destroying it fails while it holds a rule that the run has
/// not destroyed, such as another team's.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(enabled, scopes), inert(name, description), unknown(ip_tables_rules))]
pub struct RuleSet {
    /// Unique among rule sets.
    #[field(required, short)]
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Whether its rules have effect.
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
    pub draft: Draft,
}

#[derive(Clone, Debug, Default, Model)]
pub struct IpTablesRule {
    /// Whether it has effect.
    #[field(required, always)]
    pub enabled: bool,
    /// What it is for.
    pub description: String,
    /// The IP version.
    #[field(required, one_of = &["4", "6"])]
    pub ip_version: String,
    /// Who runs the statements. One actor to a block.
    #[field(required, set)]
    pub actors: Vec<IpTablesActor>,
    /// One iptables statement.
    #[field(required, set)]
    pub statements: Vec<Statement>,
    /// Its URI.
    #[field(volatile)]
    pub href: String,
    /// The change that waits to be provisioned.
    #[field(volatile)]
    pub update_type: String,
    #[field(flatten, volatile)]
    pub history: History,
    #[field(flatten)]
    pub deletion: Deletion,
}

#[derive(Clone, Debug, Default, Model)]
pub struct IpTablesActor {
    /// `ams` is all workloads.
    #[field(one_of = &["ams"])]
    pub actors: String,
    /// The workloads with this label.
    #[field(set)]
    pub label: Option<LabelRef>,
    /// The workloads with any label of this group.
    #[field(set)]
    pub label_group: Option<LabelGroupRef>,
    /// One workload.
    #[field(set)]
    pub workload: Option<WorkloadRef>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Statement {
    /// The iptables table.
    #[field(required, one_of = &["nat", "mangle", "filter"])]
    pub table_name: String,
    /// The chain in that table.
    #[field(required, one_of = &["PREROUTING", "INPUT", "OUTPUT", "FORWARD", "POSTROUTING"])]
    pub chain_name: String,
    /// The rest of the statement.
    #[field(required)]
    pub parameters: String,
}

impl Object for RuleSet {
    const TYPE: &str = "illumio-core_rule_set";
    const KIND: &Kind = &kind::RULE_SET;

    fn validate(&self, check: &mut Check) {
        self.scopes
            .iter()
            .enumerate()
            .for_each(|(index, scope)| scope.validate(check, &format!("scopes.{index}")));
        for (index, rule) in self.ip_tables_rules.iter().enumerate() {
            for (place, actor) in rule.actors.iter().enumerate() {
                let choices = [
                    ("actors", !actor.actors.is_empty()),
                    ("label", actor.label.is_some()),
                    ("label_group", actor.label_group.is_some()),
                    ("workload", actor.workload.is_some()),
                ];
                check_one_of(check, &format!("ip_tables_rules.{index}.actors.{place}"), &choices);
            }
        }
    }

    fn features(&self) -> Vec<Feature> {
        Feature::used([(self.scopes.iter().any(Scope::excludes), Feature::EXCLUSION)])
    }

    /// The PCE deletes a rule set's rules with it. Terraform has destroyed its own by now.
    fn delete(&self, href: &str, cx: &mut Context<Client>) -> Result<()> {
        let draft = cx.client.fetch(href)?.unwrap_or_default();
        let mut remaining = Vec::new();
        for rule in items(&draft["rules"]).iter().chain(items(&draft["deny_rules"])) {
            if rule["update_type"] != "delete" && draft["update_type"] != "delete" {
                let (href, author) = (text(&rule["href"]), text(&rule["updated_by"]["href"]));
                remaining.push(format!("{href} (last written by {author})"));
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
        cx.client.delete_draft(href)
    }

    /// Its rules are planned next, and must be held against the scopes as they will be.
    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Client>) -> Result<()> {
        let (Some(prior), Some(pce)) = (prior, plan.client) else { return Ok(()) };
        if !plan.changes("scopes") {
            return Ok(());
        }
        let href = &prior.draft.identity.href;
        pce.rule_sets.insert(href, plan.known("scopes").then(|| self.clone()));
        for problem in void::vet_scopes(pce, href, &self.scopes).unwrap_or_default() {
            plan.warn(&problem.path, problem.message);
        }
        Ok(())
    }
}
