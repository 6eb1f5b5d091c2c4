//! Getting ready for a turn's first model call.

use std::collections::HashMap;
use std::sync::Arc;

use guildhall_proto::common::TurnStatus;
use guildhall_store::StoreError;
use parking_lot::Mutex;
use tonic::Status;

use super::ending::Ending;
use super::{Run, Setback};
use crate::budget::{Advance, Payer};
use crate::peers::is_outage;
use crate::prompt::Toolset;
use crate::prompt::system::{Sources, SystemPrompt};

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
        let payer = Payer::of_turn(&self.runtime.store, config, self.agent, self.turn).await?;
        // Redis syncs the budget's hold while the memory service reads the files.
        let (advance, prompt) = tokio::join!(self.hold_ahead(&payer, said), self.system_and_tools(said));
        self.advance = advance?;
        if let Some(unneeded) = self.advance.take_if(|_| prompt.is_err()) {
            unneeded.release().await?;
        }
        let (system, tools) = match prompt {
            Ok(prompt) => prompt,
            Err(status) if is_outage(&status) => return Err(status.into()),
            Err(status) => {
                return Ok(Err(Ending::by_code(TurnStatus::Failed, format!("I can't start: {}", status.message()))));
            }
        };
        let setting = Setting { system, tools, payer, max_steps: config.budget(self.agent).steps_per_turn };
        self.runtime.prompt_sizes.0.lock().insert(self.agent.id.clone(), setting.fixed_bytes());
        Ok(Ok(setting))
    }

    async fn system_and_tools(&self, said: &str) -> Result<(SystemPrompt, Arc<Toolset>), Status> {
        let (Self { runtime, agent, turn, now, .. }, config) = (self, self.snapshot.config());
        if self.chain.is_demo() {
            return Ok((SystemPrompt::brief(agent), Arc::default()));
        }
        let peers = &runtime.peers;
        let (files, tools) =
            tokio::try_join!(peers.prompt_files(turn, said, false), peers.toolset(turn, self.snapshot.version))?;
        let sources = Sources { config, agent, turn, files: &files.sections, canary: &runtime.leaks.canary, now };
        Ok((SystemPrompt::new(&sources), tools))
    }

    /// Only at a message's first try: a runtime that dies leaves its advance spent, and must not do so again and again.
    async fn hold_ahead(&self, payer: &Payer, said: &str) -> Result<Option<Advance>, StoreError> {
        let is_first_try = self.turn.command.is_empty() && !self.job.is_takeover();
        let last_size = self.runtime.prompt_sizes.0.lock().get(&self.agent.id).copied();
        let Some(fixed_bytes) = last_size.filter(|_| is_first_try) else { return Ok(None) };
        let conversation_bytes = self.transcript.bytes() + said.len();
        self.runtime.models.advance(&self.chain, payer, fixed_bytes + GUESS_MARGIN_BYTES, conversation_bytes).await
    }
}
