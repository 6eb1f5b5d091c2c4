//! `sessions_list`, `sessions_history` and `sessions_send`.

use guildhall_config::{Agent, Config};
use guildhall_domain::Speaker;
use guildhall_policy::audiences::may_read_session;
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::router::RelayRequest;
use guildhall_proto::runtime::{Exchange, GetTranscriptRequest, ListSessionsRequest, Session, SessionName};
use guildhall_text::first_bytes;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::call::Call;
use crate::provenance::Source;
use crate::tool::{Output, Plan, Subject, Tool, ToolError};
use crate::{clock, text};

const PAGE_SIZE: u32 = 500;
const MAX_PAGES: usize = 10;

fn may_see(call: &Call, session: &Session) -> bool {
    let (reader, agent) = (call.agent_id(), session.agent_id.as_str().into());
    session.audience.parse().is_ok_and(|it| may_read_session(call.config(), (&reader, &call.audience), (&agent, &it)))
}

pub struct List;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListArgs {
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
    /// Only those active this recently
    active_minutes: Option<u32>,
}

impl Tool for List {
    type Args = ListArgs;
    const NAME: &str = "sessions_list";
    const DESCRIPTION: &str = "List the sessions that you have with this same person or room, the latest first.";
    const IGNORED: &[&str] = &["kinds", "messageLimit"];

    async fn run(call: &Call, args: ListArgs) -> Result<Output, ToolError> {
        let (limit, now) = (args.limit.unwrap_or(20), clock::now());
        let mut request =
            ListSessionsRequest { audience: call.turn.audience.clone(), page_size: PAGE_SIZE, ..Default::default() };
        let mut lines = Vec::new();
        for _ in 0..MAX_PAGES {
            let page = call.clients().runtime().list_sessions(request.clone()).await?.into_inner();
            for session in page.sessions.iter().filter(|session| may_see(call, session)) {
                let minutes = (now - clock::millis(session.update_time)) / 60_000;
                if args.active_minutes.is_none_or(|most| minutes <= most.into()) {
                    let Session { session_key, agent_id, turns, .. } = session;
                    lines.push(format!("{session_key} (agent {agent_id}, {turns} turns, active {minutes} min ago)"));
                }
            }
            request.page_token = page.next_page_token;
            if request.page_token.is_empty() || lines.len() >= limit {
                break;
            }
        }
        lines.truncate(limit);
        Ok(Output::text(if lines.is_empty() { "There are none.".to_owned() } else { lines.join("\n") }))
    }
}

pub struct History;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryArgs {
    #[schemars(length(min = 1))]
    session_key: String,
    /// How many of its last turns
    #[schemars(range(min = 1, max = 100))]
    limit: Option<u32>,
    include_tools: Option<bool>,
}

impl Tool for History {
    type Args = HistoryArgs;
    const NAME: &str = "sessions_history";
    const DESCRIPTION: &str = "Read the end of a session that sessions_list shows.";

    async fn plan(_: &Call, _: &HistoryArgs) -> Result<Plan, ToolError> {
        Ok(Plan::giving(Source::outside("another session's transcript").retold()))
    }

    async fn run(call: &Call, args: HistoryArgs) -> Result<Output, ToolError> {
        // One answer for a session that is not there and one that is someone else's.
        let unseen = || {
            ToolError::refused(
                "no session of that key can be seen from here; sessions_list shows the sessions that you can read",
            )
        };
        let name = SessionName { session_key: args.session_key.clone(), audience: call.turn.audience.clone() };
        let request =
            GetTranscriptRequest { session: Some(name), page_size: args.limit.unwrap_or(10), ..Default::default() };
        let transcript = match call.clients().runtime().get_transcript(request).await {
            Err(status) if status.code() == tonic::Code::NotFound => return Err(unseen()),
            answer => answer?.into_inner(),
        };
        let session = transcript.session.filter(|session| may_see(call, session)).ok_or_else(unseen)?;
        // What another agent's tools returned is its files and notes, which were never said in the room.
        let with_tools = args.include_tools == Some(true) && session.agent_id == call.turn.agent_id;
        let lines = transcript.exchanges.iter().flat_map(|exchange| lines(exchange, &session.agent_id, with_tools));
        let said = text::fit(lines.collect::<Vec<_>>().join("\n"), text::MAX_PAGE_BYTES);
        Ok(Output::text(text::as_data(&args.session_key, &said)))
    }
}

