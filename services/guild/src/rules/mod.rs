//! The guild as a state machine. It knows no Redis, clock, platform or model: given the state, an input and the time,
//! it gives the next state and what must follow from it, or a refusal that changes nothing.

mod actor;
mod approval;
mod checks;
mod impact;
mod intake;
mod ledger;
mod matching;
mod members;
mod review;
pub mod submission;
#[cfg(test)]
mod tests;
pub mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;

use guildhall_config::guild::CreatorGuild;
use guildhall_proto::scorer::AssessResponse;
use guildhall_proto::stamp;
use guildhall_proto::tools::LinkCheck;
use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_proto::workflow::{
    CitationTrial, GuildChore, GuildChoreKind, LedgerRow, Member, Submission, SubmissionStage as Stage, SubmissionStep,
};
use guildhall_store::clock::later;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

pub use self::actor::{Actor, Principal, is_creator};
pub use self::approval::Pushed;
pub use self::checks::PathCheck;
pub use self::impact::{Figures, UNDATED};
pub use self::intake::{Entry, Fix};
pub use self::ledger::offers;
use self::submission::SubmissionExt;
pub use self::versions::Adoption;
use crate::wording::{Phrase, Say};

const RETURNED: &str = "returned";
const HISTORY_KEPT: usize = 200;
const MAX_REASON_CHARS: usize = 1000;

/// Why the rules forbid something, in the words that the asker is told.
pub type Refusal = Phrase;

/// By id. States share them until one is changed.
pub type Members = Arc<BTreeMap<String, Member>>;

/// Every member, every open submission, and the closed ones that the input concerns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub members: Members,
    pub submissions: BTreeMap<String, Submission>,
    /// How many submissions there have ever been.
    pub count: u64,
}

impl State {
    pub fn members_mut(&mut self) -> &mut BTreeMap<String, Member> {
        Arc::make_mut(&mut self.members)
    }
}

#[derive(Clone, Debug)]
pub enum Input {
    Submit(Actor, Box<Entry>),
    Act(Actor, Action),
    Adopt(Actor, Box<Adoption>),
    /// The time has come for these submissions.
    Due(Vec<String>),
    Assessed(GuildChore, Option<AssessResponse>),
    /// One result for each link of the text's outline, or none if they could not be checked.
    LinksChecked(GuildChore, Vec<LinkCheck>),
    PathChecked(GuildChore, PathCheck),
    Pushed(GuildChore, Pushed),
    Tested(GuildChore, Vec<CitationTrial>),
    Measured(BTreeMap<String, Figures>),
}

/// What must follow from a change. A `String` is a submission's id.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Answer(Phrase),
    TellOwners(Phrase),
    Report(String),
    News(String, Phrase),
    AskReview {
        id: String,
        reviewer: String,
        again: bool,
    },
    AskApproval(String),
    /// Shows what the checks found. Those who were asked about the text before that are told too.
    Findings {
        id: String,
        is_late: bool,
    },
    Announce(String),
    ImpactReport(String),
    Escalate(Escalation),
    ReportStatus,
    Chore(GuildChore),
    Row(LedgerRow),
}

/// Something that the owners and the approving agent must hear of. It holds no member's words, since an agent reads it.
#[derive(Clone, Debug, PartialEq)]
pub struct Escalation {
    pub cause: EscalationCause,
    pub submission_id: String,
    pub creator: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EscalationCause {
    /// The text has an instruction to the scorer.
    Injection,
    TooFewReviewers {
        missing: usize,
    },
}

pub struct Transition {
    pub state: State,
    pub effects: Vec<Effect>,
    /// The submission that the input was about.
    pub subject: Option<String>,
}

/// A change in progress. Each module of this folder has the steps of one stage, which work on it.
struct Machine<'a> {
    state: State,
    rules: &'a CreatorGuild,
    now: &'a ZonedDateTime,
    effects: Vec<Effect>,
    subject: Option<String>,
}

