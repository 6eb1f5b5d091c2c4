//! The rooms that the bots hear, and who answers in each.

use axum::Form;
use guildhall_config::{BotAccount, Config, RoomEntry, WILDCARD};
use guildhall_setup::patches::{self, NewRoom};
use guildhall_setup::rooms::{UnheardRoom, unheard};
use serde_json::Value;
use tonic::Status;

use super::draft::{Draft, entries};
use super::{bots, frame, review};
use crate::fields::Fields;
use crate::pages::names;
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::{Visit, in_time};

const HERE: &str = "/settings/rooms";
const UNHEARD_SHOWN: usize = 10;
const AGENT_FIELD: &str = "agent.";

/// One entry of the config: a server, a room or a topic.
struct Place<'a> {
    bot: &'a BotAccount,
    id: &'a str,
    entry: &'a RoomEntry,
    /// The server or the room that it is listed in, with its id.
    outer: Option<(&'a str, &'a RoomEntry)>,
}

impl Place<'_> {
    fn is_server(&self) -> bool {
        self.outer.is_none() && self.bot.platform.has_servers()
    }

    fn name(&self) -> String {
        let platform = self.bot.platform;
        match (self.id, self.outer) {
            (WILDCARD, _) if self.is_server() => t!("any-server", platform = platform.title),
            (id, _) if self.is_server() => t!("server-on", platform = platform.title, id = id),
            (WILDCARD, Some(_)) if !platform.has_servers() => t!("any-topic", platform = platform.title),
            (WILDCARD, _) => t!("any-room", platform = platform.title),
            (id, Some(_)) if !platform.has_servers() => t!("topic-on", platform = platform.title, id = id),
            (id, _) => t!("room-on", platform = platform.title, id = id),
        }
    }

    fn keys<'k>(&'k self, key: &'k str) -> Vec<&'k str> {
        self.entry.keys.iter().map(String::as_str).chain([key]).collect()
    }
}

fn places(config: &Config) -> Vec<Place<'_>> {
    let mut places = Vec::new();
    for bot in config.channels.accounts_with_distinct_rooms() {
        for (id, entry) in &bot.rooms {
            places.push(Place { bot, id, entry, outer: None });
            let outer = Some((id.as_str(), entry));
            places.extend(entry.children.iter().map(|(id, entry)| Place { bot, id, entry, outer }));
        }
    }
    places
}

fn find<'a>(config: &'a Config, fields: &Fields) -> Result<Place<'a>, Status> {
    let place = places(config).into_iter().find(|place| place.entry.path == fields.get("key"));
    place.ok_or_else(|| Status::not_found(t!("no-such-room")))
}

pub async fn page(visit: Visit) -> Page {
    let config = visit.config();
    let bots = config.channels.accounts();
    if bots.is_empty() {
        let add = group("buttons", link_as("button", "/setup/bot", t!("add-bot")));
        return frame(HERE, panel(html![empty(t!("rooms-need-bot")), add]));
    }
    let unheard: Part = in_time(unheard(&visit.clients, config))
        .await
        .and_then(|rooms| Ok(rooms?.iter().take(UNHEARD_SHOWN).map(offer).collect()));
    let rooms = table(
        [t!("room"), t!("bots"), t!("answers-to"), t!("other-agents")],
        places(config).iter().map(|place| listed(&visit, place)),
    );
    let ids: Vec<_> = bots.iter().map(BotAccount::bot_id).collect();
    let options = ids.iter().zip(bots).map(|(id, bot)| (id.as_str(), names::bot(bot))).collect();
    let mut add = form(HERE).select("bot", t!("bot"), options, "");
    if bots.iter().any(|bot| bot.platform.has_servers()) {
        add = add.text("server", t!("room-server-id"), "");
    }
    let add = add.text("room", t!("room-own-id"), "").required().buttons([(t!("review-change"), "", "")]);
    let body = html![
        group("stack", card(t!("unheard-rooms"), unheard)),
        panel(rooms.or(empty(t!("no-rooms")))),
        card(t!("add-room"), html![hint(t!("add-room-hint")), add]),
    ];
    frame(HERE, body).live()
}

fn offer(unheard: &UnheardRoom) -> Html {
    let NewRoom { platform, account, server, room } = &unheard.room;
    let add = form(HERE).hidden("bot", &format!("{platform}:{account}")).hidden("server", server).hidden("room", room);
    let writer = html![element("bdi", "", &unheard.sender_name), " · ", time(unheard.time)];
    let owner = unheard.is_by_owner.then(|| html![" ", badge(Tone::Good, t!("owner"))]);
    let about = group("", html![strong(names::room(&format!("{platform}:{room}"))), aside(html![writer, owner])]);
    group("spread", html![about, add.buttons([(t!("listen-here"), "", "")])])
}

