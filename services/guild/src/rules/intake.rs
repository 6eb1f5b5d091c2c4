//! A text comes in: it is refused, returned, or sent to review.

use guildhall_proto::common::Address;
use guildhall_proto::workflow::{
    GuildChoreKind, Manuscript, Member, NearCopy, PeerReview, ReviewVerdict, SmallFix, Submission,
    SubmissionStage as Stage,
};

use super::submission::{EDITABLE_STAGES, SubmissionExt, id_in, outline_of};
use super::{Effect, EscalationCause, Machine, Principal, RETURNED, Refusal, approval, checks, review, versions};
use crate::wording::{Phrase, Say};

const MAX_OPEN_PER_MEMBER: usize = 10;

/// A text that has been scored, and compared with others.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub manuscript: Manuscript,
    /// The submission that it is a new text for.
    pub replaces: Option<String>,
    pub thread: Option<Address>,
    pub parseable: bool,
    pub near_copies: Vec<NearCopy>,
    pub fix: Option<Fix>,
    /// Whether the repository has yet to say that its path is free.
    pub is_path_unchecked: bool,
}

/// A text differs little from this revision of this submission.
#[derive(Clone, Debug)]
pub struct Fix {
    pub of: String,
    pub revision: u32,
    pub change: SmallFix,
}

pub(super) fn submit(machine: &mut Machine, who: &Principal, mut entry: Entry) -> Result<(), Refusal> {
    let (author, named) = (who.require_creator()?, entry.replaces.as_deref().map(id_in));
    let continued = versions::continued(&machine.state, &author.id, named.as_deref(), &entry.manuscript)?;
    if let Some(fix) = &entry.fix {
        let earlier = versions::fixable(&machine.state, &author.id, continued, &entry.manuscript);
        if earlier.is_none_or(|earlier| (&earlier.id, earlier.revision) != (&fix.of, fix.revision)) {
            return Err(Say::Overtaken.with("id", &fix.of));
        }
    }
    let id = match continued {
        Some(subject) => subject.id.clone(),
        None => open(machine, author, &mut entry)?,
    };
    machine.change(&id, |it, subject| take_text(it, author, subject, entry))
}

fn open(machine: &mut Machine, author: &Member, entry: &mut Entry) -> Result<String, Refusal> {
    if entry.fix.is_none() {
        approval::require_under_cap(machine, &author.id)?;
    }
    let open = machine.state.submissions.values().filter(|other| other.author == author.id && other.is_open());
    if open.count() >= MAX_OPEN_PER_MEMBER {
        return Err(Say::TooManyOpen.with("limit", MAX_OPEN_PER_MEMBER));
    }
    let (author, thread, parseable) = (author.id.clone(), entry.thread.take(), entry.parseable);
    Ok(machine.add(Submission { author, stage: Stage::Returned.into(), thread, parseable, ..Submission::default() }))
}

fn take_text(machine: &mut Machine, author: &Member, subject: &mut Submission, entry: Entry) -> Result<(), Refusal> {
    let Entry { manuscript: mut text, near_copies, fix, is_path_unchecked, .. } = entry;
    subject.require_stage(&EDITABLE_STAGES)?;
    if text.slug.is_empty() {
        text.slug = subject.id.to_lowercase();
    }
    versions::require_none_at(machine, subject, &text, &[Stage::Unpublishing])?;
    require_original(machine, subject, &text)?;
    let persona = outline_of(&text).fields.get("persona");
    if text.fiction && !persona.is_some_and(|persona| author.personas.contains(persona)) {
        return Err(Say::NoSuchPersona.into());
    }
    if outline_of(&text).has_instruction && !subject.outline().has_instruction {
        machine.escalate(subject, EscalationCause::Injection);
    }

    // What is on the site already is not held to the pass mark again: an adopted text may never have met it.
    let mends_site = fix.as_ref().is_some_and(|fix| fix.of != subject.id);
    let fault = fault(&text, mends_site);
    let fix = fix.filter(|_| fault.is_none());
    if fix.is_none() || mends_site {
        void_verdicts(machine, subject);
    }
    machine.record(subject, "submitted", &author.id, &text.hash);
    if let Some(score) = &text.score {
        machine.record(subject, "scored", "", score.total.to_string());
    }
    (subject.manuscript, subject.revision) = (Some(text), subject.revision + 1);
    (subject.small_fix, subject.near_copies) = (fix.map(|fix| fix.change), near_copies);
    (subject.approvers, subject.doubtful_links, subject.checking_links) = (Vec::new(), Vec::new(), false);
    subject.reviewers_needed = reviewers_needed(machine, subject, mends_site);
    machine.effects.push(Effect::Report(subject.id.clone()));
    link_to_versions(machine, subject);
    if !subject.near_copies.is_empty() {
        machine.effects.push(Effect::Findings { id: subject.id.clone(), is_late: false });
    }
    if is_path_unchecked {
        machine.chore(subject, GuildChoreKind::CheckPath, 0);
    }
    match fault {
        Some(why) => machine.send_back(subject, "", why),
        None => send_on(machine, subject),
    }
    Ok(())
}

