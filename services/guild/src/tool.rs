//! `guild_decide`: the approving agent's answer to a request for publication.

use guildhall_config::guild::{Choice, DecideArguments};
use guildhall_proto::common::Turn;
use guildhall_proto::workflow::DecidePublication;
use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_text::Language;
use tonic::Status;

use crate::engine::{Engine, no_other_writes};
use crate::error::GuildError;
use crate::forms;
use crate::rules::{Actor, Input};

pub async fn decide(engine: &Engine, arguments_json: &str, turn: &Turn) -> Result<String, Status> {
    let DecideArguments { id, decision, reason } =
        serde_json::from_str(arguments_json).map_err(|error| Status::invalid_argument(error.to_string()))?;
    // Otherwise an author could persuade the agent in any room, or use one request's turn to decide another.
    if !forms::asks_approval_of(turn, id.trim()) && !turn.sender_is_owner {
        return Err(Status::permission_denied(
            "decide only the request that started this turn, with its id and hash as given, or what an owner orders",
        ));
    }
    let choice = DecidePublication { reference: id, approve: decision == Choice::Approve, reason };
    let input = Input::Act(Actor::Agent(turn.agent_id.as_str().into()), Action::Decide(choice));
    let context = engine.context()?;
    match engine.change(&context, input, no_other_writes).await {
        Ok(outcome) => Ok(format!("Recorded for {}.", outcome.subject.unwrap_or_default().id)),
        Err(GuildError::Refused(why)) => Err(Status::permission_denied(context.wording.render(Language::En, why))),
        Err(error) => Err(error.into_status(&context)),
    }
}
