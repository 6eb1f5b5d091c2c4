//! The pages. Each asks the services, and lays out what they answer.

mod agents;
mod approvals;
mod audit;
mod chat;
mod decision;
mod guild;
mod hand_offs;
mod inbox;
mod messages;
mod names;
mod overview;
mod routes;
mod runs;
mod schedules;
mod settings;
pub mod setup;
mod tasks;
mod turns;
mod workflows;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn;
use axum::response::Redirect;
use axum::routing::{get, post};
use tonic::Status;

use crate::headers::own_page;
use crate::ui::{Problem, SAVED};
use crate::{Console, guard};

/// An article of 2 MiB, where the form's encoding takes three bytes for each.
const MAX_FORM_BYTES: usize = 7 << 20;

/// Where to go once a change is made.
type Done = Result<Redirect, Problem>;

/// Goes to one of the console's pages, which then says that the change is saved.
fn saved(address: &str) -> Redirect {
    let address = own_page(address);
    Redirect::to(&format!("{address}{}{SAVED}", if address.contains('?') { '&' } else { '?' }))
}

/// One page of a list, and the token of the next page.
type Listed<T> = Result<(Vec<T>, String), Status>;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/inbox", get(inbox::page))
        .route("/inbox/approval", get(approvals::page).post(approvals::decide))
        .route("/inbox/grant", post(approvals::revoke))
        .route("/inbox/pairing", post(inbox::pair))
        .route("/inbox/proposal", get(inbox::proposal).post(inbox::decide_proposal))
        .route("/inbox/letter", post(inbox::decide_letter))
        .route("/messages", get(messages::page))
        .route("/messages/why", get(messages::why))
        .merge(routes::routes())
        .merge(setup::routes())
        .merge(settings::routes())
        .merge(agents::routes())
        .route("/hand-offs", get(hand_offs::page))
        .route("/work", get(tasks::page))
        .route("/work/task", get(tasks::task).post(tasks::cancel))
        .route("/work/task/new", get(tasks::new).post(tasks::start))
        .route("/work/schedule", get(schedules::page).post(schedules::save))
        .route("/work/schedule/act", post(schedules::act))
        .route("/work/workflow", get(workflows::page).post(workflows::act))
        .route("/work/run", get(runs::page).post(runs::correct))
        .route("/work/artifact", get(runs::artifact))
        .route("/audit", get(audit::page))
        .route("/audit/chain", get(audit::chain))
        .route_layer(from_fn(guard::require_operator))
        .route("/", get(overview::page))
        .merge(guild::routes())
        .route_layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .merge(chat::routes())
}
