//! A text comes in: it is refused, returned, or sent to review.

use guildhall_proto::common::Address;
use guildhall_proto::stamp;
use guildhall_proto::workflow::{
    GuildChoreKind, Manuscript, Member, PeerReview, ReviewVerdict, Submission, SubmissionStage as Stage,
};

use super::submission::{EDITABLE_STAGES, SubmissionExt, id_of, outline_of};
use super::{Effect, EscalationCause, Machine, Principal, Refusal, approval};
use crate::wording::Say;

const MAX_OPEN_PER_MEMBER: usize = 10;

/// A text that has been scored.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub manuscript: Manuscript,
    /// The submission that it is a new text for.
    pub replaces: Option<String>,
    pub thread: Option<Address>,
    pub parseable: bool,
}

pub(super) fn submit(machine: &mut Machine, who: &Principal, entry: Entry) -> Result<(), Refusal> {
    let author = who.require_creator()?;
    let Entry { manuscript, replaces, thread, parseable } = entry;
    let id = match replaces.or_else(|| matching_returned(machine, author, &manuscript)) {
        Some(id) => id,
        None => open(machine, author, thread, parseable)?,
    };
    machine.change(&id, |it, subject| take_text(it, author, subject, manuscript))
}

/// The author's returned submission with the same slug or words. Posting the corrected text again resubmits it.
fn matching_returned(machine: &Machine, author: &Member, text: &Manuscript) -> Option<String> {
    let place = |text: &Manuscript| (text.slug.clone(), outline_of(text).language.clone());
    let is_twin = |other: &Manuscript| {
        let is_same = place(other) == place(text) || outline_of(other).fingerprint == outline_of(text).fingerprint;
        is_same && other.fiction == text.fiction
    };
    let mut own = machine.state.submissions.values().filter(|other| other.author == author.id);
    own.find(|other| other.stage() == Stage::Returned && is_twin(other.text())).map(|other| other.id.clone())
}

fn open(machine: &mut Machine, author: &Member, thread: Option<Address>, parseable: bool) -> Result<String, Refusal> {
    approval::require_under_cap(machine, &author.id)?;
    let open = machine.state.submissions.values().filter(|other| other.author == author.id && other.is_open());
    if open.count() >= MAX_OPEN_PER_MEMBER {
        return Err(Say::TooManyOpen.with("limit", MAX_OPEN_PER_MEMBER));
    }
    machine.state.count += 1;
    let id = id_of(machine.state.count);
    let submission = Submission {
        id: id.clone(),
        author: author.id.clone(),
        stage: Stage::Returned.into(),
        thread,
        parseable,
        create_time: Some(stamp(machine.now.timestamp())),
        ..Submission::default()
    };
    machine.state.submissions.insert(id.clone(), submission);
    Ok(id)
}

fn take_text(
    machine: &mut Machine,
    author: &Member,
    subject: &mut Submission,
    mut text: Manuscript,
) -> Result<(), Refusal> {
    if subject.author != author.id {
        return Err(Say::NotAuthor.with("id", &subject.id));
    }
    subject.require_stage(&EDITABLE_STAGES)?;
    if text.slug.is_empty() {
        text.slug = subject.id.to_lowercase();
    }
    require_original(machine, subject, &text)?;
    let persona = outline_of(&text).fields.get("persona");
    if text.fiction && !persona.is_some_and(|persona| author.personas.contains(persona)) {
        return Err(Say::NoSuchPersona.into());
    }
    if outline_of(&text).has_instruction && !subject.outline().has_instruction {
        machine.escalate(subject, EscalationCause::Injection);
    }

    void_verdicts(machine, subject);
    machine.record(subject, "submitted", &author.id, &text.hash);
    if let Some(score) = &text.score {
        machine.record(subject, "scored", "", score.total.to_string());
    }
    (subject.manuscript, subject.revision) = (Some(text), subject.revision + 1);
    machine.effects.push(Effect::Report(subject.id.clone()));
    gate(machine, subject);
    Ok(())
}

fn require_original(machine: &Machine, subject: &Submission, text: &Manuscript) -> Result<(), Refusal> {
    // A text that was returned for a problem may come again unchanged: the problem may have been a missing file.
    let was_read = subject.stage() != Stage::Returned || subject.text().problems.is_empty();
    if subject.text().hash == text.hash && was_read {
        return Err(Say::Duplicate.with("id", &subject.id));
    }
    let others = || machine.state.submissions.values().filter(|other| other.stage() != Stage::Withdrawn);
    if let Some(twin) = others().find(|other| other.outline().fingerprint == outline_of(text).fingerprint) {
        return Err(Say::Duplicate.with("id", &twin.id));
    }
    let holds_slug = |other: &Submission| !matches!(other.stage(), Stage::Returned | Stage::Rejected);
    if others().any(|other| other.author != subject.author && other.text().slug == text.slug && holds_slug(other)) {
        return Err(Say::SlugTaken.with("slug", &text.slug));
    }
    Ok(())
}

/// The reviewers stay, so that a new text can't get rid of one. Whoever asked for changes comes first in the list.
fn void_verdicts(machine: &mut Machine, subject: &mut Submission) {
    if subject.approvals() > 0 {
        machine.news(subject, Say::Voided.with("id", &subject.id));
    }
    subject.reviews.sort_by_key(|review| review.verdict() != ReviewVerdict::Changes);
    for review in &mut subject.reviews {
        *review = PeerReview { reviewer: std::mem::take(&mut review.reviewer), ..PeerReview::default() };
    }
    subject.approvers.clear();
    subject.lapsed_reviewers.clear();
    (subject.assessment, subject.assessing, subject.publication) = (None, false, None);
}

fn gate(machine: &mut Machine, subject: &mut Submission) {
    let (text, rules) = (subject.text(), machine.rules);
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
        machine.record(subject, "returned", "", "");
        return machine.news(subject, why.with("id", &subject.id));
    }
    subject.set_stage(Stage::InReview);
    subject.reviews.truncate(subject.reviewers_needed as usize);
    if is_article && rules.submissions.second_opinion {
        subject.assessing = true;
        machine.chore(subject, GuildChoreKind::Assess, 0);
    }
}

pub(super) fn withdraw(machine: &mut Machine, who: &Principal, subject: &mut Submission) -> Result<(), Refusal> {
    if !who.is(&subject.author) {
        return Err(Say::NotAuthor.with("id", &subject.id));
    }
    subject.require_stage(&EDITABLE_STAGES)?;
    subject.set_stage(Stage::Withdrawn);
    machine.record(subject, "withdrawn", &who.label, "");
    machine.news(subject, Say::Withdrawn.with("id", &subject.id));
    Ok(())
}
