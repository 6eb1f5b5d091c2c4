//! The agents: what each may do, and whom it has talked to.

use guildhall_proto::memory::ListSkillsRequest;
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::runtime::{GetTranscriptRequest, ListSessionsRequest, SessionName};
use guildhall_proto::tools::{ExplainToolsRequest, Source, ToolStanding};
use guildhall_rpc::Role;

use super::{messages, turns};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

const SECTIONS: [(&str, Phrase); 5] = [
    ("/agents/tools", "Tools and skills"),
    ("/agents/files", "Files"),
    ("/agents/memory", "Memory"),
    ("/agents/sessions", "Sessions"),
    ("/chat", "Chat"),
];

/// One of an agent's pages.
pub fn frame(agent: &str, here: &str, body: Html) -> Page {
    let sections = SECTIONS.map(|(path, title)| tab(&href(path, &[("agent", agent)]), t(title), path == here));
    Page::named(agent, html![tabs(sections), body])
}

pub async fn page(visit: Visit) -> Page {
    let config = visit.config();
    let cards = config.agents.list.iter().map(|agent| {
        let name = link(&href("/agents/tools", &[("agent", &agent.id)]), agent.display_name());
        let about = facts([
            ("Id", code(&agent.id)),
            ("Model", list(config.model_chain(agent).into_iter().map(code)).or(html![t("Chosen by the provider key")])),
            ("Daily budget", html![dollars((config.budget(agent).usd_per_day * 1e6) as u64)]),
        ]);
        let sections = SECTIONS.map(|(path, title)| link(&href(path, &[("agent", &agent.id)]), t(title)));
        let title = html![element("span", "", agent.identity.emoji.as_deref().unwrap_or_default()), name];
        titled(title, html![about, group("links", Html::from_iter(sections))])
    });
    Page::new("Agents", columns(cards.collect::<Html>())).lead("What each agent may do, knows and has said.")
}

pub async fn tools(visit: Visit, query: Fields) -> Page {
    let agent = query.get("agent");
    let (tools, skills) = tokio::join!(standings(&visit, &agent), skills(&visit, &query));
    frame(&agent, "/agents/tools", html![card("Tools", tools), card("Skills", skills)])
}

async fn standings(visit: &Visit, agent: &str) -> Part {
    let request = ExplainToolsRequest { agent_id: agent.to_owned(), ..Default::default() };
    let explained = ask(visit.clients.tools().explain_tools(request)).await?;
    let problems: Html = explained.problems.iter().map(|problem| notice("warn", ticked(problem))).collect();
    let (held, withheld): (Vec<&ToolStanding>, Vec<_>) = explained.tools.iter().partition(|tool| tool.allowed);
    let held = held.iter().map(|tool| {
        let conditions = list(tool.conditions.iter().map(|condition| source(Some(condition))));
        row![
            strong(&tool.name),
            state(tool.tier()),
            source(tool.allowed_by.as_ref()),
            source(tool.tier_by.as_ref()),
            conditions
        ]
    });
    let withheld = withheld.iter().map(|tool| row![strong(&tool.name), source(tool.allowed_by.as_ref())]);
    Ok(html![
        problems,
        table(["Tool", "Tier", "Allowed by", "Tier set by", "Further rules"], held)
            .or(empty("This agent holds no tool. Give it some with `tools.allow`.")),
        folded(t("Tools that it does not hold"), table(["Tool", "Rule"], withheld)),
    ])
}

fn source(source: Option<&Source>) -> Html {
    aside(
        Html::from(source.map(|source| messages::config_line(&source.config_path, source.line)))
            .or(html![t("Built-in default")]),
    )
}

async fn skills(visit: &Visit, query: &Fields) -> Part {
    let request = ListSkillsRequest { agent_id: query.get("agent"), page_size: 0, page_token: query.get("page") };
    let page = ask(SkillServiceClient::new(visit.clients.channel(Role::Memory)).list_skills(request)).await?;
    let rows = page.skills.iter().map(|skill| {
        row![strong(&skill.name), state(skill.state()), html![&skill.description, aside(ticked(&skill.problem))]]
    });
    let skills = table(["Skill", "State", "Description"], rows)
        .or(empty("No skills yet. Put a folder with a SKILL.md in the workspace's `skills`."));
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
    let sessions = table(["Session", "Turns", "Cost", "Time"], rows)
        .or(empty("Nobody has talked to this agent yet. Say hello in Chat."));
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
        ("Session", code(&session.session_key)),
        ("Audience", code(&session.audience)),
        ("Cost", turns::cost(session.usage)),
    ]);
    let body = html![panel(about), turns::transcript(&transcript), pager(&query, "page", &transcript.next_page_token)];
    Ok(frame(&session.agent_id, "/agents/sessions", body).live())
}
