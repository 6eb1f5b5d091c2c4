//! The tools that need no MCP server. To add one, write its file, list it here, and name it in the config crate.

mod apply_patch;
mod edit;
mod exec;
mod gateway;
mod image;
mod memory;
mod message;
mod publish;
mod read;
mod score;
mod sessions;
mod web_fetch;
mod web_search;
pub mod work;
mod write;

pub use self::exec::has_network;
use crate::tool::Entry;

pub fn tools() -> Vec<Entry> {
    let tools = [
        Entry::of(read::Read),
        Entry::of(write::Write),
        Entry::of(edit::Edit),
        Entry::of(apply_patch::ApplyPatch),
        Entry::of(exec::Exec),
        Entry::of(web_search::WebSearch),
        Entry::of(web_fetch::WebFetch),
        Entry::of(memory::Search),
        Entry::of(memory::Get),
        Entry::of(memory::Write),
        Entry::of(memory::ProposeSkill),
        Entry::of(image::Look),
        Entry::of(message::Message),
        Entry::of(sessions::List),
        Entry::of(sessions::History),
        Entry::of(sessions::Send),
        Entry::of(gateway::Gateway),
        Entry::of(score::Score),
        Entry::of(publish::Publish),
    ];
    tools.into_iter().chain(work::tools()).collect()
}
