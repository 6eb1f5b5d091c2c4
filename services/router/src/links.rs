//! From what a person pastes to a message's id.

use guildhall_rpc::store_status;
use guildhall_store::Store;
use tonic::Status;
use url::Url;

use crate::records::messages;

#[derive(Debug, PartialEq, Eq)]
enum Reference {
    Id(String),
    /// A public Telegram group's links carry its name in place of its id.
    InPublicGroup {
        username: String,
        number: String,
    },
}

pub(crate) async fn message_id(store: &Store, pasted: &str) -> Result<String, Status> {
    match read(pasted) {
        Some(Reference::Id(id)) => Ok(id),
        Some(Reference::InPublicGroup { username, number }) => {
            let chat = messages::telegram_chat(store, &username).await.map_err(store_status)?;
            let unknown = || Status::not_found(format!("no message has come from a Telegram group named @{username}"));
            Ok(format!("telegram:{}:{number}", chat.ok_or_else(unknown)?))
        }
        None => Err(Status::invalid_argument(
            "that link does not lead to one message; copy a message's own link in Discord, Telegram or Slack",
        )),
    }
}

fn read(pasted: &str) -> Option<Reference> {
    // Slack wraps a link as <address|label>, and Discord users as <address>.
    let pasted = pasted.trim().trim_start_matches('<').trim_end_matches('>');
    if is_number(pasted) {
        return Some(Reference::Id(format!("discord:{pasted}")));
    }
    if !pasted.starts_with("https://") && !pasted.starts_with("http://") {
        return Some(Reference::Id(pasted.to_owned()));
    }
    let url = Url::parse(pasted.split('|').next()?).ok()?;
    let is_on = |site: &str| url.domain().is_some_and(|host| host == site || host.ends_with(&format!(".{site}")));
    let path: Vec<&str> = url.path_segments()?.filter(|segment| !segment.is_empty()).collect();
    let id = match path.as_slice() {
        ["channels", _, _, message] if is_on("discord.com") || is_on("discordapp.com") => format!("discord:{message}"),
        ["archives", channel, message] if is_on("slack.com") => {
            let digits = message.strip_prefix('p').filter(|digits| is_number(digits))?;
            let (seconds, micros) = digits.split_at(digits.len().checked_sub(6)?);
            format!("slack:{channel}:{seconds}.{micros}")
        }
        ["c", chat, .., number] if is_on("t.me") => format!("telegram:-100{chat}:{number}"),
        [username, .., number] if is_on("t.me") && *username != "c" && is_number(number) => {
            return Some(Reference::InPublicGroup { username: (*username).to_owned(), number: (*number).to_owned() });
        }
        _ => return None,
    };
    Some(Reference::Id(id))
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_platforms_links_name_their_message() {
        for (pasted, id) in [
            ("api:1f", "api:1f"),
            (" 3001\n", "discord:3001"),
            ("https://discord.com/channels/1001/2001/3001", "discord:3001"),
            ("<https://canary.discordapp.com/channels/@me/2001/3001>", "discord:3001"),
            ("https://t.me/c/3002/55", "telegram:-1003002:55"),
            ("https://t.me/c/3002/7/55?single", "telegram:-1003002:55"),
            ("https://acme.slack.com/archives/C04/p1700000000123456?thread_ts=1.2", "slack:C04:1700000000.123456"),
            ("<https://acme.slack.com/archives/C04/p1700000000123456|this>", "slack:C04:1700000000.123456"),
        ] {
            assert_eq!(read(pasted), Some(Reference::Id(id.to_owned())), "{pasted}");
        }
        let public = Reference::InPublicGroup { username: "our_guild".into(), number: "55".into() };
        assert_eq!(read("https://t.me/our_guild/7/55"), Some(public));
    }

    #[test]
    fn a_link_to_a_room_or_another_site_names_none() {
        for pasted in [
            "https://discord.com/channels/1001/2001",
            "https://notdiscord.com/channels/1/2/3",
            "https://acme.slack.com/archives/C04/p12",
            "https://t.me/c/3002",
            "https://t.me/our_guild",
        ] {
            assert_eq!(read(pasted), None, "{pasted}");
        }
    }

    proptest! {
        #[test]
        fn a_link_names_its_message_however_it_is_wrapped(
            room in 1..u64::MAX, message in 1_000_000..u64::MAX, query in "(/|\\?a=1|#b)?", wrap in "U| U\n|<U>|<U\\|여기>",
        ) {
            let (seconds, micros) = (message / 1_000_000, message % 1_000_000);
            for (link, id) in [
                (format!("https://discord.com/channels/1/{room}/{message}"), format!("discord:{message}")),
                (format!("https://t.me/c/{room}/{message}"), format!("telegram:-100{room}:{message}")),
                (format!("https://a.slack.com/archives/C{room}/p{message}"), format!("slack:C{room}:{seconds}.{micros:06}")),
            ] {
                prop_assert_eq!(read(&wrap.replace('U', &(link + &query))), Some(Reference::Id(id)));
            }
        }
    }

    #[test]
    fn fuzz_links() {
        let links = [
            "<https://discord.com/channels/1/2/3|a>",
            "https://t.me/c/1/2?a=1",
            "https://a.slack.com/archives/C1/p1700000000000100",
        ];
        guildhall_fuzz::fuzz(&links, |text| drop(read(text)));
    }
}
