//! From what a person pastes to a message's id.

use guildhall_config::{Descriptor, LinkedMessage, PLATFORMS};
use guildhall_domain::MessageId;
use guildhall_rpc::store_status;
use guildhall_store::router::room_names;
use guildhall_store::{Store, StoreError};
use tonic::Status;
use url::Url;

/// Why pasted text names no message.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LinkError {
    #[error("that link does not lead to one message; copy a message's own link in {}", Descriptor::titles(|_| true))]
    NotAMessage,
    #[error("no message has come from a {} {} named @{name}", platform.title, platform.room_word())]
    UnknownRoom { platform: &'static Descriptor, name: String },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<LinkError> for Status {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::NotAMessage => Self::invalid_argument(error.to_string()),
            LinkError::UnknownRoom { .. } => Self::not_found(error.to_string()),
            LinkError::Store(error) => store_status(error),
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Reference {
    Id(MessageId),
    /// The link gives a public room's name in place of its id.
    InNamedRoom {
        platform: &'static Descriptor,
        name: String,
        number: String,
    },
}

pub(crate) async fn message_id(store: &Store, pasted: &str) -> Result<MessageId, LinkError> {
    match read(pasted).ok_or(LinkError::NotAMessage)? {
        Reference::Id(id) => Ok(id),
        Reference::InNamedRoom { platform, name, number } => {
            let room = room_names::find(store, &platform.name.into(), &name).await?;
            let room = room.ok_or(LinkError::UnknownRoom { platform, name })?;
            Ok(MessageId::new(platform.name, &format!("{}:{number}", room.local_id())))
        }
    }
}

fn read(pasted: &str) -> Option<Reference> {
    // A chat may wrap a link as <address> or <address|label>.
    let pasted = pasted.trim().trim_start_matches('<').trim_end_matches('>');
    if let Some(platform) = PLATFORMS.iter().find(|platform| (platform.is_bare_message_id)(pasted)) {
        return Some(Reference::Id(MessageId::new(platform.name, pasted)));
    }
    if !pasted.starts_with("https://") && !pasted.starts_with("http://") {
        return Some(Reference::Id(MessageId::of_response(pasted).unwrap_or_else(|| pasted.into())));
    }
    let url = Url::parse(pasted.split('|').next()?).ok()?;
    let (host, path) = (url.domain()?, url.path_segments()?.filter(|segment| !segment.is_empty()).collect::<Vec<_>>());
    PLATFORMS.iter().find_map(|&platform| {
        Some(match (platform.read_link)(host, &path)? {
            LinkedMessage::Id(id) => Reference::Id(MessageId::new(platform.name, &id)),
            LinkedMessage::InNamedRoom { room_name, number } => {
                Reference::InNamedRoom { platform, name: room_name, number }
            }
        })
    })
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
            assert_eq!(read(pasted), Some(Reference::Id(id.into())), "{pasted}");
        }
        let public = Reference::InNamedRoom {
            platform: Descriptor::of("telegram").unwrap(),
            name: "our_guild".into(),
            number: "55".into(),
        };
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
                prop_assert_eq!(read(&wrap.replace('U', &(link + &query))), Some(Reference::Id(id.into())));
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
