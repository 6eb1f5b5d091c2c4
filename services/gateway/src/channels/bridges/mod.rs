//! `BridgeService`. A stream attaches a bridge's bots to their accounts on this gateway. From there on, leases, order,
//! splitting and retries are those of any platform.

mod checks;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream, StreamExt};
use guildhall_domain::PersonId;
use guildhall_proto::gateway::bridge_service_server::BridgeService;
use guildhall_proto::gateway::{
    AccountState, AttachRequest, AttachResponse, BridgeAccount, BridgeAck, BridgeCommand, BridgeEvent, BridgeHealth,
    BridgeHello, BridgeWelcome, attach_request, attach_response,
};
use guildhall_rpc::{Authenticator, Caller};
use guildhall_text::excerpt;
use prost::Message;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::codegen::http::HeaderMap;
use tonic::{Code, Request, Response, Status, Streaming};
use tracing::{info, warn};

use super::Shared;
use super::account::Account;
use super::adapter::{Arrival, Bot, BridgedBot, Link, PendingEvent};

const HELLO_TIME: Duration = Duration::from_secs(10);
const MAX_UNACKNOWLEDGED: usize = 256;
const TOKEN_CHECK_PAUSE: Duration = Duration::from_secs(1);
const PROBLEM_CHARS: usize = 500;

pub struct Bridges(pub(super) Arc<Shared>, pub(super) Authenticator);

/// What one stream serves.
struct Attachment {
    platform: String,
    link: Arc<Link>,
    /// The platform's enabled accounts when the stream began, whether the bridge has bots for them or not.
    configured: Vec<Arc<Account>>,
    /// By account id.
    bots: HashMap<String, (Arc<Account>, mpsc::UnboundedSender<PendingEvent>)>,
    places: Arc<Semaphore>,
}

#[tonic::async_trait]
impl BridgeService for Bridges {
    type AttachStream = BoxStream<'static, Result<AttachResponse, Status>>;

    async fn attach(&self, request: Request<Streaming<AttachRequest>>) -> Result<Response<Self::AttachStream>, Status> {
        let platform = Caller::of(&request)?.bridged_platform()?.to_owned();
        let (metadata, _, mut requests) = request.into_parts();
        let late = |_| Status::deadline_exceeded("no hello came within 10 s");
        let first = timeout(HELLO_TIME, requests.message()).await.map_err(late)??;
        let Some(attach_request::Kind::Hello(hello)) = first.and_then(|request| request.kind) else {
            return Err(Status::invalid_argument("a stream must begin with a hello"));
        };
        checks::hello(&hello).map_err(Status::invalid_argument)?;
        if self.0.shutdown.is_cancelled() {
            return Err(Status::unavailable("the gateway is stopping; attach again"));
        }
        let (link, responses) = Link::new(hello.can_edit, hello.discards_repeats);
        let attachment = Attachment::new(&self.0, platform, link.clone(), &hello)?;
        let welcome = AttachResponse { kind: Some(attach_response::Kind::Welcome(attachment.welcome())) };
        tokio::spawn(attachment.run(self.0.clone(), self.1.clone(), metadata.into_headers(), requests));

        let watched = link.clone();
        let responses = ReceiverStream::new(responses).take_until(async move { watched.ended().await });
        let ending = stream::once(async move { Err(link.ended().await) });
        Ok(Response::new(stream::iter([welcome]).chain(responses).map(Ok).chain(ending).boxed()))
    }
}

impl Attachment {
    fn new(shared: &Shared, platform: String, link: Arc<Link>, hello: &BridgeHello) -> Result<Self, Status> {
        if !shared.config.current().config().channels.platform(&platform).is_some_and(|it| it.is_bridged()) {
            return Err(Status::failed_precondition(format!(
                "the token is named {platform:?}, and the config has no bridged platform of that name: \
                 set channels.<name>.bridge to true, and give the token the same name"
            )));
        }
        let configured: Vec<_> = on_platform(&shared.accounts.enabled(), &platform).cloned().collect();
        let mut bots = HashMap::new();
        for offered in &hello.bots {
            let Some(account) = configured.iter().find(|it| it.id.local_id() == offered.account_id) else { continue };
            let Some(port) = account.port() else { continue };
            let name = checks::shown(if offered.name.is_empty() { &offered.user_id } else { &offered.name });
            let user = PersonId::new(&platform, &offered.user_id);
            let bot = Bot { user, name, chat_url: String::new(), invite_url: String::new() };
            let (bridged, events) = BridgedBot::new(link.clone(), &offered.account_id, bot.clone());
            if !port.attach(bridged) {
                let taken = format!("another bridge is attached for {}; try again once it has stopped", account.id);
                link.end(Status::already_exists(&taken));
                return Err(Status::already_exists(taken));
            }
            // Every bot is known before the first event, which may mention any of them.
            account.identify(&bot);
            bots.insert(offered.account_id.clone(), (account.clone(), events));
        }
        if bots.is_empty() {
            let ids: Vec<&str> = configured.iter().map(|account| account.id.local_id()).collect();
            let problem =
                format!("no bot of the hello is an enabled account of channels.{platform}, which has {ids:?}");
            return Err(Status::failed_precondition(problem));
        }
        Ok(Self { platform, link, configured, bots, places: Arc::new(Semaphore::new(MAX_UNACKNOWLEDGED)) })
    }

