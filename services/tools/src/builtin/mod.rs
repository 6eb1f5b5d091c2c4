//! The tools that need no MCP server. To add one, write its file, list it here, and give its properties in
//! `guildhall_domain::tool::BUILTIN_TOOLS`.

mod apply_patch;
mod browser;
mod changes;
mod cron;
mod edit;
pub mod exec;
mod gateway;
mod image;
mod memory;
mod message;
mod persona;
mod process;
mod publish;
mod read;
mod report;
mod score;
mod sessions;
mod spawn;
mod tts;
mod web_fetch;
mod web_search;
mod workflow;
mod write;

use crate::tool::Entry;

pub fn tools() -> Vec<Entry> {
    vec![
        Entry::of(read::Read),
        Entry::of(write::Write),
        Entry::of(edit::Edit),
        Entry::of(apply_patch::ApplyPatch),
        Entry::of(exec::Exec),
        Entry::of(process::Process),
        Entry::of(web_search::WebSearch),
        Entry::of(web_fetch::WebFetch),
        Entry::of(browser::Browser),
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
        Entry::of(spawn::Spawn),
        Entry::of(report::Report),
        Entry::of(cron::Cron),
        Entry::of(workflow::Workflows),
        Entry::of(tts::Speak),
        Entry::of(persona::Persona),
    ]
}
