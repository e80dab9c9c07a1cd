//! Whether a run may go on while a secondary holds what the primary lacks.

use anyhow::{Result, bail, ensure};
use palisade_consul::acl::TOKENS;

use super::Operator;
use crate::desired::Desired;
use crate::live::Live;
use crate::mesh::{Rescue, Stranded};
use crate::plan::{Action, Plan, Stage};

/// Decides what to do with what only a secondary holds, and asks the operator if no flag says. This
/// applies to every plan that writes, since any write may restart replication.
pub fn decide(plan: &Plan, operator: &dyn Operator) -> Result<Rescue> {
    let is_at_risk = !plan.stranded.is_empty() && !plan.is_empty() && !plan.is_held;
    if !is_at_risk || plan.rescue != Rescue::Undecided {
        return Ok(plan.rescue);
    }
    let question = "Restarting replication would delete what only the secondaries hold. Copy it to the primary first?";
    ensure!(
        operator.is_present() && operator.approves(question)?,
        "nothing was applied, as restarting replication would delete the only copy of:\n  {}\n\
         Give --copy-mesh to copy these to the primary first, or --discard-mesh to let them go",
        plan.stranded.titles().join("\n  ")
    );
    Ok(Rescue::Copy)
}

/// Fails if the run is likely to restart replication in a secondary that cannot be read, and so may
/// hold anything. Other runs go on, so that one dead datacenter does not hold up the rest.
pub fn ensure_all_read(
    stranded: &Stranded,
    plan: &Plan,
    desired: &Desired,
    live: &Live,
) -> Result<()> {
    if plan.is_held || plan.rescue == Rescue::Discard {
        return Ok(());
    }
    let writes_marked = plan.steps.iter().any(|it| it.stage == Stage::ReplicationToken);
    let creates_unmarked = !desired.marks_replication_token()
        && plan.steps.iter().any(|it| *it.kind == TOKENS && it.action == Action::Create);
    for (name, cause) in &stranded.unread {
        let is_reachable = live.secondaries.iter().any(|it| it.name == *name && it.is_reachable);
        let may_restart_replication =
            writes_marked || plan.handovers.contains(name) || (creates_unmarked && is_reachable);
        if may_restart_replication {
            bail!(
                "nothing was applied, as this may restart replication in {name}, whose config entries and \
                 intentions cannot be read: {cause}. Replication deletes those that the primary lacks. Run with a \
                 management token that {name} knows, or give --discard-mesh to go on"
            );
        }
    }
    Ok(())
}
