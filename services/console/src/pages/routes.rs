//! Who answers where, what lint finds, and what a made-up message would get.

use guildhall_config::Config;
use guildhall_proto::common::{Event, Peer, PeerKind, Sender};
use guildhall_proto::router::explain_request::Subject;
use guildhall_proto::router::{ConfigFinding, GetConfigStatusRequest, ListRoutesRequest, RouteRow};

use super::{messages, versions};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Fields, Visit, ask};

const NO_BOTS: Phrase = "No bot is set up. Add one under `channels` in guildhall.json5.";

pub fn sections(here: &str) -> Html {
    let sections =
        [("/routes", "Who answers where"), ("/routes/try", "Try a message"), ("/routes/history", "Config history")];
    tabs(sections.map(|(path, title)| tab(path, t(title), path == here)))
}

pub async fn page(visit: Visit, query: Fields) -> Page {
    let (lint, map) = tokio::join!(lint(&visit), map(&visit, &query));
    Page::new("Routes", html![sections("/routes"), map, card("Lint", lint)]).live()
}

async fn lint(visit: &Visit) -> Part {
    let status = ask(versions::client(visit).get_config_status(GetConfigStatusRequest {})).await?;
    let refused = status.refusal.map(|refusal| {
        let errors: Html = refusal.errors.iter().map(finding).collect();
        html![notice("bad", t("The file holds an edit that was refused. The version before it still serves.")), errors]
    });
    let findings = html![refused, status.warnings.iter().map(finding).collect::<Html>()];
    Ok(findings.or(empty("Lint finds nothing wrong with the config.")))
}

fn finding(finding: &ConfigFinding) -> Html {
    let words =
        group("", html![ticked(&finding.message), aside(messages::config_line(&finding.config_path, finding.line))]);
    item(html![&finding.code, badge(&finding.severity)], html![words, fix(&finding.fix)])
}

async fn map(visit: &Visit, query: &Fields) -> Part {
    let request = ListRoutesRequest { page_size: 200, page_token: query.get("page") };
    let page = ask(visit.clients.router().list_routes(request)).await?;
    let bots = page.routes.chunk_by(|one, next| one.channel == next.channel && one.account_id == next.account_id);
    let bot = |routes: &[RouteRow]| {
        let name = routes.first().map(|route| html![&route.account_id, badge(&route.channel)]);
        titled(name, table(["Place", "Agent", "Answers", "Hears", "Rule"], routes.iter().map(place)))
    };
    Ok(html![bots.map(bot).collect::<Html>().or(panel(empty(NO_BOTS))), pager(query, "page", &page.next_page_token)])
}

fn place(route: &RouteRow) -> [Html; 5] {
    let others: Vec<String> = route.other_agent_ids.iter().map(|agent| format!("@{agent}")).collect();
    let agent = link(&href("/agents/tools", &[("agent", &route.agent_id)]), &route.agent_id);
    let rule = route.step.as_ref().map(|step| aside(messages::source(step).or(html![&step.rule])));
    row![&route.place, html![agent, aside(others.join(" "))], badge(&route.answers), &route.senders, rule]
}

pub async fn trial(visit: Visit, query: Fields) -> Page {
    let bots = bots(visit.config());
    let options: Vec<(&str, &str)> = bots.iter().map(|bot| (bot.as_str(), bot.as_str())).collect();
    let message = search("/routes/try")
        .select("bot", "Bot", &options, &query.get("bot"))
        .text("room", "Room id (empty for private)", &query.get("room"))
        .text("server", "Server or workspace id", &query.get("server"))
        .text("sender", "Sender id", &query.get("sender"))
        .text("text", "Text", &query.get("text"))
        .check("mention", "Mentions the bot", query.has("mention"))
        .check("from-bot", "The sender is a bot", query.has("from-bot"))
        .submit("Try it");
    let message = if bots.is_empty() { empty(NO_BOTS) } else { html![hint("Nothing is sent or stored."), message] };
    let decided = match made_up(visit.config(), &query) {
        Some(event) => html![decide(&visit, event).await],
        None => Html::default(),
    };
    Page::new("Routes", html![sections("/routes/try"), panel(message), decided])
}

async fn decide(visit: &Visit, event: Event) -> Part {
    Ok(messages::decision(&messages::explain(visit, Subject::Event(event)).await?.decision.unwrap_or_default()))
}

/// Each as `channel:account`.
fn bots(config: &Config) -> Vec<String> {
    config.channels.accounts().iter().map(|account| account.bot_id().into()).collect()
}

fn made_up(config: &Config, query: &Fields) -> Option<Event> {
    let (bot, room, server) = (query.get("bot"), query.get("room"), query.get("server"));
    let (channel, account) = bot.split_once(':')?;
    let sender = if query.has("sender") { query.get("sender") } else { "SENDER_ID".to_owned() };
    let (kind, id) = match channel {
        _ if room.is_empty() => (PeerKind::Direct, sender.clone()),
        "telegram" => (PeerKind::Group, room.clone()),
        _ => (PeerKind::Channel, room.clone()),
    };
    let guild_id = match channel {
        "discord" if kind == PeerKind::Direct => None,
        "discord" if server.is_empty() => likely_server(config, account, &room),
        "discord" => Some(server.clone()),
        _ => None,
    };
    Some(Event {
        channel: channel.to_owned(),
        account_id: account.to_owned(),
        peer: Some(Peer { kind: kind.into(), id }),
        guild_id: guild_id.unwrap_or_default(),
        team_id: if channel == "slack" { server } else { String::new() },
        sender: Some(Sender { id: sender, name: String::new(), is_bot: query.has("from-bot"), ..Sender::default() }),
        text: query.get("text"),
        mentions: query.has("mention").then(|| account.to_owned()).into_iter().collect(),
        ..Event::default()
    })
}

/// The Discord server that lists a room, else the account's first.
fn likely_server(config: &Config, account: &str, room: &str) -> Option<String> {
    let bot = guildhall_domain::BotId::new("discord", account);
    let servers = &config.channels.accounts().iter().find(|it| it.bot_id() == bot)?.rooms;
    servers.iter().find(|(_, server)| server.children.contains_key(room)).or(servers.first()).map(|(id, _)| id.clone())
}
