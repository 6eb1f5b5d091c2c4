//! Showing an agent its calls that wait for an owner, and giving it the tool to withdraw one.

use std::borrow::Cow;

use guildhall_proto::common::{OpenWork, Turn};
use guildhall_proto::runtime::Exchange;
use guildhall_store::{Commit, Lane, Store, StoreError, WITHDRAW_TOOL};

use super::context::TurnContext;
use crate::text::code_line;

const HELD: &str =
    " An owner has now written, so each runs only if an owner sends /approve and its id. Words do not approve it.";

/// The agent's calls for this audience that were waiting for an owner when the turn began.
pub struct WaitingCalls(Vec<OpenWork>);

impl WaitingCalls {
    pub async fn read(store: &Store, inbox: &Lane) -> Result<Self, StoreError> {
        store.waiting_calls(inbox).await.map(Self)
    }

    /// An owner's message keeps these calls from running by themselves. The router has held those that it could see,
    /// but a call may have been made just after it accepted the message.
    pub async fn hold_if_owner_wrote(&self, context: &TurnContext<'_>) -> Result<(), StoreError> {
        if self.0.is_empty() || !is_owners_message(context.turn) {
            return Ok(());
        }
        let owner = context.turn.person().unwrap_or_else(|| "".into());
        let ids: Vec<&str> = self.0.iter().map(|call| call.id.as_str()).collect();
        Commit::under(&context.job.lease).hold_calls(&owner, &ids).run(context.store).await
    }

    /// Puts a line about them before the turn's message.
    pub fn mention_in(&self, exchange: &mut Exchange, turn: &Turn) {
        let Some(input) = exchange.inputs.first_mut().filter(|_| !self.0.is_empty()) else { return };
        let listed: Vec<String> = self.0.iter().map(|call| format!("{} ({})", call.id, call.title)).collect();
        let (listed, held) = (listed.join("; "), if is_owners_message(turn) { HELD } else { "" });
        let line = code_line(&format!(
            "Calls of yours that wait for an owner, and have not run: {listed}.{held} Use {WITHDRAW_TOOL} on any that \
             is no longer wanted"
        ));
        input.preamble = format!("{line}\n{}", input.preamble).trim_end().to_owned();
    }

    /// The turn, with the tool that it needs while a call waits.
    pub fn grant_withdraw<'a>(&self, turn: &'a Turn) -> Cow<'a, Turn> {
        let mut turn = Cow::Borrowed(turn);
        if !self.0.is_empty() {
            turn.to_mut().tool_limit.get_or_insert_default().grant.push(WITHDRAW_TOOL.to_owned());
        }
        turn
    }
}

fn is_owners_message(turn: &Turn) -> bool {
    turn.sender_is_owner && turn.cause.is_none() && turn.continuation.is_none()
}
