//! Listing the turns that a replay would take.

use guildhall_domain::Audience;
use guildhall_proto::runtime::{ListLatestTurnsRequest, ListLatestTurnsResponse, SessionName};
use guildhall_rpc::paging::PageLimits;
use tonic::Status;

use crate::Runtime;
use crate::replay::latest;

const TURNS: PageLimits = PageLimits { default: 5, max: 100 };

pub async fn list(runtime: &Runtime, request: ListLatestTurnsRequest) -> Result<ListLatestTurnsResponse, Status> {
    let ListLatestTurnsRequest { agent_id, session_key, audience, count } = request;
    let (store, count) = (&runtime.store, TURNS.size(count));
    if agent_id.is_empty() == session_key.is_empty() {
        return Err(Status::invalid_argument("name either an agent or a session"));
    }
    let turn_ids = if agent_id.is_empty() {
        let (transcript, _) = super::transcripts::find(runtime, Some(SessionName { session_key, audience })).await?;
        latest::of_session(store, transcript, count).await?
    } else {
        super::agent(runtime.feed.current().config(), &agent_id)?;
        let audience = super::filter::<&str>(&audience).map(str::parse::<Audience>).transpose();
        let audience = audience.map_err(|error| Status::invalid_argument(error.to_string()))?;
        latest::of_agent(store, &agent_id.as_str().into(), audience.as_ref(), count).await?
    };
    Ok(ListLatestTurnsResponse { turn_ids })
}
