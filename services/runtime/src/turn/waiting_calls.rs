//! Showing an agent its calls that wait for an owner, and giving it the means to take one back.

use std::borrow::Cow;

use guildhall_proto::common::{OpenWork, Turn};
use guildhall_store::WITHDRAW_TOOL;

use super::Run;
use crate::text::code_line;

impl Run<'_> {
    /// Puts a line about them before the turn's message.
    pub(super) fn hear_waiting_calls(&mut self) {
        if let Some((line, input)) = line(&self.waiting_calls, self.turn).zip(self.exchange.inputs.first_mut()) {
            input.preamble = format!("{line}\n{}", input.preamble).trim_end().to_owned();
        }
    }
}

fn line(calls: &[OpenWork], turn: &Turn) -> Option<String> {
    if calls.is_empty() {
        return None;
    }
    let listed: Vec<String> = calls.iter().map(|call| format!("{} ({})", call.id, call.title)).collect();
    let held = match turn.sender_is_owner && turn.cause.is_none() {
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