fn require_original(machine: &Machine, subject: &Submission, text: &Manuscript) -> Result<(), Refusal> {
    // A text may come again unchanged if what returned it lay outside it: a missing file, or the repository.
    let last_turn = subject.history.iter().rfind(|step| [RETURNED, "submitted"].contains(&step.event.as_str()));
    let had_outside_cause = last_turn.is_some_and(|step| step.event == RETURNED && !step.detail.is_empty());
    let was_read = subject.stage() != Stage::Returned || subject.text().problems.is_empty() && !had_outside_cause;
    let published = versions::published(&machine.state, &subject.author, text);
    if let Some(same) =
        [was_read.then_some(subject), published].into_iter().flatten().find(|it| it.text().hash == text.hash)
    {
        return Err(Say::Duplicate.with("id", &same.id));
    }
    // A new version may differ from the published ones in its frontmatter, links or punctuation alone.
    let own: Vec<&Submission> = versions::of(&machine.state, &subject.author, text).collect();
    let is_update = own.iter().any(|version| version.was_published());
    let is_past_version = |other: &Submission| is_update && !other.is_open() && own.iter().any(|it| it.id == other.id);
    let others = || machine.state.submissions.values().filter(|other| other.stage() != Stage::Withdrawn);
    let has_its_words = |other: &&Submission| other.outline().fingerprint == outline_of(text).fingerprint;
    if let Some(twin) = others().filter(has_its_words).find(|other| !is_past_version(other)) {
        return Err(Say::Duplicate.with("id", &twin.id));
    }
    let holds_slug = |other: &Submission| {
        other.author != subject.author
            && other.text().slug == text.slug
            && !matches!(other.stage(), Stage::Returned | Stage::Rejected)
    };
    if published.is_none() && others().any(holds_slug) {
        return Err(Say::SlugTaken.with("slug", &text.slug));
    }
    Ok(())
}

/// Why a text goes back to its author unread.
fn fault(text: &Manuscript, is_score_waived: bool) -> Option<Phrase> {
    match &text.score {
        Some(score) if score.verdict == "reject" && !is_score_waived => {
            Some(Say::ReturnedLow.with("mark", score.pass_mark))
        }
        _ => (!text.problems.is_empty()).then(|| Say::ReturnedFaulty.into()),
    }
}

fn reviewers_needed(machine: &Machine, subject: &Submission, mends_site: bool) -> u32 {
    let rules = &machine.rules.review;
    let is_fast = subject.text().score.as_ref().is_some_and(|score| score.verdict == "fast_track");
    let usual = if is_fast { rules.fast_track_reviewers.min(rules.reviewers) } else { rules.reviewers };
    match subject.small_fix {
        Some(_) if mends_site => 0,
        Some(_) => usual.max(subject.reviewers_needed),
        None => usual,
    }
}

/// An author who uses a slug twice by mistake must hear at once that one text will replace the other.
fn link_to_versions(machine: &mut Machine, subject: &mut Submission) {
    let others = || versions::of(&machine.state, &subject.author, subject.text());
    let published = versions::published(&machine.state, &subject.author, subject.text());
    let replaced = published.or_else(|| others().find(|other| other.is_open())).map(|it| it.id.clone());
    let adopted_path = others().filter(|it| it.was_published()).map(|it| it.adopted_path.clone()).max();
    let updates = published.map(|it| it.id.clone());
    (subject.adopted_path, subject.updates) = (adopted_path.unwrap_or_default(), updates.unwrap_or_default());
    if let Some(earlier) = replaced {
        let news = Say::Replaces.with("id", &subject.id).with("earlier", earlier);
        machine.news(subject, news.with("slug", &subject.text().slug));
    }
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
    subject.lapsed_reviewers.clear();
    (subject.assessment, subject.assessing, subject.publication) = (None, false, None);
}

fn send_on(machine: &mut Machine, subject: &mut Submission) {
    let rules = &machine.rules.submissions;
    subject.set_stage(Stage::InReview);
    checks::end_fast_track(machine, subject);
    subject.reviews.truncate(subject.reviewers_needed as usize);
    match subject.small_fix.as_ref().map(|fix| format!("{} characters from {}", fix.characters, fix.reviewed)) {
        // It keeps the second opinion that it had, or goes on waiting for one.
        Some(detail) => machine.record(subject, "small_fix", &subject.author.clone(), detail),
        None => subject.assessing = !subject.text().fiction && rules.second_opinion,
    }
    if subject.assessing {
        machine.chore(subject, GuildChoreKind::Assess, 0);
    }
    subject.checking_links = rules.checks_links() && !subject.outline().links.is_empty();
    if subject.checking_links {
        machine.chore(subject, GuildChoreKind::CheckLinks, 0);
    }
    review::advance(machine, subject);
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