pub fn apply(state: &State, input: Input, rules: &CreatorGuild, now: &ZonedDateTime) -> Result<Transition, Refusal> {
    let mut machine = Machine { state: state.clone(), rules, now, effects: Vec::new(), subject: None };
    match input {
        Input::Submit(actor, entry) => intake::submit(&mut machine, &actor.principal(state)?, *entry)?,
        Input::Act(actor, action) => machine.act(&actor.principal(state)?, action)?,
        Input::Adopt(actor, adoption) => versions::adopt(&mut machine, &actor.principal(state)?, *adoption)?,
        Input::LinksChecked(chore, found) => {
            machine.finish(&chore, |it, subject| checks::links_checked(it, subject, found))?
        }
        Input::PathChecked(chore, found) => {
            machine.finish(&chore, |it, subject| checks::path_checked(it, subject, found))?
        }
        Input::Due(ids) => ids.iter().try_for_each(|id| machine.change(id, Machine::come_due))?,
        Input::Assessed(chore, opinion) => {
            machine.finish(&chore, |it, subject| review::assessed(it, subject, opinion))?
        }
        Input::Pushed(chore, pushed) => machine.finish(&chore, |it, subject| approval::pushed(it, subject, pushed))?,
        Input::Tested(chore, trials) => {
            machine.finish(&chore, |it, subject| impact::tested(it, subject, chore.day, trials))?
        }
        Input::Measured(all) => {
            for (id, figures) in all {
                machine.change(&id, |it, subject| impact::measured(it, subject, figures))?;
            }
        }
    }
    matching::assign_reviewers(&mut machine);
    let Machine { state, effects, subject, .. } = machine;
    Ok(Transition { state, effects, subject })
}

/// The month that the cap counts by.
pub fn month(now: &ZonedDateTime) -> String {
    now.strftime("%Y-%m").to_string()
}

fn require_short(reason: &str) -> Result<(), Refusal> {
    match reason.chars().count() > MAX_REASON_CHARS {
        true => Err(Say::TooMany.with("what", "reason").with("limit", MAX_REASON_CHARS)),
        false => Ok(()),
    }
}

