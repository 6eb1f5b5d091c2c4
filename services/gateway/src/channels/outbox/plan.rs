//! What platform messages a post becomes, and where they go.

use guildhall_bounds::off_thread_if_long;
use guildhall_config::{Config, ReplyToMode};
use guildhall_proto::common::{Address, Outbound};
use guildhall_proto::gateway::PostPart;
use tokio::task::JoinError;

use crate::channels::accounts::Settings;
use crate::channels::adapter::Platform;
use crate::channels::text;

pub struct Plan {
    pub address: Address,
    pub parts: Vec<PostPart>,
    /// Which parts are posted as replies.
    pub replies: ReplyToMode,
}

impl Plan {
    pub async fn new(config: &Config, settings: &Settings<'_>, outbound: &Outbound) -> Result<Self, JoinError> {
        let mut address = outbound.address.clone().unwrap_or_default();
        let replies = match settings.reply_to_mode(&address.conversation_id) {
            _ if address.reply_to_id.is_empty() => ReplyToMode::Off,
            ReplyToMode::Off if outbound.as_reply => ReplyToMode::First,
            mode => mode,
        };
        // A reply on Slack is a post in the message's thread, and the parts of one answer belong together.
        if settings.platform == Platform::Slack && replies != ReplyToMode::Off && address.thread_id.is_empty() {
            address.thread_id.clone_from(&address.reply_to_id);
        }
        let speaker = config.agent(&outbound.agent_id).filter(|_| settings.speaks_for_several);
        let highest = longest_message(settings.platform, !outbound.buttons.is_empty());
        let limit = settings.common.text_chunk_limit.map_or(highest, |limit| highest.min(limit as usize));
        let speaker = speaker.map(|agent| agent.display_name().to_owned());
        let (markdown, platform) = (outbound.text.clone(), settings.platform);
        let parts =
            off_thread_if_long(markdown.len(), move || text::parts(&markdown, speaker.as_deref(), platform, limit));
        Ok(Self { address, parts: parts.await?, replies })
    }
}

fn longest_message(platform: Platform, has_buttons: bool) -> usize {
    match platform {
        Platform::Discord => 2000,
        Platform::Telegram => 4096,
        // Text above buttons goes in a section block, which holds less.
        Platform::Slack if has_buttons => 3000,
        Platform::Slack => 4000,
    }
}
