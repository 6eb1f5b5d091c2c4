//! The layers of memory, and the other files of an audience.

pub mod archive;
pub mod attachments;
pub mod audiences;
pub mod browse;
pub mod changes;
pub mod correction;
pub mod entries;
pub mod layout;
pub mod superseded;
mod write;

use std::path::Path;

use guildhall_policy::Mode;
use guildhall_workspace::Entry;
use jiff::Timestamp;

use crate::{Error, View};
use layout::{ARCHIVE, GROUP_MEMORY, LOGS, LONG_TERM, STATE, SUPERSEDED};
use superseded::Records;
pub use write::{correct, write};

/// The files and folders that are searched, as the agent writes them.
pub fn sources(view: &View) -> impl Iterator<Item = &str> {
    let extra = view.config().memory.extra_paths.iter().map(String::as_str);
    [LONG_TERM, "USER.md", STATE, LOGS, GROUP_MEMORY, "public"].into_iter().chain(extra)
}

/// How the files stand that a note or a correction goes to, whichever replica has written it.
pub fn last_written(view: &View) -> [Option<Entry>; 3] {
    [LONG_TERM, SUPERSEDED, &format!("{LOGS}/{}.md", view.date_at(Timestamp::now()))].map(|path| view.entry(path).ok())
}

/// Lines of a note or of a skill's file. Any other file is for the `read` tool, which has a policy of its own.
pub fn get(view: &View, path: &str, from_line: u32, line_count: u32) -> Result<String, Error> {
    let located = view.access.resolve(path, Mode::Read)?;
    let file = located.path();
    let sources = sources(view).filter_map(|source| view.locate(source).ok());
    if !sources.chain(view.access.skill_dirs().iter().map(|dir| dir.path.clone())).any(|it| file.starts_with(it)) {
        return Err(Error::Invalid(format!("{path} is not a note; give a path that memory_search returned")));
    }
    let text = match view.read_text(path) {
        Err(missing) if missing.is_missing() => archived(view, path).ok_or(missing)?,
        read => view.access.fill_base_dir(&located, read?),
    };
    let name = view.access.name_of(path).unwrap_or_default();
    lines(path, &Records::read(view)?.apply(&name.to_string_lossy(), text), from_line, line_count)
}

/// Some lines of a text. A count of zero means the rest.
pub fn lines(path: &str, text: &str, from_line: u32, line_count: u32) -> Result<String, Error> {
    let (skipped, lines) = (from_line.saturating_sub(1) as usize, text.lines().count());
    if skipped >= lines.max(1) {
        return Err(Error::Invalid(format!("{path} has {lines} lines, so it has no line {from_line}")));
    }
    let count = if line_count == 0 { usize::MAX } else { line_count as usize };
    Ok(text.lines().skip(skipped).take(count).collect::<Vec<_>>().join("\n"))
}

/// A daily log can still be asked for by the path that it had.
fn archived(view: &View, path: &str) -> Option<String> {
    view.read_text(Path::new(ARCHIVE).join(Path::new(path).strip_prefix(LOGS).ok()?)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Team;

    #[test]
    fn gives_the_lines_asked_for_wherever_the_log_now_is() {
        let team = Team::new("");
        team.write("memory/archive/2020-01-01.md", "one\r\ntwo\r\nthree\r\n");
        let view = team.view("owner");
        assert_eq!(get(&view, "memory/archive/2020-01-01.md", 2, 1).unwrap(), "two");
        assert_eq!(get(&view, "memory/2020-01-01.md", 2, 0).unwrap(), "two\nthree");
        assert!(get(&view, "memory/2020-01-01.md", 4, 0).unwrap_err().to_string().contains("has 3 lines"));
    }

    #[test]
    fn is_no_way_round_a_denied_read_tool() {
        let team = Team::new("");
        team.write("drafts/plan.md", "plan");
        assert!(get(&team.view("owner"), "memory/../drafts/plan.md", 0, 0).is_err());
    }

    #[test]
    fn a_named_pipe_is_refused_without_waiting() {
        let team = Team::new("");
        team.write("SOUL.md", "");
        assert!(std::process::Command::new("mkfifo").arg(team.path(LONG_TERM)).status().unwrap().success());
        assert!(get(&team.view("owner"), LONG_TERM, 0, 0).unwrap_err().to_string().contains("not a regular file"));
    }
}
