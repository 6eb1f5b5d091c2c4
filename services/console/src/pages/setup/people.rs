//! The last steps: the owner and the team's room. Each page waits for a message.

use axum::Form;
use axum::response::Response;
use guildhall_setup::patches::NewRoom;
use guildhall_setup::rooms::{self, UnheardRoom};
use guildhall_setup::{Candidate, Progress, Step};

use super::{bot_links, button, onward, progress_of, setup, step_page};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, in_time};

pub async fn owner(visit: Visit) -> Shown {
    let setup = setup(&visit);
    let progress = progress_of(&setup).await?;
    let body = if progress.is_done(Step::Owner) {
        panel(html![notice(Tone::Good, t!("setup-has-owner")), button("/setup", t!("setup-go-on"))])
    } else if progress.bots.is_empty() {
        panel(html![empty(t!("setup-bot-first")), button("/setup/bot", t!("setup-go-on"))])
    } else {
        let writers: Html = in_time(setup.candidates()).await??.iter().map(candidate).collect();
        let ask = html![element("p", "", t!("setup-write-now-hint")), bot_links(&progress), invitations(&progress)];
        html![card(t!("setup-write-now"), ask), panel(writers.or(empty(t!("setup-waiting"))))]
    };
    Ok(step_page(&progress, Some(Step::Owner), body).live())
}

fn candidate(Candidate { person, name, code, .. }: &Candidate) -> Html {
    let check = (!code.is_empty()).then(|| hint(t!("setup-check-code", code = code)));
    let confirm = form("/setup/owner").hidden("person", person).submit(t!("setup-this-is-me"));
    item(html![name, crate::ui::code(person.as_str())], html![check, confirm])
}

fn invitations(progress: &Progress) -> Html {
    let bots = progress.bots.iter().filter(|bot| !bot.invite_url.is_empty());
    group("links", bots.map(|bot| link(&bot.invite_url, t!("setup-invite-bot", bot = bot.bot_name))).collect::<Html>())
}

pub async fn make_owner(visit: Visit, Form(fields): Form<Fields>) -> Result<Response, Problem> {
    setup(&visit).make_owner(&fields.get("person")).await?;
    Ok(onward(&[]))
}

pub async fn room(visit: Visit) -> Shown {
    let progress = progress_of(&setup(&visit)).await?;
    let rooms: Html = in_time(rooms::unheard(&visit.clients, &progress.config)).await??.iter().map(unheard).collect();
    let later = link_as("quiet", "/setup/done", t!("setup-no-room"));
    let ask = html![element("p", "", t!("setup-write-in-room-hint")), invitations(&progress), later];
    let body = html![card(t!("setup-write-in-room"), ask), panel(rooms.or(empty(t!("setup-waiting"))))];
    Ok(step_page(&progress, Some(Step::Room), body).live())
}

fn unheard(UnheardRoom { room, sender_name, is_by_owner, time: when }: &UnheardRoom) -> Html {
    let add = form("/setup/room").hidden("platform", &room.platform).hidden("account", &room.account);
    let add = add.hidden("server", &room.server).hidden("room", &room.room).submit(t!("setup-use-room"));
    // Anybody can add a bot to a room of their own, and take an owner's name there.
    let stranger = (!is_by_owner).then(|| badge(Tone::Warn, t!("setup-not-an-owner")));
    let title = html![t!("setup-room-of", name = sender_name), stranger];
    item(title, html![aside(html![code(format!("{}:{}", room.platform, room.room)), " ", time(*when)]), add])
}

pub async fn add_room(visit: Visit, Form(fields): Form<Fields>) -> Result<Response, Problem> {
    let [platform, account, server, room] = ["platform", "account", "server", "room"].map(|name| fields.get(name));
    Ok(onward(&setup(&visit).add_room(&NewRoom { platform, account, server, room }).await?.warnings))
}
