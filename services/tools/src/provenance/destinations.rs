//! Whether what leaves the audience goes somewhere that a stranger may have chosen.

use guildhall_config::Tier;
use guildhall_proto::common::Author;
use serde_json::Value;

use crate::text;
use crate::tiers::{Plan, Rulebook, Ruling, Subject};

const MAX_SHOWN_BYTES: usize = 200;

/// A place outside the audience that a call reaches.
#[derive(Debug)]
pub struct Destination {
    /// As the model wrote it.
    pub written: String,
    /// As a rule would list it.
    pub subject: Subject,
    /// Whether nothing but the address goes there.
    pub is_fetch: bool,
}

/// Why a call waits on account of outside text.
#[derive(Debug)]
pub struct Doubt {
    /// Whether the config would have let it run.
    pub is_sole_reason: bool,
    /// Whether all that is in doubt is among the call's subjects, by which alone a standing approval goes.
    pub is_about_subjects: bool,
}

/// Makes a call red if one of its destinations is in doubt, and says why.
pub fn doubt(rulebook: &Rulebook, plan: &Plan, args: &Value, ruling: &mut Ruling) -> Option<Doubt> {
    let origins = rulebook.origins;
    let exposed_by = origins.exposed_by()?;
    let fault = |Destination { written, subject, is_fetch }: &Destination| {
        match origins.author(written) {
        Author::Person => None,
        _ if matches!(subject, Subject::Recipient(_)) && origins.is_named(written) => None,
        Author::Outside if *is_fetch => None,
        _ if rulebook.lists(subject, args) || *is_fetch && rulebook.is_reference(subject) => None,
        _ if *is_fetch => Some("the agent composed this address, which stands whole in no message or result and could carry something private".to_owned()),
        _ => Some(format!("neither the person nor an owner named {:?}", text::head(written, MAX_SHOWN_BYTES))),
    }
    };
    // Its reader's app would fetch it for a preview.
    let sends_link = plan.destinations.iter().any(|it| matches!(it.subject, Subject::Recipient(_)));
    let link = (sends_link && origins.has_composed_link()).then(|| "the agent composed a link in it".to_owned());
    let faults: Vec<_> = plan.destinations.iter().filter_map(|it| Some((&it.subject, fault(it)?))).collect();
    let is_about_subjects = link.is_none() && faults.iter().all(|(subject, _)| plan.subjects.contains(subject));
    let why = faults.into_iter().map(|(_, why)| why).next().or(link)?;
    let why = format!("{why}. Outside text was in view: {exposed_by}");
    let is_sole_reason = ruling.tier < Tier::Red;
    let reason = if is_sole_reason { why } else { format!("{}; {why}", ruling.reason) };
    *ruling = Ruling { tier: Tier::Red, reason };
    Some(Doubt { is_sole_reason, is_about_subjects })
}
