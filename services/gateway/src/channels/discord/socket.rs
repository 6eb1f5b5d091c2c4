//! Serenity's shard, on a thread of its own.
//!
//! Serenity spawns a task for each event. On one thread those run in order, and ending the thread ends them all, so
//! that nothing outlives the account's lease. Its `Client` is not used: that dials the real Discord if `apiUrl` fails.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use secrecy::ExposeSecret;
use serenity::all::{
    BotGateway, ConnectionStage, Context, Event, GatewayError, GatewayIntents, HttpBuilder, Interaction,
    RawEventHandler, ShardManager, ShardManagerOptions,
};
use serenity::http::{Http, Route};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tracing::error;

use super::INTENT_REMEDY;
use super::rest::Rest;
use crate::channels::fault::Fault;

const WAITING_EVENTS: usize = 2048;
const WATCH_INTERVAL: Duration = Duration::from_millis(500);
/// How long a login or a resume may take.
const HANDSHAKE_TIME: Duration = Duration::from_secs(30);

/// A connection. It closes when `ended` is dropped.
pub struct Socket {
    /// Logins and messages, in order.
    pub events: mpsc::Receiver<Box<Event>>,
    /// Kept apart, since each must be answered within three seconds.
    pub interactions: mpsc::Receiver<Box<Interaction>>,
    pub ended: oneshot::Receiver<Fault>,
}

pub async fn connect(rest: &Rest) -> Result<Socket, Fault> {
    let gateway: BotGateway = rest.get(Route::GatewayBot, &[]).await?;
    if gateway.session_start_limit.remaining == 0 {
        return Err(Fault::Throttled(Duration::from_millis(gateway.session_start_limit.reset_after)));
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
                fault = run(gateway.url, http, forward) => ending.send(fault).unwrap_or(()),
                () = ending.closed() => {}
            }
        });
    };
    std::thread::Builder::new().name("discord".to_owned()).spawn(host).map_err(no_thread)?;
    Ok(Socket { events, interactions, ended })
}

fn no_thread(error: std::io::Error) -> Fault {
    Fault::Unavailable(format!("can't start the connection's thread: {error}"))
}

async fn run(url: String, http: Http, forward: Forward) -> Fault {
    let full = forward.full.clone();
    let (manager, mut refusals) = ShardManager::new(ShardManagerOptions {
        data: Arc::default(),
        event_handlers: Vec::new(),
        raw_event_handlers: vec![Arc::new(forward)],
        shard_index: 0,
        shard_init: 1,
        shard_total: 1,
        ws_url: Arc::new(url.into()),
        http: Arc::new(http),
        intents: GatewayIntents::GUILDS
            | GatewayIntents::GUILD_MESSAGES
            | GatewayIntents::DIRECT_MESSAGES
            | GatewayIntents::MESSAGE_CONTENT,
        presence: None,
    });
    manager.initialize().ok();
    tokio::select! {
        Some(Err(refusal)) = refusals.next() => match refusal {
            GatewayError::DisallowedGatewayIntents => Fault::refused(INTENT_REMEDY),
            refusal => Fault::refused(format!("Discord closed the connection: {refusal}")),
        },
        fault = watch(&manager) => fault,
        () = full.cancelled() => Fault::Unavailable("messages came faster than they were stored".to_owned()),
    }
}

/// Serenity resumes a dropped connection by itself. Whatever else it would retry in silence is reported here.
async fn watch(manager: &ShardManager) -> Fault {
    let mut connected_at = None;
    let began = Instant::now();
    loop {
        sleep(WATCH_INTERVAL).await;
        let stage = manager.runners.lock().await.values().next().map(|runner| runner.stage);
        match stage {
            Some(ConnectionStage::Connected) => connected_at = Some(Instant::now()),
            None if connected_at.is_some() => {
                return Fault::Unavailable("Discord stopped answering heartbeats, or ended the session".to_owned());
            }
            _ if connected_at.unwrap_or(began).elapsed() > HANDSHAKE_TIME => {
                return Fault::Unavailable("Discord's gateway can't be reached, or does not answer".to_owned());
            }
            _ => {}
        }
    }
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
