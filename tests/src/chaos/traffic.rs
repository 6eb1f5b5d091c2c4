//! The people, the owner, the model and the outside world, all faked, each keeping its own record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::records::{Records, name_in};
use crate::compose::{self, from_container, host_port};
use crate::platforms::{FakeChat, Said};
use crate::{FakeModel, Gate, ModelRequest, PATIENCE, Reply};

const ROOMS: usize = 100;
const BOT: &str = "ada";
const OWNER: &str = "jay";
/// So that a fault finds turns in hand.
const THINKING: Duration = Duration::from_millis(300);
/// One message in this many publishes, and one in that many needs an approval to.
const EFFECT_EVERY: usize = 7;
const APPROVAL_EVERY: usize = 49;

/// How the first-choice model behaves. Its fallback is always well.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mood {
    #[default]
    Well,
    Failing,
    Stalling,
}

#[derive(Default)]
struct State {
    records: Records,
    mood: Mood,
    tries: usize,
    count: usize,
    latest: BTreeMap<usize, Said>,
    decided: BTreeSet<String>,
}

pub struct Traffic {
    pub config: Value,
    chat: FakeChat,
    state: Arc<Mutex<State>>,
    _model: FakeModel,
    _outside: AbortOnDropHandle<()>,
}

impl Traffic {
    pub async fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let (chat, (model, mut provider)) = tokio::join!(compose::discord(&[BOT]), compose::model());
        let shared = state.clone();
        model.respond(move |request| think(&mut shared.lock().unwrap(), request));
        provider["timeoutSeconds"] = 4.into();
        provider["models"].as_array_mut().unwrap().push(json!({ "id": "spare", "cost": { "input": 0, "output": 0 } }));

        let (address, shared) = (host_port().await, state.clone());
        let receive = async move |Json(article): Json<Value>| {
            let title = article["title"].as_str().unwrap().to_owned();
            *shared.lock().unwrap().records.effects.entry(title).or_default() += 1;
        };
        let listener = tokio::net::TcpListener::bind(address).await.unwrap();
        let outside =
            tokio::spawn(async { axum::serve(listener, Router::new().fallback(post(receive))).await.unwrap() });
        let target = json!({ "url": format!("http://{}", from_container(address)) });

