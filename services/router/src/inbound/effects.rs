//! The writes that carry a plan out.

use std::time::Duration;

use guildhall_domain::{BotId, Reason, RoomId, SessionId};
use guildhall_proto::common::{
    Address, ChatSummary, Event, Notice, Outbound, OwnerCommand, RoomMessage, ToolLimit, Turn,
};
use guildhall_proto::router::{Assignment, HistoryEntry};
use guildhall_store::router::history::History;
use guildhall_store::router::messages::MessageState;
use guildhall_store::router::{notices, queues, room_names, senders};
use guildhall_store::{Commit, StoreError, session_lane};
use guildhall_text::{Language, excerpt, say};

use super::state::InboundState;
use super::{continuation, edits, objections, replies, stop};
use crate::decide::{
    Action, ChatCommand, Handler, Plan, audience, candidates, hears_room, is_from_owner, private_key, through_account,
};
use crate::history::Reader;
use crate::router::Router;
use crate::{Rules, answering, applications, pairing};

const WARNING_INTERVAL: Duration = Duration::from_secs(60);
const BOT_STREAK_TIME: Duration = Duration::from_secs(300);
const THREAD_NAME_CHARS: usize = 80;
const TITLE_CHARS: usize = 60;

pub(super) struct Effects<'a> {
    router: &'a Router,
    rules: &'a Rules,
    event: &'a Event,
    state: &'a InboundState,
    language: Language,
    commit: Commit,
}

impl<'a> Effects<'a> {
    pub fn new(router: &'a Router, rules: &'a Rules, event: &'a Event, state: &'a InboundState) -> Self {
        let language = rules.config().language_for(event.sender.as_ref());
        Self { router, rules, event, state, language, commit: Commit::new() }
    }

    /// Also puts what code answers into the decision.
    pub async fn of(mut self, plan: &mut Plan) -> Result<Commit, StoreError> {
        let (config, event) = (self.rules.config(), self.event);
        if !event.room_username.is_empty() {
            room_names::remember(&mut self.commit, &RoomId::new(&event.channel, event.room_id()), &event.room_username);
        }
        if !event.room_moved_to.is_empty() && hears_room(config, event) {
            let (old, new) = (RoomId::new(&event.channel, event.room_id()), event.room_moved_to.as_str());
            let text = say!(config.language_for(None), "room-moved", old = old.as_str(), new = new);
            self.commit.notify_owners(&Notice { id: format!("room-moved:{old}"), text, ..Notice::default() });
        }
        match &plan.action {
            Action::Drop | Action::Absorb => return self.with_objections(plan).await,
            Action::OfferPairing => {
                if let Some(code) = pairing::new_code(&self.router.store, &mut self.commit, event).await? {
                    let person = event.person();
                    self.post(&match config.can_tell_an_owner() {
                        true => say!(self.language, "pairing-offer", person = person.as_str(), code = code),
                        false => say!(self.language, "pairing-offer-first", person = person.as_str(), code = code),
                    });
                }
                return self.with_objections(plan).await;
            }
            Action::Remember => self.remember(plan),
            Action::Refuse => plan.decision.reply = self.refuse(plan.reason),
            Action::Answer(Some(command)) if command.is_stop() => {
                let turns: Vec<Turn> =
                    plan.decision.assignments.iter().map(|it| self.turn(it, plan, Some(command))).collect();
                stop::carry_out(&self.router.store, self.rules, &mut self.commit, event, &turns).await?;
            }
            Action::Answer(command) => {
                self.queue_turns(plan, command.as_ref()).await?;
                if command.is_none() {
                    self.remember(plan);
                    self.list_chat();
                }
            }
            Action::Command(command) => plan.decision.reply = self.carry_out(command).await?,
            Action::Claimed(name) => {
                if let Some(application) = config.applications().find(|application| application.name() == *name) {
                    queues::add_claimed(&mut self.commit, application, event, &audience(config, event));
                }
            }
        }
        if !event.is_api_call() {
            self.count(plan);
            if event.is_direct() && config.is_owner(&event.person()) {
                notices::set_owner_account(&mut self.commit, &event.person(), &event.account_id.as_str().into());
            }
        }
        self.with_objections(plan).await
    }

