//! Words a conversation from another product as if it had been held here.

use guildhall_config::Config;
use guildhall_domain::Audience;
use guildhall_proto::common::Turn;
use guildhall_proto::instant;
use guildhall_proto::runtime::Input;
use guildhall_provenance::Mark;

use crate::guard::provenance::of_turn;
use crate::prompt::input::{Perceptions, from_turn};
pub use crate::text::plain;

/// A message, with the lines that say who wrote it and when.
pub fn input(config: &Config, turn: &Turn, audience: &Audience) -> Input {
    let time = instant(turn.create_time).to_zoned_datetime(config.timezone());
    let clock = turn.create_time.map(|_| &time);
    of_turn(config, turn, from_turn(config, turn, audience, clock, &Perceptions::new()))
}

/// Nothing says what its writer had read, so it counts as outside text and vouches for no link.
pub fn summary(text: &str) -> String {
    Mark::lines(&plain(text), |_| true, |_| true)
}
