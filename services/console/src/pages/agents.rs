//! The agents: what each may do, and whom it has talked to.

use guildhall_proto::memory::ListSkillsRequest;
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::runtime::{GetTranscriptRequest, ListSessionsRequest, SessionName};
use guildhall_proto::tools::{ExplainToolsRequest, Source, ToolStanding};
use guildhall_report::CONFIG_FILE;
use guildhall_rpc::Role;

use super::turns;
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

fn sections() -> [(&'static str, String); 5] {
    [
        ("/agents/tools", t!("tools-and-skills")),
        ("/agents/files", t!("files")),
        ("/agents/memory", t!("memory")),
        ("/agents/sessions", t!("sessions")),
        ("/chat", t!("chat")),
    ]
}

/// One of an agent's pages.
pub fn frame(agent: &str, here: &str, body: Html) -> Page {
    let sections = sections().map(|(path, title)| tab(&href(path, &[("agent", agent)]), title, path == here));
    Page::new(agent, html![tabs(sections), body])
}

pub async fn page(visit: Visit) -> Page {
    let config = visit.config();
    let cards = config.agents.list.iter().map(|agent| {
        let name = link(&href("/agents/tools", &[("agent", &agent.id)]), agent.display_name());
        let about = facts([
            (t!("id"), code(&agent.id)),
            (t!("model"), list(config.model_chain(agent).into_iter().map(code)).or(html![t!("model-by-key")])),
            (t!("daily-budget"), html![dollars((config.budget(agent).usd_per_day * 1e6) as u64)]),
        ]);
        let sections = sections().map(|(path, title)| link(&href(path, &[("agent", &agent.id)]), title));
        let title = html![element("span", "", agent.identity.emoji.as_deref().unwrap_or_default()), name];
        card(title, html![about, group("links", Html::from_iter(sections))])
    });
    Page::new(t!("agents"), columns(cards.collect::<Html>())).lead(t!("agents-lead"))
}

pub async fn tools(visit: Visit, query: Fields) -> Page {
    let agent = query.get("agent");
    let (tools, skills) = tokio::join!(tool_table(&visit, &agent), skills(&visit, &query));
    frame(&agent, "/agents/tools", html![card(t!("tools"), tools), card(t!("skills"), skills)])
}

async fn tool_table(visit: &Visit, agent: &str) -> Part {
    let request = ExplainToolsRequest { agent_id: agent.to_owned(), ..Default::default() };
    let explained = ask(visit.clients.tools().explain_tools(request)).await?;
    let problems: Html = explained.problems.iter().map(|problem| notice(Tone::Warn, ticked(problem))).collect();
    let (allowed, denied): (Vec<&ToolStanding>, Vec<_>) = explained.tools.iter().partition(|tool| tool.allowed);
    let allowed = allowed.iter().map(|tool| {
        let conditions = list(tool.conditions.iter().map(|condition| source(Some(condition))));
        row![
            strong(&tool.name),
            state(tool.tier()),
            source(tool.allowed_by.as_ref()),
            source(tool.tier_by.as_ref()),
            conditions
        ]
    });
    let denied = denied.iter().map(|tool| row![strong(&tool.name), source(tool.allowed_by.as_ref())]);
    Ok(html![
        problems,
        table([t!("tool"), t!("tier"), t!("allowed-by"), t!("tier-set-by"), t!("further-rules")], allowed)
            .or(empty(t!("no-tools"))),
        folded(t!("tools-not-allowed"), table([t!("tool"), t!("rule")], denied)),
    ])
}

fn source(source: Option<&Source>) -> Html {
    let key = source.map(|source| location(&source.config_path, CONFIG_FILE, (source.line > 0).then_some(source.line)));
    aside(Html::from(key).or(html![t!("built-in-default")]))
}

async fn skills(visit: &Visit, query: &Fields) -> Part {
    let request = ListSkillsRequest { agent_id: query.get("agent"), page_size: 0, page_token: query.get("page") };
    let page = ask(SkillServiceClient::new(visit.clients.channel(Role::Memory)).list_skills(request)).await?;
    let rows = page.skills.iter().map(|skill| {
        row![strong(&skill.name), state(skill.state()), html![&skill.description, aside(ticked(&skill.problem))]]
    });
    let skills = table([t!("skill"), t!("state"), t!("description")], rows).or(empty(t!("no-skills")));
    Ok(html![skills, pager(query, "page", &page.next_page_token)])
}

pub async fn sessions(visit: Visit, query: Fields) -> Shown {
    let request =
        ListSessionsRequest { agent_id: query.get("agent"), page_token: query.get("page"), ..Default::default() };
    let page = ask(visit.clients.runtime().list_sessions(request)).await?;
    let rows = page.sessions.iter().map(|session| {
        let address = href("/agents/session", &[("key", &session.session_key), ("audience", &session.audience)]);
        let name = html![link_as("subject", &address, &session.session_key), aside(&session.audience)];
        row![name, count(session.turns), turns::cost(session.usage), time(session.update_time)]
    });
    let sessions = table([t!("session"), t!("turns"), t!("cost"), t!("time")], rows).or(empty(t!("no-sessions")));
    Ok(frame(
        &query.get("agent"),
        "/agents/sessions",
        panel(html![sessions, pager(&query, "page", &page.next_page_token)]),
    )
    .live())
}

pub async fn session(visit: Visit, query: Fields) -> Shown {
    let request = GetTranscriptRequest {
        session: Some(SessionName { session_key: query.get("key"), audience: query.get("audience") }),
        include_archive: true,
        page_size: 0,
        page_token: query.get("page"),
    };
    let transcript = ask(visit.clients.runtime().max_decoding_message_size(usize::MAX).get_transcript(request)).await?;
    let session = transcript.session.clone().unwrap_or_default();
    let about = facts([
        (t!("session"), code(&session.session_key)),
        (t!("audience"), code(&session.audience)),
        (t!("cost"), turns::cost(session.usage)),
    ]);
    let body = html![panel(about), turns::transcript(&transcript), pager(&query, "page", &transcript.next_page_token)];
    Ok(frame(&session.agent_id, "/agents/sessions", body).live())
}
