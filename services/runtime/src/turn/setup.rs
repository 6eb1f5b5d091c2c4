//! Getting ready for a turn's first model call.

use std::collections::HashMap;
use std::sync::Arc;

use guildhall_domain::AgentId;
use guildhall_proto::common::TurnStatus;
use guildhall_store::StoreError;
use guildhall_text::say;
use jiff::ZonedDateTime;
use parking_lot::Mutex;
use tonic::Status;
use tracing::warn;

use super::TurnError;
use super::context::TurnContext;
use super::conversation::Conversation;
use super::ending::Ending;
use super::waiting_calls::WaitingCalls;
use crate::budget::{Hold, Payer};
use crate::models::Guess;
use crate::peers::is_outage;
use crate::preparation::Preparation;
use crate::prompt::Toolset;
use crate::prompt::system::SystemPrompt;
use crate::sessions::transcript_bytes;

/// What stays the same through a turn's steps, but for the tools of MCP servers.
pub struct Setup {
    pub system: SystemPrompt,
    pub tools: Arc<Toolset>,
    pub payer: Payer,
    pub max_steps: u32,
}

impl Setup {
    /// Also gives what is held for the first call. The inner error ends the turn: a service has refused, and would again.
    pub async fn new(
        context: &TurnContext<'_>,
        conversation: &Conversation<'_>,
        waiting_calls: &WaitingCalls,
        said: &str,
    ) -> Result<Result<(Self, Option<Hold>), Ending>, TurnError> {
        let TurnContext { store, config, agent, turn, .. } = *context;
        let mut payer = Payer::of_turn(store, config, agent, turn, &context.audience).await?;
        payer.turn_id = Some(context.id.clone());
        // Redis syncs the budget's hold while the memory service reads the files.
        let (held, prompt) = tokio::join!(
            hold_ahead(context, conversation, &payer, said),
            system_and_tools(context, &conversation.now, waiting_calls, said)
        );
        let mut held = held?;
        if let Some(unneeded) = held.take_if(|_| prompt.is_err()) {
            unneeded.settle_now().await?;
        }
        match prompt {
            Ok((system, tools)) => {
                Ok(Ok((Self { system, tools, payer, max_steps: config.budget(agent).steps_per_turn }, held)))
            }
            Err(status) if is_outage(&status) => Err(status.into()),
            Err(status) => {
                let text = say!(context.language, "cannot-start", cause = status.message());
                Ok(Err(Ending::by_code(TurnStatus::Failed, text)))
            }
        }
    }

    /// Takes in what MCP servers have changed since the last step. It fails only while the tool service is away.
    pub async fn update_tools(
        &mut self,
        context: &TurnContext<'_>,
        waiting_calls: &WaitingCalls,
    ) -> Result<(), Status> {
        if self.tools.may_change {
            match context.runtime.peers.toolset(&waiting_calls.grant_withdraw(context.turn), context.snapshot).await {
                Ok(tools) => self.tools = tools,
                Err(status) if is_outage(&status) => return Err(status),
                Err(status) => warn!("the turn goes on with the tools that it had: {}", status.message()),
            }
        }
        Ok(())
    }

    pub fn fixed_bytes(&self) -> usize {
        self.system.bytes() + self.tools.bytes()
    }
}

/// The size of each agent's last system prompt and tools.
#[derive(Default)]
pub struct PromptSizes(Mutex<HashMap<AgentId, usize>>);

impl PromptSizes {
    pub(super) fn set(&self, agent: &AgentId, bytes: usize) {
        self.0.lock().insert(agent.clone(), bytes);
    }

    fn get(&self, agent: &AgentId) -> Option<usize> {
        self.0.lock().get(agent).copied()
    }
}

async fn system_and_tools(
    context: &TurnContext<'_>,
    now: &ZonedDateTime,
    waiting_calls: &WaitingCalls,
    said: &str,
) -> Result<(SystemPrompt, Arc<Toolset>), Status> {
    let TurnContext { runtime, snapshot, agent, turn, .. } = *context;
    let preparation =
        Preparation { runtime, snapshot, agent, turn, audience: &context.audience, chain: &context.chain };
    preparation.system_and_tools(&waiting_calls.grant_withdraw(turn), now, said, HashMap::new()).await
}

/// Holds nothing but at a message's first try, since a later try may begin with a tool call.
async fn hold_ahead(
    context: &TurnContext<'_>,
    conversation: &Conversation<'_>,
    payer: &Payer,
    said: &str,
) -> Result<Option<Hold>, StoreError> {
    let TurnContext { runtime, job, turn, .. } = *context;
    let is_first_try = turn.command.is_empty() && !job.is_takeover() && conversation.steps().is_empty();
    let Some(fixed_bytes) = runtime.prompt_sizes.get(&context.agent_id).filter(|_| is_first_try) else {
        return Ok(None);
    };
    let conversation_bytes = transcript_bytes(&conversation.transcript) + said.len();
    runtime.models.hold_ahead(&context.chain, payer, Guess { fixed_bytes, conversation_bytes, counted: None }).await
}
