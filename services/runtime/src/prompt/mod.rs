//! What a model is given: the system prompt first, and the person's words last. All of it is pure.

pub mod demo;
pub mod history;
pub mod input;
pub mod messages;
pub mod pictures;
mod schema;
pub mod system;
pub mod tools;

use std::sync::Arc;

use guildhall_proto::runtime::{Exchange, Image};

use self::system::SystemPrompt;
pub use self::tools::Toolset;

/// A picture that goes with a message.
pub struct Picture {
    /// The attachment that it shows. With none, it is what the last message asks about.
    pub path: Option<String>,
    pub image: Arc<Image>,
}

/// One request to a model, before it is fitted to that model's window.
#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    pub system: &'a SystemPrompt,
    pub tools: &'a Toolset,
    /// Stands for the exchanges that were compacted.
    pub summary: &'a str,
    pub past: &'a [Exchange],
    pub present: &'a Exchange,
    pub pictures: &'a [Picture],
}

impl<'a> Prompt<'a> {
    /// One question, with no tools and no history.
    pub fn question(system: &'a SystemPrompt, present: &'a Exchange) -> Self {
        Self { system, tools: Toolset::NONE, summary: "", past: &[], present, pictures: &[] }
    }

    /// The bytes that are sent whatever the conversation holds.
    pub fn fixed_bytes(&self) -> usize {
        self.system.bytes() + self.tools.bytes()
    }
}
