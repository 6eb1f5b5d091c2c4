//! Questions about one submission.

use std::sync::LazyLock;

use guildhall_proto::instant;
use guildhall_proto::scorer::ArticleOutline;
use guildhall_proto::tools::LinkState;
use guildhall_proto::workflow::{
    DoubtfulLink, Manuscript, PeerReview, ReviewVerdict, Submission, SubmissionStage as Stage,
};
use guildhall_store::clock::later;
use guildhall_text::Language;
use jiff::{SignedDuration, Timestamp};

use super::Refusal;
use crate::wording::{Phrase, Say};

/// The stages at which the author can still change or withdraw a text. Later, it may be in the repository already.
pub const EDITABLE_STAGES: [Stage; 4] =
    [Stage::Returned, Stage::InReview, Stage::AwaitingApproval, Stage::AwaitingCountersign];
/// For how many days after publication an article's impact is measured.
pub const MEASURED_DAYS: u32 = 30;
/// The days after publication on which the citation test is made.
pub const TEST_DAYS: [u32; 3] = [7, 14, MEASURED_DAYS];
const SHORT_HASH: usize = 8;

static NO_TEXT: LazyLock<Manuscript> = LazyLock::new(Manuscript::default);
static NO_OUTLINE: LazyLock<ArticleOutline> = LazyLock::new(ArticleOutline::default);

pub fn id_of(number: u64) -> String {
    format!("SUB-{number:03}")
}

/// The id in `SUB-001@1a2b3c4d`, `sub-1` or `1`.
pub fn id_in(reference: &str) -> String {
    let id: String = reference.trim().chars().take_while(|&c| c != '@').take(40).collect::<String>().to_uppercase();
    id.trim_start_matches("SUB-").parse().map_or(id, id_of)
}

pub fn outline_of(text: &Manuscript) -> &ArticleOutline {
    text.outline.as_ref().unwrap_or(&NO_OUTLINE)
}

pub fn language_of(text: &Manuscript) -> Language {
    if outline_of(text).language == "ko" { Language::Ko } else { Language::En }
}

pub trait SubmissionExt {
    fn text(&self) -> &Manuscript;
    fn outline(&self) -> &ArticleOutline;
    /// Names the submission and its present text together.
    fn reference(&self) -> String;
    fn is_open(&self) -> bool;
    fn approvals(&self) -> usize;
    fn pending_reviews(&self) -> impl Iterator<Item = &PeerReview>;
    /// Its next reminder, deadline, retry or citation test.
    fn due_time(&self) -> Option<Timestamp>;
    /// Whether it is in the repository, or has been.
    fn was_published(&self) -> bool;
    /// Whether it is a small fix of a published text. That has no reviewers, and does not count as a publication.
    fn is_correction(&self) -> bool;
    fn dead_links(&self) -> impl Iterator<Item = &DoubtfulLink>;
    /// Whether it has a dead link or is a near-copy.
    fn is_flagged(&self) -> bool;
    /// The pen name that a story is published under.
    fn persona(&self) -> Option<&str>;
    fn summary(&self) -> Phrase;
    fn require_stage(&self, stages: &[Stage]) -> Result<(), Refusal>;
    /// Requires the reference to name the present text. It may leave out the hash only until the text is changed.
    fn require_text(&self, reference: &str) -> Result<(), Refusal>;
    fn wrong_text(&self) -> Refusal;
}

impl SubmissionExt for Submission {
    fn text(&self) -> &Manuscript {
        self.manuscript.as_ref().unwrap_or(&NO_TEXT)
    }

    fn outline(&self) -> &ArticleOutline {
        outline_of(self.text())
    }

    fn reference(&self) -> String {
        format!("{}@{:.SHORT_HASH$}", self.id, self.text().hash)
    }

    fn is_open(&self) -> bool {
        !matches!(self.stage(), Stage::Published | Stage::Rejected | Stage::Withdrawn | Stage::Unpublished)
    }

    fn approvals(&self) -> usize {
        self.reviews.iter().filter(|review| review.verdict() == ReviewVerdict::Approve).count()
    }

