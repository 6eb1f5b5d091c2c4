//! The final approval, and what publishing it comes to.

use guildhall_proto::workflow::{
    DecidePublication, GuildChoreKind, Impact, Publication, Submission, SubmissionStage as Stage,
};
use jiff::SignedDuration;

use super::actor::is_creator;
use super::intake::STILL_THE_AUTHORS;
use super::submission::Tracked;
use super::{Effect, Machine, Refusal, Standing, month};
use crate::wording::Say;
use guildhall_proto::stamp;

const MAX_REASON_CHARS: usize = 1000;
/// With the wait doubling from a minute, this is about a day and a half of trying.
const MAX_FAILURES: u32 = 12;

/// How a try at publishing ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Pushed {
    Done {
        commit: String,
        paths: Vec<String>,
        url: String,
    },
    /// The repository has someone else's file at this path.
    Taken(String),
    Failed(String),
}

impl Machine<'_> {
    pub(super) fn decide(
        &mut self,
        who: &Standing,
        subject: &mut Submission,
        choice: &DecidePublication,
    ) -> Result<(), Refusal> {
        let is_agent = who.agent.is_some() && who.agent == self.rules.approval.agent;
        if is_agent {
            subject.require_stage(&[Stage::AwaitingApproval])?;
            if !choice.reference.contains('@') {
                return Err(subject.wrong_text());
            }
        } else {
            who.require_admin()?;
            let reviewed = [Stage::AwaitingApproval, Stage::AwaitingCountersign];
            subject.require_stage(if choice.approve { &reviewed } else { &STILL_THE_AUTHORS })?;
        }
        if who.is(&subject.author) {
            return Err(Say::OwnWork.into());
        }
        subject.require_text(&choice.reference)?;
        if choice.reason.chars().count() > MAX_REASON_CHARS {
            return Err(Say::TooMany.with("what", "reason").with("limit", MAX_REASON_CHARS));
        }
        let by = |say: Say, subject: &Submission| say.with("by", &who.label).with("reference", subject.reference());
        if !choice.approve {
            subject.set_stage(Stage::Rejected);
            self.record(subject, "rejected", &who.label, &choice.reason);
            self.news(subject, by(Say::Rejects, subject).with("reason", &choice.reason));
            return Ok(());
        }
        if !self.state.members.get(&subject.author).is_some_and(is_creator) {
            return Err(Say::AuthorBarred.with("id", &subject.id));
        }
        self.require_under_cap(&subject.author)?;
        subject.approvers.push(who.label.clone());
        self.record(subject, "approved", &who.label, &choice.reason);

        // An opinion that is still awaited may yet ask for a person.
        let needs_person = subject.assessing || subject.assessment.as_ref().is_some_and(|opinion| opinion.needs_person);
        if is_agent && (self.rules.approval.countersign || needs_person) {
            subject.set_stage(Stage::AwaitingCountersign);
            self.effects.push(Effect::AskApproval(subject.id.clone()));
            return Ok(());
        }
        subject.set_stage(Stage::Publishing);
        subject.publication = Some(Publication { month: month(self.now), ..Publication::default() });
        self.count_publication(subject, 1);
        self.news(subject, by(Say::Approved, subject));
        self.start_publishing(subject);
        Ok(())
    }

    pub(super) fn require_under_cap(&self, author: &str) -> Result<(), Refusal> {
        let cap = self.rules.submissions.monthly_cap;
        let used = self.state.members.get(author).and_then(|member| member.publications.get(&month(self.now)));
        if used.is_some_and(|&used| used >= cap) {
            return Err(Say::CapReached.with("member", self.state.name_of(author)).with("cap", cap));
        }
        Ok(())
    }

    /// Counted at approval, so that texts approved together can't pass the cap between them.
    fn count_publication(&mut self, subject: &Submission, change: i32) {
        if let (Some(author), Some(publication)) = (self.state.members.get_mut(&subject.author), &subject.publication) {
            let used = author.publications.entry(publication.month.clone()).or_default();
            *used = used.saturating_add_signed(change);
        }
    }

    pub(super) fn start_publishing(&mut self, subject: &mut Submission) {
        subject.publication.get_or_insert_default().retry_time = None;
        self.chore(subject, GuildChoreKind::Publish, 0);
    }

    /// Pushes again now, or lets reviewers who lapsed be asked again.
    pub(super) fn retry(&mut self, who: &Standing, subject: &mut Submission) -> Result<(), Refusal> {
        who.require_admin()?;
        subject.require_stage(&[Stage::InReview, Stage::Publishing])?;
        subject.lapsed_reviewers.clear();
        if subject.stage() == Stage::Publishing {
            subject.publication.get_or_insert_default().failures = 0;
            self.start_publishing(subject);
        }
        self.record(subject, "retried", &who.label, "");
        self.news(subject, Say::Retrying.with("id", &subject.id));
        Ok(())
    }

    pub(super) fn pushed(&mut self, subject: &mut Submission, pushed: Pushed) -> Result<(), Refusal> {
        if subject.stage() != Stage::Publishing {
            return Ok(());
        }
        match pushed {
            Pushed::Done { commit, paths, url } => {
                let month = subject.publication.take().unwrap_or_default().month;
                let publish_time = Some(stamp(self.now.timestamp()));
                self.published(
                    subject,
                    Publication { commit, paths, url, publish_time, month, ..Publication::default() },
                );
            }
            Pushed::Taken(path) => {
                self.count_publication(subject, -1);
                subject.set_stage(Stage::Returned);
                subject.publication = None;
                self.record(subject, "returned", "", &path);
                self.news(subject, Say::PathTaken.with("id", &subject.id).with("path", path));
            }
            Pushed::Failed(cause) => {
                let publication = subject.publication.get_or_insert_default();
                let wait = SignedDuration::from_mins(1 << publication.failures.min(MAX_FAILURES));
                publication.failures += 1;
                publication.retry_time = self.after(wait).filter(|_| publication.failures < MAX_FAILURES);
                let told = match publication.failures {
                    1 => Some(Say::PublishFailed),
                    MAX_FAILURES => Some(Say::PublishGivenUp),
                    _ => None,
                };
                self.effects
                    .extend(told.map(|say| Effect::TellOwners(say.with("id", &subject.id).with("cause", &cause))));
                publication.failure = cause;
            }
        }
        Ok(())
    }

    fn published(&mut self, subject: &mut Submission, publication: Publication) {
        let is_update = self.state.submissions.values().any(|earlier| subject.is_update_of(earlier));
        subject.set_stage(Stage::Published);
        self.record(subject, "published", "", &publication.commit);
        let points = self.pay_for_publication(subject, is_update);
        let news = Say::Published.with("id", &subject.id).with("commit", format!("{:.8}", publication.commit));
        self.news(subject, news.with("author", self.state.name_of(&subject.author)).with("points", points));
        subject.publication = Some(publication);
        if !is_update {
            subject.impact = (!subject.text().fiction).then(Impact::default);
            self.effects.push(Effect::Announce(subject.id.clone()));
        }
    }
}
