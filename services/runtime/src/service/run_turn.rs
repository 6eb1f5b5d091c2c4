//! A turn for the operator, past the router.

use guildhall_proto::common::{Sender, Turn};
use guildhall_proto::runtime::{RunTurnRequest, RunTurnResponse};
use guildhall_rpc::store_status;
use guildhall_store::{Commit, StoreError, TurnWatch, session_lane};
use tonic::Status;

use crate::Runtime;

const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_NAME_BYTES: usize = 256;

pub async fn run(runtime: &Runtime, watch: &TurnWatch, request: RunTurnRequest) -> Result<RunTurnResponse, Status> {
    let RunTurnRequest { agent_id, text, session_key, request_id } = request;
    let snapshot = runtime.feed.current();
    super::agent(snapshot.config(), &agent_id)?;
    if text.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
        return Err(Status::invalid_argument("text must be neither empty nor over 256 KiB"));
    }
    if session_key.len().max(request_id.len()) > MAX_NAME_BYTES {
        return Err(Status::invalid_argument("session_key and request_id may have at most 256 bytes"));
    }
    let prefix = format!("agent:{agent_id}:");
    let name = if session_key.is_empty() { "main" } else { session_key.strip_prefix(&prefix).unwrap_or(&session_key) };
    let request_id = if request_id.is_empty() { uuid::Uuid::now_v7().simple().to_string() } else { request_id };
    let turn = Turn {
        id: guildhall_domain::TurnId::of_message(&format!("run:{request_id}"), &agent_id).into(),
        session_key: format!("{prefix}{name}"),
        agent_id,
        audience: "owner".to_owned(),
        channel: "api".to_owned(),
        sender: Some(Sender {
            id: "operator".to_owned(),
            name: "operator".to_owned(),
            is_bot: false,
            ..Sender::default()
        }),
        sender_is_owner: true,
        text,
        config_version: snapshot.version,
        create_time: Some(guildhall_proto::now()),
        ..Turn::default()
    };
    let mut listener = watch.listen(&turn.id);
    let cap = snapshot.config().inbox_cap();
    match Commit::new().queue_turn(&turn).expect_room(&session_lane(&turn), cap).run(&runtime.store).await {
        Err(StoreError::Conflict { .. }) => {
            runtime.store.retry_if_failed(&turn.id, cap).await.map_err(store_status)?;
            listener.joined_late();
        }
        queued => queued.map_err(store_status)?,
    }
    Ok(RunTurnResponse { turn_id: turn.id, result: Some(listener.result().await) })
}
