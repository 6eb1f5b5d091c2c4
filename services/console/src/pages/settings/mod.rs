//! The team's settings. Each form becomes a patch, which is reviewed before it is applied.

mod approved;
pub mod bots;
mod budgets;
pub mod draft;
mod keys;
pub mod models;
mod owners;
pub mod review;
mod rooms;
mod text;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};

use crate::Console;
use crate::reader::t;
use crate::ui::*;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/settings", get(models::page).post(models::change))
        .route("/settings/bots", get(bots::page))
        .route("/settings/bot", get(bots::bot).post(bots::change))
        .route("/settings/approved", post(approved::revoke))
        .route("/settings/rooms", get(rooms::page).post(rooms::add))
        .route("/settings/room", get(rooms::room).post(rooms::change))
        .route("/settings/budgets", get(budgets::page).post(budgets::change))
        .route("/settings/owners", get(owners::page).post(owners::change))
        .route("/settings/keys", get(keys::page).post(keys::change))
        .route("/settings/text", get(text::page).post(text::change))
        .route("/settings/apply", post(review::apply))
}

fn frame(here: &str, body: impl Into<Html>) -> Page {
    let sections = [
        ("/settings", t!("models")),
        ("/settings/bots", t!("bots")),
        ("/settings/rooms", t!("rooms")),
        ("/settings/budgets", t!("budget-settings")),
        ("/settings/owners", t!("owners-and-language")),
        ("/settings/keys", t!("keys")),
        ("/settings/text", t!("config-file")),
        ("/setup", t!("guided-setup")),
    ];
    let sections = tabs(sections.map(|(path, title)| tab(path, title, path == here)));
    Page::new(t!("settings"), html![sections, body.into()])
}
