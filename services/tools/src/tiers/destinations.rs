//! Whether a call sends something to a place that outside text may have chosen.

use guildhall_config::Tier;
use guildhall_proto::common::Author;
use serde_json::Value;

use super::{TierDecision, ToolRules};
use crate::plan::{Destination, Plan, Subject, TierReason};

const MAX_SHOWN_BYTES: usize = 200;

/// A call has a destination that neither the person nor an owner chose.
#[derive(Debug)]
pub struct Untrusted {
    /// Whether the config would have let the call run.
    pub is_sole_reason: bool,
    /// Whether every untrusted destination is one of the call's subjects. A standing approval can cover only those.
    pub is_about_subjects: bool,
}

/// Makes a call red if one of its destinations is untrusted, and adds the reason.
pub fn check(rules: &ToolRules, plan: &Plan, args: &Value, decision: &mut TierDecision) -> Option<Untrusted> {
    let origins = rules.origins;
    let exposed_by = origins.exposed_by()?;
    let fault = |Destination { written, subject, is_fetch }: &Destination| match origins.author(written) {
        Author::Person => None,
        _ if matches!(subject, Subject::Recipient(_)) && origins.is_named(written) => None,
        Author::Outside if *is_fetch => None,
        _ if rules.lists(subject, args) || *is_fetch && rules.is_reference(subject) => None,
        _ if *is_fetch => Some(TierReason::ComposedAddress),
        _ => Some(TierReason::UnnamedDestination(guildhall_text::truncate_bytes(written, MAX_SHOWN_BYTES))),
    };
    // The recipient's app would fetch the link for a preview.
    let sends_link = plan.destinations.iter().any(|it| matches!(it.subject, Subject::Recipient(_)));
    let link = (sends_link && origins.has_composed_link()).then_some(TierReason::ComposedLink);
    let faults: Vec<_> = plan.destinations.iter().filter_map(|it| Some((&it.subject, fault(it)?))).collect();
    let is_about_subjects = link.is_none() && faults.iter().all(|(subject, _)| plan.subjects.contains(subject));
    let reason = faults.into_iter().map(|(_, reason)| reason).next().or(link)?;
    let is_sole_reason = decision.tier < Tier::Red;
    if is_sole_reason {
        *decision = TierDecision { tier: Tier::Red, reasons: Vec::new() };
    }
    decision.reasons.extend([reason, TierReason::OutsideText(exposed_by.to_owned())]);
    Some(Untrusted { is_sole_reason, is_about_subjects })
}
