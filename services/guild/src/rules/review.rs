//! Reviewers' verdicts, and a model's second opinion.

use guildhall_proto::scorer::AssessResponse;
use guildhall_proto::workflow::{GiveVerdict, ReviewVerdict, Submission, SubmissionStage as Stage};

use super::intake::STILL_THE_AUTHORS;
use super::submission::{Tracked, verdict_name};
use super::{Effect, Machine, Refusal, Standing};
use crate::wording::{Phrase, Say, inert};
use guildhall_text::one_line;

const MAX_FEEDBACK_CHARS: usize = 8000;

impl Machine<'_> {
    pub(super) fn review(
        &mut self,
        who: &Standing,
        subject: &mut Submission,
        given: &GiveVerdict,
    ) -> Result<(), Refusal> {
        let reviewer = who.require_creator()?;
        if reviewer.id == subject.author {
            return Err(Say::OwnWork.into());
        }
        let seat = subject.reviews.iter().position(|review| review.reviewer == reviewer.id);
        let seat = seat.ok_or_else(|| Say::NotReviewer.with("id", &subject.id))?;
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
        let adds_words = subject.reviews[seat].verdict() == verdict && length > 0;
        subject.require_stage(if adds_words { &STILL_THE_AUTHORS } else { &[Stage::InReview] })?;

        let review = &mut subject.reviews[seat];
        review.set_verdict(verdict);
        review.consistency = given.consistency.or(review.consistency);
        if length > 0 {
            given.feedback.trim().clone_into(&mut review.feedback);
        }
        if length >= self.rules.rewards.review_characters as usize && !subject.payable_reviewers.contains(&reviewer.id)
        {
            subject.payable_reviewers.push(reviewer.id.clone());
        }
        self.record(subject, "reviewed", &reviewer.id, verdict_name(verdict));

        let (name, approvals, needed) = (&reviewer.name, subject.approvals(), subject.reviewers_needed as usize);
        let (news, stage) = match verdict {
            ReviewVerdict::Changes => (Say::AsksChanges.with("reviewer", name), Stage::Returned),
            ReviewVerdict::Reject => (Say::Rejects.with("by", name).with("reason", &given.feedback), Stage::Rejected),
            _ => (
                Say::Approves.with("reviewer", name).with("given", approvals).with("needed", needed),
                if approvals >= needed { Stage::AwaitingApproval } else { Stage::InReview },
            ),
        };
        self.news(subject, news.with("reference", subject.reference()).with("feedback", &given.feedback));
        if subject.stage() == Stage::InReview {
            subject.set_stage(stage);
            self.effects.extend((stage == Stage::AwaitingApproval).then(|| Effect::AskApproval(subject.id.clone())));
        }
        Ok(())
    }

    /// An opinion can only add a person to the way. With none, the pipeline goes on as it is.
    pub(super) fn assessed(
        &mut self,
        subject: &mut Submission,
        opinion: Option<AssessResponse>,
    ) -> Result<(), Refusal> {
        if !std::mem::take(&mut subject.assessing) {
            return Ok(());
        }
        let Some(opinion) = opinion else {
            self.record(subject, "assessed", "", "no model answered");
            return Ok(());
        };
        self.record(subject, "assessed", &opinion.model, format!("{} remarks", opinion.remarks.len()));
        if !opinion.remarks.is_empty() {
            let report = opinion.report.lines().map(inert).collect::<Vec<_>>().join("\n");
            self.news(subject, Phrase::from(Say::Opinion).with_markup("report", report));
        }
        if opinion.needs_person && STILL_THE_AUTHORS.contains(&subject.stage()) {
            self.news(subject, Say::NeedsPerson.with("id", &subject.id));
        }
        subject.assessment = Some(opinion);
        Ok(())
    }
}
