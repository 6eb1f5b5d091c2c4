//! One agent's name, model and teammates.

use axum::Form;
use guildhall_config::{Agent, Config};
use serde_json::{Value, json};

use super::{editor, find, frame, members};
use crate::fields::Fields;
use crate::pages::names;
use crate::pages::settings::draft::{Draft, of_agent};
use crate::pages::settings::{models, review};
use crate::reader::t;
use crate::ui::*;
use crate::visit::Visit;

/// `name` wins over `identity.name`, which also mentions the agent, and so is the one to set unless the other is.
fn name_key(agent: &Agent) -> Vec<&str> {
    of_agent(&agent.id, if agent.name.is_some() { &["name"] } else { &["identity", "name"] })
}

fn others<'a>(config: &'a Config, agent: &'a Agent) -> impl Iterator<Item = &'a Agent> {
    config.agents.list.iter().filter(|other| other.id != agent.id)
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let (config, draft, agent) = (visit.config(), Draft::of(&visit), find(&visit, &query.get("agent"))?);
    let id = agent.id.as_str();
    let settings = sheet("/agents/settings")
        .hidden("agent", id)
        .text("name", t!("name"), &draft.text(&name_key(agent)))
        .placeholder(id.to_owned())
        .text("emoji", t!("emoji"), &draft.text(&of_agent(id, &["identity", "emoji"])))
        .text("role", t!("role"), &draft.text(&of_agent(id, &["identity", "theme"])))
        .help(t!("role-help"));
    let mut settings = models::fields(settings, &visit, draft.get(&of_agent(id, &["model"])), t!("own-model-help"));
    let settings = if config.agents.list.len() > 1 {
        settings = settings.check("default", t!("is-default"), agent.default).heading(t!("hands-work-to"));
        let with_teammate = |form: FormView, other: &Agent| {
            form.check(
                &format!("to.{}", other.id),
                names::agent(&visit, &other.id),
                config.edge(id, &other.id).is_some(),
            )
        };
        others(config, agent)
            .fold(settings.help(t!("hands-work-help")), with_teammate)
            .review_or_remove(t!("remove-agent"))
    } else {
        settings.review()
    };
    let files = [
        ("SOUL.md", t!("file-soul")),
        ("AGENTS.md", t!("file-agents")),
        ("USER.md", t!("file-user")),
        ("MEMORY.md", t!("file-memory")),
    ];
    let persona =
        list(files.map(|(path, about)| html![link_as("subject", &editor::address(id, "", path), about), aside(path)]));
    let body = group("columns with-aside", html![panel(settings), card(t!("persona"), persona)]);
    Ok(frame(&visit, id, "/agents/settings", body))
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let (config, mut draft, agent) = (visit.config(), Draft::of(&visit), find(&visit, &fields.get("agent"))?);
    let id = agent.id.as_str();
    if fields.get("choice") == "remove" {
        return members::remove(&visit, id).await;
    }
    draft.take_text(&fields, "name", &name_key(agent));
    draft.take_text(&fields, "emoji", &of_agent(id, &["identity", "emoji"]));
    draft.take_text(&fields, "role", &of_agent(id, &["identity", "theme"]));
    models::take(&mut draft, &fields, &of_agent(id, &["model"]))?;
    if let Some(is_default) = fields.changed("default").map(|on| !on.is_empty()) {
        draft.set(&of_agent(id, &["default"]), is_default.then_some(true));
        for other in others(config, agent).filter(|other| is_default && other.default) {
            draft.set(&of_agent(&other.id, &["default"]), Value::Null);
        }
    }
    take_edges(&mut draft, &fields, config, agent);
    review::of_patch(&visit, draft.into_patch(), &href("/agents/settings", &[("agent", id)])).await
}

fn take_edges(draft: &mut Draft, fields: &Fields, config: &Config, agent: &Agent) {
    let mut added = Vec::new();
    for other in others(config, agent) {
        let Some(wanted) = fields.changed(&format!("to.{}", other.id)) else { continue };
        let edges = config.tools.agent_to_agent.edges.iter().enumerate();
        for (place, _) in edges.filter(|(_, edge)| wanted.is_empty() && edge.from == agent.id && edge.to == other.id) {
            draft.set(&["tools", "agentToAgent", "edges", &place.to_string()], Value::Null);
        }
        if !wanted.is_empty() && config.edge(&agent.id, &other.id).is_none() {
            added.push(json!({ "from": agent.id, "to": other.id }));
        }
    }
    if !added.is_empty() {
        draft.set(&["tools", "agentToAgent", "edges", "+"], added);
    }
}
