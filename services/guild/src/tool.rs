//! The guild's tools. A model holds them, so each goes by the rights of the person whose turn it is.

use guildhall_config::guild::{Choice, DECIDE_TOOL, DecideArguments, READ_TOOL, ReadArguments, STATUS_TOOL};
use guildhall_domain::{Audience, RoomPath};
use guildhall_proto::common::Turn;
use guildhall_proto::workflow::DecidePublication;
use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_text::Language;
use serde::de::DeserializeOwned;
use tonic::Status;

use crate::context::Context;
use crate::engine::{Engine, no_other_writes};
use crate::error::GuildError;
use crate::forms::{self, Form};
use crate::rules::submission::id_in;
use crate::rules::{Actor, Input};
use crate::wording::Say;
use crate::{reading, records};

pub async fn run(engine: &Engine, tool: &str, arguments_json: &str, turn: &Turn) -> Result<String, Status> {
    let context = engine.context()?;
    let done = match tool {
        _ if tool == DECIDE_TOOL.name => decide(engine, &context, arguments(arguments_json)?, turn).await,
        _ if tool == READ_TOOL.name => read(engine, &context, arguments(arguments_json)?, turn).await,
        _ if tool == STATUS_TOOL.name => status(engine, &context, turn).await,
        _ => return Err(Status::not_found(format!("the guild has no tool {tool:?}"))),
    };
    done.map_err(|error| match error {
        GuildError::Refused(why) => Status::permission_denied(context.wording.render(Language::En, why)),
        error => error.into_status(&context),
    })
}

fn arguments<T: DeserializeOwned>(json: &str) -> Result<T, Status> {
    serde_json::from_str(json).map_err(|error| Status::invalid_argument(error.to_string()))
}

async fn decide(engine: &Engine, context: &Context, asked: DecideArguments, turn: &Turn) -> Result<String, GuildError> {
    let DecideArguments { id, decision, reason } = asked;
    // Otherwise an author could persuade the agent in any room, or use one request's turn to decide another.
    if !forms::asks_approval_of(turn, id.trim()) && !turn.sender_is_owner {
        return Err(refusal(
            "decide only the request that started this turn, with its id and hash as given, or what an owner orders",
        ));
    }
    let choice = DecidePublication { reference: id, approve: decision == Choice::Approve, reason };
    let input = Input::Act(Actor::Agent(turn.agent_id.as_str().into()), Action::Decide(choice));
    let outcome = engine.change(context, input, no_other_writes).await?;
    Ok(format!("Recorded for {}.", outcome.subject.unwrap_or_default().id))
}

async fn read(engine: &Engine, context: &Context, asked: ReadArguments, turn: &Turn) -> Result<String, GuildError> {
    if context.rules.approval.agent.as_ref() == Some(&turn.agent_id) {
        return Err(refusal("the approving agent reads no member's words; use guild_status, or have the herald asked"));
    }
    if !is_private_or_for_texts(context, turn) {
        return Err(refusal("a submission is not shown in this room; ask in its thread, or in private"));
    }
    let id = id_in(&asked.id);
    let (_, state) = records::load(&engine.store, &engine.roster, std::slice::from_ref(&id), None).await?;
    let subject = state.submissions.get(&id).ok_or_else(|| Say::NoSuchSubmission.with("id", &id))?;
    asker(turn)?.principal(&state)?.require_reader(subject)?;
    let text = records::text(&engine.store, &id).await?;
    reading::part(subject, &text, &context.wording, asked.part.unwrap_or(1))
        .map_err(|parts| Status::invalid_argument(format!("`part` must be from 1 to {parts}")).into())
}

async fn status(engine: &Engine, context: &Context, turn: &Turn) -> Result<String, GuildError> {
    let (_, state) = records::load(&engine.store, &engine.roster, &[], None).await?;
    asker(turn)?.principal(&state)?.require_admin()?;
    Ok(Form::Status(&state, context).text_for_people(Language::En))
}

/// A turn that no person started, such as a schedule's, has the rights of its audience.
fn asker(turn: &Turn) -> Result<Actor, GuildError> {
    let is_bot = turn.sender.as_ref().is_some_and(|sender| sender.is_bot);
    match (turn.person(), turn.audience.parse()) {
        (Some(account), _) if is_bot => Ok(Actor::Bot(account)),
        (Some(account), _) | (None, Ok(Audience::Person(account))) => {
            Ok(Actor::Person { account, is_owner: turn.sender_is_owner })
        }
        (None, Ok(Audience::Owner)) => Ok(Actor::Operator),
        (None, _) => Err(refusal("the guild's records are shown only when a member or an owner asks")),
    }
}

/// All who are in a room read the answer. In the rooms that take texts, they can read the texts and reviews anyway.
fn is_private_or_for_texts(context: &Context, turn: &Turn) -> bool {
    match turn.audience.parse() {
        Ok(Audience::Room(room)) => context.rules.rooms.on(room.platform()).is_some_and(|rooms| {
            rooms.fiction.iter().chain([&rooms.submissions]).any(|it| RoomPath::parse(it).room == room.local_id())
        }),
        audience => audience.is_ok(),
    }
}

fn refusal(why: &str) -> GuildError {
    Status::permission_denied(why).into()
}
