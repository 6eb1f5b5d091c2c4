//! Waiting for an answer, whole or in pieces.

use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use guildhall_proto::common::{TurnEvent, TurnResult, TurnStatus, turn_event::News};
use guildhall_store::TurnListener;
use serde::de::IgnoredAny;
use tokio::time::{Instant, timeout_at};
use tonic::Status;

/// Under the limit of a gRPC call, so that the caller gets our own message.
const MAX_WAIT: Duration = Duration::from_secs(14 * 60);

/// The answer to a stored message, still to come.
pub struct Answer {
    pub message_id: String,
    source: Source,
    /// Whether a program parses it. A reply that begins with JSON is then that JSON alone.
    pub is_parsed: bool,
    deadline: Instant,
}

pub enum Source {
    Turn(Box<TurnListener>),
    /// Written by the router, for a chat command that needs no turn.
    Text(String),
}

impl Source {
    async fn next(&mut self) -> TurnEvent {
        match self {
            Self::Turn(listener) => listener.next().await,
            Self::Text(text) => {
                let result =
                    TurnResult { status: TurnStatus::Answered.into(), text: text.clone(), ..TurnResult::default() };
                TurnEvent { news: Some(News::Result(result)), ..TurnEvent::default() }
            }
        }
    }
}

impl Answer {
    pub fn new(message_id: String, source: Source) -> Self {
        Self { message_id, source, is_parsed: false, deadline: Instant::now() + MAX_WAIT }
    }

    /// The text, if the router has written it.
    pub fn text_by_code(&mut self) -> Option<&mut String> {
        if let Source::Text(text) = &mut self.source { Some(text) } else { None }
    }

    pub async fn whole(mut self) -> Result<TurnResult, Status> {
        loop {
            if let Some(News::Result(result)) = self.next().await?.news {
                return Ok(result);
            }
        }
    }

    async fn next(&mut self) -> Result<TurnEvent, Status> {
        let mut event = timeout_at(self.deadline, self.source.next()).await.map_err(|_| overdue(&self.message_id))?;
        if let Some(News::Result(result)) = event.news.as_mut().filter(|_| self.is_parsed)
            && let Some(json) = leading_json(&result.text)
        {
            result.text = json.to_owned();
        }
        Ok(event)
    }

    /// Ends after the result, or after an error.
    pub fn pieces(self) -> impl Stream<Item = Result<TurnEvent, Status>> + Send + 'static {
        let batches = stream::unfold(Some((self, Preview::default())), async |state| {
            let (mut answer, mut preview) = state?;
            let pieces =
                answer.next().await.and_then(|event| preview.follow(event).ok_or_else(|| cut(&answer.message_id)));
            Some(match pieces {
                Ok(pieces) => {
                    let ended = pieces.iter().any(|piece| matches!(piece.news, Some(News::Result(_))));
                    (pieces.into_iter().map(Ok).collect(), (!ended).then_some((answer, preview)))
                }
                Err(status) => (vec![Err(status)], None),
            })
        });
        batches.flat_map(stream::iter)
    }
}

/// The JSON that a reply begins with. Models often put it in a code fence, and code may add a receipt after it.
fn leading_json(reply: &str) -> Option<&str> {
    let text = reply.trim_start();
    let text = text.strip_prefix("```").map_or(text, |fenced| fenced.trim_start_matches("json")).trim_start();
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next().filter(|_| text.starts_with(['{', '[']))?.ok()?;
    text.get(..values.byte_offset())
}

fn overdue(message_id: &str) -> Status {
    Status::deadline_exceeded(format!(
        "no answer came in 14 minutes. The message is kept; `guildhall explain {message_id}` shows how far it is."
    ))
}

fn cut(message_id: &str) -> Status {
    Status::aborted(format!(
        "the stream was cut, and the text so far is not the reply. The turn goes on: retry with the same \
         idempotency key, or see `guildhall explain {message_id}`."
    ))
}

/// The text that a caller has been shown, which must turn out to begin the reply.
#[derive(Default)]
struct Preview {
    shown: String,
    fence: u64,
}

impl Preview {
    /// What to pass on for an event. `None` if the text that was shown may not begin the reply.
    fn follow(&mut self, event: TurnEvent) -> Option<Vec<TurnEvent>> {
        // A result that was read from the store has no fence.
        if event.fence > self.fence && !self.shown.is_empty() {
            return None;
        }
        if event.fence < self.fence && !matches!(event.news, Some(News::Result(_))) {
            return Some(Vec::new());
        }
        self.fence = self.fence.max(event.fence);
        match &event.news {
            Some(News::TextDelta(text)) => self.shown.push_str(text),
            Some(News::PreviewVoid(_)) => self.shown.clear(),
            Some(News::Result(result)) if result.status() == TurnStatus::Answered => {
                let rest = self.rest_of(&result.text)?;
                if !rest.is_empty() {
                    let news = Some(News::TextDelta(rest.to_owned()));
                    return Some(vec![TurnEvent { turn_id: event.turn_id.clone(), fence: event.fence, news }, event]);
                }
            }
            _ => {}
        }
        Some(vec![event])
    }

    /// The stored reply may have been trimmed.
    fn rest_of<'a>(&self, reply: &'a str) -> Option<&'a str> {
        let shown = self.shown.as_str();
        [shown, shown.trim_start(), shown.trim()].into_iter().find_map(|shown| reply.strip_prefix(shown))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delta(text: &str) -> News {
        News::TextDelta(text.to_owned())
    }

    fn reply(text: &str) -> News {
        News::Result(TurnResult { status: TurnStatus::Answered.into(), text: text.to_owned(), ..TurnResult::default() })
    }

    fn passed_on(events: impl IntoIterator<Item = (u64, News)>) -> Option<Vec<News>> {
        let mut preview = Preview::default();
        let mut passed = Vec::new();
        for (fence, news) in events {
            passed.extend(preview.follow(TurnEvent { turn_id: String::new(), fence, news: Some(news) })?);
        }
        passed.into_iter().map(|event| event.news).collect()
    }

    #[test]
    fn json_is_taken_out_of_its_fence_and_other_text_is_left() {
        assert_eq!(leading_json("```json\n{\"a\": \"}\"}\n```\n\nSaved a note."), Some("{\"a\": \"}\"}"));
        assert_eq!(["3 cats", "{broken", "Here: {}"].map(leading_json), [None; 3]);
    }

    #[test]
    fn what_the_preview_missed_is_sent_before_the_result() {
        let passed = passed_on([(1, delta("안녕")), (0, reply("안녕하세요"))]);
        assert_eq!(passed, Some(vec![delta("안녕"), delta("하세요"), reply("안녕하세요")]));
    }

    #[test]
    fn a_takeover_cuts_a_stream_only_once_it_has_shown_text() {
        assert_eq!(passed_on([(1, delta("a")), (2, delta("a"))]), None);
        assert_eq!(passed_on([(1, delta("a")), (0, reply("b"))]), None);
        assert_eq!(passed_on([(2, delta("a")), (2, reply("a"))]), Some(vec![delta("a"), reply("a")]));
    }

    #[test]
    fn a_runtime_that_lost_its_lease_is_not_heard() {
        let passed = passed_on([(2, delta("new")), (1, delta("old")), (2, reply("new"))]);
        assert_eq!(passed, Some(vec![delta("new"), reply("new")]));
    }
}