fn listed(visit: &Visit, place: &Place) -> [Html; 4] {
    let (config, entry) = (visit.config(), place.entry);
    let name = link_as("subject", &href("/settings/room", &[("key", &entry.path)]), place.name());
    let sharing = config.channels.accounts().iter().filter(|bot| bot.rooms_path() == place.bot.rooms_path());
    let has_several = config.channels.accounts_on(place.bot.platform.name).count() > 1;
    let sharing: Vec<&str> = sharing.filter(|_| has_several).map(|bot| bot.id.as_str()).collect();
    let answers = match entry.require_mention {
        _ if !entry.is_enabled() => state_named("nothing"),
        Some(false) => state_named("all"),
        Some(true) => state_named("mentions"),
        None => Html::default(),
    };
    let agents: Vec<String> = entry.agents.iter().flatten().map(|id| names::agent(visit, id)).collect();
    row![group(if place.outer.is_some() { "inner" } else { "" }, name), sharing.join(", "), answers, agents.join(", ")]
}

pub async fn add(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let bot = bots::find(visit.config(), &fields.get("bot"))?;
    let (platform, account) = (bot.platform.name.to_owned(), bot.id.to_string());
    let room = NewRoom { platform, account, server: fields.get("server"), room: fields.get("room") };
    let patch = patches::add_room(visit.config(), &room, Reader::language()).map_err(Status::invalid_argument)?;
    review::of_patch(&visit, patch, HERE).await
}

pub async fn room(visit: Visit, query: Fields) -> Shown {
    let (draft, place) = (Draft::of(&visit), find(visit.config(), &query)?);
    let mut settings = sheet("/settings/room").hidden("key", &place.entry.path);
    if !place.is_server() {
        settings = settings.check("enabled", t!("room-enabled"), place.entry.is_enabled());
    }
    let mentions = vec![("", t!("mention-unset")), ("true", t!("mention-needed")), ("false", t!("mention-not-needed"))];
    settings = settings
        .select("mention", t!("answers-to"), mentions, &draft.text(&place.keys("requireMention")))
        .lines("senders", t!("heard-here"), &draft.texts(&place.keys(place.bot.platform.senders_key)))
        .help(t!("heard-here-help"));
    if visit.config().agents.list.len() > 1 {
        let here = place.entry.agents.as_deref().unwrap_or_default();
        let with_agent = |form: FormView, (id, name): (&str, String)| {
            form.check(&format!("{AGENT_FIELD}{id}"), name, here.iter().any(|agent| agent == id))
        };
        let listing = settings.heading(t!("other-agents")).help(t!("other-agents-help"));
        settings = names::agents(&visit).into_iter().fold(listing, with_agent);
    }
    Ok(frame(HERE, card(place.name(), settings.review_or_remove(t!("remove-room")))))
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let (mut draft, place) = (Draft::of(&visit), find(visit.config(), &fields)?);
    if fields.get("choice") == "remove" {
        // A server that lists no room hears all of them, so it goes with its last.
        let emptied = place.outer.filter(|(_, outer)| place.bot.platform.has_servers() && outer.children.len() == 1);
        let entry = emptied.map_or(place.entry, |(_, server)| server);
        draft.set(&entry.keys.iter().map(String::as_str).collect::<Vec<_>>(), Value::Null);
        return review::of_patch(&visit, draft.into_patch(), HERE).await;
    }
    if let Some(enabled) = fields.changed("enabled") {
        draft.set(&place.keys("enabled"), enabled.is_empty().then_some(false));
    }
    if let Some(mention) = fields.changed("mention") {
        draft.set(&place.keys("requireMention"), mention.parse::<bool>().ok());
    }
    if let Some(senders) = fields.changed("senders").map(|typed| entries(&typed)) {
        draft.set(&place.keys(place.bot.platform.senders_key), Some(senders).filter(|listed| !listed.is_empty()));
    }
    let (keys, changes) = (place.keys("agents"), fields.changes_under(AGENT_FIELD));
    if !changes.is_empty() {
        let written = draft.texts(&keys).into_iter().zip(place.entry.agents.iter().flatten());
        let kept = written.filter(|(_, id)| changes.iter().all(|(changed, _)| changed != *id)).map(|(text, _)| text);
        let added = changes.iter().filter(|(_, wanted)| !wanted.is_empty()).map(|(id, _)| id.clone());
        draft.set(&keys, kept.chain(added).collect::<Vec<_>>());
    }
    review::of_patch(&visit, draft.into_patch(), HERE).await
}
