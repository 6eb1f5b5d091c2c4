//! `search_memory`. It finds what the agent itself would find in a private conversation with the caller.

use guildhall_config::{Agent, KnownSecrets};
use guildhall_policy::TurnTools;
use guildhall_proto::memory::{Hit, Scope, SearchRequest};
use schemars::JsonSchema;
use serde::Deserialize;
use tonic::Status;

use super::Handler;
use super::tool::{Output, Tool, agent, text};

const AGENTS_OWN_TOOL: &str = "memory_search";

pub(super) struct Search;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    /// A whole question, or some words. Korean works too
    query: String,
    /// Whose memory to search
    agent: Option<String>,
    /// Default: 6
    max_results: Option<u32>,
    /// The first day to look in, as YYYY-MM-DD
    from: Option<String>,
    /// The last day to look in, as YYYY-MM-DD
    to: Option<String>,
}

impl Tool for Search {
    type Args = Args;
    const NAME: &str = "search_memory";
    const TITLE: &str = "Search an agent's memory";
    const DESCRIPTION: &str = "Find passages of an agent's notes and of its past conversations with your user. It is \
        quick, and the agent is not asked. Other people's private notes and conversations are never found.";

    fn is_offered(handler: &Handler) -> bool {
        handler.config().agents.list.iter().any(|agent| may_search(handler, agent))
    }

    fn agents(handler: &Handler) -> Vec<&Agent> {
        handler.config().agents.list.iter().filter(|agent| may_search(handler, agent)).collect()
    }

    async fn run(handler: &Handler, args: Args) -> Output {
        let agent = agent(handler, args.agent.as_deref())?;
        if !may_search(handler, agent) {
            let problem = format!("the tool policy of {} denies {AGENTS_OWN_TOOL}; name another agent", agent.id);
            return Err(Status::permission_denied(problem));
        }
        let audience = handler.speaker.audience(handler.config()).to_string();
        let request = SearchRequest {
            scope: Some(Scope { agent_id: agent.id.to_string(), audience }),
            query: args.query,
            max_results: args.max_results.unwrap_or_default(),
            from: args.from.unwrap_or_default(),
            to: args.to.unwrap_or_default(),
            ..SearchRequest::default()
        };
        let found = handler.mcp.clients.memory().search(request).await?.into_inner();
        let mut parts: Vec<String> = found.hits.iter().map(passage).collect();
        parts.extend(parts.is_empty().then(|| format!("Nothing in the memory of {} matches.", agent.id)));
        parts.extend((!found.notice.is_empty()).then(|| format!("[{}]", found.notice)));
        // A reply is checked for the team's secrets, and these passages pass through no reply.
        text(KnownSecrets::of(&handler.snapshot.document).mask(parts.join("\n\n")))
    }
}

/// An owner who has denied an agent the search has denied it to the people whom that agent talks to.
fn may_search(handler: &Handler, agent: &Agent) -> bool {
    let config = handler.config();
    let in_private = config.room_now("", &handler.speaker.audience(config).to_string());
    handler.speaker.is_operator
        || TurnTools::new(config, agent, &in_private, None, false).check(AGENTS_OWN_TOOL).is_ok()
}

fn passage(hit: &Hit) -> String {
    let about = [hit.path.as_str(), &hit.date, &hit.speaker, if hit.is_superseded { "no longer true" } else { "" }];
    format!("[{}]\n{}", about.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(", "), hit.snippet)
}
