//! Where commands keep what is not work: a home and a temporary folder for each agent and audience.

use std::path::{Path, PathBuf};

use guildhall_domain::Audience;

use crate::audiences::AUDIENCES;

/// The folder of `audiences/` that holds what commands keep. No audience's folder starts with a dot.
pub const COMMANDS: &str = ".commands";
pub(crate) const HOME: &str = "home";
pub(crate) const TEMP: &str = "tmp";
const DISPOSABLE: [&str; 4] = [TEMP, "processes", "browser", "home/.cache"];

/// Where a command with a root of its own has its home.
pub const SANDBOX_HOME: &str = "/home/sandbox";

/// Paths that OpenClaw's skills spell out: one beneath the home, and its name in the workspace (empty for the top).
pub const HOME_ALIASES: &[(&str, &str)] = &[
    (".openclaw/workspace", ""),
    ("clawd", ""),
    (".clawdbot/workspace", ""),
    (".openclaw/skills", "skills"),
    (".clawdbot/skills", "skills"),
    (".claude/skills", "skills"),
    (".agents/skills", "skills"),
];

/// Where the commands of a workspace's agent keep things for one audience.
pub fn commands_dir(workspace: &Path, audience: &Audience) -> PathBuf {
    workspace.join(AUDIENCES).join(COMMANDS).join(audience.folder())
}

/// Whether a path is one that no backup needs, among what commands keep.
pub fn is_disposable(path: &Path) -> bool {
    let holds_audiences = |folder: &&Path| folder.ends_with(Path::new(AUDIENCES).join(COMMANDS));
    let inside = path.ancestors().find(holds_audiences).and_then(|commands| path.strip_prefix(commands).ok());
    inside.is_some_and(|inside| {
        let kept: PathBuf = inside.iter().skip(1).collect();
        DISPOSABLE.iter().any(|name| kept.starts_with(name))
    })
}
