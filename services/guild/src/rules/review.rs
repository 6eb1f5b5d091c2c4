//! Reviewers' verdicts, and a model's second opinion.

use guildhall_proto::scorer::AssessResponse;
use guildhall_proto::workflow::{GiveVerdict, ReviewVerdict, Submission, SubmissionStage as Stage};
use guildhall_text::one_line;

use super::submission::{EDITABLE_STAGES, SubmissionExt, verdict_name};
use super::{Effect, Machine, Principal, Refusal};
use crate::wording::{Phrase, Say, sanitize};

const MAX_FEEDBACK_CHARS: usize = 8000;

pub(super) fn review(
    machine: &mut Machine,
    who: &Principal,
    subject: &mut Submission,
    given: &GiveVerdict,
) -> Result<(), Refusal> {
    let reviewer = who.require_creator()?;
    if reviewer.id == subject.author {
        return Err(Say::OwnWork.into());
    }
    let position = subject.reviews.iter().position(|review| review.reviewer == reviewer.id);
    let position = position.ok_or_else(|| Say::NotReviewer.with("id", &subject.id))?;
    subject.require_text(&given.reference)?;
    let verdict = given.verdict();
    if verdict == ReviewVerdict::Unspecified {
        return Err(Say::Invalid.with("field", "verdict").with("example", "approve, changes, reject"));
    }
    if given.consistency.is_some_and(|consistency| consistency > 100) {
        return Err(Say::TooMany.with("what", "consistency").with("limit", 100));
    }
    // Runs of white space count once, so padding with them earns nothing.
    let length = one_line(&given.feedback).chars().count();
    if given.feedback.chars().count() > MAX_FEEDBACK_CHARS {
        return Err(Say::TooMany.with("what", "feedback").with("limit", MAX_FEEDBACK_CHARS));
    }
    // Someone who pressed a button may write their review afterwards.
    let adds_words = subject.reviews[position].verdict() == verdict && length > 0;
    subject.require_stage(if adds_words { &EDITABLE_STAGES } else { &[Stage::InReview] })?;

    let review = &mut subject.reviews[position];
    review.set_verdict(verdict);
    review.consistency = given.consistency.or(review.consistency);
    if length > 0 {
        given.feedback.trim().clone_into(&mut review.feedback);
    }
    if length >= machine.rules.rewards.review_characters as usize && !subject.payable_reviewers.contains(&reviewer.id) {
        subject.payable_reviewers.push(reviewer.id.clone());
    }
    machine.record(subject, "reviewed", &reviewer.id, verdict_name(verdict));

    let (name, approvals, needed) = (&reviewer.name, subject.approvals(), subject.reviewers_needed as usize);
    let (news, stage) = match verdict {
        ReviewVerdict::Changes => (Say::AsksChanges.with("reviewer", name), Stage::Returned),
        ReviewVerdict::Reject => (Say::Rejects.with("by", name).with("reason", &given.feedback), Stage::Rejected),
        _ => (Say::Approves.with("reviewer", name).with("given", approvals).with("needed", needed), Stage::InReview),
    };
    machine.news(subject, news.with("reference", subject.reference()).with("feedback", &given.feedback));
    if subject.stage() == Stage::InReview {
        subject.set_stage(stage);
        advance(machine, subject);
    }
    Ok(())
}

/// Sends a text that enough reviewers approve to the final approval. The fast track holds only once its links are checked.
pub(super) fn advance(machine: &mut Machine, subject: &mut Submission) {
    let may_need_more = subject.checking_links && is_on_fast_track(machine, subject);
    if subject.stage() == Stage::InReview && subject.approvals() >= subject.reviewers_needed as usize && !may_need_more
    {
        subject.set_stage(Stage::AwaitingApproval);
        machine.effects.push(Effect::AskApproval(subject.id.clone()));
    }
}

/// An opinion can do one thing: require a person's approval. If no model answered, the pipeline goes on.
pub(super) fn assessed(
    machine: &mut Machine,
    subject: &mut Submission,
    opinion: Option<AssessResponse>,
) -> Result<(), Refusal> {
    if !std::mem::take(&mut subject.assessing) {
        return Ok(());
    }
    let Some(opinion) = opinion else {
        machine.record(subject, "assessed", "", "no model answered");
        return Ok(());
    };
    machine.record(subject, "assessed", &opinion.model, format!("{} remarks", opinion.remarks.len()));
    if !opinion.remarks.is_empty() {
        let report = opinion.report.lines().map(sanitize).collect::<Vec<_>>().join("\n");
        machine.news(subject, Phrase::from(Say::Opinion).with_markup("report", report));
    }
    if opinion.needs_person && EDITABLE_STAGES.contains(&subject.stage()) {
        machine.news(subject, Say::NeedsPerson.with("id", &subject.id));
    }
    subject.assessment = Some(opinion);
    Ok(())
}

pub(super) fn is_on_fast_track(machine: &Machine, subject: &Submission) -> bool {
    !subject.is_correction() && subject.reviewers_needed < machine.rules.review.reviewers
}
