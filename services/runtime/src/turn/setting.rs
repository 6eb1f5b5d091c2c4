//! Getting ready for a turn's first model call.

use std::collections::HashMap;
use std::sync::Arc;

use guildhall_proto::common::TurnStatus;
use guildhall_proto::runtime::Checkpoint;
use guildhall_store::StoreError;
use parking_lot::Mutex;
use tonic::Status;

use super::ending::Ending;
use super::{Run, Setback, waiting_calls};
use crate::budget::{Hold, Payer};
use crate::peers::is_outage;
use crate::prompt::system::{Sources, SystemPrompt, join};
use crate::prompt::{Toolset, demo};

/// Allowed in a guess for the lines that code writes around a message, and for another audience's notes.
const GUESS_MARGIN_BYTES: usize = 2048;

/// What stays the same through a turn's steps.
pub(super) struct Setting {
    pub system: SystemPrompt,
    pub tools: Arc<Toolset>,
    pub payer: Payer,
    pub max_steps: u32,
}

impl Setting {
    pub fn fixed_bytes(&self) -> usize {
        self.system.bytes() + self.tools.bytes()
    }
}

/// The size of each agent's last system prompt and tools.
#[derive(Default)]
pub struct PromptSizes(Mutex<HashMap<String, usize>>);

impl Run<'_> {
    /// The inner error ends the turn: a service has refused, and would again.
    pub(super) async fn setting(&mut self, said: &str) -> Result<Result<Setting, Ending>, Setback> {
        let config = self.snapshot.config();
        let mut payer = Payer::of_turn(&self.runtime.store, config, self.agent, self.turn).await?;
        payer.turn_id.clone_from(&self.turn.id);
        // Redis syncs the budget's hold while the memory service reads the files.
        let (advance, prompt) = tokio::join!(self.hold_ahead(&payer, said), self.system_and_tools(said));
        self.advance = advance?;
        if let Some(unneeded) = self.advance.take_if(|_| prompt.is_err()) {
            unneeded.settle_now().await?;
        }
        let (system, tools) = match prompt {
            Ok(prompt) => prompt,
            Err(status) if is_outage(&status) => return Err(status.into()),
            Err(status) => {
                return Ok(Err(Ending::by_code(TurnStatus::Failed, format!("I can't start: {}", status.message()))));
            }
        };
        let system = self.resume_from_checkpoint().await?.unwrap_or(system);
        let setting = Setting { system, tools, payer, max_steps: config.budget(self.agent).steps_per_turn };
        self.runtime.prompt_sizes.0.lock().insert(self.agent.id.clone(), setting.fixed_bytes());
        Ok(Ok(setting))
    }

    /// After a takeover the model is told what it was told before, though the turn may have changed its own files.
    async fn resume_from_checkpoint(&mut self) -> Result<Option<SystemPrompt>, StoreError> {
        if self.exchange.steps.is_empty() {
            return Ok(None);
        }
        let Some(checkpoint) = self.runtime.store.checkpoint(&self.turn.id).await? else { return Ok(None) };
        if let Some(Ok(start)) = checkpoint.start_time.map(|time| jiff::Timestamp::from_second(time.seconds)) {
            self.now = start.to_zoned_datetime(self.snapshot.config().timezone());
        }
        self.notices_stored = Some(checkpoint.notices.len());
        (self.notices, self.near_limit) = (checkpoint.notices, checkpoint.near_limit);
        Ok(Some(SystemPrompt::restored(checkpoint.steady_prompt, checkpoint.passing_prompt)))
    }

    /// Adds the checkpoint to the next commit, if it has changed.
    pub(super) fn store_checkpoint(&mut self, setting: &Setting) {
        if self.notices_stored.replace(self.notices.len()) != Some(self.notices.len()) {
            let checkpoint = Checkpoint {
                steady_prompt: join(&setting.system.steady),
                passing_prompt: join(&setting.system.passing),
                start_time: Some(guildhall_proto::Timestamp { seconds: self.now.timestamp().as_second(), nanos: 0 }),
                notices: self.notices.clone(),
                near_limit: self.near_limit.clone(),
            };
            self.commit.checkpoint(&self.turn.id, Some(&checkpoint));
        }
    }

    async fn system_and_tools(&self, said: &str) -> Result<(SystemPrompt, Arc<Toolset>), Status> {
        let (Self { runtime, agent, turn, now, .. }, config) = (self, self.snapshot.config());
        let peers = &runtime.peers;
        if self.chain.is_demo() {
            let held = peers.toolset(turn, self.snapshot.version).await?;
            return Ok((demo::system(agent), Arc::new(demo::tools(&held, said))));
        }
        let holder = waiting_calls::with_withdraw(turn, &self.waiting_calls);
        let (files, tools) =
            tokio::try_join!(peers.prompt_files(turn, said, false), peers.toolset(&holder, self.snapshot.version))?;
        let sources = Sources { config, agent, turn, files: &files.sections, canary: &runtime.leaks.canary, now };
        Ok((SystemPrompt::new(&sources), tools))
    }

    /// Only at a message's first try, since a later one may begin with a tool.
    async fn hold_ahead(&self, payer: &Payer, said: &str) -> Result<Option<Hold>, StoreError> {
        let is_first_try = self.turn.command.is_empty() && !self.job.is_takeover() && self.exchange.steps.is_empty();
        let last_size = self.runtime.prompt_sizes.0.lock().get(&self.agent.id).copied();
        let Some(fixed_bytes) = last_size.filter(|_| is_first_try) else { return Ok(None) };
        let conversation_bytes = self.transcript.bytes() + said.len();
        self.runtime.models.advance(&self.chain, payer, fixed_bytes + GUESS_MARGIN_BYTES, conversation_bytes).await
    }
}
