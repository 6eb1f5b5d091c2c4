//! What the bots have shown of replies that were still being written.

use std::time::Instant;

use super::FakeChat;
use super::world::{Message, World};
use crate::eventually;

/// One state of a preview.
#[derive(Debug, Clone)]
pub struct Showing {
    pub text: String,
    pub time: Instant,
}

/// A preview ends in a cursor, or in a line about the work in hand.
pub fn is_preview(text: &str) -> bool {
    text.ends_with('▍')
        || (text.ends_with('…') && text.lines().last().is_some_and(|line| line.starts_with(['⚙', '🎧'])))
}

impl World {
    pub fn note_preview(&mut self, message: &Message) {
        if is_preview(&message.text) {
            self.showings.push(Showing { text: message.text.clone(), time: Instant::now() });
        }
    }
}

impl FakeChat {
    /// Every state of every preview, in order. [`Self::posts`] has none of them.
    pub fn showings(&self) -> Vec<Showing> {
        self.world.lock().showings.clone()
    }

    pub async fn wait_showing(&self, words: &str) -> Showing {
        let find = async || self.showings().into_iter().find(|showing| showing.text.contains(words));
        eventually(&format!("a preview with `{words}` on {:?}", self.platform), find).await
    }

    /// How many previews are still in a chat as messages.
    pub fn standing_previews(&self) -> usize {
        self.world.lock().messages.iter().filter(|it| !it.deleted && is_preview(&it.text)).count()
    }
}
