//! The parts of a conversation.

use askama::Template;
use guildhall_proto::{Timestamp, instant};

use super::{Html, element};
use crate::reader::{Reader, t};

#[derive(Template)]
#[template(path = "chat.html")]
struct Frame<'a> {
    new_address: &'a str,
    list: Html,
    body: Html,
    new_label: String,
    list_label: String,
}

/// A conversation, beside the list of them all.
pub fn frame(new_address: &str, list: Html, body: Html) -> Html {
    Html::of(&Frame { new_address, list, body, new_label: t!("chat-new"), list_label: t!("chat-list") })
}

#[derive(Template)]
#[template(
    ext = "html",
    source = "<div id=\"thread\" role=\"log\" data-version=\"{{ version }}\"{% if is_working %} data-working{% endif %}>\
        {{ entries }}</div>"
)]
struct Thread<'a> {
    version: &'a str,
    is_working: bool,
    entries: Html,
}

pub fn thread(version: &str, is_working: bool, entries: Html) -> Html {
    Html::of(&Thread { version, is_working, entries })
}

#[derive(Template)]
#[template(
    ext = "html",
    source = "<article class=\"{{ class }}\" data-id=\"{{ id }}\" data-messages=\"{{ messages }}\">{{ inner }}</article>"
)]
struct Entry<'a> {
    id: &'a str,
    messages: String,
    class: &'a str,
    inner: Html,
}

/// The page's script finds it again by its id, or by a message that it is or answers.
pub fn entry(id: &str, message_ids: &[String], class: &str, inner: Html) -> Html {
    Html::of(&Entry { id, messages: message_ids.join(" "), class, inner })
}

#[derive(Template)]
#[template(path = "chat_file.html")]
struct File<'a> {
    address: &'a str,
    name: &'a str,
    is_picture: bool,
}

pub fn file(address: &str, name: &str, is_picture: bool) -> Html {
    Html::of(&File { address, name, is_picture })
}

#[derive(Template)]
#[template(ext = "html", source = "<button class=\"{{ class }}\" data-command=\"{{ command }}\">{{ label }}</button>")]
struct Command<'a> {
    command: &'a str,
    class: &'a str,
    label: String,
}

/// A button. Pressing it is the same as typing its chat command.
pub fn command(command: &str, class: &str, label: String) -> Html {
    Html::of(&Command { command, class, label })
}

/// To the minute, in the team's time zone. Today's has no date.
pub fn when(time: Option<Timestamp>) -> Html {
    let [then, now] = [instant(time), jiff::Timestamp::now()].map(|time| time.to_zoned_datetime(Reader::zone()));
    let form = if then.date() == now.date() { "%H:%M" } else { "%Y-%m-%d %H:%M" };
    element("time", "", time.map(|_| then.strftime(form).to_string()).unwrap_or_default())
}

#[derive(Template)]
#[template(path = "composer.html")]
struct Composer<'a> {
    agent: &'a str,
    conversation: &'a str,
    message: String,
    attach: String,
    remove: String,
    send: String,
    stop: String,
    too_large: String,
    not_sent: String,
    signed_out: String,
}

/// Where a message is written.
pub fn composer(agent: &str, conversation: &str, agent_name: &str) -> Html {
    Html::of(&Composer {
        agent,
        conversation,
        message: t!("chat-placeholder", agent = agent_name),
        attach: t!("chat-attach"),
        remove: t!("chat-remove-file"),
        send: t!("chat-send"),
        stop: t!("chat-stop"),
        too_large: t!("chat-too-many-files"),
        not_sent: t!("chat-not-sent"),
        signed_out: t!("session-ended"),
    })
}
