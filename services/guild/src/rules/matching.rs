//! Who reviews what, and for how long.

use guildhall_proto::workflow::{
    DeclineReview, Member, PeerReview, ReassignReview, ReviewVerdict, Submission, SubmissionStage as Stage,
};
use guildhall_proto::{instant, stamp};
use jiff::SignedDuration;

use super::actor::is_creator;
use super::submission::SubmissionExt;
use super::{Effect, EscalationCause, Machine, Principal, Refusal, require_short};
use crate::wording::Say;

const ASSIGNED: &str = "assigned";

/// Runs after every change, since a new member or a missed deadline can change any submission's reviewers.
pub(super) fn assign_reviewers(machine: &mut Machine) {
    let in_review = machine.state.submissions.values().filter(|subject| subject.stage() == Stage::InReview);
    let mut waiting: Vec<_> = in_review.map(|subject| (instant(subject.create_time), subject.id.clone())).collect();
    waiting.sort();
    for (_, id) in waiting {
        if let Some(mut subject) = machine.state.submissions.remove(&id) {
            fill_reviewers(machine, &mut subject);
            machine.state.submissions.insert(id, subject);
        }
    }
}

fn fill_reviewers(machine: &mut Machine, subject: &mut Submission) {
    let can_review = |id: &String| machine.state.members.get(id).is_some_and(is_creator);
    subject.reviews.retain(|review| review.verdict() != ReviewVerdict::Unspecified || can_review(&review.reviewer));
    while subject.reviews.len() < subject.reviewers_needed as usize {
        let Some(reviewer) = best_reviewer(machine, subject) else { break };
        assign(machine, subject, reviewer);
    }
    let hours = |hours: u32| machine.after(SignedDuration::from_hours(hours.into()));
    let deadlines = (hours(machine.rules.review.remind_hours), hours(machine.rules.review.reassign_hours));
    for review in subject.reviews.iter_mut().filter(|review| review.due_time.is_none()) {
        (review.remind_time, review.due_time) = deadlines;
        machine.effects.push(Effect::AskReview {
            id: subject.id.clone(),
            reviewer: review.reviewer.clone(),
            again: false,
        });
    }
    let missing = (subject.reviewers_needed as usize).saturating_sub(subject.reviews.len());
    if missing > 0 && !subject.shortage_escalated {
        machine.record(subject, "escalated", "", "too few reviewers");
        machine.news(subject, Say::TooFewReviewers.with("id", &subject.id).with_count("missing", missing));
        machine.escalate(subject, EscalationCause::TooFewReviewers { missing });
    }
    subject.shortage_escalated = missing > 0;
}

/// One from the author's domain and the next from another; then the least loaded; then the longest unasked.
fn best_reviewer(machine: &Machine, subject: &Submission) -> Option<String> {
    let author = machine.state.members.get(&subject.author)?;
    let is_eligible = |member: &&Member| {
        may_review(author, subject, member)
            && !subject.lapsed_reviewers.contains(&member.id)
            && !subject.excused_reviewers.contains(&member.id)
    };
    let shares_domain = |member: &Member| member.domains.iter().any(|domain| author.domains.contains(domain));
    let seated = subject.reviews.iter().filter_map(|review| machine.state.members.get(&review.reviewer));
    let wants_same_domain = !seated.into_iter().any(shares_domain);
    let load = |member: &Member| {
        let pending = machine.state.submissions.values().flat_map(SubmissionExt::pending_reviews);
        pending.filter(|review| review.reviewer == member.id).count()
    };
    let rank =
        |member: &&Member| (shares_domain(member) != wants_same_domain, load(member), instant(member.assign_time));
    machine.state.members.values().filter(is_eligible).min_by_key(rank).map(|member| member.id.clone())
}

/// What holds for an admin's choice too.
fn may_review(author: &Member, subject: &Submission, member: &Member) -> bool {
    let id = &member.id;
    let reviewed_the_last = author.last_reviewers.contains(id) && !assigned(subject).any(|known| known == id);
    is_creator(member)
        && *id != author.id
        && !reviewed_the_last
        && !subject.barred_reviewers.contains(id)
        && subject.reviews.iter().all(|review| review.reviewer != *id)
}

pub(super) fn decline(
    machine: &mut Machine,
    who: &Principal,
    subject: &mut Submission,
    declined: &DeclineReview,
) -> Result<(), Refusal> {
    let reviewer = who.require_member()?;
    if subject.reviews.iter().all(|review| review.reviewer != reviewer.id) {
        return Err(Say::NotReviewer.with("id", &subject.id));
    }
    require_short(&declined.reason)?;
    excuse(machine, subject, &reviewer.id)?;
    machine.record(subject, "declined", &reviewer.id, &declined.reason);
    let news = Say::Declined.with("reviewer", &reviewer.name).with("id", &subject.id);
    machine.news(subject, news.with("reason", &declined.reason));
    Ok(())
}

