//! `sessions list`.

use clap::Args;
use guildhall_proto::runtime::{ListSessionsRequest, Session};
use serde_json::json;

use super::{cost, usage_json};
use crate::json::shapes;
use crate::pages::read_pages;
use crate::{Cli, Failure, output};

const DEFAULT_LIMIT: usize = 50;

#[derive(Args, Default)]
pub struct Filter {
    /// Only this agent's
    #[arg(long)]
    agent: Option<String>,
    /// Only this audience's, as owner, person:PLATFORM:ID or room:PLATFORM:ID
    #[arg(long)]
    audience: Option<String>,
    /// How many at most [default: 50]
    #[arg(long)]
    limit: Option<std::num::NonZeroUsize>,
}

pub async fn show(cli: &Cli, filter: Filter) -> Result<(), Failure> {
    let limit = filter.limit.map_or(DEFAULT_LIMIT, Into::into);
    let (agent_id, audience) = (filter.agent.unwrap_or_default(), filter.audience.unwrap_or_default());
    // One more than the limit shows whether there are more.
    let wanted = limit.saturating_add(1);
    let page_size = wanted.try_into().unwrap_or(u32::MAX);
    let (runtime, request) =
        (cli.clients()?.runtime(), ListSessionsRequest { agent_id, audience, page_size, ..Default::default() });
    let mut sessions = read_pages!(runtime.list_sessions(request).sessions, wanted).await?;
    let more = sessions.len() > limit;
    sessions.truncate(limit);
    let report = json!({ "sessions": sessions.iter().map(session_json).collect::<Vec<_>>(), "more": more });
    cli.show(&report, || match (sessions.is_empty(), more) {
        (true, _) => "No sessions.".to_owned(),
        (_, true) => format!("{}\nThere are more: raise --limit.", table(&sessions)),
        (_, false) => table(&sessions),
    });
    Ok(())
}

fn table(sessions: &[Session]) -> String {
    let row = |session: &Session| {
        let Session { session_key, audience, turns, model, .. } = session.clone();
        [session_key, audience, output::time(session.update_time), turns.to_string(), cost(session.usage), model]
    };
    output::table(&["SESSION", "AUDIENCE", "LAST TURN", "TURNS", "COST", "MODEL"], sessions.iter().map(row))
}

shapes! {
    pub fn session_json(runtime::Session) {
        key: session_key, audience, agent: agent_id, channel, updated: update_time, turns, model, usage => usage_json,
    }
}
