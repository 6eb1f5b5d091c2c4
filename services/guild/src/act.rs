//! An action that someone asks for, from chat or over gRPC.

use guildhall_proto::workflow::guild_action::Kind as Action;

use crate::adopt;
use crate::context::Context;
use crate::dispatch::Outcome;
use crate::engine::{Engine, OnCommit};
use crate::error::GuildError;
use crate::rules::{Actor, Input};

/// An adoption reads the repository first. The rules can judge every other action as it is.
pub async fn act(
    engine: &Engine,
    context: &Context,
    actor: Actor,
    action: Action,
    on_commit: impl OnCommit,
) -> Result<Outcome, GuildError> {
    match action {
        Action::Adopt(wanted) => Box::pin(adopt::adopt(engine, context, actor, wanted, on_commit)).await,
        action => engine.change(context, Input::Act(actor, action), on_commit).await,
    }
}
