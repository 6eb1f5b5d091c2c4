//! What platform messages a post becomes, and where they go.

use guildhall_bounds::off_thread_if_long;
use guildhall_config::{BotAccount, Config, ReplyToMode};
use guildhall_proto::common::{Address, Outbound};
use guildhall_proto::gateway::{PostPart, TableRow};
use sha2::{Digest, Sha256};
use tokio::task::JoinError;

use crate::channels::adapter::ChatPlatform;
use crate::channels::text;

/// Kept free for a preview's cursor, or for the line that takes the place of buttons.
const SPARE_LENGTH: usize = 100;

#[derive(Clone)]
pub struct Plan {
    pub address: Address,
    pub parts: Vec<PostPart>,
    /// Which parts are posted as replies.
    pub replies: ReplyToMode,
}

impl Plan {
    /// A post with no id is a preview.
    pub async fn new(
        config: &Config,
        platform: &'static ChatPlatform,
        settings: &BotAccount,
        outbound: &Outbound,
    ) -> Result<Self, JoinError> {
        let mut address = outbound.address.clone().unwrap_or_default();
        let replies = match settings.reply_to_mode(&address.conversation_id) {
            _ if address.reply_to_id.is_empty() => ReplyToMode::Off,
            ReplyToMode::Off if outbound.as_reply => ReplyToMode::First,
            mode => mode,
        };
        // Every part goes in the thread, so that the parts of one answer stay together.
        if platform.replies_in_threads && replies != ReplyToMode::Off && address.thread_id.is_empty() {
            address.thread_id.clone_from(&address.reply_to_id);
        }
        // Where a room lists `agents`, one bot speaks for several, and readers must be told who wrote each post.
        let speaks_for_several = settings.room_entries().any(|room| room.agents.iter().flatten().next().is_some());
        let speaker = config.agent(&outbound.agent_id).filter(|_| speaks_for_several);
        // A post that will be edited holds no table, since an edit can't make or keep one.
        let (highest, shows_table): (usize, fn(&[TableRow]) -> bool) = match outbound {
            Outbound { buttons, .. } if !buttons.is_empty() => {
                (platform.max_length_with_buttons - SPARE_LENGTH, |_| false)
            }
            Outbound { id, .. } if id.is_empty() => (platform.max_length - SPARE_LENGTH, |_| false),
            _ => (platform.max_length, platform.shows_table),
        };
        let limit = settings.common.text_chunk_limit.map_or(highest, |limit| highest.min(limit as usize));
        let speaker = speaker.map(|agent| agent.display_name().to_owned());
        let (markdown, dialect) = (outbound.text.clone(), &platform.dialect);
        let parts = off_thread_if_long(markdown.len(), move || {
            text::parts(&markdown, speaker.as_deref(), dialect, limit, shows_table)
        });
        Ok(Self { address, parts: parts.await?, replies })
    }
}

/// What names one part of a post to its platform.
pub(super) fn key(delivery_id: &str, position: usize) -> String {
    hex::encode(&Sha256::digest(format!("{position} {delivery_id}"))[..12])
}
