//! `palisade acl who-can`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use palisade_access::Outcome;
use palisade_consul::rights::{Basis, Estate, Found, Holder, Key, StoredBinding};
use palisade_output::{counted, plain_line, print_styled, say};
use palisade_rules::Right;
use serde::Serialize;

use super::reason::{ASSUMED_DENY, Reason, leads_to, master_right};
use super::view::{Source, View};
use super::{ERROR, Question};

#[derive(Args)]
#[command(after_help = "The exit code is 2 on an error, or if it cannot be told for some holder.")]
pub struct WhoCan {
    #[command(flatten)]
    question: Question,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
}

#[derive(Default, Serialize)]
struct Answer {
    right: String,
    datacenter: Option<String>,
    tokens: Vec<Entry>,
    roles: Vec<Entry>,
    binding_rules: Vec<Entry>,
    /// Those that lack the right, and can give it to themselves.
    through_acl_write: Vec<Entry>,
    unknown: Vec<Entry>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Entry {
    holder: String,
    #[serde(flatten)]
    identity: Identity,
    #[serde(flatten)]
    reason: Reason,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Identity {
    /// Files need not give a token's accessor.
    Token {
        accessor_id: Option<String>,
        description: String,
    },
    Role {
        name: String,
    },
    BindingRule {
        id: Option<String>,
        auth_method: String,
        selector: String,
        bind_type: String,
        bind_name: String,
    },
}

impl WhoCan {
    pub fn run(&self) -> Result<ExitCode> {
        let right = self.question.right()?;
        let mut view = self.source.open()?;
        let holders = view.estate.holders();
        view.read_rules_of(&holders)?;

        let mut answer = Answer {
            right: right.to_string(),
            datacenter: view.datacenter.clone(),
            ..Answer::default()
        };
        for holder in holders {
            if let Some(identity) = Identity::of(&view.estate, &holder) {
                let title = view.estate.title(&holder).unwrap_or_default();
                answer.enter(identity, &right, |right| {
                    Some((title.clone(), view.decide(&holder, right)))
                });
            }
        }
        for (key, binding) in &view.estate.bindings {
            answer.enter(Identity::from(binding.as_ref()), &right, |right| {
                through_rule(&view, key, binding, right)
            });
        }
        for list in [&mut answer.tokens, &mut answer.roles, &mut answer.through_acl_write] {
            list.sort_by(|a, b| a.holder.cmp(&b.holder));
        }
        answer.notes.extend(leads_to(&right));
        if view.assumes_deny {
            answer.notes.push(ASSUMED_DENY.into());
        }
        answer.notes.extend(view.estate.gap.map(|gap| format!("There may be others: {gap}.")));
        if self.json {
            say(serde_json::to_string_pretty(&answer)?);
        } else {
            print_styled(&answer.text());
        }
        Ok(if answer.unknown.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(ERROR) })
    }
}

/// The most open decision among the logins that one binding rule applies to. A login that has the
/// right only through another rule does not count.
fn through_rule(
    view: &View,
    key: &Key,
    binding: &StoredBinding,
    right: &Right,
) -> Option<(String, Found)> {
    let mut alone = None;
    let mut found = Vec::new();
    for login in view.estate.logins_through(binding) {
        let holder = Holder::Login(login);
        let decided = view.decide(&holder, right);
        let is_anothers =
            matches!(&decided.decision.basis, Basis::Rule(it) if !it.objects.contains(key));
        if is_anothers && decided.decision.outcome() == Outcome::Allowed {
            // The rule still counts if it would give the right without the other.
            let estate = alone.get_or_insert_with(|| view.estate.with_only_binding(key));
            let own = estate.decide(&holder, right, decided.datacenter.as_deref());
            if own.outcome() == Outcome::Denied {
                continue;
            }
        }
        found.push((view.estate.title(&holder).unwrap_or_default(), decided));
    }
    found.into_iter().min_by_key(|(_, it)| it.decision.outcome())
}

impl Identity {
    /// `None` for a login, which is listed by its binding rules.
    fn of(estate: &Estate, holder: &Holder) -> Option<Self> {
        match holder {
            Holder::Token(key) => estate.tokens.get(key).map(|it| Self::Token {
                accessor_id: unless_empty(&it.accessor),
                description: it.description.clone(),
            }),
            Holder::Role(key) => {
                estate.roles.get(key).map(|it| Self::Role { name: it.name.clone() })
            }
            _ => None,
        }
    }
}

impl From<&StoredBinding> for Identity {
    fn from(StoredBinding { rule, .. }: &StoredBinding) -> Self {
        Self::BindingRule {
            id: unless_empty(&rule.id),
            auth_method: rule.auth_method.clone(),
            selector: rule.selector.clone(),
            bind_type: rule.bind_type.to_string(),
            bind_name: rule.bind_name.clone(),
        }
    }
}

fn unless_empty(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(text.into()) }
}

impl Answer {
    /// Puts a holder in its list, if it belongs in one. `decide` gives its title and a decision.
    fn enter(
        &mut self,
        identity: Identity,
        right: &Right,
        decide: impl Fn(&Right) -> Option<(String, Found)>,
    ) {
        let decided = decide(right);
        let outcome = decided.as_ref().map_or(Outcome::Denied, |(_, it)| it.decision.outcome());
        let (list, decided) = match (outcome, &identity) {
            (Outcome::Allowed, Identity::Token { .. }) => (&mut self.tokens, decided),
            (Outcome::Allowed, Identity::Role { .. }) => (&mut self.roles, decided),
            (Outcome::Allowed, Identity::BindingRule { .. }) => (&mut self.binding_rules, decided),
            (Outcome::Unknown | Outcome::Partial, _) => (&mut self.unknown, decided),
            (Outcome::Denied, _) => {
                let master = decide(&master_right())
                    .filter(|(_, it)| it.decision.outcome() == Outcome::Allowed);
                (&mut self.through_acl_write, master)
            }
        };
        list.extend(decided.map(|(holder, found)| Entry {
            holder,
            identity,
            reason: found.into(),
        }));
    }

    fn text(&self) -> String {
        let place = self.datacenter.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
        let counts = format!(
            "{}, {} and {}",
            counted(self.tokens.len(), "token"),
            counted(self.roles.len(), "role"),
            counted(self.binding_rules.len(), "binding rule")
        );
        let mut lines = vec![format!("{counts} may {}{place}.", self.right)];
        for (heading, entries) in [
            ("Tokens", &self.tokens),
            ("Roles", &self.roles),
            ("Binding rules", &self.binding_rules),
            (
                "Denied, but `acl = \"write\"` lets them give themselves any right",
                &self.through_acl_write,
            ),
            ("Cannot be told", &self.unknown),
        ] {
            if !entries.is_empty() {
                lines.extend([String::new(), format!("{heading}:")]);
            }
            for Entry { holder, reason, .. } in entries {
                let limit =
                    if self.datacenter.is_none() { reason.datacenter.as_ref() } else { None };
                lines.push(format!(
                    "  {holder}{}",
                    limit.map(|it| format!(", in {it}")).unwrap_or_default()
                ));
                lines.push(format!("    {}", reason.reason));
                lines.extend(reason.doubts.iter().map(|it| format!("    not known: {it}")));
            }
        }
        if !self.notes.is_empty() {
            lines.push(String::new());
            lines.extend(self.notes.iter().cloned());
        }
        lines.iter().map(|line| plain_line(line) + "\n").collect()
    }
}
