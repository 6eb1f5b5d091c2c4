//! The agent loop: ask the model, journal its calls, run them, ask again.
//!
//! Each round is decided from the journal alone, so a replica that takes over goes on where the last one stopped.

use futures::future::OptionFuture;
use guildhall_config::QueueMode;
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{JournalEntry, ModelReply, Turn, TurnStatus};
use guildhall_store::StoreError;
use guildhall_text::say;

use super::checkpoint::Checkpoints;
use super::context::{TurnContext, is_stateless};
use super::conversation::Conversation;
use super::ending::Ending;
use super::inbox::{Disturbance, Inbox};
use super::leased_commit::LeasedCommit;
use super::limits::Limits;
use super::model_calls::ModelCalls;
use super::setup::Setup;
use super::tool_calls::NextCalls;
use super::waiting_calls::WaitingCalls;
use super::{TurnError, attachments, origins, screening, verdicts};
use crate::guard::provenance;
use crate::models::{Answer, NoAnswer, Reply};
use crate::preview::Preview;
use crate::prompt::input::own_words;
use crate::prompt::messages::step_bytes;
use crate::prompt::pictures;
use crate::{reply, steps};

/// How often a last step that the budget can't pay for is tried again with half the conversation.
const LAST_STEP_HALVINGS: usize = 3;

/// A turn in progress.
pub struct AgentLoop<'a> {
    pub context: &'a TurnContext<'a>,
    pub conversation: Conversation<'a>,
    pub commit: LeasedCommit<'a>,
    pub inbox: Inbox<'a>,
    pub model_calls: ModelCalls<'a>,
    pub limits: Limits<'a>,
    pub checkpoints: Checkpoints<'a>,
    pub preview: Preview,
    waiting_calls: WaitingCalls,
    /// Why the turn must end, as it was read with the last step that was stored.
    why_cancelled: Option<String>,
}

impl<'a> AgentLoop<'a> {
    pub fn new(context: &'a TurnContext<'a>, conversation: Conversation<'a>, waiting_calls: WaitingCalls) -> Self {
        Self {
            context,
            commit: LeasedCommit::new(context.store, context.job),
            inbox: Inbox::new(context),
            model_calls: ModelCalls::new(context, conversation.steps()),
            limits: Limits::new(context),
            checkpoints: Checkpoints::new(context),
            preview: Preview::new(context.store, context.config, context.turn, context.job, context.leaks.clone()),
            conversation,
            waiting_calls,
            why_cancelled: None,
        }
    }

    /// Answers the turn's message.
    pub async fn answer(&mut self) -> Result<Ending, TurnError> {
        let (context, turn) = (self.context, self.context.turn);
        if self.conversation.steps().is_empty() {
            self.waiting_calls.hold_if_owner_wrote(context).await?;
        }
        let warning = match screening::screen(context, &self.conversation).await? {
            Ok(warning) => warning,
            Err(ending) => return Ok(ending),
        };
        if self.conversation.greeting().is_some() && turn.api.is_some() || context.is_gated() {
            self.preview.close();
        }
        let collected = if matches!(self.inbox.mode, QueueMode::Collect | QueueMode::Burst) {
            self.joiners().await?
        } else {
            Vec::new()
        };
        let messages = || std::iter::once(turn).chain(&collected);
        self.take_in(!collected.is_empty(), messages()).await?;
        let said: Vec<String> = messages().map(|turn| own_words(turn, &self.conversation.perceptions)).collect();
        let said = said.join("\n\n");
        // These are read beside the prompt, so that they cost the turn no time.
        let (setup, untold, trail) =
            tokio::join!(self.set_up(&said), verdicts::untold(context), origins::trail(context));
        let (setup, untold, trail) = (setup?, untold?, trail?);
        let mut setup = match setup {
            Ok(setup) => setup,
            Err(ending) => return Ok(ending),
        };
        match &turn.continuation {
            None => self.conversation.add_message(),
            Some(continuation) if self.conversation.add_continuation(continuation) => {}
            Some(_) => return Ok(Ending::by_code(TurnStatus::Refused, say!(context.language, "continue-after-reset"))),
        }
        if let Some((input, trail)) = self.conversation.exchange.inputs.last_mut().zip(trail) {
            provenance::inherit(input, trail);
        }
        self.waiting_calls.mention_in(&mut self.conversation.exchange, turn);
        self.conversation.join(collected, 0);
        attachments::gather_pictures(context, &mut self.conversation).await;

        let ending = self.run(&mut setup).await?;

        // Whoever stopped this turn may not have stopped the messages that joined it.
        let has_joined = !self.conversation.joined.is_empty();
        if has_joined && ending.status == TurnStatus::Refused && self.inbox.is_stopped(turn).await? {
            self.conversation.unjoin();
        }
        let provenance = origins::trace_reply(context, &self.conversation, &setup, &mut self.commit, &ending.reply);
        let is_read_again = turn.reply_address.is_some() || !is_stateless(turn);
        let in_view = is_read_again.then(|| self.conversation.in_view(&setup.system));
        let reply_provenance = in_view.map(|view| view.of_texts([ending.reply.as_str()]).unwrap_or_default());
        Ok(Ending {
            fixed_bytes: Some(setup.fixed_bytes()),
            untold,
            provenance,
            reply_provenance,
            ..ending.with_remark(&warning)
        })
    }

