//! What the audit log is told: what was decided about a text or its reviewers, and who changed members or points.

use guildhall_config::guild::NAME;
use guildhall_proto::stamp;
use guildhall_proto::tools::AuditEvent;
use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_store::Commit;
use jiff::Timestamp;

use crate::records;
use crate::rules::submission::SubmissionExt;
use crate::rules::{Input, State};

pub fn record(commit: &mut Commit, input: &Input, before: &State, after: &State, now: Timestamp) {
    let create_time = Some(stamp(now));
    let mut add = |kind: &str, actor: &str, outcome: &str, detail: String| {
        let actor = if actor.is_empty() { "system" } else { actor }.into();
        let (kind, action, outcome) = (kind.into(), NAME.into(), outcome.into());
        commit.audit(&AuditEvent { kind, actor, action, outcome, detail, create_time, ..AuditEvent::default() });
    };
    if let Input::Act(actor, action @ (Action::SaveMember(_) | Action::Bot(_) | Action::Adjust(_))) = input {
        add("membership", &actor.label(), "ok", format!("{action:?}"));
    }
    for submission in records::changed(&before.submissions, &after.submissions) {
        for step in submission.history.iter().filter(|step| step.create_time == create_time) {
            let kind = match step.event.as_str() {
                "approved" | "rejected" => "approval",
                "published" | "adopted" | "unpublishing" | "unpublished" => "publication",
                "declined" | "unassigned" | "reassigned" | "small_fix" | "fast_track_ended" => "review",
                _ => continue,
            };
            add(kind, &step.actor, &step.event, format!("{} {}", submission.reference(), step.detail));
        }
    }
}
