//! Getting one step's answer from the turn's models.

use std::time::Duration;

use guildhall_proto::runtime::Input;

use super::ending::Ending;
use super::setting::Setting;
use super::{OutageNotice, Run, Setback};
use crate::guard::steps;
use crate::models::{Answer, Caller, Chat, NoAnswer, Reply};
use crate::prompt::{Prompt, Toolset, demo};

const DEFAULT_OUTAGE_WAIT_SECONDS: u32 = 300;
/// How often a last step that the budget can't pay for is tried with half the conversation.
const LAST_STEP_HALVINGS: usize = 3;

impl Run<'_> {
    /// Asks until a model answers. Near a limit the model is warned first, and its last step is made to fit.
    pub(super) async fn get_answer(&mut self, setting: &Setting) -> Result<Result<Answer<Reply>, Ending>, Setback> {
        let mut halvings = 0;
        loop {
            let (answer, conversation_bytes) = match self.ask_chain(setting).await {
                Ok(asked) => asked,
                Err(why) => return Ok(Err(Ending::overruled(&why))),
            };
            let is_last_step =
                self.notices.last().is_some_and(|it| it.after_steps as usize == self.exchange.steps.len());
            match answer {
                Ok(answer) => return Ok(Ok(answer)),
                Err(NoAnswer::NearLimit(overrun)) => {
                    self.warn(&format!("{} is nearly spent", overrun.budget), overrun.day_budget_key);
                }
                Err(NoAnswer::OverBudget(_)) if is_last_step && halvings < LAST_STEP_HALVINGS => {
                    (self.repairs.squeezed_to, halvings) = (Some(conversation_bytes / 2), halvings + 1);
                }
                Err(no_answer) => return Ok(Err(self.unanswered(no_answer).await?)),
            }
        }
    }

    /// The chain's answer and the size of the conversation that it was sent, or why the turn must give way.
    async fn ask_chain(&mut self, setting: &Setting) -> Result<(Result<Answer<Reply>, NoAnswer>, usize), String> {
        let spares_last_step = self.awaits_warning();
        let mut prompt = Prompt {
            tools: &setting.tools,
            summary: &self.transcript.summary,
            past: &self.transcript.exchanges,
            ..Prompt::question(&setting.system, &self.exchange)
        };
        let demo_step = self.chain.is_demo().then(|| demo::step(&self.exchange, &setting.tools));
        if let Some(step) = &demo_step {
            (prompt.past, prompt.present) =
                (demo::past(prompt.past, prompt.tools), step.as_ref().unwrap_or(prompt.present));
            prompt.tools = if self.exchange.steps.is_empty() { prompt.tools } else { Toolset::NONE };
        }
        let mut chat = Chat::new(prompt).shown_in(&mut self.preview);
        (chat.repairs, chat.counted) = (std::mem::take(&mut self.repairs), self.counted.take());
        (chat.advance, chat.spares_last_step) = (self.advance.take(), spares_last_step);
        let (store, was_told) = (&self.runtime.store, &self.told_of_outage);
        let notice = OutageNotice { store, job: self.job, turn: self.turn, leaks: &self.leaks, was_told };
        let wait = self.snapshot.config().models.outage_wait_seconds.unwrap_or(DEFAULT_OUTAGE_WAIT_SECONDS);
        let outage = Some((Duration::from_secs(wait.into()), &notice));
        let caller = Caller { payer: &setting.payer, spent: &mut self.usage, outage };
        let answer = tokio::select! {
            answer = self.runtime.models.ask(&self.chain, caller, &mut chat) => answer,
            why = self.inbox.until_overruled() => return Err(why),
        };
        let Chat { repairs, counted, conversation_bytes, .. } = chat;
        (self.repairs, self.counted) = (repairs, counted);
        let nudge = std::mem::take(&mut self.repairs.nudge);
        if std::mem::take(&mut self.repairs.drops_states) {
            self.transcript.exchanges.iter_mut().chain([&mut self.exchange]).for_each(steps::forget_states);
        }
        // The next request must begin as this one did.
        if answer.is_ok() && !nudge.is_empty() {
            self.tell_model(nudge);
        }
        Ok((answer, conversation_bytes))
    }

    /// Adds a line by code to the conversation, after the steps so far.
    pub(super) fn tell_model(&mut self, line: String) {
        let notice = Input { text: line, after_steps: self.exchange.steps.len() as u32, ..Input::default() };
        self.exchange.inputs.push(notice.clone());
        self.notices.push(notice);
    }
}
