//! What each tool does, in the terms that the other services' rules need, and how lists name tools.

mod names;

pub use names::{DEFAULT_TOOLS, TOOL_GROUPS, canonical_tool, covers, covers_all_with, covers_some_with, tool_matches};

/// What a tool does. Rules ask this, and never a tool's name. It travels with the tool's listing and its receipts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ToolProperties {
    /// It changes something, so it runs at most once. A tool that only reads may run again.
    pub changes: bool,
    /// Code can check what it changed, from its receipt or from our own records.
    pub is_verifiable: bool,
    /// It only reads the agent's own files, or keeps the agent's notes.
    pub is_local: bool,
    /// It can send data out of the installation.
    pub reaches_outside: bool,
    /// Its result holds text that neither the person nor an owner wrote.
    pub brings_outside_text: bool,
    /// It writes its arguments into the workspace's files.
    pub writes_files: bool,
    /// It runs a command of the model's own.
    pub runs_commands: bool,
    /// It hands work to another agent, whose result starts a later turn.
    pub delegates: bool,
}

const READS: ToolProperties = ToolProperties {
    changes: false,
    is_verifiable: false,
    is_local: false,
    reaches_outside: false,
    brings_outside_text: false,
    writes_files: false,
    runs_commands: false,
    delegates: false,
};
const READS_LOCALLY: ToolProperties = ToolProperties { is_local: true, ..READS };
const READS_THE_WEB: ToolProperties = ToolProperties { reaches_outside: true, brings_outside_text: true, ..READS };
const CHANGES: ToolProperties = ToolProperties { changes: true, ..READS };
const CHANGES_VERIFIABLY: ToolProperties = ToolProperties { is_verifiable: true, ..CHANGES };
const WRITES_FILES: ToolProperties = ToolProperties { writes_files: true, ..CHANGES_VERIFIABLY };
const DELEGATES: ToolProperties = ToolProperties { delegates: true, ..CHANGES };

/// Every tool that needs no MCP server and no application.
pub const BUILTIN_TOOLS: &[(&str, ToolProperties)] = &[
    ("read", READS_LOCALLY),
    ("write", WRITES_FILES),
    ("edit", WRITES_FILES),
    ("apply_patch", WRITES_FILES),
    ("exec", ToolProperties { runs_commands: true, ..CHANGES }),
    ("process", CHANGES),
    ("web_search", READS_THE_WEB),
    ("web_fetch", READS_THE_WEB),
    ("browser", ToolProperties { changes: true, ..READS_THE_WEB }),
    ("memory_search", READS_LOCALLY),
    ("memory_get", READS_LOCALLY),
    ("memory_write", ToolProperties { is_local: true, ..CHANGES_VERIFIABLY }),
    ("image", READS),
    ("tts", CHANGES_VERIFIABLY),
    ("message", ToolProperties { reaches_outside: true, ..CHANGES_VERIFIABLY }),
    ("sessions_list", READS),
    ("sessions_history", READS),
    ("sessions_send", DELEGATES),
    ("sessions_spawn", DELEGATES),
    ("cron", CHANGES_VERIFIABLY),
    ("workflow", CHANGES_VERIFIABLY),
    ("gateway", CHANGES),
    ("persona", CHANGES),
    ("score", READS),
    ("task_report", ToolProperties { is_verifiable: true, ..READS }),
    ("skill_propose", CHANGES),
    ("publish", ToolProperties { reaches_outside: true, ..CHANGES }),
];

impl ToolProperties {
    /// A tool that changes something inside the installation.
    pub const CHANGES: Self = CHANGES;
    /// What is assumed of a tool that has not said, such as an MCP server's.
    pub const UNKNOWN: Self = Self { changes: true, ..READS_THE_WEB };

    /// The properties of a built-in tool, by its canonical name.
    pub fn of_builtin(name: &str) -> Option<Self> {
        BUILTIN_TOOLS.iter().find(|(tool, _)| *tool == name).map(|(_, properties)| *properties)
    }
}