    /// This comes last, so that the tool service gets an owner's `/approve` or `/deny` before the hold on the same call.
    async fn with_objections(mut self, plan: &Plan) -> Result<Commit, StoreError> {
        match &self.state.unopposed {
            Some(calls) => objections::hold(&self.router.store, &mut self.commit, (self.event, plan), calls).await?,
            None if is_from_owner(self.rules.config(), self.event) => _ = self.commit.expect_none_unopposed(),
            None => {}
        }
        Ok(self.commit)
    }

    async fn queue_turns(&mut self, plan: &Plan, command: Option<&ChatCommand>) -> Result<(), StoreError> {
        let (config, event) = (self.rules.config(), self.event);
        // `/new` is shown no history, but marks it as read, so that the new conversation starts without it.
        let reads_history = !event.is_api_call() && command.is_none_or(|command| command.name == "new");
        let history = edits::history_of(event);
        let history = if reads_history { history.read(&self.router.store).await? } else { history };
        let mut may_resume = command.is_some_and(ChatCommand::is_continue);
        for assignment in &plan.decision.assignments {
            let (agent_id, bot) =
                (assignment.agent_id.as_str().into(), BotId::new(&event.channel, &assignment.account_id));
            let reader = Reader { agent_id, bot, in_text: std::slice::from_ref(&event.message_id) };
            let read = if event.is_direct() { Reader::take_all } else { Reader::catch_up };
            let unseen = read(&reader, &history, &mut self.commit, self.rules);
            let mut turn = self.turn(assignment, plan, command);
            if command.is_none() {
                turn.room_history = unseen;
                applications::add_briefing(config, event, &self.router.clients, &mut turn).await;
            }
            if may_resume
                && let Some(resumed) = continuation::resume(&self.router.store, config, &mut self.commit, &turn).await?
            {
                if resumed.session_id() != turn.session_id() {
                    self.post(&say!(self.language, "continuing", agent = resumed.agent_id));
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
                (Some(_), name) if name.is_empty() => {
                    Address { new_thread_name: say!(self.language, "untitled-thread"), ..address }
                }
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
            // A request for a chat's title quotes the chat, and must not do again what was asked there.
            tool_limit: (event.api.as_ref().is_some_and(|api| api.is_side_request))
                .then(|| ToolLimit { narrowed: true, ..ToolLimit::default() }),
            config_version: self.rules.version,
            room_config_path: assignment.room_config_path.clone(),
            create_time: Some(guildhall_proto::now()),
            command: command.map(|command| command.name.to_owned()).unwrap_or_default(),
            chat_session_key: event.conversation_id().map(|_| assignment.session_key.clone()).unwrap_or_default(),
            ..Turn::default()
        }
    }

    /// The session of the conversation that the console or a terminal shows, if the message is in one.
    fn chat_session_id(&self) -> Option<SessionId> {
        let (config, event) = (self.rules.config(), self.event);
        let api = event.conversation_id().and(event.api.as_ref())?;
        Some(SessionId::new(&private_key(config, &api.agent_id, event), audience(config, event)))
    }

    fn list_chat(&mut self) {
        let Some((session, api)) = self.chat_session_id().zip(self.event.api.as_ref()) else { return };
        let file = self.event.attachments.first().filter(|_| self.event.text.trim().is_empty());
        let summary = ChatSummary {
            agent_id: api.agent_id.clone(),
            conversation_id: api.conversation_id.clone(),
            title: excerpt(file.map_or(&self.event.text, |file| &file.name), TITLE_CHARS),
            update_time: Some(guildhall_proto::now()),
        };
        self.commit.list_chat(&session, summary, self.rules.config().agents.defaults.transcript_retention());
    }

    fn remember(&mut self, plan: &Plan) {
        let event = self.event;
        if plan.heard_by.is_empty() || self.state.stored.state == MessageState::Remembered {
            return;
        }
        let files = event.attachments.iter().map(|file| format!("[attached: {}]", file.name));
        let text = files.chain([event.text.clone()]).collect::<Vec<_>>().join("\n");
        let entry = HistoryEntry {
            id: event.message_id.clone(),
            message: Some(RoomMessage {
                sender: event.sender.clone(),
                text: text.trim().to_owned(),
                quotations: event.quotations.clone(),
                ..RoomMessage::default()
            }),
            account_ids: plan.heard_by.iter().map(ToString::to_string).collect(),
            given_to: answering(&plan.decision).map(str::to_owned).collect(),
            audience: String::new(),
        };
        let conversation = plan.new_thread.as_ref().map_or(event.peer_id(), |thread| &thread.id);
        History::of(&event.channel.as_str().into(), conversation).add(&mut self.commit, entry, self.rules.history_kept);
    }

    async fn carry_out(&mut self, command: &ChatCommand) -> Result<String, StoreError> {
        let event = self.event;
        let reply = match command.handler {
            Handler::WhoAmI => replies::who_am_i(self.rules.config(), event, self.language),
            Handler::Help => replies::help(self.rules, event, command.name == "start", self.language),
            Handler::Why => replies::why(&self.router.store, event, &command.arguments, self.language).await?,
            Handler::Workflows => {
                let command = self.forwarded(command);
                queues::add_workflow_command(&mut self.commit, &command);
                return Ok(say!(self.language, "workflow-command-forwarded"));
            }
            Handler::Approvals | Handler::Session => {
                let command = self.forwarded(command);
                queues::add_owner_command(&mut self.commit, &command);
                // In a chat, the tool service gives the real answer.
                return Ok(say!(self.language, "command-forwarded"));
            }
        };
        self.post(&reply);
        Ok(reply)
    }

    fn forwarded(&self, command: &ChatCommand) -> OwnerCommand {
        OwnerCommand {
            message_id: self.event.message_id.clone(),
            owner: self.event.person().into(),
            command: command.name.to_owned(),
            arguments: command.arguments.clone(),
            reply_address: self.reply_address(),
            sender: self.event.sender.clone(),
            replied_run_id: self.event.replied_run_id.clone(),
            chat_session_id: self.chat_session_id().map(String::from).unwrap_or_default(),
        }
    }

    /// A person who is over a limit is told once a minute. A bot is never told.
    fn refuse(&mut self, reason: Reason) -> String {
        let (reply, is_limit) = match reason {
            Reason::NotOwner => (say!(self.language, "owners-only"), false),
            Reason::InboxFull => (say!(self.language, "inbox-full"), true),
            _ => (say!(self.language, "rate-limited"), true),
        };
        if !(self.event.is_from_bot() || is_limit && self.state.was_warned) {
            self.post(&reply);
        }
        if is_limit && !self.state.was_warned {
            senders::mark_warned(&mut self.commit, &self.event.person(), WARNING_INTERVAL);
        }
        reply
    }

    fn count(&mut self, plan: &Plan) {
        let (event, facts) = (self.event, &self.state.facts);
        if let Some(seconds) = plan.rate_window_seconds.filter(|_| !matches!(plan.action, Action::Refuse)) {
            let window = Duration::from_secs(seconds.into());
            senders::count_message(&mut self.commit, &event.person(), facts.recent_messages, window);
        }
        if event.is_from_bot() && matches!(plan.action, Action::Answer(_)) {
            senders::extend_bot_streak(&mut self.commit, event, BOT_STREAK_TIME);
        } else if !event.is_from_bot() && facts.bot_streak > 0 {
            senders::end_bot_streak(&mut self.commit, event);
        }
    }

    fn post(&mut self, text: &str) {
        let (id, address) = (format!("{}/reply", self.event.message_id), self.reply_address());
        let (post, chat) =
            (Outbound { id, address, text: text.to_owned(), ..Outbound::default() }, self.chat_session_id());
        self.commit.answer_with(&post, chat);
    }

    /// Code answers through the bot that was mentioned, whichever bot's copy came first.
    fn reply_address(&self) -> Option<Address> {
        let (event, address) = (self.event, self.event.reply_address.as_ref()?);
        let mut accounts = candidates(self.rules, event, false).map(|candidate| candidate.room.bot.id.as_str());
        let mentioned =
            accounts.find(|account| !event.is_direct() && event.mentions.iter().any(|named| named == account));
        Some(through_account(address, mentioned.unwrap_or(&address.account_id)))
    }
}
