//! What the checks of a text's links and of its place in the repository lead to.

use guildhall_proto::tools::{LinkCheck, LinkState};
use guildhall_proto::workflow::{DoubtfulLink, Submission, SubmissionStage as Stage};

use super::submission::{EDITABLE_STAGES, SubmissionExt};
use super::{Effect, Machine, Refusal, review};
use crate::wording::Say;

/// What the repository has where a text would go.
#[derive(Clone, Debug, PartialEq)]
pub enum PathCheck {
    Free,
    /// Someone else's file is at this path.
    Taken(String),
    Unanswered,
}

pub(super) fn links_checked(
    machine: &mut Machine,
    subject: &mut Submission,
    found: Vec<LinkCheck>,
) -> Result<(), Refusal> {
    if !std::mem::take(&mut subject.checking_links) {
        return Ok(());
    }
    let unknown = LinkCheck { state: LinkState::Unknown.into(), ..LinkCheck::default() };
    let links = subject.outline().links.iter().zip(found.into_iter().chain(std::iter::repeat(unknown)));
    subject.doubtful_links = (links.filter(|(_, check)| check.state() != LinkState::Ok))
        .map(|(link, it)| DoubtfulLink { url: link.url.clone(), line: link.line, state: it.state, status: it.status })
        .collect();
    let (all, dead) = (subject.outline().links.len(), subject.dead_links().count());
    let counts = format!("{dead} dead and {} unchecked of {all}", subject.doubtful_links.len() - dead);
    machine.record(subject, "links_checked", "", counts);
    if !subject.doubtful_links.is_empty() || subject.text().further_links > 0 {
        machine.effects.push(Effect::Findings { id: subject.id.clone(), is_late: true });
    }
    if subject.stage() == Stage::InReview {
        end_fast_track(machine, subject);
        review::advance(machine, subject);
    }
    Ok(())
}

/// A dead link or a near-copy calls for all the reviewers. A link that could not be checked proves nothing.
pub(super) fn end_fast_track(machine: &mut Machine, subject: &mut Submission) {
    if subject.is_flagged() && review::is_on_fast_track(machine, subject) {
        subject.reviewers_needed = machine.rules.review.reviewers;
        machine.record(subject, "fast_track_ended", "", "");
        machine.news(subject, Say::FastTrackEnded.with("id", &subject.id).with("needed", subject.reviewers_needed));
    }
}

pub(super) fn path_checked(machine: &mut Machine, subject: &mut Submission, found: PathCheck) -> Result<(), Refusal> {
    match found {
        _ if !EDITABLE_STAGES.contains(&subject.stage()) => {}
        PathCheck::Free => {}
        PathCheck::Taken(path) => machine.send_back(subject, &path, Say::PathTaken.with("path", &path)),
        PathCheck::Unanswered => {
            machine.record(subject, "path_unchecked", "", "");
            machine.news(subject, Say::PathUnchecked.with("id", &subject.id));
        }
    }
    Ok(())
}
