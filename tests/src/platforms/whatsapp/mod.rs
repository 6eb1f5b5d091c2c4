//! Meta's WhatsApp Cloud API. Every bot is a business number of one app, which sends all events to one address.
//!
//! Like Meta, it accepts a message that can't be delivered, and says so only in a later receipt.

mod events;
mod graph;
mod messages;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use base64::Engine;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};

pub(super) use self::events::{announce, press, send_each_file};
pub(super) use self::graph::PROTOCOL;
use super::world::{Shared, World};
use super::{FakeChat, Platform, Post};
use crate::{eventually, http};

pub const ACCESS_TOKEN: &str = "EAAGfake0access0token";
pub const APP_SECRET: &str = "5f4dcc3b5aa765d61d8327deb882cf99";
const APP_ID: &str = "670843887433847";
const BUSINESS_ACCOUNT_ID: &str = "102290129340398";
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// What only this platform knows.
#[derive(Default)]
pub struct Meta {
    callback: Option<String>,
    /// The second at which each person last wrote to each bot.
    heard: HashMap<(usize, String), i64>,
    /// The media type of each upload, by its number among the files.
    uploads: HashMap<usize, String>,
    /// What each accepted message's receipts repeat, by its id: the bot, the person and the tracker.
    accepted: HashMap<String, (usize, String, Value)>,
    /// The error that a receipt will report for an attempt to post.
    late_failures: HashMap<usize, u32>,
    /// The people who have a username, and so hide their number.
    hidden: HashSet<String>,
}

/// A message's id in Meta's form, which is long and ends in `=`.
pub(super) fn message_id(serial: u64) -> String {
    let bytes = format!("\x1c\x18\x0c821000000000\x15\x02\x00\x12\x18\x20{serial:032X}\x00");
    format!("wamid.{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

/// The keys of the account whose bot has this token, which holds its number.
pub(super) fn keys(token: &str) -> Value {
    let number = token.trim_end_matches(":fake");
    json!({ "phoneNumberId": number_id(number), "accessToken": ACCESS_TOKEN, "appSecret": APP_SECRET })
}

fn number_id(number: &str) -> String {
    format!("106{}", number.chars().rev().collect::<String>())
}

/// The id that a person has for this business alone.
fn scoped_id(number: &str) -> String {
    format!("KR.1349{number}")
}

fn sign(bytes: &[u8]) -> String {
    let signer = Hmac::<sha2::Sha256>::new_from_slice(APP_SECRET.as_bytes()).unwrap();
    hex::encode(signer.chain_update(bytes).finalize().into_bytes())
}

/// An event as Meta writes it, with all but ASCII escaped, and its `X-Hub-Signature-256`.
pub fn signed(event: &Value) -> (String, String) {
    let unit = |unit: u16| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    let body: String = event.to_string().replace('/', "\\/").encode_utf16().map(unit).collect();
    let signature = format!("sha256={}", sign(body.as_bytes()));
    (body, signature)
}

/// Sends each event to the callback address until it is answered with 200. It never returns.
pub(super) async fn call_back(shared: Shared) {
    let (mut changes, mut client) = (shared.changes(), None);
    loop {
        let next = next_event(&shared.lock());
        let Some((url, bot, event)) = next else {
            changes.changed().await.ok();
            continue;
        };
        let (body, signature) = signed(&event);
        let request = client.get_or_insert_with(http).post(url).header("x-hub-signature-256", signature);
        match request.header("content-type", "application/json").body(body).send().await {
            Ok(answer) if answer.status() == 200 => shared.lock().bots[bot].inbox.retain(|it| *it != event),
            _ => tokio::time::sleep(RETRY_PAUSE).await,
        }
    }
}

fn next_event(world: &World) -> Option<(String, usize, Value)> {
    let url = world.meta.callback.clone()?;
    world.bots.iter().enumerate().find_map(|(bot, it)| Some((url.clone(), bot, it.inbox.first()?.clone())))
}

impl FakeChat {
    /// Saves the callback address at Meta, which first makes its handshake. The other platforms need none.
    pub async fn call_back_to(&self, gateway_url: &str) {
        if self.platform != Platform::WhatsApp {
            return;
        }
        let (url, token) = (format!("{gateway_url}/platforms/whatsapp"), number_id(&self.world.lock().bots[0].user_id));
        let handshake = format!("{url}?hub.mode=subscribe&hub.challenge=1158201444&hub.verify_token={token}");
        eventually("the handshake", async || match http().get(&handshake).send().await {
            Ok(answer) => answer.text().await.is_ok_and(|text| text == "1158201444"),
            Err(_) => false,
        })
        .await;
        self.world.change(|world| {
            world.meta.callback = Some(url);
            world.bots.iter_mut().for_each(|bot| bot.listeners = 1);
        });
    }

    /// WhatsApp sends a receipt for a post, such as `read`.
    pub fn receipt(&self, post: &Post, status: &str) {
        self.world.change(|world| events::status(world, &post.id, status, None));
    }

    /// WhatsApp accepts the `nth` post from now on, and then reports that it failed with this code.
    pub fn fail_post_later(&self, nth: usize, code: u32) {
        let mut world = self.world.lock();
        let attempt = world.mishaps.attempts + nth;
        world.meta.late_failures.insert(attempt, code);
    }

    /// The person takes a WhatsApp username, which hides their number. It returns the id that they then have.
    pub fn hide_number(&self, person: &str) -> String {
        let number = self.user_id(person);
        self.world.lock().meta.hidden.insert(number.clone());
        scoped_id(&number)
    }
}
