//! Showing an agent its calls that wait for an owner, and giving it the means to take one back.

use std::borrow::Cow;

use guildhall_proto::common::{OpenWork, Turn};
use guildhall_store::{Commit, StoreError, WITHDRAW_TOOL};

use super::Run;
use crate::prompt::input::speaker_id;
use crate::text::code_line;

impl Run<'_> {
    /// An owner's message may have been accepted just before a call was made, when the router had nothing to hold.
    pub(super) async fn hold_waiting_calls(&mut self) -> Result<(), StoreError> {
        if self.waiting_calls.is_empty() || !is_owners_message(self.turn) || !self.exchange.steps.is_empty() {
            return Ok(());
        }
        let ids: Vec<&str> = self.waiting_calls.iter().map(|call| call.id.as_str()).collect();
        let mut commit = Commit::under(&self.job.lease);
        commit.hold_calls(&speaker_id(self.turn), &ids).run(&self.runtime.store).await
    }

    /// Puts a line about them before the turn's message.
    pub(super) fn hear_waiting_calls(&mut self) {
        if let Some((line, input)) = line(&self.waiting_calls, self.turn).zip(self.exchange.inputs.first_mut()) {
            input.preamble = format!("{line}\n{}", input.preamble).trim_end().to_owned();
        }
    }
}

fn is_owners_message(turn: &Turn) -> bool {
    turn.sender_is_owner && turn.cause.is_none() && turn.continuation.is_none()
}

fn line(calls: &[OpenWork], turn: &Turn) -> Option<String> {
    if calls.is_empty() {
        return None;
    }
    let listed: Vec<String> = calls.iter().map(|call| format!("{} ({})", call.id, call.title)).collect();
    let held = match is_owners_message(turn) {
        true => {
            " An owner has now written, so each runs only if an owner sends /approve and its id. Words do not approve it."
        }
        false => "",
    };
    Some(code_line(&format!(
        "Calls of yours that wait for an owner, and have not run: {}.{held} Use {WITHDRAW_TOOL} on any that is no longer wanted",
        listed.join("; ")
    )))
}

/// The turn, with the tool that it needs while a call waits.
pub fn with_withdraw<'a>(turn: &'a Turn, calls: &[OpenWork]) -> Cow<'a, Turn> {
    let mut turn = Cow::Borrowed(turn);
    if !calls.is_empty() {
        turn.to_mut().tool_limit.get_or_insert_default().grant.push(WITHDRAW_TOOL.to_owned());
    }
    turn
}
