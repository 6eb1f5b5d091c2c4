//! What would fill a model's context in a session's next turn.

use guildhall_proto::common::Turn;
use guildhall_proto::memory::PromptSection;
use guildhall_proto::runtime::{ContextPart, GetContextResponse, SessionName, WithheldPart};
use guildhall_rpc::store_status;
use tonic::Status;

use crate::Runtime;
use crate::models::Chain;
use crate::prompt::history::{exchange_bytes, latest_within};
use crate::prompt::system::{Sources, SystemPrompt};
use crate::text::{count, estimate_tokens};
use crate::turn::compaction;

pub async fn report(runtime: &Runtime, name: Option<SessionName>) -> Result<GetContextResponse, Status> {
    let transcript = super::transcripts::find(runtime, name).await?;
    let (snapshot, session) = (runtime.feed.current(), transcript.info.clone().unwrap_or_default());
    let config = snapshot.config();
    let agent = super::agent(config, &session.agent_id)?;
    let turn = &Turn {
        agent_id: session.agent_id,
        audience: session.audience,
        channel: session.channel,
        room_config_path: session.room_config_path,
        ..Turn::default()
    };
    let peers = &runtime.peers;
    let (files, mut tools) =
        tokio::try_join!(peers.prompt_files(turn, "", true), peers.toolset(turn, snapshot.version))?;
    let now = &jiff::Timestamp::now().to_zoned_datetime(config.timezone());
    let mut system =
        SystemPrompt::new(&Sources { config, agent, turn, files: &files.sections, canary: &runtime.leaks.canary, now });
    let mut withheld: Vec<_> =
        files.withheld.into_iter().map(|it| WithheldPart { name: it.name, reason: it.reason }).collect();
    let mut withhold = |name: String, reason: &str| withheld.push(WithheldPart { name, reason: reason.to_owned() });

    let chain = Chain::new(&snapshot, agent, "");
    if chain.is_demo() {
        (system, tools) = (SystemPrompt::brief(agent), Default::default());
        withhold("The workspace and the tools".to_owned(), "the demo model is too small for them");
    }
    let room = chain.first().map_or(usize::MAX, |target| target.room(system.bytes() + tools.bytes()));
    let shown = latest_within(&transcript.exchanges, room.saturating_sub(transcript.summary.len()));
    if shown.len() < transcript.exchanges.len() {
        withhold(count(transcript.exchanges.len() - shown.len(), "older turn"), "no room, until the next compaction");
    }
    let archived = runtime.sessions.archived_count(&transcript.id).await.map_err(store_status)?;
    if archived > 0 {
        withhold(count(archived, "archived turn"), "put aside by a reset or a compaction; `sessions export` has them");
    }

    let mut parts: Vec<_> =
        system.parts().map(|it| part(&it.name, it.text.len(), cut_note(&files.sections, &it.name))).collect();
    parts.push(part("Tools", tools.bytes(), tools.names().collect::<Vec<_>>().join(", ")));
    parts.push(part("Summary", transcript.summary.len(), String::new()));
    parts.push(part("Transcript", shown.iter().map(exchange_bytes).sum(), count(shown.len(), "turn")));
    parts.retain(|part| part.size_bytes > 0);
    let target = chain.first();
    Ok(GetContextResponse {
        model: target.map(|target| target.name.clone()).unwrap_or_default(),
        context_window: target.map_or(0, |target| target.model.context_window),
        compact_at_tokens: target.map_or(0, |_| estimate_tokens(compaction::threshold(room))),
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