pub(super) fn reassign(
    machine: &mut Machine,
    who: &Principal,
    subject: &mut Submission,
    ReassignReview { from_member: from, to_member: to, .. }: &ReassignReview,
) -> Result<(), Refusal> {
    who.require_admin()?;
    if who.is(&subject.author) {
        return Err(Say::OwnWork.into());
    }
    subject.require_stage(&[Stage::InReview])?;
    if !from.is_empty() {
        excuse(machine, subject, from)?;
        machine.record(subject, "unassigned", &who.label, from);
        let news = Say::Reassigned.with("by", &who.label).with("id", &subject.id);
        machine.news(subject, news.with("reviewer", machine.state.name_of(from)));
    } else if to.is_empty() || subject.reviews.len() >= subject.reviewers_needed as usize {
        return Err(Say::NameReviewer.with("id", &subject.id).with("reviewers", owing(subject)));
    }
    if !to.is_empty() {
        let members = &machine.state.members;
        let chosen = members.get(to).ok_or_else(|| Say::NoSuchMember.with("id", to))?;
        if !members.get(&subject.author).is_some_and(|author| may_review(author, subject, chosen)) {
            return Err(Say::NotEligible.with("member", to).with("id", &subject.id));
        }
        subject.excused_reviewers.retain(|id| id != to);
        machine.record(subject, "reassigned", &who.label, to);
        assign(machine, subject, to.clone());
    }
    Ok(())
}

/// A verdict that has been given stays, so that an objection can't be made to go away.
fn excuse(machine: &mut Machine, subject: &mut Submission, reviewer: &str) -> Result<(), Refusal> {
    subject.require_stage(&[Stage::InReview])?;
    if subject.pending_reviews().all(|review| review.reviewer != reviewer) {
        return Err(Say::OwesNoReview
            .with("member", reviewer)
            .with("id", &subject.id)
            .with("reviewers", owing(subject)));
    }
    subject.reviews.retain(|review| review.reviewer != reviewer);
    subject.excused_reviewers.push(reviewer.to_owned());
    // One who has judged nothing of it has not had their turn, and may be asked for the author's next text.
    let has_judged = subject.history.iter().any(|step| step.event == "reviewed" && step.actor == reviewer);
    if let Some(author) = machine.state.members_mut().get_mut(&subject.author).filter(|_| !has_judged) {
        author.last_reviewers.retain(|id| id != reviewer);
    }
    Ok(())
}

fn owing(subject: &Submission) -> String {
    let ids: Vec<&str> = subject.pending_reviews().map(|review| review.reviewer.as_str()).collect();
    if ids.is_empty() { "-".into() } else { ids.join(", ") }
}

fn assign(machine: &mut Machine, subject: &mut Submission, reviewer: String) {
    if let Some(author) = machine.state.members_mut().get_mut(&subject.author) {
        if assigned(subject).next().is_none() {
            subject.barred_reviewers = std::mem::take(&mut author.last_reviewers);
        }
        if !author.last_reviewers.contains(&reviewer) {
            author.last_reviewers.push(reviewer.clone());
        }
    }
    if let Some(member) = machine.state.members_mut().get_mut(&reviewer) {
        member.assign_time = Some(stamp(machine.now.timestamp()));
    }
    machine.record(subject, ASSIGNED, "", &reviewer);
    subject.reviews.push(PeerReview { reviewer, ..PeerReview::default() });
}

pub(super) fn keep_deadlines(machine: &mut Machine, subject: &mut Submission) {
    for mut review in std::mem::take(&mut subject.reviews) {
        let has_passed = |time: Option<_>| time.is_some() && machine.has_passed(instant(time));
        let is_pending = review.verdict() == ReviewVerdict::Unspecified;
        if is_pending && has_passed(review.due_time) {
            machine.record(subject, "lapsed", "", &review.reviewer);
            let name = machine.state.name_of(&review.reviewer);
            machine.news(subject, Say::Lapsed.with("reviewer", name).with("id", &subject.id));
            subject.lapsed_reviewers.push(review.reviewer);
            continue;
        }
        if is_pending && has_passed(review.remind_time) {
            review.remind_time = None;
            machine.effects.push(Effect::AskReview {
                id: subject.id.clone(),
                reviewer: review.reviewer.clone(),
                again: true,
            });
        }
        subject.reviews.push(review);
    }
}

fn assigned(subject: &Submission) -> impl Iterator<Item = &String> {
    subject.history.iter().filter(|step| step.event == ASSIGNED).map(|step| &step.detail)
}
