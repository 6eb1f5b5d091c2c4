//! Chat commands that concern the session. Code answers them.

use guildhall_proto::common::{Turn, TurnStatus, Usage};
use guildhall_proto::instant;
use guildhall_proto::runtime::UsageGroup;
use guildhall_store::runtime::transcripts::Transcript;
use guildhall_store::{StoreError, session_lane};
use guildhall_text::say;

use super::agent_loop::AgentLoop;
use super::context::{COMPACT_COMMAND, TurnContext};
use super::ending::Ending;
use super::{TurnError, compaction, memory_changes, notes, preferences, reset};
use crate::budget::{dollars, usage};
use crate::models::Chain;
use crate::sessions::transcript_bytes;
use crate::steps;
use crate::text::{estimate_tokens, identifier};

pub async fn run(agent_loop: &mut AgentLoop<'_>) -> Result<Ending, TurnError> {
    let (context, language) = (agent_loop.context, agent_loop.context.language);
    let text = match context.turn.command.as_str() {
        "new" => {
            reset::start_afresh(context, &mut agent_loop.conversation.transcript, &mut agent_loop.commit).await?;
            if !context.turn.text.trim().is_empty() {
                return agent_loop.answer().await;
            }
            say!(language, "new-conversation")
        }
        // The router sends this command only when it has found no paused turn.
        "continue" => say!(language, "nothing-to-continue"),
        "status" => status(context).await?,
        "usage" => spending(context).await?,
        "model" => preferences::model(context, &mut agent_loop.conversation.transcript, &mut agent_loop.commit),
        "think" => preferences::effort(context, &mut agent_loop.conversation.transcript, &mut agent_loop.commit),
        "memory" => memory_changes::command(context).await?,
        reset::SAVE_NOTES_COMMAND => return notes::save_after_reset(agent_loop).await,
        COMPACT_COMMAND => return compaction::compact(agent_loop).await,
        other => return Ok(Ending::by_code(TurnStatus::Refused, say!(language, "unknown-command", command = other))),
    };
    Ok(Ending::by_code(TurnStatus::Answered, text))
}

/// This and [`spending`] run beside the session's turns, and so read the session for themselves.
async fn status(context: &TurnContext<'_>) -> Result<String, StoreError> {
    let TurnContext { store, config, agent, turn, language, .. } = *context;
    let inbox = session_lane(&Turn { command: String::new(), ..turn.clone() });
    let (transcript, open) = tokio::try_join!(
        Transcript::load(store, turn.session_id()),
        store.lane_entries::<String>(&inbox, 0, config.inbox_cap() as isize)
    )?;
    let (turns, tokens) = (transcript.exchanges.len(), estimate_tokens(transcript_bytes(&transcript)));
    let spent = transcript.info.as_ref().and_then(|info| info.usage).unwrap_or_default();
    let mut lines = vec![
        format!("**{}**", agent.display_name()),
        match Chain::for_turn(context.snapshot, agent, turn, &transcript.preferences).first() {
            Some(target) => say!(language, "status-model", model = target.name, tokens = target.model.context_window),
            None => say!(language, "status-no-model"),
        },
        say!(language, "status-session", session = turn.session_key),
        match transcript.summary.is_empty() {
            true => say!(language, "status-conversation", turns = turns, tokens = tokens),
            false => say!(language, "status-conversation-with-summary", turns = turns, tokens = tokens),
        },
        say!(language, "status-spent-in-session", amount = dollars(spent.micro_usd)),
        say!(language, "status-queue-mode", mode = format!("{:?}", config.messages.queue.mode).to_lowercase()),
    ];
    if let Some(running) = open.first()
        && let Some(record) = store.turn(&running.as_str().into()).await?
    {
        let seconds = jiff::Timestamp::now().duration_since(instant(record.turn.create_time)).as_secs().max(0);
        lines.push(say!(language, "status-working", seconds = seconds, waiting = open.len() - 1));
        lines.extend(
            steps::next_call(&record.journal)
                .map(|(.., call)| say!(language, "at-work", tool = identifier(&call.name))),
        );
    }
    lines.extend(spent_lately(context, 1).await?);
    Ok(lines.join("\n"))
}

async fn spending(context: &TurnContext<'_>) -> Result<String, StoreError> {
    let session = Transcript::load(context.store, context.turn.session_id()).await?.info.unwrap_or_default();
    let Usage { input_tokens, output_tokens, micro_usd, .. } = session.usage.unwrap_or_default();
    let mut lines = vec![
        say!(context.language, "status-spent-in-session", amount = dollars(micro_usd)),
        say!(context.language, "usage-tokens", sent = input_tokens, received = output_tokens),
    ];
    for days in [1, 30] {
        lines.extend(spent_lately(context, days).await?);
    }
    Ok(lines.join("\n"))
}

/// Only the owners may know what the agent spends on other people.
async fn spent_lately(context: &TurnContext<'_>, count: usize) -> Result<Option<String>, StoreError> {
    let TurnContext { config, agent, language, .. } = *context;
    if !context.is_for_an_owner() {
        return Ok(None);
    }
    let today = jiff::Timestamp::now().to_zoned_datetime(config.timezone()).date();
    let days: Vec<_> = std::iter::successors(Some(today), |day| day.yesterday().ok()).take(count).collect();
    let (_, total) = usage::report(context.store, &days, UsageGroup::Agent, Some(&context.agent_id)).await?;
    let amount = dollars(total.usage.unwrap_or_default().micro_usd);
    Ok(Some(match count {
        1 => say!(
            language,
            "status-spent-today",
            amount = amount,
            budget = dollars((config.budget(agent).usd_per_day * 1e6) as u64)
        ),
        _ => say!(language, "usage-lately", amount = amount, days = count),
    }))
}
