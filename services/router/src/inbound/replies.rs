//! The chat commands that the router answers itself.

use guildhall_config::Config;
use guildhall_domain::{Audience, MessageId, Reason};
use guildhall_proto::common::Event;
use guildhall_proto::router::{ExplainResponse, ListMessagesRequest};
use guildhall_report::explain_in_markdown;
use guildhall_store::router::messages::{self, listed_room};
use guildhall_store::{Store, StoreError};
use guildhall_text::{Language, say};

use crate::decide::is_from_owner;
use crate::links::{self, LinkError};
use crate::router::PAGES;
use crate::{Rules, explain};

/// The commands that this person may use. `/start` has a greeting before them.
pub(super) fn help(rules: &Rules, event: &Event, greets: bool, language: Language) -> String {
    let config = rules.config();
    let bound = config.channels.account(&event.channel, &event.account_id).and_then(|bot| rules.bound(bot, event));
    let agent = bound.and_then(|bound| config.agent(bound.agent_id)).or(config.default_agent());
    let greeting = agent.filter(|_| greets).map(|agent| say!(language, "greeting", agent = agent.display_name()));
    let for_owners = is_from_owner(config, event).then(|| say!(language, "help-for-owners"));
    [greeting, Some(say!(language, "help")), for_owners].into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// The ids that the config needs, ready to copy.
pub(super) fn who_am_i(config: &Config, event: &Event, language: Language) -> String {
    let person = event.person();
    let mut lines = vec![match is_from_owner(config, event) {
        true => say!(language, "you-are-owner", person = person.as_str()),
        false => say!(language, "you-are-not-owner", person = person.as_str()),
    }];
    if event.is_direct() && config.is_owner(&person) && config.audience_of(&person) != Audience::Owner {
        lines.push(say!(language, "notes-are-separate"));
    }
    let Event { guild_id: server, team_id: workspace, roles, account_id, .. } = event;
    let ids = [
        (!event.is_direct()).then(|| say!(language, "your-room", id = event.room_id())),
        event.parent_id().map(|_| say!(language, "your-thread", id = event.peer_id())),
        (!server.is_empty()).then(|| say!(language, "your-server", id = server)),
        (!workspace.is_empty()).then(|| say!(language, "your-workspace", id = workspace)),
        (!roles.is_empty()).then(|| say!(language, "your-roles", ids = roles.join(", "))),
        (!event.is_api_call()).then(|| say!(language, "your-bot", id = account_id)),
    ];
    lines.extend(ids.into_iter().flatten());
    lines.join("\n")
}

/// Explains the message that is named. With none, it explains the room's latest message, or in private the latest
/// unanswered message from anywhere.
pub(super) async fn why(store: &Store, event: &Event, pasted: &str, language: Language) -> Result<String, StoreError> {
    let message_id = match pasted {
        "" => latest(store, event).await?,
        _ => match links::message_id(store, pasted).await {
            Ok(id) => id,
            Err(LinkError::NotAMessage) => return Ok(say!(language, "why-bad-link")),
            Err(LinkError::UnknownRoom { platform, name }) => {
                return Ok(say!(language, "why-unknown-room", platform = platform.title, name = name));
            }
            Err(LinkError::Store(error)) => return Err(error),
        },
    };
    // Everyone in a room reads the answer, so there it covers that room alone.
    let may_show = |found: &ExplainResponse| {
        event.is_direct() || found.message.as_ref().is_some_and(|message| listed_room(event) == message.room)
    };
    Ok(match explain::stored(store, &message_id).await?.filter(may_show) {
        Some(found) => explain_in_markdown(&message_id, &found, language),
        None if event.is_direct() => say!(language, "why-not-stored"),
        None => say!(language, "why-not-from-here"),
    })
}

async fn latest(store: &Store, event: &Event) -> Result<MessageId, StoreError> {
    let room = if event.is_direct() { String::new() } else { listed_room(event).into() };
    let request = ListMessagesRequest { room, unanswered: event.is_direct(), ..ListMessagesRequest::default() };
    let mut messages = messages::page(store, &request, PAGES.size(0)).await?.messages.into_iter();
    let latest = messages.find(|message| Reason::parse(&message.reason) != Some(Reason::Command));
    Ok(latest.unwrap_or_default().message_id.into())
}
