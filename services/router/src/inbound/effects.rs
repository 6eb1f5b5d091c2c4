//! The writes that carry a plan out.

use std::time::Duration;

use guildhall_proto::common::{Address, Event, Outbound, OwnerCommand, RoomMessage, Turn};
use guildhall_proto::router::{Assignment, HistoryEntry};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, Queue, StoreError, session_id, session_lane};

use super::known::{Known, rate_key, streak_key, told_key};
use super::{continuation, objections, replies, stop};
use crate::decide::{API, Action, ChatCommand, Handler, Plan, is_from_owner, seats, through_account};
use crate::records::history::{History, Reader, kept};
use crate::records::messages::{self, Standing};
use crate::router::Router;
use crate::text::excerpt;
use crate::{Rules, answering, applications, notices, pairing};

const TELL_AGAIN_SECONDS: u64 = 60;
const BOT_STREAK_TIME: Duration = Duration::from_secs(300);
const THREAD_NAME_CHARS: usize = 80;

pub(super) struct Effects<'a> {
    pub router: &'a Router,
    pub rules: &'a Rules,
    pub event: &'a Event,
    pub known: &'a Known,
    pub commit: Commit,
}

impl Effects<'_> {
    /// Also puts what code answers into the decision.
    pub async fn of(mut self, plan: &mut Plan) -> Result<Commit, StoreError> {
        let event = self.event;
        messages::note_username(&mut self.commit, event);
        match &plan.action {
            Action::Drop => return self.with_objections(plan).await,
            Action::OfferPairing => {
                if let Some(offer) = pairing::offer(&self.router.store, &mut self.commit, event).await? {
                    self.post(&offer);
                }
                return self.with_objections(plan).await;
            }
            Action::Remember => self.remember(plan),
            Action::Refuse => plan.decision.reply = self.refuse(&plan.decision.reason),
            Action::Answer(Some(command)) if command.is_stop() => {
                let turns: Vec<Turn> =
                    plan.decision.assignments.iter().map(|it| self.turn(it, plan, Some(command))).collect();
                stop::obey(&self.router.store, self.rules, &mut self.commit, event, &turns).await?;
            }
            Action::Answer(command) => {
                self.queue_turns(plan, command.as_ref()).await?;
                if command.is_none() {
                    self.remember(plan);
                }
            }
            Action::Command(command) => plan.decision.reply = self.carry_out(command).await?,
            Action::Claimed => {
                let audience = plan.decision.assignments.first().map_or("", |assignment| &assignment.audience);
                if let Some((application, _)) = applications::claim(self.rules.config(), event) {
                    let inbox = Queue::named(application.name()).lane(Queue::ALL, "inbox");
                    self.commit.push_encoded(&inbox, application.inbox_entry(event, audience));
                }
            }
        }
        if event.channel != API {
            self.count(plan);
            notices::note_owner(&mut self.commit, self.rules.config(), event);
        }
        self.with_objections(plan).await
    }

    /// This comes last, so that the tool service gets an owner's decision before the hold that it makes needless.
    async fn with_objections(mut self, plan: &Plan) -> Result<Commit, StoreError> {
        match &self.known.unopposed {
            Some(calls) => objections::hold(&self.router.store, &mut self.commit, (self.event, plan), calls).await?,
            None if is_from_owner(self.rules.config(), self.event) => _ = self.commit.expect_none_unopposed(),
            None => {}
        }
        Ok(self.commit)
    }

    async fn queue_turns(&mut self, plan: &Plan, command: Option<&ChatCommand>) -> Result<(), StoreError> {
        let (config, event) = (self.rules.config(), self.event);
        // `/new` gets none of the history, and leaves it behind with the rest.
        let reads_history = !event.is_direct() && command.is_none_or(|command| command.name == "new");
        let history = History::of(&event.channel, event.peer_id());
        let history = if reads_history { history.read(&self.router.store).await? } else { history };
        let mut may_resume = command.is_some_and(ChatCommand::is_continue);
        for assignment in &plan.decision.assignments {
            let Assignment { agent_id, account_id, .. } = assignment;
            let reader = Reader { agent_id, account_id, in_text: std::slice::from_ref(&event.message_id) };
            let unseen = history.catch_up(&mut self.commit, self.rules, &reader);
            let mut turn = self.turn(assignment, plan, command);
            if command.is_none() {
                turn.room_history = unseen;
                applications::add_briefing(config, event, &self.router.clients, &mut turn).await;
            }
            if may_resume
                && let Some(resumed) = continuation::resume(&self.router.store, config, &mut self.commit, &turn).await?
            {
                if session_id(&resumed) != session_id(&turn) {
                    self.post(&format!("{} goes on where it stopped.", resumed.agent_id));
                }
                (turn, may_resume) = (resumed, false);
            }
            self.commit.expect_room(&session_lane(&turn), config.inbox_cap()).queue_turn(&turn);
        }
        Ok(())
    }

    fn turn(&self, assignment: &Assignment, plan: &Plan, command: Option<&ChatCommand>) -> Turn {
        let event = self.event;
        let reply_address = event.reply_address.as_ref().map(|address| {
            let address = through_account(address, &assignment.account_id);
            match (&plan.new_thread, excerpt(&event.text, THREAD_NAME_CHARS)) {
                (None, _) => address,
                (Some(_), name) if name.is_empty() => Address { new_thread_name: "Reply".to_owned(), ..address },
                (Some(_), new_thread_name) => Address { new_thread_name, ..address },
            }
        });
        Turn {
            id: assignment.turn_id.clone(),
            message_id: event.message_id.clone(),
            agent_id: assignment.agent_id.clone(),
            session_key: assignment.session_key.clone(),
            audience: assignment.audience.clone(),
            channel: event.channel.clone(),
            sender: event.sender.clone(),
            sender_is_owner: is_from_owner(self.rules.config(), event),
            text: command.map_or(&event.text, |command| &command.arguments).clone(),
            attachments: event.attachments.clone(),
            quotations: event.quotations.clone(),
            reply_address,
            api: event.api.clone(),
            config_version: self.rules.version,
            room_config_path: assignment.room_config_path.clone(),
            create_time: Some(guildhall_proto::now()),
            command: command.map(|command| command.name.to_owned()).unwrap_or_default(),
            ..Turn::default()
        }
    }

    fn remember(&mut self, plan: &Plan) {
        let event = self.event;
        if plan.heard_by.is_empty() || self.known.stored.standing == Standing::Remembered {
            return;
        }
        let files = event.attachments.iter().map(|file| format!("[attached: {}]", file.name));
        let text = files.chain([event.text.clone()]).collect::<Vec<_>>().join("\n");
        let entry = HistoryEntry {
            id: event.message_id.clone(),
            message: kept(RoomMessage {
                sender: event.sender.clone(),
                text: text.trim().to_owned(),
                quotations: event.quotations.clone(),
                ..RoomMessage::default()
            }),
            account_ids: plan.heard_by.clone(),
            given_to: answering(&plan.decision).map(str::to_owned).collect(),
        };
        let conversation = plan.new_thread.as_ref().map_or(event.peer_id(), |thread| &thread.id);
        History::of(&event.channel, conversation).add(&mut self.commit, self.rules, &entry);
    }

    async fn carry_out(&mut self, command: &ChatCommand) -> Result<String, StoreError> {
        let event = self.event;
        let reply = match command.handler {
            Handler::WhoAmI => replies::who_am_i(self.rules.config(), event),
            Handler::Why => replies::why(&self.router.store, event, &command.arguments).await?,
            Handler::Approvals | Handler::Session => {
                let command = OwnerCommand {
                    message_id: event.message_id.clone(),
                    owner: event.person().into(),
                    command: command.name.to_owned(),
                    arguments: command.arguments.clone(),
                    reply_address: self.reply_address(),
                };
                self.commit.push(&Queue::TOOLS.lane(Queue::ALL, &command.owner), &command);
                // In a chat, the tool service gives the real answer.
                return Ok("Passed on. `guildhall approvals list` shows what still waits.".to_owned());
            }
        };
        self.post(&reply);
        Ok(reply)
    }

    /// A flood gets one answer a minute, and a bot none.
    fn refuse(&mut self, reason: &str) -> String {
        let (reply, is_flood) = match reason {
            "not-owner" => ("Only an owner can do that.", false),
            "inbox-full" => {
                ("Too many messages are waiting here, so this one was not taken. Send it again later.", true)
            }
            _ => ("You have reached the limit on messages, so this one was not taken. Send it again later.", true),
        };
        if !(self.event.is_from_bot() || is_flood && self.known.was_told) {
            self.post(reply);
        }
        if is_flood && !self.known.was_told {
            let told = told_key(self.event);
            self.commit.expect_absent(&told).write(&Cmd::set_ex(&told, 1, TELL_AGAIN_SECONDS));
        }
        reply.to_owned()
    }

    fn count(&mut self, plan: &Plan) {
        let (event, facts) = (self.event, &self.known.facts);
        if let Some(window) = plan.rate_window_seconds.filter(|_| !matches!(plan.action, Action::Refuse)) {
            let key = rate_key(event);
            let so_far = if facts.recent_messages == 0 { String::new() } else { facts.recent_messages.to_string() };
            self.commit.expect(&Cmd::get(&key), so_far).write(&Cmd::incr(&key, 1));
            self.commit.write(redis::cmd("EXPIRE").arg(&key).arg(window).arg("NX"));
        }
        let streak = streak_key(event);
        if event.is_from_bot() && matches!(plan.action, Action::Answer(_)) {
            self.commit.write(&Cmd::incr(&streak, 1)).expire(&streak, BOT_STREAK_TIME);
        } else if !event.is_from_bot() && facts.bot_streak > 0 {
            self.commit.write(&Cmd::del(&streak));
        }
    }

    fn post(&mut self, text: &str) {
        if let address @ Some(_) = self.reply_address() {
            let id = format!("{}/reply", self.event.message_id);
            self.commit.queue_outbound(&Outbound { id, address, text: text.to_owned(), ..Outbound::default() });
        }
    }

    /// Code answers through the bot that was mentioned, whichever bot's copy came first.
    fn reply_address(&self) -> Option<Address> {
        let (event, address) = (self.event, self.event.reply_address.as_ref()?);
        let mut accounts = seats(self.rules, event, false).map(|seat| seat.room.bot.id());
        let mentioned =
            accounts.find(|account| !event.is_direct() && event.mentions.iter().any(|named| named == account));
        Some(through_account(address, mentioned.unwrap_or(&address.account_id)))
    }
}
