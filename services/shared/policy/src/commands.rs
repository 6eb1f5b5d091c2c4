//! Where commands keep what is not work: a home and a temporary folder for each agent and audience.

use std::path::{Path, PathBuf};

use guildhall_domain::Audience;

use crate::AUDIENCES;

/// The folder of `audiences/` that holds what commands keep. No audience's folder starts with a dot.
pub const COMMANDS: &str = ".commands";
pub(crate) const HOME: &str = "home";
pub(crate) const TEMP: &str = "tmp";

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
