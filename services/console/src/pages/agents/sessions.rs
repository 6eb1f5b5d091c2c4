//! An agent's conversations.

use guildhall_proto::runtime::{GetTranscriptRequest, ListSessionsRequest, Session, SessionName};

use super::frame;
use crate::fields::Fields;
use crate::pages::{names, turns};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

/// Where a conversation took place, or what it was for.
fn place(session: &Session) -> String {
    match session.session_key.split(':').nth(2) {
        Some("subagent") => t!("task"),
        Some("cron") => t!("schedule"),
        Some("workflow") => t!("workflow"),
        _ if session.channel.is_empty() || session.audience.starts_with("room:") => String::new(),
        _ => names::room(&format!("{}:direct", session.channel)),
    }
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let request =
        ListSessionsRequest { agent_id: query.get("agent"), page_token: query.get("page"), ..Default::default() };
    let page = ask(visit.clients.runtime().list_sessions(request)).await?;
    let rows = page.sessions.iter().map(|session| {
        let address = href("/agents/session", &[("key", &session.session_key), ("audience", &session.audience)]);
        let name = html![link_as("subject", &address, names::conversation(&session.audience)), aside(place(session))];
        row![name, count(session.turns), turns::cost(session.usage), time(session.update_time)]
    });
    let sessions = table([t!("audience"), t!("turns"), t!("cost"), t!("time")], rows).or(empty(t!("no-sessions")));
    let body = panel(html![sessions, pager(&query, "page", &page.next_page_token)]);
    Ok(frame(&visit, &query.get("agent"), "/agents/sessions", body).live())
}

pub async fn session(visit: Visit, query: Fields) -> Shown {
    let request = GetTranscriptRequest {
        session: Some(SessionName { session_key: query.get("key"), audience: query.get("audience") }),
        include_archive: true,
        page_token: query.get("page"),
        ..Default::default()
    };
    let transcript = ask(visit.clients.runtime().max_decoding_message_size(usize::MAX).get_transcript(request)).await?;
    let session = transcript.session.clone().unwrap_or_default();
    let about = facts([
        (t!("audience"), html![names::conversation(&session.audience)]),
        (t!("where"), html![place(&session)]),
        (t!("cost"), turns::cost(session.usage)),
    ]);
    let keys = facts([(t!("session"), code(&session.session_key)), (t!("audience"), code(&session.audience))]);
    let body = html![
        panel(html![about, folded(t!("technical-details"), keys)]),
        turns::transcript(&transcript),
        pager(&query, "page", &transcript.next_page_token)
    ];
    Ok(frame(&visit, &session.agent_id, "/agents/sessions", body).live())
}
