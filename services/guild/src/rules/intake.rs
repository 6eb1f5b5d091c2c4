//! A text comes in: it is refused, returned, or sent to review.

use guildhall_proto::common::Address;
use guildhall_proto::workflow::{
    GuildChoreKind, Manuscript, Member, PeerReview, ReviewVerdict, Submission, SubmissionStage as Stage,
};

use super::submission::{Tracked, id_of, outline_of};
use super::{Effect, Machine, Refusal, Standing};
use crate::wording::Say;
use guildhall_proto::stamp;

const MAX_OPEN_PER_MEMBER: usize = 10;
/// From `Publishing` on, the text may be in the repository already.
pub const STILL_THE_AUTHORS: [Stage; 4] =
    [Stage::Returned, Stage::InReview, Stage::AwaitingApproval, Stage::AwaitingCountersign];

/// A text that has been scored.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub manuscript: Manuscript,
    /// The submission that it is a new text for.
    pub replaces: Option<String>,
    pub thread: Option<Address>,
    pub parseable: bool,
}

impl Machine<'_> {
    pub(super) fn submit(&mut self, who: &Standing, entry: Entry) -> Result<(), Refusal> {
        let author = who.require_creator()?;
        let Entry { manuscript, replaces, thread, parseable } = entry;
        let id = match replaces.or_else(|| self.returned_twin(author, &manuscript)) {
            Some(id) => id,
            None => self.open(author, thread, parseable)?,
        };
        self.change(&id, |it, subject| it.take_text(author, subject, manuscript))
    }

    /// Someone who posts their mended text afresh means to resubmit it.
    fn returned_twin(&self, author: &Member, text: &Manuscript) -> Option<String> {
        let place = |text: &Manuscript| (text.slug.clone(), outline_of(text).language.clone());
        let is_twin = |other: &Manuscript| {
            let is_same = place(other) == place(text) || outline_of(other).fingerprint == outline_of(text).fingerprint;
            is_same && other.fiction == text.fiction
        };
        let mut own = self.state.submissions.values().filter(|other| other.author == author.id);
        own.find(|other| other.stage() == Stage::Returned && is_twin(other.text())).map(|other| other.id.clone())
    }

    fn open(&mut self, author: &Member, thread: Option<Address>, parseable: bool) -> Result<String, Refusal> {
        self.require_under_cap(&author.id)?;
        let open = self.state.submissions.values().filter(|other| other.author == author.id && other.is_open());
        if open.count() >= MAX_OPEN_PER_MEMBER {
            return Err(Say::TooManyOpen.with("limit", MAX_OPEN_PER_MEMBER));
        }
        self.state.count += 1;
        let id = id_of(self.state.count);
        let submission = Submission {
            id: id.clone(),
            author: author.id.clone(),
            stage: Stage::Returned.into(),
            thread,
            parseable,
            create_time: Some(stamp(self.now.timestamp())),
            ..Submission::default()
        };
        self.state.submissions.insert(id.clone(), submission);
        Ok(id)
    }

    fn take_text(&mut self, author: &Member, subject: &mut Submission, mut text: Manuscript) -> Result<(), Refusal> {
        if subject.author != author.id {
            return Err(Say::NotAuthor.with("id", &subject.id));
        }
        subject.require_stage(&STILL_THE_AUTHORS)?;
        if text.slug.is_empty() {
            text.slug = subject.id.to_lowercase();
        }
        self.require_original(subject, &text)?;
        let persona = outline_of(&text).fields.get("persona");
        if text.fiction && !persona.is_some_and(|persona| author.personas.contains(persona)) {
            return Err(Say::NoSuchPersona.into());
        }
        if outline_of(&text).has_instruction && !subject.outline().has_instruction {
            self.escalate(
                subject,
                "injection",
                format!("{} holds an instruction to the scorer, which was ignored", subject.id),
            );
        }

        self.void_verdicts(subject);
        self.record(subject, "submitted", &author.id, &text.hash);
        if let Some(score) = &text.score {
            self.record(subject, "scored", "", score.total.to_string());
        }
        (subject.manuscript, subject.revision) = (Some(text), subject.revision + 1);
        self.effects.push(Effect::Report(subject.id.clone()));
        self.gate(subject);
        Ok(())
    }

    fn require_original(&self, subject: &Submission, text: &Manuscript) -> Result<(), Refusal> {
        // A text that was returned unread may come again: what it lacked may have been an attachment.
        let was_read = subject.stage() != Stage::Returned || subject.text().problems.is_empty();
        if subject.text().hash == text.hash && was_read {
            return Err(Say::Duplicate.with("id", &subject.id));
        }
        let others = || self.state.submissions.values().filter(|other| other.stage() != Stage::Withdrawn);
        if let Some(twin) = others().find(|other| other.outline().fingerprint == outline_of(text).fingerprint) {
            return Err(Say::Duplicate.with("id", &twin.id));
        }
        let holds_slug = |other: &Submission| !matches!(other.stage(), Stage::Returned | Stage::Rejected);
        if others().any(|other| other.author != subject.author && other.text().slug == text.slug && holds_slug(other)) {
            return Err(Say::SlugTaken.with("slug", &text.slug));
        }
        Ok(())
    }

    /// The reviewers stay, the one who asked for changes first, so that a new text is no way to get rid of them.
    fn void_verdicts(&mut self, subject: &mut Submission) {
        if subject.approvals() > 0 {
            self.news(subject, Say::Voided.with("id", &subject.id));
        }
        subject.reviews.sort_by_key(|review| review.verdict() != ReviewVerdict::Changes);
        for review in &mut subject.reviews {
            *review = PeerReview { reviewer: std::mem::take(&mut review.reviewer), ..PeerReview::default() };
        }
        subject.approvers.clear();
        subject.lapsed_reviewers.clear();
        (subject.assessment, subject.assessing, subject.publication) = (None, false, None);
    }

    fn gate(&mut self, subject: &mut Submission) {
        let (text, rules) = (subject.text(), self.rules);
        let verdict = text.score.as_ref().map(|score| score.verdict.as_str());
        let returned = match &text.score {
            Some(score) if verdict == Some("reject") => Some(Say::ReturnedLow.with("mark", score.pass_mark)),
            _ => (!text.problems.is_empty()).then(|| Say::ReturnedFaulty.into()),
        };
        let (is_article, is_fast) = (!text.fiction, verdict == Some("fast_track"));
        let fewest = rules.review.fast_track_reviewers.min(rules.review.reviewers);
        subject.reviewers_needed = if is_fast { fewest } else { rules.review.reviewers };
        if let Some(why) = returned {
            subject.set_stage(Stage::Returned);
            self.record(subject, "returned", "", "");
            return self.news(subject, why.with("id", &subject.id));
        }
        subject.set_stage(Stage::InReview);
        subject.reviews.truncate(subject.reviewers_needed as usize);
        if is_article && rules.submissions.second_opinion {
            subject.assessing = true;
            self.chore(subject, GuildChoreKind::Assess, 0);
        }
    }

    pub(super) fn withdraw(&mut self, who: &Standing, subject: &mut Submission) -> Result<(), Refusal> {
        if !who.is(&subject.author) {
            return Err(Say::NotAuthor.with("id", &subject.id));
        }
        subject.require_stage(&STILL_THE_AUTHORS)?;
        subject.set_stage(Stage::Withdrawn);
        self.record(subject, "withdrawn", &who.label, "");
        self.news(subject, Say::Withdrawn.with("id", &subject.id));
        Ok(())
    }
}
