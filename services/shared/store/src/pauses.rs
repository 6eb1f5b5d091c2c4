//! Turns that stopped at a limit, and that an owner may continue.

use std::time::Duration;

use guildhall_domain::SessionId;
use guildhall_proto::common::{Pause, Turn};
use prost::Message;
use redis::Cmd;
use sha2::{Digest, Sha256};

use crate::{Commit, Store, StoreError};

/// The field of a daily budget's counter that holds what owners have added to its limit.
const EXTRA_USD_FIELD: &str = "usd:extra";
const KEPT: Duration = Duration::from_secs(24 * 60 * 60);

/// Names the pause of a turn's session, from any chat. It begins with a letter, so it is never taken for an amount.
pub fn pause_code(turn: &Turn) -> String {
    code_of(&turn.session_id())
}

fn code_of(session_id: &str) -> String {
    format!("P{}", hex::encode_upper(&Sha256::digest(session_id)[..5]))
}

fn key(code: &str) -> String {
    format!("pause:{code}")
}

/// A pause, as it was read.
pub struct PausedTurn {
    pub turn: Turn,
    pause: Pause,
}

impl Commit {
    /// Replaces the session's earlier pause, if it has one.
    pub fn pause(&mut self, turn: &Turn, day_budget_key: String) -> &mut Self {
        let pause = Pause { turn_id: turn.id.clone(), day_budget_key };
        self.write(&Cmd::set_ex(key(&pause_code(turn)), pause.encode_to_vec(), KEPT.as_secs()))
    }

    /// Withdraws the offer, for a session that starts afresh.
    pub fn end_pause(&mut self, session_id: &SessionId) -> &mut Self {
        self.write(&Cmd::del(key(&code_of(session_id))))
    }

    /// Uses a pause up, and raises the daily budget that caused it. A second use is a conflict.
    pub fn lift_pause(&mut self, paused: &PausedTurn, micro_usd: u64) -> &mut Self {
        let (key, budget) = (key(&pause_code(&paused.turn)), &paused.pause.day_budget_key);
        self.expect(&Cmd::get(&key), paused.pause.encode_to_vec()).write(&Cmd::del(&key));
        if !budget.is_empty() {
            self.write(&Cmd::hincr(budget, EXTRA_USD_FIELD, micro_usd)).expire(budget, KEPT * 2);
        }
        self
    }
}

impl Store {
    pub async fn paused_turn(&self, code: &str) -> Result<Option<PausedTurn>, StoreError> {
        let Some(pause) = self.message::<Pause>(&Cmd::get(key(code))).await? else { return Ok(None) };
        Ok(self.turn(&pause.turn_id.as_str().into()).await?.map(|record| PausedTurn { turn: record.turn, pause }))
    }
}
