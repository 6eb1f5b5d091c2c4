//! Reads one account's payloads, and hands their messages to the router.

use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::BotId;
use guildhall_proto::common::Event;
use guildhall_proto::router::{Assignment, Decision, ExplainRequest, RouteRequest, explain_request::Subject};
use guildhall_store::{Commit, RetryPolicy, Store};
use parking_lot::Mutex;
use tokio::time::sleep;
use tracing::{Instrument, error, info_span, warn};

use super::services::call_until_answered;
use super::{attachments, pieces, quotations, signals, team};
use crate::channels::account::Account;
use crate::channels::adapter::{Bot, Inbound, Intake, MessageReceiver, RemoteFile, Team};
use crate::channels::error::{LOOKUP_RETRY, PlatformError};
use crate::channels::{Shared, commands};

const REREAD: RetryPolicy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(30));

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
        self.until_done(|| self.receiver.read(self, payload)).await?
    }

    /// The same for payloads that are pieces of one message.
    pub async fn read_together(&self, payloads: &[Arc<str>]) {
        let holder = Holder { intake: self, held: Mutex::default() };
        for payload in payloads {
            self.until_done(|| self.receiver.read(&holder, payload)).await;
        }
        for inbound in pieces::join(holder.held.into_inner()) {
            self.until_done(|| self.decide(inbound.clone())).await;
        }
    }

    async fn until_done<T, Attempt>(&self, attempt: impl Fn() -> Attempt) -> Option<T>
    where
        Attempt: Future<Output = Result<T, PlatformError>>,
    {
        let (mut backoff, account) = (REREAD.backoff(), self.account.id.as_str());
        loop {
            match attempt().await {
                Ok(done) => return Some(done),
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
        Inbound { mut event, mut files, quoted, replied_id, lasting_id }: Inbound,
    ) -> Result<Option<Decision>, PlatformError> {
        let shared = &self.shared;
        if let Some(lasting_id) = lasting_id {
            event.message_id = shared.store.first_message_id(&self.account.id, &lasting_id, &event.message_id).await?;
        }
        self.add_facts(&mut event, replied_id).await?;
        quotations::add(self, &mut event, &mut files, quoted).await?;
        let address = event.reply_address.clone().unwrap_or_default();
        if !event.is_edit {
            shared.previews.bury(&address);
        }
        let is_in_thread = !address.thread_id.is_empty() && !event.is_direct() && !event.text.starts_with('/');
        let readers = if is_in_thread || !files.is_empty() { self.readers(&event, &files).await } else { Vec::new() };
        let newcomers = if is_in_thread { self.add_opening(&mut event, &mut files, &readers).await? } else { None };
        if !files.is_empty() {
            event.attachments =
                attachments::save(shared, &self.account, &*self.receiver, &event, &files, &readers).await;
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
                if let Some(newcomers) = newcomers {
                    newcomers.run(self.store()).await?;
                }
                Ok(routed.decision)
            }
            Err(status) => {
                error!(message_id = event.message_id, "the router refused to store a message: {}", status.message());
                Ok(None)
            }
        }
    }

    /// The agents that will get a message. Nothing is fetched from the platform for one that nobody gets.
    async fn readers(&self, event: &Event, files: &[RemoteFile]) -> Vec<Assignment> {
        let event = Event { attachments: files.iter().map(attachments::describe).collect(), ..event.clone() };
        let request = ExplainRequest { subject: Some(Subject::Event(event)) };
        let explain = || async {
            let _slot = self.shared.router_calls.acquire().await;
            self.shared.clients.router().explain(request.clone()).await
        };
        let decision = call_until_answered(&self.account, explain).await.ok().and_then(|explained| explained.decision);
        decision.map(|decision| decision.assignments).unwrap_or_default()
    }

    /// Adds how the thread began, if a reader is new to it. The commit notes that they have been shown it.
    async fn add_opening(
        &self,
        event: &mut Event,
        files: &mut Vec<RemoteFile>,
        readers: &[Assignment],
    ) -> Result<Option<Commit>, PlatformError> {
        let mut newcomers: Option<Commit> = None;
        for Assignment { session_key, .. } in readers {
            if !self.store().was_opening_shown(session_key).await? {
                newcomers.get_or_insert_with(Commit::new).record_opening_shown(session_key);
            }
        }
        if let Some(address) = event.reply_address.clone().filter(|_| newcomers.is_some()) {
            match LOOKUP_RETRY.run(|| self.receiver.opening(self, &address)).await {
                Ok(opening) => quotations::add(self, event, files, opening).await?,
                Err(error) => {
                    event.unread.push(format!("how its thread began ({error})"));
                    return Ok(None);
                }
            }
        }
        Ok(newcomers)
    }

    async fn add_facts(&self, event: &mut Event, replied_id: Option<String>) -> Result<(), PlatformError> {
        let (id, store) = (&self.account.id, self.store());
        (event.channel, event.account_id) = (id.platform().to_owned(), id.local_id().to_owned());
        let address = event.reply_address.get_or_insert_default();
        (address.channel, address.account_id) = (event.channel.clone(), event.account_id.clone());
        let (room, thread) = (address.conversation_id.clone(), address.thread_id.clone());
        if let Some(post) = &replied_id {
            let poster = if event.reply_to.is_empty() { &event.account_id } else { &event.reply_to };
            let run = store.run_of_post(&BotId::new(&event.channel, poster), &room, post).await?;
            event.replied_run_id = run.map(String::from).unwrap_or_default();
        }
        if event.peer.is_none() || event.is_direct() {
            return Ok(());
        }
        if !thread.is_empty() && self.account.platform.follows_threads && !event.in_own_thread {
            event.in_own_thread = store.has_posted_in_thread(id, &thread).await?;
        }
        if let Some(post) = replied_id.filter(|_| !event.reply_to.is_empty()) {
            let author = quotations::author_of(store, event, &event.reply_to, &post).await?;
            event.reply_to_agent_id = author.map(|author| author.agent.into()).unwrap_or_default();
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

/// Keeps the messages that a receiver hands over, so that they can be joined before any is routed.
struct Holder<'a> {
    intake: &'a AccountIntake,
    held: Mutex<Vec<Inbound>>,
}

#[tonic::async_trait]
impl Intake for Holder<'_> {
    fn bot(&self) -> &Bot {
        self.intake.bot()
    }

    fn store(&self) -> &Store {
        self.intake.store()
    }

    async fn team(&self) -> Team {
        self.intake.team().await
    }

    async fn receive(&self, inbound: Inbound) -> Result<(), PlatformError> {
        self.held.lock().push(inbound);
        Ok(())
    }

    async fn receive_command(&self, inbound: Inbound) -> Result<Option<String>, PlatformError> {
        self.intake.receive_command(inbound).await
    }
}
