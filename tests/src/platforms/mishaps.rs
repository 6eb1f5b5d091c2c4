//! What can go wrong on a platform, at a test's bidding.

use std::collections::HashMap;
use std::time::Instant;

use super::{FakeChat, Said};

/// What happens to one attempt to post.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// 429, with a wait of two seconds. Coming back sooner fails the test.
    RateLimit,
    /// 503, and nothing is posted.
    Outage,
    /// The bot may not post there.
    Refuse,
    /// Telegram can't parse the markup.
    BadMarkup,
    /// It is posted, and the connection breaks.
    LoseAnswer,
    /// It is not posted, and the connection breaks.
    LoseRequest,
    /// It is posted, and no answer ever comes.
    Hang,
}

#[derive(Default)]
pub struct Mishaps {
    /// How many posts have been attempted.
    pub attempts: usize,
    /// By attempt.
    pub faults: HashMap<usize, Fault>,
    /// The bot that was told to wait, and until when.
    pub throttled: Option<(usize, Instant)>,
    /// These rise to cut, or to stall, the connections that were made before.
    pub cuts: u64,
    pub stalls: u64,
    pub dismissals: u64,
    pub close_code: u16,
    pub muted_room: String,
    pub rival_poller: bool,
    pub holds_downloads: bool,
    /// How many downloads have been asked for.
    pub downloads: usize,
    pub logins: usize,
    pub resumes: usize,
    pub poll_conflicts: usize,
}

impl FakeChat {
    /// Spoils the `nth` attempt to post from now on, counted from 1.
    pub fn fail_post(&self, nth: usize, fault: Fault) {
        let mishaps = &mut self.world.lock().mishaps;
        mishaps.faults.insert(mishaps.attempts + nth, fault);
    }

    pub fn post_attempts(&self) -> usize {
        self.world.lock().mishaps.attempts
    }

    pub fn remove_bot(&self, bot: &str, room: &str) {
        let mut world = self.world.lock();
        let (bot, room) = (world.bot_named(bot), world.room_id(room));
        world.bots[bot].absent_from.insert(room);
    }

    pub fn add_bot(&self, bot: &str, room: &str) {
        let mut world = self.world.lock();
        let (bot, room) = (world.bot_named(bot), world.room_id(room));
        world.bots[bot].absent_from.remove(&room);
    }

    /// Takes Discord's Message Content intent or Slack's `channels:history`, or turns on Telegram's privacy mode.
    pub fn restrict(&self, bot: &str) {
        let mut world = self.world.lock();
        let bot = world.bot_named(bot);
        world.bots[bot].restricted = true;
    }

    /// Sends a message's event again, as after a lost acknowledgement.
    pub fn redeliver(&self, said: &Said) {
        self.world.change(|world| world.announce(&world.message(&said.native_id).unwrap().clone()));
    }

    pub fn delete(&self, said: &Said) {
        self.world.lock().remove(&said.native_id);
    }

    /// Ends every open connection, with no goodbye.
    pub fn cut_connections(&self) {
        self.world.change(|world| world.mishaps.cuts += 1);
    }

    /// Every open connection stays open, and never answers again.
    pub fn stall_connections(&self) {
        self.world.change(|world| world.mishaps.stalls += 1);
    }

    /// Discord closes every connection with this code, and Slack asks for a new one.
    pub fn dismiss_connections(&self, code: u16) {
        self.world.change(|world| {
            world.mishaps.dismissals += 1;
            world.mishaps.close_code = code;
        });
    }

    /// Takes Discord's Send Messages from everyone in a room.
    pub fn mute(&self, room: &str) {
        let mut world = self.world.lock();
        let room = world.room_id(room);
        world.mishaps.muted_room = room;
    }

    /// Whether another program polls Telegram with the bots' tokens.
    pub fn rival_poller(&self, is_polling: bool) {
        self.world.change(|world| world.mishaps.rival_poller = is_polling);
    }

    /// While this is on, no request for a file is answered.
    pub fn hold_downloads(&self, holds: bool) {
        self.world.change(|world| world.mishaps.holds_downloads = holds);
    }

    pub fn downloads(&self) -> usize {
        self.world.lock().mishaps.downloads
    }

    /// How many Discord logins or Slack connections there have been.
    pub fn logins(&self) -> usize {
        self.world.lock().mishaps.logins
    }

    /// How many times a Discord session has been resumed.
    pub fn resumes(&self) -> usize {
        self.world.lock().mishaps.resumes
    }

    /// How many Telegram polls were ended by another for the same bot.
    pub fn poll_conflicts(&self) -> usize {
        self.world.lock().mishaps.poll_conflicts
    }

    /// Slack gives up the events that nobody has taken.
    pub fn give_up_events(&self) {
        self.world.lock().bots.iter_mut().for_each(|bot| bot.inbox.clear());
    }

    /// How many events Telegram or Slack would send again.
    pub fn unacknowledged(&self) -> usize {
        self.world.lock().bots.iter().map(|bot| bot.inbox.len()).sum()
    }
}
