//! Reads one account's payloads, and hands their messages to the router.

use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::BotId;
use guildhall_proto::common::Event;
use guildhall_proto::router::{Decision, RouteRequest};
use guildhall_store::{RetryPolicy, Store};
use tokio::time::sleep;
use tracing::{Instrument, error, info_span, warn};

use super::services::call_until_answered;
use super::{attachments, signals, team};
use crate::channels::account::Account;
use crate::channels::adapter::{Bot, Inbound, Intake, MessageReceiver, Team};
use crate::channels::error::PlatformError;
use crate::channels::{Shared, commands};

const REREAD: RetryPolicy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(30));
/// A post can be read, and replied to, a moment before its author is recorded.
const AUTHOR_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct AccountIntake {
    pub(in crate::channels) shared: Arc<Shared>,
    pub account: Arc<Account>,
    pub receiver: Arc<dyn MessageReceiver>,
    pub bot: Bot,
}

impl AccountIntake {
    /// Returns once a payload's messages are routed, or never can be. The result is the receiver's note for the sender.
    pub async fn read(&self, payload: &str) -> Option<String> {
        let (mut backoff, account) = (REREAD.backoff(), self.account.id.as_str());
        loop {
            match self.receiver.read(self, payload).await {
                Ok(note) => return note,
                Err(error) if error.is_refusal() => {
                    error!(account, "a message is skipped: {error}");
                    return None;
                }
                Err(error) => {
                    warn!(account, "a message will be read again: {error}");
                    sleep(backoff.after(error.kind)?).await;
                }
            }
        }
    }

    /// `None` if the message is the bot's own, or the router refuses to store it.
    async fn decide(&self, inbound: Inbound) -> Result<Option<Decision>, PlatformError> {
        let id = &self.account.id;
        if inbound.event.own_account_id == id.local_id() {
            return Ok(None);
        }
        let span = info_span!(
            parent: None,
            "receive",
            otel.name = format!("receive {}", id.platform()),
            otel.kind = "consumer",
            messaging.system = id.platform(),
            "messaging.operation.type" = "receive",
            messaging.message.id = inbound.event.message_id,
            guildhall.account = id.local_id(),
        );
        self.route(inbound).instrument(span).await
    }

    async fn route(
        &self,
        Inbound { mut event, files, replied_id }: Inbound,
    ) -> Result<Option<Decision>, PlatformError> {
        let shared = &self.shared;
        self.add_facts(&mut event, replied_id).await?;
        if !files.is_empty() {
            event.attachments = attachments::save(shared, &self.account, &*self.receiver, &event, &files).await;
        }
        let route = || async {
            let _slot = shared.router_calls.acquire().await;
            shared.clients.router().route(RouteRequest { event: Some(event.clone()) }).await
        };
        match call_until_answered(&self.account, route).await {
            Ok(routed) => {
                if let (Some(decision), false) = (&routed.decision, routed.duplicate) {
                    signals::start(shared, &event, decision);
                }
                Ok(routed.decision)
            }
            Err(status) => {
                error!(message_id = event.message_id, "the router refused to store a message: {}", status.message());
                Ok(None)
            }
        }
    }

    async fn add_facts(&self, event: &mut Event, replied_id: Option<String>) -> Result<(), PlatformError> {
        let (id, store) = (&self.account.id, self.store());
        (event.channel, event.account_id) = (id.platform().to_owned(), id.local_id().to_owned());
        let address = event.reply_address.get_or_insert_default();
        (address.channel, address.account_id) = (event.channel.clone(), event.account_id.clone());
        let (room, thread) = (address.conversation_id.clone(), address.thread_id.clone());
        if event.peer.is_none() || event.is_direct() {
            return Ok(());
        }
        if !thread.is_empty() && self.account.platform.follows_threads && !event.in_own_thread {
            event.in_own_thread = store.has_posted_in_thread(id, &thread).await?;
        }
        if let Some(post) = replied_id.filter(|_| !event.reply_to.is_empty()) {
            let poster = BotId::new(id.platform(), &event.reply_to);
            let mut author = store.post_author(&poster, &room, &post).await?;
            if author.is_none() {
                sleep(AUTHOR_PAUSE).await;
                author = store.post_author(&poster, &room, &post).await?;
            }
            event.reply_to_agent_id = author.map(String::from).unwrap_or_default();
        }
        event.absent_accounts = team::absent_from(&self.shared, &self.account, &room).await;
        Ok(())
    }
}

#[tonic::async_trait]
impl Intake for AccountIntake {
    fn bot(&self) -> &Bot {
        &self.bot
    }

    fn store(&self) -> &Store {
        &self.shared.store
    }

    async fn team(&self) -> Team {
        team::gather(&self.shared, &self.account, &self.bot).await
    }

    async fn receive(&self, inbound: Inbound) -> Result<(), PlatformError> {
        self.decide(inbound).await.map(drop)
    }

    async fn receive_command(&self, mut inbound: Inbound) -> Result<Option<String>, PlatformError> {
        // A button or a slash command belongs to one bot, so it counts as a mention of that bot.
        inbound.event.mentions.extend(self.team().await.account_of(self.bot.user_id()));
        let language = self.shared.config.current().config().language_for(inbound.event.sender.as_ref());
        let message_id = inbound.event.id();
        Ok(commands::refusal(language, &message_id, self.decide(inbound).await?.as_ref()))
    }
}
