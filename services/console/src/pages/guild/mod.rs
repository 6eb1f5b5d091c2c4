//! The creator guild's pages. They exist only for a team whose config has a `guild` section.

mod board;
mod findings;
mod score;
mod submission;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use guildhall_proto::workflow::Submission;
use guildhall_proto::workflow::guild_service_client::GuildServiceClient;
use guildhall_rpc::{Channel, Role};
use tonic::Status;

use crate::Console;
use crate::reader::t;
use crate::ui::*;
use crate::visit::Visit;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/guild", get(board::page))
        .route("/guild/submission", get(submission::page).post(submission::act))
        .route("/guild/score", get(score::page).post(score::draft))
        .route_layer(from_fn(require_guild))
}

/// It is checked on every request, because a guild can be added or removed without a restart.
async fn require_guild(visit: Visit, request: Request, next: Next) -> Response {
    if visit.config().guild.is_some() {
        return next.run(request).await;
    }
    Problem::from(Status::not_found(t!("no-such-page"))).into_response()
}

fn client(visit: &Visit) -> GuildServiceClient<Channel> {
    GuildServiceClient::new(visit.clients.channel(Role::Workflow))
}

fn sections(here: &str) -> Html {
    tabs(
        [("/guild", t!("board")), ("/guild/score", t!("score-draft"))]
            .map(|(path, title)| tab(path, title, path == here)),
    )
}

fn title(submission: &Submission) -> &str {
    let outline = submission.manuscript.as_ref().and_then(|text| text.outline.as_ref());
    outline.map(|outline| outline.title.as_str()).filter(|title| !title.is_empty()).unwrap_or(&submission.id)
}
