//! Moving old daily logs to the archive.

use std::path::Path;

use guildhall_policy::AUDIENCES;
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use tracing::warn;

use super::layout::{ARCHIVE, LOGS, log_date};
use crate::View;
use guildhall_workspace::{FileError, Folder};

/// Archives the old logs of every audience of the view's agent.
pub fn sweep(view: &View, now: Timestamp) {
    let (Some(days), Ok(workspace)) = (view.config().memory.archive_after_days(), view.workspace()) else { return };
    let oldest_kept = view.date_at(now).saturating_sub(i64::from(days).days());
    let others = workspace.folder(Path::new(AUDIENCES)).and_then(|folder| folder.names()).unwrap_or_default();
    for own in others.iter().map(|name| Path::new(AUDIENCES).join(name)).chain([Default::default()]) {
        let Ok(own_folder) = workspace.folder(&own) else { continue };
        match archive(&own_folder, oldest_kept) {
            Ok(()) | Err(FileError::Missing) => {}
            Err(why) => {
                warn!(agent = view.agent().id, "old logs were not archived: {} {why}", own.join(ARCHIVE).display())
            }
        }
    }
}

fn archive(own: &Folder, oldest_kept: Date) -> Result<(), FileError> {
    let logs = own.folder(Path::new(LOGS))?;
    for name in logs.names()? {
        let Some(stem) = name.strip_suffix(".md") else { continue };
        if log_date(stem).is_none_or(|date| date >= oldest_kept) {
            continue;
        }
        let archive = own.make_folder(Path::new(ARCHIVE))?;
        let mut names = std::iter::once(name.clone()).chain((2..100).map(|copy| format!("{stem}-{copy}.md")));
        if let Some(free) = names.find(|name| matches!(archive.entry(Path::new(name)), Err(FileError::Missing))) {
            logs.rename(&name, &archive, &free)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Team;

    #[test]
    fn old_logs_of_every_audience_move_and_none_is_overwritten() {
        let team = Team::new("memory: { archiveAfterDays: 10 }");
        let room_log = "audiences/room.discord.1/memory/2026-01-01.md";
        for name in ["memory/2026-03-01.md", "memory/2026-02-28.md", "memory/archive/2026-02-28.md", room_log] {
            team.write(name, name);
        }
        team.write("memory/projects.md", "not a log");
        sweep(&team.view("owner"), "2026-03-11T12:00:00Z".parse().unwrap());
        assert!(team.path("memory/2026-03-01.md").exists() && team.path("memory/projects.md").exists());
        assert_eq!(team.read("memory/archive/2026-02-28.md"), "memory/archive/2026-02-28.md");
        assert_eq!(team.read("memory/archive/2026-02-28-2.md"), "memory/2026-02-28.md");
        assert_eq!(team.read("audiences/room.discord.1/memory/archive/2026-01-01.md"), room_log);
    }
}
