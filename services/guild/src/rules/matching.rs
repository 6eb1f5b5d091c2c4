//! Who reviews what, and for how long.

use guildhall_proto::workflow::{Member, PeerReview, ReviewVerdict, Submission, SubmissionStage as Stage};
use guildhall_proto::{instant, stamp};
use jiff::SignedDuration;

use super::actor::is_creator;
use super::submission::SubmissionExt;
use super::{Effect, EscalationCause, Machine};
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
    let missing = subject.reviewers_needed as usize - subject.reviews.len();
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
        let id = &member.id;
        let reviewed_the_last = author.last_reviewers.contains(id) && !assigned(subject).any(|known| known == id);
        is_creator(member)
            && *id != author.id
            && !reviewed_the_last
            && !subject.barred_reviewers.contains(id)
            && !subject.lapsed_reviewers.contains(id)
            && subject.reviews.iter().all(|review| review.reviewer != *id)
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
