//! The agents: who each is, what it may do, what it knows, and whom it has talked to.

mod editor;
mod members;
mod sessions;
mod settings;
mod skills;
mod tools;
mod workspace;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use guildhall_config::Agent;
use tonic::Status;

use super::names;
use crate::Console;
use crate::reader::t;
use crate::ui::*;
use crate::visit::Visit;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/agents", get(members::page))
        .route("/agents/new", get(members::new).post(members::add))
        .route("/agents/settings", get(settings::page).post(settings::change))
        .route("/agents/tools", get(tools::page).post(tools::change))
        .route("/agents/skills", get(skills::page).post(skills::trust))
        .route("/agents/sessions", get(sessions::page))
        .route("/agents/session", get(sessions::session))
        .route("/agents/files", get(workspace::files))
        .route("/agents/file", get(workspace::file))
        .route("/agents/memory", get(workspace::memory))
        .route("/agents/edit", get(editor::page).post(editor::review))
        .route("/agents/save", post(editor::save))
}

/// One of an agent's pages.
fn frame(visit: &Visit, agent: &str, here: &str, body: Html) -> Page {
    let sections = [
        ("/agents/settings", t!("settings")),
        ("/agents/tools", t!("tools")),
        ("/agents/skills", t!("skills")),
        ("/agents/files", t!("files")),
        ("/agents/memory", t!("memory")),
        ("/agents/sessions", t!("sessions")),
    ];
    let sections = sections.map(|(path, title)| tab(&href(path, &[("agent", agent)]), title, path == here));
    Page::new(names::agent(visit, agent), html![tabs(sections), body])
}

fn find<'a>(visit: &'a Visit, id: &str) -> Result<&'a Agent, Status> {
    visit.config().agent(id).ok_or_else(|| Status::not_found(t!("agent-gone")))
}