    /// Gets the prompt, the tools and the budget. The inner error ends the turn.
    pub async fn set_up(&mut self, said: &str) -> Result<Result<Setup, Ending>, TurnError> {
        let mut setup = match Setup::new(self.context, &self.conversation, &self.waiting_calls, said).await? {
            Ok((setup, held_ahead)) => {
                self.model_calls.held_ahead = held_ahead;
                setup
            }
            Err(ending) => return Ok(Err(ending)),
        };
        self.checkpoints.restore(&mut setup, &mut self.conversation, &mut self.limits).await?;
        self.context.runtime.prompt_sizes.set(&self.context.agent_id, setup.fixed_bytes());
        Ok(Ok(setup))
    }

    /// The loop itself.
    pub async fn run(&mut self, setup: &mut Setup) -> Result<Ending, TurnError> {
        self.conversation.exchange.inputs.extend(self.conversation.notices.clone());
        if !self.conversation.steps().is_empty() {
            self.why_cancelled = self.inbox.why_cancelled().await?;
        }
        // The last worker may have begun the next calls, so those are never skipped.
        if steps::task_report(self.conversation.steps()).is_none() {
            self.run_next_calls(setup, false).await?;
        }
        loop {
            let journal = self.conversation.steps();
            if let Some((summary, model)) = steps::task_report(journal) {
                return Ok(Ending::replied(reply::visible(&summary), model.to_owned()));
            }
            if let Some(why) = self.why_cancelled.take() {
                return Ok(Ending::cancelled(why));
            }
            if steps::next_call(journal).is_some() {
                let is_steered = self.inbox.mode == QueueMode::Steer && !self.joiners().await?.is_empty();
                self.run_next_calls(setup, is_steered).await?;
                continue;
            }
            if let Some(ending) = self.limits.stop_if_reached(&self.conversation, setup, &mut self.commit).await? {
                return Ok(ending);
            }
            if self.inbox.mode == QueueMode::Steer || (self.inbox.mode == QueueMode::Burst && !journal.is_empty()) {
                self.take_joiners().await?;
            }
            if !self.conversation.steps().is_empty() {
                setup.update_tools(self.context, &self.waiting_calls).await?;
            }
            self.limits.warn_of_last_steps(&mut self.conversation, setup);
            if self.why_cancelled.is_none()
                && let Some(ending) = self.ask_model(setup).await?
            {
                return Ok(ending);
            }
        }
    }

