//! What would fill a model's context in a session's next turn.

use guildhall_proto::common::{Address, Turn};
use guildhall_proto::memory::PromptSection;
use guildhall_proto::runtime::{ContextPart, Exchange, GetContextResponse, SessionName, WithheldPart};
use guildhall_rpc::store_status;
use tonic::Status;

use crate::Runtime;
use crate::models::Chain;
use crate::prompt::history::{self, Capacity};
use crate::prompt::messages::{Message, total_bytes};
use crate::prompt::system::{Sources, SystemPrompt};
use crate::prompt::{Prompt, demo};
use crate::text::{count, estimate_tokens};
use crate::turn::compaction;

pub async fn report(runtime: &Runtime, name: Option<SessionName>) -> Result<GetContextResponse, Status> {
    let (transcript, audience) = super::transcripts::find(runtime, name).await?;
    let (snapshot, session) = (runtime.feed.current(), transcript.info.clone().unwrap_or_default());
    let config = snapshot.config();
    let agent = super::agent(config, &session.agent_id)?;
    let turn = &Turn {
        agent_id: session.agent_id,
        audience: session.audience,
        sender_is_owner: config.is_for_an_owner(&audience),
        reply_address: config.channels.platform(&session.channel).map(|_| Address::default()),
        channel: session.channel,
        room_config_path: session.room_config_path,
        ..Turn::default()
    };
    let peers = &runtime.peers;
    let (files, mut tools) =
        tokio::try_join!(peers.prompt_files(turn, "", true, Default::default()), peers.toolset(turn, &snapshot))?;
    let now = &jiff::Timestamp::now().to_zoned_datetime(config.timezone());
    let mut system = SystemPrompt::new(&Sources {
        config,
        agent,
        turn,
        audience: &audience,
        files: &files.sections,
        tools: &tools,
        canary: &runtime.leaks.canary,
        now,
    });
    let mut withheld: Vec<_> =
        files.withheld.into_iter().map(|it| WithheldPart { name: it.name, reason: it.reason }).collect();
    let mut withhold = |name: String, reason: &str| withheld.push(WithheldPart { name, reason: reason.to_owned() });

    let chain = Chain::for_turn(&snapshot, agent, turn, &transcript.preferences);
    if chain.is_demo() {
        (system, tools) = (demo::system(agent), Default::default());
        withhold(
            "The workspace and the tools".to_owned(),
            "the demo model is given only the one tool that a message calls for",
        );
    }
    let target = chain.first();
    let unbounded = Capacity { wanted: usize::MAX / 2, most: usize::MAX / 2 };
    let capacity = target.map_or(unbounded, |target| target.capacity(system.bytes() + tools.bytes()));
    let (next, summary) = (Exchange::default(), transcript.summary.len());
    let prompt = Prompt { past: &transcript.exchanges, ..Prompt::question(&system, &next) };
    let capacity_for_past =
        Capacity { wanted: capacity.wanted.saturating_sub(summary), most: capacity.most.saturating_sub(summary) };
    let fitted = history::fit(&prompt, "", target.map(|target| target.reader()).unwrap_or_default(), capacity_for_past);
    let past: &[Message] = fitted.messages.split_last().map_or(&[], |(_, past)| past);
    if fitted.dropped > 0 {
        withhold(count(fitted.dropped, "older turn"), "no room, until the next compaction");
    }
    let archived = transcript.archived_count(&runtime.store).await.map_err(store_status)?;
    if archived > 0 {
        withhold(count(archived, "archived turn"), "put aside by a reset or a compaction; `sessions export` has them");
    }

    let mut parts: Vec<_> =
        system.parts().map(|it| part(&it.name, it.text.len(), cut_note(&files.sections, &it.name))).collect();
    parts.push(part("Tools", tools.bytes(), tools.names().collect::<Vec<_>>().join(", ")));
    parts.push(part("Summary", transcript.summary.len(), String::new()));
    parts.push(part("Transcript", total_bytes(past), count(transcript.exchanges.len() - fitted.dropped, "turn")));
    parts.retain(|part| part.size_bytes > 0);
    Ok(GetContextResponse {
        model: target.map(|target| target.name.clone()).unwrap_or_default(),
        context_window: target.map_or(0, |target| target.model.context_window),
        compact_at_tokens: target.map_or(0, |_| estimate_tokens(compaction::threshold(capacity.wanted))),
        parts,
        withheld,
    })
}

fn part(name: &str, bytes: usize, note: String) -> ContextPart {
    ContextPart { name: name.to_owned(), size_bytes: bytes as u64, tokens: estimate_tokens(bytes), note }
}

fn cut_note(sections: &[PromptSection], name: &str) -> String {
    let describe = |PromptSection { source_chars, budget_chars, .. }: &PromptSection| {
        let verb = if source_chars > budget_chars { "cut to" } else { "within" };
        format!("{source_chars} characters, {verb} its budget of {budget_chars}")
    };
    sections.iter().find(|section| section.name == name && section.budget_chars > 0).map(describe).unwrap_or_default()
}
