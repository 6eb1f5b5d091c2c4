//! What each open submission waits for. It holds no member's words, since the approving agent reads it.

use std::cmp::Reverse;

use guildhall_config::guild::CreatorGuild;
use guildhall_proto::instant;
use guildhall_proto::workflow::{Submission, SubmissionStage as Stage};
use guildhall_text::{Language, say};
use jiff::Timestamp;

use crate::rules::State;
use crate::rules::submission::{SubmissionExt, stage_name};

const MAX_LINES: usize = 30;
/// The events that begin a wait.
const TURNS: [&str; 5] = ["submitted", "reviewed", "returned", "approved", "unpublishing"];

/// A line for each, those that are stuck first, and then those that have waited longest.
pub fn lines(state: &State, rules: &CreatorGuild, now: Timestamp, language: Language) -> Vec<String> {
    let open = state.submissions.values().filter(|subject| subject.is_open());
    let mut waits: Vec<_> = open.map(|subject| (hours_waited(subject, now), subject)).collect();
    waits.sort_by_key(|&(hours, subject)| Reverse((is_stuck(subject, rules, hours), hours)));
    let line = |&(hours, subject): &(i64, &Submission)| {
        let (reference, stage, author) = (subject.reference(), stage_name(subject.stage()), &subject.author);
        let fields = format!("{reference} | {author} | {stage}");
        let wait = wait(subject, rules, language);
        let line = match is_stuck(subject, rules, hours) {
            true => say!(language, "status-stuck", fields = fields, hours = hours, wait = wait),
            false => say!(language, "status-waiting", fields = fields, hours = hours, wait = wait),
        };
        [line].into_iter().chain(flags(subject, language)).collect::<Vec<_>>().join(" | ")
    };
    let more = (waits.len() > MAX_LINES).then(|| say!(language, "status-more", count = waits.len() - MAX_LINES));
    waits.iter().take(MAX_LINES).map(line).chain(more).collect()
}

/// What the checks found, in figures.
pub fn flags(subject: &Submission, language: Language) -> Vec<String> {
    let dead = subject.dead_links().count();
    let unchecked = subject.doubtful_links.len() - dead + subject.text().further_links as usize;
    let copies = subject.near_copies.iter();
    (copies.map(|it| say!(language, "flag-near-copy", id = it.submission_id, percent = it.percent)))
        .chain((dead > 0).then(|| say!(language, "flag-dead-links", count = dead)))
        .chain((unchecked > 0).then(|| say!(language, "flag-unchecked-links", count = unchecked)))
        .chain(subject.checking_links.then(|| say!(language, "flag-checking-links")))
        .chain(subject.small_fix.is_some().then(|| say!(language, "flag-small-fix")))
        .collect()
}

fn hours_waited(subject: &Submission, now: Timestamp) -> i64 {
    // One reviewer's verdict does not end the wait for another's.
    let turns = if subject.stage() == Stage::InReview { &TURNS[..1] } else { &TURNS[..] };
    let start = subject.history.iter().rfind(|step| turns.contains(&step.event.as_str()));
    now.duration_since(instant(start.map_or(subject.create_time, |step| step.create_time))).as_hours().max(0)
}

/// An author may take as long as they like.
fn is_stuck(subject: &Submission, rules: &CreatorGuild, hours: i64) -> bool {
    let is_late = subject.stage() != Stage::Returned && hours >= rules.review.remind_hours.into();
    is_late || failures(subject) > 0 || missing_reviewers(subject) > 0
}

fn failures(subject: &Submission) -> u32 {
    subject.publication.as_ref().map_or(0, |publication| publication.failures)
}

fn missing_reviewers(subject: &Submission) -> usize {
    let needed = if subject.stage() == Stage::InReview { subject.reviewers_needed as usize } else { 0 };
    needed.saturating_sub(subject.reviews.len())
}

fn wait(subject: &Submission, rules: &CreatorGuild, language: Language) -> String {
    let (id, missing, failures) = (&subject.id, missing_reviewers(subject), failures(subject));
    let owing = subject.pending_reviews().map(|review| review.reviewer.as_str()).collect::<Vec<_>>().join(", ");
    match subject.stage() {
        Stage::InReview if missing > 0 => say!(language, "wait-eligible", id = id, missing = missing),
        Stage::InReview if owing.is_empty() => say!(language, "wait-links"),
        Stage::InReview => say!(language, "wait-reviewers", id = id, reviewers = owing),
        Stage::AwaitingApproval => say!(language, "wait-approval", reference = subject.reference()),
        Stage::AwaitingCountersign => say!(language, "wait-countersign", reference = subject.reference()),
        Stage::Returned => say!(language, "wait-author"),
        _ if rules.publish.is_none() => say!(language, "wait-repository", id = id),
        _ if failures > 0 => say!(language, "wait-failed-push", id = id, failures = failures),
        _ => say!(language, "wait-push"),
    }
}
