//! A turn's calls to its models, and what is remembered from one call to the next.

use std::time::Duration;

use guildhall_proto::common::{JournalEntry, Usage};
use guildhall_store::StoreError;

use super::context::TurnContext;
use super::conversation::Conversation;
use super::setup::Setup;
use crate::budget::{Hold, add_usage};
use crate::models::{Answer, Caller, Chain, Chat, Counted, Guess, NoAnswer, Repairs, Reply};
use crate::outage::OutageNotice;
use crate::preview::Preview;
use crate::prompt::pictures::are_in;
use crate::prompt::{Prompt, demo};
use crate::steps;

const DEFAULT_OUTAGE_WAIT_SECONDS: u32 = 300;

pub struct ModelCalls<'a> {
    context: &'a TurnContext<'a>,
    /// What the turn has spent.
    pub usage: Usage,
    /// What is held for the next call.
    pub held_ahead: Option<Hold>,
    repairs: Repairs,
    counted: Option<Counted>,
    /// The size of the conversation in the last request.
    conversation_bytes: usize,
    outage_notice: OutageNotice<'a>,
}

impl<'a> ModelCalls<'a> {
    pub fn new(context: &'a TurnContext<'a>, journal: &[JournalEntry]) -> Self {
        let TurnContext { store, job, turn, language, .. } = *context;
        let mut usage = Usage::default();
        // A failed turn that is tried again has a journal too, but its first ending has counted those steps.
        if job.is_takeover() {
            steps::replies(journal).flat_map(|reply| &reply.usage).for_each(|step| add_usage(&mut usage, step));
        }
        // Nobody is waiting for a schedule, a step of work or an automatic compaction.
        let is_due = (!context.is_reported() && !context.is_in_background()).into();
        Self {
            context,
            usage,
            held_ahead: None,
            repairs: Repairs::default(),
            counted: None,
            conversation_bytes: 0,
            outage_notice: OutageNotice { store, job, turn, leaks: &context.leaks, language, is_due },
        }
    }

    /// Asks for the conversation's next step. With `spares_last_step`, the budget must cover one more step afterwards.
    pub async fn ask(
        &mut self,
        setup: &Setup,
        conversation: &mut Conversation<'_>,
        preview: &mut Preview,
        spares_last_step: bool,
    ) -> Result<Answer<Reply>, NoAnswer> {
        let (context, Conversation { transcript, exchange, pictures, .. }) = (self.context, &*conversation);
        let mut prompt = Prompt {
            tools: &setup.tools,
            summary: &transcript.summary,
            past: &transcript.exchanges,
            pictures,
            ..Prompt::question(&setup.system, exchange)
        };
        let demo_step = context.chain.is_demo().then(|| demo::step(exchange, &setup.tools));
        if let Some(step) = &demo_step {
            prompt = demo::narrowed(prompt, step.as_ref());
        }
        let mut chat = Chat::new(prompt).shown_in(preview);
        (chat.repairs, chat.counted) = (std::mem::take(&mut self.repairs), self.counted.take());
        (chat.held_ahead, chat.spares_last_step) = (self.held_ahead.take(), spares_last_step);
        let wait = context.config.models.outage_wait_seconds.unwrap_or(DEFAULT_OUTAGE_WAIT_SECONDS);
        let outage = Some((Duration::from_secs(wait.into()), &self.outage_notice));
        let caller = Caller { payer: &setup.payer, spent: &mut self.usage, outage };
        // The turn's own chain was chosen before any picture joined it.
        let sighted = are_in(exchange)
            .then(|| Chain::for_step(context.snapshot, context.agent, context.turn, &transcript.preferences, true));
        let answer = context.runtime.models.ask(sighted.as_ref().unwrap_or(&context.chain), caller, &mut chat).await;

        (self.repairs, self.counted, self.conversation_bytes) = (chat.repairs, chat.counted, chat.conversation_bytes);
        let nudge = std::mem::take(&mut self.repairs.nudge);
        if std::mem::take(&mut self.repairs.drops_states) {
            conversation.forget_states();
        }
        // The next request must begin as this one did.
        if answer.is_ok() && !nudge.is_empty() {
            conversation.add_notice(nudge);
        }
        answer
    }

    /// Holds the budget for the next call, whose conversation will be longer than the last one's by `added_bytes`.
    pub async fn hold_ahead(&mut self, setup: &Setup, added_bytes: usize) -> Result<(), StoreError> {
        // A replica that has just taken the turn over knows of no last call.
        if self.conversation_bytes > 0 {
            let (context, conversation_bytes) = (self.context, self.conversation_bytes + added_bytes);
            let guess = Guess { fixed_bytes: setup.fixed_bytes(), conversation_bytes, counted: self.counted.as_ref() };
            self.held_ahead = context.runtime.models.hold_ahead(&context.chain, &setup.payer, guess).await?;
        }
        Ok(())
    }

    /// Asks something that is not part of the conversation. It does not wait out an outage.
    pub async fn ask_aside(&mut self, setup: &Setup, chat: &mut Chat<'_>) -> Result<Answer<Reply>, NoAnswer> {
        let caller = Caller { payer: &setup.payer, spent: &mut self.usage, outage: None };
        self.context.runtime.models.ask(&self.context.chain, caller, chat).await
    }

    /// Allows the conversation half the size that it had in the last request.
    pub fn halve_conversation(&mut self) {
        self.repairs.max_conversation_bytes = Some(self.conversation_bytes / 2);
    }

    /// Whether the conversation was too long for the model or the budget.
    pub fn was_too_long(&self) -> bool {
        self.repairs.max_conversation_bytes.is_some()
    }
}
