//! The final approval, and the results of publishing.

use guildhall_proto::stamp;
use guildhall_proto::workflow::{
    DecidePublication, GuildChoreKind, Impact, Publication, Submission, SubmissionStage as Stage,
};
use jiff::SignedDuration;

use super::actor::is_creator;
use super::submission::{EDITABLE_STAGES, SubmissionExt};
use super::{Effect, Machine, Principal, Refusal, ledger, month};
use crate::wording::Say;

const MAX_REASON_CHARS: usize = 1000;
/// With the wait doubling from a minute, this is about a day and a half of trying.
const MAX_FAILURES: u32 = 12;

/// How a try at publishing ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Pushed {
    Done {
        commit: String,
        paths: Vec<String>,
        url: String,
    },
    /// The repository has someone else's file at this path.
    Taken(String),
    Failed(String),
}

pub(super) fn decide(
    machine: &mut Machine,
    who: &Principal,
    subject: &mut Submission,
    choice: &DecidePublication,
) -> Result<(), Refusal> {
    let is_agent = who.agent.as_ref().is_some_and(|agent| machine.rules.approval.agent.as_deref() == Some(agent));
    if is_agent {
        subject.require_stage(&[Stage::AwaitingApproval])?;
        if !choice.reference.contains('@') {
            return Err(subject.wrong_text());
        }
    } else {
        who.require_admin()?;
        let reviewed = [Stage::AwaitingApproval, Stage::AwaitingCountersign];
        subject.require_stage(if choice.approve { &reviewed } else { &EDITABLE_STAGES })?;
    }
    if who.is(&subject.author) {
        return Err(Say::OwnWork.into());
    }
    subject.require_text(&choice.reference)?;
    if choice.reason.chars().count() > MAX_REASON_CHARS {
        return Err(Say::TooMany.with("what", "reason").with("limit", MAX_REASON_CHARS));
    }
    let by = |say: Say, subject: &Submission| say.with("by", &who.label).with("reference", subject.reference());
    if !choice.approve {
        subject.set_stage(Stage::Rejected);
        machine.record(subject, "rejected", &who.label, &choice.reason);
        machine.news(subject, by(Say::Rejects, subject).with("reason", &choice.reason));
        return Ok(());
    }
    if !machine.state.members.get(&subject.author).is_some_and(is_creator) {
        return Err(Say::AuthorBarred.with("id", &subject.id));
    }
    require_under_cap(machine, &subject.author)?;
    subject.approvers.push(who.label.clone());
    machine.record(subject, "approved", &who.label, &choice.reason);

    // An opinion that is still awaited may yet ask for a person.
    let needs_person = subject.assessing || subject.assessment.as_ref().is_some_and(|opinion| opinion.needs_person);
    if is_agent && (machine.rules.approval.countersign || needs_person) {
        subject.set_stage(Stage::AwaitingCountersign);
        machine.effects.push(Effect::AskApproval(subject.id.clone()));
        return Ok(());
    }
    subject.set_stage(Stage::Publishing);
    subject.publication = Some(Publication { month: month(machine.now), ..Publication::default() });
    count_publication(machine, subject, 1);
    machine.news(subject, by(Say::Approved, subject));
    start_publishing(machine, subject);
    Ok(())
}

pub(super) fn require_under_cap(machine: &Machine, author: &str) -> Result<(), Refusal> {
    let cap = machine.rules.submissions.monthly_cap;
    let used = machine.state.members.get(author).and_then(|member| member.publications.get(&month(machine.now)));
    if used.is_some_and(|&used| used >= cap) {
        return Err(Say::CapReached.with("member", machine.state.name_of(author)).with("cap", cap));
    }
    Ok(())
}

/// Counted at approval, so that several texts approved together can't exceed the cap.
fn count_publication(machine: &mut Machine, subject: &Submission, change: i32) {
    if let (Some(author), Some(publication)) =
        (machine.state.members_mut().get_mut(&subject.author), &subject.publication)
    {
        let used = author.publications.entry(publication.month.clone()).or_default();
        *used = used.saturating_add_signed(change);
    }
}

pub(super) fn start_publishing(machine: &mut Machine, subject: &mut Submission) {
    subject.publication.get_or_insert_default().retry_time = None;
    machine.chore(subject, GuildChoreKind::Publish, 0);
}

/// Pushes again now, or lets reviewers who lapsed be asked again.
pub(super) fn retry(machine: &mut Machine, who: &Principal, subject: &mut Submission) -> Result<(), Refusal> {
    who.require_admin()?;
    subject.require_stage(&[Stage::InReview, Stage::Publishing])?;
    subject.lapsed_reviewers.clear();
    if subject.stage() == Stage::Publishing {
        subject.publication.get_or_insert_default().failures = 0;
        start_publishing(machine, subject);
    }
    machine.record(subject, "retried", &who.label, "");
    machine.news(subject, Say::Retrying.with("id", &subject.id));
    Ok(())
}

pub(super) fn pushed(machine: &mut Machine, subject: &mut Submission, pushed: Pushed) -> Result<(), Refusal> {
    if subject.stage() != Stage::Publishing {
        return Ok(());
    }
    match pushed {
        Pushed::Done { commit, paths, url } => {
            let month = subject.publication.take().unwrap_or_default().month;
            let publish_time = Some(stamp(machine.now.timestamp()));
            published(
                machine,
                subject,
                Publication { commit, paths, url, publish_time, month, ..Publication::default() },
            );
        }
        Pushed::Taken(path) => {
            count_publication(machine, subject, -1);
            subject.set_stage(Stage::Returned);
            subject.publication = None;
            machine.record(subject, "returned", "", &path);
            machine.news(subject, Say::PathTaken.with("id", &subject.id).with("path", path));
        }
        Pushed::Failed(cause) => {
            let publication = subject.publication.get_or_insert_default();
            let wait = SignedDuration::from_mins(1 << publication.failures.min(MAX_FAILURES));
            publication.failures += 1;
            publication.retry_time = machine.after(wait).filter(|_| publication.failures < MAX_FAILURES);
            let told = match publication.failures {
                1 => Some(Say::PublishFailed),
                MAX_FAILURES => Some(Say::PublishGivenUp),
                _ => None,
            };
            machine
                .effects
                .extend(told.map(|say| Effect::TellOwners(say.with("id", &subject.id).with("cause", &cause))));
            publication.failure = cause;
        }
    }
    Ok(())
}

fn published(machine: &mut Machine, subject: &mut Submission, publication: Publication) {
    let is_update = machine.state.submissions.values().any(|earlier| subject.is_update_of(earlier));
    subject.set_stage(Stage::Published);
    machine.record(subject, "published", "", &publication.commit);
    let points = ledger::pay_for_publication(machine, subject, is_update);
    let news = Say::Published.with("id", &subject.id).with("commit", format!("{:.8}", publication.commit));
    machine.news(subject, news.with("author", machine.state.name_of(&subject.author)).with("points", points));
    subject.publication = Some(publication);
    if !is_update {
        subject.impact = (!subject.text().fiction).then(Impact::default);
        machine.effects.push(Effect::Announce(subject.id.clone()));
    }
}
