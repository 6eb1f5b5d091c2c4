//! The list of agents, and adding and removing one.

use axum::Form;
use guildhall_config::Agent;
use guildhall_setup::patches::{self, NewAgent};
use tonic::Status;

use super::editor;
use crate::fields::Fields;
use crate::pages::names;
use crate::pages::settings::{models, review};
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::Visit;

pub async fn page(visit: Visit) -> Page {
    let cards: Html = visit.config().agents.list.iter().map(|agent| summary(&visit, agent)).collect();
    let add = group("buttons", link_as("button", "/agents/new", t!("add-agent")));
    Page::new(t!("agents"), html![add, columns(cards)]).lead(t!("agents-lead"))
}

fn summary(visit: &Visit, agent: &Agent) -> Html {
    let (config, document) = (visit.config(), &visit.snapshot.document);
    let address = |path: &str| href(path, &[("agent", &agent.id)]);
    let shown = |text: &Option<String>| document.conceal(text.as_deref().unwrap_or_default());
    let title = html![
        element("span", "", shown(&agent.identity.emoji)),
        link(&address("/agents/settings"), names::agent(visit, &agent.id)),
        (agent.default && config.agents.list.len() > 1).then(|| badge(Tone::Plain, t!("default"))),
    ];
    let edges = config.tools.agent_to_agent.edges.iter().filter(|edge| edge.from == agent.id);
    let teammates: Vec<String> = edges.map(|edge| names::agent(visit, &edge.to)).collect();
    let about = facts([
        (t!("model"), models::in_use(visit, agent)),
        (t!("daily-budget"), html![dollars((config.budget(agent).usd_per_day * 1e6) as u64)]),
        (t!("hands-work-to"), html![teammates.join(", ")]),
    ]);
    let links = [
        ("/agents/settings", t!("settings")),
        ("/agents/tools", t!("tools")),
        ("/agents/files", t!("files")),
        ("/chat", t!("chat")),
    ];
    let links = links.map(|(path, title)| link(&address(path), title));
    card(
        title,
        html![element("p", "hint", shown(&agent.identity.theme)), about, group("links", Html::from_iter(links))],
    )
}

pub async fn new(visit: Visit) -> Page {
    let leads = [("", t!("nobody"))].into_iter().chain(names::agents(&visit)).collect();
    let agent = sheet("/agents/new")
        .text("id", t!("id"), "")
        .required()
        .help(t!("agent-id-help"))
        .text("name", t!("name"), "")
        .text("model", t!("model"), "")
        .suggest(models::known(&visit))
        .help(t!("own-model-help"))
        .select("from", t!("gets-work-from"), leads, "")
        .submit(t!("review-change"));
    Page::new(t!("add-agent"), panel(agent)).lead(t!("add-agent-lead"))
}

pub async fn add(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let [id, name, model, from] = ["id", "name", "model", "from"].map(|name| fields.get(name));
    let new = NewAgent { id, name, model, from, ..NewAgent::default() };
    let patch = patches::add_agent(visit.config(), &new, Reader::language()).map_err(Status::invalid_argument)?;
    review::of_patch(&visit, patch, &editor::address(&new.id, "", "SOUL.md")).await
}

pub async fn remove(visit: &Visit, id: &str) -> Shown {
    let patch = patches::remove_agent(visit.config(), id, Reader::language()).map_err(Status::invalid_argument)?;
    review::of_edit(
        visit,
        review::Edit::Patch(patch.to_string()),
        notice(Tone::Plain, t!("agent-files-stay")),
        "/agents",
    )
    .await
}