    /// Sees and hears what came with these messages, unless the turn is stopped first.
    async fn take_in<'t>(
        &mut self,
        has_joiners: bool,
        messages: impl IntoIterator<Item = &'t Turn>,
    ) -> Result<(), TurnError> {
        let context = self.context;
        // A message that joins gets no turn of its own, which would have held the calls that this one has made.
        if has_joiners && !self.conversation.steps().is_empty() {
            WaitingCalls::read(context.store, &context.job.lane).await?.hold_if_owner_wrote(context).await?;
        }
        tokio::select! {
            biased;
            perceived = attachments::perceive(context, &mut self.conversation, &mut self.preview, messages) => perceived?,
            Disturbance::Cancelled(why) = self.inbox.until_disturbed(None) => self.why_cancelled = Some(why),
        }
        Ok(())
    }

    /// Adds the messages that have come since, and says whether there were any.
    async fn take_joiners(&mut self) -> Result<bool, TurnError> {
        let (joiners, after_steps) = (self.joiners().await?, self.conversation.steps().len());
        if joiners.is_empty() {
            return Ok(false);
        }
        self.take_in(true, &joiners).await?;
        self.conversation.join(joiners, after_steps);
        attachments::gather_pictures(self.context, &mut self.conversation).await;
        Ok(true)
    }

    /// One model call. It ends the turn, or else leaves tool calls in the journal.
    async fn ask_model(&mut self, setup: &Setup) -> Result<Option<Ending>, TurnError> {
        let context = self.context;
        let answer = match self.get_answer(setup).await? {
            Ok(answer) => answer,
            Err(ending) => return Ok(Some(ending)),
        };
        let (model, usage) = (answer.model.clone(), Some(answer.usage));
        let mut reply = answer.pay(&mut self.commit);
        if let Some(secret) = context.leaks.found_in(&reply.text, &reply.calls, &setup.tools) {
            return Ok(Some(screening::withhold(context, secret).await?));
        }
        if reply.calls.is_empty() {
            if let Some(why) = self.inbox.stopped_during_call().await? {
                return Ok(Some(Ending::cancelled(why)));
            }
            let ending = Ending::of_reply(context, reply, model.clone());
            if context.is_reported() {
                // The workflow service judges the model's own words, without any that code adds.
                let last = ModelReply { text: ending.reply.clone(), model, usage, ..ModelReply::default() };
                let entry = JournalEntry { step: Some(Step::ModelReply(last)) };
                self.commit.journal(&context.id, self.conversation.steps().len(), &[entry]);
            }
            return Ok(Some(self.limits.note_wrap_up(ending, &mut self.commit)));
        }
        self.preview.withdraw().await;
        if self.conversation.steps().is_empty() && context.is_gated() {
            context.runtime.peers.watch_turn(&context.id).await?;
        }
        self.checkpoints.save(&mut self.commit, setup, &self.conversation, &self.limits);
        origins::trace_calls(context, &self.conversation, setup, &mut self.commit, &mut reply.calls);
        let reply = ModelReply { text: reply.text, tool_calls: reply.calls, model, usage, state: reply.state };
        self.journal(setup, vec![Step::ModelReply(reply)], None).await?;
        Ok(None)
    }

    /// Asks until a model answers. Near a limit the model is warned first, and its last step is made to fit.
    async fn get_answer(&mut self, setup: &Setup) -> Result<Result<Answer<Reply>, Ending>, TurnError> {
        let (mut halvings, mut heeds_more) = (0, self.inbox.mode == QueueMode::Burst);
        loop {
            let spares_last_step = self.limits.may_warn(&self.conversation);
            let joined = heeds_more.then(|| self.conversation.joined.clone());
            let asked = tokio::select! {
            answer = self.model_calls.ask(setup, &mut self.conversation, &mut self.preview, spares_last_step) => Ok(answer),
            news = self.inbox.until_disturbed(joined.as_deref()) => Err(news),
            };
            let answer = match asked {
                Ok(answer) => answer,
                Err(Disturbance::Cancelled(why)) => return Ok(Err(Ending::cancelled(why))),
                // The model is asked again, with the rest of the burst. A message that can't join ends the watch for more.
                Err(Disturbance::More) => {
                    heeds_more = self.take_joiners().await?;
                    if let Some(why) = self.why_cancelled.take() {
                        return Ok(Err(Ending::cancelled(why)));
                    }
                    continue;
                }
            };
            match answer {
                Ok(answer) => return Ok(Ok(answer)),
                Err(NoAnswer::NearLimit(overrun)) => self.limits.warn_of_budget(&mut self.conversation, *overrun),
                Err(NoAnswer::OverBudget(_))
                    if self.conversation.ends_with_notice() && halvings < LAST_STEP_HALVINGS =>
                {
                    self.model_calls.halve_conversation();
                    halvings += 1;
                }
                Err(why) => return Ok(Err(self.limits.end_unanswered(why, &mut self.commit).await?)),
            }
        }
    }

    /// Runs or skips the next calls in the journal that have no result.
    async fn run_next_calls(&mut self, setup: &Setup, skip: bool) -> Result<(), TurnError> {
        let calls = NextCalls::of(self.conversation.steps(), &setup.tools);
        let results =
            if skip { calls.skip() } else { calls.run(self.context, &mut self.preview, &mut self.commit).await? };
        let results: Vec<Step> = results.into_iter().map(Step::ToolResult).collect();
        if results.is_empty() {
            return Ok(());
        }
        let unsent_bytes = calls.finished_reply().map(|position| {
            let stored = self.conversation.steps()[position..].iter().flat_map(|entry| &entry.step);
            stored.chain(&results).map(step_bytes).sum()
        });
        let earlier_steps = self.conversation.steps().len();
        self.journal(setup, results, unsent_bytes).await?;
        if pictures::in_results(&self.conversation.steps()[earlier_steps..]).next().is_some() {
            attachments::gather_pictures(self.context, &mut self.conversation).await;
        }
        Ok(())
    }

    /// Stores steps. In the same round trip it reads the turn's stop marks and, if the model is next to be sent
    /// `unsent_bytes` more, holds the budget for that call.
    async fn journal(
        &mut self,
        setup: &Setup,
        steps: Vec<Step>,
        unsent_bytes: Option<usize>,
    ) -> Result<(), StoreError> {
        let (stored, held, why) = tokio::join!(
            self.conversation.journal(&mut self.commit, steps),
            OptionFuture::from(unsent_bytes.map(|bytes| self.model_calls.hold_ahead(setup, bytes))),
            self.inbox.why_cancelled(),
        );
        self.why_cancelled = stored.and(held.transpose()).and(why)?;
        Ok(())
    }

    /// The waiting turns that this one can answer too. A suspicious message keeps its own turn, and is screened there.
    async fn joiners(&self) -> Result<Vec<Turn>, StoreError> {
        let turns = self.inbox.joiners(&self.conversation.joined).await?.into_iter();
        Ok(turns.take_while(|turn| screening::suspect(self.context, &self.conversation, turn).is_none()).collect())
    }
}
