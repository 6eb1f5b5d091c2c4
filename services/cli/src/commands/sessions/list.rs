//! `sessions list`.

use clap::Args;
use guildhall_proto::runtime::{ListSessionsRequest, Session};
use serde_json::{Value, json};

use super::{dollars, usage_json};
use crate::{Cli, Failure, output};

const DEFAULT_LIMIT: usize = 50;

#[derive(Args, Default)]
pub struct Filter {
    /// Only this agent's
    #[arg(long)]
    agent: Option<String>,
    /// Only this audience's, such as owner, person:discord:42 or room:discord:2001
    #[arg(long)]
    audience: Option<String>,
    /// How many at most [default: 50]
    #[arg(long)]
    limit: Option<std::num::NonZeroUsize>,
}

pub async fn show(cli: &Cli, filter: Filter) -> Result<(), Failure> {
    let limit = filter.limit.map_or(DEFAULT_LIMIT, Into::into);
    let (agent_id, audience) = (filter.agent.unwrap_or_default(), filter.audience.unwrap_or_default());
    let mut request = ListSessionsRequest { agent_id, audience, ..ListSessionsRequest::default() };
    let (mut runtime, mut sessions) = (cli.clients()?.runtime(), Vec::new());
    loop {
        request.page_size = (limit - sessions.len()).try_into().unwrap_or(u32::MAX);
        let page = runtime.list_sessions(request.clone()).await?.into_inner();
        sessions.extend(page.sessions);
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() || sessions.len() >= limit {
            break;
        }
    }
    let more = !request.page_token.is_empty();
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
        [session_key, audience, output::time(session.update_time), turns.to_string(), dollars(session.usage), model]
    };
    output::table(&["SESSION", "AUDIENCE", "LAST TURN", "TURNS", "COST", "MODEL"], sessions.iter().map(row))
}

pub fn session_json(session: &Session) -> Value {
    json!({
        "key": session.session_key,
        "audience": session.audience,
        "agent": session.agent_id,
        "channel": session.channel,
        "updated": output::time(session.update_time),
        "turns": session.turns,
        "model": session.model,
        "usage": usage_json(session.usage),
    })
}