/// One line for each thing said, quoted, so that nobody's words can pass for another speaker's line.
fn lines(exchange: &Exchange, agent: &str, with_tools: bool) -> Vec<String> {
    let line = |speaker: &str, said: &str| {
        format!("{}: {}", if speaker.is_empty() { "system" } else { speaker }, Value::from(said))
    };
    let inputs = exchange.inputs.iter().map(|input| line(&input.speaker, &input.text));
    let results = exchange.steps.iter().filter(|_| with_tools).filter_map(|entry| match &entry.step {
        Some(Step::ToolResult(result)) => {
            Some(line(&format!("tool:{}", result.tool), first_bytes(&result.content, 1000)))
        }
        _ => None,
    });
    let reply = (!exchange.reply.is_empty()).then(|| line(&Speaker::Agent(agent.into()).to_string(), &exchange.reply));
    inputs.chain(results).chain(reply).collect()
}

pub struct Send;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SendArgs {
    agent_id: Option<String>,
    session_key: Option<String>,
    message: Option<String>,
    /// In place of message, for an agent that takes only forms
    form: Option<String>,
    fields: Option<Map<String, Value>>,
}

impl Tool for Send {
    type Args = SendArgs;
    const NAME: &str = "sessions_send";
    const DESCRIPTION: &str = "Write to another agent. Its answer starts a new turn of yours; don't wait for it.";
    const ALIASES: &[(&str, &str)] = &[("label", "agentId")];
    const IGNORED: &[&str] = &["timeoutSeconds"];

    fn note(config: &Config, agent: &Agent) -> String {
        let edges = config.tools.agent_to_agent.edges.iter().filter(|edge| edge.from == agent.id);
        let describe = |edge: &guildhall_config::Edge| {
            let forms = edge.forms.iter().flatten().map(|(name, fields)| {
                format!(" {name}({})", fields.keys().map(String::as_str).collect::<Vec<_>>().join(", "))
            });
            format!(
                " To {}:{}.",
                edge.to,
                if edge.forms.is_none() { " any message".to_owned() } else { forms.collect() }
            )
        };
        edges.map(describe).collect()
    }

    async fn plan(_: &Call, args: &SendArgs) -> Result<Plan, ToolError> {
        let in_key = args.session_key.as_deref().map(|key| key.split(':').nth(1).unwrap_or(key));
        let named = args.agent_id.as_deref().into_iter().chain(in_key).filter(|agent| !agent.is_empty());
        let subjects: Vec<Subject> = named.map(|agent| Subject::Recipient(agent.trim().to_owned())).collect();
        if subjects.is_empty() {
            Err(ToolError::refused("give agentId or sessionKey"))
        } else {
            Ok(Plan { subjects, ..Plan::default() }.inside())
        }
    }

    async fn run(call: &Call, args: SendArgs) -> Result<Output, ToolError> {
        if call.turn.id.is_empty() {
            return Err(ToolError::refused("an agent writes to another only in a turn; use `guildhall chat`"));
        }
        let request = RelayRequest {
            turn_id: call.turn.id.clone(),
            request_id: call.id.rsplit('#').next().unwrap_or(&call.id).to_owned(),
            agent_id: args.agent_id.unwrap_or_default(),
            session_key: args.session_key.unwrap_or_default(),
            text: args.message.unwrap_or_default(),
            form: args.form.unwrap_or_default(),
            fields_json: args.fields.map(|fields| Value::Object(fields).to_string()).unwrap_or_default(),
        };
        call.clients().router().relay(request).await?;
        Ok(Output::pending("Sent. The answer will start a new turn of yours."))
    }
}
