//! From an adapter's message to the router's stored decision.

mod attachments;
mod signals;
mod team;

use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::{Event, PeerKind};
use guildhall_proto::gateway::AccountState;
use guildhall_proto::router::{Decision, RouteRequest};
use guildhall_store::Store;
use tokio::time::{Instant, sleep};
use tonic::{Code, Response, Status};
use tracing::{Instrument, error, info_span};

pub use self::team::Team;
use super::accounts::Account;
use super::adapter::{Adapter, Bot, Inbound, Platform};
use super::cache::Cache;
use super::fault::{Backoff, Fault};
use super::{Hub, posted};

/// How long a message waits for another service before the connection is given up, with the message unacknowledged.
const PATIENCE: Duration = Duration::from_secs(600);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const MEMBERSHIP_LIFETIME: Duration = Duration::from_secs(60);
/// A post can be read, and replied to, a moment before its author is recorded.
const AUTHOR_PAUSE: Duration = Duration::from_millis(250);

/// Where one account's listener hands its messages.
pub struct Intake {
    hub: Arc<Hub>,
    account: Arc<Account>,
    adapter: Arc<dyn Adapter>,
    bot: Bot,
    /// Whether an account is in a room.
    membership: Cache<(String, String), bool>,
}

impl Intake {
    pub(super) fn new(hub: Arc<Hub>, account: Arc<Account>, adapter: Arc<dyn Adapter>, bot: Bot) -> Self {
        Self { hub, account, adapter, bot, membership: Cache::new(MEMBERSHIP_LIFETIME) }
    }

    pub fn bot(&self) -> &Bot {
        &self.bot
    }

    pub fn store(&self) -> &Store {
        &self.hub.store
    }

    pub fn connected(&self) {
        self.account.report(AccountState::Connected, "");
    }

    /// Our own bots on this platform.
    pub async fn team(&self) -> Team {
        Team::gather(&self.hub.accounts, &self.account, &self.bot).await
    }

    /// Returns once the router has stored the message, or with `None` if it never will. After an error, the message
    /// must not be acknowledged.
    pub async fn receive(&self, inbound: Inbound) -> Result<Option<Decision>, Fault> {
        if inbound.event.own_account_id == self.account.id {
            return Ok(None);
        }
        let span = info_span!(
            parent: None,
            "receive",
            otel.name = format!("receive {}", self.account.platform),
            otel.kind = "consumer",
            messaging.system = self.account.platform.name(),
            "messaging.operation.type" = "receive",
            messaging.message.id = inbound.event.message_id,
            guildhall.account = self.account.id,
        );
        self.route(inbound).instrument(span).await
    }

    async fn route(&self, Inbound { mut event, files, replied_id }: Inbound) -> Result<Option<Decision>, Fault> {
        self.add_facts(&mut event, replied_id).await?;
        if !files.is_empty() {
            event.attachments = attachments::save(self, &event, &files).await?;
        }
        let route = || async { self.hub.clients.router().route(RouteRequest { event: Some(event.clone()) }).await };
        match self.patiently(route).await? {
            Ok(routed) => {
                if let (Some(decision), false) = (&routed.decision, routed.duplicate) {
                    signals::start(&self.hub, &event, decision);
                }
                Ok(routed.decision)
            }
            Err(status) => {
                error!(message_id = event.message_id, "the router refused to store a message: {}", status.message());
                Ok(None)
            }
        }
    }

    async fn add_facts(&self, event: &mut Event, replied_id: Option<String>) -> Result<(), Fault> {
        let platform = self.account.platform;
        event.channel = platform.to_string();
        event.account_id.clone_from(&self.account.id);
        let address = event.reply_address.get_or_insert_default();
        address.channel = platform.to_string();
        address.account_id.clone_from(&self.account.id);
        let (room, thread) = (address.conversation_id.clone(), address.thread_id.clone());
        if event.peer.as_ref().is_none_or(|peer| peer.kind() == PeerKind::Direct) {
            return Ok(());
        }
        // A Telegram topic is a standing place, like a room: having posted there is no reason to answer everything.
        if !thread.is_empty() && platform != Platform::Telegram && !event.in_own_thread {
            event.in_own_thread = posted::speaks_in(self.store(), &self.account.name(), &thread).await?;
        }
        if let Some(post) = replied_id.filter(|_| !event.reply_to.is_empty()) {
            let account_name = format!("{platform}:{}", event.reply_to);
            let mut author = posted::author(self.store(), &account_name, &room, &post).await?;
            if author.is_none() {
                sleep(AUTHOR_PAUSE).await;
                author = posted::author(self.store(), &account_name, &room, &post).await?;
            }
            event.reply_to_agent_id = author.unwrap_or_default();
        }
        event.absent_accounts = self.team().await.absent_from(&room, &self.membership).await;
        Ok(())
    }

    /// Calls another service, and waits while it is away. The inner error is one that no retry would mend.
    async fn patiently<T, Call>(&self, call: impl Fn() -> Call) -> Result<Result<T, Status>, Fault>
    where
        Call: Future<Output = Result<Response<T>, Status>>,
    {
        let deadline = Instant::now() + PATIENCE;
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        loop {
            let fault = match call().await {
                Err(status) if may_pass(status.code()) => {
                    Fault::Unavailable(format!("a message waits to be stored: {}", status.message()))
                }
                settled => {
                    self.connected();
                    return Ok(settled.map(Response::into_inner));
                }
            };
            if Instant::now() >= deadline {
                return Err(fault);
            }
            self.account.report(AccountState::Failing, &fault.to_string());
            sleep(backoff.after(&fault)).await;
        }
    }
}

fn may_pass(code: Code) -> bool {
    use Code::{Aborted, Cancelled, DeadlineExceeded, ResourceExhausted, Unauthenticated, Unavailable, Unknown};
    matches!(code, Unavailable | DeadlineExceeded | ResourceExhausted | Aborted | Cancelled | Unknown | Unauthenticated)
}
