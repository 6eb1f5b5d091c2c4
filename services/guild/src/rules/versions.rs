//! The versions of one text: which of them a new text continues or mends, and how they are adopted and unpublished.

use guildhall_proto::workflow::{Manuscript, Publication, Submission, SubmissionStage as Stage};
use guildhall_proto::{instant, stamp};

use super::submission::{EDITABLE_STAGES, SubmissionExt, outline_of};
use super::{Effect, Machine, Principal, Refusal, State, require_short};
use crate::manuscript::STORY_FIELDS;
use crate::wording::Say;

const STOPPED: &str = "unpublish_stopped";

/// A text that was found in the repository.
#[derive(Clone, Debug)]
pub struct Adoption {
    pub author: String,
    pub path: String,
    pub manuscript: Manuscript,
    pub publication: Publication,
}

/// What decides a text's file.
fn place(text: &Manuscript) -> (&str, bool, &str) {
    (&text.slug, text.fiction, &outline_of(text).language)
}

/// The author's submissions that have the same file as this text.
pub fn of<'a>(state: &'a State, author: &str, text: &Manuscript) -> impl Iterator<Item = &'a Submission> {
    state.submissions.values().filter(move |other| other.author == author && place(other.text()) == place(text))
}

/// The version that is on the site.
pub fn published<'a>(state: &'a State, author: &str, text: &Manuscript) -> Option<&'a Submission> {
    let publish_time = |it: &&Submission| instant(it.publication.as_ref().and_then(|it| it.publish_time));
    of(state, author, text).filter(|it| it.stage() == Stage::Published).max_by_key(publish_time)
}

/// The ids of the author's texts that were paid for apart from `subject`, or are on their way to it. To repeat one of
/// them is to be paid twice. An update earns nothing, so it has none.
pub fn paid_apart<'a>(subject: &Submission, authors: &'a [Submission]) -> Vec<&'a String> {
    let (versions, others): (Vec<_>, Vec<_>) =
        authors.iter().filter(|it| it.id != subject.id).partition(|it| place(it.text()) == place(subject.text()));
    if versions.iter().any(|it| it.was_published()) {
        return Vec::new();
    }
    let is_paid = |it: &&Submission| it.was_published() || it.is_open() && it.stage() != Stage::Returned;
    others.into_iter().filter(is_paid).map(|it| &it.id).collect()
}

/// The submission that a text is the next of. Without one, it opens its own.
pub fn continued<'a>(
    state: &'a State,
    author: &str,
    named: Option<&str>,
    text: &Manuscript,
) -> Result<Option<&'a Submission>, Refusal> {
    let Some(id) = named else {
        // Posting a returned text again, with the same slug or the same words, resubmits it.
        let has_its_words = |other: &Manuscript| outline_of(other).fingerprint == outline_of(text).fingerprint;
        let is_twin =
            |other: &Manuscript| place(other) == place(text) || has_its_words(other) && other.fiction == text.fiction;
        let mut own = state.submissions.values().filter(|other| other.author == author);
        return Ok(own.find(|other| other.stage() == Stage::Returned && is_twin(other.text())));
    };
    let named = state.submissions.get(id).ok_or_else(|| Say::NoSuchSubmission.with("id", id))?;
    if named.author != author {
        return Err(Say::NotAuthor.with("id", id));
    }
    if !named.was_published() {
        return Ok(Some(named));
    }
    if place(named.text()) != place(text) {
        return Err(Say::KeepsPlace.with("id", id).with("slug", &named.text().slug));
    }
    Ok(of(state, author, text).find(|version| EDITABLE_STAGES.contains(&version.stage())))
}

/// The reviewed text that this one would be a small fix of, if their words differ little enough.
pub fn fixable<'a>(
    state: &'a State,
    author: &str,
    continued: Option<&'a Submission>,
    text: &Manuscript,
) -> Option<&'a Submission> {
    let has_passed = |it: &&Submission| {
        !it.is_correction() && matches!(it.stage(), Stage::AwaitingApproval | Stage::AwaitingCountersign)
    };
    let earlier = continued.filter(has_passed).or_else(|| published(state, author, text))?;
    let (old, old_outline, outline) = (earlier.text(), earlier.outline(), outline_of(text));
    // A text with no slug of its own goes by its submission's id.
    let has_slug = text.slug == old.slug || text.slug.is_empty() && old.slug == earlier.id.to_lowercase();
    let has_place = has_slug && text.fiction == old.fiction && outline.language == old_outline.language;
    let is_old = |path: &String| old.images.contains(path) && old.image_hashes.get(path) == text.image_hashes.get(path);
    // A story's header may come apart from its text, where no comparison of the texts would show a change.
    let has_header =
        !text.fiction || STORY_FIELDS.iter().all(|key| outline.fields.get(*key) == old_outline.fields.get(*key));
    let adds_instruction = outline.has_instruction && !old_outline.has_instruction;
    (has_place && text.images.iter().all(is_old) && has_header && !adds_instruction).then_some(earlier)
}

