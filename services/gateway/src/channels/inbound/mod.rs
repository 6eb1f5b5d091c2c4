//! From what a platform sent to the router's stored decision.

mod attachments;
mod inbox;
mod intake;
mod pieces;
mod quotations;
mod services;
mod signals;
mod team;

pub(super) use self::inbox::SocketInbox;
pub(super) use self::intake::AccountIntake;