    fn welcome(&self) -> BridgeWelcome {
        let taken = self.configured.iter().filter(|account| self.bots.contains_key(account.id.local_id()));
        let accounts = taken.map(|account| {
            let menu = account.connection.iter().flat_map(|connection| &connection.menu);
            let commands = menu.map(|it| BridgeCommand { name: it.name.into(), description: it.description.clone() });
            BridgeAccount { account_id: account.id.local_id().to_owned(), commands: commands.collect() }
        });
        BridgeWelcome { accounts: accounts.collect() }
    }

    async fn run(
        self,
        shared: Arc<Shared>,
        authenticator: Authenticator,
        headers: HeaderMap,
        requests: Streaming<AttachRequest>,
    ) {
        let cause = tokio::select! {
            cause = self.link.ended() => cause,
            cause = self.read(requests) => cause,
            cause = revocation(&authenticator, &headers) => cause,
            cause = self.change_of_accounts(&shared) => cause,
        };
        info!(platform = self.platform, "a bridge's stream has ended: {}", cause.message());
        self.link.end(cause);
    }

    /// It never waits for an event to be routed, since that may need the result of a call, which comes behind it.
    async fn read(&self, mut requests: Streaming<AttachRequest>) -> Status {
        loop {
            let request = match requests.message().await {
                Ok(Some(request)) => request,
                Ok(None) => return Status::cancelled("the bridge closed its side of the stream"),
                Err(status) => return status,
            };
            match request.kind {
                Some(attach_request::Kind::Event(event)) => {
                    if let Err(status) = self.take(&event) {
                        return status;
                    }
                }
                Some(attach_request::Kind::Result(result)) => self.link.settle(result),
                Some(attach_request::Kind::Health(health)) => self.report(&health),
                Some(attach_request::Kind::Hello(_)) | None => {
                    return Status::invalid_argument("after the hello, a message is an event, a result or health");
                }
            }
        }
    }

    fn take(&self, event: &BridgeEvent) -> Result<(), Status> {
        let too_many = |_| Status::resource_exhausted("at most 256 events may wait for their acknowledgements");
        let (sequence, place) = (event.sequence, self.places.clone().try_acquire_owned().map_err(too_many)?);
        let unknown = || format!("the welcome has no account {:?}", checks::shown(&event.account_id));
        match checks::event(event).and_then(|()| self.bots.get(&event.account_id).ok_or_else(unknown)) {
            Ok((_, events)) => {
                let (conversation, payload) = (event.conversation_id.clone(), hex::encode(event.encode_to_vec()));
                let arrival = Arrival { conversation, payload };
                // This fails only if the stream has ended, and then the bridge sends the event again.
                events.send(PendingEvent { sequence, arrival, awaits_note: event.is_press, place }).ok();
            }
            Err(refusal) => {
                let message_id = checks::shown(&event.message_id);
                warn!(platform = self.platform, message_id, "a bridge's event is refused: {refusal}");
                let (link, ack) = (self.link.clone(), BridgeAck { sequence, refusal, note: String::new() });
                tokio::spawn(async move { link.acknowledge(ack, place).await });
            }
        }
        Ok(())
    }

    fn report(&self, health: &BridgeHealth) {
        let Some((account, _)) = self.bots.get(&health.account_id) else { return };
        match excerpt(&health.problem, PROBLEM_CHARS).as_str() {
            "" => account.report(AccountState::Connected, ""),
            problem => account.report(AccountState::Failing, &format!("the bridge says: {problem}")),
        }
    }

    /// A new config version may add, remove or restart an account. The next welcome then says how things stand.
    async fn change_of_accounts(&self, shared: &Shared) -> Status {
        let differs = |all: &Vec<Arc<Account>>| {
            !on_platform(all, &self.platform).map(Arc::as_ptr).eq(self.configured.iter().map(Arc::as_ptr))
        };
        let mut accounts = shared.accounts.0.subscribe();
        accounts.wait_for(differs).await.map(drop).ok();
        self.link.drain().await;
        Status::unavailable("the platform's accounts have changed; attach again")
    }
}

fn on_platform<'a>(accounts: &'a [Arc<Account>], platform: &str) -> impl Iterator<Item = &'a Arc<Account>> {
    accounts.iter().filter(move |account| account.id.platform() == platform)
}

/// A stream outlasts the check at its start, so its token is looked up again. An outage of Redis revokes nothing.
async fn revocation(authenticator: &Authenticator, headers: &HeaderMap) -> Status {
    loop {
        sleep(TOKEN_CHECK_PAUSE).await;
        match authenticator.grpc_caller(headers).await {
            Err(status) if status.code() == Code::Unauthenticated => return status,
            _ => {}
        }
    }
}
