//! The loop: ask the model, journal its calls, run them, ask again.
//!
//! Each round is decided from the journal alone, so a replica that takes over goes on where the last one stopped.

use guildhall_config::QueueMode;
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{JournalEntry, ModelReply, Receipt, ToolResult, ToolStatus, Turn, TurnStatus};
use guildhall_proto::runtime::Input;
use guildhall_proto::tools::RunCallRequest;
use tonic::Code;
use tracing::info;

use super::ending::Ending;
use super::setting::Setting;
use super::{Run, Setback, origins, verdicts};
use crate::guard::provenance;
use crate::guard::{idle, reply, steps, suspicion};
use crate::models::Reply;
use crate::notices::tell_owners;
use crate::peers::is_outage;
use crate::prompt::input;
use crate::text::paragraphs;

/// A model that is warned has one step to save its state, and one to answer.
const WARNING_STEPS: usize = 2;
const SKIPPED: &str = "Not run: a new message arrived first. Read it, and call again if this is still wanted.";

impl Run<'_> {
    /// Answers a message.
    pub(super) async fn answer(&mut self) -> Result<Ending, Setback> {
        self.hold_waiting_calls().await?;
        let warning = match self.screen().await? {
            Some((warning, true)) => return Ok(Ending::by_code(TurnStatus::Refused, warning)),
            screened => screened.map(|(warning, _)| warning).unwrap_or_default(),
        };
        let collected = if self.inbox.mode == QueueMode::Collect { self.joiners().await? } else { Vec::new() };
        let said = paragraphs(std::iter::once(self.turn).chain(&collected).map(|turn| turn.text.as_str()));
        // Read beside the prompt, so that it costs the turn no time.
        let untold = verdicts::untold(&self.runtime.store, self.turn);
        let trail = origins::trail(&self.runtime.store, self.turn);
        let (setting, untold, trail) = tokio::join!(self.setting(&said), untold, trail);
        let (setting, untold, trail) = (setting?, untold?, trail?);
        let setting = match setting {
            Ok(setting) => setting,
            Err(ending) => return Ok(ending),
        };
        match &self.turn.continuation {
            None => self.hear(self.turn, setting.tools.has("cron")),
            Some(continuation) if self.hear_continuation(continuation) => {}
            Some(_) => {
                let text = "The conversation has been reset since that turn, so it can't go on. Ask again.";
                return Ok(Ending::by_code(TurnStatus::Refused, text.to_owned()));
            }
        }
        if let Some((input, trail)) = self.exchange.inputs.last_mut().zip(trail) {
            provenance::inherit(input, trail);
        }
        self.hear_waiting_calls();
        self.join(collected, 0);
        if self.greeting().is_some() || self.is_gated() {
            self.preview.close();
        }
        let ending = self.converse(&setting).await?;
        if !self.joined.is_empty() && ending.status == TurnStatus::Refused && self.inbox.is_stopped(self.turn).await? {
            self.unjoin();
        }
        let provenance = self.trace_reply(&setting, &ending.reply);
        Ok(Ending { fixed_bytes: Some(setting.fixed_bytes()), untold, provenance, ..ending.remarking(&warning) })
    }

    pub(super) async fn converse(&mut self, setting: &Setting) -> Result<Ending, Setback> {
        self.exchange.inputs.extend(self.notices.clone());
        // The last worker may have begun the next call, so that one is never skipped.
        if steps::task_report(&self.exchange.steps).is_none() {
            self.run_next_call(false).await?;
        }
        loop {
            if let Some((summary, model)) = steps::task_report(&self.exchange.steps) {
                return Ok(Ending::replied(reply::visible(&summary), model.to_owned()));
            }
            if !self.exchange.steps.is_empty()
                && let Some(why) = self.inbox.overruled().await?
            {
                return Ok(Ending::overruled(&why));
            }
            if steps::next_call(&self.exchange.steps).is_some() {
                let is_steered = self.inbox.mode == QueueMode::Steer && !self.joiners().await?.is_empty();
                self.run_next_call(is_steered).await?;
                continue;
            }
            if let Some(why) = steps::looping(&self.exchange.steps) {
                return self.stop_at_limit(why, false).await;
            }
            let most = setting.max_steps;
            let steps_left = (most as usize).saturating_sub(steps::replies(&self.exchange.steps).count());
            if steps_left == 0 {
                let why = format!("I stopped: this turn reached its budget of {most} steps (`budget.stepsPerTurn`).");
                return self.stop_at_limit(why, true).await;
            }
            if self.inbox.mode == QueueMode::Steer {
                let joiners = self.joiners().await?;
                self.join(joiners, self.exchange.steps.len());
            }
            if steps_left <= WARNING_STEPS && self.awaits_warning() {
                self.warn(&format!("this turn's {most} steps are nearly used up"), Some(String::new()));
            }
            if let Some(ending) = self.ask_model(setting).await? {
                return Ok(ending);
            }
        }
    }

    /// One model call. It ends the turn, or else leaves tool calls in the journal.
    async fn ask_model(&mut self, setting: &Setting) -> Result<Option<Ending>, Setback> {
        let answer = match self.get_answer(setting).await? {
            Ok(answer) => answer,
            Err(ending) => return Ok(Some(ending)),
        };
        let (model, usage) = (answer.model.clone(), Some(answer.usage));
        let mut reply = answer.pay(&mut self.commit);
        if let Some(what) = self.leaks.found_in(&reply.text, &reply.calls) {
            return self.withhold(what).await.map(Some);
        }
        if reply.calls.is_empty() {
            if let Some(why) = self.inbox.stopped_since_last_look().await? {
                return Ok(Some(Ending::overruled(&why)));
            }
            let ending = self.ending_with(reply, model.clone());
            if !self.turn.report_to.is_empty() {
                // The workflow service judges the model's own words, without any that code adds.
                let last = ModelReply { text: ending.reply.clone(), model, usage, ..ModelReply::default() };
                let entry = JournalEntry { step: Some(Step::ModelReply(last)) };
                self.commit.journal(&self.turn.id, self.exchange.steps.len(), &entry);
            }
            return Ok(Some(self.after_warning(ending)));
        }
        self.preview.withdraw().await;
        if self.exchange.steps.is_empty() && self.is_gated() {
            self.runtime.peers.watch_turn(&self.turn.id).await?;
        }
        self.store_checkpoint(setting);
        self.trace_calls(setting, &mut reply.calls);
        let reply = ModelReply { text: reply.text, tool_calls: reply.calls, model, usage, state: reply.state };
        self.journal(Step::ModelReply(reply)).await?;
        Ok(None)
    }

    fn ending_with(&self, reply: Reply, model: String) -> Ending {
        let mut shown = reply::visible(&reply.text);
        if idle::is_scheduled(self.turn) && reply::is_all_clear(&reply.text) {
            info!(turn = self.turn.id, "a scheduled turn gave its all-clear, which is not posted");
            shown.clear();
        }
        let ending = Ending::replied(shown, model).remarking(&reply.cut_off.unwrap_or_default());
        Ending { state: reply.state.filter(|_| !ending.reply.is_empty()), ..ending }
    }

    async fn run_next_call(&mut self, skip: bool) -> Result<(), Setback> {
        let Some((position, index, call)) = steps::next_call(&self.exchange.steps) else { return Ok(()) };
        let stand_in = |status: ToolStatus, content: &str, receipt| ToolResult {
            call_id: call.id.clone(),
            tool: call.name.clone(),
            status: status.into(),
            content: content.to_owned(),
            receipt,
        };
        let result = if skip {
            stand_in(ToolStatus::Refused, SKIPPED, Some(Receipt::default()))
        } else {
            self.preview.tool_started(&call.name).await;
            let (turn_id, lease) = (self.turn.id.clone(), Some(self.job.lease.clone()));
            let request = RunCallRequest { turn_id, position: position as u32, call_index: index as u32, lease };
            match self.runtime.peers.run_call(request).await {
                Ok(result) => result,
                Err(status) if is_outage(&status) || status.code() == Code::Aborted => return Err(status.into()),
                // An earlier copy of the call may have run, or this one's result may be what was lost.
                Err(status) => {
                    let text =
                        format!("Outcome unknown: {}. Check what happened before trying again.", status.message());
                    stand_in(ToolStatus::Unknown, &text, None)
                }
            }
        };
        self.journal(Step::ToolResult(result)).await
    }

    async fn journal(&mut self, step: Step) -> Result<(), Setback> {
        let entry = JournalEntry { step: Some(step) };
        self.commit.journal(&self.turn.id, self.exchange.steps.len(), &entry);
        self.flush().await?;
        self.exchange.steps.push(entry);
        Ok(())
    }

    /// Adds a turn's words to what the model is told. A schedule's turn, or an agent that sets them, needs the time.
    pub(super) fn hear(&mut self, turn: &Turn, needs_clock: bool) {
        let clock = (needs_clock || crate::guard::idle::is_scheduled(turn)).then_some(&self.now);
        self.exchange.inputs.push(input::from_turn(self.snapshot.config(), turn, clock));
    }

    fn join(&mut self, turns: Vec<Turn>, after_steps: usize) {
        for turn in turns {
            let heard = input::from_turn(self.snapshot.config(), &turn, None);
            self.exchange.inputs.push(Input { after_steps: after_steps as u32, ..heard });
            self.exchange.turn_ids.push(turn.id.clone());
            self.joined.push(turn);
        }
    }

    /// Gives the joined messages their own turns back, since whoever stopped this one may not have stopped those.
    fn unjoin(&mut self) {
        let first = self.exchange.inputs.drain(..).next();
        self.exchange.inputs.extend(first.into_iter().chain(self.notices.clone()));
        self.exchange.turn_ids.truncate(1);
        self.joined.clear();
    }

    /// The waiting turns that this one can answer too. A suspicious one keeps its own turn, to be screened in.
    async fn joiners(&self) -> Result<Vec<Turn>, Setback> {
        let mut turns = self.inbox.joiners(self.joined.len()).await?;
        turns.truncate(turns.iter().position(|turn| self.suspect(turn).is_some()).unwrap_or(turns.len()));
        Ok(turns)
    }

    /// What is suspicious about a turn, and whether the config refuses it for that.
    fn suspect(&self, turn: &Turn) -> Option<(String, bool)> {
        if turn.continuation.is_some() {
            return None;
        }
        let defaults = &self.snapshot.config().agents.defaults;
        let watch = self.agent.suspicious_input.as_ref().or(defaults.suspicious_input.as_ref())?;
        let sign = suspicion::judge(watch, turn, &self.transcript.exchanges, self.now.timestamp().as_second())?;
        Some((sign.describe(watch), watch.refuse))
    }

    /// Escalates a suspicious message, and returns its sender's notice. The owners get none of its words.
    async fn screen(&self) -> Result<Option<(String, bool)>, Setback> {
        let Some((sign, refuse)) = self.suspect(self.turn) else { return Ok(None) };
        let (agent, sender, message) = (&self.agent.id, input::speaker_id(self.turn), &self.turn.message_id);
        let text = format!("A message from `{sender}` to {agent} {sign}. See `guildhall explain {message}`.");
        let id = format!("suspicion:{}:{agent}:{sender}:{sign}", self.now.date());
        tell_owners(&self.runtime.store, id, text).await?;
        let outcome = if refuse { "it was not read, and " } else { "" };
        Ok(Some((format!("Notice: your message {sign}, so {outcome}the owner has been told."), refuse)))
    }

    async fn withhold(&self, what: &str) -> Result<Ending, Setback> {
        let text = format!("A reply of {} was withheld: it held {what}. Turn: `{}`.", self.agent.id, self.turn.id);
        tell_owners(&self.runtime.store, format!("leak:{}", self.turn.id), text).await?;
        let text = "My reply was withheld, because it held something confidential. The owner has been told.";
        Ok(Ending::by_code(TurnStatus::Refused, text.to_owned()).kept())
    }
}
