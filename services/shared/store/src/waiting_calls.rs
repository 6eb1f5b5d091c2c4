//! What other services must know of the calls that wait for an owner.
//!
//! A yellow call runs by itself only while it is listed as unopposed. The router takes it off that list in the commit
//! that accepts an owner's message, so the end of the wait can never overtake an objection.

use std::collections::HashMap;

use guildhall_domain::{BotId, DeliveryId, PersonId, SessionId};
use guildhall_proto::common::{Address, OpenWork, OwnerCommand};
use prost::Message;
use redis::Cmd;

use crate::{Commit, Lane, Queue, RETENTION, Store, StoreError};

/// By approval id, the agents whose work the call is part of, one a line.
const UNOPPOSED: &str = "approvals:unopposed";

/// The owner's command, which only code writes, that names the calls which their message has held.
pub const HOLD_COMMAND: &str = "hold";

/// The tool that a turn is offered while its agent has a call that waits.
pub const WITHDRAW_TOOL: &str = "withdraw";

/// The id of the notice that tells the owners of a call.
pub fn approval_notice_id(approval_id: &str) -> String {
    format!("approval-request:{approval_id}")
}

fn copies_key(notice_id: &str) -> String {
    format!("notice-copies:{notice_id}")
}

fn waiting_key(agent_id: &str, audience: &str) -> String {
    format!("approvals:waiting:{agent_id}:{audience}")
}

impl Commit {
    /// Shows a call to its agent, in every turn for the same audience.
    pub fn add_waiting_call(&mut self, call: &OpenWork) -> &mut Self {
        let shown = OpenWork { lineage: None, ..call.clone() };
        self.write(&Cmd::hset(waiting_key(&call.agent_id, &call.audience), &call.id, shown.encode_to_vec()))
    }

    pub fn remove_waiting_call(&mut self, call: &OpenWork) -> &mut Self {
        self.write(&Cmd::hdel(waiting_key(&call.agent_id, &call.audience), &call.id))
    }

    pub fn add_unopposed(&mut self, approval_id: &str, agent_ids: &[&str]) -> &mut Self {
        self.write(&Cmd::hset(UNOPPOSED, approval_id, agent_ids.join("\n")))
    }

    pub fn remove_unopposed(&mut self, approval_id: &str) -> &mut Self {
        self.write(&Cmd::hdel(UNOPPOSED, approval_id))
    }

    /// Keeps these calls from running by themselves, since an owner has written. The tool service tells the owners.
    pub fn hold_calls(&mut self, owner: &PersonId, approval_ids: &[&str]) -> &mut Self {
        if approval_ids.is_empty() {
            return self;
        }
        let (command, arguments) = (HOLD_COMMAND.to_owned(), approval_ids.join(" "));
        let command = OwnerCommand { owner: owner.to_string(), command, arguments, ..OwnerCommand::default() };
        self.write(&Cmd::hdel(UNOPPOSED, approval_ids)).push(&Queue::TOOLS.lane(Queue::ALL, owner), &command)
    }

    pub fn expect_unopposed(&mut self, approval_id: &str) -> &mut Self {
        self.expect(&Cmd::hexists(UNOPPOSED, approval_id), 1)
    }

    /// For a commit that has not read the list.
    pub fn expect_none_unopposed(&mut self) -> &mut Self {
        self.expect_absent(UNOPPOSED)
    }

    /// Notes that one owner's copy of a notice is this delivery.
    pub fn record_notice_copy(&mut self, notice_id: &str, delivery_id: &str, to: &Address) -> &mut Self {
        let key = copies_key(notice_id);
        self.write(&Cmd::hset(&key, delivery_id, to.bot().as_str())).expire(&key, RETENTION)
    }
}

impl Store {
    /// The waiting calls of the agent and the audience whose inbox this is.
    pub async fn waiting_calls(&self, inbox: &Lane) -> Result<Vec<OpenWork>, StoreError> {
        let Some((_, audience)) = SessionId::from(inbox.name()).parts() else { return Ok(Vec::new()) };
        let key = waiting_key(inbox.partition(), &audience.to_string());
        let mut calls: Vec<OpenWork> = self.messages(&Cmd::hvals(key)).await?;
        calls.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(calls)
    }

    /// Each yellow call that would run by itself, with the agents whose work it is part of.
    pub async fn unopposed_calls(&self) -> Result<HashMap<String, Vec<String>>, StoreError> {
        let calls: HashMap<String, String> = self.query(&Cmd::hgetall(UNOPPOSED)).await?;
        Ok(calls.into_iter().map(|(id, agents)| (id, agents.lines().map(str::to_owned).collect())).collect())
    }

    pub async fn is_unopposed(&self, approval_id: &str) -> Result<bool, StoreError> {
        self.query(&Cmd::hexists(UNOPPOSED, approval_id)).await
    }

    /// By delivery id, the bot accounts that post a notice. Empty until the router has addressed it.
    pub async fn notice_copies(&self, notice_id: &str) -> Result<HashMap<DeliveryId, BotId>, StoreError> {
        let copies: HashMap<String, String> = self.query(&Cmd::hgetall(copies_key(notice_id))).await?;
        Ok(copies.into_iter().map(|(delivery, bot)| (delivery.into(), bot.into())).collect())
    }
}
