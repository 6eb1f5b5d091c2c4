//! Whether a request with `user` and a history continues that person's lasting session, or is a chat of its own.
//!
//! A program that sends one conversation, whole or its latest part, continues the session. A front end has many chats
//! for one `user`, and people edit them. Its history then differs from the session, and the agent is shown that.

use guildhall_domain::Speaker as Writer;
use guildhall_proto::common::{ApiRequest, TurnStatus};
use guildhall_proto::runtime::Exchange;
use guildhall_rpc::store_status;
use guildhall_store::runtime::transcripts::Transcript;
use tonic::Status;

use super::OpenAi;
use crate::message::{ApiMessage, Earlier};
use crate::speaker::Speaker;

/// A person's message and the reply to it.
#[derive(Debug, Clone, Copy)]
struct Pair<'a> {
    asked: &'a str,
    reply: &'a str,
}

#[derive(Debug, PartialEq)]
enum Fit {
    /// The history ends otherwise than the session.
    Differs,
    /// It has all that the session has.
    Whole,
    /// It is the session from this position on.
    Tail(usize),
}

pub async fn continues_session(api: &OpenAi, speaker: &Speaker, message: &ApiMessage) -> Result<bool, Status> {
    let brought = pairs(&message.history);
    let before = message.history.iter().rfind(|earlier| earlier.is_users());
    let follows_reset = before.is_some_and(|it| matches!(command(&it.message.text), Some("new" | "reset")));
    if brought.is_empty() || follows_reset || command(&message.text).is_some() {
        return Ok(true);
    }
    let main = api.conversations.of_speaker(speaker, &message.agent_id, ApiRequest::MAIN_CONVERSATION).await?;
    let transcript = Transcript::load(&api.store, main.session_id()).await.map_err(store_status)?;
    let (exchanges, stored): (Vec<&Exchange>, Vec<Pair>) =
        transcript.exchanges.iter().filter_map(|exchange| Some((exchange, pair(exchange)?))).unzip();
    let first_id = match fit(&brought, &stored, !transcript.summary.is_empty()) {
        Fit::Differs => return Ok(false),
        Fit::Whole => return Ok(true),
        Fit::Tail(start) => exchanges[start].turn_ids.last().map_or("", String::as_str),
    };
    // A new chat begins with a message that comes alone. A program that drops old messages sent it with others.
    let first = api.store.turn_alone(&first_id.into()).await.map_err(store_status)?;
    Ok(!first.and_then(|turn| turn.api).is_some_and(|api| api.came_alone))
}

fn fit(brought: &[Pair], stored: &[Pair], has_summary: bool) -> Fit {
    let is_same = |(brought, stored): (&Pair, &Pair)| {
        // A stream also holds what was said before a tool call, and code may have added to the reply.
        // A program may send a question with its context, and keep the question alone.
        letters(stored.asked).contains(&letters(brought.asked))
            && letters(brought.reply).contains(&letters(stored.reply))
    };
    if stored.is_empty() || !brought.iter().rev().zip(stored.iter().rev()).all(is_same) {
        return Fit::Differs;
    }
    match stored.len().checked_sub(brought.len()) {
        Some(start) if start > 0 || has_summary => Fit::Tail(start),
        _ => Fit::Whole,
    }
}

/// Stored text has lost some characters, and a client may have trimmed its own copy.
fn letters(text: &str) -> String {
    text.chars().filter(|character| character.is_alphanumeric()).collect()
}

/// A command leaves nothing in a session, so it makes no pair.
fn pairs(history: &[Earlier]) -> Vec<Pair<'_>> {
    let spoken: Vec<&Earlier> = history.iter().filter(|earlier| !earlier.is_instruction()).collect();
    let answered = spoken.windows(2).filter(|two| two[0].is_users() && !two[1].is_users());
    let pairs = answered.map(|two| Pair { asked: &two[0].message.text, reply: &two[1].message.text });
    pairs.filter(|pair| command(pair.asked).is_none()).collect()
}

/// `None` for an exchange of which the caller has no reply.
fn pair(exchange: &Exchange) -> Option<Pair<'_>> {
    let is_a_persons = |speaker: &str| Writer::parse(speaker).and_then(Writer::into_person).is_some();
    let asked = &exchange.inputs.iter().rfind(|input| is_a_persons(&input.speaker))?.text;
    let told = exchange.told.as_ref();
    let reply = told.and_then(|told| told.text.as_deref()).unwrap_or(&exchange.reply);
    let was_answered = told.is_none_or(|told| told.status() == TurnStatus::Answered);
    (was_answered && command(asked).is_none()).then_some(Pair { asked, reply })
}

/// The name of what looks like a chat command. The router knows which ones are.
fn command(text: &str) -> Option<&str> {
    let word = text.split_whitespace().next()?.strip_prefix('/')?;
    (!word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic())).then_some(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(text: &str) -> Vec<Pair<'_>> {
        text.split_terminator(',')
            .filter_map(|it| it.split_once('>'))
            .map(|(asked, reply)| Pair { asked, reply })
            .collect()
    }

    #[test]
    fn a_history_fits_a_session_only_if_both_end_alike() {
        let cases = [
            ("a>1,b>2", "a>1,b>2", Fit::Whole),
            ("a>1,b>so. 2!", "b>2", Fit::Whole),
            ("b>2", "with this context: b>2", Fit::Whole),
            ("b>2", "a>1,b>2", Fit::Tail(1)),
            ("a>1", "a>1,b>2", Fit::Differs),
            ("a>1,b>3", "a>1,b>2", Fit::Differs),
            ("c>1,b>2", "a>1,b>2", Fit::Differs),
            ("a>1", "", Fit::Differs),
        ];
        for (brought, stored, expected) in cases {
            assert_eq!(fit(&said(brought), &said(stored), false), expected, "{brought} and {stored}");
        }
        assert_eq!(fit(&said("b>2"), &said("b>2"), true), Fit::Tail(0));
    }
}
