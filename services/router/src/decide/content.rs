//! Whether an event is a message of its own that somebody has just sent, and what of it could not be read.

use guildhall_domain::Reason;
use guildhall_proto::common::Event;

use super::Facts;
use super::steps::{Refused, Steps};

pub(super) fn check(event: &Event, facts: &Facts, steps: &mut Steps) -> Result<(), Refused> {
    if !event.unread.is_empty() {
        steps.pass("content", || {
            (String::new(), format!("this part of it could not be read: {}", event.unread.join("; ")))
        });
    }
    let (reason, detail) = if !event.not_speech.is_empty() {
        (Reason::NotSpeech, event.not_speech.clone())
    } else if !event.piece_of.is_empty() {
        (Reason::Piece, format!("it was read as a piece of {}, and shares that message's outcome", event.piece_of))
    } else if event.is_edit && !facts.is_known && event.mentions.is_empty() {
        (Reason::Edit, "it is an edit of a message that is not stored, and mentions no bot of ours".to_owned())
    } else {
        if event.is_edit {
            steps.pass("content", || (String::new(), "it was edited, and is decided by its new text".to_owned()));
        }
        return Ok(());
    };
    Err(steps.refuse("content", reason, || (String::new(), detail, String::new())))
}