/// It earns nothing, and counts against no cap.
pub(super) fn adopt(machine: &mut Machine, who: &Principal, adoption: Adoption) -> Result<(), Refusal> {
    let Adoption { author, path, mut manuscript, publication } = adoption;
    who.require_admin()?;
    if !machine.state.members.contains_key(&author) {
        return Err(Say::NoSuchMember.with("id", author));
    }
    let is_on_site =
        |it: &&Submission| matches!(it.stage(), Stage::Publishing | Stage::Published | Stage::Unpublishing);
    let is_it = |it: &&Submission| place(it.text()) == place(&manuscript) || it.adopted_path == path;
    if let Some(holder) = machine.state.submissions.values().filter(is_on_site).find(is_it) {
        return Err(Say::AdoptedAlready.with("path", path).with("id", &holder.id));
    }
    let publication = Some(Publication { publish_time: Some(stamp(machine.now.timestamp())), ..publication });
    let stage = Stage::Published.into();
    let id =
        machine.add(Submission { author, stage, revision: 1, publication, adopted_path: path, ..Default::default() });
    machine.change(&id, |it, subject| {
        if manuscript.slug.is_empty() {
            manuscript.slug = subject.id.to_lowercase();
        }
        subject.manuscript = Some(manuscript);
        let path = subject.adopted_path.clone();
        it.record(subject, "adopted", &who.label, &path);
        it.change_versions(subject, &EDITABLE_STAGES, |_, version| {
            (version.adopted_path, version.updates) = (path.clone(), subject.id.clone());
        });
        let news = Say::Adopted.with("path", &path).with("id", &subject.id);
        it.news(subject, news.with("author", it.state.name_of(&subject.author)));
        Ok(())
    })
}

pub(super) fn unpublish(
    machine: &mut Machine,
    who: &Principal,
    subject: &mut Submission,
    reason: &str,
) -> Result<(), Refusal> {
    who.require_admin()?;
    require_short(reason)?;
    if subject.stage() == Stage::Unpublishing && subject.history.last().is_some_and(|step| step.event == STOPPED) {
        // The admin has heard that the file is another article, and leaves it there.
        machine.record(subject, "unpublishing", &who.label, reason);
        unpublished(machine, subject, "");
        return Ok(());
    }
    subject.require_stage(&[Stage::Published])?;
    require_none_at(machine, subject, subject.text(), &[Stage::Publishing, Stage::Unpublishing])?;
    // An update that is under way would bring the text back, and a small fix would do so with no review.
    machine.change_versions(subject, &EDITABLE_STAGES, |it, version| {
        it.send_back(version, &subject.id, Say::UpdateReturned.with("earlier", &subject.id));
    });
    subject.set_stage(Stage::Unpublishing);
    machine.record(subject, "unpublishing", &who.label, reason);
    machine.news(subject, Say::Unpublishing.with("by", &who.label).with("id", &subject.id).with("reason", reason));
    machine.start_push(subject);
    Ok(())
}

/// Trying again would find the same file, so it waits for an admin.
pub(super) fn stopped(machine: &mut Machine, subject: &mut Submission, cause: String) {
    let news = Say::UnpublishStopped.with("id", &subject.id).with("cause", &cause);
    machine.effects.push(Effect::TellOwners(news.clone()));
    machine.news(subject, news);
    machine.record(subject, STOPPED, "", &cause);
    let publication = subject.publication.get_or_insert_default();
    (publication.failures, publication.failure, publication.retry_time) = (publication.failures + 1, cause, None);
}

pub(super) fn unpublished(machine: &mut Machine, subject: &mut Submission, commit: &str) {
    let close = |machine: &mut Machine, version: &mut Submission| {
        version.set_stage(Stage::Unpublished);
        machine.record(version, "unpublished", "", commit);
    };
    machine.change_versions(subject, &[Stage::Published], close);
    close(machine, subject);
    let publication = subject.publication.get_or_insert_default();
    (publication.failures, publication.failure, publication.retry_time) = (0, String::new(), None);
    machine.news(subject, Say::Unpublished.with("id", &subject.id));
}

/// Refuses while another version of the text is at one of these stages.
pub(super) fn require_none_at(
    machine: &Machine,
    subject: &Submission,
    text: &Manuscript,
    stages: &[Stage],
) -> Result<(), Refusal> {
    let busy = of(&machine.state, &subject.author, text).find(|version| stages.contains(&version.stage()));
    busy.map_or(Ok(()), |version| version.require_stage(&[]))
}