        let agent = json!({
            "id": BOT,
            "model": { "primary": "fake/scripted", "fallbacks": ["fake/spare"] },
            "tools": { "allow": ["publish"] },
        });
        let config = json!({
            "owners": [chat.person(OWNER)],
            "models": { "providers": { "fake": provider } },
            "agents": { "list": [agent] },
            "channels": chat.channels_with(json!({}), &[("*", json!({ "requireMention": false }))]),
            "tools": {
                "publish": { "blog": target, "press": target },
                "tiers": { "publish": "green" },
                "rules": [{ "tool": "publish", "when": { "recipient": ["press"] }, "tier": "red" }],
            },
            "memory": { "embeddings": "off" },
            // The checker wants a reply to each message, however quickly they come.
            "messages": { "queue": { "mode": "followup" } },
        });
        Self { config, chat, state, _model: model, _outside: AbortOnDropHandle::new(outside) }
    }

    pub fn set_mood(&self, mood: Mood) {
        self.state.lock().unwrap().mood = mood;
    }

    /// Every room has a first exchange before the faults begin.
    pub async fn greet(&self) {
        self.chat.connected().await;
        self.send_to_every_room();
        self.catch_up(0).await;
    }

    pub fn send_to_every_room(&self) {
        (0..ROOMS).for_each(|_| self.send_next());
    }

    pub async fn send(&self, count: usize, over: Duration) {
        let start = Instant::now();
        for sent in 0..count {
            tokio::time::sleep_until(start + over.mul_f64(sent as f64 / count as f64)).await;
            self.send_next();
        }
    }

    fn send_next(&self) {
        let mut state = self.state.lock().unwrap();
        let (room, number) = (state.count % ROOMS, state.count / ROOMS);
        let (name, room_name) = (format!("msg-{room}-{number}"), format!("room{room}"));
        let wish = match state.count {
            count if count % APPROVAL_EVERY == 0 => "tell the press",
            count if count % EFFECT_EVERY == 0 => "blog it",
            _ => "just talk",
        };
        if wish == "tell the press" {
            state.records.approved.insert(name.clone(), false);
        }
        let said = self.chat.say(&format!("person{room}"), &format!("{wish}: {name}")).room(&room_name).send();
        state.latest.insert(room, said);
        state.records.sent.entry(self.chat.room_id(&room_name)).or_default().push(name);
        state.count += 1;
    }

    pub fn redeliver_latest(&self) {
        self.state.lock().unwrap().latest.values().for_each(|said| self.chat.redeliver(said));
    }

    /// Waits until no more than this many messages lack a reply.
    pub async fn catch_up(&self, allowed: usize) {
        self.wait(|records| records.unanswered().saturating_sub(allowed)).await;
    }

    /// Waits for every reply, and for the effect of every approval.
    pub async fn settle(&self) {
        self.wait(|records| records.unanswered() + records.approved.len() - records.approvals_heard.len()).await;
    }

    /// Gives up when nothing has moved for a long while: the checker then says what is missing.
    async fn wait(&self, outstanding: impl Fn(&Records) -> usize) {
        let (mut fewest, mut moved) = (usize::MAX, Instant::now());
        while fewest > 0 && moved.elapsed() < PATIENCE {
            sleep(Duration::from_millis(500)).await;
            self.approve();
            let left = outstanding(&self.records());
            if left < fewest {
                (fewest, moved) = (left, Instant::now());
            }
        }
    }

    /// The owner says yes to each request, twice.
    fn approve(&self) {
        let mut state = self.state.lock().unwrap();
        for request in self.chat.posts() {
            let Some((_, command)) = request.buttons.first() else { continue };
            if state.decided.insert(command.clone()) {
                state.records.approved.insert(name_in(&request.text).unwrap().to_owned(), true);
                (0..2).for_each(|_| drop(self.chat.say(OWNER, command).dm(BOT).send()));
            }
        }
    }

    pub fn records(&self) -> Records {
        let mut records = self.state.lock().unwrap().records.clone();
        for post in self.chat.posts().into_iter().filter(|post| post.text.starts_with("re ")) {
            records.posted.entry(post.room).or_default().push(first_line(&post.text));
        }
        records
    }
}

/// Code may add lines under a reply.
fn first_line(reply: &str) -> String {
    reply.lines().next().unwrap_or_default().to_owned()
}

fn think(state: &mut State, request: &ModelRequest) -> Reply {
    let is_outcome = |text: &str| text.contains("Your pending call");
    let mut heard = BTreeSet::new();
    for message in &request.messages {
        let Some(name) = name_in(&message.text) else { continue };
        if message.role == "user" && !heard.insert((name, is_outcome(&message.text))) {
            state.records.heard_twice.insert(name.to_owned());
        } else if message.role == "assistant" && message.text.starts_with("re ") {
            state.records.remembered.insert(first_line(&message.text));
        }
    }
    match state.mood {
        Mood::Failing if request.model != "spare" => return Reply::error(503),
        Mood::Stalling if request.model != "spare" => return Reply::text("").held(&Gate::new()),
        _ => {}
    }
    let (text, results) = (request.last_user_text(), request.tool_results());
    let Some(name) = name_in(text) else { return Reply::text("nothing to note") };
    if results.iter().chain([&text]).any(|told| told.contains("Published to")) {
        state.records.confirmed.insert(name.to_owned());
    }
    state.tries += 1;
    let target = ["blog", "press"].into_iter().find(|target| results.is_empty() && text.contains(target));
    let reply = if is_outcome(text) {
        state.records.approvals_heard.insert(name.to_owned());
        Reply::text("noted")
    } else if let Some(target) = target {
        Reply::call("publish", json!({ "target": target, "title": name, "content": "news" }))
    } else {
        Reply::text(format!("re {name} try {}", state.tries))
    };
    reply.after(THINKING)
}
