//! What would happen to a made-up message.

use guildhall_config::{BotAccount, Config, EventSpec, MessageOrigin};
use guildhall_domain::BotId;
use guildhall_proto::common::Event;
use guildhall_proto::router::explain_request::Subject;
use guildhall_report::DecisionReport;

use super::sections;
use crate::fields::Fields;
use crate::pages::{decision, names};
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::Visit;

pub async fn page(visit: Visit, query: Fields) -> Page {
    let bots: Vec<BotId> = visit.config().channels.accounts().iter().map(BotAccount::bot_id).collect();
    let options: Vec<_> =
        bots.iter().map(|bot| (bot.as_str(), names::bot_on(bot.platform(), bot.local_id()))).collect();
    let mut message = search("/routes/try").select("bot", t!("bot"), options, &query.get("bot")).text(
        "room",
        t!("room-id"),
        &query.get("room"),
    );
    if visit.config().channels.accounts().iter().any(|bot| bot.platform.has_servers() || bot.platform.has_workspaces) {
        message = message.text("server", t!("server-id"), &query.get("server"));
    }
    let message = message
        .text("sender", t!("sender-id"), &query.get("sender"))
        .text("text", t!("text"), &query.get("text"))
        .check("mention", t!("mentions-bot"), query.has("mention"))
        .check("from-bot", t!("sender-is-bot"), query.has("from-bot"))
        .submit(t!("try-it"));
    let message = if bots.is_empty() { empty(t!("no-bots")) } else { html![hint(t!("trial-hint")), message] };
    let decided = match made_up(visit.config(), &query) {
        Some(event) => html![decide(&visit, event).await],
        None => Html::default(),
    };
    Page::new(t!("routes"), html![sections("/routes/try"), panel(message), decided])
}

async fn decide(visit: &Visit, event: Event) -> Part {
    let decided = decision::explain(visit, Subject::Event(event)).await?.decision.unwrap_or_default();
    Ok(decision::view(&DecisionReport::new(&decided, Reader::language())))
}

fn made_up(config: &Config, query: &Fields) -> Option<Event> {
    let bot: BotId = query.get("bot").parse().ok()?;
    let [room, server, sender] = ["room", "server", "sender"].map(|name| query.has(name).then(|| query.get(name)));
    let origin = MessageOrigin {
        platform: bot.platform(),
        account_id: bot.local_id(),
        sender_id: sender.as_deref().unwrap_or("SENDER_ID"),
        room: room.as_deref(),
        thread: None,
        // One field serves for both, since no platform has both.
        server: server.as_deref(),
        workspace: server.as_deref(),
    };
    let spec = EventSpec {
        mentions: query.has("mention").then(|| bot.local_id().to_owned()).into_iter().collect(),
        sender_is_bot: query.has("from-bot"),
        text: query.get("text"),
        ..origin.event_spec(&config.channels)
    };
    Some(spec.event())
}
