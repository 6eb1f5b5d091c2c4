//! Routing and the config: who answers where, a made-up message, what `doctor` finds, and the config's history.

mod doctor;
mod map;
mod trial;
mod versions;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use crate::Console;
use crate::reader::t;
use crate::ui::*;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/routes", get(map::page))
        .route("/routes/try", get(trial::page))
        .route("/routes/doctor", get(doctor::page).post(doctor::run))
        .route("/routes/history", get(versions::page))
        .route("/routes/version", get(versions::version).post(versions::roll_back))
}

fn sections(here: &str) -> Html {
    let sections = [
        ("/routes", t!("route-map")),
        ("/routes/try", t!("try-message")),
        ("/routes/doctor", t!("doctor")),
        ("/routes/history", t!("config-history")),
    ];
    tabs(sections.map(|(path, title)| tab(path, title, path == here)))
}
