//! What the model is shown: the session's transcript, and this turn's exchange so far.

use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{Continuation, JournalEntry, Turn};
use guildhall_proto::instant;
use guildhall_proto::runtime::{Exchange, Input};
use guildhall_store::StoreError;
use guildhall_store::runtime::transcripts::Transcript;
use guildhall_text::truncate_bytes;
use jiff::ZonedDateTime;

use super::context::{TurnContext, is_stateless};
use super::leased_commit::LeasedCommit;
use super::reset;
use crate::budget::dollars;
use crate::guard::provenance::{self, InView};
use crate::prompt::Picture;
use crate::prompt::input::{self, Perceptions};
use crate::prompt::system::SystemPrompt;
use crate::text::code_line;
use crate::{sessions, steps};

const REQUEST_BYTES: usize = 300;

pub struct Conversation<'a> {
    context: &'a TurnContext<'a>,
    /// The time that the model is told.
    pub now: ZonedDateTime,
    pub transcript: Transcript,
    /// This turn's part of the transcript. Its steps are the journal.
    pub exchange: Exchange,
    /// The waiting turns that this one answers too.
    pub joined: Vec<Turn>,
    /// What code has told the model during the turn. These are among the exchange's inputs too.
    pub notices: Vec<Input>,
    pub perceptions: Perceptions,
    /// The pictures that go with the latest messages.
    pub pictures: Vec<Picture>,
}

impl<'a> Conversation<'a> {
    pub fn new(context: &'a TurnContext<'a>, stored: Transcript, journal: Vec<JournalEntry>) -> Self {
        let turn = context.turn;
        let frozen_time = turn.pinned.as_ref().and_then(|pinned| pinned.frozen_time);
        Self {
            context,
            now: frozen_time
                .map_or_else(jiff::Timestamp::now, |time| instant(Some(time)))
                .to_zoned_datetime(context.config.timezone()),
            transcript: if is_stateless(turn) { Transcript::unstored(input::callers_history(turn)) } else { stored },
            exchange: Exchange { turn_ids: vec![turn.id.clone()], steps: journal, ..Exchange::default() },
            joined: Vec::new(),
            notices: Vec::new(),
            perceptions: Perceptions::new(),
            pictures: Vec::new(),
        }
    }

    pub fn steps(&self) -> &[JournalEntry] {
        &self.exchange.steps
    }

    /// Removes what an earlier, failed try of this turn left, and resets the session if that is due.
    pub async fn update_transcript(&mut self, commit: &mut LeasedCommit<'_>) -> Result<(), StoreError> {
        if self.transcript.remove_last_of(commit, &self.context.id) {
            commit.flush().await?;
        }
        let is_over =
            |last| sessions::reset::is_due(&self.context.config.session.reset, instant(Some(last)), &self.now);
        // A step that is sent its output back must still have its inputs, whatever hour has come.
        if !self.transcript.is_empty()
            && self.context.turn.pinned.is_none()
            && self.transcript.info.as_ref().and_then(|it| it.update_time).is_some_and(is_over)
        {
            reset::start_afresh(self.context, &mut self.transcript, commit).await?;
            commit.flush().await?;
        }
        Ok(())
    }

    /// Adds the turn's own message, with the time of day.
    pub fn add_message(&mut self) {
        let clock = (!self.context.chain.is_demo()).then_some(&self.now);
        self.exchange.inputs.push(self.input(self.context.turn, clock));
    }

    /// Tells the model to go on with the turn that stopped. False if neither its steps nor a summary of them is left.
    pub fn add_continuation(&mut self, continuation: &Continuation) -> bool {
        let mut earlier = self.transcript.exchanges.iter().rev();
        let which = match earlier.position(|exchange| exchange.turn_ids.contains(&continuation.turn_id)) {
            Some(0) => "your last turn".to_owned(),
            None if self.transcript.summary.is_empty() => return false,
            _ => format!("the request {:?}", truncate_bytes(&self.context.turn.text, REQUEST_BYTES)),
        };
        let more = dollars(continuation.micro_usd);
        let line = format!(
            "An owner allows {more} more for {which}. Go on from where you stopped, and repeat nothing that is done"
        );
        self.exchange.inputs = input::question(code_line(&line)).inputs;
        true
    }

    /// Adds a line by code, after the steps so far.
    pub fn add_notice(&mut self, line: String) {
        let notice = Input { text: line, after_steps: self.steps().len() as u32, ..Input::default() };
        self.exchange.inputs.push(notice.clone());
        self.notices.push(notice);
    }

    /// Whether code has told the model something since its last step.
    pub fn ends_with_notice(&self) -> bool {
        self.notices.last().is_some_and(|notice| notice.after_steps as usize == self.steps().len())
    }

    /// Adds the messages of waiting turns, which this turn then answers too.
    pub fn join(&mut self, turns: Vec<Turn>, after_steps: usize) {
        for turn in turns {
            self.exchange.inputs.push(Input { after_steps: after_steps as u32, ..self.input(&turn, None) });
            self.exchange.turn_ids.push(turn.id.clone());
            self.joined.push(turn);
        }
    }

    /// Gives the joined messages their own turns back.
    pub fn unjoin(&mut self) {
        let first = self.exchange.inputs.drain(..).next();
        self.exchange.inputs.extend(first.into_iter().chain(self.notices.clone()));
        self.exchange.turn_ids.truncate(1);
        self.joined.clear();
    }

    /// Stores steps in the journal, together with all the writes that are waiting.
    pub async fn journal(&mut self, commit: &mut LeasedCommit<'_>, steps: Vec<Step>) -> Result<(), StoreError> {
        let mut entries: Vec<_> = steps.into_iter().map(|step| JournalEntry { step: Some(step) }).collect();
        commit.journal(&self.context.id, self.steps().len(), &entries);
        commit.flush().await?;
        self.exchange.steps.append(&mut entries);
        Ok(())
    }

    /// Stops sending the stored reasoning, after a provider has refused it.
    pub fn forget_states(&mut self) {
        self.transcript.exchanges.iter_mut().chain([&mut self.exchange]).for_each(steps::forget_states);
    }

    /// The conversation, sorted by who wrote each part.
    pub fn in_view<'v>(&'v self, system: &'v SystemPrompt) -> InView<'v> {
        let TurnContext { config, turn, audience, .. } = self.context;
        let exchanges = self.transcript.exchanges.iter().chain([&self.exchange]);
        InView::new(config, turn, audience, system, &self.transcript.summary, exchanges)
    }

    /// The emoji that code puts before the agent's first reply in a conversation.
    pub fn greeting(&self) -> Option<&str> {
        let identity = &self.context.agent.identity;
        let has_spoken =
            || !self.transcript.summary.is_empty() || self.transcript.exchanges.iter().any(|it| !it.reply.is_empty());
        let is_parsed = self.context.turn.api.as_ref().is_some_and(|api| api.is_parsed);
        identity.emoji.as_deref().filter(|_| identity.greet_with_emoji && !is_parsed && !has_spoken())
    }

    fn input(&self, turn: &Turn, clock: Option<&ZonedDateTime>) -> Input {
        let TurnContext { config, audience, .. } = self.context;
        provenance::of_turn(config, turn, input::from_turn(config, turn, audience, clock, &self.perceptions))
    }
}
