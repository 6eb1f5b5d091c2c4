//! Remembers what the fake gave with each call, to see that it comes back even where no provider would complain.

use super::errors::{Verdict, note_unless};
use super::{Message, ModelRequest, Reply};

/// What the provider documents should come back with a reply's calls.
#[derive(Debug, Clone, Default)]
pub struct Owed {
    pub state: Vec<String>,
    /// Claude's thinking is void behind any other prefix than this, and is then rightly left out.
    pub prefix: Option<String>,
}

impl Owed {
    pub fn of(state: impl IntoIterator<Item = String>) -> Self {
        Self { state: state.into_iter().collect(), prefix: None }
    }

    fn is_settled_by(&self, message: &Message) -> bool {
        let holds = |owed: &String| message.state.iter().any(|returned| returned.contains(owed));
        self.prefix.as_ref().is_some_and(|prefix| !holds(prefix)) || self.state.iter().all(holds)
    }
}

struct Entry {
    provider: String,
    model: String,
    call_id: String,
    /// Where it stood in the conversation, since some wires have no ids and a client may give its own.
    question: String,
    step: usize,
    owed: Owed,
}

#[derive(Default)]
pub struct Ledger(Vec<Entry>);

impl Ledger {
    pub fn record(&mut self, request: &ModelRequest, reply: &Reply, owed: &Owed) {
        // A benchmark makes many calls on the generic paths alone, and nothing is owed for those.
        let matters = !request.provider.is_empty() || !self.0.is_empty();
        if matters && !reply.breaks_off && reply.failure.is_none() {
            self.0.push(Entry {
                provider: request.provider.clone(),
                model: request.model.clone(),
                call_id: reply.calls[0].id.clone(),
                question: request.last_user_text().to_owned(),
                step: steps(request).count(),
                owed: owed.clone(),
            });
        }
    }

    pub fn check(&self, request: &ModelRequest) -> Verdict {
        if request.provider.is_empty() {
            return Ok(());
        }
        let is_own = |entry: &Entry| entry.provider == request.provider && entry.model == request.model;
        for (step, message) in steps(request).enumerate() {
            let mut entries: Vec<_> = self.0.iter().filter(|it| message.call_ids.contains(&it.call_id)).collect();
            if entries.is_empty() {
                entries.extend(self.0.iter().filter(|it| it.step == step && it.question == request.last_user_text()));
            }
            let Some(latest) = entries.last().filter(|entry| is_own(entry)) else { continue };
            note_unless(
                entries.iter().any(|entry| is_own(entry) && entry.owed.is_settled_by(message)),
                format!("what came with the call {} was not sent back: {:?}", latest.call_id, latest.owed.state),
            )?;
        }
        Ok(())
    }
}

/// The messages that made calls in the present turn.
fn steps(request: &ModelRequest) -> impl Iterator<Item = &Message> {
    let start = request.messages.iter().rposition(|message| message.role == "user").unwrap_or(0);
    request.messages[start..].iter().filter(|message| message.role == "assistant" && !message.call_ids.is_empty())
}