impl Machine<'_> {
    fn act(&mut self, who: &Principal, action: Action) -> Result<(), Refusal> {
        if who.is_bot {
            return Err(Say::NotForBots.into());
        }
        match action {
            Action::Review(verdict) => {
                self.change(&verdict.reference, |it, subject| review::review(it, who, subject, &verdict))
            }
            Action::Decide(choice) => {
                self.change(&choice.reference, |it, subject| approval::decide(it, who, subject, &choice))
            }
            Action::Decline(it) => {
                self.change(&it.id, |machine, subject| matching::decline(machine, who, subject, &it))
            }
            Action::Reassign(order) => {
                self.change(&order.id, |it, subject| matching::reassign(it, who, subject, &order))
            }
            Action::Unpublish(order) => {
                self.change(&order.id, |it, subject| versions::unpublish(it, who, subject, &order.reason))
            }
            // The rules can't read the repository, so an adoption reaches them as `Input::Adopt`.
            Action::Adopt(_) => Err(Phrase::from(Say::Usage).with_phrase("usage", Say::AdminUsage)),
            Action::Withdraw(id) => self.change(&id, |it, subject| intake::withdraw(it, who, subject)),
            Action::Retry(id) => self.change(&id, |it, subject| approval::retry(it, who, subject)),
            Action::SaveMember(member) => members::save_member(self, who, member),
            Action::Bot(bot) => members::register_bot(self, who, bot),
            Action::Persona(persona) => members::register_persona(self, who, &persona),
            Action::Adjust(adjustment) => ledger::adjust(self, who, adjustment),
            Action::Redeem(item) => ledger::redeem(self, who, &item),
            Action::Report(_) => who.require_admin().map(|()| self.effects.push(Effect::ReportStatus)),
        }
    }

    /// Takes the submission out of the state while it is changed, so that a search of the state finds only the others.
    fn change(
        &mut self,
        reference: &str,
        change: impl FnOnce(&mut Self, &mut Submission) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        let id = submission::id_in(reference);
        let mut subject = self.state.submissions.remove(&id).ok_or_else(|| Say::NoSuchSubmission.with("id", &id))?;
        change(self, &mut subject)?;
        self.state.submissions.insert(id.clone(), subject);
        self.subject = Some(id);
        Ok(())
    }

    /// Changes each of the subject's other versions that is at one of these stages.
    fn change_versions(&mut self, subject: &Submission, stages: &[Stage], change: impl Fn(&mut Self, &mut Submission)) {
        let versions = versions::of(&self.state, &subject.author, subject.text());
        let ids: Vec<String> = versions.filter(|it| stages.contains(&it.stage())).map(|it| it.id.clone()).collect();
        for id in ids {
            if let Some(mut version) = self.state.submissions.remove(&id) {
                change(self, &mut version);
                self.state.submissions.insert(id, version);
            }
        }
    }

    /// Adds a submission that has no text yet, and returns its id.
    fn add(&mut self, submission: Submission) -> String {
        self.state.count += 1;
        let (id, create_time) = (submission::id_of(self.state.count), Some(stamp(self.now.timestamp())));
        self.state.submissions.insert(id.clone(), Submission { id: id.clone(), create_time, ..submission });
        id
    }

    /// Applies a chore's result, unless the text has been replaced since the chore began.
    fn finish(
        &mut self,
        chore: &GuildChore,
        change: impl FnOnce(&mut Self, &mut Submission) -> Result<(), Refusal>,
    ) -> Result<(), Refusal> {
        self.change(
            &chore.submission_id,
            |it, subject| if subject.text().hash == chore.hash { change(it, subject) } else { Ok(()) },
        )
    }

    fn come_due(&mut self, subject: &mut Submission) -> Result<(), Refusal> {
        if subject.due_time().is_some_and(|due| due <= self.now.timestamp()) {
            match subject.stage() {
                Stage::InReview => matching::keep_deadlines(self, subject),
                Stage::Publishing | Stage::Unpublishing => self.start_push(subject),
                _ => impact::start_citation_test(self, subject),
            }
        }
        Ok(())
    }

    fn record(&self, subject: &mut Submission, event: &str, actor: &str, detail: impl Into<String>) {
        let (event, actor, create_time) = (event.into(), actor.into(), Some(stamp(self.now.timestamp())));
        subject.history.push(SubmissionStep { create_time, event, actor, detail: detail.into() });
        subject.history.drain(..subject.history.len().saturating_sub(HISTORY_KEPT));
    }

    fn news(&mut self, subject: &Submission, phrase: Phrase) {
        self.effects.push(Effect::News(subject.id.clone(), phrase));
    }

    fn chore(&mut self, subject: &Submission, kind: GuildChoreKind, day: u32) {
        let (submission_id, hash) = (subject.id.clone(), subject.text().hash.clone());
        self.effects.push(Effect::Chore(GuildChore { submission_id, hash, kind: kind.into(), day }));
    }

    /// `cause` is what stands in its way outside the text, if anything does.
    fn send_back(&mut self, subject: &mut Submission, cause: &str, why: Phrase) {
        subject.set_stage(Stage::Returned);
        self.record(subject, RETURNED, "", cause);
        self.news(subject, why.with("id", &subject.id));
    }

    /// Its stage says whether the push publishes or unpublishes.
    fn start_push(&mut self, subject: &mut Submission) {
        subject.publication.get_or_insert_default().retry_time = None;
        self.chore(subject, GuildChoreKind::Publish, 0);
    }

    fn escalate(&mut self, subject: &Submission, cause: EscalationCause) {
        let (submission_id, creator) = (subject.id.clone(), subject.author.clone());
        self.effects.push(Effect::Escalate(Escalation { cause, submission_id, creator }));
    }

    fn after(&self, wait: SignedDuration) -> Option<guildhall_proto::Timestamp> {
        Some(stamp(later(self.now.timestamp(), wait)))
    }

    fn has_passed(&self, time: Timestamp) -> bool {
        time <= self.now.timestamp()
    }
}

impl State {
    pub fn name_of<'a>(&'a self, id: &'a str) -> &'a str {
        self.members.get(id).map_or(id, |member| &member.name)
    }

    /// The name that a text is published under: its persona's, or else its author's.
    pub fn byline<'a>(&'a self, subject: &'a Submission) -> &'a str {
        subject.persona().unwrap_or_else(|| self.name_of(&subject.author))
    }
}
