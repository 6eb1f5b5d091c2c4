//! The final approval, and the results of publishing.

use guildhall_proto::stamp;
use guildhall_proto::workflow::{DecidePublication, Impact, Publication, Submission, SubmissionStage as Stage};
use jiff::SignedDuration;

use super::actor::is_creator;
use super::submission::{EDITABLE_STAGES, SubmissionExt};
use super::{Effect, Machine, Principal, Refusal, ledger, month, require_short, versions};
use crate::wording::Say;

/// With the wait doubling from a minute, this is about a day and a half of trying.
const MAX_FAILURES: u32 = 12;

/// How a try at publishing or unpublishing ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Pushed {
    Done {
        commit: String,
        paths: Vec<String>,
        url: String,
    },
    /// The repository has someone else's file at this path.
    Taken(String),
    /// This commit took the text out. It is empty if the text was gone already.
    Removed(String),
    /// Nothing was taken out, because the file is no longer this text. It holds the cause, in words.
    Stopped(String),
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
    require_short(&choice.reason)?;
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
    if !subject.is_correction() {
        require_under_cap(machine, &subject.author)?;
    }
    subject.approvers.push(who.label.clone());
    machine.record(subject, "approved", &who.label, &choice.reason);

    if is_agent && (machine.rules.approval.countersign || needs_person(subject)) {
        subject.set_stage(Stage::AwaitingCountersign);
        machine.effects.push(Effect::AskApproval(subject.id.clone()));
        return Ok(());
    }
    subject.set_stage(Stage::Publishing);
    subject.publication = Some(Publication { month: month(machine.now), ..Publication::default() });
    count_publication(machine, subject, 1);
    machine.news(subject, by(Say::Approved, subject));
    machine.start_push(subject);
    Ok(())
}

/// The agent sees no text, so she can't weigh an objection or an edit. What is still awaited may yet object.
fn needs_person(subject: &Submission) -> bool {
    let is_doubted = subject.is_flagged() || subject.assessment.as_ref().is_some_and(|opinion| opinion.needs_person);
    is_doubted || subject.assessing || subject.checking_links || subject.small_fix.is_some()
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
        && !subject.is_correction()
    {
        let used = author.publications.entry(publication.month.clone()).or_default();
        *used = used.saturating_add_signed(change);
    }
}

/// Pushes again now, or lets reviewers who lapsed be asked again.
pub(super) fn retry(machine: &mut Machine, who: &Principal, subject: &mut Submission) -> Result<(), Refusal> {
    who.require_admin()?;
    subject.require_stage(&[Stage::InReview, Stage::Publishing, Stage::Unpublishing])?;
    subject.lapsed_reviewers.clear();
    if subject.stage() != Stage::InReview {
        subject.publication.get_or_insert_default().failures = 0;
        machine.start_push(subject);
    }
    machine.record(subject, "retried", &who.label, "");
    machine.news(subject, Say::Retrying.with("id", &subject.id));
    Ok(())
}

pub(super) fn pushed(machine: &mut Machine, subject: &mut Submission, pushed: Pushed) -> Result<(), Refusal> {
    match (subject.stage(), pushed) {
        (Stage::Publishing, Pushed::Done { commit, paths, url }) => {
            let month = subject.publication.take().unwrap_or_default().month;
            let publish_time = Some(stamp(machine.now.timestamp()));
            published(
                machine,
                subject,
                Publication { commit, paths, url, publish_time, month, ..Publication::default() },
            );
        }
        (Stage::Publishing, Pushed::Taken(path)) => {
            count_publication(machine, subject, -1);
            subject.publication = None;
            machine.send_back(subject, &path, Say::PathTaken.with("path", &path));
        }
        (Stage::Unpublishing, Pushed::Removed(commit)) => versions::unpublished(machine, subject, &commit),
        (Stage::Unpublishing, Pushed::Stopped(cause)) => versions::stopped(machine, subject, cause),
        (stage @ (Stage::Publishing | Stage::Unpublishing), Pushed::Failed(cause)) => {
            let publication = subject.publication.get_or_insert_default();
            let wait = SignedDuration::from_mins(1 << publication.failures.min(MAX_FAILURES));
            publication.failures += 1;
            publication.retry_time = machine.after(wait).filter(|_| publication.failures < MAX_FAILURES);
            let told = match publication.failures {
                1 if stage == Stage::Unpublishing => Some(Say::UnpublishFailed),
                1 => Some(Say::PublishFailed),
                MAX_FAILURES => Some(Say::PublishGivenUp),
                _ => None,
            };
            machine
                .effects
                .extend(told.map(|say| Effect::TellOwners(say.with("id", &subject.id).with("cause", &cause))));
            publication.failure = cause;
        }
        _ => {}
    }
    Ok(())
}

fn published(machine: &mut Machine, subject: &mut Submission, publication: Publication) {
    let is_update = versions::of(&machine.state, &subject.author, subject.text()).any(SubmissionExt::was_published);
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
