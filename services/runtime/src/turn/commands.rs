//! Chat commands that concern the session. Code answers them.

use guildhall_proto::common::TurnStatus;
use guildhall_proto::runtime::UsageGroup;
use guildhall_store::StoreError;
use guildhall_text::say;

use super::agent_loop::AgentLoop;
use super::context::{COMPACT_COMMAND, TurnContext};
use super::conversation::Conversation;
use super::ending::Ending;
use super::{TurnError, compaction};
use crate::budget::{dollars, usage};
use crate::sessions::transcript_bytes;
use crate::text::estimate_tokens;

pub async fn run(agent_loop: &mut AgentLoop<'_>) -> Result<Ending, TurnError> {
    let (context, language) = (agent_loop.context, agent_loop.context.language);
    let text = match context.turn.command.as_str() {
        "new" => {
            agent_loop.conversation.transcript.reset(&mut agent_loop.commit, context.retention());
            if !context.turn.text.trim().is_empty() {
                return agent_loop.answer().await;
            }
            say!(language, "new-conversation")
        }
        // The router sends this command only when it has found no paused turn.
        "continue" => say!(language, "nothing-to-continue"),
        "status" => status(context, &agent_loop.conversation).await?,
        COMPACT_COMMAND => return compaction::compact(agent_loop).await,
        other => return Ok(Ending::by_code(TurnStatus::Refused, say!(language, "unknown-command", command = other))),
    };
    Ok(Ending::by_code(TurnStatus::Answered, text))
}

async fn status(context: &TurnContext<'_>, conversation: &Conversation<'_>) -> Result<String, StoreError> {
    let (TurnContext { config, agent, language, .. }, transcript) = (context, &conversation.transcript);
    let (language, turns, tokens) =
        (*language, transcript.exchanges.len(), estimate_tokens(transcript_bytes(transcript)));
    let spent = transcript.info.as_ref().and_then(|info| info.usage).unwrap_or_default();
    let mut lines = vec![
        format!("**{}**", agent.display_name()),
        match context.chain.first() {
            Some(target) => say!(language, "status-model", model = target.name, tokens = target.model.context_window),
            None => say!(language, "status-no-model"),
        },
        say!(language, "status-session", session = context.turn.session_key),
        match transcript.summary.is_empty() {
            true => say!(language, "status-conversation", turns = turns, tokens = tokens),
            false => say!(language, "status-conversation-with-summary", turns = turns, tokens = tokens),
        },
        say!(language, "status-spent-in-session", amount = dollars(spent.micro_usd)),
        say!(language, "status-queue-mode", mode = format!("{:?}", config.messages.queue.mode).to_lowercase()),
    ];
    // Only the owners may know what the agent spends on other people.
    if context.is_for_an_owner() {
        let days = [conversation.now.date()];
        let (_, today) = usage::report(context.store, &days, UsageGroup::Agent, Some(&context.agent_id)).await?;
        let amount = dollars(today.usage.unwrap_or_default().micro_usd);
        let budget = dollars((config.budget(agent).usd_per_day * 1e6) as u64);
        lines.push(say!(language, "status-spent-today", amount = amount, budget = budget));
    }
    Ok(lines.join("\n"))
}