    fn pending_reviews(&self) -> impl Iterator<Item = &PeerReview> {
        let is_in_review = self.stage() == Stage::InReview;
        self.reviews.iter().filter(move |review| is_in_review && review.verdict() == ReviewVerdict::Unspecified)
    }

    fn due_time(&self) -> Option<Timestamp> {
        let deadlines = self.pending_reviews().flat_map(|review| [review.remind_time, review.due_time]);
        let retry = self.publication.as_ref().and_then(|publication| publication.retry_time);
        deadlines.chain([retry]).flatten().map(|time| instant(Some(time))).chain(next_test_time(self)).min()
    }

    fn was_published(&self) -> bool {
        matches!(self.stage(), Stage::Published | Stage::Unpublishing | Stage::Unpublished)
    }

    fn is_correction(&self) -> bool {
        self.small_fix.is_some() && self.reviewers_needed == 0
    }

    fn dead_links(&self) -> impl Iterator<Item = &DoubtfulLink> {
        self.doubtful_links.iter().filter(|link| link.state() == LinkState::Broken)
    }

    fn is_flagged(&self) -> bool {
        self.dead_links().next().is_some() || !self.near_copies.is_empty()
    }

    fn persona(&self) -> Option<&str> {
        self.outline().fields.get("persona").filter(|_| self.text().fiction).map(String::as_str)
    }

    fn summary(&self) -> Phrase {
        (Say::Summary.with("reference", self.reference()).with("title", &self.outline().title))
            .with("total", self.text().score.as_ref().map_or("-".into(), |score| score.total.to_string()))
            .with_phrase("stage", stage_phrase(self.stage()))
            .with("given", self.approvals())
            .with("needed", self.reviewers_needed)
    }

    fn require_stage(&self, stages: &[Stage]) -> Result<(), Refusal> {
        if stages.contains(&self.stage()) {
            return Ok(());
        }
        Err(Say::WrongStage.with("id", &self.id).with_phrase("stage", stage_phrase(self.stage())))
    }

    fn require_text(&self, reference: &str) -> Result<(), Refusal> {
        let is_present = match reference.trim().split_once('@') {
            Some((_, hash)) => hash.len() >= SHORT_HASH && self.text().hash.starts_with(&hash.to_lowercase()),
            None => self.revision == 1,
        };
        if is_present { Ok(()) } else { Err(self.wrong_text()) }
    }

    fn wrong_text(&self) -> Refusal {
        Say::WrongText.with("id", &self.id).with("reference", self.reference())
    }
}

fn next_test_time(subject: &Submission) -> Option<Timestamp> {
    let checked = subject.impact.as_ref().filter(|_| subject.stage() == Stage::Published)?.checked_day;
    TEST_DAYS.into_iter().find(|&day| day > checked).map(|day| test_time(subject, day))
}

pub fn test_time(subject: &Submission, day: u32) -> Timestamp {
    let published = instant(subject.publication.as_ref().and_then(|publication| publication.publish_time));
    later(published, SignedDuration::from_hours(24 * i64::from(day)))
}

/// Such as `in_review`.
pub fn stage_name(stage: Stage) -> String {
    stage.as_str_name().trim_start_matches("SUBMISSION_STAGE_").to_lowercase()
}

pub fn verdict_name(verdict: ReviewVerdict) -> String {
    verdict.as_str_name().trim_start_matches("REVIEW_VERDICT_").to_lowercase()
}

fn stage_phrase(stage: Stage) -> Say {
    match stage {
        Stage::Unspecified | Stage::Returned => Say::Returned,
        Stage::InReview => Say::InReview,
        Stage::AwaitingApproval => Say::AwaitingApproval,
        Stage::AwaitingCountersign => Say::AwaitingCountersign,
        Stage::Publishing => Say::Publishing,
        Stage::Published => Say::IsPublished,
        Stage::Rejected => Say::IsRejected,
        Stage::Withdrawn => Say::IsWithdrawn,
        Stage::Unpublishing => Say::IsUnpublishing,
        Stage::Unpublished => Say::IsUnpublished,
    }
}
