//! Talking to an agent.

use std::convert::Infallible;

use axum::Json;
use axum::response::sse::{self, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::StreamExt;
use guildhall_domain::{PersonId, Platform};
use guildhall_proto::common::turn_event::News;
use guildhall_proto::common::{ApiRequest, Event, Peer, PeerKind, Sender, TurnStatus};
use guildhall_proto::gateway::{ChatRequest, ChatResponse, File, SendRequest};
use guildhall_proto::router::explain_request::Subject;
use guildhall_proto::runtime::{GetTranscriptRequest, SessionName};
use guildhall_rpc::Caller;
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::{Code, Status};

use super::{approvals, decision, turns};
use crate::fields::Fields;
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::{Visit, ask};

/// Files of 20 MiB, in Base64, and a message.
const MAX_CHAT_BYTES: usize = 28 << 20;

pub fn routes() -> axum::Router<std::sync::Arc<crate::Console>> {
    let limit = axum::extract::DefaultBodyLimit::max(MAX_CHAT_BYTES);
    axum::Router::new().route("/chat", axum::routing::get(page).post(send).layer(limit))
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let config = visit.config();
    let usual = config.default_agent().or(config.agents.list.first());
    let agent = if query.has("agent") { config.agent(&query.get("agent")) } else { usual };
    let agent = agent.ok_or_else(|| Status::not_found(t!("no-such-agent")))?;
    let agents = tabs(
        config
            .agents
            .list
            .iter()
            .map(|it| tab(&href("/chat", &[("agent", &it.id)]), it.display_name(), it.id == agent.id)),
    );
    if visit.caller != Caller::Operator {
        let note = hint(t!("chat-hint"));
        return Ok(Page::new(t!("chat"), html![agents, note]).foot(composer(&agent.id)));
    }
    let (history, waiting) = tokio::join!(history(&visit, &agent.id), approvals::pending(&visit, String::new()));
    let waiting = waiting.unwrap_or_default().0;
    let waiting: Html = waiting
        .iter()
        .filter(|it| it.agent_id == agent.id && approvals::is_from_owners_chat(it))
        .map(approvals::view)
        .collect();
    Ok(Page::new(t!("chat"), html![agents, history, card(t!("approvals"), waiting)]).foot(composer(&agent.id)).live())
}

/// The end of the operator's conversation. The router says which session that is.
async fn history(visit: &Visit, agent: &str) -> Part {
    let operator = PersonId::from(PersonId::OPERATOR).local_id().to_owned();
    let event = Event {
        channel: Platform::API.to_owned(),
        account_id: "default".to_owned(),
        peer: Some(Peer { kind: PeerKind::Direct.into(), id: operator.clone() }),
        sender: Some(Sender { id: operator, ..Sender::default() }),
        api: Some(ApiRequest { agent_id: agent.to_owned(), operator: true, ..ApiRequest::default() }),
        ..Event::default()
    };
    let decision = decision::explain(visit, Subject::Event(event)).await?.decision.unwrap_or_default();
    let Some(assigned) = decision.assignments.into_iter().next() else { return Ok(fix(&decision.fix)) };
    let whole = href("/agents/session", &[("key", &assigned.session_key), ("audience", &assigned.audience)]);
    let session = Some(SessionName { session_key: assigned.session_key, audience: assigned.audience });
    let mut runtime = visit.clients.runtime().max_decoding_message_size(usize::MAX);
    let transcript = match ask(runtime.get_transcript(GetTranscriptRequest { session, ..Default::default() })).await {
        Err(status) if status.code() == Code::NotFound => Default::default(),
        answer => answer?,
    };
    let earlier = (!transcript.next_page_token.is_empty()).then(|| link(&whole, t!("earlier-turns")));
    Ok(html![earlier, turns::transcript(&transcript)].or(empty(t!("chat-empty"))))
}

#[derive(Deserialize)]
pub struct Message {
    agent: String,
    text: String,
    files: Vec<Attached>,
}

#[derive(Deserialize)]
struct Attached {
    name: String,
    media_type: String,
    base64: String,
}

pub async fn send(visit: Visit, Json(message): Json<Message>) -> Result<Response, Problem> {
    let files = message.files.into_iter().map(decode).collect::<Result<_, _>>()?;
    let message = Some(SendRequest { agent_id: message.agent, text: message.text, files, ..SendRequest::default() });
    let pieces = visit.clients.gateway().chat(ChatRequest { message }).await?.into_inner();
    let reader = Reader::current();
    let events = pieces.map(move |piece| {
        let news = reader.clone().render(|| news(piece));
        Ok::<_, Infallible>(sse::Event::default().data(news.to_string()))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

fn decode(Attached { name, media_type, base64 }: Attached) -> Result<File, Status> {
    let content =
        BASE64_STANDARD.decode(base64).map_err(|_| Status::invalid_argument(t!("file-unreadable", name = name)))?;
    Ok(File { name, media_type, content })
}

/// A piece of the answer, for the page's script.
fn news(piece: Result<ChatResponse, Status>) -> Value {
    let reply = match piece.map(|piece| piece.event.and_then(|event| event.news)) {
        Ok(Some(News::TextDelta(text))) => return json!({ "text": text }),
        Ok(Some(News::ToolStarted(tool))) => return json!({ "tool": tool }),
        Ok(Some(News::Notice(text))) => return json!({ "notice": text }),
        Ok(Some(News::PreviewVoid(_))) => return json!({ "void": true }),
        Ok(None) => return json!({}),
        Ok(Some(News::Result(result))) => match result.status() {
            TurnStatus::Answered => markdown(&result.text),
            TurnStatus::Silent => hint(t!("no-reply")),
            _ => notice(Tone::Bad, ticked(&result.text)),
        },
        Err(status) => notice(Tone::Bad, ticked(status.message())),
    };
    json!({ "reply": reply.to_string() })
}
