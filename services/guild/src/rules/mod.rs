//! The guild as a state machine. It knows no Redis, clock, platform or model: given the state, an input and the time,
//! it gives the next state and what must follow from it, or a refusal that changes nothing.

mod actor;
mod approval;
mod impact;
mod intake;
mod ledger;
mod matching;
mod members;
mod review;
pub mod submission;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use guildhall_config::guild::CreatorGuild;
use guildhall_proto::scorer::AssessResponse;
use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_proto::workflow::{
    CitationTrial, GuildChore, GuildChoreKind, LedgerRow, Member, Submission, SubmissionStage as Stage, SubmissionStep,
};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

pub use self::actor::{Actor, Standing, is_creator};
pub use self::approval::Pushed;
pub use self::impact::{Figures, MEASURED_DAYS, UNDATED};
pub use self::intake::Entry;
pub use self::ledger::offers;
use self::submission::Tracked;
use super::wording::{Phrase, Say};
use guildhall_proto::stamp;
use guildhall_store::clock::later;

const HISTORY_KEPT: usize = 200;

/// Why the rules forbid something, in the words that the asker is told.
pub type Refusal = Phrase;

/// Every member, every open submission, and the closed ones that bear on the input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub members: BTreeMap<String, Member>,
    pub submissions: BTreeMap<String, Submission>,
    /// How many submissions there have ever been.
    pub count: u64,
}

#[derive(Clone, Debug)]
pub enum Input {
    Submit(Actor, Box<Entry>),
    Act(Actor, Action),
    /// The time has come for these submissions.
    Due(Vec<String>),
    Assessed(GuildChore, Option<AssessResponse>),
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
    AskReview { id: String, reviewer: String, again: bool },
    AskApproval(String),
    Announce(String),
    ImpactReport(String),
    Escalate(Escalation),
    ReportStatus,
    Chore(GuildChore),
    Row(LedgerRow),
}

/// Written by code throughout, because an agent reads it.
#[derive(Clone, Debug, PartialEq)]
pub struct Escalation {
    pub kind: &'static str,
    pub evidence: String,
    pub creator: String,
}

pub struct Transition {
    pub state: State,
    pub effects: Vec<Effect>,
    /// The submission that the input was about.
    pub subject: Option<String>,
}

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
        Input::Submit(actor, entry) => machine.submit(&actor.standing(state)?, *entry)?,
        Input::Act(actor, action) => machine.act(&actor.standing(state)?, action)?,
        Input::Due(ids) => ids.iter().try_for_each(|id| machine.change(id, Machine::come_due))?,
        Input::Assessed(chore, opinion) => machine.finish(&chore, |it, subject| it.assessed(subject, opinion))?,
        Input::Pushed(chore, pushed) => machine.finish(&chore, |it, subject| it.pushed(subject, pushed))?,
        Input::Tested(chore, trials) => machine.finish(&chore, |it, subject| it.tested(subject, chore.day, trials))?,
        Input::Measured(all) => {
            for (id, figures) in all {
                machine.change(&id, |it, subject| it.measured(subject, figures))?;
            }
        }
    }
    machine.seat_reviewers();
    let Machine { state, effects, subject, .. } = machine;
    Ok(Transition { state, effects, subject })
}

/// The month that the cap counts by.
pub fn month(now: &ZonedDateTime) -> String {
    now.strftime("%Y-%m").to_string()
}

impl Machine<'_> {
    fn act(&mut self, who: &Standing, action: Action) -> Result<(), Refusal> {
        if who.is_bot {
            return Err(Say::NotForBots.into());
        }
        match action {
            Action::Review(verdict) => self.change(&verdict.reference, |it, subject| it.review(who, subject, &verdict)),
            Action::Decide(choice) => self.change(&choice.reference, |it, subject| it.decide(who, subject, &choice)),
            Action::Withdraw(id) => self.change(&id, |it, subject| it.withdraw(who, subject)),
            Action::Retry(id) => self.change(&id, |it, subject| it.retry(who, subject)),
            Action::SaveMember(member) => self.save_member(who, member),
            Action::Bot(bot) => self.register_bot(who, bot),
            Action::Persona(persona) => self.register_persona(who, &persona),
            Action::Adjust(adjustment) => self.adjust(who, adjustment),
            Action::Redeem(item) => self.redeem(who, &item),
            Action::Report(_) => who.require_admin().map(|()| self.effects.push(Effect::ReportStatus)),
        }
    }

    /// The submission is out of the state meanwhile, so that every search finds only the others.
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

    /// Work on a text that has since been replaced counts for nothing.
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
                Stage::InReview => self.keep_deadlines(subject),
                Stage::Publishing => self.start_publishing(subject),
                _ => self.start_citation_test(subject),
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

    fn escalate(&mut self, subject: &Submission, kind: &'static str, evidence: String) {
        self.effects.push(Effect::Escalate(Escalation { kind, evidence, creator: subject.author.clone() }));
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
}
