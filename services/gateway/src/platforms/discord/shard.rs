//! Serenity's shard, on a thread of its own.
//!
//! Serenity spawns a task for each event. On one thread those run in order, and ending the thread ends them all, so
//! that nothing outlives the account's lease. Its `Client` is not used: that dials the real Discord if `apiUrl` fails.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use secrecy::ExposeSecret;
use serenity::Error;
use serenity::all::{
    BotGateway, Context, Event, GatewayError, GatewayIntents, HttpBuilder, Interaction, RawEventHandler, Shard,
    ShardId, ShardInfo, ShardManager, ShardManagerOptions, ShardRunner, ShardRunnerOptions,
};
use serenity::http::{Http, Route};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::error;

use super::INTENT_REMEDY;
use super::rest::Rest;
use crate::channels::error::PlatformError;

const WAITING_EVENTS: usize = 2048;
const DIAL_TIME: Duration = Duration::from_secs(30);

/// A connection. It closes when `ended` is dropped.
pub struct Socket {
    /// Logins and messages, in order.
    pub events: mpsc::Receiver<Box<Event>>,
    /// Kept apart, since each must be answered within three seconds.
    pub interactions: mpsc::Receiver<Box<Interaction>>,
    pub ended: oneshot::Receiver<PlatformError>,
}

pub async fn connect(rest: &Rest) -> Result<Socket, PlatformError> {
    let gateway: BotGateway = rest.get(Route::GatewayBot, &[]).await?;
    if gateway.session_start_limit.remaining == 0 {
        return Err(PlatformError::throttled(Duration::from_millis(gateway.session_start_limit.reset_after)));
    }
    // The shard takes only the token from this, and makes no call with it.
    let http = HttpBuilder::new(rest.token.expose_secret()).proxy(&rest.base_url).ratelimiter_disabled(true).build();
    let (event_sender, events) = mpsc::channel(WAITING_EVENTS);
    let (interaction_sender, interactions) = mpsc::channel(WAITING_EVENTS);
    let (mut ending, ended) = oneshot::channel();
    let forward = Forward { events: event_sender, interactions: interaction_sender, full: CancellationToken::new() };
    let dispatch = tracing::dispatcher::get_default(Clone::clone);
    let host = move || {
        let _default = tracing::dispatcher::set_default(&dispatch);
        let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime,
            Err(error) => return ending.send(no_thread(error)).unwrap_or(()),
        };
        runtime.block_on(async {
            tokio::select! {
                error = run(gateway.url, http, forward) => ending.send(error).unwrap_or(()),
                () = ending.closed() => {}
            }
        });
    };
    std::thread::Builder::new().name("discord".to_owned()).spawn(host).map_err(no_thread)?;
    Ok(Socket { events, interactions, ended })
}

fn no_thread(error: std::io::Error) -> PlatformError {
    PlatformError::unavailable(format!("can't start the connection's thread: {error}"))
}

/// Serenity resumes a dropped connection by itself. This ends at anything else, so that it is reported.
async fn run(url: String, http: Http, forward: Forward) -> PlatformError {
    let (full, http) = (forward.full.clone(), Arc::new(http));
    let intents = GatewayIntents::GUILDS
        | GatewayIntents::GUILD_MESSAGES
        | GatewayIntents::DIRECT_MESSAGES
        | GatewayIntents::MESSAGE_CONTENT;
    let info = ShardInfo { id: ShardId(0), total: 1 };
    let shard = match timeout(DIAL_TIME, Shard::new(Arc::new(url.into()), http.token(), info, intents, None)).await {
        Ok(Ok(shard)) => shard,
        Ok(Err(cause)) => return PlatformError::unavailable(format!("can't reach Discord's gateway: {cause}")),
        Err(_) => return no_answer(),
    };
    // A runner must have a manager. This one has no address, so it can't log in again behind our back.
    let (manager, _refusals) = ShardManager::new(ShardManagerOptions {
        data: Arc::default(),
        event_handlers: Vec::new(),
        raw_event_handlers: Vec::new(),
        shard_index: 0,
        shard_init: 0,
        shard_total: 1,
        ws_url: Arc::default(),
        http: http.clone(),
        intents,
        presence: None,
    });
    let mut runner = ShardRunner::new(ShardRunnerOptions {
        data: Arc::default(),
        event_handlers: Vec::new(),
        raw_event_handlers: vec![Arc::new(forward)],
        manager,
        shard,
        http,
    });
    let ended = tokio::select! {
        ended = unless_stuck(Box::pin(runner.run())) => ended,
        () = full.cancelled() => return PlatformError::unavailable("messages came faster than they were stored"),
    };
    match ended {
        None => no_answer(),
        Some(Ok(())) => PlatformError::unavailable("Discord stopped answering heartbeats, or ended the session"),
        Some(Err(Error::Gateway(GatewayError::DisallowedGatewayIntents))) => PlatformError::refused(INTENT_REMEDY),
        Some(Err(refusal)) => PlatformError::refused(format!("Discord closed the connection: {refusal}")),
    }
}

fn no_answer() -> PlatformError {
    PlatformError::unavailable("Discord's gateway does not answer")
}

/// A runner wakes twice a second, except while it dials to resume, for which it has no deadline.
async fn unless_stuck<T>(mut runner: impl Future<Output = T> + Unpin) -> Option<T> {
    let mut stuck = pin!(sleep(DIAL_TIME));
    poll_fn(|context| {
        if stuck.as_mut().poll(context).is_ready() {
            return Poll::Ready(None);
        }
        stuck.as_mut().reset(Instant::now() + DIAL_TIME);
        Pin::new(&mut runner).poll(context).map(Some)
    })
    .await
}

struct Forward {
    events: mpsc::Sender<Box<Event>>,
    interactions: mpsc::Sender<Box<Interaction>>,
    full: CancellationToken,
}

#[serenity::async_trait]
impl RawEventHandler for Forward {
    async fn raw_event(&self, _: Context, event: Event) {
        // Once one message is left out, no later one may move a cursor past it: the catch-up fetches them all.
        let passed = !self.full.is_cancelled()
            && match event {
                Event::Ready(_) | Event::MessageCreate(_) => self.events.try_send(event.into()).is_ok(),
                Event::InteractionCreate(created) => self.interactions.try_send(created.interaction.into()).is_ok(),
                Event::Unknown(unread) if ["MESSAGE_CREATE", "INTERACTION_CREATE"].contains(&unread.kind.as_str()) => {
                    error!(message_id = %unread.value["id"], "a Discord message can't be read, and is skipped");
                    true
                }
                _ => true,
            };
        if !passed {
            self.full.cancel();
        }
    }
}
